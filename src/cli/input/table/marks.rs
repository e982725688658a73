//! A pattern drawn in a spreadsheet: `x` or `1` in some cells, and nothing in the others.

use super::numbers;
use crate::cli::failure::Failure;
use crate::cli::input::{Input, Place, Purpose, Reader};
use crate::cli::picture::is_two_valued;

const SEPARATORS: [char; 3] = [',', ';', '\t'];

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split(SEPARATORS).map(str::trim)
}

pub fn is_marked(text: &str, reader: &Reader) -> bool {
    let all = || text.lines().filter(|line| !line.is_empty()).flat_map(cells);
    is_two_valued(reader.layer)
        && all().all(|cell| ["", "x", "X", "1"].contains(&cell))
        && text.contains(SEPARATORS)
        && all().any(str::is_empty)
        && text.contains(['x', 'X', '1'])
}

pub fn read(text: &str, file: &Place, reader: &Reader) -> Result<Input, Failure> {
    if reader.purpose == Purpose::Cues && !text.contains(['x', 'X']) {
        let mut input = numbers::read(text, file, reader)?;
        input.notes.add(file, "in a cue of numbers, an empty cell is an unknown unit; for off, fill in 0");
        return Ok(input);
    }
    let is_one_pattern =
        Some(text.lines().filter(|line| !line.is_empty()).flat_map(cells).count()) == reader.layer.size;
    let mut filled = String::new();
    for (number, line) in (1..).zip(text.lines()) {
        if !line.is_empty() {
            if !is_one_pattern && cells(line).all(str::is_empty) {
                let fault = "this empty row could be part of a grid or a gap between two: write 1 for on and 0 for off";
                return Err(Failure::at(file.on_line(number), fault));
            }
            filled.extend(cells(line).map(|cell| if cell.is_empty() { "0 " } else { "1 " }));
        }
        filled.push('\n');
    }
    let mut input = numbers::read(&filled, file, reader)?;
    input.notes.add(file, "empty cells are read as off");
    Ok(input)
}
