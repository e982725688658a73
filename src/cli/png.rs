//! Saving pictures as PNG images.
//!
//! On a two-valued layer dark is on, like ink. On a `real` layer black is the lowest grey level.

use std::path::Path;

use image::{GrayImage, ImageFormat, ImageResult, Luma};

use super::picture::Picture;
use crate::layers::Takes;
use crate::memory::Kind;

/// Each unit becomes a square of `scale` pixels a side.
pub fn write(path: &Path, picture: &Picture, kind: Kind, scale: u32) -> ImageResult<()> {
    let columns = picture.width.unwrap_or(picture.levels.len());
    let rows = picture.levels.len() / columns;
    let pixel = |x: u32, y: u32| {
        let level = picture.levels[(y / scale) as usize * columns + (x / scale) as usize];
        Luma([(255.0 * if kind.takes() == Takes::Levels { level } else { 1.0 - level }).round() as u8])
    };
    GrayImage::from_fn(columns as u32 * scale, rows as u32 * scale, pixel).save_with_format(path, ImageFormat::Png)
}
