//! What an object looks like in memory. Objects never move.
//!
//! | Offset | Object | Array or table |
//! | --- | --- | --- |
//! | 0 | class | class |
//! | 4 | the heap's word | the heap's word |
//! | 8 | fields | rows that the host may read, then rows that it may write |
//! | 16 | | extents, a table's tile shift, then the data at a multiple of 16 |
//!
//! The two row counts are what a bounds check compares with. They are zero while an accelerator
//! has the array, so ownership needs no test of its own.

use std::ptr::NonNull;

use jubi_ir::host::ClassId;

use crate::table;

pub(super) const CLASS: usize = 0;
pub(super) const HEAP_WORD: usize = 4;
pub const FIELDS: usize = 8;
pub(super) const READABLE: usize = 8;
pub(super) const WRITABLE: usize = 12;

/// While this bit of its heap word is set, storing a reference in an object first tells the runtime.
pub const WATCHED: u32 = 0b1000;

/// Every object's address and size are multiples of this.
pub const ALIGNMENT: usize = 8;
pub const DATA_ALIGNMENT: usize = 16;

#[inline]
pub(super) const fn extent_offset(dimension: u8) -> usize {
    16 + 4 * dimension as usize
}

#[inline]
pub(super) const fn tile_shift_offset(rank: u8) -> usize {
    extent_offset(rank)
}

#[inline]
pub const fn data_offset(rank: u8) -> usize {
    (tile_shift_offset(rank) + if rank > 1 { 4 } else { 0 }).next_multiple_of(ALIGNMENT)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    #[inline]
    pub(super) fn limit_offset(self) -> usize {
        match self {
            Access::Read => READABLE,
            Access::Write => WRITABLE,
        }
    }
}

/// A reference that is not null. Whoever holds one keeps the object from being freed, and uses
/// the methods for arrays only on arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Object(NonNull<u8>);

impl Object {
    /// # Safety
    /// The word is zero or the address of an object.
    pub unsafe fn from_word(word: u64) -> Option<Object> {
        NonNull::new(word as *mut u8).map(Object)
    }

    /// Makes an object, or with extents an array, that the host owns.
    ///
    /// # Safety
    /// The memory is zeroed, and has the size and alignment that the class needs.
    pub unsafe fn create(memory: NonNull<u8>, class: ClassId, extents: &[u32]) -> Object {
        let object = Object(memory);
        object.set(CLASS, class.as_u32());
        for (dimension, &extent) in (0..).zip(extents) {
            object.set(extent_offset(dimension), extent);
        }
        if let [rows, _, ..] = *extents {
            object.set(tile_shift_offset(extents.len() as u8), table::tile_shift(rows as usize));
        }
        if !extents.is_empty() {
            object.permit(Some(Access::Write));
        }
        object
    }

    #[inline]
    pub fn word(self) -> u64 {
        self.0.as_ptr() as u64
    }

    #[inline]
    pub fn at(self, offset: usize) -> *mut u8 {
        self.0.as_ptr().wrapping_add(offset)
    }

    /// # Safety
    /// The object has a reference at this offset.
    pub unsafe fn reference(self, offset: usize) -> Option<Object> {
        // SAFETY: as the caller promises.
        unsafe { Object::from_word(self.at(offset).cast::<u64>().read()) }
    }

    #[inline]
    pub fn class(self) -> ClassId {
        ClassId::from_u32(self.get(CLASS))
    }

    /// Zero in a new object, and otherwise the heap's to use.
    pub fn heap_word(self) -> u32 {
        self.get(HEAP_WORD)
    }

    pub fn set_heap_word(self, word: u32) {
        self.set(HEAP_WORD, word);
    }

    /// An array's length, or a table's rows.
    #[inline]
    pub fn length(self) -> u32 {
        self.extent(0)
    }

    #[inline]
    pub fn extent(self, dimension: u8) -> u32 {
        self.get(extent_offset(dimension))
    }

    #[inline]
    pub fn extents(self, rank: u8) -> *const [u32] {
        std::ptr::slice_from_raw_parts(self.at(extent_offset(0)).cast(), rank.into())
    }

    /// Whether the host may touch the array without claiming it first.
    #[inline]
    pub fn permits(self, access: Access) -> bool {
        self.get(access.limit_offset()) == self.length()
    }

    /// Sets the most that the host may do to the array.
    pub fn permit(self, access: Option<Access>) {
        self.set(READABLE, if access.is_some() { self.length() } else { 0 });
        self.set(WRITABLE, if access == Some(Access::Write) { self.length() } else { 0 });
    }

    #[inline]
    pub(super) fn get(self, offset: usize) -> u32 {
        // SAFETY: the offset is that of a word in the header of a live object.
        unsafe { self.at(offset).cast::<u32>().read() }
    }

    fn set(self, offset: usize, word: u32) {
        // SAFETY: the offset is that of a word in the header of a live object.
        unsafe { self.at(offset).cast::<u32>().write(word) }
    }
}
