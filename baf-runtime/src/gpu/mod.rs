//! The accelerator that is an NVIDIA GPU. Arrays stay on it, and launches queue up for it, until
//! the host wants a result.

mod copies;
#[cfg(test)]
mod tests;
mod variants;

use std::ops::Range;
use std::time::{Duration, Instant};

pub use jubi_gpu::Timing;
use jubi_gpu::cuda::{self, Arguments, MOST_TOTALS};
use jubi_gpu::{Address, Device, Error, Items};
use jubi_ir::{Const, Diagnostic, Kernel, OptLevel, Span, error};
use jubi_native::host::Access;

use crate::accelerator::*;
use crate::array::{Array, ArrayId};
use crate::primitives::{Primitive, Primitives};
use copies::Copies;
use variants::Variants;

pub struct Gpu {
    device: Device,
    level: OptLevel,
    kernels: Vec<Variants>,
    copies: Copies,
    primitives: jubi_gpu::Primitives,
    /// The latest launch that had totals, and their values before it.
    totals: Option<(KernelId, Vec<Const>)>,
    emitting: Duration,
}

impl Gpu {
    /// Fails, saying why, where there is no GPU or no compiler for it.
    pub fn open(level: OptLevel, timing: Timing) -> Result<Gpu, Vec<Diagnostic>> {
        Ok(Gpu {
            device: Device::open(timing).map_err(|error| vec![error.to_diagnostic()])?,
            level,
            kernels: Vec::new(),
            copies: Copies::default(),
            primitives: jubi_gpu::Primitives::default(),
            totals: None,
            emitting: Duration::ZERO,
        })
    }

    /// Each function's name, launches and seconds, under [`Timing::Launches`].
    pub fn function_times(&self) -> impl Iterator<Item = (&str, u64, f64)> {
        self.device.function_times()
    }

    fn launch(&mut self, launch: Launch<'_>, counts: Option<(&Array, usize)>) -> Result<(), Error> {
        let Gpu { device, copies, level, .. } = self;
        let variants = &mut self.kernels[launch.kernel.0];
        let arrays = launch.arrays.iter().zip(&variants.accesses);
        let arrays = arrays.map(|(array, &access)| copies.address(device, array, access));
        let arrays = &arrays.collect::<Result<Vec<Address>, Error>>()?;
        let count = counts.map(|(counts, index)| {
            copies.address(device, counts, Access::Read).map(|at| at + 4 * index as u64)
        });
        let count = count.transpose()?;
        if !launch.totals.is_empty() {
            self.totals = Some((launch.kernel, launch.totals.to_vec()));
        }

        let iterations = match count {
            Some(_) => variants.likely_most(launch.uniforms).min(device.width),
            None => variants.kernel.size(variants.kernel.count, launch.uniforms),
        };
        if iterations == 0 && count.is_none() && launch.totals.is_empty() {
            return Ok(());
        }
        if !variants.observe(launch, iterations, count.is_some()) {
            let start = Instant::now();
            variants.add(device, *level);
            self.emitting += start.elapsed();
        }
        let (emitted, function) = variants.current();
        let arguments = Arguments { arrays, uniforms: launch.uniforms, count };
        let words: Vec<u64> = emitted.words(arguments).collect();
        // SAFETY: the kernel checks each index against the extents of these arrays.
        unsafe { device.launch(function, emitted.grid(iterations, device.width), &words) }
    }

    fn primitive(&mut self, primitive: &Primitive<Array>) -> Result<(), Error> {
        let Gpu { device, copies, primitives, .. } = self;
        let placed = primitive.try_map(|array, access| {
            copies.address(device, array, access).map(|at| (at, array.extents()[0] as usize))
        })?;
        let items = |(array, length), (count, _)| Items { array, length, count };
        // SAFETY: the natives declare the arrays' types, and `is_well_formed` has checked the rest.
        unsafe {
            match placed {
                Primitive::Scan { values, count, sums, total } => {
                    primitives.scan(device, items(values, count), [sums.0, total.0])
                }
                Primitive::Compact { keep, count, kept, kept_count } => {
                    primitives.compact(device, items(keep, count), [kept.0, kept_count.0])
                }
                Primitive::Sort { keys, ties, count, starts, order } => {
                    let (ties, outputs) = (ties.map(|ties| ties.0), [starts.0, order.0]);
                    primitives.sort(device, items(keys, count), ties, starts.1 - 1, outputs)
                }
            }
        }
    }

    /// Queues some work, which does nothing if it fails. If memory is short, every array goes back
    /// to the host, so that only the work's own need fit.
    fn start(
        &mut self,
        span: Option<Span>,
        mut work: impl FnMut(&mut Gpu) -> Result<(), Error>,
    ) -> Result<(), LaunchError> {
        if self.device.is_alarmed() {
            self.receive(&mut [])?;
        }
        let mut outcome = work(self);
        if outcome.is_err() {
            self.receive(&mut [])?;
        }
        if let Err(Error::OutOfMemory) = outcome {
            self.primitives.free_memory();
            outcome = self.copies.evict(&mut self.device).and_then(|()| work(self));
        }
        outcome.map_err(|error| refusal(&error, span))
    }

    fn start_launch(
        &mut self,
        launch: Launch<'_>,
        counts: Option<(&Array, usize)>,
    ) -> Result<(), LaunchError> {
        let span = self.kernels[launch.kernel.0].kernel.span.opening();
        self.start(Some(span), |gpu| gpu.launch(launch, counts))
    }
}

impl Accelerator for Gpu {
    fn memory(&self) -> Memory {
        Memory::Separate
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        if kernel.totals.len() > MOST_TOTALS {
            let message = format!("on a GPU a kernel has {MOST_TOTALS} reductions at most");
            let remedy = "reduce into the elements of an array";
            return Err(vec![error("J0534", message, kernel.span.opening(), remedy)]);
        }
        self.kernels.push(Variants::new(kernel));
        Ok(KernelId(self.kernels.len() - 1))
    }

    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError> {
        self.start_launch(launch, None)
    }

    fn primitives(&mut self) -> Option<&mut dyn Primitives> {
        Some(self)
    }

    fn resident(&mut self) -> Option<&mut dyn Resident> {
        Some(self)
    }

    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError> {
        if let Some((function, report)) =
            self.device.finish().map_err(|error| refusal(&error, None))?
        {
            let emitted = self.kernels.iter().find_map(|variants| variants.named(function));
            return Err(emitted.expect("only kernels fault").fault(report).into());
        }
        let Some((kernel, before)) = self.totals.take() else { return Ok(()) };
        let declared = self.kernels[kernel.0].kernel.totals.values().zip(before);
        for ((total, (declared, before)), word) in
            totals.iter_mut().zip(declared).zip(self.device.totals())
        {
            *total = cuda::total_after(declared, before, word);
        }
        Ok(())
    }

    fn fetch(&mut self, array: &Array) -> Result<(), LaunchError> {
        self.copies.fetch(&mut self.device, array.id()).map_err(|error| refusal(&error, None))
    }

    fn forget(&mut self, array: ArrayId) {
        self.copies.forget(array);
    }

    fn statistics(&self) -> Statistics {
        let (counters, traffic) = (self.device.counters, self.copies.traffic);
        let counts = [
            ("gpu.launches", counters.launches),
            ("gpu.graphed_launches", counters.graphed_launches),
            ("gpu.round_trips", counters.round_trips),
            ("gpu.compilations", counters.compilations),
            ("gpu.cache_hits", counters.cache_hits),
            ("gpu.uploads", traffic.uploads),
            ("gpu.uploaded_bytes", traffic.uploaded_bytes),
            ("gpu.downloads", traffic.downloads),
            ("gpu.downloaded_bytes", traffic.downloaded_bytes),
        ];
        let mut all = Statistics::from(counts.map(|(name, count)| (name, Figure::Count(count))));
        let compiling = counters.compiling + self.emitting;
        all.insert("gpu.compile_s", Figure::Measure(compiling.as_secs_f64()));
        all.insert("gpu.busy_s", Figure::Measure(self.device.busy_s()));
        all
    }
}

impl Primitives for Gpu {
    fn apply(&mut self, primitive: &Primitive<Array>) -> Result<(), LaunchError> {
        self.start(None, |gpu| gpu.primitive(primitive))
    }
}

impl Resident for Gpu {
    fn send_counted(
        &mut self,
        launch: Launch<'_>,
        counts: &Array,
        index: usize,
    ) -> Result<(), LaunchError> {
        self.start_launch(launch, Some((counts, index)))
    }

    fn copy(
        &mut self,
        from: &Array,
        elements: Range<usize>,
        to: &Array,
        start: usize,
    ) -> Result<(), LaunchError> {
        let bytes = |elements: usize| (elements * from.element().bytes()) as u64;
        self.start(None, |Gpu { device, copies, primitives, .. }| {
            let from = copies.address(device, from, Access::Read)? + bytes(elements.start);
            let to = copies.address(device, to, Access::Write)? + bytes(start);
            // SAFETY: the ranges are within two arrays.
            unsafe { primitives.copy(device, [from, to], bytes(elements.len())) }
        })
    }
}

fn refusal(error: &Error, span: Option<Span>) -> LaunchError {
    let place = span.map(|span| span.label("at this launch"));
    LaunchError::Refused(vec![error.to_diagnostic().with_labels_iter(place)])
}
