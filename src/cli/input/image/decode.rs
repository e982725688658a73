//! An image file's pixels.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

/// Pixels along a side.
const LARGEST: u32 = 8192;

/// The image as it is stored, and how a viewer would turn or mirror it.
pub fn pixels(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation), String> {
    let name = format!("{format:?}").to_uppercase();
    let unreadable = |error: image::ImageError| format!("this is not a readable {name} image: {error}");
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    if width.max(height) > LARGEST || width.min(height) == 0 {
        return Err(format!(
            "the image is {width} by {height} pixels; the limit is {LARGEST} a side, and the least is 1"
        ));
    }
    if format == ImageFormat::Jpeg && is_cut_short(bytes) {
        return Err("this JPEG image is cut short: copy or download it again".into());
    }
    let orientation = decoder.orientation().map_err(unreadable)?;
    Ok((DynamicImage::from_decoder(decoder).map_err(unreadable)?, orientation))
}

/// The decoder fills the missing part of a JPEG with grey, and reports nothing.
fn is_cut_short(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    // The segments before the pixels are skipped, because a thumbnail in one of them has an end of its own.
    let mut rest = &jpeg[2..];
    while let &[0xff, marker, high, low, ..] = rest
        && !matches!(marker, START_OF_SCAN | 0xff)
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).rev().any(|pair| pair == END_OF_IMAGE)
}
