//! A file, or standard input where the path is `-`.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use crate::cli::failure::Failure;

pub struct Source {
    /// For messages.
    pub name: Arc<str>,
    pub stream: Box<dyn Read>,
    /// 0 if it is not known in advance.
    pub length: u64,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        if is_standard_input(path) {
            return Ok(Self { name: "standard input".into(), stream: Box::new(io::stdin()), length: 0 });
        }
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (length, file) = opened.map_err(|error| Failure::at(path.display(), error))?;
        Ok(Self { name: path.to_string_lossy().into(), stream: Box::new(file), length })
    }
}

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// A name for messages, and all the contents.
pub fn read_bytes(path: &Path) -> Result<(Arc<str>, Vec<u8>), Failure> {
    let (Source { name, mut stream, .. }, mut bytes) = (Source::open(path)?, Vec::new());
    stream.read_to_end(&mut bytes).map_err(|error| Failure::at(&name, error))?;
    Ok((name, bytes))
}
