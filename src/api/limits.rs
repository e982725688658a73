//! What one memory and one request may take.

use crate::error::{Error, ErrorKind, Result};

/// The most numbers in one reply.
const REPLY_VALUES: u64 = 1 << 25;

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

    pub(crate) fn check_work(&self, work: u64, remedy: &str) -> Result<()> {
        if work > self.work {
            let detail = format!(
                "this needs about {:.1e} multiply-adds; the limit for a request is {:.1e}: {remedy}",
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
