//! The types of NumPy's elements.

use jubi_ir::Scalar;
use npyz::half::f16;
use npyz::{DType, Endianness, TypeChar};
use serde::{Deserialize, Serialize};

use super::Checked;
use super::number::Number;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Element {
    pub kind: Kind,
    /// In bytes.
    pub size: usize,
    pub is_big_endian: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// Padded with zeros.
    Utf8,
    Utf32,
}

impl Element {
    pub fn of(dtype: &DType) -> Checked<Element> {
        let DType::Plain(ty) = dtype else {
            return Err("a field is itself a record or an array; give each number a field".into());
        };
        let size = ty.num_bytes().unwrap_or(0);
        let kind = match (ty.type_char(), size) {
            (TypeChar::Bool, 1) => Kind::Bool,
            (TypeChar::Int, 1 | 2 | 4 | 8) => Kind::Signed,
            (TypeChar::Uint, 1 | 2 | 4 | 8) => Kind::Unsigned,
            (TypeChar::Float, 2 | 4 | 8) => Kind::Float,
            (TypeChar::ByteStr, 1..) => Kind::Utf8,
            (TypeChar::UnicodeStr, 1..) => Kind::Utf32,
            (TypeChar::Object, _) => {
                return Err("it holds pickled Python objects; save an array of numbers".into());
            }
            _ => {
                return Err(format!(
                    "its type `{ty}` is not a boolean, an integer, a float of up to 64 bits or text; convert it with `astype`"
                ));
            }
        };
        Ok(Element { kind, size, is_big_endian: ty.endianness() == Endianness::Big })
    }

    #[inline(always)]
    pub fn holding(scalar: Scalar) -> Element {
        let kind = match scalar {
            Scalar::Boolean => Kind::Bool,
            Scalar::Byte | Scalar::Short | Scalar::Int | Scalar::Long => Kind::Signed,
            Scalar::Char => Kind::Unsigned,
            Scalar::Float | Scalar::Double => Kind::Float,
        };
        Element { kind, size: scalar.bytes(), is_big_endian: false }
    }

    /// Of an element that is little-endian.
    pub fn dtype(self) -> DType {
        let (letter, count) = match self.kind {
            Kind::Bool => ('b', self.size),
            Kind::Signed => ('i', self.size),
            Kind::Unsigned => ('u', self.size),
            Kind::Float => ('f', self.size),
            Kind::Utf8 => ('S', self.size),
            Kind::Utf32 => ('U', self.size / 4),
        };
        DType::Plain(format!("<{letter}{count}").parse().expect("NumPy has this type"))
    }

    /// `None` for text.
    #[inline(always)]
    pub fn number(self, bytes: &[u8]) -> Option<Number> {
        let bits = self.bits(bytes);
        Some(match (self.kind, bytes.len()) {
            (Kind::Bool, _) => Number::Whole((bits != 0).into()),
            (Kind::Unsigned, _) => Number::Whole(bits.into()),
            (Kind::Signed, size) => {
                let unused = 64 - 8 * size.min(8);
                Number::Whole(((bits << unused) as i64 >> unused).into())
            }
            (Kind::Float, 2) => Number::Real(f16::from_bits(bits as u16).to_f64()),
            (Kind::Float, 4) => Number::Real(f32::from_bits(bits as u32).into()),
            (Kind::Float, _) => Number::Real(f64::from_bits(bits)),
            (Kind::Utf8 | Kind::Utf32, _) => return None,
        })
    }

    pub fn text(self, bytes: &[u8]) -> String {
        let mut text: String = match self.number(bytes) {
            Some(number) => number.to_string(),
            None if self.kind == Kind::Utf8 => String::from_utf8_lossy(bytes).into(),
            None => (bytes.chunks_exact(4).map(|unit| char::from_u32(self.bits(unit) as u32)))
                .map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect(),
        };
        text.truncate(text.find('\0').unwrap_or(text.len()));
        text
    }

    #[inline(always)]
    fn bits(self, bytes: &[u8]) -> u64 {
        let little = match *bytes {
            [a] => a.into(),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => bytes.try_into().map_or(0, u64::from_le_bytes),
        };
        let unused = 64 - 8 * bytes.len().min(8);
        if self.is_big_endian { little.swap_bytes() >> unused } else { little }
    }
}
