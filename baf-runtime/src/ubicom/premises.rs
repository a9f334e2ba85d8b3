//! What a compiled kernel may take for granted about its launches.
//!
//! A uniform is compiled in as a constant until it turns out to change. After that a scalar is read
//! at each launch, and a size may be anything up to a bound.

use jubi_compiler::Leeway;
use jubi_ir::{BufferId, Const, Kernel, KernelOp, Operand, OptLevel, Range, StmtKind};
use rustc_hash::FxHashMap;

use super::array_of;
use super::contents::{self, Contents, Ranges};
use super::residency::Residency;
use crate::accelerator::Launch;
use crate::array::ArrayId;

/// How many values of a size get code of their own.
const EXACT_SIZES: usize = 3;

#[derive(Clone, PartialEq)]
pub struct Premises {
    uniforms: Vec<Bound>,
    /// For each index table, the extent that all its elements lie below, if they do.
    in_bounds: Vec<Option<i64>>,
    ranges: Ranges,
    pub leeway: Leeway,
}

#[derive(Clone, Copy, PartialEq)]
enum Bound {
    Exactly(Const),
    AtMost(i32),
    Any,
}

/// What a kernel's launches have been like.
pub struct History {
    uniforms: Vec<Seen>,
    /// Each buffer that is only read and gives indices, with an extent that they count in.
    index_tables: Vec<(BufferId, Operand)>,
    contents: Contents,
}

struct Seen {
    role: Role,
    /// Its first few distinct values.
    values: Vec<Const>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Scalar,
    /// The count, or a first extent.
    Length,
    /// A table's later extent, which fixes its layout and so is always a constant.
    Width,
}

impl History {
    pub fn new(kernel: &Kernel) -> History {
        let widths = || kernel.buffers.values().flat_map(|buffer| &buffer.extents[1..]);
        let uniforms = kernel.uniforms.iter().map(|uniform| {
            let role = match kernel.is_size(uniform) {
                true if widths().any(|&extent| extent == uniform.value.into()) => Role::Width,
                true => Role::Length,
                false => Role::Scalar,
            };
            Seen { role, values: Vec::new() }
        });
        History {
            uniforms: uniforms.collect(),
            index_tables: index_tables(kernel),
            contents: Contents::new(kernel),
        }
    }

    /// Notes a launch, and returns all that is true of it.
    pub fn observe(
        &mut self,
        kernel: &Kernel,
        launch: &Launch,
        residency: &mut Residency,
    ) -> Premises {
        for (seen, value) in self.uniforms.iter_mut().zip(launch.uniforms) {
            if seen.values.len() <= EXACT_SIZES && !seen.values.contains(value) {
                seen.values.push(*value);
            }
        }
        let in_bounds = self.index_tables.iter().map(|&(table, extent)| {
            let extent = kernel.size(extent, launch.uniforms) as i64;
            let range = residency.range(array_of(launch, table).id())?;
            (range.min >= 0 && range.max < extent).then_some(extent)
        });
        let uniforms = launch.uniforms.iter().copied().map(Bound::Exactly).collect();
        let in_bounds = in_bounds.collect();
        let those = |test: fn(&Residency, ArrayId) -> bool| {
            kernel.buffers.keys().filter(|&id| test(residency, array_of(launch, id).id())).collect()
        };
        let (private, unshared) = (those(Residency::is_private), those(Residency::is_unshared));
        let leeway =
            Leeway { private, unshared, elements: self.contents.elements(launch, residency) };
        Premises { uniforms, in_bounds, ranges: self.contents.ranges(launch, residency), leeway }
    }

    /// Gives up the scalars that have changed, and at `-O0` all of them and the arrays' contents.
    pub fn open_scalars(&self, mut premises: Premises, level: OptLevel) -> Premises {
        if level == OptLevel::O0 {
            (premises.ranges, premises.leeway) = Default::default();
        }
        for (seen, bound) in self.uniforms.iter().zip(&mut premises.uniforms) {
            if seen.role == Role::Scalar && (level == OptLevel::O0 || seen.values.len() > 1) {
                *bound = Bound::Any;
            }
        }
        premises
    }

    /// Rounds the sizes that keep changing, if any do, up to a power of two of passes.
    pub fn open_sizes(&self, kernel: &Kernel, premises: &Premises, pes: u32) -> Option<Premises> {
        let is_open = |seen: &Seen| seen.role == Role::Length && seen.values.len() > EXACT_SIZES;
        let fixed_length = |extent: Operand| {
            let Some(at) =
                kernel.uniforms.iter().position(|uniform| extent == uniform.value.into())
            else {
                return extent.as_const();
            };
            premises.uniforms[at].exact().filter(|_| !is_open(&self.uniforms[at]))
        };
        let mut open =
            Premises { in_bounds: vec![None; self.index_tables.len()], ..premises.clone() };
        for (_, bound) in
            self.uniforms.iter().zip(&mut open.uniforms).filter(|(seen, _)| is_open(seen))
        {
            let size = bound.exact()?.bits();
            let passes = (size as u64).div_ceil(pes.into()).next_power_of_two() as i64;
            // A count that stays within an array spares the checks on that array's indices.
            let lengths =
                kernel.buffers.values().filter_map(|buffer| fixed_length(buffer.extents[0]));
            let limits = lengths.map(Const::bits).filter(|&length| length >= size);
            let most = limits.chain([i32::MAX.into()]).fold(passes * i64::from(pes), i64::min);
            *bound = Bound::AtMost(most as i32);
        }
        (open.uniforms != premises.uniforms).then_some(open)
    }

    /// The kernel with the premises written into it, their ranges widened; a bound for each uniform
    /// that is left; and bounds on what it stores.
    pub fn specialise(
        &mut self,
        kernel: &Kernel,
        premises: &mut Premises,
    ) -> (Kernel, Vec<Const>, Ranges) {
        let known: Vec<Option<Const>> =
            premises.uniforms.iter().map(|bound| bound.exact()).collect();
        let mut kernel = kernel.pinned(&known);
        for (&(table, _), extent) in self.index_tables.iter().zip(&premises.in_bounds) {
            let buffer = &mut kernel.buffers[table];
            let so_far = buffer.initial_range.unwrap_or(Range::of_scalar(buffer.element));
            if let Some(extent) = extent {
                buffer.initial_range = so_far.intersection(Range { min: 0, max: extent - 1 });
            }
        }
        let [ranges, stored] = self.contents.widen(&mut kernel, &premises.ranges);
        premises.ranges = ranges;
        let bounds = premises.uniforms.iter().map(|&bound| match bound {
            Bound::Exactly(value) => value,
            Bound::AtMost(most) => Const::I32(most),
            Bound::Any => Const::I32(i32::MAX),
        });
        (kernel, bounds.collect(), stored)
    }
}

impl Premises {
    /// Whether all this follows from what has been observed of a launch.
    pub fn follow_from(&self, observed: &Premises) -> bool {
        let mut uniforms = self.uniforms.iter().zip(&observed.uniforms);
        let mut tables = self.in_bounds.iter().zip(&observed.in_bounds);
        uniforms.all(|(&ours, &theirs)| ours.admits(theirs))
            && contents::admit(&self.ranges, &observed.ranges)
            && self.leeway.is_within(&observed.leeway)
            && tables.all(|(ours, theirs)| ours.is_none() || ours == theirs)
    }
}

impl Bound {
    fn exact(self) -> Option<Const> {
        if let Bound::Exactly(value) = self { Some(value) } else { None }
    }

    fn admits(self, observed: Bound) -> bool {
        match self {
            Bound::Exactly(_) => self == observed,
            Bound::AtMost(most) => observed.exact().is_some_and(|size| size.bits() <= most.into()),
            Bound::Any => true,
        }
    }
}

/// If such a table is in bounds, its check goes, and with it often the only reason to load it.
fn index_tables(kernel: &Kernel) -> Vec<(BufferId, Operand)> {
    let usage = kernel.usage();
    let mut loaded_from = FxHashMap::default();
    let mut tables = Vec::new();
    kernel.body.root.walk(&mut |stmt| {
        let StmtKind::Op(result, op) = &stmt.kind else { return };
        let Some(element) = op.element() else { return };
        for (index, &extent) in element.indices.iter().zip(&kernel.buffers[element.buffer].extents)
        {
            let found = loaded_from.get(index).map(|&table| (table, extent));
            tables.extend(found.filter(|found| !tables.contains(found)));
        }
        if let (Some(value), KernelOp::Load(_)) = (result, op)
            && !usage[element.buffer].writes()
        {
            loaded_from.insert(Operand::Value(*value), element.buffer);
        }
    });
    tables
}
