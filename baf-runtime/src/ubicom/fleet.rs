//! A chip for each Ubidule, made when the Ubidule first launches a kernel.

use std::collections::BTreeMap;

use jubi_ir::{Const, Diagnostic, Kernel};
use rustc_hash::FxHashMap;

use super::Ubicom;
use crate::accelerator::{Accelerator, Figure, KernelId, Launch, LaunchError, Memory, Statistics};
use crate::array::{Array, ArrayId};

pub struct Fleet<'a> {
    make: Box<dyn Fn() -> Ubicom + Send + 'a>,
    kernels: Vec<Kernel>,
    boards: BTreeMap<usize, Board>,
    selected: usize,
    /// The Ubidule of the latest launch. Only its chip may still be running.
    latest: usize,
    /// The one chip that may have a copy of each array.
    holders: FxHashMap<ArrayId, usize>,
}

struct Board {
    ubicom: Ubicom,
    /// This chip's own names for the kernels that it has loaded.
    kernels: FxHashMap<KernelId, KernelId>,
}

impl<'a> Fleet<'a> {
    pub fn new(make: impl Fn() -> Ubicom + Send + 'a) -> Fleet<'a> {
        let (kernels, boards, holders) = Default::default();
        Fleet { make: Box::new(make), kernels, boards, selected: 0, latest: 0, holders }
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.boards.values().flat_map(|board| board.ubicom.warnings())
    }

    fn ubicom(&mut self, ubidule: usize) -> Option<&mut Ubicom> {
        self.boards.get_mut(&ubidule).map(|board| &mut board.ubicom)
    }

    /// An array that two Ubidules share goes from one chip to the other through the host.
    fn take_over(&mut self, array: &Array) -> Result<(), LaunchError> {
        let holder = self.holders.insert(array.id(), self.selected);
        if let Some(other) = holder.filter(|&it| it != self.selected).and_then(|it| self.ubicom(it))
        {
            other.fetch(array)?;
            other.forget(array.id());
        }
        Ok(())
    }
}

impl Accelerator for Fleet<'_> {
    fn memory(&self) -> Memory {
        Memory::Separate
    }

    fn select(&mut self, ubidule: usize) {
        self.selected = ubidule;
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        jubi_compiler::check_integers_only(kernel)?;
        self.kernels.push(kernel.clone());
        Ok(KernelId(self.kernels.len() - 1))
    }

    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError> {
        if self.latest != self.selected {
            self.receive(&mut [])?;
            self.latest = self.selected;
        }
        launch.arrays.iter().try_for_each(|array| self.take_over(array))?;
        let Board { ubicom, kernels } = self
            .boards
            .entry(self.selected)
            .or_insert_with(|| Board { ubicom: (self.make)(), kernels: FxHashMap::default() });
        let load = || ubicom.add(self.kernels[launch.kernel.0].clone());
        let kernel = *kernels.entry(launch.kernel).or_insert_with(load);
        ubicom.send(Launch { kernel, ..launch })
    }

    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError> {
        self.ubicom(self.latest).map_or(Ok(()), |ubicom| ubicom.receive(totals))
    }

    fn fetch(&mut self, array: &Array) -> Result<(), LaunchError> {
        let holder = self.holders.get(&array.id()).copied();
        holder.and_then(|it| self.ubicom(it)).map_or(Ok(()), |it| it.fetch(array))
    }

    fn forget(&mut self, array: ArrayId) {
        let holder = self.holders.remove(&array);
        holder.and_then(|it| self.ubicom(it)).into_iter().for_each(|it| it.forget(array));
    }

    /// Each figure is the sum over the Ubidules.
    fn statistics(&self) -> Statistics {
        let mut all =
            if self.boards.is_empty() { (self.make)().statistics() } else { Statistics::new() };
        for (name, figure) in self.boards.values().flat_map(|board| board.ubicom.statistics()) {
            let sum = match (all.get(name), figure) {
                (Some(Figure::Count(a)), Figure::Count(b)) => Figure::Count(a + b),
                (Some(Figure::Measure(a)), Figure::Measure(b)) => Figure::Measure(a + b),
                _ => figure,
            };
            all.insert(name, sum);
        }
        all.insert("chip.ubidules", Figure::Count(self.boards.len() as u64));
        all
    }
}
