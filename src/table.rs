//! Text in aligned columns.

use std::fmt::{self, Display};

/// Every column is set flush right, apart from the last, which is free text.
#[derive(Default)]
pub struct Table(Vec<Vec<String>>);

impl Table {
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>, text: impl ToString) {
        let cells = cells.into_iter().map(|cell| cell.to_string());
        self.0.push(cells.chain([text.to_string()]).collect());
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rows = || self.0.iter().filter_map(|row| row.split_last());
        let mut widths = Vec::new();
        for (_, cells) in rows() {
            widths.resize(widths.len().max(cells.len()), 0);
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.chars().count().max(*width);
            }
        }
        rows().try_for_each(|(text, cells)| {
            let cells = cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}  "));
            writeln!(f, "{}", (cells.collect::<String>() + text).trim_end())
        })
    }
}
