//! The accelerator that is several processes, in lock step.
//!
//! Every node runs all of the host code, and a share of each kernel's iterations. A launch goes so:
//!
//! 1. [`plan`] finds the bytes that each node's share may touch.
//! 2. The [`directory`] brings each node those that it lacks: a stencil's halo, an agent that has
//!    crossed a border.
//! 3. Each node runs its share on its own cores.
//! 4. Where two may have written the same bytes, they [`merge`] their changes.
//!
//! What a node has written stays with it, as on any accelerator, until the host or another node
//! wants it. A kernel that keeps to its own elements therefore needs no exchange at all.

mod directory;
mod lists;
mod merge;
mod peers;
mod plan;
mod primitives;
mod sort;
mod summary;

use std::ops::Range;

use jubi_ir::footprint::Set;
use jubi_ir::table::TILE_ROWS;
use jubi_ir::{Const, Diagnostic, Kernel, OptLevel, Usage};

use crate::accelerator::*;
use crate::array::{Array, ArrayId};
use crate::exchange::Exchange;
use crate::primitives::Primitives;
use crate::software::Software;
use directory::{Directory, bytes_of, whole};
use lists::Lists;
use merge::Contest;
use peers::{Agreed, Message, Peers};
use plan::{Job, Planner};
use sort::Sorting;

/// With fewer iterations, every node runs them all and so has their results.
const FEWEST_SPLIT: usize = 2 * TILE_ROWS;
/// The host is brought this many rows around one that it reads.
const PEEKED_ROWS: usize = 256;
/// How many bytes could move in the time of an exchange, and of a read that finds its row here.
const EXCHANGE_COST: usize = 64 << 10;
const PEEK_COST: usize = 256;

pub struct Cluster {
    peers: Peers,
    directory: Directory,
    lists: Lists,
    sorting: Sorting,
    cores: Software,
    kernels: Vec<Loaded>,
    /// The last launch's, over all nodes.
    totals: Vec<Const>,
}

struct Loaded {
    kernel: Kernel,
    usage: Vec<Usage>,
    planner: Planner,
}

impl Cluster {
    /// Each node has this many threads.
    pub fn new(exchange: Box<dyn Exchange>, threads: usize, level: OptLevel) -> Cluster {
        Cluster {
            peers: Peers::new(exchange),
            directory: Directory::default(),
            lists: Lists::default(),
            sorting: Sorting::default(),
            cores: Software::new(threads, level),
            kernels: Vec::new(),
            totals: Vec::new(),
        }
    }

    /// Finishes any work that is still to be put in these arrays.
    fn ready<'a>(&mut self, arrays: impl IntoIterator<Item = &'a Array>) -> Agreed<()> {
        self.lists.join_for(&mut self.peers, &mut self.directory, arrays)
    }

    fn supply_rows(&mut self, array: &Array, rows: Range<usize>) -> Agreed<()> {
        self.ready([array])?;
        self.directory.supply_to_all(&mut self.peers, array, bytes_of(array, &rows.into()))
    }

    fn read_int(&mut self, array: &Array, index: usize) -> Agreed<i32> {
        self.supply_rows(array, index..index + 1)?;
        // SAFETY: it is an `int[]`, and no kernel is running.
        Ok(unsafe { array.as_slice()[index] })
    }

    fn run(&mut self, job: &Job) -> Agreed<()> {
        let Cluster { peers, directory, cores, kernels, totals, .. } = self;
        let (Loaded { kernel, usage, planner }, launch) =
            (&mut kernels[job.launch.kernel.0], job.launch);
        let plan = planner.plan(peers, directory, job)?;
        let uses = || launch.arrays.iter().zip(&*plan).zip(&*usage);
        directory.supply(peers, uses().map(|((array, used), _)| (array, &used.touched[..])))?;
        let contests: Vec<Contest> = (uses().filter(|((_, used), _)| !used.contested.is_empty()))
            .map(|((array, used), usage)| Contest::before_launch(peers, array, used, usage.updates))
            .collect();

        let blanks = kernel.totals.values().map(|total| total.reduce.identity(total.scalar));
        let mut own: Vec<Const> = blanks.collect();
        // After a fault a node's share is not to be trusted, and it only keeps step until it can say so.
        let iterations =
            if job.is_split && peers.has_faulted() { 0..0 } else { job.iterations.clone() };
        let outcome = cores.run(Launch { totals: &own, ..launch }, iterations);
        cores.receive(&mut own)?;
        peers.note(outcome, job.is_split)?;

        if !contests.is_empty() {
            merge::reconcile(peers, &contests)?;
        }
        for ((array, used), usage) in uses() {
            if usage.writes() {
                directory.note_written(peers, array, &used.written);
            } else if let readers = &mut directory.entry(peers, array).readers
                && !readers.contains(&launch.kernel)
            {
                readers.push(launch.kernel);
            }
        }
        add_totals(peers, job, kernel, &own, totals)
    }
}

fn add_totals(
    peers: &mut Peers,
    job: &Job,
    kernel: &Kernel,
    own: &[Const],
    totals: &mut [Const],
) -> Agreed<()> {
    if own.is_empty() {
        return Ok(());
    }
    let mut message = Message::default();
    message.put_all(own.iter().map(|total| total.bits()));
    for mut part in if job.is_split { peers.tell_all(message)? } else { vec![message] } {
        for (kind, total) in kernel.totals.values().zip(&mut *totals) {
            let term = Const::from_element(kind.scalar, part.take());
            *total = kind.reduce.combine(kind.scalar, *total, term);
        }
    }
    Ok(())
}

impl Accelerator for Cluster {
    fn memory(&self) -> Memory {
        Memory::Separate
    }

    fn nodes(&self) -> Option<usize> {
        Some(self.peers.count())
    }

    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>> {
        let usage = kernel.usage().values().copied().collect();
        self.kernels.push(Loaded { kernel: kernel.clone(), usage, planner: Planner::new(kernel) });
        self.cores.load(kernel)
    }

    fn send(&mut self, launch: Launch<'_>) -> Agreed<()> {
        self.peers.step += 1;
        launch.totals.clone_into(&mut self.totals);
        let kernel = &self.kernels[launch.kernel.0].kernel;
        let count = kernel.size(kernel.count, launch.uniforms);
        if count == 0 {
            return Ok(());
        }
        self.ready(launch.arrays)?;
        let is_split = count >= FEWEST_SPLIT;
        let iterations =
            if is_split { self.peers.share(self.peers.own(), count) } else { 0..count };
        self.run(&Job { launch, iterations, is_split })
    }

    fn primitives(&mut self) -> Option<&mut dyn Primitives> {
        Some(self)
    }

    fn resident(&mut self) -> Option<&mut dyn Resident> {
        Some(self)
    }

    fn receive(&mut self, totals: &mut [Const]) -> Agreed<()> {
        totals.iter_mut().zip(&self.totals).for_each(|(total, result)| *total = *result);
        self.peers.settle()
    }

    fn fetch(&mut self, array: &Array) -> Agreed<()> {
        self.supply_rows(array, 0..array.shape().0)
    }

    fn fetch_row(&mut self, array: &Array, row: usize) -> Agreed<bool> {
        let holdings = self.directory.entry(&self.peers, array);
        if holdings.peeked + EXCHANGE_COST > whole(array).len() {
            return Ok(false);
        }
        let (first, exchanges) = (row / PEEKED_ROWS * PEEKED_ROWS, self.peers.exchanges);
        self.supply_rows(array, first..first + PEEKED_ROWS)?;
        let cost = if self.peers.exchanges > exchanges { EXCHANGE_COST } else { PEEK_COST };
        self.directory.entry(&self.peers, array).peeked += cost;
        Ok(true)
    }

    fn forget(&mut self, array: ArrayId) {
        self.lists.forget(array);
        self.directory.forget(array);
    }

    fn statistics(&self) -> Statistics {
        let Peers { exchanges, sent_bytes, waiting, .. } = self.peers;
        let plans = self.kernels.iter().map(|loaded| loaded.planner.surveys).sum();
        let mut statistics = self.cores.statistics();
        statistics.extend([
            ("cluster.nodes", Figure::Count(self.peers.count() as u64)),
            ("cluster.exchanges", Figure::Count(exchanges)),
            ("cluster.sent_bytes", Figure::Count(sent_bytes)),
            ("cluster.plans", Figure::Count(plans)),
            ("cluster.exchange_s", Figure::Measure(waiting.as_secs_f64())),
        ]);
        statistics
    }
}

impl Resident for Cluster {
    fn send_counted(&mut self, launch: Launch<'_>, counts: &Array, index: usize) -> Agreed<()> {
        let count = Const::I32(self.read_int(counts, index)?.max(0));
        let (kernel, mut uniforms) =
            (&self.kernels[launch.kernel.0].kernel, launch.uniforms.to_vec());
        let position = kernel.uniforms.iter().position(|it| kernel.count == it.value.into());
        uniforms[position.expect("a counted launch has a uniform for its count")] = count;
        self.send(Launch { uniforms: &uniforms, ..launch })
    }

    /// Each node copies its share.
    fn copy(
        &mut self,
        from: &Array,
        elements: Range<usize>,
        to: &Array,
        start: usize,
    ) -> Agreed<()> {
        self.peers.step += 1;
        self.ready([from, to])?;
        let shares = |array, first: usize| -> Vec<Set> {
            let shares = (0..self.peers.count()).map(|node| self.peers.share(node, elements.len()));
            shares.map(|it| bytes_of(array, &(first + it.start..first + it.end).into())).collect()
        };
        let (sources, targets) = (shares(from, elements.start), shares(to, start));
        self.directory.supply(&mut self.peers, [(from, &sources[..])])?;
        let own = self.peers.own();
        for (source, target) in sources[own].spans().zip(targets[own].spans()) {
            // SAFETY: they are two arrays, and no kernel is running.
            unsafe { to.bytes()[target].copy_from_slice(&from.bytes()[source]) };
        }
        self.directory.note_written(&self.peers, to, &targets);
        Ok(())
    }
}
