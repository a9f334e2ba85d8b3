//! Proves that iterations keep to their own elements of the buffers that they store.
//!
//! Overflow in an index is not followed: an index that wraps has left its array on the way.

use std::collections::BTreeMap;

use cranelift_entity::SecondaryMap;

use super::equations::solve;
use super::polynomial::{Polynomial, Side, Symbol};
use crate::analysis::{Known, Ranges};
use crate::{
    Arith, Binary, BufferId, Compare, Exit, Kernel, KernelOp, Nest, Op, Operand, Span, Stmt,
    StmtKind, Type, Unary, Value,
};

/// An index with more terms than this is treated as one unknown number.
const MAX_TERMS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Strides {
    /// A uniform that multiplies an index is taken to be large enough, until the launch.
    Trusted,
    Known,
}

pub(super) struct Partition {
    /// At most one for each buffer.
    pub conflicts: Vec<Conflict>,
    pub relies_on_strides: bool,
}

/// A store, and an access that another iteration might make to the same element.
pub(super) struct Conflict {
    pub buffer: BufferId,
    pub store: Span,
    pub other: Span,
    pub other_stores: bool,
    /// The store alone is a race, whatever else is done to the buffer.
    pub store_is_shared: bool,
}

/// Accesses that touch the same elements in the same way.
#[derive(Clone)]
struct Access {
    spans: Vec<Span>,
    stores: bool,
    indices: Vec<Polynomial>,
    bounds: BTreeMap<Value, (i128, i128)>,
}

impl Partition {
    pub fn of(kernel: &Kernel, strides: Strides, vouched: &[BufferId]) -> Partition {
        let (usage, symbols) = (kernel.usage(), Symbols::of(kernel));
        let mut accesses: SecondaryMap<BufferId, Vec<Access>> = SecondaryMap::new();
        Ranges::observing(kernel, &mut |stmt, known| {
            let StmtKind::Op(_, op) = &stmt.kind else { return };
            let Some(element) = op.element().filter(|element| usage[element.buffer].stores) else {
                return;
            };
            let indices: Vec<Polynomial> =
                element.indices.iter().map(|&index| symbols.polynomial(index)).collect();
            let values = indices.iter().flat_map(Polynomial::symbols).map(|symbol| symbol.value);
            let bounds = values.map(|value| (value, symbols.bounds(value, known))).collect();
            let access = Access {
                spans: vec![stmt.span],
                stores: matches!(op, KernelOp::Store(..)),
                indices,
                bounds,
            };
            let same = |other: &&mut Access| {
                (other.stores, &other.indices, &other.bounds)
                    == (access.stores, &access.indices, &access.bounds)
            };
            match accesses[element.buffer].iter_mut().find(same) {
                Some(earlier) => earlier.spans.push(stmt.span),
                None => accesses[element.buffer].push(access),
            }
        });

        let trusted: &[Value] =
            if strides == Strides::Trusted { &symbols.from_uniforms } else { &[] };
        let mut partition = Partition { conflicts: Vec::new(), relies_on_strides: false };
        for (buffer, accesses) in accesses.iter().filter(|(buffer, _)| !vouched.contains(buffer)) {
            let stores = accesses.iter().filter(|access| access.stores);
            let pairs = stores.flat_map(|store| accesses.iter().map(move |other| (store, other)));
            let mut doubtful: Vec<_> =
                pairs.filter(|(store, other)| !symbols.are_apart(store, other, &[])).collect();
            partition.relies_on_strides |=
                doubtful.iter().any(|(store, other)| symbols.are_apart(store, other, trusted));
            doubtful.retain(|(store, other)| !symbols.are_apart(store, other, trusted));
            partition.conflicts.extend(Conflict::among(buffer, &doubtful));
        }
        partition
    }
}

impl Conflict {
    /// Picks two accesses that stand in different places, where there are any.
    fn among(buffer: BufferId, racing: &[(&Access, &Access)]) -> Option<Conflict> {
        let store_is_shared = racing.iter().any(|&(store, other)| std::ptr::eq(store, other));
        let conflicts = racing.iter().flat_map(|(store, other)| {
            other.spans.iter().map(|&span| Conflict {
                buffer,
                store: store.spans[0],
                other: span,
                other_stores: other.stores,
                store_is_shared,
            })
        });
        conflicts.min_by_key(|conflict| (conflict.store == conflict.other, !conflict.other_stores))
    }
}

/// How the kernel's `int`s are written in terms of each other.
struct Symbols<'a> {
    kernel: &'a Kernel,
    polynomials: SecondaryMap<Value, Option<Polynomial>>,
    /// The values that are computed from uniforms and constants alone.
    from_uniforms: Vec<Value>,
    /// A counter that only rises is its start plus a symbol, which counts from 0.
    rising: Vec<Value>,
    /// Quotients and remainders that together give the iteration: `i / width` and `i % width`.
    coordinates: Vec<(Value, Value)>,
}

impl<'a> Symbols<'a> {
    fn of(kernel: &'a Kernel) -> Symbols<'a> {
        let from_uniforms = kernel.uniforms.iter().map(|uniform| uniform.value).collect();
        let mut symbols = Symbols {
            kernel,
            polynomials: SecondaryMap::new(),
            from_uniforms,
            rising: Vec::new(),
            coordinates: Vec::new(),
        };
        let definitions = kernel.body.root.definitions();
        kernel.body.root.walk(&mut |stmt| symbols.note(stmt, &definitions));
        let parts: Vec<_> = definitions
            .iter()
            .filter_map(|(value, arith)| Some((value, symbols.part_of_iteration((*arith)?)?)))
            .collect();
        for (quotient, (_, of)) in parts.iter().filter(|(_, (op, _))| *op == Binary::Div) {
            let remainders =
                parts.iter().filter(|(_, (op, other))| *op == Binary::Rem && other == of);
            symbols.coordinates.extend(remainders.map(|(remainder, _)| (*quotient, *remainder)));
        }
        symbols
    }

    fn note(&mut self, stmt: &Stmt<KernelOp>, definitions: &SecondaryMap<Value, Option<Arith>>) {
        match &stmt.kind {
            StmtKind::Arith(result, arith) => {
                if arith.operands().into_iter().all(|operand| self.is_invariant(operand)) {
                    self.from_uniforms.push(*result);
                }
                if self.kernel.body.types[*result] == Type::I32 {
                    self.polynomials[*result] =
                        self.expand(*arith).filter(|expanded| expanded.terms.len() <= MAX_TERMS);
                }
            }
            StmtKind::Nest { label, nest: Nest::Loop { params, initial, body }, .. } => {
                for (position, (&param, &start)) in params.iter().zip(initial).enumerate() {
                    let rises =
                        |next: Operand| match next.as_value().and_then(|next| definitions[next]) {
                            Some(Arith::Binary(Binary::Add, from, Operand::Const(step))) => {
                                from == param.into() && step.bits() > 0
                            }
                            _ => next == param.into(),
                        };
                    let falls = |exit: &Exit| matches!(exit, Exit::Continue(target, next) if target == label && !rises(next[position]));
                    if self.kernel.body.types[param] == Type::I32
                        && start.as_const().is_none()
                        && !body.has_exit(&falls)
                    {
                        self.polynomials[param] =
                            Some(self.polynomial(start).plus(&self.symbol(param)));
                        self.rising.push(param);
                    }
                }
            }
            StmtKind::Op(..) | StmtKind::Nest { .. } => {}
        }
    }

    fn expand(&self, arith: Arith) -> Option<Polynomial> {
        // A sum such as `width + 2` stays whole when it multiplies, so that it can be a stride.
        let factor = |operand: Operand, by: Operand| match (operand, self.polynomial(operand)) {
            (Operand::Value(sum), expanded)
                if expanded.terms.len() > 1
                    && self.is_invariant(operand)
                    && by.as_const().is_none() =>
            {
                self.symbol(sum)
            }
            (_, expanded) => expanded,
        };
        Some(match arith {
            Arith::Unary(Unary::Neg, a) => Polynomial::default().minus(&self.polynomial(a)),
            Arith::Binary(Binary::Add, a, b) => self.polynomial(a).plus(&self.polynomial(b)),
            Arith::Binary(Binary::Sub, a, b) => self.polynomial(a).minus(&self.polynomial(b)),
            Arith::Binary(Binary::Mul, a, b) => factor(a, b).times(&factor(b, a)),
            Arith::Binary(Binary::Shl, a, Operand::Const(count)) => self
                .polynomial(a)
                .times(&Polynomial::constant(1i32.wrapping_shl(count.bits() as u32))),
            _ => return None,
        })
        .filter(|expanded| expanded.terms.keys().all(|monomial| monomial.len() <= MAX_TERMS))
    }

    /// For a quotient or remainder of the iteration by an invariant: which, and of what by what.
    fn part_of_iteration(&self, arith: Arith) -> Option<(Binary, (Operand, Operand))> {
        let Arith::Binary(op, a, b) = arith else { return None };
        let power = |count: i64| Operand::int(1i32.wrapping_shl(count as u32));
        let (op, divisor) = match (op, b.as_const().map(|constant| constant.bits())) {
            (Binary::Div | Binary::Rem, _) => (op, b),
            (Binary::Shr | Binary::Ushr, Some(count)) => (Binary::Div, power(count)),
            (Binary::And, Some(mask)) if mask > 0 && mask & mask.wrapping_add(1) == 0 => {
                (Binary::Rem, power(mask.count_ones().into()))
            }
            _ => return None,
        };
        // A shift and a division agree, as a mask and a remainder do, because this is not negative.
        (a == self.kernel.iteration.into() && self.is_invariant(b)).then_some((op, (a, divisor)))
    }

    fn is_invariant(&self, operand: Operand) -> bool {
        operand.as_value().is_none_or(|value| self.from_uniforms.contains(&value))
    }

    fn symbol(&self, value: Value) -> Polynomial {
        Polynomial::symbol(Symbol {
            value,
            side: if self.is_invariant(value.into()) { Side::Both } else { Side::First },
        })
    }

    fn polynomial(&self, operand: Operand) -> Polynomial {
        match operand {
            Operand::Const(constant) => Polynomial::constant(constant.bits() as i32),
            Operand::Value(value) => {
                self.polynomials[value].clone().unwrap_or_else(|| self.symbol(value))
            }
        }
    }

    fn bounds(&self, value: Value, known: &Known) -> (i128, i128) {
        let plain = |value: Value| match self.rising.contains(&value) {
            true => (0, u32::MAX.into()),
            false => (known.range(value.into()).min.into(), known.range(value.into()).max.into()),
        };
        let (min, max) = plain(value);
        // From `start + t < limit`, `t` is less than `limit - start`.
        let tests = known.relations.iter().filter(|(op, a, _)| {
            *op != Compare::Ne && *a == value.into() && self.rising.contains(&value)
        });
        let limits = tests.map(|&(op, a, limit)| {
            let room = self.polynomial(limit).minus(&self.polynomial(a)).plus(&self.symbol(value));
            room.bounds(&|symbol| plain(symbol.value)).1 - i128::from(op == Compare::Lt)
        });
        (min, limits.fold(max, i128::min))
    }

    /// Whether the two accesses reach one element only within one iteration.
    fn are_apart(&self, first: &Access, second: &Access, strides: &[Value]) -> bool {
        let primed = |symbol: Symbol| Symbol {
            side: if symbol.side == Side::Both { Side::Both } else { Side::Second },
            ..symbol
        };
        let equations =
            first.indices.iter().zip(&second.indices).map(|(a, b)| a.minus(&b.renamed(primed)));
        let bounds = |symbol: Symbol| {
            let access = if symbol.side == Side::Second || !first.bounds.contains_key(&symbol.value)
            {
                second
            } else {
                first
            };
            access.bounds[&symbol.value]
        };
        let found = solve(equations.collect(), &bounds, strides);
        let equal = |value| found.equal.contains(value);
        found.impossible
            || equal(&self.kernel.iteration)
            || self.coordinates.iter().any(|(row, column)| equal(row) && equal(column))
    }
}
