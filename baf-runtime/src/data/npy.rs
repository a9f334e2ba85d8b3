//! NumPy's files. npyz reads and writes the header, once it is known to be harmless.

use std::borrow::Cow;
use std::io::{self, Write};

use npyz::{DType, Field, NpyHeader, Order, WriteOptions, WriterBuilder};

use super::element::{Element, Kind};
use super::sheet::{Cells, Layout};
use super::{Checked, Column, Contents};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 64 << 10;
/// The header's parser takes time exponential in this.
const MAX_NESTING: usize = 5;
const MAX_ELEMENTS: u64 = i32::MAX as u64;

pub(super) fn load(path: String, file: &[u8]) -> Checked<Vec<u8>> {
    let (header, data) = split(file)?;
    let mut extents = header.shape().iter();
    if extents.try_fold(1, |all: u64, &it| all.checked_mul(it.max(1))).is_none_or(is_too_many) {
        return Err(format!("its header claims over {MAX_ELEMENTS} elements"));
    }
    let mut shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
    let (names, cells, size) = cells(&header.dtype())?;
    let (count, found) = (shape.iter().product::<usize>(), data.len());
    let needed = count.saturating_mul(size);
    if needed != found {
        let fault = if found < needed { "is cut short" } else { "goes on after its array" };
        return Err(format!("it {fault}: its header promises {needed} bytes, and {found} follow"));
    }
    let data = match header.order() {
        Order::Fortran if shape.len() > 1 => Cow::Owned(reordered(data, &shape, size)),
        Order::Fortran | Order::C => Cow::Borrowed(data),
    };
    if let Cells::Records { .. } = cells {
        shape = vec![count, names.len()];
    }
    Ok(Layout { path, shape, names, cells }.before([&*data]))
}

fn is_too_many(elements: u64) -> bool {
    elements > MAX_ELEMENTS
}

/// The header, and the data after it.
fn split(file: &[u8]) -> Checked<(NpyHeader, &[u8])> {
    const CUT_SHORT: &str = "it is cut short in its header";
    let rest = file.strip_prefix(MAGIC).ok_or("it does not start as a `.npy` file does")?;
    let (version, length, rest) = match *rest {
        [1, 0, a, b, ref rest @ ..] => (1, u16::from_le_bytes([a, b]).into(), rest),
        [version @ (2 | 3), 0, a, b, c, d, ref rest @ ..] => {
            (version, u32::from_le_bytes([a, b, c, d]) as usize, rest)
        }
        [major, minor, _, _, _, _, ..] => {
            return Err(format!("it is of version {major}.{minor}, not of 1.0, 2.0 or 3.0"));
        }
        _ => return Err(CUT_SHORT.into()),
    };
    if length > MAX_HEADER_BYTES {
        return Err(format!("its header claims {length} bytes; the limit is {MAX_HEADER_BYTES}"));
    }
    let (text, data) = rest.split_at_checked(length).ok_or(CUT_SHORT)?;
    if !is_shallow(text) {
        return Err(format!("its header has brackets over {MAX_NESTING} deep"));
    }
    // npyz takes each version for the third, which alone is UTF-8.
    let latin1 = (version < 3).then(|| encoding_rs::mem::decode_latin1(text));
    let text = latin1.as_ref().map_or(text, |it| it.as_bytes());
    let third = [MAGIC, &[3, 0], &(text.len() as u32).to_le_bytes(), text].concat();
    let header = NpyHeader::from_reader(&third[..]).map_err(|error| {
        format!("its header is not valid: {}", super::quoted(&error.to_string()))
    })?;
    Ok((header, data))
}

/// Brackets in strings do not count. NumPy writes no triple quotes, which could hide some.
fn is_shallow(header: &[u8]) -> bool {
    let (mut depth, mut quote, mut bytes) = (0usize, None, header.iter());
    while let Some(&byte) = bytes.next() {
        match (quote, byte) {
            (None, b'\'' | b'"') if bytes.as_slice().starts_with(&[byte; 2]) => return false,
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'(' | b'[' | b'{') if depth == MAX_NESTING => return false,
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            (Some(_), b'\\') => _ = bytes.next(),
            _ => quote = quote.filter(|&quote| quote != byte),
        }
    }
    true
}

/// The columns' names, where the cells are, and the bytes that an element takes.
fn cells(dtype: &DType) -> Checked<(Vec<String>, Cells, usize)> {
    let DType::Record(all) = dtype else {
        return Element::of(dtype).map(|it| (Vec::new(), Cells::Plain(it), it.size));
    };
    let (mut names, mut fields, mut size) = (Vec::new(), Vec::new(), 0usize);
    for Field { name, dtype } in all {
        // An aligned record is padded with nameless fields.
        if !name.is_empty() {
            names.push(name.replace('\0', ""));
            fields.push((size, Element::of(dtype)?));
        }
        size = size.saturating_add(dtype.num_bytes().unwrap_or(0));
    }
    if names.is_empty() {
        return Err("its records have no fields".into());
    }
    Ok((names, Cells::Records { size, fields }, size))
}

/// From the first index changing fastest to the last.
fn reordered(data: &[u8], shape: &[usize], size: usize) -> Vec<u8> {
    let mut axes: Vec<_> = (shape.iter().filter(|&&extent| extent != 1))
        .scan(size, |stride, &extent| {
            Some((0, extent, std::mem::replace(stride, *stride * extent)))
        })
        .collect();
    let (mut result, mut from) = (Vec::with_capacity(data.len()), 0);
    while result.len() < data.len() {
        result.extend_from_slice(&data[from..from + size]);
        for (index, extent, stride) in axes.iter_mut().rev() {
            (*index, from) = (*index + 1, from + *stride);
            if index < extent {
                break;
            }
            (*index, from) = (0, from - *extent * *stride);
        }
    }
    result
}

pub(super) fn write(contents: &Contents, to: &mut dyn Write) -> io::Result<()> {
    match contents {
        Contents::Array { shape, values } => {
            write_header(Element::holding(values.scalar).dtype(), shape, to)?;
            to.write_all(&values.bytes)
        }
        Contents::Columns { names, columns } => write_records(names, columns, to),
    }
}

fn write_header(dtype: DType, shape: &[usize], to: &mut dyn Write) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&extent| extent as u64).collect();
    let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape);
    options.writer(to).write_header_only().map(drop)
}

fn write_records(names: &[String], columns: &[Column], to: &mut dyn Write) -> io::Result<()> {
    let elements: Vec<Element> = columns.iter().map(element_for).collect();
    let field =
        |(name, element): (&String, &Element)| Field { name: name.clone(), dtype: element.dtype() };
    let rows = columns.first().map_or(0, Column::rows);
    write_header(DType::Record(names.iter().zip(&elements).map(field).collect()), &[rows], to)?;
    let mut record = Vec::new();
    (0..rows).try_for_each(|row| {
        record.clear();
        for (column, element) in columns.iter().zip(&elements) {
            let end = record.len() + element.size;
            match column {
                Column::Numbers(values) => record.extend_from_slice(values.at(row)),
                Column::Texts(texts) => {
                    record.extend(texts[row].chars().flat_map(|it| u32::from(it).to_le_bytes()));
                    record.resize(end, 0);
                }
            }
        }
        to.write_all(&record)
    })
}

fn element_for(column: &Column) -> Element {
    match column {
        Column::Numbers(values) => Element::holding(values.scalar),
        Column::Texts(texts) => {
            let longest = texts.iter().map(|text| text.chars().count()).fold(1, usize::max);
            Element { kind: Kind::Utf32, size: 4 * longest, is_big_endian: false }
        }
    }
}
