//! Tables as text, in the forms that spreadsheets, NumPy, NEST and PyNN save them.

mod decimals;
mod header;
mod rows;
mod writer;

use csv::StringRecord;
pub(super) use decimals::Decimals;
use header::Header;
use rows::{Delimiter, Rows};
pub(super) use writer::write;
pub use writer::write_csv;

use super::Checked;
use super::sheet::{Cells, Layout};

const MAX_COLUMNS: usize = 1 << 20;

/// The cells so far.
struct Columns {
    /// A zero follows each cell.
    cells: Vec<String>,
    lines: Vec<u8>,
    /// The header has spaces around its names, and so the cells' spaces mean nothing either.
    is_padded: bool,
}

pub(super) fn load(path: String, text: &str) -> Checked<Vec<u8>> {
    if text.contains('\0') {
        return Err("it has zero bytes, which text has not; save it as CSV in UTF-8".into());
    }
    let mended = rows::with_countable_lines(text);
    let (comments, text) = rows::split_comments(&mended);
    let delimiter = Delimiter::of(comments, text);
    let rows = || Rows::new(text, delimiter, comments.lines().count());
    let header = Header::find(comments, &rows().sample(), delimiter)?;
    if header.span.len() > MAX_COLUMNS {
        return Err(format!("it has over {MAX_COLUMNS} columns; use `.npy`"));
    }
    let Columns { cells, lines, .. } = Columns::gather(rows(), &header)?;

    let ends = cells.iter().scan(0, |end, column| {
        *end += column.len();
        Some(*end)
    });
    let starts = [0].into_iter().chain(ends).collect();
    let decimals = Decimals::of(&cells, delimiter);
    let names = header.names.iter().map(|name| writer::unguarded(name.trim()).into()).collect();
    let shape = vec![lines.len() / size_of::<u32>(), cells.len()];
    let layout = Layout { path, shape, names, cells: Cells::Text { starts, decimals } };
    Ok(layout.before(cells.into_iter().map(String::into_bytes).chain([lines])))
}

impl Columns {
    fn gather(mut rows: Rows, header: &Header) -> Checked<Columns> {
        let mut columns = Columns {
            cells: vec![String::new(); header.span.len()],
            lines: Vec::new(),
            is_padded: header.names.iter().any(|name| name.trim() != name),
        };
        let mut row = StringRecord::new();
        while let Some(line) = rows.next(&mut row) {
            // With one column, `""` is how an empty cell is written.
            let is_empty_cell = header.span == (0..1) && row.len() == 1 && row[0].is_empty();
            if line >= header.first_line && (is_empty_cell || !rows::is_blank(&row)) {
                header.require_fit(&row, line)?;
                columns.push(row.iter().skip(header.span.start), line);
            }
        }
        match rows.unclosed_quote() {
            Some(line) => Err(format!("a quotation mark on line {line} is never closed")),
            None => Ok(columns),
        }
    }

    fn push<'a>(&mut self, row: impl Iterator<Item = &'a str>, line: usize) {
        for (column, cell) in self.cells.iter_mut().zip(row) {
            column.push_str(writer::unguarded(if self.is_padded { cell.trim() } else { cell }));
            column.push('\0');
        }
        self.lines.extend((line as u32).to_le_bytes());
    }
}
