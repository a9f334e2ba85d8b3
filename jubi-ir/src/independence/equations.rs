//! What follows from two iterations touching the same element.
//!
//! Each index gives an equation, `first - second = 0`. An equation `M·Q + R = 0` in which `R` is
//! smaller than `M` splits into `Q = 0` and `R = 0`, as a number splits into its digits. So from
//! `64·(i - i') + (x - x') = 0` with `0 <= x < 64` comes `i = i'`: it is one iteration after all.

use super::polynomial::{Monomial, Polynomial, Side, Symbol};
use crate::Value;

#[derive(Debug, Default)]
pub(super) struct Consequences {
    /// The equations have no solution.
    pub impossible: bool,
    /// The values that must be the same in both iterations.
    pub equal: Vec<Value>,
}

enum Split {
    Impossible,
    Into(Polynomial, Polynomial),
}

/// `strides` are symbols that may be taken to be larger than whatever is added to their multiples.
pub(super) fn solve(
    mut equations: Vec<Polynomial>,
    bounds: &impl Fn(Symbol) -> (i128, i128),
    strides: &[Value],
) -> Consequences {
    let mut consequences = Consequences::default();
    while let Some(equation) = equations.pop() {
        let (min, max) = equation.bounds(bounds);
        let split = match min > 0 || max < 0 {
            true => Some(Split::Impossible),
            false => {
                split_by_number(&equation, bounds).or_else(|| split_by_stride(&equation, strides))
            }
        };
        match split {
            Some(Split::Impossible) => consequences.impossible = true,
            Some(Split::Into(quotient, rest)) => equations.extend([quotient, rest]),
            None => consequences.equal.extend(equated(&equation)),
        }
    }
    consequences
}

/// The `x` of an equation `c·(x - x') = 0`.
fn equated(equation: &Polynomial) -> Option<Value> {
    let terms: Vec<(Monomial, i32)> = equation.iter().collect();
    let [(a, x), (b, y)] = &terms[..] else { return None };
    let ([a], [b]) = (&a[..], &b[..]) else { return None };
    (a.value == b.value && x.checked_neg() == Some(*y)).then_some(a.value)
}

fn split_by_number(
    equation: &Polynomial,
    bounds: &impl Fn(Symbol) -> (i128, i128),
) -> Option<Split> {
    let symbolic = equation.terms.iter().filter(|(monomial, _)| !monomial.is_empty());
    let mut moduli: Vec<i32> = symbolic
        .filter_map(|(_, factor)| factor.checked_abs())
        .filter(|&factor| factor > 1)
        .collect();
    moduli.sort();
    moduli.into_iter().rev().find_map(|modulus| {
        let (multiples, rest): (Vec<_>, Vec<_>) = equation
            .iter()
            .partition(|(monomial, factor)| !monomial.is_empty() && factor % modulus == 0);
        let rest: Polynomial = rest.into_iter().collect();
        // The rest must be a multiple of the modulus too: one of these.
        let (min, max) = rest.bounds(bounds);
        let (first, last) =
            (-(min.checked_neg()?).div_euclid(modulus.into()), max.div_euclid(modulus.into()));
        if first != last {
            return (first > last).then_some(Split::Impossible);
        }
        let carry = i32::try_from(first).ok()?;
        let quotient: Polynomial =
            multiples.into_iter().map(|(monomial, factor)| (monomial, factor / modulus)).collect();
        let rest = rest.minus(&Polynomial::constant(carry.checked_mul(modulus)?));
        Some(Split::Into(quotient.plus(&Polynomial::constant(carry)), rest))
    })
}

fn split_by_stride(equation: &Polynomial, strides: &[Value]) -> Option<Split> {
    let varying = equation
        .terms
        .keys()
        .filter(|monomial| monomial.iter().any(|symbol| symbol.side != Side::Both));
    let stride = *varying.flatten().find(|symbol| strides.contains(&symbol.value))?;
    let (multiples, rest): (Vec<_>, Vec<_>) =
        equation.iter().partition(|(monomial, _)| monomial.contains(&stride));
    let quotient = multiples.into_iter().map(|(mut monomial, factor)| {
        monomial.remove(monomial.partition_point(|&symbol| symbol < stride));
        (monomial, factor)
    });
    Some(Split::Into(quotient.collect(), rest.into_iter().collect()))
}
