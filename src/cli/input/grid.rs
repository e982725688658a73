//! Patterns drawn with characters.

use super::levels::{self, MOST_NUMBERS, MOST_ROWS, Numbers};
use super::table::{add_label, rows_per_grid};
use super::{Input, Place, Reader, quoted};
use crate::cli::failure::Failure;
use crate::cli::layer::describe;
use crate::cli::picture::{is_two_valued, level_of, shape};
use crate::memory::{LayerSettings, Value};

/// What a file may use besides the API's characters.
const MORE_ON: [char; 5] = ['x', '*', '@', '+', '█'];
const MORE_OFF: [char; 3] = ['-', '_', '·'];
/// Off beside a mark, as in noughts and crosses, and on among dots.
const NOUGHTS: [char; 2] = ['O', 'o'];
pub const CHARACTERS: &str =
    "any of # X x * @ + █ 1 is on, any of . - _ · 0 or a space is off, O or o is either, and ? is unknown";

/// What the characters of one file mean.
#[derive(Clone, Copy)]
struct Alphabet {
    nought_is_on: bool,
    /// If nothing else is off, spaces are. Otherwise they only set the cells apart.
    space_is_off: bool,
}

impl Alphabet {
    fn of<'a>(rows: impl Iterator<Item = &'a str> + Clone) -> Self {
        let has = |wanted: fn(char) -> bool| rows.clone().any(|row| row.contains(wanted));
        let nought_is_on = !has(|it| level_of(in_api(it)) == Some(1.0));
        let has_off = has(|it| it != ' ' && level_of(in_api(it)) == Some(0.0));
        Self { nought_is_on, space_is_off: !has_off && (nought_is_on || !has(|it| NOUGHTS.contains(&it))) }
    }

    fn respell(self, character: char) -> char {
        match NOUGHTS.contains(&character) {
            true if self.nought_is_on => '#',
            true => '.',
            false => in_api(character),
        }
    }

    fn numbers(self, row: &str) -> Vec<f64> {
        let cells = row.trim_end().chars().filter(|&it| self.space_is_off || !it.is_whitespace());
        cells.map(|character| level_of(self.respell(character)).unwrap_or(0.0)).collect()
    }
}

/// The API's character of the same meaning, if the API does not know this one.
fn in_api(character: char) -> char {
    match character {
        _ if MORE_ON.contains(&character) => '#',
        _ if MORE_OFF.contains(&character) => '.',
        _ => character,
    }
}

/// Rows of text in JSON may use the characters that a text grid may. All these values share one alphabet.
pub fn respell(values: &mut [&mut Value]) {
    let rows = values.iter().flat_map(|value| if let Value::Rows(rows) = &**value { &rows[..] } else { &[] });
    let alphabet = Alphabet::of(rows.map(String::as_str));
    for value in values {
        if let Value::Rows(rows) = value {
            rows.iter_mut().for_each(|row| *row = row.chars().map(|it| alphabet.respell(it)).collect());
        }
    }
}

fn is_drawn(character: char) -> bool {
    level_of(in_api(character)).is_some() || NOUGHTS.contains(&character) || character == '\t'
}

fn is_letter(line: &str) -> bool {
    line.trim().chars().count() == 1 && line.contains(char::is_alphanumeric)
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
    if text.len() > MOST_NUMBERS || text.lines().nth(MOST_ROWS).is_some() {
        return Err(levels::too_large(file));
    }
    let lines: Vec<(usize, &str)> = (1..).zip(text.lines()).collect();
    // A letter at the top of a block may be a caption such as 0, which says nothing of how the grids are drawn.
    let is_wide = lines.iter().any(|(_, line)| line.chars().count() > 1);
    let blocks = lines.split(|(_, line)| line.trim().is_empty());
    let rows = blocks.flat_map(|block| block.iter().skip_while(|(_, line)| is_wide && is_letter(line)));
    let alphabet = Alphabet::of(rows.map(|&(_, line)| line).filter(|line| line.chars().all(is_drawn)));
    let is_gap = |line: &str| if alphabet.space_is_off { line.is_empty() } else { line.trim().is_empty() };
    let (mut patterns, mut captions) = (Vec::new(), Vec::new());
    for block in lines.split(|(_, line)| is_gap(line)) {
        let (above, rows) = block.split_at(caption_lines(block, alphabet, layer));
        if rows.is_empty() {
            continue;
        }
        let grids = grids(rows, alphabet, patterns.len(), file, layer)?;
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
fn caption_lines(block: &[(usize, &str)], alphabet: Alphabet, layer: &LayerSettings) -> usize {
    let Some((_, last)) = block.last() else { return 0 };
    let width = alphabet.numbers(last).len();
    let height = shape(layer).map_or(layer.size.unwrap_or_default().isqrt(), |[rows, _]| rows);
    // The letter X above its own picture is made of the same characters, but is no whole row. Where spaces
    // are off, a row may be that short, and the letter shows by being one line too many.
    let letter_is_caption = if alphabet.space_is_off { block.len() == height + 1 } else { width > 1 };
    let is_caption = |index: usize, line: &str| {
        let (drawn, length) =
            (line.chars().filter(|&it| is_drawn(it) && it != ' ').count(), line.trim().chars().count());
        let is_letter = is_letter(line) && letter_is_caption && (index == 0 || !alphabet.space_is_off);
        // One wrong character among drawn ones is a slip in a row, which is refused later.
        let is_slip = length == width && length > 2 && drawn + 1 == length;
        is_letter || (!line.chars().all(is_drawn) && !is_slip)
    };
    block.iter().enumerate().take_while(|&(index, (_, line))| is_caption(index, line)).count()
}

/// `earlier` is how many patterns the file has given so far.
fn grids(
    block: &[(usize, &str)],
    alphabet: Alphabet,
    earlier: usize,
    file: &Place,
    layer: &LayerSettings,
) -> Result<Vec<Numbers>, Failure> {
    let size = layer.size.unwrap_or_default();
    let rows: Vec<Vec<f64>> = block.iter().map(|(_, line)| alphabet.numbers(line)).collect();
    let longest = rows.iter().map(Vec::len).max().unwrap_or_default();
    // Editors drop the spaces at the end of a line.
    let width = match shape(layer) {
        _ if !alphabet.space_is_off => rows[0].len(),
        Some([_, columns]) => longest.max(columns),
        None if rows.len().pow(2) == size => longest.max(rows.len()),
        None => longest,
    };
    for (row, &(line, text)) in rows.iter().zip(block) {
        let fault = match text.chars().find(|&character| !is_drawn(character)) {
            Some(stray) => format!("{stray:?} is no pixel: {CHARACTERS}"),
            None if alphabet.space_is_off || row.len() == width => continue,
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
    // Padding can multiply a file's size, so it waits until the result is known to fit.
    if (earlier + rows.len() / height) * size > MOST_NUMBERS {
        return Err(levels::too_large(file));
    }
    let grid = |(rows, lines): (&[Vec<f64>], &[(usize, &str)])| Numbers {
        place: file.on_line(lines[0].0),
        numbers: rows.iter().flat_map(|row| row.iter().copied().chain(std::iter::repeat(0.0)).take(width)).collect(),
        width: (height > 1).then_some(width),
    };
    Ok(rows.chunks(height).zip(block.chunks(height)).map(grid).collect())
}
