//! Getting a loaded memory to oneself for a write, without waiting long for those who are reading it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedRwLockWriteGuard;
use tokio::time::timeout;

use super::loaded::Loaded;
use super::queue::isolate;
use super::{Error, Registry};

const SHORTEST_WAIT_MS: u64 = 10;
const COPIED_BYTES_PER_MS: u64 = 1_000_000;

impl Registry {
    /// Waits for long readers for about as long as a copy would take. Then, if there is room, it leaves them this copy
    /// and gives an equal one. The caller holds the name's `writing` lock.
    pub(super) async fn take_from_readers(
        &self,
        name: &str,
        loaded: Arc<Loaded>,
    ) -> Result<(Arc<Loaded>, OwnedRwLockWriteGuard<()>), Error> {
        let bytes = loaded.room.bytes();
        let room = {
            let mut gate = pin!(loaded.gate.clone().write_owned());
            loop {
                let wait = Duration::from_millis(SHORTEST_WAIT_MS + bytes / COPIED_BYTES_PER_MS);
                if let Ok(gate) = timeout(wait, &mut gate).await {
                    return Ok((loaded, gate));
                }
                // Only a compaction holds the log meanwhile. It is waited for, since it changes the log.
                let is_compacting = loaded.log.try_lock().is_err();
                if !is_compacting && let Some(room) = self.0.cache.room_for_second_copy(bytes) {
                    break room;
                }
            }
        };
        let original = loaded.clone();
        let copying = isolate(true, async move {
            let (log, memory) = (original.log.lock().await, original.memory.read().await);
            Ok(Loaded::new(original.uid.clone(), memory.clone(), log.clone(), original.position(), room))
        });
        let copy = copying.await?;
        let gate = copy.gate.clone().write_owned().await;
        self.0.cache.replace(name, &loaded, &copy);
        Ok((copy, gate))
    }
}
