//! What arithmetic does to sets of values.
//!
//! A float is in a set as its [`key`]. Rounding keeps order, so an operation that is monotone in each
//! operand has its extremes at the corners, where the IR's own arithmetic computes them.

use super::Set;
use crate::{Arith, Binary, Compare, Const, Operand, Range, Scalar, Type, Unary};

const MOST_PIECES: usize = 128;
/// A product with a smaller stride is not worth keeping as separate points.
const LEAST_STRIDE: u64 = 32;
/// How many results of `floor` are kept apart, so that `x - floor(x)` is seen to wrap.
const MOST_TURNS: u32 = 4;

/// An integer's value, or a number with a float's order. Both zeros are 0, and NaN is outermost.
#[inline(always)]
pub fn key(constant: Const) -> i64 {
    let signed = |is_negative, size: i64| if is_negative { -size } else { size };
    match constant {
        Const::F32(bits) => signed((bits as i32) < 0, (bits & i32::MAX as u32).into()),
        Const::F64(bits) => signed((bits as i64) < 0, bits as i64 & i64::MAX),
        Const::Bool(_) | Const::I32(_) | Const::I64(_) | Const::Null => constant.bits(),
    }
}

/// The key of the number that is halfway between a range's ends.
pub fn middle(ty: Type, Range { min, max }: Range) -> i64 {
    let Some(scalar) = ty.scalar().filter(|_| ty.is_float()) else { return min.midpoint(max) };
    let halfway = Const::double(number(ty, min).midpoint(number(ty, max)));
    key(Unary::Convert(scalar).eval(halfway)).clamp(min, max)
}

fn constant(ty: Type, key: i64) -> Const {
    match ty.is_float() && key < 0 {
        true => Unary::Neg.eval(Const::from_bits(ty, key.saturating_neg())),
        false => Const::from_bits(ty, key),
    }
}

fn number(ty: Type, key: i64) -> f64 {
    f64::from_bits(Unary::Convert(Scalar::Double).eval(constant(ty, key)).bits() as u64)
}

/// The values of an operand.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub ty: Type,
    pub set: &'a Set,
}

impl Values<'_> {
    fn are_numbers(self) -> bool {
        let most = match self.ty {
            Type::F32 => key(Const::float(f32::MAX)),
            Type::F64 => key(Const::double(f64::MAX)),
            Type::Bool | Type::I32 | Type::I64 | Type::Ref => return true,
        };
        self.set.hull().is_none_or(|hull| hull.is_within(Range { min: -most, max: most }))
    }

    fn ends(self, piece: Range) -> [Const; 2] {
        [piece.min, piece.max].map(|key| constant(self.ty, key))
    }
}

/// The results of an operation, where it does not fault. `None` stands for any value of its type.
pub(super) fn results(arith: Arith, of: impl Fn(Operand) -> (Type, Set)) -> Option<Set> {
    let results = match arith {
        Arith::Select(test, a, b) => match of(test).1.as_single() {
            Some(holds) => of(if holds == 1 { a } else { b }).1,
            None => [&of(a).1, &of(b).1].into_iter().collect(),
        },
        Arith::Unary(op, a) => {
            let (ty, set) = &of(a);
            unary(op, Values { ty: *ty, set })?
        }
        Arith::Binary(op, a, b) => {
            let [a, b] = [of(a), of(b)];
            let [a, b] = [&a, &b].map(|(ty, set)| Values { ty: *ty, set });
            if a.ty.is_float() { on_floats(op, a, b)? } else { on_integers(op, a, b) }
        }
        Arith::Compare(op, a, b) => {
            let [a, b] = [of(a), of(b)];
            let [a, b] = [&a, &b].map(|(ty, set)| Values { ty: *ty, set });
            Range::exactly(decide(op, a, b)?.into()).into()
        }
        Arith::Fma(..) => return None,
    };
    Some(results.coarsened(MOST_PIECES))
}

/// Whether its results are bounded when its operands are.
pub(super) fn is_followed(arith: Arith) -> bool {
    !matches!(arith, Arith::Unary(Unary::ToBits | Unary::FromBits, _) | Arith::Fma(..))
}

fn decide(op: Compare, a: Values, b: Values) -> Option<bool> {
    (a.are_numbers() && b.are_numbers()).then_some(())?;
    a.set.hull()?.decide(op, b.set.hull()?)
}

fn spanning(results: impl IntoIterator<Item = Const>) -> Range {
    let keys = results.into_iter().map(|result| Range::exactly(key(result)));
    keys.reduce(Range::union).expect("a range has ends")
}

fn unary(op: Unary, a: Values) -> Option<Set> {
    a.are_numbers().then_some(())?;
    let each =
        |result: &dyn Fn(Range) -> Range| a.set.pieces().iter().map(|&it| result(it)).collect();
    let monotone = |op: Unary, piece| spanning(a.ends(piece).map(|end| op.eval(end)));
    Some(match op {
        Unary::ToBits | Unary::FromBits => return None,
        Unary::Convert(to) if to.value_type().is_float() => each(&|piece| monotone(op, piece)),
        Unary::Convert(to) if a.ty.is_float() => {
            let whole = Unary::Convert(if to == Scalar::Long { to } else { Scalar::Int });
            each(&|piece| monotone(whole, piece).wrapped_to(to))
        }
        Unary::Convert(to) => each(&|piece| piece.wrapped_to(to)),
        Unary::Neg if a.ty.is_float() => each(&|piece| monotone(op, piece)),
        Unary::Neg => each(&|piece| piece.negated(a.ty)),
        Unary::Not => each(&|piece| piece.inverted(a.ty)),
        Unary::Abs => each(&|piece| piece.absolute(if a.ty.is_float() { Type::I64 } else { a.ty })),
        Unary::Sqrt if a.set.hull()?.min < 0 => return None,
        Unary::Sqrt => each(&|piece| monotone(op, piece)),
        Unary::Floor | Unary::Ceil | Unary::Rint => {
            let pieces = a.set.pieces().iter();
            pieces.flat_map(|&piece| whole_numbers(a.ty, monotone(op, piece))).collect()
        }
    })
}

/// The whole numbers in a range of floats whose ends are whole: one by one, if they are few.
fn whole_numbers(ty: Type, range: Range) -> Vec<Range> {
    let (first, last) = (number(ty, range.min), number(ty, range.max));
    if last - first >= f64::from(MOST_TURNS) {
        return vec![range];
    }
    let narrow = Unary::Convert(ty.scalar().expect("it is a float"));
    let numbers = (0..MOST_TURNS).map(|turn| (first + f64::from(turn)).min(last));
    numbers.map(|whole| Range::exactly(key(narrow.eval(Const::double(whole))))).collect()
}

/// Every pair of a piece of each, from fewer pieces if those would be many.
fn pairs(a: &Set, b: &Set) -> Vec<(Range, Range)> {
    let b = b.clone().coarsened((2 * MOST_PIECES / a.pieces().len().max(1)).max(1));
    a.pieces().iter().flat_map(|&x| b.pieces().iter().map(move |&y| (x, y))).collect()
}

fn on_floats(op: Binary, a: Values, b: Values) -> Option<Set> {
    let has_pole = op == Binary::Div && b.set.covers(Range::exactly(0));
    (a.are_numbers() && b.are_numbers() && !has_pole && op != Binary::Rem).then_some(())?;
    let corners = pairs(a.set, b.set).into_iter().map(|(x, y)| {
        let results = a.ends(x).map(|x| b.ends(y).map(|y| op.eval(x, y)));
        spanning(results.into_iter().flatten().flatten())
    });
    Some(corners.collect())
}

fn on_integers(op: Binary, a: Values, b: Values) -> Set {
    let ty = a.ty;
    let plain = |x: Range, y: Range| {
        let exact = x.as_single().zip(y.as_single()).and_then(|(x, y)| {
            op.eval(Const::from_bits(ty, x), Const::from_bits(b.ty, y)).map(Range::of_const)
        });
        exact.unwrap_or_else(|| x.binary(op, y, ty))
    };
    let is_strided = |points: Range, stride: Range| {
        points.max.abs_diff(points.min) < MOST_PIECES as u64
            && stride.as_single().is_some_and(|it| it.unsigned_abs() > LEAST_STRIDE)
    };
    let points = |range: Range| (range.min..=range.max).map(Range::exactly);
    let mut results = Vec::new();
    for (x, y) in pairs(a.set, b.set) {
        match (op, y.as_single()) {
            (Binary::Mul, _) if is_strided(x, y) => results.extend(points(x).map(|x| plain(x, y))),
            (Binary::Mul, _) if is_strided(y, x) => results.extend(points(y).map(|y| plain(x, y))),
            (Binary::Rem, Some(modulus @ 1..)) => {
                let sizes = x.intersection(Range { min: -i64::MAX, max: -1 });
                let sizes = sizes.map(|it| it.negated(Type::I64));
                let negatives = sizes.into_iter().flat_map(|sizes| residues(sizes, modulus));
                results.extend(negatives.map(|it| it.negated(Type::I64)));
                let others = x.intersection(Range { min: 0, max: i64::MAX });
                results.extend(others.into_iter().flat_map(|others| residues(others, modulus)));
                results.extend((x.min == i64::MIN).then(|| plain(x, y)));
            }
            (Binary::And, Some(mask @ 0..=0x7fff_ffff)) if (mask + 1) & mask == 0 => {
                results.extend(residues(x, mask + 1))
            }
            _ => results.push(plain(x, y)),
        }
    }
    results.into_iter().collect()
}

/// The remainders that are not negative.
fn residues(range: Range, modulus: i64) -> [Range; 2] {
    let (all, min, max) = (
        Range { min: 0, max: modulus - 1 },
        range.min.rem_euclid(modulus),
        range.max.rem_euclid(modulus),
    );
    if range.max.abs_diff(range.min) >= modulus as u64 {
        [all; 2]
    } else if min <= max {
        [Range { min, max }; 2]
    } else {
        [Range { max, ..all }, Range { min, ..all }]
    }
}
