//! Data files: `.npy`, and CSV with its kin. Bytes go in and come out; nothing here opens a file.

mod convert;
mod csv;
mod element;
mod npy;
mod number;
mod sheet;

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use jubi_ir::Scalar;
pub use sheet::{Heading, Sheet};

pub use self::csv::write_csv;

/// A sheet is one `byte[]`.
pub const MAX_FILE_BYTES: u64 = 2000 << 20;

/// Why a file or an array is refused, in the user's words.
pub type Checked<T> = Result<T, String>;

/// Primitives of one type, packed and little-endian, with the last index changing fastest.
pub struct Values<'a> {
    pub scalar: Scalar,
    pub bytes: Cow<'a, [u8]>,
}

pub enum Column<'a> {
    Numbers(Values<'a>),
    Texts(Vec<String>),
}

/// What a file is written from.
pub enum Contents<'a> {
    Array { shape: Vec<usize>, values: Values<'a> },
    Columns { names: Vec<String>, columns: Vec<Column<'a>> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Npy,
    Csv,
    /// Rows for the end of a CSV file, which has its header already.
    MoreCsv,
    /// NEST's: tabs, and no header.
    Gdf,
}

impl Format {
    /// In the order of the library's constants.
    pub const ALL: [Format; 4] = [Format::Npy, Format::Csv, Format::MoreCsv, Format::Gdf];
}

/// Makes a file's bytes into those of a [`Sheet`].
pub fn load(path: &Path, bytes: &[u8]) -> Checked<Vec<u8>> {
    let name = path.display().to_string();
    if bytes.starts_with(b"PK\x03\x04") {
        Err("it is a zip archive; save a workbook as CSV, or each array of a `.npz` as `.npy`"
            .into())
    } else if bytes.starts_with(npy::MAGIC) || path.extension().is_some_and(|it| it == "npy") {
        npy::load(name, bytes)
    } else {
        csv::load(name, &crate::input::decode(bytes)?)
    }
}

impl Values<'_> {
    fn at(&self, index: usize) -> &[u8] {
        let size = self.scalar.bytes();
        &self.bytes[index * size..][..size]
    }
}

impl Column<'_> {
    fn rows(&self) -> usize {
        match self {
            Column::Numbers(values) => values.bytes.len() / values.scalar.bytes(),
            Column::Texts(texts) => texts.len(),
        }
    }

    fn texts(&self) -> &[String] {
        match self {
            Column::Numbers(_) => &[],
            Column::Texts(texts) => texts,
        }
    }
}

impl Contents<'_> {
    pub fn check(&self, format: Format) -> Checked<()> {
        match self {
            Contents::Array { shape, .. } if shape.len() > 2 && format != Format::Npy => {
                Err(format!("text cannot hold {} dimensions; use `.npy`", shape.len()))
            }
            Contents::Array { .. } => Ok(()),
            Contents::Columns { names, columns } if names.len() != columns.len() => {
                Err(format!("there are {} names for {} columns", names.len(), columns.len()))
            }
            Contents::Columns { names, columns } => {
                let mut seen = std::collections::HashSet::new();
                names.iter().zip(columns).try_for_each(|(name, column)| {
                    let (rows, first) = (column.rows(), columns[0].rows());
                    if name.is_empty() || !seen.insert(name) {
                        Err(format!("each column needs a name of its own, and `{name}` is not one"))
                    } else if rows != first {
                        Err(format!("`{name}` has {rows} rows, but `{}` has {first}", names[0]))
                    } else {
                        Ok(())
                    }
                })
            }
        }
    }

    /// Takes a format that [`Contents::check`] has passed.
    pub fn write(&self, format: Format, to: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Npy => npy::write(self, to),
            Format::Csv => csv::write(self, b',', true, to),
            Format::MoreCsv => csv::write(self, b',', false, to),
            Format::Gdf => csv::write(self, b'\t', false, to),
        }
    }
}

/// A user's text, made short and safe for a message.
fn quoted(text: &str) -> String {
    const LONGEST: usize = 40;
    let shown = text.chars().take(LONGEST).map(|it| if it.is_control() { ' ' } else { it });
    let more = if text.chars().nth(LONGEST).is_some() { "…" } else { "" };
    format!("`{}{more}`", shown.collect::<String>())
}
