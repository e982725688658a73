//! Pictures as PNG images.
//!
//! On a two-valued layer dark is on, like ink. On a `real` layer black is the lowest grey level.

use std::io::Cursor;
use std::path::Path;

use image::{GrayImage, ImageBuffer, ImageFormat, ImageReader, ImageResult, Luma, Rgba};

use super::picture::{Picture, shape};
use crate::memory::{Kind, LayerSettings, Value};

pub const SIGNATURE: &[u8] = b"\x89PNG";
/// Pixels along a side.
const LARGEST: u32 = 8192;
/// How far an image's proportions may be from the layer's.
const STRETCH: f64 = 1.05;

pub fn read(bytes: &[u8], layer: &LayerSettings) -> Result<Value, String> {
    if !layer.kind.is_pattern() {
        return Err(format!("this is an image, but the layer's kind is {}", layer.kind));
    }
    let reader = || ImageReader::with_format(Cursor::new(bytes), ImageFormat::Png);
    let unreadable = |error| format!("this is not a readable PNG image: {error}");
    let (width, height) = reader().into_dimensions().map_err(unreadable)?;
    if width.max(height) > LARGEST {
        return Err(format!("the image is {width} by {height} pixels; the limit is {LARGEST} a side"));
    }
    let [rows, columns] = grid_for(width as usize, height as usize, layer)?;
    let image = reader().decode().map_err(unreadable)?.into_rgba16();
    let mut picture = Picture { levels: brightness(&image, rows, columns), width: Some(columns) };
    if layer.kind == Kind::Real {
        return Ok(picture.to_value(layer));
    }
    picture.levels.iter_mut().for_each(|level| *level = f64::from(*level < 0.5));
    if !picture.levels.contains(&1.0) && image.pixels().any(|pixel| pixel != image.get_pixel(0, 0)) {
        return Err("the drawing is too pale or thin to turn any unit on: draw dark on white or on transparent".into());
    }
    Ok(picture.to_value(layer))
}

/// The rows and columns that an image of this size is read as.
fn grid_for(width: usize, height: usize, layer: &LayerSettings) -> Result<[usize; 2], String> {
    let size = layer.size.unwrap_or_default();
    let needed = match shape(layer) {
        Some([rows, columns]) => {
            let stretch = (width * rows) as f64 / (height * columns) as f64;
            if width >= columns && height >= rows && (1.0 / STRETCH..=STRETCH).contains(&stretch) {
                return Ok([rows, columns]);
            }
            format!("{columns} wide and {rows} high, or a larger image of those proportions")
        }
        None if width * height == size => return Ok([height, width]),
        None => format!("{size} pixels in all; only a layer with a shape, such as 7x7, scales images down"),
    };
    Err(format!("the image is {width} pixels wide and {height} high, but the layer takes {needed}"))
}

/// Each cell's mean brightness, from 0 to 1, with the image laid on white.
fn brightness(image: &ImageBuffer<Rgba<u16>, Vec<u16>>, rows: usize, columns: usize) -> Vec<f64> {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let mut cells = vec![(0.0, 0.0); rows * columns];
    for (x, y, pixel) in image.enumerate_pixels() {
        let [red, green, blue, alpha] = pixel.0.map(f64::from);
        // The luma weights of ITU-R BT.601.
        let luma = (299.0 * red + 587.0 * green + 114.0 * blue) / 1000.0 / 65535.0;
        let (sum, count) = &mut cells[y as usize * rows / height * columns + x as usize * columns / width];
        *sum += 1.0 - (1.0 - luma) * alpha / 65535.0;
        *count += 1.0;
    }
    cells.into_iter().map(|(sum, count)| sum / count).collect()
}

/// Each unit becomes a square of `scale` pixels a side.
pub fn write(path: &Path, picture: &Picture, kind: Kind, scale: u32) -> ImageResult<()> {
    let columns = picture.width.unwrap_or(picture.levels.len());
    let rows = picture.levels.len() / columns;
    let pixel = |x: u32, y: u32| {
        let level = picture.levels[(y / scale) as usize * columns + (x / scale) as usize];
        Luma([(255.0 * if kind == Kind::Real { level } else { 1.0 - level }).round() as u8])
    };
    GrayImage::from_fn(columns as u32 * scale, rows as u32 * scale, pixel).save_with_format(path, ImageFormat::Png)
}
