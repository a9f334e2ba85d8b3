//! Gathers launches into batches, and replays a batch that keeps coming back as one graph.
//!
//! A launch by itself costs the host several microseconds, which is more than a small kernel
//! takes. A batch is cut where its first function comes round again, so that the batches of a
//! simulation are whole steps, and alike.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::{CudaStream, result};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::graph::Graph;
use super::status::Status;
use super::stopwatch::{Stopwatch, Timing};
use super::{Address, Counters, FunctionId, Grid};
use crate::Error;

const LENGTHS: Range<usize> = 32..256;
/// Making a graph costs about as much as sending its launches twice.
const SIGHTINGS_BEFORE_A_GRAPH: u32 = 3;
const SHORTEST_GRAPH: usize = 4;
const MOST_PATTERNS: usize = 256;

#[derive(Default)]
pub(super) struct Queue {
    batch: Batch,
    patterns: FxHashMap<Vec<FunctionId>, Pattern>,
    /// A launch's number is the sum of these. The GPU holds the first; a graph resets the second.
    epoch: u32,
    since: u32,
}

#[derive(Clone, Default)]
pub(super) struct Batch {
    pub functions: Vec<FunctionId>,
    calls: Vec<(Grid, Range<usize>)>,
    /// Each call's arguments end with the two words of its `Launch`.
    words: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Call<'a> {
    pub function: FunctionId,
    pub grid: Grid,
    words: &'a [u64],
}

#[derive(Default)]
struct Pattern {
    sightings: u32,
    graph: Option<Graph>,
}

impl Queue {
    pub fn is_empty(&self) -> bool {
        self.batch.functions.is_empty()
    }

    pub fn ends_before(&self, next: FunctionId) -> bool {
        let functions = &self.batch.functions;
        functions.len() >= LENGTHS.end || functions.len() >= LENGTHS.start && functions[0] == next
    }

    pub fn push(&mut self, function: FunctionId, grid: Grid, arguments: &[u64], status: Address) {
        let Batch { functions, calls, words } = &mut self.batch;
        let start = words.len();
        words.extend(arguments.iter().chain(&[status, 0]));
        functions.push(function);
        calls.push((grid, start..words.len()));
    }

    /// Only launches that are in flight together need different numbers.
    pub fn number_afresh(&mut self) {
        self.since = 0;
    }

    pub fn submit(
        &mut self,
        stream: &Arc<CudaStream>,
        code: &Code,
        status: &Status,
        stopwatch: &mut Stopwatch,
        counters: &mut Counters,
    ) -> Result<(), Error> {
        let length = self.batch.functions.len();
        let is_graph = length >= SHORTEST_GRAPH
            && stopwatch.timing != Timing::Launches
            && self.sight() >= SIGHTINGS_BEFORE_A_GRAPH;
        if is_graph && self.since > 0 {
            self.epoch = self.epoch.wrapping_add(std::mem::take(&mut self.since));
            status.set_epoch(stream, self.epoch)?;
        }
        self.number();
        let Queue { batch, patterns, .. } = self;
        let sent = match patterns.get_mut(&batch.functions).filter(|_| is_graph) {
            Some(Pattern { graph, .. }) => {
                counters.graphed_launches += length as u64;
                let graph = Graph::update(graph, batch, code)?;
                stopwatch.batch(stream, |_| graph.launch(stream))
            }
            None => stopwatch.batch(stream, |stopwatch| {
                batch.calls().try_for_each(|call| {
                    stopwatch.launch(stream, call.function, || call.send(stream, code))
                })
            }),
        };
        batch.clear();
        sent
    }

    /// Returns how often these functions have now made a batch.
    fn sight(&mut self) -> u32 {
        if self.patterns.len() == MOST_PATTERNS {
            self.patterns.retain(|functions, _| *functions == self.batch.functions);
        }
        let pattern = self.patterns.entry(self.batch.functions.clone()).or_default();
        pattern.sightings = pattern.sightings.saturating_add(1);
        pattern.sightings
    }

    /// Numbers count from the epoch, so that a graph's are the same each time.
    fn number(&mut self) {
        let Batch { functions, calls, words } = &mut self.batch;
        for (function, (_, own)) in functions.iter().zip(calls) {
            words[own.end - 1] = u64::from(self.since) << 32 | u64::from(function.as_u32());
            self.since = self.since.wrapping_add(1);
        }
    }
}

impl Batch {
    pub fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        self.functions.iter().zip(&self.calls).map(|(&function, (grid, own))| Call {
            function,
            grid: *grid,
            words: &self.words[own.clone()],
        })
    }

    fn clear(&mut self) {
        self.functions.clear();
        self.calls.clear();
        self.words.clear();
    }
}

impl Call<'_> {
    /// The driver reads as many of these as the function has parameters, and as much of each.
    pub fn pointers(&self) -> Vec<*mut c_void> {
        self.words.iter().map(|word| std::ptr::from_ref(word).cast_mut().cast()).collect()
    }

    fn send(&self, stream: &CudaStream, code: &Code) -> Result<(), Error> {
        let (function, Grid { blocks, threads }) = (code.handle(self.function), self.grid);
        let (stream, pointers) = (stream.cu_stream(), &mut self.pointers());
        // SAFETY: whoever queued the call promised that its arguments suit it.
        Ok(unsafe {
            result::launch_kernel(function, (blocks, 1, 1), (threads, 1, 1), 0, stream, pointers)
        }?)
    }
}
