//! A data file as a program holds it: a line of JSON, and then the cells as the file had them.
//!
//! A cell is converted only when the program says which type it wants. Checkpoints hold sheets, so
//! a later release adds to the JSON only keys with defaults.

use std::borrow::Cow;
use std::rc::Rc;

use jubi_ir::Scalar;
use serde::{Deserialize, Serialize};

use super::convert::Run;
use super::csv::Decimals;
use super::element::Element;
use super::{Checked, Values};

const DAMAGED: &str = "the data is damaged";

#[derive(Serialize, Deserialize)]
pub(super) struct Layout {
    pub path: String,
    pub shape: Vec<usize>,
    /// Empty if the columns have none.
    pub names: Vec<String>,
    pub cells: Cells,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Cells {
    /// With the last index changing fastest.
    Plain(Element),
    /// Each field has its offset.
    Records { size: usize, fields: Vec<(usize, Element)> },
    /// Each column runs from its start to the next, with a zero after each cell. From the last
    /// start come the rows' line numbers, as little-endian `u32`s.
    Text { starts: Vec<usize>, decimals: Decimals },
}

/// A sheet's first line. It grows with the number of columns, and so is worth reading only once.
#[derive(Clone)]
pub struct Heading {
    layout: Rc<Layout>,
    length: usize,
}

pub struct Sheet<'a> {
    layout: Rc<Layout>,
    body: &'a [u8],
}

impl Layout {
    /// The bytes of a sheet with this body.
    pub fn before(&self, body: impl IntoIterator<Item: AsRef<[u8]>>) -> Vec<u8> {
        let mut sheet = serde_json::to_vec(self).expect("it has no maps");
        sheet.push(b'\n');
        body.into_iter().for_each(|part| sheet.extend_from_slice(part.as_ref()));
        sheet
    }
}

impl Heading {
    pub fn of(bytes: &[u8]) -> Checked<Heading> {
        let end = bytes.iter().position(|&byte| byte == b'\n').ok_or(DAMAGED)?;
        let layout: Layout = serde_json::from_slice(&bytes[..end]).map_err(|_| DAMAGED)?;
        let count = layout.shape.iter().try_fold(1, |all: usize, &it| all.checked_mul(it));
        count.filter(|&count| count <= bytes.len()).ok_or(DAMAGED)?;
        Ok(Heading { layout: layout.into(), length: end + 1 })
    }
}

impl<'a> Sheet<'a> {
    /// The heading is that of these bytes.
    pub fn open(Heading { layout, length }: Heading, bytes: &'a [u8]) -> Sheet<'a> {
        Sheet { layout, body: &bytes[length..] }
    }

    /// The extents with spaces between them, and then the columns' names. A zero follows each.
    pub fn describe(&self) -> String {
        let Layout { shape, names, .. } = &*self.layout;
        [&joined(shape, " ")].into_iter().chain(names).flat_map(|it| [it, "\0"]).collect()
    }

    /// The cells of some columns, or without any of all, for an array of this shape.
    pub fn values(&self, picked: &[usize], scalar: Scalar, shape: &[usize]) -> Checked<Values<'a>> {
        self.require_shape(picked, shape)?;
        let size = scalar.bytes();
        let zeros = || vec![0; shape.iter().product::<usize>() * size];
        let mut bytes;
        if let (Cells::Plain(element), []) = (&self.layout.cells, picked) {
            if *element == Element::holding(scalar) && is_canonical(scalar, self.body) {
                return Ok(Values { scalar, bytes: Cow::Borrowed(self.body) });
            }
            bytes = zeros();
            let all = self.binary(*element, 0, element.size)?;
            all.convert(scalar, &mut bytes, size).map_err(|(at, why)| {
                format!("{}: {why}", self.place(at / self.columns(), at % self.columns()))
            })?;
        } else {
            bytes = zeros();
            let all = 0..if picked.is_empty() { self.columns() } else { 0 };
            let width = all.len() + picked.len();
            for (place, column) in all.chain(picked.iter().copied()).enumerate() {
                let slots = bytes.get_mut(place * size..).unwrap_or_default();
                (self.run(column)?.convert(scalar, slots, width * size))
                    .map_err(|(row, why)| format!("{}: {why}", self.place(row, column)))?;
            }
        }
        Ok(Values { scalar, bytes: Cow::Owned(bytes) })
    }

    /// A zero follows each cell.
    pub fn texts(&self, column: usize) -> Checked<String> {
        Ok(match self.run(column)? {
            Run::Text(cells, _) => cells.to_owned(),
            Run::Binary { element, bytes, stride } => {
                let cells = bytes.chunks(stride).filter_map(|cell| cell.get(..element.size));
                cells.map(|cell| element.text(cell) + "\0").collect()
            }
        })
    }

    /// Where a cell is, as the tool that made the file would count.
    pub fn place(&self, row: usize, column: usize) -> String {
        let Layout { path, shape, names, cells } = &*self.layout;
        let line = match cells {
            Cells::Text { starts, .. } => starts.last().and_then(|&lines| {
                let lines = self.body.get(lines..)?.as_chunks().0;
                lines.get(row).map(|&line| u32::from_le_bytes(line))
            }),
            Cells::Plain(_) | Cells::Records { .. } => None,
        };
        let column = match names.get(column).filter(|name| !name.is_empty()) {
            Some(name) => format!(", column {}", super::quoted(name)),
            None if line.is_some() => format!(", cell {}", column + 1),
            None if shape.len() > 1 => format!(", column {column}"),
            None => String::new(),
        };
        match line {
            Some(line) => format!("`{path}`, line {line}{column}"),
            None => format!("`{path}`, row {row}{column}"),
        }
    }

    fn columns(&self) -> usize {
        self.layout.shape.iter().skip(1).fold(1, |all, &it| all.saturating_mul(it))
    }

    /// An array takes any shape row by row, but not several named columns, which are rarely alike.
    fn require_shape(&self, picked: &[usize], wanted: &[usize]) -> Checked<()> {
        let Layout { path, shape, names, .. } = &*self.layout;
        let narrowed = [shape.first().copied().unwrap_or(1), picked.len()];
        let shape = if picked.is_empty() { &shape[..] } else { &narrowed };
        let is_same = shape.iter().filter(|&&it| it != 1).eq(wanted.iter().filter(|&&it| it != 1));
        match (shape, wanted) {
            ([_, (2..)], [_]) if !names.is_empty() => Err(format!(
                "`{path}` has {} named columns; choose one with `column`, or read them `into` a table",
                shape[1]
            )),
            _ if is_same || wanted == [shape.iter().product::<usize>()] => Ok(()),
            _ => Err(format!(
                "`{path}` has {} values, and {} are wanted",
                if shape.is_empty() { "1".into() } else { joined(shape, " by ") },
                joined(wanted, " by ")
            )),
        }
    }

    fn run(&self, column: usize) -> Checked<Run<'a>> {
        match &self.layout.cells {
            Cells::Plain(element) => {
                let [start, stride] =
                    [column, self.columns()].map(|count| count.saturating_mul(element.size));
                self.binary(*element, start, stride)
            }
            Cells::Records { size, fields } => {
                let &(offset, element) = fields.get(column).ok_or(DAMAGED)?;
                self.binary(element, offset, *size)
            }
            Cells::Text { starts, decimals } => {
                let ends = starts.windows(2).nth(column);
                let cells = ends.and_then(|ends| self.body.get(ends[0]..ends[1]));
                let cells = cells.and_then(|it| str::from_utf8(it).ok()).ok_or(DAMAGED)?;
                Ok(Run::Text(cells, *decimals))
            }
        }
    }

    fn binary(&self, element: Element, start: usize, stride: usize) -> Checked<Run<'a>> {
        let bytes = self.body.get(start..).unwrap_or_default();
        let is_sound = (1..=stride).contains(&element.size);
        is_sound.then_some(Run::Binary { element, bytes, stride }).ok_or_else(|| DAMAGED.into())
    }
}

/// Jubi has one `true` and one NaN.
fn is_canonical(scalar: Scalar, bytes: &[u8]) -> bool {
    match scalar {
        Scalar::Boolean => bytes.iter().fold(0, |all, byte| all | byte) <= 1,
        Scalar::Float => {
            bytes.as_chunks().0.iter().fold(true, |all, &it| all & !f32::from_le_bytes(it).is_nan())
        }
        Scalar::Double => {
            bytes.as_chunks().0.iter().fold(true, |all, &it| all & !f64::from_le_bytes(it).is_nan())
        }
        Scalar::Byte | Scalar::Short | Scalar::Char | Scalar::Int | Scalar::Long => true,
    }
}

fn joined(extents: &[usize], between: &str) -> String {
    Vec::from_iter(extents.iter().map(usize::to_string)).join(between)
}
