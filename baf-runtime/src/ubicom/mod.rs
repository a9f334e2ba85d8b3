//! Ubicom, the hybrid mode's accelerator: it compiles kernels for the UbiChip, keeps their arrays
//! in its SRAM, and does the envelope's work around each launch.

mod device;
mod gathers;
mod premises;
mod residency;
mod space;
#[cfg(test)]
mod tests;
mod variants;
mod watch;

use std::sync::Arc;

use cranelift_entity::EntityRef;
use jubi_ir::{BufferId, Const, Diagnostic, Kernel, OptLevel};
use ubi_asm::Chip;
use ubichip_sim::Counters;

use crate::accelerator::{Accelerator, Figure, KernelId, Launch, LaunchError, Memory, Statistics};
use crate::array::{Array, ArrayId};
use device::{Device, Job};
use residency::Residency;
use variants::Loaded;
pub use watch::{SharedWatcher, Watched, Watcher};

pub struct Ubicom {
    chip: Chip,
    level: OptLevel,
    kernels: Vec<Loaded>,
    device: Device,
    residency: Residency,
    /// The launch that was sent last, whose totals are still in the SRAM.
    last: Option<(KernelId, Job)>,
    watcher: Option<SharedWatcher>,
}

impl Ubicom {
    /// A run that takes the chip more than `max_cycles` in all is stopped.
    pub fn new(chip: Chip, level: OptLevel, max_cycles: Option<u64>) -> Ubicom {
        let (device, residency) = (Device::new(&chip, max_cycles), Residency::new(&chip));
        Ubicom { chip, level, kernels: Vec::new(), device, residency, last: None, watcher: None }
    }

    /// Results and counts stay the same, but the simulator is several times slower.
    pub fn watched_by(self, watcher: SharedWatcher) -> Ubicom {
        Ubicom { watcher: Some(watcher), ..self }
    }
}

impl Accelerator for Ubicom {
    fn memory(&self) -> Memory {
        Memory::Separate
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        jubi_compiler::check_integers_only(kernel)?;
        self.kernels.push(Loaded::new(kernel.clone(), self.level));
        Ok(KernelId(self.kernels.len() - 1))
    }

    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError> {
        self.device.wait()?;
        let (machine, residency) = (self.device.machine(), &mut self.residency);
        residency.track(launch.arrays);
        let loaded = &mut self.kernels[launch.kernel.0];
        let variant =
            loaded.variant(&launch, residency, &self.chip).map_err(LaunchError::Refused)?;
        let compiled = Arc::clone(&variant.compiled);

        let addresses = residency.place(machine, variant.frame, &compiled, launch.arrays);
        variant.gathers.refresh(machine, residency, variant.frame, &compiled, &launch, &addresses);
        let envelope = &compiled.envelope;
        let totals = envelope.totals.values().map(|&id| Some(id)).zip(launch.totals);
        for (id, value) in totals.chain(envelope.uniforms.iter().copied().zip(launch.uniforms)) {
            if let Some(id) = id {
                machine.write(addresses[id], &compiled.variables[id].shape, [value.bits()]);
            }
        }
        for ((_, usage), array) in envelope.buffers.iter().zip(launch.arrays) {
            if usage.writes() {
                residency.note_written(array.id());
            }
        }

        let job = variant.job(machine, addresses);
        self.last = Some((launch.kernel, job.clone()));
        let Some(watcher) = &self.watcher else {
            self.device.start(job);
            return Ok(());
        };
        let (id, kernel, compiled, executable) =
            (launch.kernel, &loaded.kernel, &job.compiled, &*job.executable);
        let run = Watched { id, kernel, compiled, executable, chip: 0, first_iteration: 0 };
        let watcher = &mut *watcher.lock().expect("the watcher does not panic");
        job.run(machine, Some((watcher, run)))
    }

    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError> {
        self.device.wait()?;
        let Some((kernel, job)) = &self.last else { return Ok(()) };
        let declared = self.kernels[kernel.0].kernel.totals.values();
        for ((total, &id), value) in declared.zip(job.compiled.envelope.totals.values()).zip(totals)
        {
            let (address, shape) =
                (job.executable.addresses()[id], &job.compiled.variables[id].shape);
            *value =
                Const::from_element(total.scalar, self.device.machine().read(address, shape)[0]);
        }
        Ok(())
    }

    fn fetch(&mut self, array: &Array) {
        self.residency.fetch(self.device.machine(), array.id());
    }

    fn forget(&mut self, array: ArrayId) {
        self.residency.forget(array);
    }

    fn statistics(&self) -> Statistics {
        let mut figures = chip_statistics(&self.chip, self.device.counters());
        let compilations = self.kernels.iter().map(|kernel| kernel.compilations).sum();
        figures.insert("chip.compilations", Figure::Count(compilations));
        let compile_s = self.kernels.iter().map(|kernel| kernel.compile_time.as_secs_f64()).sum();
        figures.insert("chip.compile_s", Figure::Measure(compile_s));
        figures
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
