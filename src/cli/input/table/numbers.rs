//! Tables of numbers: a pattern in each row, or grids.

use super::columns::Columns;
use super::headings::Table;
use super::rows::{self, Row};
use super::{add_label, label_is_y, rows_per_grid};
use crate::cli::failure::Failure;
use crate::cli::input::levels::{self, Numbers};
use crate::cli::input::{Input, Origin, Place, Reader, Side, quoted};
use crate::cli::layer::describe;
use crate::cli::output::count;
use crate::cli::picture::shape;
use crate::layers::Takes;

const UNKNOWN: [&str; 7] = ["", "?", "nan", "na", "n/a", "null", "none"];

/// NaN for an unknown unit, and `None` for a word.
pub fn number(cell: &str) -> Option<f64> {
    // Most cells are a single digit, and a general parser takes several times as long over it.
    if let &[digit @ b'0'..=b'9'] = cell.as_bytes() {
        return Some(f64::from(digit - b'0'));
    }
    let is = |word: &str| cell.eq_ignore_ascii_case(word);
    let number = match cell.parse() {
        Ok(number) => number,
        _ if UNKNOWN.into_iter().any(is) => f64::NAN,
        _ if is("true") || is("false") => f64::from(is("true")),
        _ => cell.replace(',', ".").replace('−', "-").parse().ok()?,
    };
    Some(number).filter(|number: &f64| !number.is_infinite())
}

pub fn read(text: &str, file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let rows = match rows::likely_separators(text).first() {
        // Tabs that are mixed with spaces only line the numbers up.
        Some(&separator) if separator != b'\t' || !is_padded(text) => rows::separated(text, separator, file)?,
        _ => rows::by_line(text, file, |line| line.split_whitespace().collect())?,
    };
    let table = Table::of(rows, file, reader)?;
    check_commas(&table, file)?;
    let Some(first) = table.rows.first() else { return Ok(Input::default()) };
    // A spreadsheet may leave empty columns on the right, but a cue's last units may be empty too.
    let filled = table.rows.iter().chain(&table.header).map(Row::filled_width).max().unwrap_or_default();
    let size = reader.layer.size.unwrap_or_default();
    let fits = |width| width == size || shape(reader.layer).is_some_and(|[_, columns]| width == columns);
    let is_padding = !fits(first.width()) && (fits(filled) || filled >= size);
    let width = if is_padding { filled.min(first.width()) } else { first.width() };
    if let Some(row) = table.rows.iter().find(|row| row.width() < width || row.filled_width() > width) {
        let fault = format!("this row has {}, but line {} has {width}", count(row.width(), "value"), first.line);
        return Err(Failure::at(file.on_line(row.line), fault));
    }
    let mut input = match width {
        _ if width < size => read_grids(&table, width, file, reader),
        _ if is_run_of_patterns(&table, width, reader) => read_run(first, width, file, reader),
        _ => read_rows(&table, width, file, reader),
    }?;
    if width < first.width() {
        input.notes.add(file, format!("the columns after column {width} are empty, and left out"));
    }
    if let Some(header) = &table.header {
        input.notes.add(&file.on_line(header.line), "read as a header");
    }
    for &line in &table.commented_out {
        input.notes.add(&file.on_line(line), "skipped as a comment, although it is a full row of numbers");
    }
    Ok(input)
}

/// `number` takes a comma for decimal. That is safe only if a number such as `0,5` shows it, and none has a point.
fn check_commas(table: &Table, file: &Place) -> Result<(), Failure> {
    let bare = |cell: &str| cell.trim_start_matches(['+', '-', '−']).to_owned();
    let numbers_with = |mark: char| {
        let rows = table.header.iter().chain(&table.rows).filter(move |row| row.contains(mark));
        rows.flat_map(|row| row.cells().map(|cell| (row.line, cell)))
            .filter(move |(_, cell)| cell.contains(mark) && bare(cell).replace([',', '.'], "").parse::<f64>().is_ok())
    };
    let may_be_thousands = |cell: &str| {
        bare(cell)
            .split_once(',')
            .is_some_and(|(whole, rest)| (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3)
    };
    let Some(first) = numbers_with(',').next() else { return Ok(()) };
    let ((line, cell), fault) = match numbers_with('.').next() {
        Some(with_point) => (with_point, "has a point, in a file whose numbers have commas too"),
        None => match numbers_with(',').find(|(_, cell)| cell.matches(',').count() > 1) {
            Some(grouped) => (grouped, "has thousands separators"),
            None if numbers_with(',').any(|(_, cell)| !may_be_thousands(cell)) => return Ok(()),
            None => (first, "could have a decimal comma or a thousands separator"),
        },
    };
    let fix = "save the numbers without thousands separators, and with a point for decimals";
    Err(Failure::at(file.on_line(line), format!("{} {fault}: {fix}", quoted(cell))))
}

fn is_padded(text: &str) -> bool {
    let last = text.trim_end().lines().next_back().unwrap_or_default();
    last.split('\t').any(|cell| cell.split_whitespace().filter(|word| number(word).is_some()).count() > 1)
}

fn numbers_in(row: &Row, columns: impl Iterator<Item = usize>, file: &Place) -> Result<Vec<f64>, Failure> {
    let fault = |column: usize| {
        let fault = format!("{} in column {} is not a number", quoted(row.cell(column)), column + 1);
        Failure::at(file.on_line(row.line), fault)
    };
    columns.map(|column| number(row.cell(column)).ok_or_else(|| fault(column))).collect()
}

fn read_grids(table: &Table, width: usize, file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let (mut patterns, mut inferred_height) = (Vec::new(), None);
    // A header that starts with an empty cell stands above row numbers.
    let start = usize::from(table.header.as_ref().is_some_and(|header| header.cell(0).is_empty()));
    for block in table.rows.chunk_by(|_, next| !next.follows_gap) {
        let Some(height) = rows_per_grid(block.len(), width - start, reader.layer) else {
            return Err(Failure::at(file.on_line(block[0].line), misfit(block.len(), width, reader)));
        };
        if height < block.len() || shape(reader.layer).is_none() {
            inferred_height = Some(height);
        }
        for grid in block.chunks(height) {
            let rows: Result<Vec<_>, _> = grid.iter().map(|row| numbers_in(row, start..width, file)).collect();
            let width = Some(width - start).filter(|&width| width > 1 && reader.layer.kind.is_pattern());
            patterns.push(Numbers { place: file.on_line(grid[0].line), numbers: rows?.concat(), width });
        }
    }
    let mut input = levels::entries(patterns.into_iter().map(Ok), reader.side, file, reader)?;
    if let Some(height) = inferred_height.filter(|&height| height > 1) {
        input.notes.add(file, format!("every {height} rows are read as one pattern"));
    }
    if input.entries.len() > 1 && input.entries.len() == table.captions.len() {
        for (entry, caption) in input.entries.iter_mut().zip(&table.captions) {
            add_label(&mut entry.fields, caption, reader);
        }
    }
    Ok(input)
}

/// Whether the table is one line of several patterns back to back, and neither a pair nor a pattern with its label.
fn is_run_of_patterns(table: &Table, width: usize, reader: &Reader) -> bool {
    let size = reader.layer.size.unwrap_or_default();
    let y_size = reader.settings.y.as_ref().filter(|y| y.kind.takes() != Takes::Text).and_then(|y| y.size);
    let is_pair = reader.settings.x.size.zip(y_size).is_some_and(|(x, y)| x + y == width);
    let is_one_line = table.rows.len() == 1 && table.header.is_none() && reader.table.label.is_none();
    is_one_line && reader.layer.kind.is_pattern() && width > size + 1 && width.is_multiple_of(size) && !is_pair
}

fn read_run(row: &Row, width: usize, file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let (numbers, size) = (numbers_in(row, 0..width, file)?, reader.layer.size.unwrap_or_default());
    if width / size > levels::MOST_ROWS {
        return Err(levels::too_large(file));
    }
    let pattern = |numbers: &[f64]| Ok(Numbers { place: file.on_line(row.line), numbers: numbers.into(), width: None });
    let mut input = levels::entries(numbers.chunks(size).map(pattern), reader.side, file, reader)?;
    input.notes.add(file, format!("its one line is read as {} patterns of {size} values", width / size));
    Ok(input)
}

fn read_rows(table: &Table, width: usize, file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let first = file.on_line(table.rows[0].line);
    let columns =
        Columns::of(table.header.as_ref(), &table.rows, width, reader).map_err(|it| Failure::at(&first, it))?;
    let read_side = |side: Side, columns: &[usize]| {
        let pattern = |row: &Row| {
            let numbers = numbers_in(row, columns.iter().copied(), file)?;
            Ok(Numbers { place: file.on_line(row.line), numbers, width: None })
        };
        levels::entries(table.rows.iter().map(pattern), side, file, reader)
    };
    let mut input = if columns.units.len() == reader.layer.size.unwrap_or_default() {
        read_side(reader.side, &columns.units)?
    } else {
        let (x, y) = columns.units.split_at(reader.settings.x.size.unwrap_or_default());
        let (mut input, targets) = (read_side(Side::X, x)?, read_side(Side::Y, y)?);
        input.entries.iter_mut().zip(targets.entries).for_each(|(entry, target)| entry.fields.y = target.fields.y);
        input.notes.add(file, format!("each row is read as {} values of x, then {} of y", x.len(), y.len()));
        input
    };
    for (entry, row) in input.entries.iter_mut().zip(&table.rows) {
        if let Some(label) = columns.label.map(|column| row.cell(column)).filter(|label| !label.is_empty()) {
            add_label(&mut entry.fields, &plain(label), reader);
        }
        if let Some(column) = columns.id {
            (entry.fields.id, entry.origin) = (Some(row.cell(column).into()), Origin::Written);
            // As a file's name does, the id serves as the y where there is no label.
            if columns.label.is_none() && label_is_y(reader) {
                entry.fields.y = Some(row.cell(column).into());
            }
        }
    }
    if let Some(column) = columns.label {
        input.notes.add(file, format!("column {} of {width} is the label", column + 1));
    }
    Ok(input)
}

/// NumPy writes the label 7 as `7.000000000000000000e+00`.
fn plain(label: &str) -> String {
    let is_exact = |number: &f64| number.fract() == 0.0 && number.abs() < 2f64.powi(53);
    let whole = label.parse().ok().filter(|number| is_exact(number) && label.contains('.'));
    whole.map_or(label.into(), |number| number.to_string())
}

/// Why rows of this width are no patterns, and what would be.
pub fn misfit(rows: usize, width: usize, reader: &Reader) -> String {
    let size = reader.layer.size.unwrap_or_default();
    let takes = match shape(reader.layer) {
        _ if rows == size => "a pattern in each row, not in each column: transpose the table".into(),
        Some([rows, columns]) => {
            format!("rows of {size}, with or without a label, or grids of {rows} rows of {columns}")
        }
        None => format!("rows of {size}, with or without a label"),
    };
    let rows = count(rows, "row");
    format!("this table has {rows} of {width} values, but the layer {} takes {takes}", describe(reader.layer))
}
