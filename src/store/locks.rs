//! One lock a name, which exists only while somebody holds or wants it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::OwnedMutexGuard;

type Table = Arc<Mutex<HashMap<String, Lock>>>;

#[derive(Default)]
struct Lock {
    mutex: Arc<tokio::sync::Mutex<()>>,
    users: usize,
}

#[derive(Default)]
pub(crate) struct Locks(Table);

impl Locks {
    pub async fn lock(&self, name: &str) -> Guard {
        let mutex = {
            let mut table = self.0.lock().unwrap();
            let lock = table.entry(name.into()).or_default();
            lock.users += 1;
            lock.mutex.clone()
        };
        // Made before the wait, so that a waiter who gives up is counted out too.
        let mut guard = Guard { table: self.0.clone(), name: name.into(), held: None };
        guard.held = Some(mutex.lock_owned().await);
        guard
    }
}

pub(crate) struct Guard {
    table: Table,
    name: String,
    held: Option<OwnedMutexGuard<()>>,
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.held = None;
        let mut table = self.table.lock().unwrap();
        let lock = table.get_mut(&self.name).expect("counted in by `lock`");
        lock.users -= 1;
        if lock.users == 0 {
            table.remove(&self.name);
        }
    }
}
