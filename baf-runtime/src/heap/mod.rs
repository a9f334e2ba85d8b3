//! A precise, generational, mark-and-sweep heap whose objects never move.
//!
//! Small objects are bumped out of runs of free [lines](lines), so allocation is as cheap as in a
//! copying collector, and garbage costs nothing to sweep. [Large ones](large) get memory of their
//! own. Since nothing moves, compiled code and accelerators may keep any address.
//!
//! An object is old once it is marked. A young collection leaves the marks as they are, and so
//! traces only new objects: from the roots, and from the old objects that have been stored to.

mod large;
mod lines;
mod pages;
mod policy;

use jubi_ir::Storage;
use jubi_ir::host::ClassId;
use jubi_native::host::{ALIGNMENT, DATA_ALIGNMENT, Machine, Object, Shape};
use jubi_native::host::{WATCHED, data_offset, storage_bytes};
use large::LargeObjects;
use lines::Lines;
pub(crate) use pages::release_pages;
use policy::Policy;
pub(crate) use policy::Scope;

use crate::array::data_bytes;
use crate::run::Options;

/// An object's heap word holds the colour that it was last marked with, whether it is large,
/// [`WATCHED`], and its identity, which is zero until asked for.
const COLOUR: u32 = 0b011;
const LARGE: u32 = 0b100;
const IDENTITY_SHIFT: u32 = WATCHED.ilog2() + 1;

/// Finding a root on the stack takes about as long as tracing this many bytes.
const ROOT_COST: usize = 64;

pub(crate) struct Heap<'a> {
    machine: &'a Machine,
    lines: Lines<'a>,
    large: LargeObjects,
    /// 1 and 2 by turns, changed by each full collection. A new object has neither.
    colour: u32,
    /// Marked objects whose references are still to be followed, by this collection or the next.
    pending: Vec<Object>,
    /// The bytes of roots and objects that the latest collection read.
    overhead: usize,
    pub policy: Policy,
    /// The last identity given.
    pub identities: u32,
}

/// The memory that an object needs.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    pub bytes: usize,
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

/// Zero if it has not been asked for.
pub(crate) fn known_identity(object: Object) -> u32 {
    object.heap_word() >> IDENTITY_SHIFT
}

impl<'a> Heap<'a> {
    pub fn new(machine: &'a Machine, options: &Options) -> Heap<'a> {
        Heap {
            machine,
            lines: Lines::new(machine.buffer()),
            large: LargeObjects::default(),
            colour: 1,
            pending: Vec::new(),
            overhead: 0,
            policy: Policy::new(options),
            identities: 0,
        }
    }

    /// Never collects. Under stress every object is large, and so is freed by itself.
    pub fn create(
        &mut self,
        footprint: Footprint,
        class: ClassId,
        extents: &[u32],
    ) -> Option<Object> {
        let is_large = footprint.bytes > lines::MAX_OBJECT || self.policy.is_stressed();
        let (memory, taken) = if is_large {
            self.large.allocate(footprint)?
        } else {
            self.lines.allocate(footprint)?
        };
        self.policy.spend(taken);
        // SAFETY: both spaces give zeroed memory of the footprint's size and alignment.
        let object = unsafe { Object::create(memory, class, extents) };
        object.set_heap_word(if is_large { LARGE } else { 0 });
        Some(object)
    }

    /// Numbers objects from 1, in the order in which they are first asked about.
    pub fn identity(&mut self, object: Object) -> u32 {
        if known_identity(object) == 0 {
            self.identities = self.identities % (u32::MAX >> IDENTITY_SHIFT) + 1;
            object.set_heap_word(object.heap_word() | self.identities << IDENTITY_SHIFT);
        }
        known_identity(object)
    }

    /// A table that is keyed by identity still works when it is copied along with its keys.
    pub fn share_identity(&self, original: Object, copy: Object) {
        self.set_identity(copy, known_identity(original));
    }

    /// The object is new.
    pub fn set_identity(&self, object: Object, identity: u32) {
        object.set_heap_word(object.heap_word() | identity << IDENTITY_SHIFT);
    }

    /// Must come before a reference is stored in an object.
    pub fn remember(&mut self, object: Object) {
        if object.heap_word() & WATCHED != 0 {
            object.set_heap_word(object.heap_word() & !WATCHED);
            self.pending.push(object);
        }
    }

    /// Starts a collection by finding all that the roots reach.
    pub fn mark(&mut self, scope: Scope, roots: impl FnOnce(&mut dyn FnMut(Object))) {
        if scope == Scope::Full {
            self.colour ^= COLOUR;
            self.pending.clear();
            self.lines.clear_marks();
            self.large.make_all_young();
        }
        let remembered = std::mem::take(&mut self.pending);
        self.overhead = remembered.into_iter().map(|object| self.trace(object)).sum();
        roots(&mut |root| {
            self.overhead += ROOT_COST;
            self.reach(root);
        });
        while let Some(object) = self.pending.pop() {
            self.overhead += self.trace(object);
        }
    }

    pub fn is_marked(&self, object: Object) -> bool {
        object.heap_word() & COLOUR == self.colour
    }

    /// Ends a collection by freeing what is not marked.
    pub fn sweep(&mut self, scope: Scope) {
        let colour = self.colour;
        let is_marked = |object: Object| object.heap_word() & COLOUR == colour;
        let kept = self.large.sweep(is_marked, self.policy.is_stressed());
        let kept = kept + self.lines.sweep(self.policy.spare_bytes());
        self.policy.collected(scope, self.overhead, kept);
    }

    fn reach(&mut self, object: Object) {
        if !self.is_marked(object) {
            object.set_heap_word(object.heap_word() & !COLOUR | self.colour);
            self.pending.push(object);
        }
    }

    /// Returns the bytes that it read.
    #[inline(always)]
    fn trace(&mut self, object: Object) -> usize {
        object.set_heap_word(object.heap_word() | WATCHED);
        let shape = &self.machine.layout().shapes[object.class()];
        // SAFETY: each offset is that of a reference.
        let child = |offset| unsafe { object.reference(offset) };
        let (bytes, read) = match *shape {
            Shape::Object { size, ref references } => {
                // The first field is then traced first, which tends to be the order in memory.
                references.iter().rev().filter_map(|&at| child(at)).for_each(|it| self.reach(it));
                (size, size)
            }
            Shape::Array { element, rank } => {
                // SAFETY: the array has this rank.
                let footprint = Footprint::of(shape, unsafe { &*object.extents(rank) });
                let bytes = footprint.expect("the array exists").bytes;
                let end = if element == Storage::Ref { bytes } else { data_offset(rank) };
                let elements = (data_offset(rank)..end).step_by(size_of::<u64>());
                elements.filter_map(child).for_each(|it| self.reach(it));
                (bytes, end)
            }
        };
        if object.heap_word() & LARGE == 0 {
            // SAFETY: an object that is not large is in a chunk.
            unsafe { lines::mark(object, bytes) };
        }
        read
    }
}
