//! Writes every CSV file that jubic makes, so that no text in one becomes a formula.

use std::borrow::Cow;
use std::io::{self, Write};

use csv::{QuoteStyle, WriterBuilder};
use jubi_ir::Scalar;
use serde::{Serialize, Serializer};

use crate::data::{Column, Contents, Values};

enum Cell<'a> {
    Number(&'a Values<'a>, usize),
    Text(&'a str),
}

/// Writes rows of text, with commas between the cells.
pub fn write_csv(rows: impl IntoIterator<Item = Vec<String>>, to: impl Write) -> io::Result<()> {
    let rows = Vec::from_iter(rows);
    let mut csv = builder(rows.iter().flatten()).from_writer(to);
    rows.iter().try_for_each(|row| csv.serialize(texts(row)))?;
    csv.flush()
}

fn texts(row: &[String]) -> Vec<Cell<'_>> {
    row.iter().map(|text| Cell::Text(text)).collect()
}

fn builder<'a>(mut texts: impl Iterator<Item = &'a String>) -> WriterBuilder {
    let mut builder = WriterBuilder::new();
    // A spreadsheet may also split at these, and so find a formula inside a cell.
    if texts.any(|text| text.contains([';', '\t'])) {
        builder.quote_style(QuoteStyle::NonNumeric);
    }
    // A first cell that starts with `#` is then quoted, and so is not taken for a comment.
    builder.has_headers(false).comment(Some(b'#'));
    builder
}

pub(in crate::data) fn write(
    contents: &Contents,
    delimiter: u8,
    has_header: bool,
    to: &mut dyn Write,
) -> io::Result<()> {
    let (names, columns) = match contents {
        Contents::Array { .. } => Default::default(),
        Contents::Columns { names, columns } => (&names[..], &columns[..]),
    };
    let mut builder = builder(names.iter().chain(columns.iter().flat_map(Column::texts)));
    // With no commas to go by, a reader could split a lone column of text at something else.
    if let [Column::Texts(_)] = columns {
        builder.quote_style(QuoteStyle::Always);
    }
    let mut csv = builder.delimiter(delimiter).from_writer(to);
    if has_header && !names.is_empty() {
        csv.serialize(texts(names))?;
    }
    let (rows, width) = match contents {
        Contents::Array { shape, .. } => (shape[0], shape.get(1).copied().unwrap_or(1)),
        Contents::Columns { .. } => (columns.first().map_or(0, Column::rows), columns.len()),
    };
    let mut cells = Vec::new();
    for row in 0..rows {
        cells.clear();
        cells.extend((0..width).map(|at| match contents {
            Contents::Array { values, .. } => Cell::Number(values, row * width + at),
            Contents::Columns { .. } => match &columns[at] {
                Column::Numbers(values) => Cell::Number(values, row),
                Column::Texts(texts) => Cell::Text(&texts[row]),
            },
        }));
        csv.serialize(&cells)?;
    }
    csv.flush()
}

/// Floats get the fewest digits that read back equal, and booleans are 0 and 1.
impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        fn sized<const N: usize>(bytes: &[u8]) -> [u8; N] {
            bytes.try_into().expect("a value has its type's size")
        }
        let (scalar, bytes) = match *self {
            Cell::Text(text) => return to.serialize_str(&guarded(text)),
            Cell::Number(values, index) => (values.scalar, values.at(index)),
        };
        match scalar {
            Scalar::Boolean | Scalar::Byte => to.serialize_i8(i8::from_le_bytes(sized(bytes))),
            Scalar::Short => to.serialize_i16(i16::from_le_bytes(sized(bytes))),
            Scalar::Char => to.serialize_u16(u16::from_le_bytes(sized(bytes))),
            Scalar::Int => to.serialize_i32(i32::from_le_bytes(sized(bytes))),
            Scalar::Long => to.serialize_i64(i64::from_le_bytes(sized(bytes))),
            Scalar::Float => to.serialize_f32(f32::from_le_bytes(sized(bytes))),
            Scalar::Double => to.serialize_f64(f64::from_le_bytes(sized(bytes))),
        }
    }
}

/// Whether a spreadsheet could run it. Text that looks guarded already counts too, so that
/// [`unguarded`] gives back exactly what was written.
fn needs_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.trim_start().starts_with(['=', '+', '-', '@']) && bare.parse::<f64>().is_err()
}

fn guarded(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

#[inline]
pub(super) fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}
