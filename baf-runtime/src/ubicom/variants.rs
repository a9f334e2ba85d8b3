//! A kernel's compiled forms, each linked for the places that its arrays have had.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jubi_compiler::{Compiled, compile_with};
use jubi_ir::{Diagnostic, Kernel, OptLevel};
use ubi_asm::{Chip, Image};
use ubichip_sim::{Board, Executable};

use super::contents::Ranges;
use super::gathers::Gathers;
use super::job::Job;
use super::premises::{History, Premises};
use super::residency::{FrameId, Residency};
use crate::accelerator::Launch;

const MOST_VARIANTS: usize = 32;
/// How many placings of its arrays a variant stays linked for.
const MOST_LINKS: usize = 16;
/// The 16-bit words of one instruction.
const INSTRUCTION_WORDS: u64 = 4;

pub struct Loaded {
    pub kernel: Kernel,
    pub compilations: u64,
    pub compile_time: Duration,
    level: OptLevel,
    chips: u32,
    history: History,
    /// The most recently used is last.
    variants: Vec<Variant>,
}

pub struct Variant {
    premises: Premises,
    pub compiled: Arc<Compiled>,
    /// Bounds on what it stores.
    pub stored: Ranges,
    pub frame: FrameId,
    pub gathers: Gathers,
    image: Image,
    /// The most recently linked is last.
    jobs: Vec<Job>,
}

impl Loaded {
    pub fn new(kernel: Kernel, level: OptLevel, chips: u32) -> Loaded {
        let (history, compile_time) = (History::new(&kernel), Duration::ZERO);
        Loaded {
            kernel,
            compilations: 0,
            compile_time,
            level,
            chips,
            history,
            variants: Vec::new(),
        }
    }

    /// Those of the form that ran last.
    pub fn warnings(&self) -> &[Diagnostic] {
        self.variants.last().map_or(&[], |variant| &variant.compiled.warnings)
    }

    /// The form in which to run a launch, compiled now if need be.
    pub fn variant(
        &mut self,
        launch: &Launch,
        residency: &mut Residency,
        chip: &Chip,
    ) -> Result<&mut Variant, Vec<Diagnostic>> {
        let observed = self.history.observe(&self.kernel, launch, residency);
        match self.variants.iter().rposition(|known| known.premises.follow_from(&observed)) {
            Some(at) => self.variants[at..].rotate_left(1),
            None => self.add_variant(observed, residency, chip)?,
        }
        Ok(self.variants.last_mut().expect("it has just been put there"))
    }

    fn add_variant(
        &mut self,
        observed: Premises,
        residency: &mut Residency,
        chip: &Chip,
    ) -> Result<(), Vec<Diagnostic>> {
        let start = Instant::now();
        let exact = self.history.open_scalars(observed, self.level);
        let open = self.history.open_sizes(&self.kernel, &exact, chip.pes * self.chips);
        let mut compile = |mut premises: Premises| {
            let (kernel, bounds, stored) = self.history.specialise(&self.kernel, &mut premises);
            compile_with(&kernel, &bounds, &premises.leeway, chip, self.chips, self.level)
                .map(|compiled| (premises, compiled, stored))
        };
        // The rounded sizes may not fit the SRAM although the true ones do.
        let open = open.map(&mut compile).filter(Result::is_ok);
        let (mut premises, compiled, stored) = open.unwrap_or_else(|| compile(exact))?;
        premises.leeway = compiled.envelope.taken.clone();

        if self.variants.len() == MOST_VARIANTS {
            residency.drop_frame(self.variants.remove(0).frame);
        }
        self.variants.push(Variant {
            premises,
            image: assemble(&self.kernel.name, &compiled, chip),
            compiled: Arc::new(compiled),
            stored,
            frame: residency.new_frame(),
            gathers: Gathers::default(),
            jobs: Vec::new(),
        });
        self.compilations += 1;
        self.compile_time += start.elapsed();
        Ok(())
    }
}

impl Variant {
    /// The code, linked for variables at these addresses. A new link is sent to the chip.
    pub fn job(&mut self, board: &mut Board, addresses: Vec<u32>) -> Job {
        if let Some(job) = self.jobs.iter().find(|job| job.executable.addresses() == addresses) {
            return job.clone();
        }
        board.count_broadcast(INSTRUCTION_WORDS * self.compiled.spans().count() as u64);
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
