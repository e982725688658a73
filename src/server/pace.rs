//! The deadline of a transfer, which catches a client that trickles as well as one that stalls.

use std::pin::Pin;
use std::task::Context;
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep};

/// The slowest average rate at which a body may be sent, or a reply taken.
pub const MIN_BYTES_A_SECOND: u32 = 16 << 10;

/// A transfer starts with `timeout` in hand. Waiting spends it, and progress earns it back.
pub struct Pace {
    timeout: Duration,
    /// Set at the first wait, so that a transfer that never waits needs no timer.
    deadline: Option<Pin<Box<Sleep>>>,
}

impl Pace {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, deadline: None }
    }

    /// For when the transfer must wait. If it is not yet overdue, the task is woken when it is.
    pub fn is_overdue(&mut self, context: &mut Context<'_>) -> bool {
        let deadline = self.deadline.get_or_insert_with(|| Box::pin(sleep(self.timeout)));
        deadline.as_mut().poll(context).is_ready()
    }

    pub fn progressed(&mut self, bytes: usize) {
        if let Some(deadline) = &mut self.deadline {
            let earned = deadline.deadline() + Duration::from_secs(bytes as u64) / MIN_BYTES_A_SECOND;
            deadline.as_mut().reset(earned.min(Instant::now() + self.timeout));
        }
    }

    pub fn finished(&mut self) {
        self.deadline = None;
    }
}
