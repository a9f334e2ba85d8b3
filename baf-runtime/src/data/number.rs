//! A number from a file, and whether it fits one of Jubi's types.

use std::fmt;

use jubi_ir::Scalar;

#[derive(Clone, Copy)]
pub(super) enum Number {
    Whole(i128),
    Real(f64),
}

/// Why a cell cannot be had as a primitive.
#[derive(Clone, Copy)]
pub(super) enum Misfit {
    Empty,
    NotANumber,
    /// Such as `1,234.5`.
    Grouped,
    /// Such as `1,234`, where nothing shows what the mark means.
    Ambiguous,
    /// Such as `1.23457E+18`, which a spreadsheet makes of a long integer.
    Rounded,
    Fraction,
    OutOfRange,
}

impl Number {
    /// The value's bytes as that type are the low ones of the result.
    #[inline(always)]
    pub fn fit(self, scalar: Scalar) -> Result<u64, Misfit> {
        match (self, limits(scalar)) {
            (Number::Whole(whole), Some(limits)) => within(whole, limits),
            (Number::Real(real), Some(limits)) if real.fract() == 0.0 || real.is_infinite() => {
                within(real as i128, limits)
            }
            (Number::Real(_), Some(_)) => Err(Misfit::Fraction),
            (Number::Whole(whole), None) if scalar == Scalar::Float => {
                Ok((whole as f32).to_bits().into())
            }
            (Number::Whole(whole), None) => Ok((whole as f64).to_bits()),
            (Number::Real(real), None) => {
                // Jubi has one NaN.
                let real = if real.is_nan() { f64::NAN } else { real };
                match real as f32 {
                    _ if scalar == Scalar::Double => Ok(real.to_bits()),
                    single if single.is_finite() != real.is_finite() => Err(Misfit::OutOfRange),
                    single => Ok(single.to_bits().into()),
                }
            }
        }
    }
}

#[inline(always)]
fn within(whole: i128, (least, most): (i64, i64)) -> Result<u64, Misfit> {
    let fits = (least.into()..=most.into()).contains(&whole);
    if fits { Ok(whole as u64) } else { Err(Misfit::OutOfRange) }
}

/// `None` for floats.
#[inline(always)]
pub(super) fn limits(scalar: Scalar) -> Option<(i64, i64)> {
    match scalar {
        Scalar::Boolean => Some((0, 1)),
        Scalar::Byte => Some((i8::MIN.into(), i8::MAX.into())),
        Scalar::Short => Some((i16::MIN.into(), i16::MAX.into())),
        Scalar::Char => Some((0, u16::MAX.into())),
        Scalar::Int => Some((i32::MIN.into(), i32::MAX.into())),
        Scalar::Long => Some((i64::MIN, i64::MAX)),
        Scalar::Float | Scalar::Double => None,
    }
}

impl fmt::Display for Number {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Number::Whole(whole) => write!(to, "{whole}"),
            Number::Real(real) => write!(to, "{real:?}"),
        }
    }
}

impl Misfit {
    pub fn explain(self, cell: &str, scalar: Scalar) -> String {
        let (cell, ty) = (super::quoted(cell.trim()), scalar.keyword());
        match (self, limits(scalar)) {
            (Misfit::Empty, None) => "the cell is empty; write NaN for a missing value".into(),
            (Misfit::Empty, Some(_)) => "the cell is empty".into(),
            (Misfit::NotANumber, _) => format!("{cell} is not a number"),
            (Misfit::Grouped, _) => {
                format!("{cell} is not a plain number; save it without thousands separators")
            }
            (Misfit::Ambiguous, _) => format!(
                "the mark in {cell} could be for decimals or for thousands; save the file with one decimal mark, no thousands separators, and other than three decimals"
            ),
            (Misfit::Rounded, _) => {
                format!("{cell} may have lost digits; write so large a `{ty}` in full")
            }
            (Misfit::Fraction, _) => format!("{cell} is not a whole number, as `{ty}` needs"),
            (Misfit::OutOfRange, None) => format!("{cell} is too large for `{ty}`"),
            (Misfit::OutOfRange, Some((least, most))) => {
                format!("{cell} does not fit `{ty}`, which is from {least} to {most}")
            }
        }
    }
}
