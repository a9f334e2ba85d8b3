//! Finds the checks of a counted loop that can be made once, before it.
//!
//! A counter goes up or down by the same step in each round, and so does an index or a limit that
//! is [linear](linear) in counters. Its first value then says for how many rounds a check on it
//! will pass. Those rounds run in a copy of the loop without the checks, in [lanes](lanes) if
//! they are independent. The loop itself does the rest, so it throws when Java would.

mod lanes;
mod linear;

use jubi_ir::host::{HostOp, Place};
use jubi_ir::{Arith, Binary, Block, Body, Compare, Const, Exit, Label, Nest, Operand};
use jubi_ir::{Stmt, StmtKind, Storage, Type, Unary, Value};
pub(super) use lanes::{LANES, Reduction, Wide};
pub(super) use linear::Linear;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Access;
use super::passes::{is_rare, may_change_anything, statements};

/// A longer loop gains too little to be compiled twice.
const MAX_STATEMENTS: usize = 120;
/// The furthest that an index is from the others in its stream, which keeps offsets small.
const MAX_SPREAD: u32 = 1 << 20;

pub(super) struct Counted<'a> {
    pub params: &'a [Value],
    pub body: &'a Block<HostOp>,
    /// The parameters that are counters, with their steps.
    pub counters: FxHashMap<Value, i32>,
    /// From here on is what must hold in each unchecked round. These are not null.
    pub references: Vec<Operand>,
    pub bounds: Vec<Bound>,
    pub streams: Vec<Stream>,
    /// The tests that those decide.
    pub outcomes: FxHashMap<Operand, bool>,
    /// For an array and an index in it, the stream and the index's constant.
    cursors: FxHashMap<(Operand, Operand), (usize, i32)>,
    inner: FxHashSet<Value>,
    definitions: FxHashMap<Value, Arith>,
    forms: FxHashMap<Value, Linear>,
}

/// `low + gap <= high`, where the addition does not wrap.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Bound {
    pub low: Linear,
    pub gap: i64,
    pub high: Linear,
}

/// The elements of one array whose indices differ by constants.
pub(super) struct Stream {
    pub array: Operand,
    pub storage: Storage,
    pub access: Access,
    /// The lowest index, and the constant of the highest.
    pub first: Linear,
    pub last: i32,
}

/// An element, so many after the first of its stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Cursor {
    pub stream: usize,
    pub offset: usize,
}

impl<'a> Counted<'a> {
    /// `None` unless the loop is innermost, calls nothing, and has checks to lose.
    pub fn of(
        function: &Body<HostOp>,
        label: Label,
        params: &'a [Value],
        body: &'a Block<HostOp>,
    ) -> Option<Counted<'a>> {
        let repeats = |exit: &Exit| exit.repeats(label);
        if !is_plain(body)
            || !repeats(&body.exit)
            || body.has_inner_exit(&repeats)
            || statements(body) > MAX_STATEMENTS
        {
            return None;
        }
        let mut this = Counted {
            params,
            body,
            counters: FxHashMap::default(),
            references: Vec::new(),
            bounds: Vec::new(),
            streams: Vec::new(),
            outcomes: FxHashMap::default(),
            cursors: FxHashMap::default(),
            inner: params.iter().copied().collect(),
            definitions: FxHashMap::default(),
            forms: FxHashMap::default(),
        };
        this.find_counters(function);
        body.stmts.iter().for_each(|stmt| this.assume_stays(stmt));
        body.walk(&mut |stmt| this.assume_passes(stmt));
        let ends = this.bounds.iter().any(|bound| this.step(&bound.low) > this.step(&bound.high));
        let moves = this.streams.iter().any(|stream| this.step(&stream.first) != 0);
        (ends && moves).then_some(this)
    }

    /// What each round adds.
    pub fn step(&self, form: &Linear) -> i32 {
        let step =
            |(value, factor): (_, &i32)| Some(self.counters.get(value)?.wrapping_mul(*factor));
        form.terms.iter().filter_map(step).fold(0, i32::wrapping_add)
    }

    pub fn cursor(&self, place: &Place) -> Option<Cursor> {
        let Place::Element { array, indices, .. } = place else { return None };
        let &(stream, constant) = self.cursors.get(&(*array, indices[0]))?;
        let offset = constant.abs_diff(self.streams[stream].first.constant) as usize;
        Some(Cursor { stream, offset })
    }

    pub fn is_invariant(&self, operand: Operand) -> bool {
        operand.as_value().is_none_or(|value| !self.inner.contains(&value))
    }

    pub fn definition(&self, operand: Operand) -> Option<Arith> {
        self.definitions.get(&operand.as_value()?).copied()
    }

    fn find_counters(&mut self, function: &Body<HostOp>) {
        let is_int = |operand| function.type_of(operand) == Type::I32;
        self.body.walk(&mut |stmt| self.inner.extend(stmt.results()));
        let mut note = |operand: Operand, is_leaf: bool| {
            let leaf = operand.as_value().filter(|_| is_leaf && is_int(operand));
            self.forms.extend(leaf.map(|value| (value, Linear::value(value))));
        };
        self.params.iter().for_each(|&param| note(param.into(), true));
        self.body.walk(&mut |stmt| {
            for value in stmt.operands().into_iter().filter_map(Operand::as_value) {
                note(value.into(), !self.inner.contains(&value));
            }
        });
        self.body.walk(&mut |stmt| {
            if let StmtKind::Arith(result, arith) = stmt.kind {
                self.definitions.insert(result, arith);
                let form = Linear::of(arith, |operand| self.form(operand));
                self.forms.extend(form.map(|form| (result, form)));
            }
        });
        for (&param, &next) in self.params.iter().zip(self.body.exit.operands()) {
            let next = self.form(next).filter(|next| next.terms == Linear::value(param).terms);
            self.counters.extend(next.map(|next| (param, next.constant)));
        }
        let is_steady = |value| self.counters.contains_key(value) || !self.inner.contains(value);
        let steady = self.forms.iter().filter(|(_, form)| form.terms.keys().all(is_steady));
        self.forms = steady.map(|(&value, form)| (value, form.clone())).collect();
    }

    fn form(&self, operand: Operand) -> Option<Linear> {
        match operand {
            Operand::Value(value) => self.forms.get(&value).cloned(),
            Operand::Const(Const::I32(constant)) => Some(Linear::constant(constant)),
            Operand::Const(_) => None,
        }
    }

    /// Takes it that a statement of the body's own does not leave the loop.
    fn assume_stays(&mut self, stmt: &Stmt<HostOp>) {
        if let StmtKind::Nest { label, nest: Nest::If { test, then, otherwise }, .. } = &stmt.kind {
            let stays = |arm: &Block<HostOp>| arm.has_exit(&|exit| exit.breaks_to(*label));
            if stays(then) != stays(otherwise) {
                self.assume(*test, stays(then));
            }
        }
    }

    /// Takes it that a statement does not throw.
    fn assume_passes(&mut self, stmt: &Stmt<HostOp>) {
        match &stmt.kind {
            StmtKind::Op(Some(_), HostOp::Load(place)) => self.visit(place, Access::Read),
            StmtKind::Op(_, HostOp::Store(place, _)) => self.visit(place, Access::Write),
            StmtKind::Op(_, HostOp::NullCheck(object)) => _ = self.assume_present(*object),
            StmtKind::Nest { nest: Nest::If { test, then, otherwise }, .. }
                if is_rare(then) != is_rare(otherwise) =>
            {
                self.assume(*test, is_rare(otherwise));
            }
            StmtKind::Arith(..) | StmtKind::Op(..) | StmtKind::Nest { .. } => {}
        }
    }

    /// Returns whether the outcome is then certain.
    fn assume(&mut self, test: Operand, outcome: bool) -> bool {
        if let Some(&known) = self.outcomes.get(&test) {
            return known == outcome;
        }
        let is_certain = match (self.definition(test), outcome) {
            (Some(Arith::Unary(Unary::Not, a)), _) => self.assume(a, !outcome),
            (Some(Arith::Binary(Binary::And, a, b)), true)
            | (Some(Arith::Binary(Binary::Or, a, b)), false) => {
                self.assume(a, outcome) && self.assume(b, outcome)
            }
            (Some(Arith::Compare(how, a, b)), _) => match (how, outcome) {
                (Compare::Lt, true) | (Compare::Ge, false) => self.assume_order(a, 1, b),
                (Compare::Le, true) | (Compare::Gt, false) => self.assume_order(a, 0, b),
                (Compare::Gt, true) | (Compare::Le, false) => self.assume_order(b, 1, a),
                (Compare::Ge, true) | (Compare::Lt, false) => self.assume_order(b, 0, a),
                (Compare::Ne, true) | (Compare::Eq, false) => {
                    b == Const::Null.into() && self.assume_present(a)
                }
                (Compare::Eq, true) | (Compare::Ne, false) => false,
            },
            _ => false,
        };
        self.outcomes.extend(is_certain.then_some((test, outcome)));
        is_certain
    }

    fn assume_order(&mut self, low: Operand, gap: i64, high: Operand) -> bool {
        let (Some(low), Some(high)) = (self.form(low), self.form(high)) else { return false };
        // A side that moves away from the other must not wrap round.
        let floor = Bound { low: Linear::constant(i32::MIN), gap: 0, high: low.clone() };
        let ceiling = Bound { low: high.clone(), gap: 0, high: Linear::constant(i32::MAX) };
        self.bounds.extend((self.step(&low) < 0).then_some(floor));
        self.bounds.extend((self.step(&high) > 0).then_some(ceiling));
        self.bounds.push(Bound { low, gap, high });
        true
    }

    fn assume_present(&mut self, object: Operand) -> bool {
        let is_invariant = self.is_invariant(object);
        if is_invariant && !self.references.contains(&object) {
            self.references.push(object);
        }
        is_invariant
    }

    fn visit(&mut self, place: &Place, access: Access) {
        let &Place::Element { array, storage, ref indices } = place else { return };
        let [index] = indices[..] else { return };
        let Some(first) = self.form(index).filter(|_| self.assume_present(array)) else { return };
        let constant = first.constant;
        let near = self.streams.iter().position(|stream| {
            (stream.array, stream.storage, &stream.first.terms) == (array, storage, &first.terms)
                && stream.last.abs_diff(constant) < MAX_SPREAD
        });
        let number = near.unwrap_or(self.streams.len());
        if near.is_none() {
            self.streams.push(Stream { array, storage, access, first, last: constant });
        }
        let stream = &mut self.streams[number];
        stream.first.constant = stream.first.constant.min(constant);
        stream.last = stream.last.max(constant);
        if access == Access::Write {
            stream.access = access;
        }
        self.cursors.insert((array, index), (number, constant));
    }
}

/// Whether a block has no loop or handler in it, and calls nothing unless on its way to a `throw`.
fn is_plain(block: &Block<HostOp>) -> bool {
    is_rare(block)
        || block.stmts.iter().all(|stmt| match &stmt.kind {
            StmtKind::Arith(..) => true,
            StmtKind::Op(_, op) => !may_change_anything(op),
            StmtKind::Nest { nest: Nest::Loop { .. } | Nest::Try { .. }, .. } => false,
            StmtKind::Nest { nest, .. } => nest.blocks().all(is_plain),
        })
}
