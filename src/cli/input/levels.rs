//! A file's numbers as a layer's values.

use super::threshold::Split;
use super::{Entry, Fields, Input, Origin, Place, Purpose, Reader, Side};
use crate::cli::failure::Failure;
use crate::cli::layer::describe;
use crate::cli::picture::{Picture, is_two_valued, range};
use crate::memory::{Cells, Kind, LayerSettings, Value};

/// The most in one table or array. MNIST's 60,000 digits are 47 million.
pub const MOST_NUMBERS: usize = 64_000_000;
/// Ten times what a memory holds by default.
pub const MOST_ROWS: usize = 1_000_000;
/// How far outside a layer's range noise may push a cue, in widths of that range.
const NOISE_MARGIN: f64 = 4.0;

/// The numbers of one pattern or embedding, row after row. NaN is unknown.
pub struct Numbers {
    pub place: Place,
    pub numbers: Vec<f64>,
    pub width: Option<usize>,
}

pub fn too_large(file: &Place) -> Failure {
    let most = MOST_NUMBERS / 1_000_000;
    Failure::at(file, format!("this holds more than {most} million values or a million rows: split it"))
}

/// An entry for each of one file's patterns.
pub fn entries(patterns: Vec<Numbers>, side: Side, file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let (mut input, layer) = (Input::default(), side.layer(reader.settings)?);
    let coding = is_two_valued(layer).then(|| Coding::of(&patterns, reader.purpose)).transpose()?;
    if let Some(Coding::Grey { .. }) = coding {
        input.notes.add(file, "grey levels are cut at each pattern's own threshold, and the larger numbers are on");
    }
    for pattern in patterns {
        if layer.kind == Kind::Real {
            check_range(&pattern, layer, reader.purpose)?;
        }
        let Numbers { place, numbers, width } = pattern;
        let value = match coding {
            Some(coding) => Picture { levels: coding.levels(numbers), width }.to_value(layer),
            None => Value::Array { cells: Cells::Numbers(numbers), width },
        };
        input.entries.push(Entry { origin: Origin::Numbered, ..Entry::new(place, Fields::of(side, value)) });
    }
    Ok(input)
}

/// How a file writes on and off.
#[derive(Clone, Copy)]
enum Coding {
    /// 1 is on, and 0 or −1 is off.
    TwoValued,
    /// 1 is on, −1 is off and 0 is unknown.
    ZeroIsUnknown,
    /// A pattern of a single level is on if that lies above `middle`.
    Grey { middle: f64 },
}

impl Coding {
    fn of(patterns: &[Numbers], purpose: Purpose) -> Result<Self, Failure> {
        let (mut minus_ones, mut zeros, mut ones, mut others) = (0usize, 0usize, 0usize, 0usize);
        let (mut lowest, mut highest) = (0f64, 0f64);
        for &number in patterns.iter().flat_map(|pattern| &pattern.numbers).filter(|number| !number.is_nan()) {
            match number {
                -1.0 => minus_ones += 1,
                0.0 => zeros += 1,
                1.0 => ones += 1,
                _ => others += 1,
            }
            (lowest, highest) = (lowest.min(number), highest.max(number));
        }
        let first = |is_wanted: fn(f64) -> bool| {
            patterns.iter().find_map(|it| Some((&it.place, *it.numbers.iter().find(|&&number| is_wanted(number))?)))
        };
        // Taken for a grey level, one mistyped 11 would turn every 1 of its pattern off.
        if others < ones
            && zeros + minus_ones > 0
            && let Some((place, stray)) = first(|number| number.abs() > 1.0)
        {
            return Err(Failure::at(
                place,
                format!("this pattern has a {stray} among values of 1 and 0 or -1: correct it"),
            ));
        }
        match first(|number| number == 0.0) {
            _ if others > 0 => Ok(Self::Grey { middle: lowest.midpoint(highest) }),
            Some(_) if minus_ones > 0 && purpose == Purpose::Cues => Ok(Self::ZeroIsUnknown),
            Some((place, _)) if minus_ones > 0 => Err(Failure::at(
                place,
                "this pattern has a 0, and the file has -1 too: write off in one way. Only in a cue is such a 0 unknown",
            )),
            _ => Ok(Self::TwoValued),
        }
    }

    /// 1 for on, 0 for off and NaN for unknown.
    fn levels(self, mut numbers: Vec<f64>) -> Vec<f64> {
        let threshold = match self {
            Self::Grey { middle } => Split::of(numbers.iter().copied()).map_or(middle, Split::threshold),
            Self::TwoValued | Self::ZeroIsUnknown => 0.0,
        };
        for number in &mut numbers {
            let is_unknown = number.is_nan() || (matches!(self, Self::ZeroIsUnknown) && *number == 0.0);
            *number = if is_unknown { f64::NAN } else { f64::from(*number > threshold) };
        }
        numbers
    }
}

/// The scale of a file's numbers cannot be told from them, so they are never rescaled.
fn check_range(pattern: &Numbers, layer: &LayerSettings, purpose: Purpose) -> Result<(), Failure> {
    let [low, high] = range(layer);
    let margin = if purpose == Purpose::Cues { NOISE_MARGIN * (high - low) } else { 0.0 };
    let Some(number) = pattern.numbers.iter().find(|&&number| number < low - margin || number > high + margin) else {
        return Ok(());
    };
    let for_bytes = describe(&LayerSettings { range: Some([0.0, 255.0]), ..layer.clone() });
    let fix = format!("rescale the file, or create the layer with the file's range, such as {for_bytes} for pixels");
    Err(Failure::at(&pattern.place, format!("{number} is outside the layer's range of {low}..{high}: {fix}")))
}
