//! Multi-scalar allocation: gives the kernel's data its variables, and each load its way to them.
//!
//! | The element | Is reached by |
//! | --- | --- |
//! | the iteration's own, or at `-O2` a fixed way from it | one `load` or `store` for all PEs |
//! | such a neighbour, but wrapped or clamped at the ends | a `load` for each run of iterations |
//! | the same for all iterations | the sequencer |
//! | a boolean, found through a table | the spike bus, while its listeners fit |
//! | any other that is known before the launch | a table that the envelope gathers, while it fits |
//! | any other of a short array | a copy in local memory, or else a scan |
//! | any other | the sequencer, for one distinct index at a time |

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap};
use jubi_ir::{
    Block, BufferId, Element, KernelOp, Operand, OptLevel, Range, Scalar, Spread, StmtKind, Value,
};
use rustc_hash::FxHashMap;
use ubi_asm::{Chip, Role, Shape, Type, Variable};

use crate::Leeway;
use crate::envelope::{Envelope, Gather, Route, VariableId};
use crate::survey::{Linear, Slice, Survey};

/// The most loads that may stand in for a gather.
const MOST_RUNS: usize = 3;

/// A scan is written out in full, so it must not be long.
const LONGEST_SCAN: u32 = 1024;

/// The iterations from `start` on read the elements that are `offset` after their own.
pub struct Run {
    pub start: u32,
    pub offset: i32,
}

pub struct Layout {
    pub variables: Vec<Variable>,
    pub envelope: Envelope,
    /// The gather, by its position in the envelope's list, that each such load comes from.
    pub gathered: FxHashMap<Value, usize>,
    pub runs: FxHashMap<Value, Vec<Run>>,
    /// The short arrays that loads scan, each with the indices that its load may have.
    pub scanned: FxHashMap<Value, (BufferId, Range)>,
    /// The arrays that each PE has a copy of, each with its place in local memory.
    pub local: Vec<(BufferId, u32)>,
    /// What those take in all.
    pub local_words: u32,
    optimising: bool,
    chip_pes: u32,
    /// The values that the chip must work out. Those that only feed a gathered index are not.
    pub needed: EntitySet<Value>,
    /// The rows of marks that the kernel reads.
    pub mark_rows: u32,
    /// For each buffer that is only read, how far an iteration's own element is from its number.
    homes: PrimaryMap<BufferId, Option<i32>>,
}

impl Layout {
    /// `count` is the kernel's own, and a chip's share the most that it may be.
    pub fn new(
        survey: &Survey,
        chip: &Chip,
        count: Operand,
        envelope: Envelope,
        leeway: &Leeway,
        level: OptLevel,
    ) -> Layout {
        let (kernel, iterations) = (survey.kernel, envelope.sharing.share);
        let buffers = kernel.buffers.keys().map(|_| Default::default()).collect();
        let pes = iterations.clamp(1, chip.pes);
        let mut layout = Layout {
            variables: Vec::new(),
            envelope: Envelope { iterations, pes, buffers, ..envelope },
            gathered: FxHashMap::default(),
            runs: FxHashMap::default(),
            scanned: FxHashMap::default(),
            local: Vec::new(),
            local_words: 0,
            optimising: level == OptLevel::O2,
            needed: EntitySet::new(),
            mark_rows: 0,
            chip_pes: chip.pes,
            homes: homes(survey),
        };
        for (buffer, extents) in &survey.extents {
            let role = if extents[0] == iterations { Role::PerPe } else { Role::Shared };
            layout.declare(role, Shape::new(stored_type(survey, buffer), extents.clone()));
        }
        for total in kernel.totals.values() {
            let variable = layout.declare_scalar(total.scalar);
            layout.envelope.totals.push(variable);
        }
        layout.need([count]);
        let mut room = Room::new(&layout, chip);
        layout.plan(survey, &kernel.body.root, &mut room);
        let scanned = layout.scanned.values().map(|&(buffer, _)| layout.given(buffer));
        let assumed = leeway.elements_in(&Vec::from_iter(scanned));
        layout.envelope.taken.elements.extend(assumed);
        layout.envelope.overwritten = overwritten(survey, count);
        for uniform in &kernel.uniforms {
            let needed = layout.needed.contains(uniform.value);
            let variable = needed.then(|| layout.declare_scalar(uniform.scalar));
            layout.envelope.uniforms.push(variable);
        }
        layout
    }

    pub fn declare_spills(&mut self, rows: u32) -> Option<VariableId> {
        // Spikes are sent from a PE for each flag, and there may be more flags than iterations.
        let pes = if self.mark_rows > 0 { self.chip_pes } else { self.envelope.pes };
        let shape = Shape::new(Type::U16, [pes, rows]);
        (rows > 0).then(|| self.declare(Role::Hidden, shape))
    }

    fn declare(&mut self, role: Role, shape: Shape) -> VariableId {
        let name = format!("v{:02}", self.variables.len() + 1);
        self.variables.push(Variable::zeroed(name, role, shape));
        self.variables.len() - 1
    }

    fn declare_scalar(&mut self, scalar: Scalar) -> VariableId {
        self.declare(Role::Shared, Shape::new(type_for(scalar, Range::of_scalar(scalar)), []))
    }

    /// The first index, if it gives neighbouring PEs neighbouring elements that are their own.
    pub fn own_row(&self, survey: &Survey, element: &Element) -> Option<Linear> {
        let row = survey.linear(element.indices[0]).filter(|row| row.iteration == 1)?;
        let usage = survey.usage[element.buffer];
        let at_home = row.terms.is_empty() && self.homes[element.buffer] == Some(row.constant);
        let is_near = at_home || self.optimising && has_one_column(survey, element);
        (usage.stores || usage.loads && is_near).then_some(row)
    }

    /// The words of SRAM that a launch needs.
    pub fn words(&self) -> u64 {
        let used = self.variables.iter().enumerate().filter(|&(id, _)| self.envelope.uses(id));
        used.fold(0, |words, (_, variable)| variable.shape.words().saturating_add(words))
    }

    /// Goes backwards, so that it knows whether a value is needed when it comes to its definition.
    fn plan(&mut self, survey: &Survey, block: &Block<KernelOp>, room: &mut Room) {
        self.need(block.exit.operands().iter().copied());
        for stmt in block.stmts.iter().rev() {
            stmt.blocks().for_each(|inner| self.plan(survey, inner, room));
            match &stmt.kind {
                StmtKind::Arith(value, _) | StmtKind::Op(Some(value), _)
                    if !self.needed.contains(*value) =>
                {
                    continue;
                }
                StmtKind::Op(Some(value), KernelOp::Load(element))
                    if let Some(runs) = self.find_runs(survey, element) =>
                {
                    self.runs.insert(*value, runs);
                    self.envelope.buffers[element.buffer].loads = true;
                    self.need(element.indices[1..].iter().copied());
                    continue;
                }
                StmtKind::Op(Some(value), KernelOp::Load(element))
                    if let Some(gather) = self.gather(survey, element, room) =>
                {
                    self.gathered.insert(*value, gather);
                    continue;
                }
                StmtKind::Op(result, op) => {
                    self.note_use(op);
                    self.copy_to_local(survey, op, room);
                    let scan = self.find_scan(survey, op);
                    self.scanned.extend(result.zip(scan));
                }
                StmtKind::Arith(..) | StmtKind::Nest { .. } => {}
            }
            self.need(stmt.operands());
        }
    }

    /// Works out a first index that depends only on the iteration, to see if it mostly follows it.
    fn find_runs(&self, survey: &Survey, element: &Element) -> Option<Vec<Run>> {
        if !self.optimising || !has_one_column(survey, element) || !self.is_foreign(survey, element)
        {
            return None;
        }
        let row = Element { buffer: element.buffer, indices: element.indices[..1].to_vec() };
        let slice = Slice::cut(survey, &row).filter(|slice| slice.axes.is_empty())?;
        if slice.tables().next().is_some() || slice.uniforms().next().is_some() {
            return None;
        }
        let mut runs: Vec<Run> = Vec::new();
        for (start, position) in (0..).zip(slice.positions(self.envelope.iterations, &[], |_| &[]))
        {
            let offset = position.map(|position| position.wrapping_sub(start) as i32);
            let new = offset.filter(|&offset| runs.last().is_none_or(|run| run.offset != offset));
            runs.extend(new.map(|offset| Run { start, offset }));
        }
        (1..=MOST_RUNS).contains(&runs.len()).then_some(runs)
    }

    /// Copying an element costs about a quarter of serving one, but is done for all at each launch.
    fn copy_to_local(&mut self, survey: &Survey, op: &KernelOp, room: &Room) {
        let KernelOp::Load(element) = op else { return };
        let shape = &self.variables[element.buffer.index()].shape;
        let &[length @ (1..)] = &shape.extents[..] else { return };
        let end =
            u64::from(self.local_words) + u64::from(length) * u64::from(shape.element.words());
        if self.optimising
            && self.is_foreign(survey, element)
            && !survey.usage[element.buffer].writes()
            && end <= room.local_words
            && length / 4 <= self.envelope.iterations
            && self.local.iter().all(|&(known, _)| known != element.buffer)
        {
            self.local.push((element.buffer, self.local_words));
            self.local_words = end as u32;
        }
    }

    /// An element of a scan costs a fifth of one that is served, but repeats save nothing.
    fn find_scan(&self, survey: &Survey, op: &KernelOp) -> Option<(BufferId, Range)> {
        let KernelOp::Load(element) = op else { return None };
        let &[length] = &self.variables[element.buffer.index()].shape.extents[..] else {
            return None;
        };
        let all = Range { min: 0, max: i64::from(length) - 1 };
        let range = survey.facts.range(element.indices[0]).intersection(all)?;
        let is_short = range.max - range.min < LONGEST_SCAN.min(3 * self.envelope.pes).into();
        let is_local = self.local.iter().any(|local| local.0 == element.buffer);
        (self.optimising && is_short && !is_local && self.is_foreign(survey, element))
            .then_some((element.buffer, range))
    }

    /// What a buffer was in the kernel as it was given.
    fn given(&self, buffer: BufferId) -> BufferId {
        self.envelope.sharing.holdings[buffer].buffer
    }

    /// The elements that the code may take for granted.
    pub fn elements(&self, buffer: BufferId) -> Option<&[i64]> {
        let sharing = &self.envelope.sharing;
        let is_whole = sharing.chips == 1 || sharing.holdings[buffer].window.is_none();
        self.envelope.taken.elements_of(self.given(buffer)).filter(|_| is_whole)
    }

    /// Whether the element is neither in a row nor the same for all.
    fn is_foreign(&self, survey: &Survey, element: &Element) -> bool {
        self.own_row(survey, element).is_none() && !are_uniform(survey, &element.indices)
    }

    /// The gather that serves a load, if it needs one and can have one.
    fn gather(&mut self, survey: &Survey, element: &Element, room: &mut Room) -> Option<usize> {
        if !self.is_foreign(survey, element) {
            return None;
        }
        let slice = Slice::cut(survey, element)?;
        // The host has no words to gather, only elements.
        let is_packed = |buffer| self.envelope.packing[self.given(buffer)].is_some();
        if slice.tables().chain([slice.source()]).any(is_packed) {
            return None;
        }
        self.envelope.gathers.iter().position(|gather| gather.slice == slice).or_else(|| {
            let route = self.route(&slice, room)?;
            self.envelope.gathers.push(Gather { slice, route });
            Some(self.envelope.gathers.len() - 1)
        })
    }

    fn route(&mut self, slice: &Slice, room: &mut Room) -> Option<Route> {
        let Envelope { iterations, pes, .. } = self.envelope;
        let source = self.variables[slice.source().index()].shape.clone();
        let columns = u32::try_from(slice.columns()).ok()?;
        let listeners = u64::from(iterations) * u64::from(columns);
        let rows = u64::from(iterations.div_ceil(pes)) * u64::from(columns);
        let sharing = &self.envelope.sharing;
        let sender = sharing.sender(slice.source());
        let is_fixed_table =
            slice.tables().next().is_some() && !slice.uniforms().any(|at| sharing.may_change(at));
        if (source.element, source.extents.len()) == (Type::Bool, 1)
            && is_fixed_table
            && (1..=room.listeners).contains(&listeners)
            && rows <= room.mark_rows
        {
            room.listeners -= listeners;
            room.mark_rows -= rows;
            let first_row = self.mark_rows;
            self.mark_rows += rows as u32;
            self.envelope.buffers[sender].loads = true;
            return Some(Route::Spikes { first_event: self.first_event(sender), first_row });
        }
        let extents = [iterations, columns];
        let shape = Shape::new(source.element, &extents[..1 + usize::from(columns != 1)]);
        room.words = room.words.checked_sub(shape.words())?;
        Some(Route::Link(self.declare(Role::Hidden, shape)))
    }

    /// Each buffer that sends events has its own run of them.
    fn first_event(&self, source: BufferId) -> u32 {
        let mut end = 0;
        for (buffer, first) in self.spike_sources() {
            if buffer == source {
                return first;
            }
            end = first + self.variables[buffer.index()].shape.extents[0];
        }
        end
    }

    /// The buffers that send events, each with its first.
    pub fn spike_sources(&self) -> Vec<(BufferId, u32)> {
        let mut sources = Vec::new();
        for gather in &self.envelope.gathers {
            let sender = self.envelope.sharing.sender(gather.slice.source());
            if let Route::Spikes { first_event, .. } = gather.route
                && !sources.contains(&(sender, first_event))
            {
                sources.push((sender, first_event));
            }
        }
        sources
    }

    fn need(&mut self, operands: impl IntoIterator<Item = Operand>) {
        for value in operands.into_iter().filter_map(Operand::as_value) {
            self.needed.insert(value);
        }
    }

    fn note_use(&mut self, op: &KernelOp) {
        let buffers = &mut self.envelope.buffers;
        match op {
            KernelOp::Load(element) => buffers[element.buffer].loads = true,
            KernelOp::Store(element, _) => buffers[element.buffer].stores = true,
            KernelOp::Update(element, reduce, _) => buffers[element.buffer].updates = Some(*reduce),
            KernelOp::Accumulate(..) | KernelOp::Check(_) => {}
        }
    }
}

fn are_uniform(survey: &Survey, indices: &[Operand]) -> bool {
    indices.iter().all(|&index| survey.facts.spread(index) == Spread::Uniform)
}

fn has_one_column(survey: &Survey, element: &Element) -> bool {
    are_uniform(survey, &element.indices[1..])
}

/// What is left of the chip for gathers.
struct Room {
    listeners: u64,
    mark_rows: u64,
    words: u64,
    local_words: u64,
}

impl Room {
    /// Kept back for uniforms and spills, which are counted later.
    const RESERVE_ROWS: u64 = 64;

    fn new(layout: &Layout, chip: &Chip) -> Room {
        let reserve = Room::RESERVE_ROWS * u64::from(layout.envelope.pes);
        let sizes = layout.variables.iter().map(|variable| variable.shape.words());
        let words = sizes.chain([reserve]).fold(chip.sram_words().into(), u64::saturating_sub);
        Room {
            listeners: chip.listeners.into(),
            mark_rows: chip.mark_rows().into(),
            words,
            local_words: chip.local_words.into(),
        }
    }
}

/// A loop from 1 owns the elements `i + 1` of its iterations `i`, as its stores show. A buffer that
/// is not read there is at home where it is first read.
fn homes(survey: &Survey) -> PrimaryMap<BufferId, Option<i32>> {
    let mut stored = None;
    let mut loaded = Vec::new();
    survey.kernel.body.root.walk_ops(&mut |op| {
        let Some(element) = op.element() else { return };
        let row = survey.linear(element.indices[0]);
        let Some(row) = row.filter(|row| row.iteration == 1 && row.terms.is_empty()) else {
            return;
        };
        match op {
            KernelOp::Load(_) => loaded.push((element.buffer, row.constant)),
            _ => stored = stored.or(Some(row.constant)),
        }
    });
    let mut homes: PrimaryMap<BufferId, _> = survey.kernel.buffers.keys().map(|_| None).collect();
    for (buffer, offset) in loaded {
        if homes[buffer].is_none() || offset == stored.unwrap_or(0) {
            homes[buffer] = Some(offset);
        }
    }
    homes
}

/// Every iteration runs each statement of the root block, unless the launch faults.
fn overwritten(survey: &Survey, count: Operand) -> Vec<BufferId> {
    let kernel = survey.kernel;
    let stored = kernel.body.root.stmts.iter().filter_map(|stmt| match &stmt.kind {
        StmtKind::Op(_, KernelOp::Store(element, _)) => Some(element),
        _ => None,
    });
    let whole = stored.filter(|element| {
        element.indices == [kernel.iteration.into()]
            && kernel.buffers[element.buffer].extents == [count]
            && !survey.usage[element.buffer].loads
    });
    whole.map(|element| element.buffer).collect()
}

/// An updated element passes through values that its buffer's range need not cover.
fn stored_type(survey: &Survey, buffer: BufferId) -> Type {
    let scalar = survey.kernel.buffers[buffer].element;
    let updated = survey.usage[buffer].updates.is_some();
    type_for(scalar, if updated { Range::of_scalar(scalar) } else { survey.facts.contents(buffer) })
}

fn type_for(scalar: Scalar, contents: Range) -> Type {
    let holds = |ty: &Type| [contents.min, contents.max].iter().all(|&end| ty.extend(end) == end);
    match scalar {
        Scalar::Boolean => Type::Bool,
        Scalar::Char => Type::U16,
        _ => [Type::I16, Type::U16, Type::I32].into_iter().find(holds).unwrap_or(Type::I64),
    }
}
