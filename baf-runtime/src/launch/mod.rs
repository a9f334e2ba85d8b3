//! Launches: finds or makes the kernel that suits the objects at hand, and gives it their data.

mod arguments;
mod columns;
mod residency;
mod staging;
mod world;

use std::time::{Duration, Instant};

use arguments::{Arguments, Recent};
use columns::Columns;
use cranelift_entity::{EntityRef, PrimaryMap};
use jubi_ir::host::{Program, SiteId};
use jubi_ir::{
    Binding, BufferId, Const, Diagnostic, Input, Kernel, Origin, Specialised, StrideProof,
};
use jubi_native::host::{Access, Machine, Object, Trips};
use residency::{Accelerators, Side};
use world::Objects;

use crate::accelerator::{Accelerator, KernelId, Launch};
use crate::array::Array;

/// What ends a run: a kernel's fault, or why it was refused.
type Checked<T> = Result<T, Vec<Diagnostic>>;

pub(crate) struct Launcher<'a> {
    /// As the front end made it: kernels know nothing of what the host's compiler adds.
    program: &'a Program,
    pub accelerators: Accelerators<'a>,
    sites: PrimaryMap<SiteId, Site<'a>>,
    /// These are kept between launches only for their memory.
    objects: Objects<'a>,
    staged: Vec<Array>,
    totals: Vec<Const>,
    pub launches: u64,
    pub compile_time: Duration,
}

#[derive(Default)]
struct Site<'a> {
    kernels: Vec<Loaded>,
    recent: Recent<'a>,
}

/// One specialisation of a site.
struct Loaded {
    kernel: Kernel,
    binding: Binding,
    side: Side,
    id: KernelId,
    accesses: PrimaryMap<BufferId, Access>,
    /// The position of the uniform for the count, unless that is a constant.
    count: Option<usize>,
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
            sites: program.sites.keys().map(|_| Site::default()).collect(),
            objects: Objects::new(machine),
            staged: Vec::new(),
            totals: Vec::new(),
            launches: 0,
            compile_time: Duration::ZERO,
        }
    }

    pub fn launch(&mut self, site: SiteId, envelope: Object, trips: Trips) -> Checked<()> {
        self.launches += 1;
        let launched = self.send(site, envelope, trips);
        // A launch that is still running came first, and so does its fault.
        launched.or_else(|diagnostics| self.accelerators.wait().and(Err(diagnostics)))
    }

    pub fn forget_unless(&mut self, is_live: impl Fn(Object) -> bool) {
        self.sites.values_mut().for_each(|site| site.recent.forget());
        self.accelerators.forget_unless(is_live);
    }

    /// Finds the launch's objects and the kernel for them. Returns their place among the recent.
    #[cold]
    fn select(&mut self, site: SiteId, envelope: Object) -> Checked<usize> {
        let Objects { world, found } = &mut self.objects;
        let suits = |loaded: &Loaded| loaded.binding.resolve(world, envelope, found);
        let kernel = match self.sites[site].kernels.iter().rposition(suits) {
            Some(position) => position,
            None => self.load(site, envelope)?,
        };
        let Site { kernels, recent } = &mut self.sites[site];
        Ok(recent.add(kernel, &kernels[kernel].binding, &self.objects))
    }

    /// Specialises a site for these objects, and returns the kernel's position.
    fn load(&mut self, site: SiteId, envelope: Object) -> Checked<usize> {
        let (start, Objects { world, found }) = (Instant::now(), &mut self.objects);
        let Specialised { kernel, binding } =
            jubi_ir::specialise(self.program, site, world, envelope)?;
        assert!(binding.resolve(world, envelope, found), "a kernel suits what it was made for");
        let side = self.accelerators.side_for(&self.program.sites[site]);
        self.accelerators.objections.extend_from_slice(&binding.objections);

        let kernels = &mut self.sites[site].kernels;
        kernels.push(Loaded {
            id: self.accelerators.on(side).load(&kernel)?,
            accesses: accesses(&kernel).collect(),
            count: binding.uniforms.iter().position(|input| *input == Input::Count),
            columns: Columns::of(self.program, &binding),
            proof: StrideProof::default(),
            needs_count: false,
            kernel,
            binding,
            side,
        });
        self.compile_time += start.elapsed();
        Ok(kernels.len() - 1)
    }

    fn send(&mut self, site: SiteId, envelope: Object, trips: Trips) -> Checked<()> {
        let position = match self.sites[site].recent.position(envelope) {
            Some(position) => position,
            None => self.select(site, envelope)?,
        };
        let Launcher { accelerators, sites, staged, totals, .. } = self;
        let Site { kernels, recent } = &mut sites[site];
        let Arguments { kernel, objects, uniforms, arrays, .. } =
            recent.refreshed(position, envelope);
        let loaded = &mut kernels[*kernel];
        let side = loaded.side;
        let (count, counted_in) = match trips {
            Trips::Known(count) => (count, None),
            Trips::In(counts, index) if !loaded.needs_count && accelerators.keeps(side, counts) => {
                (i32::MAX, Some((counts, index)))
            }
            Trips::In(counts, index) => (accelerators.read_count(counts, index)?, None),
        };
        loaded.complete(uniforms, count, objects)?;
        if let Err(races) =
            loaded.binding.check_strides(&loaded.kernel, uniforms, &mut loaded.proof)
        {
            loaded.needs_count = true;
            return if counted_in.is_some() {
                self.send(site, envelope, trips)
            } else {
                Err(races)
            };
        }
        loaded.binding.marks.iter().for_each(|&flag| objects.write(flag, Const::Bool(true)));
        totals.clear();
        totals.extend(loaded.binding.totals.values().map(|&cell| objects.read(cell)));
        let are_ready = loaded.columns.is_none() && !accelerators.is_separate();
        if !are_ready {
            loaded.lend(staged, uniforms, objects, accelerators)?;
        }
        let arrays = if are_ready { arrays } else { staged };
        accelerators.send(
            side,
            Launch { kernel: loaded.id, uniforms, arrays, totals },
            counted_in,
        )?;
        loaded.take_results(totals, objects, accelerators)
    }
}

impl Loaded {
    /// Sets the uniforms that no field gives.
    fn complete(&mut self, uniforms: &mut [Const], count: i32, objects: &Objects) -> Checked<()> {
        if let Some(position) = self.count {
            uniforms[position] = Const::I32(count);
        }
        let Some(columns) = &mut self.columns else { return Ok(()) };
        columns.find_members(objects, &self.kernel, &self.binding, &self.accesses)?;
        for (uniform, input) in uniforms.iter_mut().zip(&self.binding.uniforms) {
            if let Input::Longest(members) = input {
                *uniform = Const::I32(columns.longest(members));
            }
        }
        Ok(())
    }

    /// Hands each array over to the kernel's side, and collects each column.
    fn lend(
        &mut self,
        arrays: &mut Vec<Array>,
        uniforms: &[Const],
        objects: &Objects,
        accelerators: &mut Accelerators,
    ) -> Checked<()> {
        arrays.clear();
        for (buffer, origin) in &self.binding.buffers {
            arrays.push(match origin {
                Origin::Array(array) => accelerators.lend(
                    self.side,
                    objects.found[array.index()],
                    self.accesses[buffer],
                )?,
                Origin::Column(..) => {
                    let columns = self.columns.as_mut().expect("the kernel has columns");
                    columns.array(buffer, &self.kernel, uniforms)?
                }
            });
        }
        self.columns.iter().try_for_each(|columns| columns.collect(objects.world, accelerators))
    }

    /// Puts the totals and the columns back in their objects.
    fn take_results(
        &self,
        totals: &mut [Const],
        objects: &Objects,
        accelerators: &mut Accelerators,
    ) -> Checked<()> {
        if !totals.is_empty() {
            accelerators.receive(self.side, totals)?;
            let cells = self.binding.totals.values();
            cells.zip(&*totals).for_each(|(&cell, &total)| objects.write(cell, total));
        }
        let Some(columns) = &self.columns else { return Ok(()) };
        columns.put_back(self.side, &self.accesses, objects.world, accelerators)
    }
}

/// What a launch does to each of its arrays.
pub(crate) fn accesses(kernel: &Kernel) -> impl Iterator<Item = Access> {
    let access = |writes| if writes { Access::Write } else { Access::Read };
    kernel.usage().into_iter().map(move |(_, usage)| access(usage.writes()))
}
