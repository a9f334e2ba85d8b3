//! A kernel's compiled forms. Each is for given sizes, until the sizes turn out to keep changing;
//! then each is for all sizes up to a power of two.

use std::sync::Arc;

use jubi_compiler::{Compiled, compile_bounded};
use jubi_ir::{BufferId, Const, Kernel, KernelOp, Operand, OptLevel, Range, StmtKind};
use rustc_hash::FxHashMap;
use ubi_asm::{Chip, Image};
use ubichip_sim::{Executable, Machine};

use super::array_of;
use super::device::Job;
use super::gathers::Gathers;
use super::residency::{FrameId, Residency};
use crate::accelerator::{Launch, LaunchError};

/// How many compilations a kernel gets before the sizes that have changed are left open.
const EXACT_VARIANTS: u64 = 3;
const MOST_VARIANTS: usize = 32;
/// How many placings of its arrays a variant stays linked for.
const MOST_LINKS: usize = 16;
/// The 16-bit words of one instruction.
const INSTRUCTION_WORDS: u64 = 4;

pub struct Loaded {
    pub kernel: Kernel,
    pub compilations: u64,
    /// The uniforms that give sizes.
    sizes: Vec<Size>,
    /// Each buffer that is only read and gives indices, with an extent that they count in.
    index_tables: Vec<(BufferId, Operand)>,
    /// The most recently used is last.
    variants: Vec<Variant>,
}

struct Size {
    uniform: usize,
    /// A table's later extents fix its layout, so they cannot be left open.
    is_rigid: bool,
    first: Option<i64>,
    has_changed: bool,
}

/// What a variant takes for granted.
#[derive(PartialEq)]
struct Premises {
    sizes: Vec<Bound>,
    /// For each index table, the extent that all its elements lie below, if they do.
    in_bounds: Vec<Option<i64>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Bound {
    Exactly(i64),
    AtMost(i64),
}

pub struct Variant {
    premises: Premises,
    pub compiled: Arc<Compiled>,
    pub frame: FrameId,
    pub gathers: Gathers,
    image: Image,
    /// The most recently linked is last.
    jobs: Vec<Job>,
}

impl Loaded {
    pub fn new(kernel: Kernel) -> Loaded {
        let later_extents = || kernel.buffers.values().flat_map(|buffer| &buffer.extents[1..]);
        let sizes =
            kernel.uniforms.iter().enumerate().filter(|(_, uniform)| kernel.is_size(uniform));
        let sizes = sizes.map(|(position, uniform)| Size {
            uniform: position,
            is_rigid: later_extents().any(|&extent| extent == uniform.value.into()),
            first: None,
            has_changed: false,
        });
        let (sizes, index_tables) = (sizes.collect(), index_tables(&kernel));
        Loaded { kernel, compilations: 0, sizes, index_tables, variants: Vec::new() }
    }

    /// The form in which to run a launch, compiled now if need be.
    pub fn variant(
        &mut self,
        launch: &Launch,
        residency: &mut Residency,
        machine: &Machine,
        level: OptLevel,
    ) -> Result<&mut Variant, LaunchError> {
        let exact = self.exact_premises(launch, residency);
        if let Some(at) = self.variants.iter().rposition(|known| known.premises.cover(&exact)) {
            self.variants[at..].rotate_left(1);
        } else {
            let chip = machine.chip();
            // The rounded sizes may not fit the SRAM although the true ones do.
            let open = self.open_premises(&exact, launch, chip);
            let open =
                open.and_then(|open| self.compile(open, launch, residency, chip, level).ok());
            let variant =
                open.map_or_else(|| self.compile(exact, launch, residency, chip, level), Ok)?;
            self.compilations += 1;
            if self.variants.len() == MOST_VARIANTS {
                residency.drop_frame(self.variants.remove(0).frame);
            }
            self.variants.push(variant);
        }
        Ok(self.variants.last_mut().expect("it has just been put there"))
    }

    fn exact_premises(&mut self, launch: &Launch, residency: &mut Residency) -> Premises {
        let sizes = self.sizes.iter_mut().map(|size| {
            let value = launch.uniforms[size.uniform].bits();
            size.has_changed |= *size.first.get_or_insert(value) != value;
            Bound::Exactly(value)
        });
        let in_bounds = self.index_tables.iter().map(|&(table, extent)| {
            let extent = self.kernel.size(extent, launch.uniforms) as i64;
            let range = residency.range(array_of(launch, table).id())?;
            (range.min >= 0 && range.max < extent).then_some(extent)
        });
        Premises { sizes: sizes.collect(), in_bounds: in_bounds.collect() }
    }

    fn open_premises(&self, exact: &Premises, launch: &Launch, chip: &Chip) -> Option<Premises> {
        let is_open = |size: &Size| size.has_changed && !size.is_rigid;
        if self.compilations < EXACT_VARIANTS || !self.sizes.iter().any(is_open) {
            return None;
        }
        let open = self.sizes.iter().filter(|size| is_open(size));
        let open: Vec<Operand> =
            open.map(|size| self.kernel.uniforms[size.uniform].value.into()).collect();
        let firsts = self.kernel.buffers.values().map(|buffer| buffer.extents[0]);
        let fixed = firsts.filter(|first| !open.contains(first));
        let lengths: Vec<i64> =
            fixed.map(|first| self.kernel.size(first, launch.uniforms) as i64).collect();
        let sizes = self.sizes.iter().zip(&exact.sizes).map(|(size, &exact)| {
            let value = launch.uniforms[size.uniform].bits();
            let passes = (value as u64).div_ceil(chip.pes.into()).next_power_of_two() as i64;
            let rounded = (passes * i64::from(chip.pes)).min(i32::MAX.into());
            // A count that stays within an array spares the checks on that array's indices.
            let bound =
                lengths.iter().copied().filter(|&length| length >= value).fold(rounded, i64::min);
            if is_open(size) { Bound::AtMost(bound) } else { exact }
        });
        Some(Premises { sizes: sizes.collect(), in_bounds: vec![None; exact.in_bounds.len()] })
    }

    fn compile(
        &self,
        premises: Premises,
        launch: &Launch,
        residency: &mut Residency,
        chip: &Chip,
        level: OptLevel,
    ) -> Result<Variant, LaunchError> {
        let (mut known, mut bounds) = (vec![None; launch.uniforms.len()], launch.uniforms.to_vec());
        for (size, &bound) in self.sizes.iter().zip(&premises.sizes) {
            match bound {
                Bound::Exactly(_) => known[size.uniform] = Some(launch.uniforms[size.uniform]),
                Bound::AtMost(most) => bounds[size.uniform] = Const::I32(most as i32),
            }
        }
        let mut kernel = self.kernel.pinned(&known);
        for (&(table, _), extent) in self.index_tables.iter().zip(&premises.in_bounds) {
            let buffer = &mut kernel.buffers[table];
            let so_far = buffer.initial_range.unwrap_or(Range::of_scalar(buffer.element));
            if let Some(extent) = extent {
                buffer.initial_range = so_far.intersection(Range { min: 0, max: extent - 1 });
            }
        }
        let compiled =
            compile_bounded(&kernel, &bounds, chip, level).map_err(LaunchError::Refused)?;
        let (image, frame) = (assemble(&kernel.name, &compiled, chip), residency.new_frame());
        let (compiled, gathers) = (Arc::new(compiled), Gathers::default());
        Ok(Variant { premises, compiled, frame, gathers, image, jobs: Vec::new() })
    }
}

impl Premises {
    /// Whether all this is true of a launch for which the exact premises are `launch`.
    fn cover(&self, launch: &Premises) -> bool {
        let mut sizes = self.sizes.iter().zip(&launch.sizes);
        let mut tables = self.in_bounds.iter().zip(&launch.in_bounds);
        sizes.all(|pair| match pair {
            (Bound::AtMost(most), Bound::Exactly(size)) => size <= most,
            (ours, theirs) => ours == theirs,
        }) && tables.all(|(ours, theirs)| ours.is_none() || ours == theirs)
    }
}

impl Variant {
    /// The code, linked for variables at these addresses. A new link is sent to the chip.
    pub fn job(&mut self, machine: &mut Machine, addresses: Vec<u32>) -> Job {
        if let Some(job) = self.jobs.iter().find(|job| job.executable.addresses() == addresses) {
            return job.clone();
        }
        machine.count_transfer(INSTRUCTION_WORDS * self.compiled.spans().count() as u64);
        let is_short = self.jobs.last().map(|job| Arc::clone(&job.is_short)).unwrap_or_default();
        let executable = Arc::new(Executable::placed(self.image.clone(), addresses));
        if self.jobs.len() == MOST_LINKS {
            self.jobs.remove(0);
        }
        let job = Job { compiled: Arc::clone(&self.compiled), executable, is_short };
        self.jobs.push(job.clone());
        job
    }
}

fn assemble(name: &str, compiled: &Compiled, chip: &Chip) -> Image {
    let mut program = compiled.assembly(None, None);
    program.pes = Some(compiled.envelope.pes);
    for (id, variable) in program.variables.iter_mut().enumerate() {
        if !compiled.envelope.uses(id) {
            variable.shape.extents = vec![0];
        }
    }
    program.assemble(name, chip).expect("the compiler writes valid assembly")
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
