//! Loads, stores and updates: a vector at a time where the lanes' elements lie side by side, and
//! otherwise lane by lane.

use jubi_ir::{Binary, Compare, Element, Operand, Reduce, Scalar, Value};

use super::emitter::*;
use super::group::{Groups, Held, Vectoriser};
use super::runs::Run;
use super::simd::Pack;
use super::update::number_type;

/// How many bytes after an array's end may be read.
pub const OVERREAD: usize = 256;

impl Vectoriser<'_> {
    pub fn load(&self, result: Value, element: &Element) -> Held {
        let scalar = self.buffer(element).element;
        if !element.indices.iter().any(|&index| self.plan.is_varying(index)) {
            let address = Address(self.uniform_address(element, self.clamped_position(element)), 0);
            return Held::Uniform(self.emitter.load(scalar, address, self.memory(element)));
        }
        let pack = self.load_elements(element, Lane::of(scalar));
        match scalar {
            Scalar::Boolean => Held::Booleans(self.simd.compare(
                Compare::Gt,
                &pack,
                &self.simd.constant(Lane::I8, 0),
            )),
            _ => Held::Numbers(pack.holding(self.range(result.into()))),
        }
    }

    fn load_elements(&self, element: &Element, lane: Lane) -> Pack {
        let extents = &self.buffer(element).extents;
        match &self.runs(element, OVERREAD / lane.bytes())[..] {
            [] => self.gather_nearby(element),
            [run] if run.guards.is_empty() => {
                let is_safe =
                    extents.len() == 1 && self.never_strays(element.indices[0], extents[0]);
                self.load_run(
                    lane,
                    run,
                    if is_safe { self.memory(element) } else { Memory::Mutable },
                )
            }
            runs => {
                let slot = self.slot(lane);
                self.by_first_run(runs, |run| {
                    let load = |run| self.load_run(lane, run, Memory::Mutable);
                    self.set(&slot, &run.map_or_else(|| self.gather(element), load).regs);
                });
                self.get(&slot)
            }
        }
    }

    pub fn store(&self, element: &Element, value: Operand) {
        let (simd, lane) = (self.simd, self.element_lane(element));
        let mask = self.active.mask.as_ref().filter(|_| self.plan.width.has_mask_registers());
        let suits = |run: &Run| {
            run.seam.is_none() && (run.stride == 1 || self.can_store_strided(lane, run.stride))
        };
        let slack = if mask.is_some() { simd.lanes } else { 0 };
        let Some(mut run) = self.runs_to_write(element, slack).into_iter().find(suits) else {
            return self.scatter(element, None, value);
        };
        let (mask, is_owned) =
            (mask.filter(|_| run.stride == 1), self.plan.is_owned(element.buffer));
        if mask.is_some() {
            let extent = self.buffer(element).extents[0];
            let may_stray = self.may_have_faulted && !self.fits_count(element.indices[0], extent);
            run.guards.extend(may_stray.then(|| self.none_has_faulted()));
        } else if !is_owned && (self.active.mask.is_some() || self.may_have_faulted) {
            run.guards.push(self.emitter.compare(Compare::Eq, self.live_bits(), simd.all_bits()));
        }
        self.by_first_run(&[run], |run| {
            let Some(run) = run else { return self.scatter(element, None, value) };
            let new = self.elements(element, value);
            let old = || simd.load(lane, run.address, Memory::Mutable);
            match mask {
                Some(mask) => simd.store_lanes(run.address, mask, &new),
                None if run.stride != 1 => self.store_strided(run.address, run.stride, &new),
                None if is_owned => simd.store(run.address, &self.where_active(new, old)),
                None => simd.store(run.address, &new),
            }
        });
    }

    /// Stores or updates the element of each lane that is active and alive, in turn.
    pub fn scatter(&self, element: &Element, reduce: Option<Reduce>, value: Operand) {
        let (emitter, scalar) = (self.emitter, self.buffer(element).element);
        let indices: Vec<Held> = element.indices.iter().map(|&index| self.held(index)).collect();
        let positions: Box<dyn Fn(Reg) -> Reg> = match self.position(element, &indices) {
            Held::Linear { first, stride } => Box::new(move |lane| {
                emitter.binary(
                    Binary::Add,
                    first,
                    emitter.binary(Binary::Mul, lane, emitter.int(stride)),
                )
            }),
            Held::Uniform(position) => Box::new(move |_| position),
            positions => {
                Box::new(self.simd.spill(&self.expand(&positions, Lane::I32), Scalar::Int))
            }
        };
        let values: Box<dyn Fn(Reg) -> Reg> = match self.held(value) {
            Held::Uniform(value) if scalar != Scalar::Boolean => Box::new(move |_| value),
            _ => Box::new(self.simd.spill(&self.elements(element, value), number_type(scalar))),
        };
        let is_irregular = !element
            .indices
            .iter()
            .all(|&index| self.plan.follows_iteration(index) || !self.plan.is_varying(index));
        self.each_live_lane(is_irregular, |lane| {
            let (address, value) = (self.address(element, positions(lane)), values(lane));
            match reduce {
                Some(reduce) => self.combine_into(address, scalar, reduce, value),
                None => emitter.store(number_type(scalar), Address(address, 0), value),
            }
        });
    }

    /// `is_usual` says that it is worth having straight code for when all lanes are live.
    fn each_live_lane(&self, is_usual: bool, emit: impl Fn(Reg)) {
        let emitter = self.emitter;
        let every_lane = || (0..self.simd.lanes).for_each(|lane| emit(emitter.int(lane as i32)));
        if self.active.mask.is_none() && !self.may_have_faulted {
            return every_lane();
        }
        let (live, end) = (self.live_bits(), emitter.target(TargetKind::Forward));
        if is_usual && self.groups != Groups::Partial {
            let some = emitter.target(TargetKind::Forward);
            emitter.jump_unless(emitter.compare(Compare::Eq, live, self.simd.all_bits()), some);
            every_lane();
            emitter.jump(end);
            emitter.enter(some);
        }
        let left = emitter.variable(live);
        emitter.when(self.is_nonzero(live), TargetKind::Forward, || {
            let head = emitter.target(TargetKind::LoopHead);
            emitter.jump(head);
            emitter.enter(head);
            let bits = emitter.get(left);
            emit(emitter.trailing_zeros(bits));
            let below = emitter.binary(Binary::Sub, bits, emitter.int(1));
            let rest = emitter.binary(Binary::And, bits, below);
            emitter.set(left, rest);
            emitter.jump_if(self.is_nonzero(rest), head);
        });
        emitter.jump(end);
        emitter.enter(end);
    }

    /// Emits an access by the first run whose guards hold, or else by none.
    pub fn by_first_run(&self, runs: &[Run], emit: impl Fn(Option<&Run>)) {
        if runs.first().is_none_or(|run| run.guards.is_empty()) {
            return emit(runs.first());
        }
        let (emitter, end) = (self.emitter, self.emitter.target(TargetKind::Forward));
        for (k, run) in runs.iter().enumerate() {
            let is_last = k + 1 == runs.len();
            let next = emitter.target(if is_last && run.is_likely {
                TargetKind::Cold
            } else {
                TargetKind::Forward
            });
            run.guards.iter().for_each(|&guard| emitter.jump_unless(guard, next));
            emit(Some(run));
            emitter.jump(end);
            emitter.enter(next);
        }
        emit(None);
        emitter.jump(end);
        emitter.enter(end);
    }

    /// A value as it is to be in memory.
    pub fn elements(&self, element: &Element, value: Operand) -> Pack {
        let scalar = self.buffer(element).element;
        let pack = self.pack(value, Lane::of(scalar));
        if scalar == Scalar::Boolean {
            self.simd.with_constant(LaneBinary::And, &pack, 1)
        } else {
            pack
        }
    }

    fn load_run(&self, lane: Lane, run: &Run, memory: Memory) -> Pack {
        let simd = self.simd;
        let load = |address| simd.load(lane, address, memory);
        let element = |k: usize| {
            let address = Address(run.address, k as i32 * run.stride * lane.bytes() as i32);
            self.emitter.load(lane.integer().scalar(), address, memory)
        };
        match (run.stride, &run.seam) {
            (0, _) => simd.splat(lane.integer(), element(0)).as_lane(lane),
            (1, None) => load(run.address),
            (1, Some((beyond, address))) => simd.blend(beyond, &load(*address), &load(run.address)),
            _ => (self.load_strided(lane, run.address, run.stride, memory))
                .unwrap_or_else(|| simd.each(lane.integer(), element).as_lane(lane)),
        }
    }

    fn gather_nearby(&self, element: &Element) -> Pack {
        let Some(windows) = self.windows(element) else { return self.gather(element) };
        if windows.guards.is_empty() {
            return self.load_windows(element, &windows);
        }
        let (emitter, slot) = (self.emitter, self.slot(self.element_lane(element)));
        let [apart, end] = [(); 2].map(|()| emitter.target(TargetKind::Forward));
        windows.guards.iter().for_each(|&guard| emitter.jump_unless(guard, apart));
        self.set(&slot, &self.load_windows(element, &windows).regs);
        emitter.jump(end);
        emitter.enter(apart);
        self.set(&slot, &self.gather(element).regs);
        emitter.jump(end);
        emitter.enter(end);
        self.get(&slot)
    }

    fn gather(&self, element: &Element) -> Pack {
        let (simd, lane) = (self.simd, Lane::of(self.buffer(element).element));
        let offsets = match self.clamped_position(element) {
            Held::Numbers(pack) => pack,
            held => self.expand(&held, Lane::I32),
        };
        let per_register = simd.per_register(lane);
        let regs = (0..simd.lanes).step_by(per_register).map(|start| {
            self.emitter.gather(Gather {
                element: lane,
                base: self.data_of(element.buffer),
                offsets: &offsets.regs,
                offset_lane: offsets.lane,
                lanes: start..start + per_register,
                memory: self.memory(element),
            })
        });
        Pack::new(lane, regs.collect())
    }

    pub fn memory(&self, element: &Element) -> Memory {
        if self.plan.usage[element.buffer].writes() { Memory::Mutable } else { Memory::Constant }
    }
}
