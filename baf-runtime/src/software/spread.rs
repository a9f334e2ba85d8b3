//! Runs one launch on several threads.
//!
//! Each thread starts on the same share of the iterations in every launch, whose data is then in its
//! cache, and afterwards takes pieces of the others' shares. A helper updates copies of its own,
//! which are merged at the end: the reductions are order-free, so the bits are always the same.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use jubi_ir::{Const, Fault, Kernel, Reduce};
use jubi_native::vector::{Frame, LowestFault, Vectorised};

use super::copies::{Scratch, Spares};
use crate::array::Array;
use crate::pool::Pool;

const PIECES_PER_SHARE: usize = 16;
/// With this many iterations in a piece, no two threads write one cache line.
const LINE: usize = 64;
/// Copies are merged in pieces of about this many bytes, which threads share out.
const MERGED_PIECE: usize = 64 << 10;

pub struct Spread<'a> {
    pub kernel: &'a Kernel,
    pub code: &'a Vectorised,
    pub iterations: Range<usize>,
    pub arrays: &'a [Array],
    pub updates: &'a [(usize, Reduce)],
    pub spares: &'a Spares,
}

// SAFETY: threads only read the views of the arrays. `Spread::work` says who touches their data.
unsafe impl Sync for Spread<'_> {}

/// The pieces that a thread takes first, on a cache line of their own.
#[repr(align(64))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

/// What one thread has done.
struct Part {
    totals: Vec<Const>,
    /// A helper's copy of each updated array.
    copies: Vec<Scratch>,
    fault: Option<Fault>,
    iterations: usize,
    busy: Duration,
}

impl Spread<'_> {
    /// The size of the arrays that each helper needs a copy of.
    pub fn copied_bytes(&self) -> usize {
        self.updates.iter().map(|&(position, _)| self.arrays[position].size()).sum()
    }

    /// Returns how many iterations the fastest thread ran, and its time.
    pub fn run(
        &self,
        pool: &mut Pool,
        threads: usize,
        frame: &mut Frame,
    ) -> Result<(usize, Duration), Fault> {
        let (lanes, Range { start: first, end }) = (self.code.lanes(), self.iterations.clone());
        let piece = (end - first).div_ceil(threads * PIECES_PER_SHARE).next_multiple_of(lanes);
        let piece = if piece > LINE { piece.next_multiple_of(LINE) } else { piece };
        let pieces = (end - first).div_ceil(piece);
        let start =
            |k| if k < pieces { self.code.group_start(first + k * piece).max(first) } else { end };
        let (lowest_fault, parts) =
            (LowestFault::default(), Mutex::new(Vec::with_capacity(threads)));
        share_out(pool, threads, pieces, &|thread, pieces| {
            let mut ranges = pieces.map(|k| start(k)..start(k + 1)).peekable();
            if ranges.peek().is_some() {
                let part = self.work(thread, &frame.arguments, ranges, &lowest_fault);
                parts.lock().expect("no thread panics").push(part);
            }
        });

        let parts = parts.into_inner().expect("no thread panics");
        if let Some(fault) =
            parts.iter().filter_map(|part| part.fault).min_by_key(|fault| fault.iteration)
        {
            return Err(fault);
        }
        parts.iter().for_each(|part| self.add_totals(part, &mut frame.totals));
        let fastest = parts.iter().max_by_key(|part| part.iterations);
        let pace = fastest.map(|part| (part.iterations, part.busy)).unwrap_or_default();
        if parts.iter().any(|part| !part.copies.is_empty()) {
            self.merge(pool, threads, &parts);
            self.spares.keep(parts.into_iter().flat_map(|part| part.copies));
        }
        Ok(pace)
    }

    fn work(
        &self,
        thread: usize,
        arguments: &[i64],
        ranges: impl Iterator<Item = Range<usize>>,
        lowest_fault: &LowestFault,
    ) -> Part {
        let mut frame = Frame::default();
        frame.arguments.extend(arguments);
        frame
            .totals
            .extend(self.kernel.totals.values().map(|total| total.reduce.identity(total.scalar)));
        let copied = if thread > 0 { self.updates } else { &[] };
        let copies = copied.iter().map(|&(position, reduce)| {
            let copy = self.spares.take(&self.arrays[position], reduce);
            frame.arguments[self.kernel.uniforms.len() + position] = copy.array().data() as i64;
            copy
        });
        let copies = copies.collect();
        let (start, mut iterations, mut fault) = (Instant::now(), 0, None);
        for range in ranges {
            iterations += range.len();
            // SAFETY: the arguments are the launch's. Each piece is whole groups and goes to one
            // thread, and only the first thread updates the arrays themselves.
            let outcome = unsafe { self.code.run(&mut frame, range, lowest_fault) };
            // Nothing above a fault is run, so a later one is lower.
            fault = outcome.err().or(fault);
        }
        Part { totals: frame.totals, copies, fault, iterations, busy: start.elapsed() }
    }

    fn add_totals(&self, part: &Part, totals: &mut [Const]) {
        for ((kind, total), &term) in self.kernel.totals.values().zip(totals).zip(&part.totals) {
            *total = kind.reduce.combine(kind.scalar, *total, term);
        }
    }

    fn merge(&self, pool: &mut Pool, threads: usize, parts: &[Part]) {
        let pieces = self.copied_bytes().div_ceil(MERGED_PIECE);
        let merge = |piece| self.merge_piece(parts, piece, pieces);
        if pieces <= 1 {
            (0..pieces).for_each(merge);
        } else {
            share_out(pool, threads, pieces, &|_, pieces| pieces.for_each(merge));
        }
    }

    fn merge_piece(&self, parts: &[Part], piece: usize, pieces: usize) {
        let copies = parts.iter().flat_map(|part| self.updates.iter().zip(&part.copies));
        for (&(position, _), copy) in copies {
            // SAFETY: the kernel has finished, and each piece goes to one thread.
            unsafe { copy.merge_into(&self.arrays[position], piece, pieces) };
        }
    }
}

impl Share {
    fn take(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&piece| piece < self.end)
    }
}

/// Gives each thread its number and the pieces that it gets: first its own, and then others'.
fn share_out(
    pool: &mut Pool,
    threads: usize,
    pieces: usize,
    work: &(impl Fn(usize, &mut dyn Iterator<Item = usize>) + Sync),
) {
    let bound = |thread: usize| pieces * thread / threads;
    let shares: Vec<Share> =
        (0..threads).map(|k| Share { next: bound(k).into(), end: bound(k + 1) }).collect();
    pool.run(threads, &|thread| {
        let visits = if thread < threads { threads } else { 0 };
        let order = shares.iter().cycle().skip(thread).take(visits);
        work(thread, &mut order.flat_map(|share| std::iter::from_fn(|| share.take())));
    });
}
