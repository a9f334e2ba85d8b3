//! Transformations that keep a body's meaning, one to a file.

mod arms;
mod blocks;
mod checks;
mod chosen_loads;
mod collapse;
mod dead_code;
mod early_exits;
mod factoring;
mod fold;
mod invariants;
mod known;
mod loop_params;
mod masks;
mod numbering;
mod own_elements;
mod packing;
mod propagate;
mod silent_stores;
mod sums;
mod tables;
mod thresholds;
mod unroll;
mod windows;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

pub(crate) use arms::share_between_arms;
pub(crate) use blocks::block_iterations;
pub(crate) use checks::{drop_proved_checks, insert_checks};
pub(crate) use chosen_loads::choose_before_loading;
pub(crate) use factoring::factor_totals;
pub(crate) use fold::fold;
pub(crate) use invariants::hoist_invariants;
pub(crate) use known::fold_known_elements;
pub(crate) use loop_params::drop_unchanging_params;
pub(crate) use masks::mask_cheap_terms;
pub(crate) use numbering::{number_loads, number_pure_values, number_values};
pub(crate) use own_elements::promote_own_elements;
pub use packing::{Fields, Packable, Packing};
pub(crate) use packing::{pack_columns, pack_walks};
pub(crate) use silent_stores::guard_silent_stores;
pub(crate) use sums::share_shifts;
pub use sums::signed_digits;
pub(crate) use tables::make_tables;
pub(crate) use thresholds::fold_flags_into_limits;
pub(crate) use unroll::unroll_short_loops;
pub(crate) use windows::slide_windows;

use crate::analysis::Ranges;
use crate::{Arith, Binary, Exit, Span, Stmt, StmtKind, Type, Value};
use crate::{Block, Body, BufferId, Element, Kernel, KernelOp, Nest, Op, Operand, Range};

/// Whether loads and divisions can still fault by themselves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Checks {
    Implicit,
    Explicit,
}

/// Folds constants and removes what is not needed, until nothing changes.
pub(crate) fn simplify<O: Op>(body: &mut Body<O>, checks: Checks) {
    while propagate::propagate(body) | dead_code::remove_dead_code(body, checks) {}
}

/// Also turns early exits into `if` and `else`, which are cheaper under a mask.
pub(crate) fn simplify_kernel(body: &mut Body<KernelOp>, checks: Checks) {
    simplify(body, checks);
    while early_exits::nest_early_exits(body) {
        simplify(body, checks);
    }
}

/// Keeps the items whose place in `kept` is true.
pub(crate) fn retain_marked<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut marks = kept.iter();
    items.retain(|_| marks.next() == Some(&true));
}

/// The values among `pending`, their sources, and so on.
fn reached(
    mut pending: Vec<Operand>,
    sources: &SecondaryMap<Value, Vec<Operand>>,
) -> EntitySet<Value> {
    let mut reached = EntitySet::new();
    while let Some(operand) = pending.pop() {
        if let Operand::Value(value) = operand
            && reached.insert(value)
        {
            pending.extend(&sources[value]);
        }
    }
    reached
}

/// The values that a statement defines, at any depth.
fn defined_by(stmt: &Stmt<KernelOp>) -> FxHashSet<Operand> {
    let mut defined = FxHashSet::default();
    stmt.walk(&mut |stmt| defined.extend(stmt.defined().map(Operand::Value)));
    defined
}

/// Whether an exit from somewhere inside the statements skips their end.
pub fn is_left(stmts: &[Stmt<KernelOp>]) -> bool {
    let mut labels = FxHashSet::default();
    let mut note = |stmt: &Stmt<KernelOp>| {
        if let StmtKind::Nest { label, .. } = stmt.kind {
            labels.insert(label);
        }
    };
    stmts.iter().for_each(|stmt| stmt.walk(&mut note));
    let escapes = |exit: &Exit| exit.label().is_some_and(|label| !labels.contains(&label));
    stmts.iter().flat_map(Stmt::blocks).any(|block| block.has_exit(&escapes))
}

fn loaded_values(root: &Block<KernelOp>) -> EntitySet<Value> {
    let mut loaded = EntitySet::new();
    root.walk(&mut |stmt| {
        if let StmtKind::Op(Some(value), KernelOp::Load(_)) = stmt.kind {
            loaded.insert(value);
        }
    });
    loaded
}

fn stored_by(stmt: &Stmt<KernelOp>) -> EntitySet<BufferId> {
    let mut stored = EntitySet::new();
    stmt.walk(&mut |stmt| {
        if let StmtKind::Op(_, KernelOp::Store(element, _)) = &stmt.kind {
            stored.insert(element.buffer);
        }
    });
    stored
}

/// Whether the element exists wherever its indices are defined.
fn is_in_bounds(kernel: &Kernel, ranges: &Ranges, element: &Element) -> bool {
    let extents = &kernel.buffers[element.buffer].extents;
    element.indices.iter().zip(extents).all(|(&index, &extent)| {
        (index == kernel.iteration.into() && extent == kernel.count)
            || ranges.of(index).is_within(Range { min: 0, max: ranges.of(extent).min - 1 })
    })
}

/// Statements that a pass is writing, whose results are `int`s.
struct Out<'a> {
    types: &'a mut PrimaryMap<Value, Type>,
    stmts: Vec<Stmt<KernelOp>>,
    span: Span,
}

impl Out<'_> {
    fn new(types: &mut PrimaryMap<Value, Type>) -> Out<'_> {
        Out { types, stmts: Vec::new(), span: Span::default() }
    }

    fn push(&mut self, kind: StmtKind<KernelOp>) {
        self.stmts.push(Stmt { kind, span: self.span });
    }

    fn arith(&mut self, arith: Arith) -> Operand {
        let value = self.types.push(Type::I32);
        self.push(StmtKind::Arith(value, arith));
        value.into()
    }

    fn binary(&mut self, op: Binary, a: Operand, b: i32) -> Operand {
        self.arith(Arith::Binary(op, a, Operand::int(b)))
    }

    fn load(&mut self, element: &Element) -> Operand {
        let value = self.types.push(Type::I32);
        self.push(StmtKind::Op(Some(value), KernelOp::Load(element.clone())));
        value.into()
    }
}

/// An `if` whose `else` only gives its results.
struct OneArmed<'a> {
    test: Value,
    then: &'a Block<KernelOp>,
    rejoins: bool,
    skipped: &'a [Operand],
}

impl OneArmed<'_> {
    fn of(stmt: &Stmt<KernelOp>) -> Option<OneArmed<'_>> {
        let StmtKind::Nest { label, nest: Nest::If { test, then, otherwise }, .. } = &stmt.kind
        else {
            return None;
        };
        let (rejoins, skipped) = (then.exit.breaks_to(*label), otherwise.exit.operands());
        let is_idle = otherwise.stmts.is_empty() && otherwise.exit.breaks_to(*label);
        is_idle.then_some(OneArmed { test: test.as_value()?, then, rejoins, skipped })
    }
}
