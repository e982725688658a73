//! Tables of words: a text in each line, or an `x` and a `y`.

use std::path::Path;

use super::rows::{self, Row};
use crate::cli::failure::Failure;
use crate::cli::input::{Entry, Fields, Input, Place, Purpose, Reader, Side, has_extension, quoted};
use crate::cli::output::count;
use crate::layers::Takes;

const X_NAMES: [&str; 12] =
    ["x", "cue", "key", "word", "question", "prompt", "input", "source", "stimulus", "term", "front", "text"];
const Y_NAMES: [&str; 12] = [
    "y",
    "target",
    "value",
    "associate",
    "answer",
    "response",
    "output",
    "translation",
    "definition",
    "meaning",
    "back",
    "label",
];

/// The column of each field.
struct Columns {
    x: Option<usize>,
    y: Option<usize>,
    id: Option<usize>,
}

impl Columns {
    fn named_in(row: &Row) -> Self {
        // Of two names that could mean the same field, the earlier in the list wins.
        let named =
            |names: &[&str]| names.iter().find_map(|name| row.cells().position(|it| it.eq_ignore_ascii_case(name)));
        Self { x: named(&X_NAMES), y: named(&Y_NAMES), id: named(&["id"]) }
    }

    fn count(&self) -> usize {
        [self.x, self.y, self.id].iter().flatten().count()
    }
}

/// Whether a header could call a column so.
pub fn is_column_name(name: &str) -> bool {
    X_NAMES.contains(&name) || Y_NAMES.contains(&name)
}

pub fn read(text: &str, path: &Path, file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let mut input = Input::default();
    let rows = cut(text, path, file, reader, &mut input)?;
    // A title may stand above a header, but above data it could be a pair that lacks its y.
    let header_at = rows
        .iter()
        .take(5)
        .position(|row| row.filled_width() > 1)
        .filter(|&at| Columns::named_in(&rows[at]).count() > 1);
    let rows = &rows[header_at.filter(|_| reader.table.has_header() != Some(false)).unwrap_or(0)..];
    let Some(first) = rows.first() else { return Ok(input) };
    let at_first = file.on_line(first.line);
    let width = rows.iter().map(Row::filled_width).max().unwrap_or_default().min(first.width());
    let has_header = has_header(rows, width, reader).map_err(|fault| Failure::at(&at_first, fault))?;
    let columns = columns(rows, has_header, width, reader).map_err(|fault| Failure::at(&at_first, fault))?;
    if has_header {
        let unused = width - columns.count();
        let unused =
            if unused > 0 { format!("; {} of other names left out", count(unused, "column")) } else { String::new() };
        input.notes.add(&at_first, format!("read as a header{unused}"));
    } else if reader.purpose == Purpose::HalvesOfPairs && width > 1 {
        let fix = "put a text that holds the separator in double quotes, or name the columns in a header";
        let text = quoted(&first.text());
        return Err(Failure::at(
            at_first,
            format!("{text} has {width} cells, but --targets pairs single texts: {fix}"),
        ));
    } else if reader.table.has_header().is_none() && width > 1 {
        input.notes.add(&at_first, "read as an x and a y; if this row is a header, give --header");
    }
    for row in &rows[usize::from(has_header)..] {
        let place = file.on_line(row.line);
        if row.filled_width() > width {
            let (text, cells) = (quoted(&row.text()), row.filled_width());
            let fix = "put a text that holds the separator in double quotes";
            return Err(Failure::at(
                place,
                format!("{text} has {cells} cells, but line {} has {width}: {fix}", first.line),
            ));
        }
        let cell = |column: Option<usize>| Some(row.cell(column?)).filter(|cell| !cell.is_empty());
        let (x, y, id) = (cell(columns.x).map(Into::into), cell(columns.y).map(Into::into), cell(columns.id));
        if reader.purpose == Purpose::Pairs && reader.settings.y.is_some() && y.is_none() {
            let fix = match columns.y {
                None if has_header && width > 1 => "name two columns x and y in the header",
                _ => "put a comma, a semicolon or a tab between x and y",
            };
            return Err(Failure::at(place, format!("{} has no y: {fix}", quoted(&row.text()))));
        }
        input.entries.push(Entry::new(place, Fields { x, y, id: id.map(Into::into), ..Fields::default() }));
    }
    Ok(input)
}

fn holds_pairs(reader: &Reader) -> bool {
    reader.settings.x.kind.takes() == Takes::Text
        && reader.settings.y.as_ref().is_some_and(|layer| layer.kind.takes() == Takes::Text)
}

fn cut(text: &str, path: &Path, file: &Place, reader: &Reader, input: &mut Input) -> Result<Vec<Row>, Failure> {
    let (is_csv, is_tsv) = (has_extension(path, &["csv"]), has_extension(path, &["tsv"]));
    let mut separators =
        if is_csv || is_tsv || holds_pairs(reader) { rows::likely_separators(text) } else { Vec::new() };
    let is_named_in_header = |separator: u8| {
        let is_header = |line| {
            rows::separated(line, separator, file)
                .is_ok_and(|rows| rows.iter().any(|it| Columns::named_in(it).count() > 1))
        };
        reader.table.has_header().unwrap_or_else(|| text.lines().take(5).any(is_header))
    };
    // Unless the command needs pairs or the file says that it is a table, a comma is part of a sentence.
    let needs_pairs = reader.purpose == Purpose::Pairs && holds_pairs(reader);
    if !is_csv && !needs_pairs && !separators.is_empty() {
        separators.retain(|&separator| separator == b'\t' || is_named_in_header(separator));
        if separators.is_empty() {
            input
                .notes
                .add(file, "each line is read as one text; if it holds pairs, name it .csv or add the header x,y");
        }
    }
    match separators[..] {
        [] if is_csv || is_tsv => rows::separated(text, if is_tsv { b'\t' } else { b',' }, file),
        [] => rows::by_line(text, file, |line| vec![line].into()),
        // Sentences have commas and semicolons in them, but no tabs.
        [separator] | [separator @ b'\t', ..] => rows::separated(text, separator, file),
        [one, other, ..] => {
            let (one, other) = (char::from(one), char::from(other));
            let fix = format!("add a first line that shows which, such as x{one}y");
            Err(Failure::at(file, format!("either {one:?} or {other:?} could separate the columns: {fix}")))
        }
    }
}

fn is_numeral(cell: &str) -> bool {
    cell.parse::<f64>().is_ok_and(f64::is_finite)
}

/// pandas leaves the name of its index empty, and numbers the columns that have no names.
fn has_pandas_header(rows: &[Row], width: usize) -> bool {
    let [first, rest @ ..] = rows else { return false };
    let is_above_index = first.cell(0).is_empty() && rest.iter().all(|row| !row.cell(0).is_empty());
    // Among other pairs of numbers, `0,1` is a pair.
    let is_numbering = first.cells().eq(["0", "1"]) && !rest.iter().any(|row| row.cells().all(is_numeral));
    width > 1 && !rest.is_empty() && (is_above_index || is_numbering)
}

fn has_header(rows: &[Row], width: usize, reader: &Reader) -> Result<bool, String> {
    let first = &rows[0];
    match (reader.table.has_header(), Columns::named_in(first).count()) {
        (Some(has_header), _) => Ok(has_header),
        _ if has_pandas_header(rows, width) => Ok(true),
        (None, 0) => Ok(false),
        (None, names) if names > 1 || (width == 1 && ["x", "y", "cue", "target"].contains(&first.cell(0))) => Ok(true),
        _ => Err(format!("{} could be a header or data: give --header or --no-header", quoted(&first.text()))),
    }
}

fn columns(rows: &[Row], has_header: bool, width: usize, reader: &Reader) -> Result<Columns, String> {
    let first = &rows[0];
    let named = if has_header { Columns::named_in(first) } else { Columns { x: None, y: None, id: None } };
    // pandas writes the numbers of the rows under an empty name, and the keys of a Series too.
    let has_keys = width == 2 && holds_pairs(reader) && !rows[1..].iter().all(|row| is_numeral(row.cell(0)));
    let is_row_number = |column: usize| has_header && first.cell(column).is_empty() && !has_keys;
    let is_text = |&column: &usize| Some(column) != named.id && !is_row_number(column);
    let texts: Vec<usize> = (0..width).filter(is_text).collect();
    let (x, y) = match (named.x, named.y, &texts[..]) {
        (_, _, &[only]) if reader.side == Side::X => (Some(only), None),
        (_, _, &[only]) => (None, Some(only)),
        (Some(x), Some(y), _) => (Some(x), Some(y)),
        (x, y, &[left, right]) if x == Some(right) || y == Some(left) => (Some(right), Some(left)),
        (_, _, &[left, right]) => (Some(left), Some(right)),
        _ => {
            let fix = "keep one or two, or name two of them x and y in a header";
            return Err(format!("{} has {width} columns, but the layer takes text: {fix}", quoted(&first.text())));
        }
    };
    Ok(Columns { x, y, id: named.id })
}
