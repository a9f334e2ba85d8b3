//! Branches, loops and exits.
//!
//! A construct whose lanes stay together is ordinary control flow. In one that splits, an exit
//! blends its operands into the construct's results, notes which lanes have arrived, and goes on to
//! wherever other lanes are waiting: the end of the current region.

use jubi_ir::{Block, Exit, KernelOp, Label, Nest, Op, Operand, StmtKind, Value};

use super::emitter::{Target, TargetKind};
use super::group::{Active, Held, Vectoriser};
use super::join::Join;
use super::shape::WORTH_SKIPPING;
use super::simd::Mask;

/// Code that runs under one mask, which may shrink on the way.
#[derive(Default)]
pub struct Region {
    /// Where to go once no lane is active. Made when it is first needed.
    end: Option<Target>,
    /// The loop of which this is one round.
    round_of: Option<Label>,
}

#[derive(Clone, Default)]
pub struct Meetings {
    on_break: Option<Join>,
    on_continue: Option<Join>,
}

/// How a block's code ends.
#[derive(PartialEq)]
enum Ending {
    Jumped,
    /// It goes on, with no lane active.
    Idle,
}

/// What is known at a block's own exit that makes it cheaper.
struct Hint<'a> {
    /// The lanes that it may write: its own, and perhaps others that have yet to arrive.
    cover: Option<Mask>,
    /// The operands that all lanes have been given already, or none.
    others: &'a [Operand],
}

impl Vectoriser<'_> {
    pub fn root(&mut self) {
        let plan = self.plan;
        self.in_region(None, |this| {
            this.block(&plan.kernel.body.root, &plan.shapes.root_costs, None)
        });
    }

    fn block(&mut self, block: &Block<KernelOp>, costs: &[u64], hint: Option<Hint>) -> Ending {
        for (stmt, &cost_after) in block.stmts.iter().zip(&costs[1..]) {
            self.stmt(stmt);
            if let StmtKind::Nest { label, .. } = stmt.kind
                && self.plan.shapes[label].leaks
                && cost_after >= WORTH_SKIPPING
            {
                self.skip_if_idle(TargetKind::Forward);
            }
        }
        let (Exit::Break(label, operands) | Exit::Continue(label, operands)) = &block.exit else {
            return Ending::Idle;
        };
        let is_break = matches!(block.exit, Exit::Break(..));
        let join = self.join(*label, is_break).clone();
        let shape = &self.plan.shapes[*label];
        if !shape.splits {
            self.assign(&join, operands);
            self.emitter.jump(self.target_of(*label, is_break));
            return Ending::Jumped;
        }
        let hint = hint.unwrap_or_else(|| Hint { cover: self.active.mask.clone(), others: &[] });
        self.arrive(&join, operands, hint.cover.as_ref(), hint.others);
        let is_only_way_round =
            !is_break && shape.continues == 1 && self.region.round_of == Some(*label);
        if is_only_way_round && self.active.occupied {
            self.emitter.jump(self.target_of(*label, false));
            self.emitter.enter(self.emitter.target(TargetKind::Forward));
        } else {
            self.join(*label, is_break).visited = true;
        }
        Ending::Idle
    }

    pub fn nest(&mut self, label: Label, results: &[Value], nest: &Nest<KernelOp>) {
        let shape = &self.plan.shapes[label];
        let entry = self.active.clone();
        self.joins[label].on_break = Some(self.open(results, shape.leaks));
        match nest {
            Nest::If { test, then, otherwise } if self.plan.is_varying(*test) => {
                self.masked_if(label, &self.mask(*test), [then, otherwise]);
            }
            Nest::If { test, then, otherwise } => {
                self.settle_inputs(&[then, otherwise]);
                let starts = [0, 1].map(|side| self.emitter.target(shape.kind_of(side)));
                self.emitter.branch(self.uniform(*test), starts[0], starts[1]);
                for (k, arm) in [then, otherwise].into_iter().enumerate() {
                    self.emitter.enter(starts[k]);
                    self.active = entry.clone();
                    self.join(label, true).visited = false;
                    self.body(label, arm, &shape.costs[k]);
                }
            }
            Nest::Scope(body) => self.body(label, body, &shape.costs[0]),
            Nest::Loop { params, initial, body } => {
                let in_checked_loop = self.in_checked_loop;
                self.repeat(label, params, initial, body);
                self.in_checked_loop = in_checked_loop;
            }
            Nest::Try { .. } => unreachable!("a kernel has no `try`"),
        }
        if !matches!(nest, Nest::If { test, .. } if self.plan.is_varying(*test)) {
            self.emitter.enter(self.end_of(label));
        }
        let join = self.join(label, true).clone();
        self.read(&join, entry);
    }

    /// Emits a block that all the active lanes enter, and leaves the code after it unreachable.
    fn body(&mut self, label: Label, block: &Block<KernelOp>, costs: &[u64]) {
        if self.plan.shapes[label].splits {
            self.in_region(None, |this| this.block(block, costs, None));
            self.emitter.jump(self.end_of(label));
        } else if self.block(block, costs, None) == Ending::Idle {
            self.emitter.jump(self.region_end());
        }
    }

    /// The cheaper arm goes first, so that the other's blends can be skipped along with it.
    fn masked_if(&mut self, label: Label, test: &Mask, [then, otherwise]: [&Block<KernelOp>; 2]) {
        let shape = &self.plan.shapes[label];
        let entry = self.active.clone();
        let mut arms = [(then, test.clone(), 0), (otherwise, test.not(), 1)];
        let ends_here = |arm: &Block<_>| arm.exit.label() == Some(label);
        arms.sort_by_key(|&(arm, _, side)| {
            (
                shape.rare == Some(side),
                shape.costs[side][0],
                ends_here(arm),
                matches!(arm.exit, Exit::Continue(..)),
            )
        });
        let is_diamond = shape.breaks == 2 && ends_here(then) && ends_here(otherwise);
        let (first_is_empty, others) = (arms[0].0.stmts.is_empty(), arms[0].0.exit.operands());
        for (k, (arm, taken, side)) in arms.into_iter().enumerate() {
            let (costs, kind) = (&shape.costs[side], shape.kind_of(side));
            let hint = match k {
                0 if arm.stmts.is_empty() => Some(Hint { cover: entry.mask.clone(), others: &[] }),
                1 if is_diamond => {
                    let others = if first_is_empty { others } else { &[] };
                    Some(Hint { cover: Some(taken.clone()), others })
                }
                _ => None,
            };
            self.active = entry.clone();
            self.active = Active::only(self.active_and(&taken));
            self.in_region(None, |this| {
                let is_costly = costs[0] + shape.blends >= shape.worth_skipping;
                if !arm.stmts.is_empty() && (is_costly || kind == TargetKind::Cold) {
                    this.settle_inputs(&[arm]);
                    this.skip_if_idle(kind);
                }
                this.block(arm, costs, hint)
            });
        }
    }

    fn repeat(
        &mut self,
        label: Label,
        params: &[Value],
        initial: &[Operand],
        body: &Block<KernelOp>,
    ) {
        let (emitter, shape) = (self.emitter, &self.plan.shapes[label]);
        let entry = self.active.clone();
        let mut round = self.open(params, shape.splits);
        for &(result, param) in &shape.kept {
            round.keep(param, self.join(label, true), result);
        }
        self.assign(&round, initial);
        if let Some(arrived) = &round.arrived {
            self.set_mask(arrived, &self.active_mask());
        }
        // With no lane to vouch for them, the values that end the loop might never do so.
        if !entry.together {
            emitter.jump_unless(self.any_alive(), self.end_of(label));
        }
        self.may_have_faulted |= shape.checks > 0;
        self.is_committed |= shape.is_irreversible;
        let patience = self.patience(label);

        let head = emitter.target(TargetKind::LoopHead);
        emitter.jump(head);
        emitter.enter(head);
        self.read(&round, entry);
        if shape.checks > 0 && !shape.splits && !self.active.together {
            emitter.jump_unless(self.any_alive(), self.end_of(label));
        }
        self.watch(label, patience);
        self.in_checked_loop |= shape.checks > 0;
        round.target = Some(head);
        if !shape.splits {
            self.joins[label].on_continue = Some(round);
            return self.body(label, body, &shape.costs[0]);
        }

        self.expect_repeated_arrivals(label, body);
        let arrived = round.arrived.clone().expect("a loop that splits has a mask");
        self.set_mask(&arrived, &self.simd.constant_mask(false));
        self.joins[label].on_continue = Some(round);
        self.in_region(Some(label), |this| this.block(body, &shape.costs[0], None));
        self.active = Active::only(self.get_mask(&arrived));
        emitter.branch(self.any_alive(), head, self.end_of(label));
    }

    /// An exit from a loop that splits may find that other lanes took it in an earlier round.
    fn expect_repeated_arrivals(&mut self, label: Label, body: &Block<KernelOp>) {
        body.walk_blocks(&mut |block| {
            let join = match block.exit {
                Exit::Break(target, _) => self.joins[target].on_break.as_mut(),
                Exit::Continue(target, _) if target != label => {
                    self.joins[target].on_continue.as_mut()
                }
                Exit::Continue(..) | Exit::Return(_) | Exit::Unreachable => None,
            };
            join.into_iter().for_each(|join| join.visited = true);
        });
    }

    fn in_region(&mut self, round_of: Option<Label>, emit: impl FnOnce(&mut Self) -> Ending) {
        let outer = std::mem::replace(&mut self.region, Region { end: None, round_of });
        let ending = emit(self);
        debug_assert!(
            ending == Ending::Idle,
            "an exit from a region goes to a construct that splits"
        );
        if let Some(end) = std::mem::replace(&mut self.region, outer).end {
            self.emitter.jump(end);
            self.emitter.enter(end);
        }
    }

    fn region_end(&mut self) -> Target {
        let round_of = self.region.round_of;
        match round_of {
            // No lane is waiting for another round.
            Some(label) if !self.join(label, false).visited => self.end_of(label),
            _ => *self.region.end.get_or_insert_with(|| self.emitter.target(TargetKind::Forward)),
        }
    }

    fn skip_if_idle(&mut self, kind: TargetKind) {
        let in_round = self.region.round_of.is_some();
        let any = if in_round { self.any_alive() } else { self.simd.any(&self.active_mask()) };
        let rest = self.emitter.target(kind);
        self.emitter.branch(any, rest, self.region_end());
        self.emitter.enter(rest);
        self.active.occupied = in_round;
    }

    /// An emitter may put off an operation until it is used. One that is used both behind a branch
    /// and after it would then be done twice.
    fn settle_inputs(&mut self, blocks: &[&Block<KernelOp>]) {
        for value in self.plan.shared_inputs(blocks) {
            if let Some(held) = self.values[value].clone()
                && self.is_costly(value.into(), 3)
                && self.settled.insert(value)
            {
                let regs = match &held {
                    Held::Numbers(pack) => &pack.regs[..],
                    Held::Booleans(mask) => mask.regs(),
                    Held::Uniform(_) | Held::Linear { .. } => &[],
                };
                regs.iter().for_each(|&reg| self.emitter.settle(reg));
            }
        }
    }

    /// Whether a value ends a chain of at least this many operations that may have been put off.
    fn is_costly(&self, operand: Operand, length: u32) -> bool {
        let Operand::Value(value) = operand else { return false };
        let inputs = self.plan.definition(operand).map(|arith| arith.operands());
        !self.settled.contains(value)
            && self.plan.is_varying(operand)
            && inputs.is_some_and(|inputs| {
                length == 1 || inputs.iter().any(|&input| self.is_costly(input, length - 1))
            })
    }

    fn join(&mut self, label: Label, on_break: bool) -> &mut Join {
        let joins = &mut self.joins[label];
        let join = if on_break { &mut joins.on_break } else { &mut joins.on_continue };
        join.as_mut().expect("an exit is inside its construct")
    }

    fn target_of(&mut self, label: Label, on_break: bool) -> Target {
        let (emitter, join) = (self.emitter, self.join(label, on_break));
        *join.target.get_or_insert_with(|| emitter.target(TargetKind::Forward))
    }

    fn end_of(&mut self, label: Label) -> Target {
        self.target_of(label, true)
    }
}
