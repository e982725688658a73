//! What one memory and one request may take.

use crate::error::{Error, ErrorKind, Result};
use crate::meter::{Meter, Owner};

/// The most values in one reply. A value is a number, or eight bytes of text.
pub(crate) const REPLY_VALUES: u64 = 1 << 25;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Units in a layer.
    pub units: usize,
    /// Weights and items of one memory.
    pub memory_bytes: u64,
    /// Items in a memory.
    pub items: usize,
    /// One text, record or payload.
    pub text_bytes: usize,
    /// Multiply-adds in one request.
    pub work: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { units: 16_384, memory_bytes: 512 << 20, items: 100_000, text_bytes: 64 << 10, work: 1_000_000_000_000 }
    }
}

impl Limits {
    /// For what is already stored, which must open whatever the limits have become.
    pub(crate) const NONE: Self =
        Self { units: usize::MAX, memory_bytes: u64::MAX, items: usize::MAX, text_bytes: usize::MAX, work: u64::MAX };

    pub(crate) fn check_size(&self, items: usize, bytes: usize) -> Result<()> {
        let detail = if items > self.items {
            format!("this would make {items} items; the limit for a memory is {}", self.items)
        } else if bytes as u64 > self.memory_bytes {
            format!(
                "this would take {}; the limit for a memory is {}",
                mebibytes(bytes as u64),
                mebibytes(self.memory_bytes)
            )
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::TooLarge, detail))
    }

    /// Refuses weights that leave no room for an item, whose layers have this many units together.
    pub(crate) fn check_room(&self, weight_bytes: usize, units: usize) -> Result<()> {
        if weight_bytes == 0 || (weight_bytes + 512 + 12 * units) as u64 <= self.memory_bytes {
            return Ok(());
        }
        let detail = format!(
            "the weights alone would take {}, which leaves no room for items; the limit for a memory is {}: \
             raise --max-memory-bytes, or use fewer units, or the model `modern`, which has no weights",
            mebibytes(weight_bytes as u64),
            mebibytes(self.memory_bytes)
        );
        Err(Error::new(ErrorKind::TooLarge, detail))
    }

    /// Runs a job that changes nothing, and stops it once it has done `shares` times the limit on work.
    pub(crate) fn metered<T>(&self, shares: u64, remedy: &str, job: impl FnOnce() -> Result<T>) -> Result<T> {
        Meter::new(self.work.saturating_mul(shares)).run(Owner::Memory, job).unwrap_or_else(|| {
            let detail = format!(
                "this was stopped at the limit for a request, {:.2e} multiply-adds (--max-work), and changed nothing: {remedy}",
                self.work as f64
            );
            Err(Error::new(ErrorKind::TooMuchWork, detail))
        })
    }

    /// Refuses at once what an estimate shows to be too much.
    pub(crate) fn check_work(&self, work: u64, remedy: &str) -> Result<()> {
        if work > self.work {
            let detail = format!(
                "this needs about {:.2e} multiply-adds; the limit for a request is {:.2e} (--max-work): {remedy}",
                work as f64, self.work as f64
            );
            return Err(Error::new(ErrorKind::TooMuchWork, detail));
        }
        Ok(())
    }
}

pub(crate) fn check_reply(values: u64, remedy: &str) -> Result<()> {
    if values > REPLY_VALUES {
        let detail = format!("the reply could hold {values} values; the limit is {REPLY_VALUES}: {remedy}");
        return Err(Error::new(ErrorKind::TooLarge, detail));
    }
    Ok(())
}

/// A product that saturates.
pub(crate) fn product<const N: usize>(factors: [usize; N]) -> u64 {
    factors.into_iter().fold(1, |product: u64, factor| product.saturating_mul(factor as u64))
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.2} MiB", bytes as f64 / f64::from(1 << 20))
}
