//! Images as patterns.
//!
//! On a two-valued layer dark is on, like ink. On a `real` layer black is the lowest grey level.

mod cells;
mod decode;
mod ink;

use image::ImageFormat;
use image::metadata::Orientation;

use super::threshold::Split;
use super::{Entry, Fields, Input, Origin, Place, Purpose, Reader};
use crate::cli::picture::{Picture, shape};
use crate::layers::Takes;
use crate::memory::{LayerSettings, Value};
use cells::{Cell, Transparency};

/// Proportions that differ by less than this are not worth a word.
const UNNOTICED_STRETCH: f64 = 1.05;

pub fn read(bytes: &[u8], format: ImageFormat, file: &Place, reader: &Reader) -> Result<Input, String> {
    let layer = reader.layer;
    if !layer.kind.is_pattern() {
        return Err(format!("this is an image, but the layer's kind is {}", layer.kind));
    }
    let mut input = Input::default();
    let (mut image, orientation) = decode::pixels(bytes, format)?;
    // With a fixed cut, a PNG is read as version 0.1.0 read it, which did not turn it.
    if orientation != Orientation::NoTransforms && !(reader.cut.is_some() && format == ImageFormat::Png) {
        image.apply_orientation(orientation);
        input.notes.add(file, "turned upright, as its EXIF orientation says");
    }
    let pixels = [image.height() as usize, image.width() as usize];
    let grid @ [rows, columns] = grid_for(pixels, layer)?;
    if pixels != grid {
        input.notes.add(file, describe_fit(pixels, grid));
    }

    if let Some(cut) = reader.cut {
        let mut levels = cells::brightness(&image, grid);
        if layer.kind.takes() != Takes::Levels {
            levels.iter_mut().for_each(|level| *level = f64::from(*level < cut));
            if levels.iter().all(|&level| level == levels[0]) {
                input.notes.add(file, "read as blank, because all of it is on one side of --cut");
            }
        }
        let fields = Fields::of(reader.side, Picture { levels, width: Some(columns) }.to_value(layer));
        input.entries.push(Entry { origin: Origin::Numbered, ..Entry::new(file.clone(), fields) });
        return Ok(input);
    }

    let on_white = cells::of(&image, grid, Transparency::White);
    let opaque = image.has_alpha().then(|| cells::of(&image, grid, Transparency::Unknown));
    let opaque = opaque.filter(|cells| cells.iter().any(|cell| !cell.is_known()));
    let find_ink = |cells: &[Cell]| ink::find(cells, columns, pixels[0] * pixels[1] / (rows * columns));
    let ink = find_ink(&on_white);
    if ink.is_none() && layer.kind.takes() != Takes::Levels {
        if opaque.as_ref().is_some_and(|cells| cells.iter().any(|cell| cell.lightest > 0.5)) {
            return Err(
                "the drawing is too pale to show on white: draw dark on transparent, or add a background".into()
            );
        }
        if reader.purpose != Purpose::Cues {
            check_uniform(&on_white)?;
        }
        input.notes.add(file, "read as blank, because it has next to no contrast");
    }
    let mut value = to_value(&on_white, ink, columns, layer);
    let mut as_taught = None;
    // Where all that is opaque has one tone, the outline is the picture, and the transparent part is its paper.
    if reader.purpose == Purpose::Cues
        && let Some(opaque) = opaque
        && let Some(ink) = find_ink(&opaque)
    {
        as_taught = Some(std::mem::replace(&mut value, to_value(&opaque, Some(ink), columns, layer)));
    }
    let fields = Fields::of(reader.side, value);
    input.entries.push(Entry { place: file.clone(), fields, origin: Origin::Numbered, as_taught });
    Ok(input)
}

/// Only a uniform picture may be taught as blank: different ones would replace each other.
fn check_uniform(cells: &[Cell]) -> Result<(), String> {
    if cells.iter().all(|cell| cell.spread() == 0.0 && cell.darkest == cells[0].darkest) {
        return Ok(());
    }
    let fix = match Split::of(cells.iter().map(|cell| cell.mean)) {
        Some(split) => format!(
            "raise its contrast, give --cut {:.2}% when you train and recall it alone,",
            100.0 * split.threshold()
        ),
        None => "use a layer with more units,".into(),
    };
    Err(format!("this picture would be taught as blank, because it has next to no contrast: {fix} or leave it out"))
}

/// The rows and columns that an image is read as.
fn grid_for([height, width]: [usize; 2], layer: &LayerSettings) -> Result<[usize; 2], String> {
    let size = layer.size.unwrap_or_default();
    match shape(layer) {
        Some(shape) => Ok(shape),
        None if width * height == size => Ok([height, width]),
        None if size.isqrt().pow(2) == size => Ok([size.isqrt(); 2]),
        None => Err(format!(
            "the image is {width} pixels wide and {height} high, but the layer is a row of {size} units: \
             to have images fitted, create it with rows and columns, such as 32x32"
        )),
    }
}

fn describe_fit([height, width]: [usize; 2], [rows, columns]: [usize; 2]) -> String {
    let stretch = (width * rows) as f64 / (height * columns) as f64;
    let scaled = if width * height < rows * columns { "enlarged" } else { "shrunk" };
    let is_stretched = stretch.max(1.0 / stretch) > UNNOTICED_STRETCH;
    let how = if is_stretched { format!("stretched to the layer's proportions and {scaled}") } else { scaled.into() };
    format!("{how} to fit {rows}x{columns}")
}

/// Without `dark`, the picture is blank: all on or all off.
fn to_value(cells: &[Cell], dark: Option<Vec<bool>>, columns: usize, layer: &LayerSettings) -> Value {
    let is_dark_overall = cells.iter().map(|cell| cell.mean).sum::<f64>() < cells.len() as f64 / 2.0;
    let level = |(index, cell): (usize, &Cell)| match &dark {
        _ if layer.kind.takes() == Takes::Levels || !cell.is_known() => cell.mean,
        Some(dark) => f64::from(dark[index]),
        None => f64::from(is_dark_overall),
    };
    Picture { levels: cells.iter().enumerate().map(level).collect(), width: Some(columns) }.to_value(layer)
}
