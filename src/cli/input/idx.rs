//! MNIST's IDX files of unsigned bytes. They differ from a `.npy` file only in the header.

use super::{Input, Place, Reader, npy};
use crate::cli::failure::Failure;

pub fn read(bytes: &[u8], file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let damaged = || Failure::at(file, "this is an IDX file, but cut short or damaged: copy or download it again");
    // The fourth byte counts the axes, and their lengths follow.
    let (lengths, data) = bytes[4..].split_at_checked(4 * usize::from(bytes[3])).ok_or_else(damaged)?;
    let lengths = lengths.as_chunks().0.iter().map(|&length| u32::from_be_bytes(length) as usize);
    if lengths.clone().try_fold(1, usize::checked_mul) != Some(data.len()) {
        return Err(damaged());
    }
    let shape: String = lengths.map(|length| format!("{length},")).collect();
    let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({shape})}}\n");
    let header_length = (header.len() as u16).to_le_bytes();
    npy::read(&[&b"\x93NUMPY\x01\x00"[..], &header_length, header.as_bytes(), data].concat(), file, reader)
}
