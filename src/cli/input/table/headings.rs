//! Tells a table's rows of numbers from its header, titles and comments.

use super::numbers::number;
use super::rows::Row;
use crate::cli::failure::Failure;
use crate::cli::input::grid::CHARACTERS;
use crate::cli::input::{Place, Reader, quoted};
use crate::cli::layer::describe;
use crate::cli::picture::is_two_valued;
use crate::layers::Takes;

#[derive(Default)]
pub struct Table {
    pub header: Option<Row>,
    pub rows: Vec<Row>,
    /// The titles and comments that stand just above a row.
    pub captions: Vec<String>,
    /// The lines of the comments that could have been rows.
    pub commented_out: Vec<usize>,
}

impl Table {
    pub fn of(rows: Vec<Row>, file: &Place, reader: &Reader) -> Result<Self, Failure> {
        let mut table = Self::default();
        let last = rows.iter().rfind(|row| !is_comment(row) && known_numbers(row).next().is_some());
        let Some(last) = last.or_else(|| rows.iter().rfind(|row| is_data_despite_its_mark(row, reader))) else {
            let Some(row) = rows.iter().find(|row| !is_comment(row)) else { return Ok(table) };
            let (text, layer) = (quoted(&row.text()), describe(reader.layer));
            let hint = if is_two_valued(reader.layer) { format!(". In a grid, {CHARACTERS}") } else { String::new() };
            let fault = format!("{text} is text, but the layer {layer} takes numbers, a text grid or an image{hint}");
            return Err(Failure::at(file.on_line(row.line), fault));
        };
        let (width, mut caption) = (last.filled_width(), None);
        for mut row in rows {
            let is_first = table.rows.is_empty();
            row.follows_gap |= caption.is_some();
            let is_full = row.filled_width() == width;
            let is_comment = is_comment(&row) && !(is_full && is_data_despite_its_mark(&row, reader));
            if is_comment && is_full && words(&row) < known_numbers(&row).count() {
                table.commented_out.push(row.line);
            }
            if is_comment || ((is_first || row.follows_gap) && is_title(&row, width)) {
                caption = Some(row.cells().collect::<Vec<_>>().join(" ").trim_matches(['#', '%', ' ']).to_owned());
            } else if is_first
                && table.header.is_none()
                && reader.table.has_header().unwrap_or_else(|| is_header(&row, reader))
            {
                table.header = Some(row);
            } else {
                table.captions.extend(caption.take());
                table.rows.push(row);
            }
        }
        Ok(table)
    }
}

fn known_numbers(row: &Row) -> impl Iterator<Item = f64> {
    row.cells().filter_map(number).filter(|number| !number.is_nan())
}

fn words(row: &Row) -> usize {
    row.cells().filter(|cell| number(cell).is_none()).count()
}

/// As NumPy and MATLAB write them.
fn is_comment(row: &Row) -> bool {
    row.cell(0).starts_with(['#', '%'])
}

/// Numbers after a label such as `#` or `#a`, or after a spreadsheet's `#DIV/0!`.
fn is_data_despite_its_mark(row: &Row, reader: &Reader) -> bool {
    let Some(rest) = row.cell(0).strip_prefix(['#', '%']) else { return false };
    let (words, numbers) = (words(row), known_numbers(row).count());
    let is_symbol = rest.chars().all(|it| it.is_ascii_punctuation());
    let has_room_for_label = Some(row.filled_width()) > reader.layer.size;
    (rest.starts_with(char::is_alphabetic) && words < numbers) || (is_symbol && has_room_for_label && words <= numbers)
}

/// Such as "Pattern 2": shorter than a row of data, and at least half words.
fn is_title(row: &Row, width: usize) -> bool {
    row.filled_width() < width && number(row.cell(0)).is_none() && words(row) >= known_numbers(row).count()
}

/// Names, or the column numbers that pandas writes in their place.
fn is_header(row: &Row, reader: &Reader) -> bool {
    let numbers: Vec<f64> = known_numbers(row).collect();
    let counts_from = |first: u32| numbers.iter().zip(first..).all(|(&number, count)| number == f64::from(count));
    // On a `real` layer, the first row of a grid may well be a ramp.
    let may_be_ramp = reader.layer.kind.takes() == Takes::Levels && Some(row.width()) < reader.layer.size;
    words(row) > numbers.len() || (numbers.len() >= 3 && (counts_from(0) || counts_from(1)) && !may_be_ramp)
}
