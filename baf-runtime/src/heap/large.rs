//! The space for large objects, each in an allocation of its own.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use jubi_native::host::{ALIGNMENT, Object};

use super::Footprint;
use super::pages::prefer_huge_pages;
use crate::array::OVERREAD;

const CACHE_LINE: usize = 64;
/// Makes any use of a freed object crash or stand out.
const POISON: u8 = 0xdb;

#[derive(Default)]
pub(super) struct LargeObjects {
    young: Vec<Allocation>,
    old: Vec<Allocation>,
    old_bytes: usize,
}

struct Allocation {
    memory: NonNull<u8>,
    layout: Layout,
    object: NonNull<u8>,
}

impl LargeObjects {
    /// Also returns how many bytes it took.
    pub fn allocate(&mut self, footprint: Footprint) -> Option<(NonNull<u8>, usize)> {
        // With no special alignment the system gives zero pages, which cost nothing until touched.
        let bytes = CACHE_LINE + footprint.bytes + OVERREAD;
        let layout = Layout::from_size_align(bytes, ALIGNMENT).ok()?;
        // SAFETY: the layout is not empty.
        let memory = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        let object =
            memory.with_addr(footprint.place(memory.addr().get(), CACHE_LINE).try_into().ok()?);
        prefer_huge_pages(memory.addr().get(), bytes);
        self.young.push(Allocation { memory, layout, object });
        Some((object, bytes))
    }

    pub fn make_all_young(&mut self) {
        self.young.append(&mut self.old);
        self.old_bytes = 0;
    }

    /// Frees or ages each young object, and returns the bytes in old ones.
    pub fn sweep(&mut self, is_live: impl Fn(Object) -> bool, poison: bool) -> usize {
        for allocation in self.young.drain(..) {
            let Allocation { memory, layout, object } = allocation;
            // SAFETY: every allocation has been made an object.
            if unsafe { Object::from_word(object.as_ptr() as u64) }.is_some_and(&is_live) {
                self.old_bytes += layout.size();
                self.old.push(allocation);
            } else if poison {
                // SAFETY: this is the whole allocation, which is dead.
                unsafe { memory.write_bytes(POISON, layout.size()) };
                std::hint::black_box(memory);
            }
        }
        self.old_bytes
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.memory.as_ptr(), self.layout) }
    }
}
