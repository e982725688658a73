//! Which columns of a table of patterns hold units, and which a label or an id.

use super::numbers::{misfit, number};
use super::rows::Row;
use crate::cli::input::{Purpose, Reader, Side, quoted};
use crate::cli::output::count;

const LABEL_NAMES: [&str; 7] = ["label", "class", "target", "digit", "letter", "category", "word"];
const ID_NAMES: [&str; 2] = ["id", "name"];
/// What pandas and R put above the numbers of the rows.
const INDEX_NAMES: [&str; 3] = ["", "index", "Unnamed: 0"];

pub struct Columns {
    /// One layer's, or those of `x` and then those of `y`.
    pub units: Vec<usize>,
    pub label: Option<usize>,
    pub id: Option<usize>,
}

impl Columns {
    pub fn of(header: Option<&Row>, rows: &[Row], width: usize, reader: &Reader) -> Result<Self, String> {
        let named = |names: &[&str]| {
            header?.cells().take(width).position(|cell| names.iter().any(|name| cell.eq_ignore_ascii_case(name)))
        };
        let (id, index) = (named(&ID_NAMES), named(&INDEX_NAMES).filter(|&column| column == 0));
        let mut units: Vec<usize> = (0..width).filter(|&column| ![id, index].contains(&Some(column))).collect();
        let size = reader.layer.size.unwrap_or_default();
        let y_layer =
            reader.settings.y.as_ref().filter(|y| y.kind.has_numbers() && reader.settings.x.kind.has_numbers());
        let pair_size = y_layer.and_then(|y| Some(reader.settings.x.size? + y.size?));
        let fits = |units: usize| units == size || Some(units) == pair_size;

        // `--label` is about the patterns, not about a file of their targets.
        let is_targets = reader.side == Side::Y && reader.purpose == Purpose::HalvesOfPairs;
        let asked = reader.table.label.as_deref().filter(|_| !is_targets);
        let has_label = asked.is_some() || (named(&LABEL_NAMES).is_some() && Some(units.len()) != pair_size);

        let label = match asked {
            _ if fits(units.len()) && !has_label => None,
            _ if units.is_empty() || !fits(units.len() - 1) => {
                let others = width - units.len() + usize::from(has_label && !units.is_empty());
                let besides = if others > 0 { ", not counting a column of labels, ids or row numbers" } else { "" };
                return Err(misfit(rows.len(), width - others, reader) + besides);
            }
            Some("first") => units.first().copied(),
            Some("last") => units.last().copied(),
            Some(name) => Some(named(&[name]).filter(|column| units.contains(column)).ok_or_else(|| {
                format!(
                    "no column of labels is named {}: give --label first, --label last or a name from the header",
                    quoted(name)
                )
            })?),
            None => Some(named(&LABEL_NAMES).or_else(|| named(&["y"])).or_else(|| evident_label(rows, &units)).ok_or(
                "each row has one value more than the layer takes, and the first or the last could be its label: \
                 give --label first or --label last",
            )?),
        };
        units.retain(|&column| Some(column) != label);
        match header {
            Some(header) if units.len() == size => sort_by_number(&mut units, header),
            Some(header) => units = x_then_y(&units, header, reader.settings.x.size.unwrap_or_default())?,
            None => {}
        }
        Ok(Self { units, label, id })
    }
}

/// The columns of a pair. Names such as `x1`, `y_2` or `label` say which side a column is on, and the others fill up.
fn x_then_y(columns: &[usize], header: &Row, x_size: usize) -> Result<Vec<usize>, String> {
    let (mut x, mut unnamed, mut y) = (Vec::new(), Vec::new(), Vec::new());
    for &column in columns {
        match &*header.cell(column).trim_end_matches(|it: char| !it.is_alphabetic()).to_lowercase() {
            "x" => x.push(column),
            name if name == "y" || LABEL_NAMES.contains(&name) => y.push(column),
            _ => unnamed.push(column),
        }
    }
    let y_size = columns.len() - x_size;
    if ![0, x_size].contains(&x.len()) || ![0, y_size].contains(&y.len()) {
        return Err(format!(
            "the header names {} of x and {} of y, but the layers take {x_size} and {y_size}: \
             name the columns x1, x2, … and y1, y2, …",
            count(x.len(), "column"),
            y.len()
        ));
    }
    sort_by_number(&mut unnamed, header);
    sort_by_number(&mut x, header);
    sort_by_number(&mut y, header);
    Ok([x, unnamed, y].concat())
}

/// Columns such as `pixel0` to `pixel783` go by their numbers: sorting by name puts `pixel10` before `pixel2`.
fn sort_by_number(columns: &mut [usize], header: &Row) {
    let Some(&first) = columns.first() else { return };
    let prefix = header.cell(first).trim_end_matches(|it: char| it.is_ascii_digit());
    let number = |&column: &usize| header.cell(column).strip_prefix(prefix)?.parse::<usize>().ok();
    if !prefix.is_empty() && columns.iter().all(|column| number(column).is_some()) {
        columns.sort_by_key(number);
    }
}

/// The first or the last column, if only one of them looks like labels.
fn evident_label(rows: &[Row], columns: &[usize]) -> Option<usize> {
    let [first, inner @ .., last] = columns else { return None };
    let numbers = |column: usize| rows.iter().map(move |row| number(row.cell(column)));
    // `score` counts the rows in which a column looks like a label.
    let stands_out =
        |score: &dyn Fn(usize, usize) -> usize| match [score(*first, *inner.first()?), score(*last, *inner.last()?)] {
            [of_first, of_last] if of_first > 4 * of_last => Some(*first),
            [of_first, of_last] if of_last > 4 * of_first => Some(*last),
            _ => None,
        };
    let words = |column: usize, _| numbers(column).filter(Option::is_none).count();
    if let Some(column) = stands_out(&words).filter(|&column| 2 * words(column, column) > rows.len()) {
        return Some(column);
    }
    let inner_has = |wanted: fn(f64) -> bool| inner.iter().any(|&column| numbers(column).flatten().any(wanted));
    let is_grey = |number: f64| ![-1.0, 0.0, 1.0].contains(&number) && !number.is_nan();
    if !inner_has(is_grey) {
        // Among two-valued units, a label shows by a third value.
        let off = if inner_has(|number| number == -1.0) { -1.0 } else { 0.0 };
        return stands_out(&|column, _| {
            numbers(column).flatten().filter(|&it| it != off && it != 1.0 && !it.is_nan()).count()
        });
    }
    // Among grey levels, a label is a whole number that has nothing to do with the pixel beside it.
    stands_out(&|column, neighbour| {
        let is_whole = numbers(column).flatten().all(|number| number.fract() == 0.0);
        numbers(column).zip(numbers(neighbour)).filter(|(own, other)| is_whole && own != other).count()
    })
    // A column that never changes may as well be a picture's margin. In a single row, only a 0 suggests that.
    .filter(|&column| match rows {
        [row] => number(row.cell(column)) != Some(0.0),
        _ => numbers(column).any(|it| it != number(rows[0].cell(column))),
    })
}
