//! The budget for the large bodies and replies that are in RAM at one time.

use bytes::Bytes;

use super::problem::{Code, Problem};
use crate::registry::{Budget, Share};

/// Up to this size a buffer is not counted, so small requests work while the budget is spent.
/// The cap on connections bounds those.
pub const SMALL_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct Buffers(Budget);

/// A share of the budget, given back on drop.
#[derive(Default)]
pub struct Reservation(Option<Share>);

impl Buffers {
    pub fn new(budget: u64) -> Self {
        Self(Budget::new(budget))
    }

    pub fn used(&self) -> u64 {
        self.0.used()
    }

    /// Grows `reservation` to `bytes`. One buffer may exceed the budget while it is alone, or a
    /// large snapshot could never pass.
    pub fn reserve(&self, reservation: &mut Reservation, bytes: u64) -> Result<(), Problem> {
        if bytes <= SMALL_BYTES {
            return Ok(());
        }
        let share = reservation.0.get_or_insert_with(|| self.0.empty_share());
        if bytes <= share.bytes() || share.try_set(bytes, self.0.limit.saturating_sub(bytes)) {
            return Ok(());
        }
        let detail = format!(
            "there is no room for {bytes} more bytes beside the large requests and replies \
             in flight (--max-buffered-bytes is {}); try again shortly",
            self.0.limit
        );
        Err(Problem::new(Code::Overloaded, detail))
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
