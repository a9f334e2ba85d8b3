//! The space for small objects: chunks of lines, each line kept while a live object touches it.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;

use jubi_native::host::{Buffer, DATA_ALIGNMENT, Object};

use super::Footprint;
use super::pages::{HUGE_PAGE, prefer_huge_pages};
use crate::array::OVERREAD;

pub(super) const MAX_OBJECT: usize = 8 << 10;

const LINE: usize = 128;
/// A chunk is aligned to its size, and starts with a mark for each of its lines.
const CHUNK: usize = HUGE_PAGE;
const LINES: usize = CHUNK / LINE;
const USABLE: Range<usize> = LINES / LINE..LINES - OVERREAD.div_ceil(LINE);
/// The most lines that are zeroed at once, so that they are still in the cache when they are used.
const MAX_RUN: usize = 128;

const CHUNK_LAYOUT: Layout = match Layout::from_size_align(CHUNK, CHUNK) {
    Ok(layout) => layout,
    Err(_) => panic!("the size is a power of two"),
};

pub(super) struct Lines<'a> {
    buffer: &'a Buffer,
    chunks: Vec<Chunk>,
    /// The first chunk, and line in it, that has not been offered since the last collection.
    next: (usize, usize),
}

struct Chunk(NonNull<u8>);

impl<'a> Lines<'a> {
    pub fn new(buffer: &'a Buffer) -> Lines<'a> {
        Lines { buffer, chunks: Vec::new(), next: (0, USABLE.start) }
    }

    /// Also returns how many bytes it put in the buffer.
    pub fn allocate(&mut self, footprint: Footprint) -> Option<(NonNull<u8>, usize)> {
        let fits = self.buffer.cursor.get() + footprint.padded() <= self.buffer.limit.get();
        let taken = if fits { 0 } else { self.refill(footprint.padded().div_ceil(LINE))? };
        let start = footprint.place(self.buffer.cursor.get(), DATA_ALIGNMENT);
        self.buffer.cursor.set(start + footprint.bytes);
        Some((NonNull::new(start as *mut u8)?, taken))
    }

    fn refill(&mut self, least: usize) -> Option<usize> {
        loop {
            let (index, line) = self.next;
            if index == self.chunks.len() {
                // A program that needs only one chunk starts sooner with small pages.
                self.chunks.push(Chunk::new(index > 0)?);
            }
            let Some(run) = self.chunks[index].free_run(line, least) else {
                self.next = (index + 1, USABLE.start);
                continue;
            };
            self.next.1 = run.end;
            let start = self.chunks[index].0.as_ptr().wrapping_add(run.start * LINE);
            // SAFETY: the lines are in the chunk, and no live object touches them.
            unsafe { start.write_bytes(0, run.len() * LINE) };
            // Starting afresh would put the rows of a matrix in the same few sets of the cache.
            if self.buffer.limit.get() != start as usize {
                self.buffer.cursor.set(start as usize);
            }
            self.buffer.limit.set(start as usize + run.len() * LINE);
            return Some(run.len() * LINE);
        }
    }

    pub fn clear_marks(&mut self) {
        self.chunks.iter_mut().for_each(Chunk::clear_marks);
    }

    /// Offers every unmarked line again, and returns the bytes in the others. Empty chunks beyond
    /// `spare` bytes go back to the system.
    pub fn sweep(&mut self, spare: usize) -> usize {
        self.buffer.cursor.set(0);
        self.buffer.limit.set(0);
        self.next = (0, USABLE.start);
        let (mut kept, mut empty) = (0, 0);
        self.chunks.retain(|chunk| {
            let lines = chunk.live_lines();
            kept += lines * LINE;
            empty += if lines == 0 { CHUNK } else { 0 };
            lines > 0 || empty <= spare
        });
        kept
    }
}

/// # Safety
/// The object, of this size, is in a chunk.
pub(super) unsafe fn mark(object: Object, bytes: usize) {
    let start = object.word() as usize;
    let (marks, offset) = ((start & !(CHUNK - 1)) as *mut u8, start % CHUNK);
    let (first, last) = (offset / LINE, (offset + bytes - 1) / LINE);
    // SAFETY: each line of the chunk has a mark.
    unsafe {
        marks.add(first).write(1);
        marks.add(last).write(1);
        if bytes > LINE {
            marks.add(first).write_bytes(1, last - first);
        }
    }
}

impl Chunk {
    fn new(huge: bool) -> Option<Chunk> {
        // SAFETY: the layout is not empty.
        let mut chunk = Chunk(NonNull::new(unsafe { alloc::alloc(CHUNK_LAYOUT) })?);
        if huge {
            prefer_huge_pages(chunk.0.addr().get(), CHUNK);
        }
        chunk.clear_marks();
        Some(chunk)
    }

    fn clear_marks(&mut self) {
        // SAFETY: the marks are the chunk's first bytes.
        unsafe { self.0.write_bytes(0, LINES) }
    }

    fn marks(&self) -> &[u8] {
        // SAFETY: the marks are the chunk's first bytes, and were cleared when it was made.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr(), USABLE.end) }
    }

    fn live_lines(&self) -> usize {
        self.marks().iter().map(|&mark| u32::from(mark)).sum::<u32>() as usize
    }

    /// The next run of at least `least` free lines.
    fn free_run(&self, mut from: usize, least: usize) -> Option<Range<usize>> {
        let marks = self.marks();
        loop {
            let start = from + leading(1, &marks[from..]);
            if start == marks.len() {
                return None;
            }
            from = start + leading(0, &marks[start..marks.len().min(start + MAX_RUN)]);
            if from - start >= least {
                return Some(start..from);
            }
        }
    }
}

/// How many of the first marks are this one.
fn leading(mark: u8, marks: &[u8]) -> usize {
    const AT_ONCE: usize = 16;
    let blocks = marks.as_chunks::<AT_ONCE>().0.iter();
    let whole = AT_ONCE * blocks.take_while(|&&block| block == [mark; AT_ONCE]).count();
    whole + marks[whole..].iter().take_while(|&&other| other == mark).count()
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.0.as_ptr(), CHUNK_LAYOUT) }
    }
}
