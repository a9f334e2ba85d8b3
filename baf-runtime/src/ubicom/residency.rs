//! What is in the SRAMs, at the same addresses in all. An array stays there, for any kernel that
//! lays it out in the same way, until the host writes it or its room is needed.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use jubi_compiler::{Compiled, Holding};
use jubi_ir::{BufferId, Range, Usage};
use rustc_hash::FxHashMap;
use ubi_asm::{Chip, Listener};
use ubichip_sim::{Board, ListenerTable};

use super::copies::{Copies, Resident};
use super::space::{Block, Space};
use crate::accelerator::{KernelId, Launch};
use crate::array::{Array, ArrayId};

/// Names a block for a compiled kernel's own variables: its scalars, gathered tables and spills.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameId(u64);

/// Differs between any two states of an array's contents, and any two placings of a frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version(u64);

struct Tracked {
    copies: Copies,
    version: Version,
    /// The one kernel that has used it, until there is another.
    sole_kernel: Option<KernelId>,
    /// The one buffer that it has been, likewise.
    sole_role: Option<usize>,
    is_written: bool,
}

pub struct Residency {
    arrays: FxHashMap<ArrayId, Tracked>,
    frames: FxHashMap<FrameId, (Block, Version)>,
    /// The latest table made for each chip's spike bus.
    listeners: Vec<(Vec<Listener>, ListenerTable)>,
    space: Space,
    launch: u64,
    serial: u64,
    pub may_pack: bool,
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
            may_pack: true,
        }
    }

    /// Starts a launch.
    pub fn track(&mut self, launch: &Launch) {
        self.launch += 1;
        for (position, array) in launch.arrays.iter().enumerate() {
            let (sole_kernel, sole_role) = (Some(launch.kernel), Some(position));
            if let Some(tracked) = self.arrays.get_mut(&array.id()) {
                tracked.sole_kernel.take_if(|known| *known != launch.kernel);
                tracked.sole_role.take_if(|known| *known != position);
            } else {
                let (copies, version) = (Copies::new(array), Version(self.next()));
                self.arrays.insert(
                    array.id(),
                    Tracked { copies, version, sole_kernel, sole_role, is_written: false },
                );
            }
        }
    }

    /// Whether only one kernel has used the array. A second might want another layout, and the
    /// array would then cross the link each time.
    pub fn is_unshared(&self, array: ArrayId) -> bool {
        self.may_pack && self.arrays[&array].sole_kernel.is_some()
    }

    /// Whether that has been in one role.
    pub fn is_private(&self, array: ArrayId) -> bool {
        self.is_unshared(array) && self.arrays[&array].sole_role.is_some()
    }

    /// Whether a kernel has written the array since the host last did.
    pub fn is_written(&self, array: ArrayId) -> bool {
        self.arrays[&array].is_written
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
    pub fn listener_tables(
        &mut self,
        board: &Board,
        listeners: impl Iterator<Item = Vec<Listener>>,
    ) -> Vec<ListenerTable> {
        self.listeners.resize_with(board.chips().len(), Default::default);
        let chips = board.chips().iter().zip(listeners).zip(&mut self.listeners);
        let tables = chips.map(|((machine, listeners), latest)| {
            if latest.0 != listeners {
                let table = ListenerTable::new(machine.chip(), &listeners);
                *latest = (listeners, table.expect("the compiler made them fit"));
            }
            latest.1.clone()
        });
        tables.collect()
    }

    /// The most words of an SRAM that have been in use at once.
    pub fn peak_words(&self) -> u32 {
        self.space.peak
    }

    /// Bounds on an array's elements, unless it would take the link to find them.
    pub fn range(&mut self, array: ArrayId) -> Option<Range> {
        self.arrays.get_mut(&array)?.copies.range()
    }

    pub fn elements(&mut self, array: ArrayId) -> Option<Arc<[i64]>> {
        self.arrays.get_mut(&array)?.copies.elements()
    }

    pub fn fetch(&mut self, board: &mut Board, array: ArrayId) {
        self.arrays.get_mut(&array).into_iter().for_each(|tracked| tracked.copies.fetch(board));
    }

    pub fn forget(&mut self, array: ArrayId) {
        for copy in self.arrays.remove(&array).into_iter().flat_map(|array| array.copies.all) {
            self.space.give_back(copy.block.start, copy.block.words);
        }
    }

    /// Says that this launch writes its copy of the array, which outdates all others.
    pub fn note_written(&mut self, array: ArrayId, usage: Usage, stored: Option<Range>) {
        let version = Version(self.next());
        let tracked = self.arrays.get_mut(&array).expect("the array is in this launch");
        (tracked.version, tracked.is_written) = (version, true);
        for copy in tracked.copies.all.extract_if(.., |copy| copy.block.used < self.launch) {
            self.space.give_back(copy.block.start, copy.block.words);
        }
        tracked.copies.note_written(usage, stored);
    }

    /// Brings in all that a launch needs, and returns each variable's address.
    pub fn place(
        &mut self,
        board: &mut Board,
        frame: FrameId,
        compiled: &Compiled,
        arrays: &[&Array],
    ) -> Vec<u32> {
        let mut keeping = true;
        loop {
            if let Some(addresses) = self.try_to_place(board, frame, compiled, arrays) {
                return addresses;
            }
            assert!(keeping, "the compiler has checked that the launch fits an empty SRAM");
            // What the launch itself has in the SRAM goes last, when only its gaps are in the way.
            let mut uses: Vec<u64> = self.uses().filter(|&used| used < self.launch).collect();
            uses.sort_unstable();
            keeping = !uses.is_empty();
            self.evict_up_to(board, uses.get(uses.len() / 4).copied().unwrap_or(self.launch));
        }
    }

    fn try_to_place(
        &mut self,
        board: &mut Board,
        frame: FrameId,
        compiled: &Compiled,
        arrays: &[&Array],
    ) -> Option<Vec<u32>> {
        // All are tried even if one fails, so that those already here count as used.
        let buffers = compiled.envelope.buffers.keys().zip(arrays);
        let placed: Vec<Option<u32>> =
            buffers.map(|(id, array)| self.place_array(board, compiled, id, array.id())).collect();
        let own = &compiled.variables[arrays.len()..];
        let sizes = own.iter().map(|variable| variable.shape.words() as u32);
        let start = self.place_frame(frame, sizes.clone().sum())?;
        let starts = sizes.scan(start, |next, words| Some(std::mem::replace(next, *next + words)));
        placed.into_iter().chain(starts.map(Some)).collect()
    }

    fn place_array(
        &mut self,
        board: &mut Board,
        Compiled { envelope, variables, .. }: &Compiled,
        buffer: BufferId,
        array: ArrayId,
    ) -> Option<u32> {
        if !envelope.uses(buffer.index()) {
            return Some(0);
        }
        let Holding { buffer: given, window } = envelope.sharing.holdings[buffer];
        let (shape, packing) = (&variables[buffer.index()].shape, envelope.packing[given]);
        let copies = &mut self.arrays.get_mut(&array).expect("the array is in this launch").copies;
        if let Some(at) = copies
            .all
            .iter()
            .position(|copy| (&copy.shape, copy.window, copy.packing) == (shape, window, packing))
        {
            copies.reuse(board, at, envelope.buffers[buffer]);
            copies.all[at].block.used = self.launch;
            return Some(copies.all[at].block.start);
        }
        let words = shape.words() as u32;
        let block = Block { start: self.space.take(words)?, words, used: self.launch };
        let copy = Resident::new(shape.clone(), window, packing, block);
        copies.add(board, copy, envelope.overwritten.contains(&buffer));
        Some(block.start)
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
            self.arrays.values().flat_map(|tracked| &tracked.copies.all).map(|copy| &copy.block);
        copies.chain(self.frames.values().map(|(block, _)| block)).map(|block| block.used)
    }

    /// Evicts every block that no launch after `launch` has used.
    fn evict_up_to(&mut self, board: &mut Board, launch: u64) {
        let mut keep = |block: &Block| {
            if block.used <= launch {
                self.space.give_back(block.start, block.words);
            }
            block.used > launch
        };
        self.frames.retain(|_, (block, _)| keep(block));
        for Tracked { copies, .. } in self.arrays.values_mut() {
            if copies.all.iter().any(|copy| copy.block.used <= launch) {
                copies.fetch(board);
                copies.all.retain(|copy| keep(&copy.block));
            }
        }
    }

    fn next(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}
