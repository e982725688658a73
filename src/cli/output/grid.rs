//! Patterns, drawn with block characters.

use console::{Alignment, measure_text_width, pad_str, style};

use super::terminal_width;
use crate::cli::picture::Picture;

const GAP: &str = "    ";
const SHADES: [char; 5] = [' ', '░', '▒', '▓', '█'];
/// Up to this width a unit is two characters wide. Beyond it a character holds two rows. Both look square.
const LARGE_UP_TO: usize = 16;
/// Where a layer that has no rows is wrapped.
const FLAT_WIDTH: usize = 16;

/// Titled pictures, as many in a row as fit.
pub fn side_by_side(pictures: &[(&str, Picture)]) -> String {
    let room = terminal_width().unwrap_or(120);
    let (mut lines, mut top, mut left) = (Vec::<String>::new(), 0, 0);
    for (title, picture) in pictures {
        let panel: Vec<String> = [style(title).bold().to_string()].into_iter().chain(draw(picture)).collect();
        let width = panel.iter().map(|line| measure_text_width(line)).max().unwrap_or(0);
        if left > 0 && left + width > room {
            (top, left) = (lines.len() + 1, 0);
        }
        lines.resize(lines.len().max(top + panel.len()), String::new());
        for (line, part) in lines[top..].iter_mut().zip(panel) {
            *line = format!("{}{part}", pad_str(line, left, Alignment::Left, None));
        }
        left += width + GAP.len();
    }
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
}

fn draw(picture: &Picture) -> Vec<String> {
    let width = picture.width.unwrap_or(FLAT_WIDTH.max(picture.levels.len().isqrt()));
    if width <= LARGE_UP_TO {
        let large = |&level: &f64| match shade(level) {
            ' ' => ['·', ' '],
            '?' => ['?', ' '],
            block => [block; 2],
        };
        return picture.levels.chunks(width).map(|row| row.iter().flat_map(large).collect()).collect();
    }
    let small = |rows: &[f64]| {
        let (upper, lower) = rows.split_at(width.min(rows.len()));
        let pairs = upper.iter().zip(lower.iter().chain(std::iter::repeat(&0.0)));
        let glyphs = pairs.map(|(&upper, &lower)| match (shade(upper), shade(lower)) {
            ('█', ' ') => '▀',
            (' ', '█') => '▄',
            _ => shade((upper + lower) / 2.0),
        });
        glyphs.map(|glyph| if glyph == ' ' { '·' } else { glyph }).collect()
    };
    picture.levels.chunks(2 * width).map(small).collect()
}

fn shade(level: f64) -> char {
    if level.is_nan() { '?' } else { SHADES[(level.clamp(0.0, 1.0) * 4.0).round() as usize] }
}
