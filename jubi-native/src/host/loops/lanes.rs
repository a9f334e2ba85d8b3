//! Decides whether the unchecked rounds of a loop can run side by side, in the lanes of vectors.
//!
//! They can if the body is then straight code over consecutive elements, and carries nothing from
//! round to round but counters and totals of integers.

use jubi_ir::host::{HostOp, Place};
use jubi_ir::{Arith, Binary, Body, Nest, Op, Operand, Scalar, Stmt, StmtKind, Storage};
use jubi_ir::{Type, Unary, Value};
use rustc_hash::FxHashSet;

use super::{Counted, Cursor};

/// As many `int`s as fit in one of Cranelift's vectors.
pub(in crate::host) const LANES: usize = 4;
/// A body is repeated up to this many times, while it stays within so many statements.
const MAX_GROUPS: usize = 4;
const UNROLLED_STATEMENTS: usize = 48;
/// Each costs a test before the loop.
const MAX_HAZARDS: usize = 12;

#[derive(Default)]
pub(in crate::host) struct Wide {
    /// A power of two, and at least [`LANES`].
    pub rounds_at_once: usize,
    /// In order: an element, and the value that is loaded from it or stored to it.
    pub transfers: Vec<(Cursor, Operand, bool)>,
    pub reductions: Vec<Reduction>,
    /// An element that is stored, and one that may be close to it in the same array.
    pub hazards: Vec<(Cursor, Cursor)>,
    computable: FxHashSet<Value>,
}

/// A parameter that each round combines with some terms.
pub(in crate::host) struct Reduction {
    pub param: Value,
    pub op: Binary,
    pub terms: Vec<Operand>,
}

impl Wide {
    pub fn of(function: &Body<HostOp>, counted: &Counted) -> Option<Wide> {
        let computable = counted.counters.keys().copied().collect();
        let groups = (UNROLLED_STATEMENTS / counted.body.stmts.len()).clamp(1, MAX_GROUPS);
        let mut wide =
            Wide { rounds_at_once: LANES << groups.ilog2(), computable, ..Wide::default() };
        counted.body.stmts.iter().try_for_each(|stmt| wide.add(function, counted, stmt))?;
        for (&param, &next) in counted.params.iter().zip(counted.body.exit.operands()) {
            if !counted.counters.contains_key(&param) {
                let is_integer = function.types[param].is_integer();
                wide.reductions.push(wide.reduction(counted, param, next).filter(|_| is_integer)?);
            }
        }
        wide.find_hazards(counted)?;
        Some(wide)
    }

    fn add(
        &mut self,
        function: &Body<HostOp>,
        counted: &Counted,
        stmt: &Stmt<HostOp>,
    ) -> Option<()> {
        let step = |cursor: Cursor| counted.step(&counted.streams[cursor.stream].first);
        let scalars = |place: &Place| {
            counted.cursor(place).filter(|at| counted.streams[at.stream].storage != Storage::Ref)
        };
        match &stmt.kind {
            &StmtKind::Arith(result, arith) => {
                let inputs = vector_inputs(function, counted, arith);
                if inputs.is_some_and(|all| all.iter().all(|&input| self.has(counted, input))) {
                    self.computable.insert(result);
                }
                return arith.risky_divisor(function.types[result]).is_none().then_some(());
            }
            StmtKind::Op(Some(result), HostOp::Load(place)) => {
                let cursor = scalars(place).filter(|&at| matches!(step(at), 0 | 1))?;
                self.computable.insert(*result);
                self.transfers.push((cursor, (*result).into(), false));
            }
            StmtKind::Op(_, HostOp::Store(place, value)) if self.has(counted, *value) => {
                self.transfers.push((scalars(place).filter(|&at| step(at) == 1)?, *value, true));
            }
            StmtKind::Op(_, HostOp::NullCheck(object)) if counted.is_invariant(*object) => {}
            StmtKind::Nest { label, nest: Nest::If { test, then, otherwise }, .. } => {
                let arm = if *counted.outcomes.get(test)? { then } else { otherwise };
                return (arm.stmts.is_empty() && arm.exit.breaks_to(*label)).then_some(());
            }
            StmtKind::Op(..) | StmtKind::Nest { .. } => return None,
        }
        Some(())
    }

    fn has(&self, counted: &Counted, operand: Operand) -> bool {
        counted.is_invariant(operand)
            || operand.as_value().is_some_and(|value| self.computable.contains(&value))
    }

    fn reduction(&self, counted: &Counted, param: Value, mut next: Operand) -> Option<Reduction> {
        use Binary::*;
        let Arith::Binary(op @ (Add | And | Or | Xor | Min | Max), ..) =
            counted.definition(next)?
        else {
            return None;
        };
        let mut terms = Vec::new();
        while next != param.into() {
            let Arith::Binary(same, a, b) = counted.definition(next)? else { return None };
            let (rest, term) = if self.has(counted, b) { (a, b) } else { (b, a) };
            terms.push((same == op && self.has(counted, term)).then_some(term)?);
            next = rest;
        }
        Some(Reduction { param, op, terms })
    }

    fn find_hazards(&mut self, counted: &Counted) -> Option<()> {
        let storage = |cursor: Cursor| counted.streams[cursor.stream].storage;
        for &(stored, ..) in self.transfers.iter().filter(|&&(.., stores)| stores) {
            for &(other, ..) in &self.transfers {
                if stored.stream == other.stream {
                    if (1..LANES).contains(&stored.offset.abs_diff(other.offset)) {
                        return None;
                    }
                } else if storage(stored) == storage(other)
                    && !self.hazards.contains(&(stored, other))
                {
                    self.hazards.push((stored, other));
                }
            }
        }
        (self.hazards.len() <= MAX_HAZARDS).then_some(())
    }
}

/// What must be in lanes for an operation to be, if it can.
fn vector_inputs(function: &Body<HostOp>, counted: &Counted, arith: Arith) -> Option<Vec<Operand>> {
    use Binary::*;
    let ty = arith.result_type(|operand| function.type_of(operand));
    let is_possible = match arith {
        _ if ty == Type::Bool => false,
        // A comparison is a mask only here, and only for lanes of its own width.
        Arith::Select(test, a, b) => {
            let Arith::Compare(_, x, y) = counted.definition(test)? else { return None };
            let is_narrow = |ty| matches!(ty, Type::I32 | Type::F32);
            return (is_narrow(ty) && is_narrow(function.type_of(x))).then(|| vec![x, y, a, b]);
        }
        Arith::Binary(Add | Sub | Mul | And | Or | Xor | Min | Max, ..) => true,
        Arith::Binary(Shl | Shr | Ushr, _, count) => counted.is_invariant(count),
        Arith::Binary(Div, ..) => ty.is_float(),
        Arith::Unary(Unary::Neg | Unary::Not | Unary::Abs | Unary::Sqrt, _) => true,
        Arith::Unary(Unary::Convert(to), a) => {
            function.type_of(a) == Type::I32 && to != Scalar::Double
        }
        _ => false,
    };
    is_possible.then(|| arith.operands())
}
