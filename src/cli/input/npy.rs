//! NumPy's `.npy` files: one pattern, a stack of them, or labels.

use std::io;

use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use npyz::half::f16;
use npyz::{DType, NpyFile, Order, TypeChar};

use super::levels::{self, MOST_NUMBERS, MOST_ROWS, Numbers};
use super::{Entry, Fields, Input, Place, Reader};
use crate::cli::failure::Failure;
use crate::cli::layer::describe;
use crate::cli::picture::shape;
use crate::layers::Takes;
use crate::memory::LayerSettings;

pub fn read(bytes: &[u8], file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let unreadable = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => Failure::at(file, "this .npy file is cut short: copy or save it again"),
        _ => Failure::at(file, format!("this is not a readable .npy file: {error}")),
    };
    let npy = NpyFile::new(bytes).map_err(unreadable)?;
    let lengths: Vec<usize> = npy.shape().iter().map(|&length| length as usize).collect();
    let total = lengths.iter().fold(1, |total: usize, &length| total.saturating_mul(length));
    if total == 0 {
        return Ok(Input::default());
    }
    let (size, width) =
        layout(&lengths, reader.layer).ok_or_else(|| Failure::at(file, misfit(&lengths, reader.layer)))?;
    if total > MOST_NUMBERS || total / size > MOST_ROWS {
        return Err(levels::too_large(file));
    }
    let places = (1..).map(|number| file.on_line(number));
    if reader.layer.kind.takes() == Takes::Text {
        let entry = |(label, place): (Element, Place)| match label.number().is_finite() {
            true => Ok(Entry::new(place, Fields::of(reader.side, label.text().into()))),
            false => Err(Failure::at(place, "this label is NaN or an infinity: correct it")),
        };
        let labels = elements(npy, |label| label).map_err(unreadable)?.into_iter();
        return Ok(Input { entries: labels.zip(places).map(entry).collect::<Result<_, _>>()?, ..Input::default() });
    }
    let is_column_major = npy.order() == Order::Fortran;
    let mut numbers = elements(npy, Element::number).map_err(unreadable)?;
    if is_column_major {
        let array = ArrayD::from_shape_vec(IxDyn(&lengths).f(), numbers).expect("the shape gave the count");
        numbers = array.iter().copied().collect();
    }
    if let Some(at) = numbers.iter().position(|number| number.is_infinite()) {
        return Err(Failure::at(file.on_line(1 + at / size), "this pattern holds an infinity; an unknown unit is NaN"));
    }
    let patterns = numbers.chunks(size).zip(places).map(|(it, place)| Ok(Numbers { place, numbers: it.into(), width }));
    levels::entries(patterns, reader.side, file, reader)
}

/// How many numbers make one value, and one row of it.
fn layout(lengths: &[usize], layer: &LayerSettings) -> Option<(usize, Option<usize>)> {
    // An axis of length 1, such as the channel of a grey image, changes nothing.
    let axes: Vec<usize> = lengths.iter().copied().filter(|&length| length != 1).collect();
    let size = layer.size?;
    let is_grid = |rows: usize, columns: usize| match shape(layer) {
        Some(shape) => shape == [rows, columns],
        None => layer.kind.is_pattern() && rows.checked_mul(columns) == Some(size),
    };
    match (layer.kind.takes(), &axes[..]) {
        (Takes::Text, [] | [_]) => Some((1, None)),
        (Takes::Text | Takes::Slots, _) => None,
        (_, [] | [_]) if size == 1 => Some((1, None)),
        (_, &[length] | &[_, length]) if length == size => Some((size, None)),
        (_, &[rows, columns] | &[_, rows, columns]) if is_grid(rows, columns) => Some((size, Some(columns))),
        _ => None,
    }
}

fn misfit(lengths: &[usize], layer: &LayerSettings) -> String {
    let size = layer.size.unwrap_or_default();
    let takes = match (layer.kind.takes(), shape(layer)) {
        (Takes::Text, _) => "only a list of labels, of the shape [N]".into(),
        (Takes::Slots, _) => "only JSON".into(),
        (_, Some([rows, columns])) => format!("[{size}], [{rows}, {columns}], [N, {size}] or [N, {rows}, {columns}]"),
        (_, None) => format!("[{size}] or [N, {size}]"),
    };
    format!("the array's shape is {lengths:?}, but the layer {} takes {takes}", describe(layer))
}

/// A number as the file has it. As an `f64`, a long label would lose digits and a short one gain some.
#[derive(Clone, Copy)]
enum Element {
    Signed(i64),
    Unsigned(u64),
    Half(f16),
    Single(f32),
    Double(f64),
}

impl Element {
    fn number(self) -> f64 {
        match self {
            Self::Signed(number) => number as f64,
            Self::Unsigned(number) => number as f64,
            Self::Half(number) => number.into(),
            Self::Single(number) => number.into(),
            Self::Double(number) => number,
        }
    }

    /// The fewest digits that tell it from every other number of its type.
    fn text(self) -> String {
        match self {
            Self::Signed(number) => number.to_string(),
            Self::Unsigned(number) => number.to_string(),
            Self::Half(number) => (0..9)
                .map(|digits| format!("{:.digits$}", self.number()))
                .find(|text| text.parse() == Ok(number))
                .unwrap_or_else(|| number.to_string()),
            Self::Single(number) => number.to_string(),
            Self::Double(number) => number.to_string(),
        }
    }
}

fn elements<U>(npy: NpyFile<&[u8]>, convert: impl Fn(Element) -> U) -> io::Result<Vec<U>> {
    fn all<T: npyz::Deserialize + Into<Wide>, Wide, U>(
        npy: NpyFile<&[u8]>,
        wrap: impl Fn(Wide) -> Element,
        convert: impl Fn(Element) -> U,
    ) -> io::Result<Vec<U>> {
        npy.data::<T>().map_err(io::Error::other)?.map(|element| Ok(convert(wrap(element?.into())))).collect()
    }
    let dtype = npy.dtype();
    let element = if let DType::Plain(plain) = &dtype { Some((plain.type_char(), plain.size_field())) } else { None };
    match element {
        Some((TypeChar::Bool, 1)) => all::<bool, _, _>(npy, Element::Unsigned, convert),
        Some((TypeChar::Int, 1)) => all::<i8, _, _>(npy, Element::Signed, convert),
        Some((TypeChar::Int, 2)) => all::<i16, _, _>(npy, Element::Signed, convert),
        Some((TypeChar::Int, 4)) => all::<i32, _, _>(npy, Element::Signed, convert),
        Some((TypeChar::Int, 8)) => all::<i64, _, _>(npy, Element::Signed, convert),
        Some((TypeChar::Uint, 1)) => all::<u8, _, _>(npy, Element::Unsigned, convert),
        Some((TypeChar::Uint, 2)) => all::<u16, _, _>(npy, Element::Unsigned, convert),
        Some((TypeChar::Uint, 4)) => all::<u32, _, _>(npy, Element::Unsigned, convert),
        Some((TypeChar::Uint, 8)) => all::<u64, _, _>(npy, Element::Unsigned, convert),
        Some((TypeChar::Float, 2)) => all::<f16, _, _>(npy, Element::Half, convert),
        Some((TypeChar::Float, 4)) => all::<f32, _, _>(npy, Element::Single, convert),
        Some((TypeChar::Float, 8)) => all::<f64, _, _>(npy, Element::Double, convert),
        _ => Err(io::Error::other(format!(
            "its dtype is {}, but only booleans, integers and floats are read: save it after astype(float)",
            dtype.descr()
        ))),
    }
}
