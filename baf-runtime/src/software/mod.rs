//! The accelerator that is the host itself: kernels run as vector code on its cores.

mod copies;
mod pace;
mod pins;
mod spread;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jubi_ir::{Const, Diagnostic, Fault, Kernel, OptLevel, Reduce};
use jubi_native::SharedCode;
use jubi_native::vector::{Frame, LowestFault, Vectorised, Width};

use crate::accelerator::*;
use crate::array::{Array, ArrayId};
use crate::pool::Pool;
use crate::primitives::{Items, Primitive, Primitives};
use copies::Spares;
use pace::{Pace, Tempo};
use pins::Pins;
use spread::Spread;

pub struct Software {
    threads: usize,
    level: OptLevel,
    width: Width,
    kernels: Vec<Loaded>,
    shared: SharedCode,
    pool: Pool,
    spares: Spares,
    tempo: Tempo,
    epoch: Instant,
    /// Holds the last launch's totals until they are received.
    frame: Frame,
    counts: Counts,
}

struct Loaded {
    kernel: Kernel,
    /// The position of each buffer that it updates, and how.
    updates: Vec<(usize, Reduce)>,
    /// The position of the uniform for the count, unless that is a constant.
    count: Option<usize>,
    pins: Pins,
    /// For the uniforms that are pinned now.
    code: Option<Arc<Vectorised>>,
    pace: Pace,
}

#[derive(Default)]
struct Counts {
    launches: u64,
    spread_launches: u64,
    compilations: u64,
    compiling: Duration,
}

/// The widest vectors that the processor has and `JUBIC_VECTOR_BITS` allows.
fn chosen_width() -> Width {
    let most = std::env::var("JUBIC_VECTOR_BITS").ok().and_then(|bits| bits.parse().ok());
    Width::at_most(most.unwrap_or(usize::MAX))
}

impl Software {
    /// No thread starts until a launch can use it.
    pub fn new(threads: usize, level: OptLevel) -> Software {
        Software::sharing(SharedCode::default(), threads, level)
    }

    pub fn sharing(shared: SharedCode, threads: usize, level: OptLevel) -> Software {
        Software {
            threads: threads.max(1),
            level,
            width: chosen_width(),
            kernels: Vec::new(),
            shared,
            pool: Pool::default(),
            spares: Spares::default(),
            tempo: Tempo::default(),
            epoch: Instant::now(),
            frame: Frame::default(),
            counts: Counts::default(),
        }
    }

    /// Runs those of these iterations that the launch has.
    pub(crate) fn run(
        &mut self,
        launch: Launch<'_>,
        iterations: Range<usize>,
    ) -> Result<(), Fault> {
        self.launch(launch, iterations, None)
    }

    pub(crate) fn sort(&mut self, items: Items, starts: &mut [i32], order: &mut [i32]) {
        items.sort(starts, order, &mut self.pool, self.threads);
    }

    /// Runs on as many threads as will gain, or on `threads` if that is given.
    fn launch(
        &mut self,
        launch: Launch<'_>,
        iterations: Range<usize>,
        threads: Option<usize>,
    ) -> Result<(), Fault> {
        let Software { kernels, frame, counts, .. } = self;
        let Loaded { kernel, updates, count, pins, code, pace } = &mut kernels[launch.kernel.0];
        counts.launches += 1;
        frame.totals.clear();
        if !launch.totals.is_empty() {
            frame.totals.extend(launch.totals);
        }
        let all = match *count {
            Some(position) => launch.uniforms[position].bits() as usize,
            None => kernel.size(kernel.count, &[]),
        };
        let iterations = iterations.start..iterations.end.min(all);
        let count = iterations.len();
        if count == 0 {
            return Ok(());
        }
        frame.arguments.clear();
        frame.arguments.extend(launch.uniforms.iter().map(|uniform| uniform.bits()));
        frame.arguments.extend(launch.arrays.iter().map(|array| array.data() as i64));

        if pins.observe(kernel, &frame.arguments) {
            *code = None;
        }
        if !code.as_ref().is_some_and(|code| code.is_compiled_for(all)) {
            let start = Instant::now();
            code.get_or_insert_with(|| {
                counts.compilations += 1;
                self.shared.vectorised(pins.apply(kernel), self.level, self.width)
            })
            .compile_for(all);
            counts.compiling += start.elapsed();
        }
        let code = code.as_ref().expect("it has just been compiled");

        // SAFETY: the arguments are the launch's, whose arrays are as `Array::data` promises.
        let alone = |frame| unsafe { code.run(frame, iterations.clone(), &LowestFault::default()) };
        let most = self.threads.min(count.div_ceil(code.lanes()));
        if most == 1 || threads.is_none() && pace.is_brief(count) {
            return alone(frame);
        }
        let spread = Spread {
            kernel,
            code,
            iterations: iterations.clone(),
            arrays: launch.arrays,
            updates,
            spares: &self.spares,
        };
        let threads = threads
            .unwrap_or_else(|| pace.threads(count, spread.copied_bytes(), most, &self.tempo));
        let start = self.epoch.elapsed();
        let busiest = if threads == 1 {
            alone(frame).map(|()| None)?
        } else {
            counts.spread_launches += 1;
            Some(spread.run(&mut self.pool, threads, frame)?)
        };
        let end = self.epoch.elapsed();
        let (iterations, busy) = busiest.unwrap_or((count, end - start));
        pace.measure(iterations, busy);
        let progress = (end.saturating_sub(counts.compiling), counts.launches);
        pace.compare(count, end - start, &mut self.tempo, progress);
        Ok(())
    }
}

impl Primitives for Software {
    fn apply(&mut self, primitive: &Primitive<Array>) -> Result<(), LaunchError> {
        primitive.run_on_cores(&mut self.pool, self.threads);
        Ok(())
    }
}

impl Accelerator for Software {
    fn memory(&self) -> Memory {
        Memory::Shared
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        let usage = kernel.usage();
        let updates = usage.values().enumerate().filter_map(|(k, usage)| Some((k, usage.updates?)));
        self.kernels.push(Loaded {
            kernel: kernel.clone(),
            updates: updates.collect(),
            count: kernel.uniforms.iter().position(|it| kernel.count == it.value.into()),
            pins: Pins::default(),
            code: None,
            pace: Pace::new(kernel),
        });
        Ok(KernelId(self.kernels.len() - 1))
    }

    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError> {
        Ok(self.run(launch, 0..usize::MAX)?)
    }

    fn primitives(&mut self) -> Option<&mut dyn Primitives> {
        Some(self)
    }

    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError> {
        totals.iter_mut().zip(&self.frame.totals).for_each(|(total, result)| *total = *result);
        Ok(())
    }

    fn fetch(&mut self, _: &Array) -> Result<(), LaunchError> {
        Ok(())
    }

    fn forget(&mut self, _: ArrayId) {}

    fn statistics(&self) -> Statistics {
        let Counts { launches, spread_launches, compilations, compiling } = self.counts;
        Statistics::from([
            ("software.launches", Figure::Count(launches)),
            ("software.spread_launches", Figure::Count(spread_launches)),
            ("software.compilations", Figure::Count(compilations)),
            ("software.compile_s", Figure::Measure(compiling.as_secs_f64())),
        ])
    }
}
