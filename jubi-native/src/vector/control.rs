//! Branches, loops and exits.
//!
//! A construct whose lanes stay together is ordinary control flow. In one that splits, an exit
//! blends its operands into the construct's results, notes which lanes have arrived, and goes on to
//! wherever other lanes are waiting: the end of the current region.

use jubi_ir::{Block, Exit, KernelOp, Label, Nest, Operand, Type, Value};

use super::emitter::{Lane, Reg, Target, TargetKind, Variable};
use super::group::{Active, Held, Vectoriser};
use super::simd::{Mask, Pack};

/// How many instructions are worth a branch that will sometimes be mispredicted.
const WORTH_SKIPPING: u64 = 16;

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

/// Where the lanes that take some exits meet again.
#[derive(Clone)]
struct Join {
    slots: Vec<(Value, Slot)>,
    /// Which lanes have arrived, unless that will be all that entered.
    arrived: Option<Slot>,
    /// Whether some lanes may have arrived by now.
    visited: bool,
    /// Made when it is first needed.
    target: Option<Target>,
}

/// A value that lasts across branches.
#[derive(Clone)]
pub struct Slot {
    /// `None` for a scalar.
    lane: Option<Lane>,
    variables: Vec<Variable>,
}

/// How a block's code ends.
#[derive(PartialEq)]
enum Ending {
    Jumped,
    /// It goes on, with no lane active.
    Idle,
}

/// Where an exit may write: its own lanes, and perhaps others that have yet to arrive.
type Cover = Option<Mask>;

impl Vectoriser<'_> {
    pub fn root(&mut self) {
        let plan = self.plan;
        self.in_region(None, |this| {
            this.block(&plan.kernel.body.root, &plan.shapes.root_costs, None)
        });
    }

    /// `cover` stands in for the active lanes at the block's own exit.
    fn block(&mut self, block: &Block<KernelOp>, costs: &[u64], cover: Option<Cover>) -> Ending {
        for (stmt, &cost_after) in block.stmts.iter().zip(&costs[1..]) {
            self.stmt(stmt);
            if let jubi_ir::StmtKind::Nest { label, .. } = stmt.kind
                && self.plan.shapes[label].leaks
            {
                self.skip_if_idle(cost_after);
            }
        }
        let (Exit::Break(label, operands) | Exit::Continue(label, operands)) = &block.exit else {
            return Ending::Idle;
        };
        let is_break = matches!(block.exit, Exit::Break(..));
        let mut join = self.join(*label, is_break).clone();
        let splits = self.plan.shapes[*label].splits;
        if splits {
            self.arrive(&join, operands, cover.unwrap_or_else(|| self.active.mask.clone()));
            join.visited = true;
        } else {
            self.assign(&join, operands);
            self.emitter.jump(self.target_of(&mut join.target));
        }
        *self.join(*label, is_break) = join;
        if splits { Ending::Idle } else { Ending::Jumped }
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
                let starts = [(); 2].map(|()| self.emitter.target(TargetKind::Forward));
                self.emitter.branch(self.uniform(*test), starts[0], starts[1]);
                for (k, arm) in [then, otherwise].into_iter().enumerate() {
                    self.emitter.enter(starts[k]);
                    self.active = entry.clone();
                    self.join(label, true).visited = false;
                    self.body(label, arm, &shape.costs[k]);
                }
            }
            Nest::Scope(body) => self.body(label, body, &shape.costs[0]),
            Nest::Loop { params, initial, body } => self.repeat(label, params, initial, body),
            Nest::Try { .. } => unreachable!("a kernel has no `try`"),
        }
        let mut join = self.join(label, true).clone();
        if !matches!(nest, Nest::If { test, .. } if self.plan.is_varying(*test)) {
            self.emitter.enter(self.target_of(&mut join.target));
        }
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
        let mut arms =
            [(then, test.clone(), &shape.costs[0]), (otherwise, test.not(), &shape.costs[1])];
        arms.sort_by_key(|(arm, _, costs)| (costs[0], matches!(arm.exit, Exit::Continue(..))));
        let ends_here = |arm: &Block<_>| arm.exit.label() == Some(label);
        let is_diamond = shape.breaks == 2 && ends_here(then) && ends_here(otherwise);
        for (k, (arm, taken, costs)) in arms.into_iter().enumerate() {
            let cover = match k {
                0 if arm.stmts.is_empty() => Some(entry.mask.clone()),
                1 if is_diamond => Some(Some(taken.clone())),
                _ => None,
            };
            self.active = entry.clone();
            self.active = Active { mask: Some(self.active_and(&taken)), together: false };
            self.in_region(None, |this| {
                this.skip_if_idle(costs[0]);
                this.block(arm, costs, cover)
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
        // With no lane to vouch for them, the values that end the loop might never do so.
        if !entry.together {
            emitter.jump_unless(self.any_alive(), self.end_of(label));
        }
        let mut round = self.open(params, shape.splits);
        self.assign(&round, initial);
        if let Some(arrived) = &round.arrived {
            self.set_mask(arrived, &self.active_mask());
        }
        self.may_have_faulted |= shape.has_checks;
        let patience = self.patience();

        let head = emitter.target(TargetKind::LoopHead);
        emitter.jump(head);
        emitter.enter(head);
        self.read(&round, entry);
        if shape.has_checks && !shape.splits && !self.active.together {
            emitter.jump_unless(self.any_alive(), self.end_of(label));
        }
        self.watch(label, patience);
        if !shape.splits {
            round.target = Some(head);
            self.joins[label].on_continue = Some(round);
            return self.body(label, body, &shape.costs[0]);
        }

        self.expect_repeated_arrivals(label, body);
        let arrived = round.arrived.clone().expect("a loop that splits has a mask");
        self.set_mask(&arrived, &self.simd.constant_mask(false));
        self.joins[label].on_continue = Some(round);
        self.in_region(Some(label), |this| this.block(body, &shape.costs[0], None));
        self.active = Active { mask: Some(self.get_mask(&arrived)), together: false };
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

    fn skip_if_idle(&mut self, cost: u64) {
        if cost >= WORTH_SKIPPING {
            self.emitter.jump_unless(self.simd.any(&self.active_mask()), self.region_end());
        }
    }

    fn join(&mut self, label: Label, on_break: bool) -> &mut Join {
        let joins = &mut self.joins[label];
        let join = if on_break { &mut joins.on_break } else { &mut joins.on_continue };
        join.as_mut().expect("an exit is inside its construct")
    }

    fn target_of(&self, target: &mut Option<Target>) -> Target {
        *target.get_or_insert_with(|| self.emitter.target(TargetKind::Forward))
    }

    fn end_of(&mut self, label: Label) -> Target {
        let emitter = self.emitter;
        *self.join(label, true).target.get_or_insert_with(|| emitter.target(TargetKind::Forward))
    }

    fn open(&self, values: &[Value], tracks_lanes: bool) -> Join {
        let slots = values.iter().map(|&value| {
            let (plan, ty) = (self.plan, self.plan.type_of(value.into()));
            let slot = if !plan.is_varying(value.into()) {
                let zero = self.emitter.constant(jubi_ir::Const::zero(ty));
                Slot { lane: None, variables: vec![self.emitter.variable(zero)] }
            } else if ty == Type::Bool {
                self.slot(plan.usual)
            } else {
                self.slot(plan.needed_lane(value).max(plan.usual.min(plan.full_lane(value.into()))))
            };
            (value, slot)
        });
        let arrived = tracks_lanes.then(|| self.slot(self.plan.usual));
        Join { slots: slots.collect(), arrived, visited: false, target: None }
    }

    /// A slot that holds zeros.
    pub fn slot(&self, lane: Lane) -> Slot {
        let zeros = self.simd.constant(lane, 0).regs.into_iter();
        Slot {
            lane: Some(lane),
            variables: zeros.map(|zero| self.emitter.variable(zero)).collect(),
        }
    }

    pub fn get(&self, slot: &Slot) -> Pack {
        let regs = slot.variables.iter().map(|&variable| self.emitter.get(variable));
        Pack::new(slot.lane.expect("the slot holds vectors"), regs.collect())
    }

    pub fn set(&self, slot: &Slot, regs: &[Reg]) {
        slot.variables
            .iter()
            .zip(regs)
            .for_each(|(&variable, &reg)| self.emitter.set(variable, reg));
    }

    fn get_mask(&self, slot: &Slot) -> Mask {
        Mask::new(self.get(slot))
    }

    fn set_mask(&self, slot: &Slot, mask: &Mask) {
        self.set(slot, &self.simd.mask_pack(mask, self.plan.usual).regs);
    }

    /// Gives a join's values to every lane.
    fn assign(&self, join: &Join, operands: &[Operand]) {
        for ((_, slot), &operand) in join.slots.iter().zip(operands) {
            match slot.lane {
                Some(lane) => self.set(slot, &self.pack(operand, lane).regs),
                None => self.set(slot, &[self.uniform(operand)]),
            }
        }
    }

    /// Brings the active lanes to a join, where others may be already.
    fn arrive(&self, join: &Join, operands: &[Operand], cover: Cover) {
        if let Some(arrived) = &join.arrived {
            let active = self.active_mask();
            let all =
                if join.visited { self.simd.or(&self.get_mask(arrived), &active) } else { active };
            self.set_mask(arrived, &all);
        }
        let Some(cover) = cover.filter(|_| join.visited) else {
            return self.assign(join, operands);
        };
        for ((_, slot), &operand) in join.slots.iter().zip(operands) {
            if let Some(lane) = slot.lane {
                let blended = self.simd.blend(&cover, &self.pack(operand, lane), &self.get(slot));
                self.set(slot, &blended.regs);
            } else {
                let old = self.emitter.get(slot.variables[0]);
                self.set(
                    slot,
                    &[self.emitter.select(self.any_alive(), self.uniform(operand), old)],
                );
            }
        }
    }

    /// Goes on with the lanes and the values that have come to a join.
    fn read(&mut self, join: &Join, entry: Active) {
        for (value, slot) in &join.slots {
            self.values[*value] = Some(match slot.lane {
                Some(_) => self.result(*value, self.get(slot)),
                None => Held::Uniform(self.emitter.get(slot.variables[0])),
            });
        }
        self.active = match &join.arrived {
            Some(arrived) => Active { mask: Some(self.get_mask(arrived)), together: false },
            None => entry,
        };
    }
}
