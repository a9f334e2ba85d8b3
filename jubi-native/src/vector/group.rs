//! Emits a kernel as a loop over groups of iterations, one iteration a lane.
//!
//! Code runs even when no lane is active, and inactive lanes hold anything at all. So whatever is
//! emitted must be safe for any values, and must leave the inactive lanes' memory as it was.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
use jubi_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::abi::{Outcome, Parameter, Site};
use super::control::{Meetings, Region};
use super::emitter::*;
use super::idioms::Idiom;
use super::plan::Plan;
use super::rows::RowCounter;
use super::simd::{Mask, Pack, Simd};

/// Which groups a function runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Groups {
    /// Any number of groups, with an iteration in every lane.
    Full,
    /// Some consecutive lanes of one group.
    Partial,
    /// Any number of groups, each of which stops at the end of a row. See [`super::rows`].
    Rows,
}

/// How a value is held.
#[derive(Clone)]
pub enum Held {
    Uniform(Reg),
    /// An `int` that is `first + stride * k` in lane `k`, whether that is active or not.
    Linear {
        first: Reg,
        stride: i32,
    },
    Numbers(Pack),
    Booleans(Mask),
}

/// The lanes that are running.
#[derive(Clone)]
pub struct Active {
    /// `None` is every lane.
    pub mask: Option<Mask>,
    /// No iteration of the group is elsewhere. The lowest is then certainly here and has not
    /// faulted, so uniform values are what the program says they are.
    pub together: bool,
    /// A branch has shown that one of them is alive.
    pub occupied: bool,
}

impl Active {
    pub fn only(mask: Mask) -> Active {
        Active { mask: Some(mask), together: false, occupied: false }
    }
}

pub struct Vectoriser<'a> {
    pub emitter: &'a dyn Emitter,
    pub simd: Simd<'a>,
    pub plan: &'a Plan,
    pub groups: Groups,
    /// The number of the iteration in lane 0, which in a partial group may be negative.
    pub first: Reg,
    pub values: SecondaryMap<Value, Option<Held>>,
    /// The lanes that were active where each value was defined. `None` is every lane.
    pub computed_in: SecondaryMap<Value, Option<Mask>>,
    /// The values that are certain to have been computed, rather than put off.
    pub settled: EntitySet<Value>,
    pub active: Active,
    pub joins: SecondaryMap<Label, Meetings>,
    pub region: Region,
    /// A bit for each of a group's iterations.
    pub everyone: Reg,
    /// The address of the bits of those that are alive.
    pub alive: Reg,
    /// Whether a check may have failed in this group by now. See Note [Faults in a group].
    pub may_have_faulted: bool,
    /// Whether the group may by now have done something that it must not do twice.
    pub is_committed: bool,
    /// Whether a loop that is being emitted has a check.
    pub in_checked_loop: bool,
    pub sites: Vec<Site>,
    pub totals: PrimaryMap<TotalId, Variable>,
    /// The updated elements that are gathered as totals are.
    pub tallies: FxHashMap<Element, Variable>,
    /// The indices whose elements have been asked for early.
    pub prefetched: FxHashSet<(BufferId, Operand)>,
    /// Where the function ends, and what it then returns.
    exit: (Target, Variable),
}

/// Emits the function, and returns the checks that its faults refer to.
pub fn emit(emitter: &dyn Emitter, plan: &Plan, groups: Groups) -> Vec<Site> {
    let simd = Simd { emitter, lanes: plan.lanes, usual: plan.mask_lane() };
    let [start, end] = [Parameter::Start, Parameter::End]
        .map(|bound| emitter.unary(Unary::Convert(Scalar::Int), bound.get(emitter)));
    let shifted = emitter.binary(Binary::Add, start, emitter.int(plan.phase as i32));
    let lane = emitter.binary(Binary::And, shifted, emitter.int(plan.lanes as i32 - 1));
    let first =
        if groups == Groups::Rows { start } else { emitter.binary(Binary::Sub, start, lane) };
    let mut vectoriser = Vectoriser {
        emitter,
        simd,
        plan,
        groups,
        first,
        values: SecondaryMap::new(),
        computed_in: SecondaryMap::new(),
        settled: EntitySet::new(),
        active: Active { mask: None, together: true, occupied: false },
        joins: SecondaryMap::new(),
        region: Region::default(),
        everyone: simd.all_bits(),
        alive: emitter.scratch(4),
        may_have_faulted: false,
        is_committed: false,
        in_checked_loop: false,
        sites: Vec::new(),
        totals: PrimaryMap::new(),
        prefetched: FxHashSet::default(),
        tallies: FxHashMap::default(),
        exit: (
            emitter.target(TargetKind::Forward),
            emitter.variable(emitter.int(Outcome::Done as i32)),
        ),
    };
    vectoriser.function(start, end);
    vectoriser.sites
}

impl Vectoriser<'_> {
    fn function(&mut self, start: Reg, end: Reg) {
        let (emitter, kernel) = (self.emitter, &self.plan.kernel);
        for (position, uniform) in kernel.uniforms.iter().enumerate() {
            let scalar = uniform.scalar.value_type().scalar().expect("a uniform is a primitive");
            self.values[uniform.value] = Some(Held::Uniform(self.argument(position, scalar)));
        }
        self.start_totals();
        let rows = self.plan.row_length.map(|length| RowCounter::new(emitter, length, start));

        let (first, head) = (emitter.variable(self.first), emitter.target(TargetKind::LoopHead));
        emitter.jump(head);
        emitter.enter(head);
        self.first = emitter.get(first);
        self.values[kernel.iteration] = Some(Held::Linear { first: self.first, stride: 1 });
        let size = self.choose_lanes(start..end, rows.as_ref());
        self.everyone = self.active_bits();
        if self.plan.shapes.checks > 0 {
            self.set_alive(self.everyone);
        }
        self.root();
        if self.may_have_faulted {
            let faulted = emitter.unary(Unary::Not, self.none_has_faulted());
            self.return_if(faulted, Outcome::Faulted);
        }
        if self.groups != Groups::Partial {
            let next = emitter.binary(Binary::Add, self.first, size);
            emitter.set(first, next);
            emitter.jump_if(emitter.compare(Compare::Lt, next, end), head);
        }
        emitter.jump(self.exit.0);
        emitter.enter(self.exit.0);
        self.finish_totals();
        emitter.return_with(emitter.get(self.exit.1));
    }

    /// Activates the lanes that have iterations, and returns how far on the next group starts.
    fn choose_lanes(&mut self, iterations: std::ops::Range<Reg>, rows: Option<&RowCounter>) -> Reg {
        let (emitter, simd) = (self.emitter, self.simd);
        let [skipped, left] = [iterations.start, iterations.end]
            .map(|bound| emitter.binary(Binary::Sub, bound, self.first));
        let mut size = emitter.int(simd.lanes as i32);
        if let Some(rows) = rows {
            size = rows.take(emitter, emitter.binary(Binary::Min, left, size));
            self.active.mask = Some(simd.lanes_from(size).not());
        } else if self.groups == Groups::Partial {
            self.active.mask =
                Some(simd.and(&simd.lanes_from(skipped), &simd.lanes_from(left).not()));
        }
        size
    }

    pub fn return_if(&self, test: Reg, outcome: Outcome) {
        let emitter = self.emitter;
        let [leave, stay] = [TargetKind::Cold, TargetKind::Forward].map(|k| emitter.target(k));
        emitter.branch(test, leave, stay);
        emitter.enter(leave);
        emitter.set(self.exit.1, emitter.int(outcome as i32));
        emitter.jump(self.exit.0);
        emitter.enter(stay);
    }

    fn argument(&self, position: usize, scalar: Scalar) -> Reg {
        let address = Address(Parameter::Arguments.get(self.emitter), 8 * position as i32);
        self.emitter.load(scalar, address, Memory::Constant)
    }

    pub fn data_of(&self, buffer: BufferId) -> Reg {
        self.argument(self.plan.kernel.uniforms.len() + buffer.index(), Scalar::Long)
    }

    pub fn stmt(&mut self, stmt: &Stmt<KernelOp>) {
        for &result in stmt.results() {
            self.computed_in[result] = self.active.mask.clone();
        }
        if let Some((result, idiom)) = self.plan.idioms.of(stmt) {
            self.values[result] = Some(match idiom {
                Idiom::FixedPoint(product) => self.result(result, self.fixed_point(product)),
                Idiom::Clamp(clamp) => Held::Numbers(self.saturate(clamp)),
            });
            return;
        }
        if let StmtKind::Op(_, op) = &stmt.kind {
            self.is_committed |= self.plan.is_irreversible(op);
            op.element().into_iter().for_each(|element| self.prefetch(element));
        }
        match &stmt.kind {
            StmtKind::Arith(result, arith) => {
                self.values[*result] = Some(self.arith(*result, *arith));
            }
            StmtKind::Op(Some(result), KernelOp::Load(element)) => {
                self.values[*result] = Some(self.load(*result, element));
            }
            StmtKind::Op(None, KernelOp::Load(_)) => {}
            StmtKind::Op(_, KernelOp::Store(element, value)) => self.store(element, *value),
            StmtKind::Op(_, KernelOp::Update(element, reduce, value)) => {
                self.update(element, *reduce, *value);
            }
            StmtKind::Op(_, KernelOp::Accumulate(total, value)) => self.accumulate(*total, *value),
            StmtKind::Op(_, KernelOp::Check(check)) => self.check(*check, stmt.span),
            StmtKind::Nest { label, results, nest } => self.nest(*label, results, nest),
        }
    }

    pub fn held(&self, operand: Operand) -> Held {
        match operand {
            Operand::Const(constant) => Held::Uniform(self.emitter.constant(constant)),
            Operand::Value(value) => self.values[value].clone().expect("a value is defined"),
        }
    }

    /// An operand that the plan says is not varying.
    pub fn uniform(&self, operand: Operand) -> Reg {
        match self.held(operand) {
            Held::Uniform(reg) => reg,
            Held::Linear { .. } | Held::Numbers(_) | Held::Booleans(_) => {
                unreachable!("{operand:?} varies")
            }
        }
    }

    pub fn mask(&self, operand: Operand) -> Mask {
        match (operand, self.held(operand)) {
            (Operand::Const(constant), _) => self.simd.constant_mask(constant.bits() != 0),
            (_, Held::Booleans(mask)) => mask,
            _ => self.simd.splat_mask(self.uniform(operand)),
        }
    }

    /// A number in lanes of the given width. A boolean gives all ones or all zeros.
    pub fn pack(&self, operand: Operand, lane: Lane) -> Pack {
        if self.plan.type_of(operand) == Type::Bool {
            return self.simd.mask_pack(&self.mask(operand), lane);
        }
        let pack = match (operand, self.held(operand)) {
            (Operand::Const(constant), _) => self.simd.constant(lane, constant.bits()),
            (_, held @ Held::Numbers(_)) => return self.expand(&held, lane),
            (_, held) if lane > self.plan.full_lane(operand) => {
                let ints = self.expand(&held, Lane::I32).holding(self.range(operand));
                self.simd.resize(&ints, lane)
            }
            (_, held) => self.expand(&held, lane),
        };
        pack.holding(self.range(operand))
    }

    /// Spreads numbers over lanes, which for a scalar are no wider than its type.
    pub fn expand(&self, held: &Held, lane: Lane) -> Pack {
        let simd = self.simd;
        match *held {
            Held::Uniform(reg) => simd.splat(lane, reg),
            Held::Linear { first, stride } => {
                let steps = simd.sequence(lane, |k| k as i64 * i64::from(stride));
                simd.binary(LaneBinary::Add, &simd.splat(lane, first), &steps)
            }
            Held::Numbers(ref pack) => simd.resize(pack, lane),
            Held::Booleans(ref mask) => simd.mask_pack(mask, lane),
        }
    }

    pub fn range(&self, operand: Operand) -> Range {
        self.plan.facts.range(operand)
    }

    /// A value that has been computed from operands that are right in their demanded bits.
    pub fn result(&self, value: Value, pack: Pack) -> Held {
        if self.plan.type_of(value.into()) == Type::Bool {
            return Held::Booleans(Mask::new(pack));
        }
        let is_exact = self.plan.facts.demanded(value) >= pack.lane.bits();
        let pack = pack.as_lane(pack.lane);
        Held::Numbers(if is_exact { pack.holding(self.range(value.into())) } else { pack })
    }

    /// The active lanes in which a condition holds.
    pub fn active_and(&self, condition: &Mask) -> Mask {
        let active = self.active.mask.as_ref();
        active.map_or_else(|| condition.clone(), |active| self.simd.and(active, condition))
    }

    pub fn active_mask(&self) -> Mask {
        self.active.mask.clone().unwrap_or_else(|| self.simd.constant_mask(true))
    }

    pub fn active_bits(&self) -> Reg {
        self.active.mask.as_ref().map_or_else(|| self.simd.all_bits(), |mask| self.simd.bits(mask))
    }

    /// `new` in the active lanes and `old` in the others.
    pub fn where_active(&self, new: Pack, old: impl FnOnce() -> Pack) -> Pack {
        match &self.active.mask {
            Some(mask) => self.simd.blend(mask, &new, &old()),
            None => new,
        }
    }
}
