//! A precise mark-and-sweep heap whose objects never move.
//!
//! Small objects are bumped out of runs of free [lines](lines), so allocation is as cheap as in a
//! copying collector, and garbage costs nothing to sweep. [Large ones](large) get memory of their
//! own. Since nothing moves, compiled code and accelerators may keep any address.

mod large;
mod limit;
mod lines;

use jubi_ir::Storage;
use jubi_ir::host::ClassId;
use jubi_native::host::{ALIGNMENT, DATA_ALIGNMENT, Machine, Object, Shape};
use jubi_native::host::{data_offset, storage_bytes};
use large::LargeObjects;
use lines::Lines;

use crate::array::data_bytes;
use crate::run::Options;

/// An object's heap word holds the colour of the last collection to reach it, whether it is large,
/// and its identity, which is zero until asked for.
const COLOUR: u32 = 0b011;
const LARGE: u32 = 0b100;
const IDENTITY_SHIFT: u32 = 3;

/// A collection is due after this many bytes for each byte that the last one had to trace,
const ALLOWANCE_PER_TRACED_BYTE: usize = 4;
/// but at least this many, and no more than this many or, if that is more, what is live.
const LEAST_ALLOWANCE: usize = 4 << 20;
const MOST_ALLOWANCE: usize = 128 << 20;
/// What may be allocated past the limit, to make and handle an `OutOfMemoryError`.
const GRACE: usize = 256 << 10;

pub(crate) struct Heap<'a> {
    machine: &'a Machine,
    lines: Lines<'a>,
    large: LargeObjects,
    /// 1 and 2 by turns. A new object has neither.
    colour: u32,
    pending: Vec<Object>,
    /// The bytes that the last collection traced, and those that it kept.
    traced: usize,
    live: usize,
    /// What may be allocated before the next collection.
    allowance: usize,
    limit: usize,
    stress: Option<usize>,
    allocations: usize,
    identities: u32,
    pub collections: u64,
}

/// The memory that an object needs.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    bytes: usize,
    /// The offset in it that must be aligned for vectors, if it is an array.
    data: Option<usize>,
}

impl Footprint {
    /// `None` for an array that is too large for any heap.
    pub fn of(shape: &Shape, extents: &[u32]) -> Option<Footprint> {
        match *shape {
            Shape::Object { size, .. } => Some(Footprint { bytes: size, data: None }),
            Shape::Array { element, rank } => {
                // A kernel numbers a table's elements in 32 bits.
                let elements = u32::try_from(data_bytes(1, extents)?).ok()? as usize;
                let bytes = data_offset(rank) + elements * storage_bytes(element);
                Some(Footprint {
                    bytes: bytes.next_multiple_of(ALIGNMENT),
                    data: Some(data_offset(rank)),
                })
            }
        }
    }

    /// The first address from `from` at which the object can start.
    fn place(self, from: usize, alignment: usize) -> usize {
        self.data.map_or(from, |data| (from + data).next_multiple_of(alignment) - data)
    }

    /// What it takes wherever it starts.
    fn padded(self) -> usize {
        self.bytes + DATA_ALIGNMENT
    }
}

impl<'a> Heap<'a> {
    pub fn new(machine: &'a Machine, options: &Options) -> Heap<'a> {
        let limit = options.heap_limit.unwrap_or_else(limit::default_limit);
        Heap {
            machine,
            lines: Lines::new(machine.buffer()),
            large: LargeObjects::default(),
            colour: 1,
            pending: Vec::new(),
            traced: 0,
            live: 0,
            allowance: LEAST_ALLOWANCE.min(limit),
            limit,
            stress: options.collect_every,
            allocations: 0,
            identities: 0,
            collections: 0,
        }
    }

    pub fn should_collect(&mut self, next: Footprint) -> bool {
        self.allocations += 1;
        next.bytes > self.allowance || self.stress.is_some_and(|every| self.allocations >= every)
    }

    /// Sets the allowance after a collection. Fails while a little room is left, since a heap that
    /// is nearly full would collect all the time.
    pub fn make_room(&mut self, next: Footprint) -> Option<()> {
        self.allowance = GRACE;
        let room =
            self.limit.checked_sub(self.live + next.bytes).filter(|&it| it > self.limit / 32)?;
        let wanted = self.traced * ALLOWANCE_PER_TRACED_BYTE;
        let allowance = wanted.clamp(LEAST_ALLOWANCE, MOST_ALLOWANCE.max(self.live)).min(room);
        self.lines.release_beyond(allowance);
        self.allowance = allowance + next.bytes;
        Some(())
    }

    /// Never collects. Under stress every object is large, and so is freed by itself.
    pub fn create(
        &mut self,
        footprint: Footprint,
        class: ClassId,
        extents: &[u32],
    ) -> Option<Object> {
        let is_large = footprint.bytes > lines::MAX_OBJECT || self.stress.is_some();
        let (memory, taken) = if is_large {
            self.large.allocate(footprint)?
        } else {
            self.lines.allocate(footprint)?
        };
        self.allowance = self.allowance.saturating_sub(taken);
        // SAFETY: both spaces give zeroed memory of the footprint's size and alignment.
        let object = unsafe { Object::create(memory, class, extents) };
        object.set_heap_word(if is_large { LARGE } else { 0 });
        Some(object)
    }

    /// Numbers objects from 1, in the order in which they are first asked about.
    pub fn identity(&mut self, object: Object) -> u32 {
        if object.heap_word() >> IDENTITY_SHIFT == 0 {
            self.identities = self.identities % (u32::MAX >> IDENTITY_SHIFT) + 1;
            object.set_heap_word(object.heap_word() | self.identities << IDENTITY_SHIFT);
        }
        object.heap_word() >> IDENTITY_SHIFT
    }

    /// Starts a collection by finding all that the roots reach.
    pub fn mark(&mut self, roots: impl FnOnce(&mut dyn FnMut(Object))) {
        self.colour ^= COLOUR;
        self.traced = 0;
        self.lines.clear_marks();
        roots(&mut |root| self.reach(root));
        while let Some(object) = self.pending.pop() {
            self.trace(object);
        }
    }

    pub fn is_marked(&self, object: Object) -> bool {
        object.heap_word() & COLOUR == self.colour
    }

    /// Ends a collection by freeing what is not marked.
    pub fn sweep(&mut self) {
        let colour = self.colour;
        let is_marked = |object: Object| object.heap_word() & COLOUR == colour;
        self.live = self.lines.live_bytes() + self.large.sweep(is_marked, self.stress.is_some());
        self.allocations = 0;
        self.collections += 1;
    }

    fn reach(&mut self, object: Object) {
        if !self.is_marked(object) {
            object.set_heap_word(object.heap_word() & !COLOUR | self.colour);
            self.pending.push(object);
        }
    }

    fn trace(&mut self, object: Object) {
        let shape = &self.machine.layout().shapes[object.class()];
        // SAFETY: each offset is that of a reference.
        let child = |offset| unsafe { object.reference(offset) };
        let bytes = match *shape {
            Shape::Object { size, ref references } => {
                // The first field is then traced first, which tends to be the order in memory.
                references.iter().rev().filter_map(|&at| child(at)).for_each(|it| self.reach(it));
                self.traced += size;
                size
            }
            Shape::Array { element, rank } => {
                // SAFETY: the array has this rank.
                let footprint = Footprint::of(shape, unsafe { &*object.extents(rank) });
                let bytes = footprint.expect("the array exists").bytes;
                let end = if element == Storage::Ref { bytes } else { data_offset(rank) };
                let elements = (data_offset(rank)..end).step_by(size_of::<u64>());
                elements.filter_map(child).for_each(|it| self.reach(it));
                self.traced += end;
                bytes
            }
        };
        if object.heap_word() & LARGE == 0 {
            // SAFETY: an object that is not large is in a chunk.
            unsafe { lines::mark(object, bytes) };
        }
    }
}
