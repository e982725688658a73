//! Results, one observation a row.

use std::fmt::Display;

/// Each column's name and value. No value holds a comma, a quote or a line break.
pub(super) type Row = Vec<(&'static str, String)>;

macro_rules! row {
    ($($column:ident: $value:expr),+ $(,)?) => {
        vec![$((stringify!($column), $value.to_string())),+]
    };
}
pub(super) use row;

/// The contents of one CSV file.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub name: &'static str,
    rows: Vec<Row>,
}

fn cell<'a>(row: &'a Row, column: &str) -> &'a str {
    let found = row.iter().find(|(name, _)| *name == column);
    &found.unwrap_or_else(|| panic!("there is no column {column}")).1
}

impl Table {
    pub(super) fn new(name: &'static str, rows: Vec<Row>) -> Self {
        Self { name, rows }
    }

    /// The rows that have this value in this column.
    ///
    /// # Panics
    /// Here and in the other methods, if the table lacks the column.
    pub fn with(&self, column: &str, value: impl Display) -> Self {
        let value = value.to_string();
        Self::new(self.name, self.rows.iter().filter(|row| cell(row, column) == value).cloned().collect())
    }

    pub fn texts(&self, column: &str) -> Vec<&str> {
        self.rows.iter().map(|row| cell(row, column)).collect()
    }

    /// An empty cell, or one with text, is NaN.
    pub fn numbers(&self, column: &str) -> Vec<f64> {
        self.texts(column).into_iter().map(|text| text.parse().unwrap_or(f64::NAN)).collect()
    }

    /// The rows that have a number in both columns.
    pub fn points(&self, x: &str, y: &str) -> Vec<(f64, f64)> {
        self.numbers(x).into_iter().zip(self.numbers(y)).filter(|(x, y)| !x.is_nan() && !y.is_nan()).collect()
    }

    pub fn to_csv(&self) -> String {
        let header = self.rows.first().map(|row| row.iter().map(|(column, _)| *column).collect::<Vec<_>>());
        let values = self.rows.iter().map(|row| row.iter().map(|(_, value)| value.as_str()).collect());
        header.into_iter().chain(values).map(|cells| cells.join(",") + "\n").collect()
    }
}
