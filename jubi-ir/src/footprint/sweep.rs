//! Runs a kernel on sets of values, until what flows round its loops stops growing.
//!
//! A loop's parameter that keeps growing jumps far out. Further sweeps take that back, also where
//! some rounds pass the parameter on unchanged: it can only hold what was once computed for it.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use super::arith::{key, results};
use super::{Footprints, Given, Set, Survey};
use crate::{
    Block, Compare, Exit, KernelOp, Label, Nest, Operand, Range, Stmt, StmtKind, Type, Value,
};

/// Short of a type's limits, so that a step from there does not wrap.
const JUMPS: [i64; 3] = [1 << 30, 1 << 62, i64::MAX];
/// After this many, a parameter that grows may be anything.
const PATIENT_SWEEPS: usize = 16;
const NARROWING_SWEEPS: usize = 4;

pub(super) struct Sweep<'a> {
    survey: &'a Survey,
    given: &'a Given,
    values: PrimaryMap<Value, Set>,
    /// The sets that the tests on the way here replaced, to be restored on the way out.
    replaced: Vec<(Value, Set)>,
    fed_back: SecondaryMap<Value, Set>,
    found: Found,
}

#[derive(Default)]
struct Found {
    /// All that has reached each result or parameter.
    joined: SecondaryMap<Value, Set>,
    /// The part of that which was no copy of another one.
    computed: SecondaryMap<Value, Set>,
    breaks: SecondaryMap<Label, usize>,
    footprints: Footprints,
}

impl<'a> Sweep<'a> {
    pub fn settle(survey: &'a Survey, given: &'a Given) -> Footprints {
        let kernel = &survey.kernel;
        let mut values: PrimaryMap<Value, Set> =
            kernel.body.types.values().map(|&ty| Range::of_type(ty).into()).collect();
        values[kernel.iteration] = given.iterations.clone().into();
        for (uniform, known) in kernel.uniforms.iter().zip(&given.uniforms) {
            let range =
                known.map_or(Range::of_scalar(uniform.scalar), |it| Range::exactly(key(it)));
            values[uniform.value] = range.into();
        }
        let (replaced, fed_back, found) = Default::default();
        let mut sweep = Sweep { survey, given, values, replaced, fed_back, found };
        for count in 0.. {
            sweep.run();
            if !sweep.widen(count < PATIENT_SWEEPS) {
                break;
            }
        }
        for _ in 0..NARROWING_SWEEPS {
            if !sweep.narrow() {
                break;
            }
            sweep.run();
        }
        sweep.found.footprints
    }

    fn run(&mut self) {
        self.found = Found::default();
        if !self.given.iterations.is_empty() {
            self.block(&self.survey.kernel.body.root, None);
        }
    }

    /// Returns whether anything has grown.
    fn widen(&mut self, is_patient: bool) -> bool {
        let mut grew = false;
        for &(param, _) in &self.survey.params {
            let (old, found) = (&self.fed_back[param], &self.found.joined[param]);
            let Some(new) = found.hull().filter(|_| !old.includes(found)) else { continue };
            let jump = |to: i64| JUMPS.into_iter().find(|&it| it >= to).unwrap_or(i64::MAX);
            let wider = match old.hull() {
                _ if !is_patient => Range::ANY.into(),
                None => found.clone(),
                Some(old) => Set::from(Range {
                    min: if new.min < old.min { !jump(!new.min) } else { old.min },
                    max: if new.max > old.max { jump(new.max) } else { old.max },
                }),
            };
            self.fed_back[param] = wider.intersection(&self.anything(param));
            grew = true;
        }
        grew
    }

    /// Returns whether anything has shrunk.
    fn narrow(&mut self) -> bool {
        let mut shrank = false;
        for (param, copied) in &self.survey.params {
            let computed: Set = copied.iter().map(|&it| &self.found.computed[it]).collect();
            let narrower = computed.intersection(&self.found.joined[*param]);
            shrank |= narrower != self.fed_back[*param];
            self.fed_back[*param] = narrower;
        }
        shrank
    }

    fn block(&mut self, block: &Block<KernelOp>, given: Option<(Operand, bool)>) {
        let mark = self.replaced.len();
        let is_reached = given.is_none_or(|(test, holds)| self.assume(test, holds))
            && block.stmts.iter().all(|stmt| self.stmt(stmt));
        if is_reached {
            if let Exit::Break(label, _) = block.exit {
                self.found.breaks[label] += 1;
            }
            self.feed(self.survey.joins.fed_by(&block.exit), block.exit.operands());
        }
        for (value, set) in self.replaced.drain(mark..).rev() {
            self.values[value] = set;
        }
    }

    /// Returns whether what follows it can be reached.
    fn stmt(&mut self, stmt: &Stmt<KernelOp>) -> bool {
        match &stmt.kind {
            StmtKind::Arith(result, arith) if self.matters(*result) => {
                let set = results(*arith, |operand| (self.type_of(operand), self.set_of(operand)));
                self.values[*result] = set.unwrap_or_else(|| self.anything(*result));
            }
            StmtKind::Arith(..) => {}
            StmtKind::Op(result, op) => self.op(*result, op),
            StmtKind::Nest { label, results, nest } => {
                let is_left = self.nest(*label, nest);
                results.iter().for_each(|&result| self.receive(result));
                return is_left;
            }
        }
        true
    }

    fn nest(&mut self, label: Label, nest: &Nest<KernelOp>) -> bool {
        match nest {
            Nest::If { test, then, otherwise } => {
                let rejoins = [(then, true), (otherwise, false)].map(|(arm, holds)| {
                    let before = self.found.breaks[label];
                    self.block(arm, Some((*test, holds)));
                    self.found.breaks[label] > before
                });
                if rejoins[0] != rejoins[1] {
                    self.assume(*test, rejoins[0]);
                }
            }
            Nest::Loop { params, initial, body } => {
                self.feed(params, initial);
                for &param in params {
                    if self.matters(param) {
                        self.receive(param);
                        self.values[param].insert(&self.fed_back[param]);
                    }
                }
                self.block(body, None);
            }
            Nest::Scope(body) | Nest::Try { body, .. } => self.block(body, None),
        }
        self.found.breaks[label] > 0
    }

    fn op(&mut self, result: Option<Value>, op: &KernelOp) {
        let Some(element) = op.element() else { return };
        let rows = self.set_of(element.indices[0]);
        let footprints = &mut self.found.footprints;
        footprints.touched[element.buffer].insert(&rows);
        let Some(loaded) = result else { return footprints.written[element.buffer].insert(&rows) };
        footprints.loaded[loaded] = rows;
        let scalar = self.survey.kernel.buffers[element.buffer].element;
        let known = self.given.loads.get(&loaded).cloned();
        self.values[loaded] = known.unwrap_or_else(|| Range::of_scalar(scalar).into());
    }

    fn feed(&mut self, receivers: &[Value], operands: &[Operand]) {
        for (&receiver, &operand) in receivers.iter().zip(operands) {
            if self.matters(receiver) {
                let set = self.set_of(operand);
                self.found.joined[receiver].insert(&set);
                if !operand.as_value().is_some_and(|it| self.survey.causes.is_joined(it)) {
                    self.found.computed[receiver].insert(&set);
                }
            }
        }
    }

    fn receive(&mut self, value: Value) {
        if self.matters(value) {
            self.values[value].clone_from(&self.found.joined[value]);
        }
    }

    /// Returns whether the test can have this outcome.
    fn assume(&mut self, test: Operand, holds: bool) -> bool {
        let mut is_possible = true;
        self.survey.implications.follow(test, holds, |op, a, b| {
            is_possible =
                is_possible && self.restrict(a, op, b) && self.restrict(b, op.swapped(), a);
        });
        is_possible
    }

    fn restrict(&mut self, operand: Operand, op: Compare, other: Operand) -> bool {
        let Some(bound) = self.set_of(other).hull() else { return false };
        let old = self.set_of(operand);
        let new: Set = old.pieces().iter().filter_map(|it| it.satisfying(op, bound)).collect();
        let is_possible = !new.is_empty();
        if let Some(value) = operand.as_value().filter(|_| new != old) {
            self.values[value] = new;
            self.replaced.push((value, old));
        }
        is_possible
    }

    fn matters(&self, value: Value) -> bool {
        self.survey.matters.contains(value)
    }

    fn anything(&self, value: Value) -> Set {
        Range::of_type(self.type_of(value.into())).into()
    }

    fn type_of(&self, operand: Operand) -> Type {
        self.survey.kernel.body.type_of(operand)
    }

    fn set_of(&self, operand: Operand) -> Set {
        match operand {
            Operand::Value(value) => self.values[value].clone(),
            Operand::Const(constant) => Range::exactly(key(constant)).into(),
        }
    }
}
