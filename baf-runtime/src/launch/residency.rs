//! Keeps track of which side may touch each array, as [the trait](crate::accelerator) describes.

use std::convert::Infallible;
use std::ops::Range;

use jubi_ir::host::Site;
use jubi_ir::{Const, Diagnostic, Objection};
use jubi_native::host::{Access, Machine, Object};
use rustc_hash::FxHashSet;

use super::Checked;
use super::world::LiveWorld;
use crate::accelerator::{Accelerator, Launch, LaunchError, Memory, Resident, Statistics};
use crate::array::Array;
use crate::primitives::Primitive;

/// Where a kernel runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Cores,
    Accelerator(Memory),
}

const APART: Side = Side::Accelerator(Memory::Separate);

pub(crate) struct Accelerators<'a> {
    world: LiveWorld<'a>,
    accelerator: Option<&'a mut dyn Accelerator>,
    cores: &'a mut dyn Accelerator,
    /// The arrays that the accelerator may have a copy of.
    lent: FxHashSet<Object>,
    is_separate: bool,
    nodes: Option<usize>,
    in_flight: bool,
    /// A failure that the collector met while it waited, and could not report.
    held_back: Option<Vec<Diagnostic>>,
    /// Those of every kernel so far, since a fault may come to light long after its launch.
    pub objections: Vec<Objection>,
}

impl<'a> Accelerators<'a> {
    pub fn new(
        machine: &'a Machine,
        accelerator: Option<&'a mut dyn Accelerator>,
        cores: &'a mut dyn Accelerator,
    ) -> Self {
        let (world, lent) = (LiveWorld(machine), FxHashSet::default());
        let is_separate = accelerator.as_ref().is_some_and(|it| it.memory() == Memory::Separate);
        Accelerators {
            nodes: accelerator.as_ref().and_then(|it| it.nodes()),
            world,
            accelerator,
            cores,
            lent,
            is_separate,
            in_flight: false,
            held_back: None,
            objections: Vec::new(),
        }
    }

    /// Whether an array can ever be anywhere but on the host.
    pub fn is_separate(&self) -> bool {
        self.is_separate
    }

    /// How many processes run the host code.
    pub fn nodes(&self) -> usize {
        self.nodes.unwrap_or(1)
    }

    pub fn side_for(&self, site: &Site) -> Side {
        let accelerator =
            self.accelerator.as_ref().filter(|_| site.accelerated || self.nodes.is_some());
        accelerator.map_or(Side::Cores, |accelerator| Side::Accelerator(accelerator.memory()))
    }

    pub fn select(&mut self, ubidule: usize) {
        self.accelerator.iter_mut().for_each(|accelerator| accelerator.select(ubidule));
    }

    pub fn on(&mut self, side: Side) -> &mut dyn Accelerator {
        match (side, &mut self.accelerator) {
            (Side::Accelerator(_), Some(accelerator)) => *accelerator,
            _ => self.cores,
        }
    }

    /// Readies an array for a kernel that will touch it in this way.
    #[inline]
    pub fn lend(&mut self, side: Side, array: Object, access: Access) -> Checked<Array> {
        if side == APART {
            if array.permits(Access::Write) {
                self.lent.insert(array);
            }
            let shared = access == Access::Read && array.permits(Access::Read);
            array.permit(shared.then_some(Access::Read));
        } else {
            self.claim(array, access)?;
        }
        Ok(self.view(array))
    }

    /// Lets the host touch an array in this way.
    #[inline]
    pub fn claim(&mut self, array: Object, access: Access) -> Checked<()> {
        if array.permits(access) { Ok(()) } else { self.bring_back(array, access) }
    }

    /// Lets the host touch a row in this way, until the next launch.
    pub fn claim_row(&mut self, array: Object, row: usize, access: Access) -> Checked<()> {
        if access == Access::Read {
            self.wait_for_memory()?;
            let view = self.view(array);
            if self.on(APART).fetch_row(&view, row).map_err(|error| self.diagnose(error))? {
                return Ok(());
            }
        }
        self.claim(array, access)
    }

    fn bring_back(&mut self, array: Object, access: Access) -> Checked<()> {
        self.wait_for_memory()?;
        let view = self.view(array);
        if !array.permits(Access::Read) {
            self.fetch(&view)?;
        }
        if access == Access::Write {
            self.on(APART).forget(view.id());
            self.lent.remove(&array);
        }
        array.permit(Some(access));
        Ok(())
    }

    /// Ends the use of an array that is outside the heap, and was touched in this way.
    pub fn take_back(&mut self, side: Side, array: &Array, access: Access) -> Checked<()> {
        if side == APART {
            self.wait_for_memory()?;
            if access == Access::Write {
                self.fetch(array)?;
            }
            self.on(APART).forget(array.id());
        }
        Ok(())
    }

    /// Whether the array is on this side alone, and can be used there in more than kernels.
    #[inline]
    pub fn keeps(&mut self, side: Side, array: Object) -> bool {
        side == APART && !array.permits(Access::Read) && self.on(APART).resident().is_some()
    }

    #[inline]
    pub fn read_count(&mut self, counts: Object, index: usize) -> Checked<i32> {
        self.claim(counts, Access::Read)?;
        // SAFETY: it is an `int[]` that the host may now read.
        Ok(unsafe { self.view(counts).as_slice::<i32>()[index] }.max(0))
    }

    /// Copies between arrays of primitives on the accelerator, if either is there. Returns whether
    /// it has.
    pub fn copy(
        &mut self,
        from: Object,
        elements: Range<usize>,
        to: Object,
        start: usize,
    ) -> Checked<bool> {
        // A copy into an array that is only on the host is likely to be for the host to read.
        let is_wanted_there = !to.permits(Access::Write);
        if from == to || !is_wanted_there || !(self.keeps(APART, from) || self.keeps(APART, to)) {
            return Ok(false);
        }
        self.held_back.take().map_or(Ok(()), Err)?;
        let from = self.lend(APART, from, Access::Read)?;
        let to = self.lend(APART, to, Access::Write)?;
        self.in_flight = true;
        self.resident()
            .copy(&from, elements, &to, start)
            .map(|()| true)
            .map_err(|error| self.diagnose(error))
    }

    /// `counted_in` is an element that has the launch's count, in an array that this side keeps.
    #[inline]
    pub fn send(
        &mut self,
        side: Side,
        launch: Launch<'_>,
        counted_in: Option<(Object, usize)>,
    ) -> Checked<()> {
        self.held_back.take().map_or(Ok(()), Err)?;
        let sent = match counted_in {
            Some((counts, index)) => {
                let counts = self.view(counts);
                self.resident().send_counted(launch, &counts, index)
            }
            None => self.on(side).send(launch),
        };
        if side == APART {
            self.in_flight = sent.is_ok();
        }
        sent.map_err(|error| self.diagnose(error))
    }

    pub fn apply(&mut self, primitive: Primitive<Object>) -> Checked<()> {
        self.held_back.take().map_or(Ok(()), Err)?;
        let memory = self.accelerator.as_mut().and_then(|accelerator| {
            let memory = accelerator.memory();
            accelerator.primitives().map(|_| memory)
        });
        let side = memory.map_or(Side::Cores, Side::Accelerator);
        // Views that came back inside results would be copied about for longer than a short scan takes.
        if self.is_separate {
            primitive.try_map(|&array, access| self.lend(side, array, access).map(drop))?;
        }
        let Ok(primitive) = primitive.try_map(|&array, _| Ok::<_, Infallible>(self.view(array)));
        self.in_flight |= side == APART;
        self.on(side)
            .primitives()
            .expect("the cores have them")
            .apply(&primitive)
            .map_err(|error| self.diagnose(error))
    }

    pub fn receive(&mut self, side: Side, totals: &mut [Const]) -> Checked<()> {
        self.in_flight &= side != APART;
        self.on(side).receive(totals).map_err(|error| self.diagnose(error))
    }

    pub fn wait(&mut self) -> Checked<()> {
        self.held_back.take().map_or(Ok(()), Err)?;
        if self.in_flight { self.receive(APART, &mut []) } else { Ok(()) }
    }

    /// Nodes leave no kernel running, and to wait for them would be an exchange.
    fn wait_for_memory(&mut self) -> Checked<()> {
        if self.nodes.is_none() { self.wait() } else { Ok(()) }
    }

    pub fn forget_unless(&mut self, is_live: impl Fn(Object) -> bool) {
        let dead: Vec<Object> = self.lent.extract_if(|&array| !is_live(array)).collect();
        if !dead.is_empty() {
            self.held_back = self.wait_for_memory().err();
        }
        for array in dead {
            let id = self.view(array).id();
            self.on(APART).forget(id);
        }
    }

    pub fn statistics(&self) -> Statistics {
        let mut statistics = self.cores.statistics();
        statistics.extend(self.accelerator.iter().flat_map(|accelerator| accelerator.statistics()));
        statistics
    }

    fn fetch(&mut self, array: &Array) -> Checked<()> {
        self.on(APART).fetch(array).map_err(|error| self.diagnose(error))
    }

    fn diagnose(&self, error: LaunchError) -> Vec<Diagnostic> {
        match error {
            LaunchError::Fault(fault) => {
                let own = self.objections.iter().find_map(|objection| objection.explain(fault));
                vec![own.unwrap_or_else(|| fault.to_diagnostic())]
            }
            LaunchError::Refused(diagnostics) => diagnostics,
        }
    }

    fn resident(&mut self) -> &mut dyn Resident {
        self.on(APART).resident().expect("it keeps arrays")
    }

    #[inline]
    fn view(&self, array: Object) -> Array {
        self.world.array(array).expect("kernels use only arrays of primitives")
    }
}
