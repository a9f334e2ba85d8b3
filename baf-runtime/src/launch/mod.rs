//! Launches: finds or makes the kernel that suits the objects at hand, and gives it their data.

mod columns;
mod residency;
mod staging;
mod world;

use std::ops::Range;
use std::time::{Duration, Instant};

use columns::Columns;
use cranelift_entity::{EntityRef, PrimaryMap};
use jubi_ir::host::{Program, SiteId};
use jubi_ir::{
    Binding, BufferId, Const, Diagnostic, Input, Kernel, Origin, Specialised, StrideProof,
};
use jubi_native::host::{Access, Machine, Object, Trips};
use residency::{Accelerators, Side};
use world::Objects;

use crate::accelerator::{Accelerator, KernelId, Launch, Statistics};
use crate::array::Array;
use crate::primitives::Primitive;

/// What ends a run: a kernel's fault, or why it was refused.
type Checked<T> = Result<T, Vec<Diagnostic>>;

pub(crate) struct Launcher<'a> {
    /// As the front end made it: kernels know nothing of what the host's compiler adds.
    program: &'a Program,
    accelerators: Accelerators<'a>,
    /// Each site's kernels, the latest used first.
    sites: PrimaryMap<SiteId, Vec<Loaded>>,
    /// These are kept between launches only for their memory.
    objects: Objects<'a>,
    uniforms: Vec<Const>,
    arrays: Vec<Array>,
    totals: Vec<Const>,
    pub launches: u64,
    pub compile_time: Duration,
}

/// One specialisation of a site.
struct Loaded {
    kernel: Kernel,
    binding: Binding,
    side: Side,
    id: KernelId,
    accesses: PrimaryMap<BufferId, Access>,
    proof: StrideProof,
    columns: Option<Columns>,
    /// Whether its iterations are independent only up to some count, which the host must then read.
    needs_count: bool,
}

impl<'a> Launcher<'a> {
    pub fn new(
        program: &'a Program,
        machine: &'a Machine,
        accelerator: Option<&'a mut dyn Accelerator>,
        cores: &'a mut dyn Accelerator,
    ) -> Launcher<'a> {
        Launcher {
            program,
            accelerators: Accelerators::new(machine, accelerator, cores),
            sites: program.sites.keys().map(|_| Vec::new()).collect(),
            objects: Objects::new(machine),
            uniforms: Vec::new(),
            arrays: Vec::new(),
            totals: Vec::new(),
            launches: 0,
            compile_time: Duration::ZERO,
        }
    }

    pub fn launch(&mut self, site: SiteId, envelope: Object, trips: Trips) -> Checked<()> {
        self.launches += 1;
        let launched = self.select(site, envelope).and_then(|()| self.send(site, trips));
        // A launch that is still running came first, and so does its fault.
        launched.or_else(|diagnostics| self.wait().and(Err(diagnostics)))
    }

    pub fn apply(&mut self, primitive: Primitive<Object>) -> Checked<()> {
        self.accelerators.apply(primitive)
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
        self.accelerators.copy(from, elements, to, start)
    }

    pub fn wait(&mut self) -> Checked<()> {
        self.accelerators.wait()
    }

    pub fn select_chip(&mut self, ubidule: usize) {
        self.accelerators.select(ubidule);
    }

    pub fn claim(&mut self, array: Object, access: Access) -> Checked<()> {
        self.accelerators.claim(array, access)
    }

    pub fn forget_unless(&mut self, is_live: impl Fn(Object) -> bool) {
        self.accelerators.forget_unless(is_live);
    }

    pub fn statistics(&self) -> Statistics {
        self.accelerators.statistics()
    }

    /// Finds the launch's objects, and puts the kernel for them first in its site's list.
    fn select(&mut self, site: SiteId, envelope: Object) -> Checked<()> {
        let Objects { world, found } = &mut self.objects;
        let suits = |loaded: &Loaded| loaded.binding.resolve(world, envelope, found);
        if let Some(position) = self.sites[site].iter().position(suits) {
            self.sites[site].swap(0, position);
            return Ok(());
        }
        let start = Instant::now();
        let Specialised { kernel, binding } =
            jubi_ir::specialise(self.program, site, world, envelope)?;
        assert!(binding.resolve(world, envelope, found), "a kernel suits what it was made for");
        let side = self.accelerators.side_for(&self.program.sites[site]);
        let id = self.accelerators.on(side).load(&kernel)?;
        let access = |writes| if writes { Access::Write } else { Access::Read };
        let accesses = kernel.usage().values().map(|usage| access(usage.writes())).collect();
        let (columns, proof) = (Columns::of(self.program, &binding), StrideProof::default());
        let loaded =
            Loaded { kernel, binding, side, id, accesses, proof, columns, needs_count: false };
        self.sites[site].insert(0, loaded);
        self.compile_time += start.elapsed();
        Ok(())
    }

    fn send(&mut self, site: SiteId, trips: Trips) -> Checked<()> {
        let Launcher { accelerators, objects, uniforms, arrays, totals, .. } = self;
        let Loaded { kernel, binding, side, id, accesses, proof, columns, needs_count } =
            &mut self.sites[site][0];
        let (count, counted_in) = match trips {
            Trips::Known(count) => (count, None),
            Trips::In(counts, index) if !*needs_count && accelerators.keeps(*side, counts) => {
                (i32::MAX, Some((counts, index)))
            }
            Trips::In(counts, index) => (accelerators.read_count(counts, index)?, None),
        };
        if let Some(columns) = columns {
            columns.find_members(objects, kernel, binding, accesses)?;
        }
        uniforms.clear();
        uniforms.extend(binding.uniforms.iter().map(|input| match input {
            Input::Count => Const::I32(count),
            Input::Cell(cell) => objects.read(*cell),
            Input::Extent(array, dimension) => Const::I32(objects.extent(*array, *dimension)),
            Input::Longest(members) => {
                Const::I32(columns.as_ref().map_or(0, |it| it.longest(members)))
            }
        }));
        if let Err(races) = binding.check_strides(kernel, uniforms, proof) {
            *needs_count = true;
            return if counted_in.is_some() { self.send(site, trips) } else { Err(races) };
        }
        binding.marks.iter().for_each(|&flag| objects.write(flag, Const::Bool(true)));
        totals.clear();
        totals.extend(binding.totals.values().map(|&cell| objects.read(cell)));

        arrays.clear();
        for (buffer, origin) in &binding.buffers {
            arrays.push(match (origin, &mut *columns) {
                (Origin::Array(array), _) => {
                    accelerators.lend(*side, objects.found[array.index()], accesses[buffer])?
                }
                (Origin::Column(..), columns) => {
                    let columns = columns.as_mut().expect("the kernel has columns");
                    columns.stage(buffer, kernel, uniforms, objects.world, accelerators)?
                }
            });
        }
        accelerators.send(*side, Launch { kernel: *id, uniforms, arrays, totals }, counted_in)?;
        if !totals.is_empty() {
            accelerators.receive(*side, totals)?;
            binding
                .totals
                .values()
                .zip(&*totals)
                .for_each(|(&cell, &total)| objects.write(cell, total));
        }
        let Some(columns) = columns else { return Ok(()) };
        columns.put_back(*side, accesses, objects.world, accelerators)
    }
}
