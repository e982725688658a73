//! A text cut into rows and cells.

use std::borrow::Cow;

use csv::StringRecord;

use crate::cli::failure::Failure;
use crate::cli::input::Place;
use crate::cli::input::levels::{MOST_NUMBERS, MOST_ROWS, too_large};

/// The likelier first: where semicolons set the cells apart, commas may be decimal.
const SEPARATORS: [u8; 4] = *b"\t;,|";

pub struct Row {
    pub line: usize,
    /// Whether an empty line comes before it.
    pub follows_gap: bool,
    /// The cells without their separators, and where each ends. A `StringRecord` takes three times the room.
    joined: Box<str>,
    ends: Box<[u32]>,
}

impl Row {
    fn new(line: usize, follows_gap: bool, cells: &StringRecord) -> Self {
        let (mut joined, mut ends) = (String::with_capacity(cells.as_slice().len()), Vec::with_capacity(cells.len()));
        for cell in cells {
            joined.push_str(cell.trim());
            ends.push(joined.len() as u32);
        }
        Self { line, follows_gap, joined: joined.into(), ends: ends.into() }
    }

    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// Empty beyond the row's end.
    pub fn cell(&self, column: usize) -> &str {
        let Some(&end) = self.ends.get(column) else { return "" };
        let start = column.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.joined[start as usize..end as usize]
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|column| self.cell(column))
    }

    pub fn contains(&self, character: char) -> bool {
        self.joined.contains(character)
    }

    /// Without the empty cells at its end.
    pub fn filled_width(&self) -> usize {
        (0..self.width()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }

    pub fn text(&self) -> String {
        self.cells().take(self.filled_width()).collect::<Vec<_>>().join(", ")
    }
}

/// The separators that cut most of the first lines into several cells, and do so most evenly.
pub fn likely_separators(text: &str) -> Vec<u8> {
    if let [b's', b'e', b'p', b'=', separator, b'\n', ..] = text.as_bytes() {
        return vec![*separator];
    }
    // A mark that is a cell of its own is a label.
    let is_comment = |line: &str| match line.as_bytes() {
        [b'#' | b'%', rest @ ..] => !rest.first().is_some_and(|next| SEPARATORS.contains(next)),
        _ => false,
    };
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !is_comment(line));
    let sample = lines.take(30).collect::<Vec<_>>().join("\n");
    let evenness = |separator: u8| {
        let sample = if separator == b'\t' { settle_quotes(&sample, separator).ok()? } else { Cow::from(&sample) };
        let records = csv_reader(&sample, separator).into_records();
        let widths: Vec<usize> = records.flatten().map(|record| record.len()).collect();
        let cut = || widths.iter().filter(|&&width| width > 1);
        let most_alike = cut().map(|width| cut().filter(|&other| other == width).count()).max();
        most_alike.filter(|_| 2 * cut().count() >= widths.len())
    };
    let scores = SEPARATORS.map(evenness);
    let best = scores.into_iter().max().flatten();
    SEPARATORS.into_iter().zip(scores).filter(|&(_, score)| score.is_some() && score == best).map(|it| it.0).collect()
}

fn csv_reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// Quotation marks quote a cell only if they enclose all of it, and between tabs only within a line.
///
/// The csv crate goes by a cell's first byte instead. So this removes the spaces before a quoted cell, and puts one
/// before a mark that is part of the text. The error is the line of a mark that is never closed.
fn settle_quotes(text: &str, separator: u8) -> Result<Cow<'_, str>, usize> {
    if !text.contains('"') {
        return Ok(text.into());
    }
    let (mut settled, mut rest, edges) = (String::with_capacity(text.len()), text, [char::from(separator), '\n']);
    while let Some(at) = rest.find('"') {
        settled.push_str(&rest[..at]);
        rest = &rest[at..];
        let (before, mut length) = (settled.trim_end_matches(' '), 1);
        if before.is_empty() || before.ends_with(edges) {
            let quotation = quotation(rest);
            let is_one_line = quotation.is_some_and(|it| !it.contains('\n'));
            let fills_cell =
                |it: &&str| rest[it.len()..].chars().find(|&it| it != ' ').is_none_or(|next| edges.contains(&next));
            if let Some(cell) = quotation.filter(fills_cell).filter(|_| is_one_line || separator != b'\t') {
                settled.truncate(before.len());
                length = cell.len();
            } else if is_one_line || separator == b'\t' {
                settled.push(' ');
            } else {
                return Err(1 + settled.matches('\n').count());
            }
        }
        settled.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    Ok((settled + rest).into())
}

/// From the mark that starts the text to the one that closes it. A doubled mark closes nothing.
fn quotation(text: &str) -> Option<&str> {
    let mut end = 0;
    while text[end..].starts_with('"') {
        end += 2 + text[end + 1..].find('"')?;
    }
    Some(&text[..end])
}

/// By the rules of CSV. Lines end in `\n`.
pub fn separated(text: &str, separator: u8, file: &Place) -> Result<Vec<Row>, Failure> {
    check_size(text, text.bytes().filter(|&byte| byte == separator).count(), file)?;
    let unclosed = |line| Failure::at(file.on_line(line), "a quotation mark opens in this row and is never closed");
    let text = &*settle_quotes(text, separator).map_err(unclosed)?;
    let (mut reader, mut rows, mut cells) = (csv_reader(text, separator), Vec::new(), StringRecord::new());
    let mut after_empty_row = false;
    loop {
        let start = reader.position().clone();
        if !reader.read_record(&mut cells).map_err(|error| Failure::at(file, error))? {
            return Ok(rows);
        }
        // The reader passes over empty lines, and counts them as the start of the next record.
        let written = &text[start.byte() as usize..reader.position().byte() as usize];
        let empty_lines = written.len() - written.trim_start_matches('\n').len();
        let line = start.line() as usize + empty_lines;
        let row = Row::new(line, after_empty_row || empty_lines > 0, &cells);
        after_empty_row = row.filled_width() == 0 || (line == 1 && written.starts_with("sep="));
        if !after_empty_row {
            rows.push(row);
        }
    }
}

/// One row for each line that is not empty.
pub fn by_line(text: &str, file: &Place, cut: impl Fn(&str) -> StringRecord) -> Result<Vec<Row>, Failure> {
    check_size(text, text.split_ascii_whitespace().take(MOST_NUMBERS + 1).count(), file)?;
    let (mut rows, mut follows_gap) = (Vec::new(), false);
    for (line, text) in (1..).zip(text.lines()) {
        if !text.trim().is_empty() {
            rows.push(Row::new(line, follows_gap, &cut(text)));
        }
        follows_gap = text.trim().is_empty();
    }
    Ok(rows)
}

fn check_size(text: &str, cells: usize, file: &Place) -> Result<(), Failure> {
    if cells > MOST_NUMBERS || text.lines().nth(MOST_ROWS).is_some() { Err(too_large(file)) } else { Ok(()) }
}
