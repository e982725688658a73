//! A file's numbers as a layer's values.

use super::threshold::Split;
use super::{Entry, Fields, Input, Origin, Place, Purpose, Reader, Side};
use crate::cli::failure::Failure;
use crate::cli::layer::describe;
use crate::cli::picture::{Picture, is_two_valued, range};
use crate::layers::Takes;
use crate::memory::{Cells, LayerSettings, Value};

/// The most in one table or array. MNIST's 60,000 digits are 47 million.
pub const MOST_NUMBERS: usize = 64_000_000;
/// Ten times what a memory holds by default.
pub const MOST_ROWS: usize = 1_000_000;
/// How far outside a layer's range noise may push a cue, in widths of that range.
const NOISE_MARGIN: f64 = 4.0;

/// The numbers of one pattern or embedding, row after row. NaN is unknown.
#[derive(Clone)]
pub struct Numbers {
    pub place: Place,
    pub numbers: Vec<f64>,
    pub width: Option<usize>,
}

pub fn too_large(file: &Place) -> Failure {
    let most = MOST_NUMBERS / 1_000_000;
    Failure::at(file, format!("this holds more than {most} million values or a million rows: split it"))
}

/// An entry for each of one file's patterns. They are read twice, which is cheaper than holding them all as floats.
pub fn entries(
    patterns: impl Iterator<Item = Result<Numbers, Failure>> + Clone,
    side: Side,
    file: &Place,
    reader: &Reader,
) -> Result<Input, Failure> {
    let (mut input, layer) = (Input::default(), side.layer(reader.settings)?);
    let coding = is_two_valued(layer).then(|| Coding::of(patterns.clone(), reader.purpose)).transpose()?;
    if let Some(Coding::Grey { .. }) = coding {
        input.notes.add(file, "grey levels are cut at each pattern's own threshold, and the larger numbers are on");
    }
    for pattern in patterns {
        let pattern = pattern?;
        if layer.kind.takes() == Takes::Levels {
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
    fn of(patterns: impl Iterator<Item = Result<Numbers, Failure>>, purpose: Purpose) -> Result<Self, Failure> {
        let (mut ones, mut others, mut lowest, mut highest) = (0usize, 0usize, 0f64, 0f64);
        let (mut has_minus_one, mut first_zero, mut first_stray) = (false, None, None);
        for pattern in patterns {
            let Numbers { place, numbers, .. } = pattern?;
            has_minus_one |= numbers.contains(&-1.0);
            first_zero = first_zero.or_else(|| numbers.contains(&0.0).then(|| place.clone()));
            first_stray = first_stray.or_else(|| Some((place, *numbers.iter().find(|number| number.abs() > 1.0)?)));
            for number in numbers.into_iter().filter(|&number| number != 0.0 && !number.is_nan()) {
                ones += usize::from(number == 1.0);
                others += usize::from(number.abs() != 1.0);
                (lowest, highest) = (lowest.min(number), highest.max(number));
            }
        }
        let has_off = has_minus_one || first_zero.is_some();
        match (first_stray, first_zero.filter(|_| has_minus_one)) {
            // Taken for a grey level, one mistyped 11 would turn every 1 of its pattern off.
            (Some((place, stray)), _) if others < ones && has_off => {
                Err(Failure::at(place, format!("this pattern has a {stray} among values of 1 and 0 or -1: correct it")))
            }
            _ if others > 0 => Ok(Self::Grey { middle: lowest.midpoint(highest) }),
            (_, None) => Ok(Self::TwoValued),
            _ if purpose == Purpose::Cues => Ok(Self::ZeroIsUnknown),
            (_, Some(place)) => {
                let fix = "write off in one way. Only in a cue is such a 0 unknown";
                Err(Failure::at(place, format!("this pattern has a 0, and the file has -1 too: {fix}")))
            }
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
