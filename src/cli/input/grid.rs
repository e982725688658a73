//! Patterns drawn with characters.

use super::levels::{self, MOST_NUMBERS, MOST_ROWS, Numbers};
use super::table::{add_label, rows_per_grid};
use super::{Input, Place, Reader, quoted};
use crate::cli::failure::Failure;
use crate::cli::layer::describe;
use crate::cli::picture::{is_two_valued, shape};
use crate::memory::Value;

const ON: [char; 7] = ['#', 'X', 'x', '*', '@', '█', '1'];
const OFF: [char; 5] = ['.', '0', '-', '_', '·'];
/// Off beside a mark, as in noughts and crosses, and on among dots.
const NOUGHTS: [char; 2] = ['O', 'o'];

/// What the characters of one file or value mean.
#[derive(Clone, Copy)]
struct Alphabet {
    nought_is_on: bool,
    /// If nothing else is off, spaces are. Otherwise they only set the cells apart.
    space_is_off: bool,
}

impl Alphabet {
    fn of<'a>(rows: impl Iterator<Item = &'a str> + Clone) -> Self {
        let has = |characters: &[char]| rows.clone().any(|row| row.contains(characters));
        let nought_is_on = !has(&ON);
        Self { nought_is_on, space_is_off: !has(&OFF) && (nought_is_on || !has(&NOUGHTS)) }
    }

    /// The API's character of the same meaning, if the API does not know this one.
    fn respell(self, character: char) -> char {
        match character {
            'X' | '1' | '0' => character,
            _ if ON.contains(&character) || (self.nought_is_on && NOUGHTS.contains(&character)) => '#',
            _ if OFF.contains(&character) || NOUGHTS.contains(&character) => '.',
            _ => character,
        }
    }

    fn numbers(self, row: &str) -> Vec<f64> {
        let cells = row.trim_end().chars().filter(|&it| self.space_is_off || !it.is_whitespace());
        let number = |character| if character == '?' { f64::NAN } else { f64::from(ON.contains(&character)) };
        cells.map(|character| number(self.respell(character))).collect()
    }
}

/// Rows of text in JSON may use the characters that a file may.
pub fn respelled(value: Value) -> Value {
    let Value::Rows(rows) = &value else { return value };
    let alphabet = Alphabet::of(rows.iter().map(String::as_str));
    Value::rows(rows.iter().map(|row| row.chars().map(|it| alphabet.respell(it)).collect::<String>()))
}

fn is_drawn(character: char) -> bool {
    [&ON[..], &OFF, &NOUGHTS, &['?', ' ', '\t']].iter().any(|characters| characters.contains(&character))
}

/// Whether most of the first lines are drawn. `1 0 1` and `-1.0` are numbers, but `101` is drawn.
pub fn is_grid(text: &str) -> bool {
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).take(50).collect();
    let has_numbers = |line: &str| {
        line.contains(['0', '1'])
            && (line.len() == 1
                || line.contains([' ', '\t', '-'])
                || (line.contains('.') && line.parse::<f64>().is_ok()))
    };
    2 * lines.iter().filter(|line| line.chars().all(is_drawn) && !has_numbers(line)).count() > lines.len()
}

pub fn read(text: &str, file: &Place, reader: &Reader) -> Result<Input, Failure> {
    let layer = reader.layer;
    if !is_two_valued(layer) {
        return Err(Failure::at(
            file,
            format!("this is a text grid of on and off, but the layer's kind is {}", layer.kind),
        ));
    }
    let (line_count, columns) = (text.lines().count(), shape(layer).map_or(0, |[_, columns]| columns));
    if text.len().max(line_count * columns) > MOST_NUMBERS || line_count > MOST_ROWS {
        return Err(levels::too_large(file));
    }
    let alphabet = Alphabet::of(text.lines().filter(|line| line.chars().all(is_drawn)));
    let lines: Vec<(usize, &str)> = (1..).zip(text.lines()).collect();
    let is_gap = |line: &str| if alphabet.space_is_off { line.is_empty() } else { line.trim().is_empty() };
    let (mut patterns, mut captions) = (Vec::new(), Vec::new());
    for block in lines.split(|(_, line)| is_gap(line)) {
        let (above, rows) = block.split_at(caption_lines(block, alphabet));
        if rows.is_empty() {
            continue;
        }
        let grids = grids(rows, alphabet, file, reader)?;
        let caption = above.last().filter(|_| grids.len() == 1).map(|(_, line)| line.trim_start_matches('#').trim());
        captions.extend(grids.iter().map(|_| caption));
        patterns.extend(grids);
    }
    let mut input = levels::entries(patterns.into_iter().map(Ok), reader.side, file, reader)?;
    // A file's only caption is its title, and the file has a name already.
    if captions.len() > 1 {
        for (entry, caption) in input.entries.iter_mut().zip(captions) {
            caption.into_iter().for_each(|caption| add_label(&mut entry.fields, caption, reader));
        }
    }
    Ok(input)
}

/// How many lines at the top of a block are not part of a grid.
fn caption_lines(block: &[(usize, &str)], alphabet: Alphabet) -> usize {
    let Some((_, last)) = block.last() else { return 0 };
    let width = alphabet.numbers(last).len();
    let is_caption = |line: &str| {
        let (drawn, length) =
            (line.chars().filter(|&it| is_drawn(it) && it != ' ').count(), line.trim().chars().count());
        // The letter X above its own picture is made of the same characters, but is no whole row.
        let is_letter = length == 1 && line.contains(char::is_alphanumeric) && !alphabet.space_is_off && width > 1;
        // One wrong character among drawn ones is a slip in a row, which is refused later.
        let is_slip = length == width && length > 2 && drawn + 1 == length;
        is_letter || (!line.chars().all(is_drawn) && !is_slip)
    };
    block.iter().take_while(|(_, line)| is_caption(line)).count()
}

fn grids(block: &[(usize, &str)], alphabet: Alphabet, file: &Place, reader: &Reader) -> Result<Vec<Numbers>, Failure> {
    let (layer, size) = (reader.layer, reader.layer.size.unwrap_or_default());
    let mut rows: Vec<Vec<f64>> = block.iter().map(|(_, line)| alphabet.numbers(line)).collect();
    let longest = rows.iter().map(Vec::len).max().unwrap_or_default();
    // Editors drop the spaces at the end of a line.
    let width = match shape(layer) {
        _ if !alphabet.space_is_off => rows[0].len(),
        Some([_, columns]) => longest.max(columns),
        None if rows.len().pow(2) == size => longest.max(rows.len()),
        None => longest,
    };
    for (row, &(line, text)) in rows.iter_mut().zip(block) {
        let fault = match text.chars().find(|&character| !is_drawn(character)) {
            Some(stray) => format!("{stray:?} is no pixel: '#', 'X', '*' or '1' is on, and '.', '-' or '0' is off"),
            None if alphabet.space_is_off || row.len() == width => {
                row.resize(width, 0.0);
                continue;
            }
            None => format!("this row has {} cells, but line {} has {width}", row.len(), block[0].0),
        };
        return Err(Failure::at(file.on_line(line), format!("{fault} (in {})", quoted(text))));
    }
    let Some(height) = rows_per_grid(rows.len(), width, layer) else {
        let (found, layer) = (format!("{}x{width}", rows.len()), describe(layer));
        let fix = "leave an empty line between grids, or create a layer of their size";
        return Err(Failure::at(
            file.on_line(block[0].0),
            format!("this grid is {found}, but the layer is {layer}: {fix}"),
        ));
    };
    let grid = |(rows, lines): (&[Vec<f64>], &[(usize, &str)])| Numbers {
        place: file.on_line(lines[0].0),
        numbers: rows.concat(),
        width: (height > 1).then_some(width),
    };
    Ok(rows.chunks(height).zip(block.chunks(height)).map(grid).collect())
}
