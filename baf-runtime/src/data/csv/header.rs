//! Tells titles, the header and the data apart. A row that could be data is never passed over.

use std::ops::Range;

use csv::StringRecord;

use super::decimals::{is_word_for_number, looks_numeric};
use super::rows::{Delimiter, Row, Rows};
use crate::data::{Checked, quoted};

pub struct Header {
    /// Empty if there is no header.
    pub names: Vec<String>,
    /// The table's columns, without the empty ones on either side.
    pub span: Range<usize>,
    /// The line that gave the span, and the first that may hold data.
    pub line: usize,
    pub first_line: usize,
}

impl Header {
    pub fn find(comments: &str, sample: &[Row], delimiter: Delimiter) -> Checked<Header> {
        let (titles, rows) = sample.split_at(count_titles(sample));
        let Some(first) = rows.first() else { return Err("it has no rows".into()) };
        let spans = || rows.iter().map(Row::span);
        let start = spans().map(|it| it.start).min().unwrap_or(0);
        let line = first.line;
        if is_names(first) {
            let span = start..first.span().end;
            let names = span.clone().map(|at| first.cells[at].to_owned()).collect();
            return Ok(Header { names, span, line, first_line: line + 1 });
        }
        let span = start..spans().map(|it| it.end).fold(0, usize::max).min(first.cells.len());
        if let Some(title) = titles.last()
            && delimiter == Delimiter::Comma
            && could_be_decimals(rows)
        {
            return Err(format!(
                "line {} names one column, {}, and line {line} has two or a decimal comma; name both, or use decimal points",
                title.line,
                quoted(&title.cells[0])
            ));
        }
        let names = commented_names(comments, delimiter).filter(|it| it.len() == span.len());
        Ok(Header { names: names.unwrap_or_default(), span, line, first_line: line })
    }

    pub fn require_fit(&self, row: &StringRecord, line: usize) -> Checked<()> {
        let Range { start, end } = self.span;
        let mut outside = (0..start).chain(end..row.len());
        if row.len() >= end && outside.all(|at| row[at].trim().is_empty()) {
            return Ok(());
        }
        let (found, first) = (row.len(), self.line);
        Err(match found < end {
            true => format!("line {line} has only {found} of the {end} cells of line {first}"),
            false => format!(
                "line {line} has a cell outside the {} columns of line {first}; name each column, and quote a cell that holds the delimiter",
                self.span.len()
            ),
        })
    }
}

/// Lone texts, or any narrower rows that start with text and are followed by a header.
fn count_titles(sample: &[Row]) -> usize {
    let width = sample.iter().map(|row| row.span().len()).max().unwrap_or(0);
    let is_title =
        |row: &&Row| row.span().len() < width && !is_number(&row.cells[row.span().start]);
    let narrow = sample.iter().take_while(is_title).count();
    let count = match sample.get(narrow) {
        Some(row) if is_names(row) => narrow,
        _ => sample[..narrow].iter().take_while(|row| row.span().len() == 1).count(),
    };
    // A title as wide as the table shows by the gap between it and a header over numbers.
    match &sample[count..] {
        [title, header, data, ..] if is_names(title) && is_names(header) && !is_names(data) => {
            count + usize::from(header.line > title.line + 1)
        }
        _ => count,
    }
}

/// A column may be named `inf`, if another has a name that is no number.
fn is_names(row: &Row) -> bool {
    !row.cells.iter().any(looks_numeric)
        && row.cells.iter().any(|cell| !cell.trim().is_empty() && !is_number(cell))
}

fn is_number(cell: &str) -> bool {
    looks_numeric(cell) || is_word_for_number(cell.trim())
}

/// Whether rows that commas split may be one column of numbers like `0,25`.
fn could_be_decimals(rows: &[Row]) -> bool {
    rows.iter().all(|Row { cells, .. }| {
        let fraction = cells.get(1).unwrap_or("0").split(['e', 'E']).next();
        cells.len() <= 2
            && cells[0].trim().parse::<i64>().is_ok()
            && fraction.is_some_and(|it| it.bytes().all(|byte| byte.is_ascii_digit()))
    })
}

/// NumPy writes its header as `# a,b`, and PyNN as `# columns = ['a', 'b']`.
fn commented_names(comments: &str, delimiter: Delimiter) -> Option<Vec<String>> {
    let lines = || comments.lines().filter_map(|line| line.strip_prefix('#')).map(str::trim_start);
    let list = |line| str::strip_prefix(line, "columns")?.trim_start().strip_prefix('=');
    if let Some(list) = lines().find_map(list) {
        return Some(list.split(['\'', '"']).skip(1).step_by(2).map(String::from).collect());
    }
    let row = Rows::new(lines().next_back()?, delimiter, 0).sample().pop().filter(is_names)?;
    Some(row.cells.iter().take(row.span().end).map(String::from).collect())
}
