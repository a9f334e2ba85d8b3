//! The memory floor: the bits that a kernel's meaning has it read and write, each once a launch.
//!
//! It comes from the reference interpreter, so no choice of the compiler's can move it.

use std::collections::BTreeMap;

use baf_runtime::{
    Accelerator, Array, ArrayId, KernelId, Launch, LaunchError, Memory, Software, Statistics,
};
use jubi_ir::{Const, Data, Diagnostic, Kernel, KernelOp, Scalar, Span};

use crate::lockstep::data_of;

/// The interpreter is given about as much of each kernel as keeps this many PEs busy for a cycle.
const BUDGET: u64 = 1 << 27;

pub struct Floor {
    launches: u64,
    /// How many of them are to be interpreted, and how many have been.
    wanted: u64,
    pub sampled: u64,
    seen: u64,
    /// By the array's name, over the sampled launches.
    arrays: BTreeMap<String, Traffic<u64>>,
}

/// In bits.
#[derive(Clone, Copy, Default)]
pub struct Traffic<T> {
    pub read: T,
    pub written: T,
}

impl Floor {
    /// For a kernel whose launches had this many active PEs, summed over their cycles.
    pub fn new(launches: u64, active: u64) -> Floor {
        let affordable = u128::from(launches) * u128::from(BUDGET) / u128::from(active.max(1));
        let wanted = affordable.max(1).min(launches.into()) as u64;
        Floor { launches, wanted, sampled: 0, seen: 0, arrays: BTreeMap::new() }
    }

    /// Takes note of a launch, whose data is only made if it is in the sample.
    pub fn observe(&mut self, kernel: &Kernel, data: impl FnOnce() -> Data) {
        if self.sampled < self.wanted && self.seen == self.next_sample() {
            self.sampled += 1;
            self.interpret(kernel, data());
        }
        self.seen += 1;
    }

    /// Whether it has been shown just the launches that it was told of.
    pub fn is_complete(&self) -> bool {
        self.seen == self.launches && self.sampled > 0
    }

    /// One launch of each equal stretch. The golden ratio moves it about within the stretch, so
    /// that the sample cannot fall into step with a program's own period.
    fn next_sample(&self) -> u64 {
        let start = |stretch| {
            (u128::from(stretch) * u128::from(self.launches) / u128::from(self.wanted)) as u64
        };
        let (first, end) = (start(self.sampled), start(self.sampled + 1));
        let within = (0.5 + self.sampled as f64 * std::f64::consts::GOLDEN_RATIO).fract();
        first + ((end - first) as f64 * within) as u64
    }

    fn interpret(&mut self, kernel: &Kernel, mut data: Data) {
        let untouched = |values: &Vec<i64>| vec![Traffic::<bool>::default(); values.len()];
        let mut touched: Vec<_> = data.buffers.values().map(untouched).collect();
        // A fault is for the run on the chip to report.
        _ = jubi_ir::interpret_touching(kernel, &mut data, &mut |op, position| {
            let buffer = op.element().expect("it touches an element").buffer;
            let element = &mut touched[buffer.as_u32() as usize][position];
            // What the launch has itself written, it need not read.
            element.read |= !element.written && !matches!(op, KernelOp::Store(..));
            element.written |= !matches!(op, KernelOp::Load(_));
        });
        for (buffer, elements) in kernel.buffers.values().zip(touched) {
            let is_flag = buffer.element == Scalar::Boolean;
            let bits = if is_flag { 1 } else { 8 * buffer.element.bytes() as u64 };
            let traffic = self.arrays.entry(buffer.name.clone()).or_default();
            traffic.read += bits * elements.iter().filter(|it| it.read).count() as u64;
            traffic.written += bits * elements.iter().filter(|it| it.written).count() as u64;
        }
    }

    /// Each array's traffic over all the launches.
    pub fn arrays(&self) -> impl Iterator<Item = (&str, Traffic<f64>)> {
        let scale = |bits| bits as f64 * self.launches as f64 / self.sampled as f64;
        self.arrays.iter().map(move |(name, Traffic { read, written })| {
            (name.as_str(), Traffic { read: scale(*read), written: scale(*written) })
        })
    }

    /// Over all the launches, where a cycle moves this many bits.
    pub fn cycles(&self, bus_bits: f64) -> f64 {
        self.arrays().fold(0.0, |bits, (_, traffic)| bits + traffic.read + traffic.written)
            / bus_bits
    }
}

/// Runs kernels in software, and shows each launch to its kernel's floor. The launches are those
/// of hybrid mode, and here their data can be looked at without a cost on the link.
pub struct Sampler {
    software: Software,
    kernels: Vec<(Kernel, KernelId)>,
    pub floors: BTreeMap<Span, Floor>,
}

impl Sampler {
    pub fn new(software: Software, floors: BTreeMap<Span, Floor>) -> Sampler {
        Sampler { software, kernels: Vec::new(), floors }
    }
}

impl Accelerator for Sampler {
    fn memory(&self) -> Memory {
        Memory::Shared
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        self.kernels.push((kernel.clone(), self.software.load(kernel)?));
        Ok(KernelId(self.kernels.len() - 1))
    }

    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError> {
        let (kernel, id) = &self.kernels[launch.kernel.0];
        if let Some(floor) = self.floors.get_mut(&kernel.span) {
            floor.observe(kernel, || data_of(launch));
        }
        self.software.send(Launch { kernel: *id, ..launch })
    }

    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError> {
        self.software.receive(totals)
    }

    fn fetch(&mut self, _: &Array) -> Result<(), LaunchError> {
        Ok(())
    }

    fn forget(&mut self, _: ArrayId) {}

    fn statistics(&self) -> Statistics {
        Statistics::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_has_one_launch_of_each_stretch_and_no_period() {
        let mut floor = Floor::new(6400, 64 * BUDGET);
        let picks: Vec<u64> = (0..100)
            .map(|sampled| {
                floor.sampled = sampled;
                floor.next_sample()
            })
            .collect();
        assert_eq!(floor.wanted, 100);
        assert!((0..).zip(&picks).all(|(stretch, pick)| pick / 64 == stretch));
        assert!((40..=60).contains(&picks.iter().filter(|&pick| pick % 2 == 0).count()));
    }
}
