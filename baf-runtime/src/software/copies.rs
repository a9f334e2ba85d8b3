//! The copies of updated arrays that helper threads work in.
//!
//! Merging a copy leaves it blank, so that a later launch has it with nothing to allocate or clear.

use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Range};
use std::sync::Mutex;

use jubi_ir::{Reduce, Scalar};

use crate::array::{self, Array, OwnedArrays};

/// The most memory that copies keep between launches.
pub const SPARE_BYTES: usize = 64 << 20;
const MOST_SPARES: usize = 256;
/// A stretch of this many elements that no update has reached is only read.
const STRETCH: usize = 256;

/// An array whose elements start as the identity of its reduction.
pub struct Scratch {
    owned: OwnedArrays,
    reduce: Reduce,
}

// SAFETY: the view is only read. `Scratch::merge_into` says who touches its data.
unsafe impl Sync for Scratch {}

/// Blank copies, the latest used last.
#[derive(Default)]
pub struct Spares(Mutex<Vec<Scratch>>);

impl Spares {
    pub fn take(&self, like: &Array, reduce: Reduce) -> Scratch {
        let suits = |copy: &Scratch| {
            let (element, extents) = (copy.array().element(), copy.array().extents());
            (element, extents, copy.reduce) == (like.element(), like.extents(), reduce)
        };
        let mut spares = self.0.lock().expect("no thread panics");
        let spare = spares.iter().rposition(suits).map(|position| spares.remove(position));
        drop(spares);
        spare.unwrap_or_else(|| Scratch::blank(like, reduce))
    }

    pub fn keep(&self, merged: impl Iterator<Item = Scratch>) {
        let mut spares = self.0.lock().expect("no thread panics");
        spares.extend(merged);
        let mut bytes = 0;
        let fits = |copy: &&Scratch| {
            bytes += copy.array().size();
            bytes <= SPARE_BYTES
        };
        let oldest = spares.len() - spares.iter().rev().take(MOST_SPARES).take_while(fits).count();
        spares.drain(..oldest);
    }
}

impl Scratch {
    fn blank(like: &Array, reduce: Reduce) -> Scratch {
        let owned = OwnedArrays::new([(like.element(), like.extents().to_vec())]);
        let (scalar, identity) = (like.element(), reduce.identity(like.element()).bits());
        for offset in (0..like.size()).step_by(scalar.bytes()).take_while(|_| identity != 0) {
            // SAFETY: the offset is that of an element.
            unsafe { array::store(scalar, owned[0].data().add(offset), identity) };
        }
        Scratch { owned, reduce }
    }

    pub fn array(&self) -> &Array {
        &self.owned[0]
    }

    /// Moves one of `pieces` equal pieces of its terms into the array.
    ///
    /// # Safety
    /// It is a copy of this array, and no one else is using this piece of either.
    pub unsafe fn merge_into(&self, array: &Array, piece: usize, pieces: usize) {
        let length = array.size() / array.element().bytes();
        let range = length * piece / pieces..length * (piece + 1) / pieces;
        let blank = self.reduce.identity(array.element()).bits();
        // SAFETY: as the caller promises, and each type is that of the elements.
        unsafe {
            match array.element() {
                Scalar::Boolean | Scalar::Byte => self.merge(array, range, blank as i8),
                Scalar::Short => self.merge(array, range, blank as i16),
                Scalar::Char => self.merge(array, range, blank as u16),
                Scalar::Int => self.merge(array, range, blank as i32),
                Scalar::Long => self.merge(array, range, blank),
                Scalar::Float | Scalar::Double => unreachable!("floats are not updated"),
            }
        }
    }

    /// # Safety
    /// As for [`Scratch::merge_into`], and the arrays hold `T`s.
    unsafe fn merge<T>(&self, array: &Array, range: Range<usize>, blank: T)
    where
        Wrapping<T>: Copy
            + Ord
            + Add<Output = Wrapping<T>>
            + BitAnd<Output = Wrapping<T>>
            + BitOr<Output = Wrapping<T>>
            + BitXor<Output = Wrapping<T>>,
    {
        // SAFETY: as the caller promises.
        let [elements, terms] = [array, self.array()].map(|array| unsafe {
            let first = array.data().cast::<Wrapping<T>>().add(range.start);
            std::slice::from_raw_parts_mut(first, range.len())
        });
        let blank = Wrapping(blank);
        match self.reduce {
            Reduce::Add => drain(elements, terms, blank, Add::add),
            Reduce::And => drain(elements, terms, blank, BitAnd::bitand),
            Reduce::Or => drain(elements, terms, blank, BitOr::bitor),
            Reduce::Xor => drain(elements, terms, blank, BitXor::bitxor),
            Reduce::Min => drain(elements, terms, blank, Ord::min),
            Reduce::Max => drain(elements, terms, blank, Ord::max),
        }
    }
}

fn drain<T: Copy + Eq>(elements: &mut [T], terms: &mut [T], blank: T, combine: impl Fn(T, T) -> T) {
    for (elements, terms) in elements.chunks_mut(STRETCH).zip(terms.chunks_mut(STRETCH)) {
        // With no early exit, the test is done in vectors.
        if terms.iter().fold(false, |any, &term| any | (term != blank)) {
            for (element, term) in elements.iter_mut().zip(terms) {
                *element = combine(*element, std::mem::replace(term, blank));
            }
        }
    }
}
