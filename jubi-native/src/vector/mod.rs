//! Compiles a kernel to SIMD machine code, with one iteration in each lane.
//!
//! [`plan`] and [`shape`] decide the lanes' widths and number. [`group`] then walks the kernel,
//! asking for machine code through [`emitter`], and does not know who
//! emits it. [`cranelift`] is the emitter for 128 bits, and [`x86`] for 256 and 512.

mod abi;
mod arith;
mod code;
mod control;
mod convert;
mod cranelift;
mod emitter;
mod faults;
mod foresight;
mod group;
mod idioms;
mod join;
mod memory;
mod odds;
mod plan;
mod position;
mod prefetch;
mod product;
mod remainder;
mod rows;
mod runs;
mod saturate;
mod shape;
mod simd;
mod strided;
mod totals;
mod update;
mod width;
mod window;
mod x86;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use jubi_ir::{Const, Fault, Kernel, OptLevel};

use abi::{Entry, Outcome, Parameter, Report, Site};
use code::Code;
use emitter::Emitter;
use group::Groups;
pub use memory::OVERREAD;
use plan::Plan;
pub use width::Width;

/// A kernel, whose machine code is made when it is first run.
pub struct Vectorised {
    plan: Plan,
    /// One for each of [`Groups`].
    functions: [OnceLock<Function>; 3],
}

struct Function {
    code: Code,
    sites: Vec<Site>,
}

/// What one thread runs a kernel with. It may be used for launch after launch.
#[derive(Default)]
pub struct Frame {
    /// Each uniform's [`Const::bits`], and then the address of each buffer's data.
    pub arguments: Vec<i64>,
    /// Each run combines its iterations into these.
    pub totals: Vec<Const>,
    raw_totals: Vec<i64>,
}

/// The lowest iteration of a launch that has faulted so far, on any thread.
pub struct LowestFault(AtomicU32);

impl Default for LowestFault {
    fn default() -> LowestFault {
        LowestFault(AtomicU32::new(i32::MAX as u32))
    }
}

impl Vectorised {
    /// The width is one of [`Width::available`].
    pub fn new(kernel: &Kernel, level: OptLevel, width: Width) -> Vectorised {
        assert!(width.is_available(), "this processor has no vectors of {} bits", width.bits());
        let plan = Plan::new(jubi_ir::prepare(kernel, level), width);
        Vectorised { plan, functions: Default::default() }
    }

    /// How many iterations run at once, as a group. A power of two.
    #[inline]
    pub fn lanes(&self) -> usize {
        self.plan.lanes
    }

    /// The last place, up to an iteration, at which threads may divide a launch.
    #[inline]
    pub fn group_start(&self, iteration: usize) -> usize {
        iteration.saturating_sub(self.lane_of(iteration))
    }

    #[inline]
    fn lane_of(&self, iteration: usize) -> usize {
        (iteration + self.plan.phase) & (self.lanes() - 1)
    }

    /// Which function runs the first of some iterations, and where it stops.
    #[inline]
    fn next_call(&self, Range { start, end }: Range<usize>) -> (Groups, usize) {
        match self.lane_of(start) {
            _ if self.plan.row_length.is_some() => (Groups::Rows, end),
            0 if end - start >= self.lanes() => (Groups::Full, self.group_start(end)),
            lane => (Groups::Partial, end.min(start + self.lanes() - lane)),
        }
    }

    /// Makes the code for `count` iterations now, so that running them can be timed.
    pub fn compile_for(&self, count: usize) {
        self.groups_for(count).for_each(|groups| _ = self.function(groups));
    }

    #[inline]
    pub fn is_compiled_for(&self, count: usize) -> bool {
        self.groups_for(count).all(|groups| self.functions[groups as usize].get().is_some())
    }

    #[inline]
    fn groups_for(&self, count: usize) -> impl Iterator<Item = Groups> {
        let mut start = 0;
        std::iter::from_fn(move || {
            let (groups, stop) = (start < count).then(|| self.next_call(start..count))?;
            start = stop;
            Some(groups)
        })
    }

    /// Runs some iterations, and returns the fault of the lowest that has one. It may stop short,
    /// with no fault, once `lowest_fault` is below them.
    ///
    /// # Safety
    /// The frame's arguments suit the kernel, and the iterations are below its count. Each buffer
    /// has its extents, a table in [`crate::table`]'s layout, and is followed by [`OVERREAD`]
    /// readable bytes. Other threads use the buffers only to run other groups of this launch, and
    /// not at all if the kernel updates them.
    #[inline]
    pub unsafe fn run(
        &self,
        frame: &mut Frame,
        iterations: Range<usize>,
        lowest_fault: &LowestFault,
    ) -> Result<(), Fault> {
        let Range { mut start, end } = iterations;
        let mut stall = None;
        frame.raw_totals.resize(frame.totals.len(), 0);
        while start < end && start <= lowest_fault.0.load(Ordering::Relaxed) as usize {
            let (groups, stop) = self.next_call(start..stall.take().unwrap_or(end));
            let (function, mut report) = (self.function(groups), Report::default());
            // SAFETY: the code has this signature, and the caller vouches for the arguments.
            let outcome = unsafe {
                let entry = std::mem::transmute::<*const u8, Entry>(function.code.entry);
                let totals = frame.raw_totals.as_mut_ptr();
                entry(frame.arguments.as_ptr(), totals, &mut report, &lowest_fault.0, start, stop)
            };
            self.gather_totals(frame);
            let iteration = report.iteration as usize;
            match outcome {
                Outcome::Done => start = stop,
                Outcome::Stalled => {
                    start = start.max(report.first.max(0) as usize);
                    stall = Some(iteration);
                }
                Outcome::Overtaken => break,
                Outcome::Faulted => {
                    lowest_fault.0.fetch_min(report.iteration, Ordering::Relaxed);
                    return Err(function.fault(&report));
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn gather_totals(&self, Frame { totals, raw_totals, .. }: &mut Frame) {
        let kinds = self.plan.kernel.totals.values();
        for ((kind, total), &bits) in kinds.zip(totals).zip(&*raw_totals) {
            *total =
                kind.reduce.combine(kind.scalar, *total, Const::from_element(kind.scalar, bits));
        }
    }

    fn function(&self, groups: Groups) -> &Function {
        self.functions[groups as usize].get_or_init(|| {
            let mut sites = Vec::new();
            let emit = |emitter: &dyn Emitter| sites = group::emit(emitter, &self.plan, groups);
            let code = match self.plan.width {
                Width::Bits128 => {
                    cranelift::compile(&self.plan.kernel.name, Parameter::COUNT, emit)
                }
                width @ (Width::Bits256 | Width::Bits512) => {
                    x86::compile(&self.plan.kernel.name, width, emit)
                }
            };
            Function { code, sites }
        })
    }
}

impl Function {
    fn fault(&self, &Report { iteration, site, index, extent, .. }: &Report) -> Fault {
        let Site { check, span } = self.sites[site as usize];
        Fault { iteration, span, kind: check.failure(index, extent) }
    }
}
