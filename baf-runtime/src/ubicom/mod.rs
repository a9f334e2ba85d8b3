//! Ubicom, the hybrid mode's accelerator: it compiles kernels for the UbiChip, keeps their arrays
//! in its SRAM, and does the envelope's work around each launch.

mod contents;
mod copies;
mod device;
mod fleet;
mod gathers;
mod job;
mod premises;
mod residency;
mod space;
#[cfg(test)]
mod tests;
mod variants;
mod watch;

use std::sync::Arc;

use cranelift_entity::EntityRef;
use jubi_compiler::Compiled;
use jubi_ir::{BufferId, Const, Diagnostic, Kernel, OptLevel};
use ubi_asm::Chip;
use ubichip_sim::{Board, Counters};

use crate::accelerator::{Accelerator, Figure, KernelId, Launch, LaunchError, Memory, Statistics};
use crate::array::{Array, ArrayId};
use copies::merge;
use device::Device;
pub use fleet::Fleet;
use gathers::Arguments;
pub use job::raised_fault;
use job::{Driver, Job};
use residency::Residency;
use variants::Loaded;
pub use watch::{SharedWatcher, Watched, Watcher};

/// How many chips share each launch, and how many threads may simulate them.
#[derive(Clone, Copy, Debug)]
pub struct Chips {
    pub count: u32,
    pub threads: usize,
}

impl Chips {
    pub const ONE: Chips = Chips { count: 1, threads: 1 };
}

pub struct Ubicom {
    chip: Chip,
    chips: u32,
    level: OptLevel,
    max_cycles: Option<u64>,
    kernels: Vec<Loaded>,
    device: Device,
    residency: Residency,
    /// The launch that was sent last, whose totals are still in the SRAMs, and what those were.
    last: Option<(KernelId, Job, Vec<Const>)>,
    watcher: Option<SharedWatcher>,
}

impl Ubicom {
    /// A run that takes the chip more than `max_cycles` in all is stopped.
    pub fn new(chip: Chip, level: OptLevel, max_cycles: Option<u64>) -> Ubicom {
        let (device, residency) =
            (Device::new(&chip, Chips::ONE, max_cycles), Residency::new(&chip));
        let (kernels, last, watcher) = Default::default();
        Ubicom { chip, chips: 1, level, max_cycles, kernels, device, residency, last, watcher }
    }

    pub fn on_chips(self, chips: Chips) -> Ubicom {
        assert!(self.kernels.is_empty(), "the chips are chosen before any kernel is loaded");
        let device = Device::new(&self.chip, chips, self.max_cycles);
        Ubicom { chips: chips.count, device, ..self }
    }

    /// About what costs the chip a great deal, in the kernels that have been launched.
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.kernels.iter().flat_map(Loaded::warnings)
    }

    /// Results and counts stay the same, but the simulator is several times slower.
    pub fn watched_by(mut self, watcher: SharedWatcher) -> Ubicom {
        self.residency.may_pack = !watcher.lock().expect("it has not run yet").reads_elements();
        Ubicom { watcher: Some(watcher), ..self }
    }

    fn add(&mut self, kernel: Kernel) -> KernelId {
        self.kernels.push(Loaded::new(kernel, self.level, self.chips));
        KernelId(self.kernels.len() - 1)
    }
}

impl Accelerator for Ubicom {
    fn memory(&self) -> Memory {
        Memory::Separate
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        jubi_compiler::check_integers_only(kernel)?;
        Ok(self.add(kernel.clone()))
    }

    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError> {
        self.device.wait()?;
        let (board, residency) = (self.device.board(), &mut self.residency);
        residency.track(&launch);
        let loaded = &mut self.kernels[launch.kernel.0];
        let count = loaded.kernel.size(loaded.kernel.count, launch.uniforms) as u32;
        let variant =
            loaded.variant(&launch, residency, &self.chip).map_err(LaunchError::Refused)?;
        let compiled = Arc::clone(&variant.compiled);

        let sharing = &compiled.envelope.sharing;
        let uniforms = |chip| sharing.uniforms(chip, count, launch.uniforms);
        let arguments = Arguments {
            arrays: sharing.holdings.values().map(|held| array_of(&launch, held.buffer)).collect(),
            uniforms: (0..board.chips().len()).map(uniforms).collect(),
        };
        let addresses = residency.place(board, variant.frame, &compiled, &arguments.arrays);
        variant.gathers.refresh(board, residency, variant.frame, &compiled, &arguments, &addresses);
        send_scalars(board, &compiled, &addresses, &launch, &arguments);
        for ((id, &usage), array) in compiled.envelope.buffers.iter().zip(&arguments.arrays) {
            if usage.writes() {
                let stored = variant.stored[sharing.holdings[id].buffer];
                residency.note_written(array.id(), usage, stored);
            }
        }

        let job = variant.job(board, addresses);
        self.last = Some((launch.kernel, job.clone(), launch.totals.to_vec()));
        let Some(watcher) = &self.watcher else {
            self.device.start(job);
            return Ok(());
        };
        let (id, kernel, compiled, executable) =
            (launch.kernel, &loaded.kernel, &job.compiled, &*job.executable);
        let run = Watched { id, kernel, compiled, executable, chip: 0, first_iteration: 0 };
        let watcher = &mut *watcher.lock().expect("the watcher does not panic");
        job.run(board, Driver::Watcher(watcher, run))
    }

    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError> {
        self.device.wait()?;
        let Some((kernel, job, before)) = &self.last else { return Ok(()) };
        let declared = self.kernels[kernel.0].kernel.totals.iter();
        for (((id, total), before), value) in declared.zip(before).zip(totals) {
            let id = job.compiled.envelope.totals[id];
            let (address, shape) =
                (job.executable.addresses()[id], &job.compiled.variables[id].shape);
            let parts =
                self.device.board().chips_mut().iter_mut().map(|chip| chip.read(address, shape));
            *value = Const::from_element(
                total.scalar,
                merge(Some(total.reduce), &[before.bits()], parts)[0],
            );
        }
        Ok(())
    }

    fn fetch(&mut self, array: &Array) -> Result<(), LaunchError> {
        self.residency.fetch(self.device.board(), array.id());
        Ok(())
    }

    fn forget(&mut self, array: ArrayId) {
        self.residency.forget(array);
    }

    fn statistics(&self) -> Statistics {
        let mut figures = chip_statistics(&self.chip, self.device.counters());
        figures.insert("chip.sram_words", Figure::Count(self.residency.peak_words().into()));
        let compilations = self.kernels.iter().map(|kernel| kernel.compilations).sum();
        figures.insert("chip.compilations", Figure::Count(compilations));
        let compile_s = self.kernels.iter().map(|kernel| kernel.compile_time.as_secs_f64()).sum();
        figures.insert("chip.compile_s", Figure::Measure(compile_s));
        figures
    }
}

/// The launch's totals and uniforms go to all chips at once, and then each chip's own uniforms.
fn send_scalars(
    board: &mut Board,
    compiled: &Compiled,
    addresses: &[u32],
    launch: &Launch,
    arguments: &Arguments,
) {
    let (envelope, common) = (&compiled.envelope, launch.totals.len() + launch.uniforms.len());
    for (chip, machine) in board.chips_mut().iter_mut().enumerate() {
        let variables =
            envelope.totals.values().map(|&id| Some(id)).chain(envelope.uniforms.iter().copied());
        let scalars = variables.zip(launch.totals.iter().chain(&arguments.uniforms[chip]));
        for (position, (id, value)) in scalars.enumerate() {
            let Some(id) = id else { continue };
            let shape = &compiled.variables[id].shape;
            shape.write(&mut machine.memory_mut()[addresses[id] as usize..], [value.bits()]);
            if chip == 0 || position >= common {
                machine.count_transfer(shape.element.words().into());
            }
        }
    }
}

pub fn chip_statistics(chip: &Chip, counters: Counters) -> Statistics {
    let seconds = chip.seconds(counters.cycles + counters.link_cycles);
    Statistics::from([
        ("chip.cycles", Figure::Count(counters.cycles)),
        ("chip.instructions", Figure::Count(counters.instructions)),
        ("chip.memory_cycles", Figure::Count(counters.memory_cycles)),
        ("chip.link_cycles", Figure::Count(counters.link_cycles)),
        ("chip.launches", Figure::Count(counters.launches)),
        ("chip.seconds", Figure::Measure(seconds)),
    ])
}

fn array_of<'a>(launch: &Launch<'a>, buffer: BufferId) -> &'a Array {
    &launch.arrays[buffer.index()]
}
