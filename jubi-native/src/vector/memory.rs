//! Loads, stores and updates: a vector at a time where the lanes' elements lie side by side, and
//! otherwise lane by lane.

use jubi_ir::*;

use super::emitter::*;
use super::group::{Groups, Held, Vectoriser};
use super::simd::{Mask, Pack};
use crate::table::{FEWEST_TILED_ROWS, TILE_ROWS};

/// How many bytes after an array's end may be read.
pub const OVERREAD: usize = 64;

/// The lanes' elements, lying side by side.
struct Run {
    address: Reg,
    /// Conditions that must all hold for it to be so, and within the array.
    guards: Vec<Reg>,
    /// For a run that goes on in a table's next tile: the lanes there, and their run's address.
    seam: Option<(Mask, Reg)>,
}

impl Vectoriser<'_> {
    pub fn load(&self, result: Value, element: &Element) -> Held {
        let scalar = self.buffer(element).element;
        if !element.indices.iter().any(|&index| self.plan.is_varying(index)) {
            let Held::Uniform(position) = self.clamped_position(element) else {
                unreachable!("uniform indices give a uniform position")
            };
            let address = Address(self.address(element, position), 0);
            return Held::Uniform(self.emitter.load(scalar, address, self.memory(element)));
        }
        let lane = Lane::of(scalar);
        let pack = match self.run(element, OVERREAD / lane.bytes()) {
            None => self.gather(element),
            Some(run) if run.guards.is_empty() => {
                let extents = &self.buffer(element).extents;
                let is_safe =
                    extents.len() == 1 && self.never_strays(element.indices[0], extents[0]);
                self.load_run(
                    lane,
                    &run,
                    if is_safe { self.memory(element) } else { Memory::Mutable },
                )
            }
            Some(run) => {
                let slot = self.slot(lane);
                self.guarded(
                    &run.guards,
                    || self.set(&slot, &self.load_run(lane, &run, Memory::Mutable).regs),
                    || self.set(&slot, &self.gather(element).regs),
                );
                self.get(&slot)
            }
        };
        match scalar {
            Scalar::Boolean => {
                Held::Booleans(self.simd.compare(Compare::Gt, &pack, &self.simd.constant(lane, 0)))
            }
            _ => Held::Numbers(pack.holding(self.range(result.into()))),
        }
    }

    pub fn store(&self, element: &Element, value: Operand) {
        let Some(mut run) = self.run(element, 0).filter(|run| run.seam.is_none()) else {
            return self.scatter(element, None, value);
        };
        let (simd, new) = (self.simd, self.elements(element, value));
        let is_owned = self.plan.is_owned(element.buffer);
        if !is_owned && (self.active.mask.is_some() || self.may_have_faulted) {
            run.guards.push(self.emitter.compare(Compare::Eq, self.live_bits(), simd.all_bits()));
        }
        let lane = new.lane;
        let old = || simd.load(lane, run.address, Memory::Mutable);
        let store =
            || simd.store(run.address, &if is_owned { self.where_active(new, old) } else { new });
        self.guarded(&run.guards, store, || self.scatter(element, None, value));
    }

    /// Stores or updates the element of each lane that is active and alive, in turn.
    pub fn scatter(&self, element: &Element, reduce: Option<Reduce>, value: Operand) {
        let (emitter, scalar) = (self.emitter, self.buffer(element).element);
        let positions: Box<dyn Fn(Reg) -> Reg> =
            match self.position(element, &self.indices(element)) {
                Held::Uniform(position) => Box::new(move |_| position),
                positions => {
                    Box::new(self.simd.spill(&self.expand(&positions, Lane::I32), Scalar::Int))
                }
            };
        let values: Box<dyn Fn(Reg) -> Reg> = match self.held(value) {
            Held::Uniform(value) => Box::new(move |_| value),
            _ => Box::new(self.simd.spill(&self.elements(element, value), scalar)),
        };
        self.each_live_lane(|lane| {
            let (address, mut value) =
                (Address(self.address(element, positions(lane)), 0), values(lane));
            if let Some(reduce) = reduce {
                let old = emitter.load(scalar, address, Memory::Mutable);
                value = emitter.binary(reduce.binary(), old, value);
            }
            emitter.store(scalar, address, value);
        });
    }

    fn each_live_lane(&self, emit: impl Fn(Reg)) {
        let emitter = self.emitter;
        if self.active.mask.is_none() && !self.may_have_faulted {
            return (0..self.simd.lanes).for_each(|lane| emit(emitter.int(lane as i32)));
        }
        let live = self.live_bits();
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
    }

    fn guarded(&self, guards: &[Reg], usual: impl FnOnce(), otherwise: impl FnOnce()) {
        if guards.is_empty() {
            return usual();
        }
        let emitter = self.emitter;
        let [other, end] = [TargetKind::Cold, TargetKind::Forward].map(|kind| emitter.target(kind));
        guards.iter().for_each(|&guard| emitter.jump_unless(guard, other));
        usual();
        emitter.jump(end);
        emitter.enter(other);
        otherwise();
        emitter.jump(end);
        emitter.enter(end);
    }

    /// A value as it is to be in memory.
    fn elements(&self, element: &Element, value: Operand) -> Pack {
        let scalar = self.buffer(element).element;
        let pack = self.pack(value, Lane::of(scalar));
        if scalar == Scalar::Boolean {
            self.simd.with_constant(LaneBinary::And, &pack, 1)
        } else {
            pack
        }
    }

    fn load_run(&self, lane: Lane, run: &Run, memory: Memory) -> Pack {
        let near = self.simd.load(lane, run.address, memory);
        match &run.seam {
            Some((beyond, address)) => {
                self.simd.blend(beyond, &self.simd.load(lane, *address, memory), &near)
            }
            None => near,
        }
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

    /// The elements as a run, if they may be one. `slack` more may follow the array's end.
    fn run(&self, element: &Element, slack: usize) -> Option<Run> {
        let (emitter, extents) = (self.emitter, &self.buffer(element).extents);
        let mut varying = (0..extents.len()).filter(|&k| self.plan.is_varying(element.indices[k]));
        let axis = varying.next().filter(|_| varying.next().is_none())?;
        let (index, extent) = (element.indices[axis], extents[axis]);
        let is_across_rows = extents.len() > 1 && axis == 0;
        let is_tiled = extents[0].as_const().map(|rows| rows.bits() >= FEWEST_TILED_ROWS as i64);
        let is_last = axis == extents.len() - 1;
        if extents.len() > 1
            && !(is_across_rows && is_tiled != Some(false) || is_last && is_tiled == Some(false))
        {
            return None;
        }

        let mut guards = Vec::new();
        let first = self.first_of_run(index, &mut guards)?;
        let is_aligned = self.plan.is_aligned(index);
        let all_are_checked = self.active.mask.is_none() && !self.may_have_faulted;
        if !all_are_checked && !self.never_strays(index, extent) {
            let reach = match is_across_rows {
                // The last tile is padded.
                true if is_aligned => 1,
                true => self.simd.lanes,
                false => self.simd.lanes.saturating_sub(slack).max(1),
            };
            guards.push(self.run_fits(first, reach, self.uniform(extent)));
        }
        for (k, &extent) in extents.iter().enumerate() {
            let least = if k == 0 && is_across_rows { FEWEST_TILED_ROWS as i32 } else { 1 };
            if (k != axis || is_across_rows) && self.range(extent).min < least.into() {
                guards.push(emitter.compare(Compare::Ge, self.uniform(extent), emitter.int(least)));
            }
        }

        let address_from = |first| {
            let indices =
                element.indices.iter().zip(extents).enumerate().map(|(k, (&index, &extent))| {
                    match self.held(index) {
                        _ if k == axis => Held::Uniform(first),
                        held if self.active.together => held,
                        _ => self.clamp(index, extent),
                    }
                });
            let Held::Uniform(position) = self.position(element, &indices.collect::<Vec<_>>())
            else {
                unreachable!("uniform indices give a uniform position")
            };
            self.address(element, position)
        };
        let seam = (is_across_rows && !is_aligned).then(|| {
            // The run's last lane is in the next tile, if any is.
            let last = self.simd.lanes as i32 - 1;
            let end = address_from(emitter.binary(Binary::Add, first, emitter.int(last)));
            let length = i64::from(last) * self.buffer(element).element.bytes() as i64;
            let place = emitter.binary(Binary::And, first, emitter.int(TILE_ROWS as i32 - 1));
            let beyond = self.simd.lanes_from(emitter.binary(
                Binary::Sub,
                emitter.int(TILE_ROWS as i32),
                place,
            ));
            (beyond, emitter.binary(Binary::Sub, end, emitter.constant(Const::I64(length))))
        });
        Some(Run { address: address_from(first), guards, seam })
    }

    /// The index in lane 0, if the others count up from it or, given a guard, are likely to.
    fn first_of_run(&self, index: Operand, guards: &mut Vec<Reg>) -> Option<Reg> {
        match self.held(index) {
            Held::Linear { first, stride: 1 } => Some(first),
            Held::Numbers(_) if self.plan.follows_iteration(index) => {
                let (simd, indices) = (self.simd, self.pack(index, Lane::I32));
                let first = simd.extract(&indices, 0);
                let counted = self.expand(&Held::Linear { first, stride: 1 }, Lane::I32);
                let strays = simd.any(&simd.compare(Compare::Ne, &indices, &counted));
                guards.push(self.emitter.unary(Unary::Not, strays));
                Some(first)
            }
            Held::Uniform(_) | Held::Linear { .. } | Held::Numbers(_) | Held::Booleans(_) => None,
        }
    }

    /// Whether an index is in bounds in every lane, wherever it is used.
    fn never_strays(&self, index: Operand, extent: Operand) -> bool {
        let count = self.plan.kernel.count;
        let offset = self.plan.offset(index).and_then(Operand::as_const).map(Const::bits);
        let fits = |offset| {
            offset == 0 && extent == count
                || offset >= 0 && self.range(count).max + offset <= self.range(extent).min
        };
        self.groups == Groups::Full && offset.is_some_and(fits)
    }

    /// Whether `length` indices from `first` on are all within an extent.
    pub fn run_fits(&self, first: Reg, length: usize, extent: Reg) -> Reg {
        let emitter = self.emitter;
        let starts = emitter.binary(Binary::Sub, extent, emitter.int(length as i32 - 1));
        emitter.below(first, emitter.binary(Binary::Max, starts, emitter.int(0)))
    }

    /// An index that is unchanged if it is in bounds, and otherwise is in bounds or 0.
    fn clamp(&self, index: Operand, extent: Operand) -> Held {
        let emitter = self.emitter;
        let last = emitter.binary(Binary::Sub, self.uniform(extent), emitter.int(1));
        let last = emitter.binary(Binary::Max, last, emitter.int(0));
        let pack = match self.held(index) {
            Held::Uniform(index) => {
                return Held::Uniform(emitter.select(emitter.below(index, last), index, last));
            }
            Held::Numbers(pack) if pack.lane <= Lane::I32 => pack,
            held => self.expand(&held, Lane::I32),
        };
        let most = (1_i64 << pack.lane.bits().min(31)) - 1;
        let last =
            self.simd.splat(pack.lane, emitter.binary(Binary::Min, last, emitter.int(most as i32)));
        let clamped = self.simd.binary(LaneBinary::MinUnsigned, &pack, &last);
        Held::Numbers(clamped.holding(Range { min: 0, max: most }))
    }

    /// A position that may be read in every lane, whatever the indices.
    fn clamped_position(&self, element: &Element) -> Held {
        let extents = &self.buffer(element).extents;
        let clamp = |(&index, &extent)| self.clamp(index, extent);
        let indices: Vec<Held> = element.indices.iter().zip(extents).map(clamp).collect();
        let position = self.position(element, &indices);
        if extents.len() == 1 || extents.iter().all(|&extent| self.range(extent).min > 0) {
            return position;
        }
        // A table with no elements has only the bytes after its end.
        let extents = extents.iter().map(|&extent| self.uniform(extent));
        let smallest = extents.reduce(|a, b| self.emitter.binary(Binary::Min, a, b));
        let [all, none] = [-1, 0].map(|bits| self.emitter.int(bits));
        let kept =
            self.emitter.select(self.is_nonzero(smallest.expect("it is a table")), all, none);
        self.on_ints(Binary::And, &position, kept)
    }

    /// As [`crate::table::position`].
    fn position(&self, element: &Element, indices: &[Held]) -> Held {
        let (emitter, extents) = (self.emitter, &self.buffer(element).extents);
        let row = &indices[0];
        if extents.len() == 1 {
            return row.clone();
        }
        let [zero, one] = [0, 1].map(|int| emitter.int(int));
        let (mut column, mut row_length) = (Held::Uniform(zero), one);
        for (index, &extent) in indices.iter().zip(extents).skip(1) {
            column = self.sum(&self.on_ints(Binary::Mul, &column, self.uniform(extent)), index);
            row_length = emitter.binary(Binary::Mul, row_length, self.uniform(extent));
        }
        let is_plain =
            emitter.below(self.uniform(extents[0]), emitter.int(FEWEST_TILED_ROWS as i32));
        let shift = emitter.select(is_plain, zero, emitter.int(TILE_ROWS.ilog2() as i32));
        let tile_mask = emitter.binary(Binary::Shl, emitter.int(-1), shift);
        let tile =
            self.on_ints(Binary::Mul, &self.on_ints(Binary::And, row, tile_mask), row_length);
        let place = self.on_ints(Binary::And, row, emitter.unary(Unary::Not, tile_mask));
        self.sum(&self.sum(&tile, &place), &self.on_ints(Binary::Shl, &column, shift))
    }

    fn on_ints(&self, op: Binary, a: &Held, b: Reg) -> Held {
        if let Held::Uniform(a) = *a {
            return Held::Uniform(self.emitter.binary(op, a, b));
        }
        let a = self.expand(a, Lane::I32);
        Held::Numbers(match LaneBinary::of(op) {
            Some(op) => self.simd.binary(op, &a, &self.simd.splat(Lane::I32, b)),
            None => self.simd.shift(op, &a, b),
        })
    }

    fn sum(&self, a: &Held, b: &Held) -> Held {
        if let Held::Uniform(b) = *b {
            return self.on_ints(Binary::Add, a, b);
        }
        let [a, b] = [a, b].map(|held| self.expand(held, Lane::I32));
        Held::Numbers(self.simd.binary(LaneBinary::Add, &a, &b))
    }

    fn indices(&self, element: &Element) -> Vec<Held> {
        element.indices.iter().map(|&index| self.held(index)).collect()
    }

    fn address(&self, element: &Element, position: Reg) -> Reg {
        let bytes = self.buffer(element).element.bytes();
        self.emitter.element_address(self.data_of(element.buffer), position, bytes)
    }

    fn buffer(&self, element: &Element) -> &Buffer {
        &self.plan.kernel.buffers[element.buffer]
    }

    fn memory(&self, element: &Element) -> Memory {
        if self.plan.usage[element.buffer].writes() { Memory::Mutable } else { Memory::Constant }
    }
}
