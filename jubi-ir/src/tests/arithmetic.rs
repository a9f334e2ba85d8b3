//! Every target is compared with `eval`, so `eval` is compared with what the Java specification says.

use crate::Const::{I32, I64};
use crate::{Binary, Compare, Const, Scalar, Unary};

#[test]
fn integer_division_truncates_and_wraps() {
    assert_eq!(Binary::Div.eval(I32(-7), I32(2)), Some(I32(-3)));
    assert_eq!(Binary::Rem.eval(I32(-7), I32(2)), Some(I32(-1)));
    assert_eq!(Binary::Div.eval(I32(i32::MIN), I32(-1)), Some(I32(i32::MIN)));
    assert_eq!(Binary::Rem.eval(I64(i64::MIN), I64(-1)), Some(I64(0)));
    assert_eq!(Binary::Rem.eval(I64(1), I64(0)), None);
}

#[test]
fn shifts_use_the_low_bits_of_their_count() {
    assert_eq!(Binary::Shl.eval(I32(1), I32(33)), Some(I32(2)));
    assert_eq!(Binary::Shl.eval(I64(1), I32(33)), Some(I64(1 << 33)));
    assert_eq!(Binary::Ushr.eval(I32(-1), I32(-4)), Some(I32(15)));
    assert_eq!(Binary::Shr.eval(I32(-16), I32(2)), Some(I32(-4)));
}

#[test]
fn casts_from_floats_saturate_as_an_int_and_then_wrap() {
    let cast = |to, value| Unary::Convert(to).eval(Const::double(value));
    assert_eq!(cast(Scalar::Int, 3e10), I32(i32::MAX));
    assert_eq!(cast(Scalar::Short, 3e10), I32(-1));
    assert_eq!(cast(Scalar::Char, -1.9), I32(0xffff));
    assert_eq!(cast(Scalar::Long, f64::NAN), I64(0));
}

#[test]
fn a_long_is_rounded_to_a_float_once() {
    // Through a `double`, the last bit would be lost and the tie would round down.
    let just_above_a_tie = (1 << 60) + (1 << 36) + 1;
    assert_eq!(Unary::Convert(Scalar::Float).eval(I64(just_above_a_tie)), Const::F32(0x5d80_0001));
}

#[test]
fn nan_and_signed_zero_follow_java() {
    let [nan, zero, minus_zero] = [f32::NAN, 0.0, -0.0].map(Const::float);
    assert_eq!(Binary::Min.eval(zero, minus_zero), Some(minus_zero));
    assert_eq!(Binary::Max.eval(zero, nan), Some(nan));
    assert_eq!(Unary::ToBits.eval(Unary::Neg.eval(nan)), I32(0x7fc0_0000));
    assert!(
        Compare::Eq.eval(zero, minus_zero)
            && Compare::Ne.eval(nan, nan)
            && !Compare::Le.eval(nan, nan)
    );
    assert_eq!(Binary::Rem.eval(Const::float(-5.5), Const::float(2.0)), Some(Const::float(-1.5)));
}
