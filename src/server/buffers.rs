//! The budget for the large bodies and replies that are in RAM at one time.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

use super::problem::{Code, Problem};

/// Up to this size a buffer is not counted, so small requests work while the budget is spent.
/// The cap on connections bounds those.
pub const SMALL_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct Buffers {
    budget: u64,
    used: Arc<AtomicU64>,
}

/// A share of the budget, given back on drop.
#[derive(Default)]
pub struct Reservation(Option<(Arc<AtomicU64>, u64)>);

impl Buffers {
    pub fn new(budget: u64) -> Self {
        Self { budget, used: Arc::default() }
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// Grows `reservation` to `bytes`. One buffer may exceed the budget while it is alone, or a
    /// large snapshot could never pass.
    pub fn reserve(&self, reservation: &mut Reservation, bytes: u64) -> Result<(), Problem> {
        let held = reservation.0.as_ref().map_or(0, |(_, held)| *held);
        if bytes <= held.max(SMALL_BYTES) {
            return Ok(());
        }
        let grown = |used: u64| {
            let total = (used - held).checked_add(bytes)?;
            (total <= self.budget || used == held).then_some(total)
        };
        self.used.fetch_update(Relaxed, Relaxed, grown).map_err(|_| {
            let detail = format!(
                "there is no room for {bytes} more bytes beside the large requests and replies \
                 in flight (--max-buffered-bytes is {}); try again shortly",
                self.budget
            );
            Problem::new(Code::Overloaded, detail)
        })?;
        reservation.0.get_or_insert_with(|| (Arc::clone(&self.used), 0)).1 = bytes;
        Ok(())
    }

    /// Counts a reply against the budget until the client has taken it.
    pub fn hold(&self, bytes: Vec<u8>) -> Result<Bytes, Problem> {
        let mut reservation = Reservation::default();
        self.reserve(&mut reservation, bytes.len() as u64)?;
        Ok(reservation.attach(bytes))
    }
}

impl Reservation {
    /// Keeps the reservation for as long as `bytes` lives.
    pub fn attach(self, bytes: Vec<u8>) -> Bytes {
        struct Held {
            bytes: Vec<u8>,
            _reservation: Reservation,
        }
        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }
        match self.0 {
            None => bytes.into(),
            Some(_) => Bytes::from_owner(Held { bytes, _reservation: self }),
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some((used, held)) = &self.0 {
            used.fetch_sub(*held, Relaxed);
        }
    }
}
