//! Aligned columns.

use std::fmt;

use console::{Alignment, measure_text_width, pad_str, style, truncate_str};

use super::{printable, terminal_width};

const GAP: &str = "  ";
/// Longer cells are cut, so that one of them cannot widen every row.
const WIDEST: usize = 256;
/// No column is squeezed below this to fit a terminal.
const NARROWEST: usize = 11;

/// Columns that are of no use in part keep room for a UUID.
const KEPT_WHOLE: [&str; 6] = ["name", "id", "match", "candidate", "retention", "similarity"];
const UUID_WIDTH: usize = 36;

/// Cells are users' text. A column with nothing in it is left out.
pub struct Table<const N: usize> {
    titles: [&'static str; N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(titles: [&'static str; N], rows: impl IntoIterator<Item = [String; N]>) -> Self {
        Self { titles, rows: rows.into_iter().map(|row| row.map(|cell| printable(&cell))).collect() }
    }

    fn widths(&self) -> [usize; N] {
        let mut widths: [usize; N] = std::array::from_fn(|column| {
            match self.rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0) {
                0 => 0,
                widest => widest.clamp(self.titles[column].len(), WIDEST),
            }
        });
        let room = terminal_width().unwrap_or(usize::MAX).saturating_add(GAP.len());
        let least = self.titles.map(|title| if KEPT_WHOLE.contains(&title) { UUID_WIDTH } else { NARROWEST });
        while widths.iter().filter(|&&width| width > 0).map(|width| width + GAP.len()).sum::<usize>() > room
            && let Some(widest) = (0..N).filter(|&column| widths[column] > least[column]).max_by_key(|&it| widths[it])
        {
            widths[widest] -= 1;
        }
        widths
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let widths = self.widths();
        let line = |cells: [&str; N]| {
            let fit =
                |(cell, width)| pad_str(&truncate_str(cell, width, "…"), width, Alignment::Left, None).into_owned();
            let cells: Vec<String> = cells.into_iter().zip(widths).filter(|&(_, width)| width > 0).map(fit).collect();
            cells.join(GAP).trim_end().to_owned()
        };
        write!(formatter, "{}", style(line(self.titles)).bold())?;
        self.rows.iter().try_for_each(|row| write!(formatter, "\n{}", line(row.each_ref().map(String::as_str))))
    }
}
