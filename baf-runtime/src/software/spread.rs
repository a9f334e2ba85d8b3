//! Runs one launch on several threads.
//!
//! Each thread starts on the same share of the iterations in every launch, whose data is then in its
//! cache, and afterwards takes pieces of the others' shares. A helper updates copies of its own,
//! which are merged at the end: the reductions are order-free, so the bits are always the same.

use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Range};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use jubi_ir::{Const, Fault, Kernel, Reduce, Scalar};
use jubi_native::vector::{Frame, LowestFault, Vectorised};

use crate::array::{self, Array, OwnedArrays};
use crate::pool::Pool;

const PIECES_PER_SHARE: usize = 16;
/// With this many iterations in a piece, no two threads write one cache line.
const LINE: usize = 64;

pub struct Spread<'a> {
    pub kernel: &'a Kernel,
    pub code: &'a Vectorised,
    pub count: usize,
    pub arrays: &'a [Array],
    pub updates: &'a [(usize, Reduce)],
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
    copies: Option<OwnedArrays>,
    fault: Option<Fault>,
    iterations: usize,
    busy: Duration,
}

impl Spread<'_> {
    /// The size of the arrays that each helper needs a copy of.
    pub fn copied_bytes(&self) -> usize {
        self.updates.iter().map(|&(position, _)| bytes_of(&self.arrays[position])).sum()
    }

    /// Returns how many iterations the fastest thread ran, and its time.
    pub fn run(
        &self,
        pool: &mut Pool,
        threads: usize,
        frame: &mut Frame,
    ) -> Result<(usize, Duration), Fault> {
        let lanes = self.code.lanes();
        let piece = self.count.div_ceil(threads * PIECES_PER_SHARE).next_multiple_of(lanes);
        let piece = if piece > LINE { piece.next_multiple_of(LINE) } else { piece };
        let pieces = self.count.div_ceil(piece);
        let start = |k| if k < pieces { self.code.group_start(k * piece) } else { self.count };
        let bound = |thread: usize| pieces * thread / threads;
        let shares: Vec<Share> =
            (0..threads).map(|k| Share { next: bound(k).into(), end: bound(k + 1) }).collect();

        let (lowest_fault, parts) =
            (LowestFault::default(), Mutex::new(Vec::with_capacity(threads)));
        pool.run(threads, &|thread| {
            let visits = if thread < threads { threads } else { 0 };
            let order = shares.iter().cycle().skip(thread).take(visits);
            let pieces = order.flat_map(|share| std::iter::from_fn(|| share.take()));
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
        parts.iter().for_each(|part| self.merge(part, &mut frame.totals));
        let fastest = parts.iter().max_by_key(|part| part.iterations);
        Ok(fastest.map(|part| (part.iterations, part.busy)).unwrap_or_default())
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
        let copies = (thread > 0).then(|| self.blank_copies());
        for (&(position, _), copy) in self.updates.iter().zip(copies.as_deref().unwrap_or_default())
        {
            frame.arguments[self.kernel.uniforms.len() + position] = copy.data() as i64;
        }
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

    fn blank_copies(&self) -> OwnedArrays {
        let originals = self.updates.iter().map(|&(position, _)| &self.arrays[position]);
        let copies =
            OwnedArrays::new(originals.map(|array| (array.element(), array.extents().to_vec())));
        for (copy, (_, reduce)) in copies.iter().zip(self.updates) {
            let (scalar, identity) = (copy.element(), reduce.identity(copy.element()).bits());
            for offset in (0..bytes_of(copy)).step_by(scalar.bytes()).take_while(|_| identity != 0)
            {
                // SAFETY: the offset is that of an element.
                unsafe { array::store(scalar, copy.data().add(offset), identity) };
            }
        }
        copies
    }

    fn merge(&self, part: &Part, totals: &mut [Const]) {
        for ((kind, total), &term) in self.kernel.totals.values().zip(totals).zip(&part.totals) {
            *total = kind.reduce.combine(kind.scalar, *total, term);
        }
        let copies = part.copies.as_deref().unwrap_or_default();
        for (&(position, reduce), copy) in self.updates.iter().zip(copies) {
            let merge = match copy.element() {
                Scalar::Boolean | Scalar::Byte => merge::<i8>,
                Scalar::Short => merge::<i16>,
                Scalar::Char => merge::<u16>,
                Scalar::Int => merge::<i32>,
                Scalar::Long => merge::<i64>,
                Scalar::Float | Scalar::Double => unreachable!("floats are not updated"),
            };
            // SAFETY: the copy has the array's type and shape, and the threads have finished.
            unsafe { merge(reduce, &self.arrays[position], copy) };
        }
    }
}

impl Share {
    fn take(&self) -> Option<usize> {
        Some(self.next.fetch_add(1, Ordering::Relaxed)).filter(|&piece| piece < self.end)
    }
}

fn bytes_of(array: &Array) -> usize {
    array::data_bytes(array.element().bytes(), array.extents()).expect("the array exists")
}

/// # Safety
/// The two arrays are distinct, have one shape, hold `T`s, and are in no one else's use.
unsafe fn merge<T>(reduce: Reduce, array: &Array, copy: &Array)
where
    Wrapping<T>: Copy
        + Ord
        + Add<Output = Wrapping<T>>
        + BitAnd<Output = Wrapping<T>>
        + BitOr<Output = Wrapping<T>>
        + BitXor<Output = Wrapping<T>>,
{
    // SAFETY: as the caller promises.
    let [elements, terms] = [array, copy].map(|array| unsafe {
        std::slice::from_raw_parts_mut(
            array.data().cast::<Wrapping<T>>(),
            bytes_of(array) / size_of::<T>(),
        )
    });
    for (element, &mut term) in elements.iter_mut().zip(terms) {
        *element = match reduce {
            Reduce::Add => *element + term,
            Reduce::And => *element & term,
            Reduce::Or => *element | term,
            Reduce::Xor => *element ^ term,
            Reduce::Min => term.min(*element),
            Reduce::Max => term.max(*element),
        };
    }
}
