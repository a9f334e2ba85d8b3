//! Numbers and text as a recording stores them. JSON's own numbers are long, and lack NaN.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Stored as little-endian bytes, in Base64.
#[derive(Clone, Default)]
pub(super) struct Numbers<T>(pub Vec<T>);

macro_rules! store_numbers {
    ($($number:ty),*) => {$(
        impl Serialize for Numbers<$number> {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                let bytes: Vec<_> = self.0.iter().map(|number| number.to_le_bytes()).collect();
                to.serialize_str(&BASE64_STANDARD.encode(bytes.as_flattened()))
            }
        }

        impl<'de> Deserialize<'de> for Numbers<$number> {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let bytes = BASE64_STANDARD.decode(String::deserialize(from)?);
                let bytes = bytes.map_err(D::Error::custom)?;
                let numbers = bytes.as_chunks().0.iter().copied().map(<$number>::from_le_bytes);
                Ok(Numbers(numbers.collect()))
            }
        }
    )*};
}

store_numbers!(u16, u32, f64);

/// Stored as a string of its digits, which reads back exactly.
#[derive(Clone, Copy, Default)]
pub(super) struct Exact(pub f64);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{:?}", self.0))
    }
}

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map(Exact).map_err(D::Error::custom)
    }
}

/// Values in 16 bits: each is `least + code * step`, but for the three highest codes.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Packed {
    pub least: Exact,
    pub step: Exact,
    pub codes: Numbers<u16>,
}

impl Packed {
    const NAN: u16 = u16::MAX;
    const INFINITY: u16 = u16::MAX - 1;
    const NEG_INFINITY: u16 = u16::MAX - 2;
    const STEPS: f64 = (u16::MAX - 3) as f64;

    /// Whole numbers that lie close enough together stay exact.
    pub fn of(values: &[f64]) -> Packed {
        let (mut least, mut greatest, mut are_whole) = (f64::MAX, f64::MIN, true);
        for &value in values.iter().filter(|value| value.is_finite()) {
            (least, greatest) = (least.min(value), greatest.max(value));
            are_whole &= value == value as i64 as f64;
        }
        let fine = greatest / Self::STEPS - least / Self::STEPS;
        let step = if are_whole && fine <= 1.0 { 1.0 } else { fine.max(f64::MIN_POSITIVE) };
        let code = |&value: &f64| match value {
            f64::INFINITY => Self::INFINITY,
            f64::NEG_INFINITY => Self::NEG_INFINITY,
            _ if value.is_nan() => Self::NAN,
            // The difference of two halves cannot overflow.
            _ => ((value / 2.0 - least / 2.0) / step * 2.0 + 0.5).min(Self::STEPS) as u16,
        };
        let codes = Numbers(values.iter().map(code).collect());
        Packed { least: Exact(least), step: Exact(step), codes }
    }
}

/// The most bytes that text takes in a page's JSON, where `<` is escaped too.
pub fn stored_size(text: &str) -> usize {
    text.chars().map(size_of_char).sum()
}

/// As much of the text as takes this many stored bytes, with a mark if it has been cut.
pub fn clip(text: &str, most: usize) -> String {
    let mut size = 0;
    let end = text.find(|next| {
        size += size_of_char(next);
        size > most
    });
    end.map_or_else(|| text.to_owned(), |end| format!("{}…", &text[..end]))
}

fn size_of_char(letter: char) -> usize {
    match letter {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        '<' | ..' ' => 6,
        _ => letter.len_utf8(),
    }
}
