//! Indices as sums of products of symbols.

use std::collections::BTreeMap;

use crate::Value;

/// Which of two iterations a symbol belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    /// It has one value for the whole launch.
    Both,
    First,
    Second,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Symbol {
    pub value: Value,
    pub side: Side,
}

/// A sorted product of symbols. The empty one is 1.
pub(super) type Monomial = Vec<Symbol>;

/// No coefficient is zero. They wrap as an `int` does, since indices are `int`s.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Polynomial {
    pub terms: BTreeMap<Monomial, i32>,
}

impl Polynomial {
    pub fn constant(constant: i32) -> Polynomial {
        [(Vec::new(), constant)].into_iter().collect()
    }

    pub fn symbol(symbol: Symbol) -> Polynomial {
        [(vec![symbol], 1)].into_iter().collect()
    }

    pub fn plus(&self, other: &Polynomial) -> Polynomial {
        self.iter().chain(other.iter()).collect()
    }

    pub fn minus(&self, other: &Polynomial) -> Polynomial {
        self.plus(&other.times(&Polynomial::constant(-1)))
    }

    pub fn times(&self, other: &Polynomial) -> Polynomial {
        let pairs = self.terms.iter().flat_map(|a| other.terms.iter().map(move |b| (a, b)));
        pairs.map(|((a, x), (b, y))| ([&a[..], b].concat(), x.wrapping_mul(*y))).collect()
    }

    pub fn renamed(&self, rename: impl Fn(Symbol) -> Symbol) -> Polynomial {
        self.iter()
            .map(|(monomial, factor)| (monomial.into_iter().map(&rename).collect(), factor))
            .collect()
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.terms.keys().flatten().copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Monomial, i32)> {
        self.terms.iter().map(|(monomial, &factor)| (monomial.clone(), factor))
    }

    /// The least and greatest values, given those of the symbols.
    pub fn bounds(&self, of: &impl Fn(Symbol) -> (i128, i128)) -> (i128, i128) {
        let product = |(a, b): (i128, i128), (c, d): (i128, i128)| {
            let corners = [(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| x.saturating_mul(y));
            (
                corners.into_iter().fold(i128::MAX, i128::min),
                corners.into_iter().fold(i128::MIN, i128::max),
            )
        };
        let terms = self.terms.iter().map(|(monomial, &factor)| {
            monomial.iter().map(|&symbol| of(symbol)).fold((factor.into(), factor.into()), product)
        });
        terms.fold((0, 0), |(min, max), (low, high)| {
            (min.saturating_add(low), max.saturating_add(high))
        })
    }
}

impl FromIterator<(Monomial, i32)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, i32)>>(items: I) -> Polynomial {
        let mut terms: BTreeMap<Monomial, i32> = BTreeMap::new();
        for (mut monomial, factor) in items {
            monomial.sort();
            let sum = terms.entry(monomial).or_default();
            *sum = sum.wrapping_add(factor);
        }
        terms.retain(|_, factor| *factor != 0);
        Polynomial { terms }
    }
}
