//! What is in the SRAM. An array stays there, for any kernel that lays it out in the same way,
//! until the host writes it or its room is needed.

use cranelift_entity::EntityRef;
use jubi_compiler::Compiled;
use jubi_ir::Range;
use rustc_hash::FxHashMap;
use ubi_asm::{Chip, Listener, Shape};
use ubichip_sim::{ListenerTable, Machine};

use super::space::Space;
use crate::array::{Array, ArrayId};

/// Names a block for a compiled kernel's own variables: its scalars, gathered tables and spills.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameId(u64);

/// Differs between any two states of an array's contents, and any two placings of a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version(u64);

#[derive(Clone, Copy)]
struct Block {
    start: u32,
    words: u32,
    /// The launch that used it last.
    used: u64,
}

struct Tracked {
    host: HostArray,
    version: Version,
    /// One for each layout. There is exactly one while the host's data is stale.
    copies: Vec<(Shape, Block)>,
    is_stale: bool,
    range: Option<Range>,
}

struct HostArray {
    view: Array,
    _extents: Vec<u32>,
}

// SAFETY: the data stays in place until the array is forgotten, and is touched only within calls
// that the runtime makes.
unsafe impl Send for HostArray {}

pub struct Residency {
    arrays: FxHashMap<ArrayId, Tracked>,
    frames: FxHashMap<FrameId, (Block, Version)>,
    /// The latest table made for the spike bus.
    listeners: (Vec<Listener>, ListenerTable),
    space: Space,
    launch: u64,
    serial: u64,
}

impl Residency {
    pub fn new(chip: &Chip) -> Residency {
        let (arrays, frames, listeners) = Default::default();
        Residency {
            arrays,
            frames,
            listeners,
            space: Space::new(chip.sram_words()),
            launch: 0,
            serial: 0,
        }
    }

    /// Starts a launch with these arrays.
    pub fn track(&mut self, arrays: &[Array]) {
        self.launch += 1;
        for array in arrays {
            if !self.arrays.contains_key(&array.id()) {
                let extents = array.extents().to_vec();
                // SAFETY: the extents are kept with the view, which goes when the array is forgotten.
                let view = unsafe { Array::new(array.element(), extents.as_slice(), array.data()) };
                let (host, version) = (HostArray { view, _extents: extents }, Version(self.next()));
                let tracked =
                    Tracked { host, version, copies: Vec::new(), is_stale: false, range: None };
                self.arrays.insert(array.id(), tracked);
            }
        }
    }

    pub fn new_frame(&mut self) -> FrameId {
        FrameId(self.next())
    }

    pub fn drop_frame(&mut self, frame: FrameId) {
        if let Some((block, _)) = self.frames.remove(&frame) {
            self.space.give_back(block.start, block.words);
        }
    }

    pub fn version(&self, array: ArrayId) -> Version {
        self.arrays[&array].version
    }

    pub fn frame_version(&self, frame: FrameId) -> Version {
        self.frames[&frame].1
    }

    /// The same listeners as last time give the same table, which the chip then need not load.
    pub fn listener_table(&mut self, chip: &Chip, listeners: Vec<Listener>) -> ListenerTable {
        if self.listeners.0 != listeners {
            let table = ListenerTable::new(chip, &listeners).expect("the compiler made them fit");
            self.listeners = (listeners, table);
        }
        self.listeners.1.clone()
    }

    /// Bounds on an array's elements, unless it would take the link to find them.
    pub fn range(&mut self, array: ArrayId) -> Option<Range> {
        let tracked = self.arrays.get_mut(&array).filter(|tracked| !tracked.is_stale)?;
        if tracked.range.is_none() {
            let elements = tracked.host.view.read().into_iter();
            tracked.range = elements.map(Range::exactly).reduce(Range::union);
        }
        tracked.range
    }

    /// An array's elements, fetched first if the chip has written them.
    pub fn read(&mut self, machine: &mut Machine, array: ArrayId) -> Vec<i64> {
        self.fetch(machine, array);
        self.arrays[&array].host.view.read()
    }

    pub fn fetch(&mut self, machine: &mut Machine, array: ArrayId) {
        self.arrays.get_mut(&array).into_iter().for_each(|tracked| tracked.fetch(machine));
    }

    pub fn forget(&mut self, array: ArrayId) {
        for (_, block) in self.arrays.remove(&array).into_iter().flat_map(|array| array.copies) {
            self.space.give_back(block.start, block.words);
        }
    }

    /// Says that this launch writes its copy of the array, which outdates all others.
    pub fn note_written(&mut self, array: ArrayId) {
        let version = Version(self.next());
        let tracked = self.arrays.get_mut(&array).expect("the array is in this launch");
        (tracked.version, tracked.is_stale, tracked.range) = (version, true, None);
        for (_, block) in tracked.copies.extract_if(.., |(_, block)| block.used < self.launch) {
            self.space.give_back(block.start, block.words);
        }
    }

    /// Brings in all that a launch needs, and returns each variable's address.
    pub fn place(
        &mut self,
        machine: &mut Machine,
        frame: FrameId,
        compiled: &Compiled,
        arrays: &[Array],
    ) -> Vec<u32> {
        let mut keeping = true;
        loop {
            if let Some(addresses) = self.try_to_place(machine, frame, compiled, arrays) {
                return addresses;
            }
            assert!(keeping, "the compiler has checked that the launch fits an empty SRAM");
            // What the launch itself has in the SRAM goes last, when only its gaps are in the way.
            let mut uses: Vec<u64> = self.uses().filter(|&used| used < self.launch).collect();
            uses.sort_unstable();
            keeping = !uses.is_empty();
            self.evict_up_to(machine, uses.get(uses.len() / 4).copied().unwrap_or(self.launch));
        }
    }

    fn try_to_place(
        &mut self,
        machine: &mut Machine,
        frame: FrameId,
        compiled: &Compiled,
        arrays: &[Array],
    ) -> Option<Vec<u32>> {
        let (buffers, own) = compiled.variables.split_at(arrays.len());
        // All are tried even if one fails, so that those already here count as used.
        let envelope = &compiled.envelope;
        let placed =
            envelope.buffers.keys().zip(arrays).zip(buffers).map(|((id, array), variable)| {
                if !envelope.uses(id.index()) {
                    return Some(0);
                }
                let tracked =
                    self.arrays.get_mut(&array.id()).expect("the array is in this launch");
                if let Some(start) = tracked.reuse(&variable.shape, self.launch) {
                    return Some(start);
                }
                let words = variable.shape.words() as u32;
                let block = Block { start: self.space.take(words)?, words, used: self.launch };
                tracked.fetch(machine);
                if !envelope.overwritten.contains(&id) {
                    tracked.send(machine, &variable.shape, block.start);
                }
                tracked.copies.push((variable.shape.clone(), block));
                Some(block.start)
            });
        let placed: Vec<Option<u32>> = placed.collect();
        let sizes = own.iter().map(|variable| variable.shape.words() as u32);
        let start = self.place_frame(frame, sizes.clone().sum())?;
        let starts = sizes.scan(start, |next, words| Some(std::mem::replace(next, *next + words)));
        placed.into_iter().chain(starts.map(Some)).collect()
    }

    fn place_frame(&mut self, frame: FrameId, words: u32) -> Option<u32> {
        if let Some((block, _)) = self.frames.get_mut(&frame) {
            block.used = self.launch;
            return Some(block.start);
        }
        let (start, version) = (self.space.take(words)?, Version(self.next()));
        self.frames.insert(frame, (Block { start, words, used: self.launch }, version));
        Some(start)
    }

    /// When each block was last used.
    fn uses(&self) -> impl Iterator<Item = u64> {
        let copies =
            self.arrays.values().flat_map(|tracked| &tracked.copies).map(|(_, block)| block);
        copies.chain(self.frames.values().map(|(block, _)| block)).map(|block| block.used)
    }

    /// Evicts every block that no launch after `launch` has used.
    fn evict_up_to(&mut self, machine: &mut Machine, launch: u64) {
        let mut keep = |block: &Block| {
            if block.used <= launch {
                self.space.give_back(block.start, block.words);
            }
            block.used > launch
        };
        self.frames.retain(|_, (block, _)| keep(block));
        for tracked in self.arrays.values_mut() {
            if tracked.copies.iter().any(|(_, block)| block.used <= launch) {
                tracked.fetch(machine);
                tracked.copies.retain(|(_, block)| keep(block));
            }
        }
    }

    fn next(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

impl Tracked {
    /// Where its copy with this layout starts, if it has one.
    fn reuse(&mut self, shape: &Shape, launch: u64) -> Option<u32> {
        let (_, block) = self.copies.iter_mut().find(|(layout, _)| layout == shape)?;
        block.used = launch;
        Some(block.start)
    }

    fn send(&self, machine: &mut Machine, shape: &Shape, start: u32) {
        shape.write(&mut machine.memory_mut()[start as usize..], self.host.view.read());
        machine.count_transfer(self.payload(shape));
    }

    fn fetch(&mut self, machine: &mut Machine) {
        if std::mem::take(&mut self.is_stale) {
            let (shape, block) = &self.copies[0];
            self.host.view.write(&shape.read(&machine.memory()[block.start as usize..]));
            machine.count_transfer(self.payload(shape));
        }
    }

    /// The words that cross the link. The layout may have room for more rows than the array has.
    fn payload(&self, shape: &Shape) -> u64 {
        u64::from(self.host.view.extents()[0]) * shape.columns() * u64::from(shape.element.words())
    }
}
