//! Numbers as text, with a decimal point or a decimal comma.

use std::borrow::Cow;

use jubi_ir::Scalar;
use serde::{Deserialize, Serialize};

use super::rows::Delimiter;
use crate::data::number::{Misfit, Number, limits};

/// From here on a `double` lacks some integers.
const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
const GROUP_MARKS: [char; 6] = ['.', ',', '\'', ' ', '\u{a0}', '\u{202f}'];

/// A file's decimal mark, which matters only for numbers like `1,234` and `1.234`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Decimals {
    Point,
    Comma,
    Unknown,
}

impl Decimals {
    /// The mark that all the unambiguous numbers have. Without any, a semicolon casts doubt on points.
    pub(super) fn of(columns: &[String], delimiter: Delimiter) -> Decimals {
        let shows = |mark| {
            let columns = columns.iter().filter(|column| column.contains(mark));
            columns.flat_map(|column| column.split('\0')).map(str::trim).any(|cell| {
                cell.contains(mark) && !is_ambiguous(cell) && plain(cell).parse::<f64>().is_ok()
            })
        };
        match (shows('.'), shows(',')) {
            (false, true) => Decimals::Comma,
            (true, false) => Decimals::Point,
            (false, false) if delimiter != Delimiter::Semicolon => Decimals::Point,
            _ => Decimals::Unknown,
        }
    }

    #[inline]
    pub(in crate::data) fn parse(self, cell: &str, scalar: Scalar) -> Result<Number, Misfit> {
        if self == Decimals::Point
            && let Ok(number) = parse_plain(cell, scalar)
        {
            return Ok(number);
        }
        let cell = cell.trim();
        let mark = if cell.contains(',') { Decimals::Comma } else { Decimals::Point };
        if mark != self && is_ambiguous(cell) {
            return Err(Misfit::Ambiguous);
        }
        parse_plain(&plain(cell), scalar).or_else(|misfit| match misfit {
            _ if cell.is_empty() => Err(Misfit::Empty),
            _ if cell.eq_ignore_ascii_case("true") => Ok(Number::Whole(1)),
            _ if cell.eq_ignore_ascii_case("false") => Ok(Number::Whole(0)),
            Misfit::NotANumber if cell.replace(GROUP_MARKS, "").parse::<i128>().is_ok() => {
                Err(Misfit::Grouped)
            }
            misfit => Err(misfit),
        })
    }
}

/// With a point for a comma, and a hyphen for a typographer's minus.
fn plain(cell: &str) -> Cow<'_, str> {
    match cell.contains([',', '−']) {
        true => cell.replace(',', ".").replace('−', "-").into(),
        false => cell.into(),
    }
}

/// A `float` is rounded once, from the digits.
#[inline]
fn parse_plain(cell: &str, scalar: Scalar) -> Result<Number, Misfit> {
    let is_integer = limits(scalar).is_some();
    if is_integer && let Ok(whole) = cell.parse::<i64>() {
        return Ok(Number::Whole(whole.into()));
    }
    let real =
        if scalar == Scalar::Float { cell.parse::<f32>().map(f64::from) } else { cell.parse() };
    match real.map_err(|_| Misfit::NotANumber)? {
        real if real.is_infinite() && !is_word_for_number(cell) => Err(Misfit::OutOfRange),
        real if scalar == Scalar::Long && real.abs() >= EXACT_INTEGERS => {
            cell.parse().map(Number::Whole).map_err(|_| Misfit::Rounded)
        }
        real => Ok(Number::Real(real)),
    }
}

/// One to three digits, a mark and three more.
fn is_ambiguous(cell: &str) -> bool {
    match cell.trim_start_matches(['-', '+', '−']).as_bytes() {
        [b'1'..=b'9', more @ .., b'.' | b',', a, b, c] => {
            more.len() <= 2 && more.iter().chain([a, b, c]).all(u8::is_ascii_digit)
        }
        _ => false,
    }
}

/// Whether text starts with what a spreadsheet shows for a formula that failed, such as `#DIV/0!`.
pub(super) fn is_failed_formula(text: &str) -> bool {
    let Some(code) = text.strip_prefix('#') else { return false };
    let rest = code.trim_start_matches(|it: char| it.is_uppercase() || "/0¡¿".contains(it));
    let word = &code[..code.len() - rest.len()];
    matches!(word, "N/A" | "N/D" | "NV") || !word.is_empty() && rest.starts_with(['!', '?'])
}

/// Whether it was meant as a number, even if it cannot be read as one.
pub(super) fn looks_numeric(cell: &str) -> bool {
    let unsigned = cell.trim().trim_start_matches(['-', '+', '−', '.', '$', '€', '£']);
    let belongs =
        |it: char| it.is_ascii_digit() || GROUP_MARKS.contains(&it) || "eE+-%".contains(it);
    unsigned.starts_with(|first: char| first.is_ascii_digit()) && unsigned.chars().all(belongs)
        || is_failed_formula(cell)
}

pub(super) fn is_word_for_number(cell: &str) -> bool {
    let word = cell.trim_start_matches(['-', '+']);
    ["nan", "inf", "infinity", "true", "false"].iter().any(|it| word.eq_ignore_ascii_case(it))
}
