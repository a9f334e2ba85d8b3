//! The loops that copy one [column](super::columns) between some members and its array.

use jubi_ir::host::{ClassId, FieldId};
use jubi_native::host::{Access, Object};

use super::Checked;
use super::residency::Accelerators;
use super::world::LiveWorld;
use crate::array::Array;
use crate::tiles::{self, PlainRow, by_size};

/// Reading copies from the members into the array, and writing copies back.
#[derive(Clone, Copy)]
pub(super) struct Staging<'a> {
    pub world: LiveWorld<'a>,
    pub members: &'a [Option<Object>],
    /// Has an element or a row for each member, from `first` on.
    pub array: &'a Array,
    pub first: usize,
    pub access: Access,
}

impl Staging<'_> {
    /// Fills an array of `T` with something about each member.
    pub fn summarise<T: Default>(self, summary: impl Fn(Object) -> T) {
        for (element, member) in self.elements().iter_mut().zip(self.members) {
            *element = member.map_or_else(T::default, &summary);
        }
    }

    pub fn field(self, field: FieldId, owner: ClassId) {
        by_size!(self.array, self.field_as(self.world.0.layout().offsets[field], owner));
    }

    /// It takes all the members at once.
    pub fn rows(self, accelerators: &mut Accelerators) -> Checked<()> {
        let plain = |member: Option<Object>| {
            let row =
                self.world.array(member?).filter(|row| row.element() == self.array.element())?;
            Some(PlainRow { start: row.data(), length: row.extents()[0] as usize })
        };
        let mut is_ragged = false;
        for &member in self.members {
            let row = member.zip(plain(member));
            row.map_or(Ok(()), |(member, _)| accelerators.claim(member, self.access))?;
            is_ragged |= row.is_none_or(|(_, row)| row.length < self.array.shape().1);
        }
        if is_ragged && self.access == Access::Read {
            self.array.clear();
        }
        let row = |index: usize| plain(self.members[index]).unwrap_or_default();
        // SAFETY: the rows are whole arrays of the table's type, and have been claimed.
        unsafe { tiles::exchange(self.array, self.access, row) };
        Ok(())
    }

    fn field_as<T: Copy + Default>(self, offset: usize, owner: ClassId) {
        let Staging { world, members, access, .. } = self;
        let place = |member: &Option<Object>| {
            Some(member.filter(|&member| world.is_instance(member, owner))?.at(offset).cast::<T>())
        };
        let pairs = self.elements::<T>().iter_mut().zip(members.iter().map(place));
        // SAFETY: each place is a member's field of this size.
        unsafe {
            match access {
                Access::Read => pairs.for_each(|(it, at)| *it = at.map_or(T::default(), |at| *at)),
                Access::Write => pairs.for_each(|(it, at)| at.into_iter().for_each(|at| *at = *it)),
            }
        }
    }

    #[expect(clippy::mut_from_ref, reason = "a view does not own its data")]
    fn elements<T>(&self) -> &mut [T] {
        assert_eq!(size_of::<T>(), self.array.element().bytes());
        // SAFETY: the array is the column's own, and no kernel is using it.
        unsafe { &mut self.array.as_mut_slice()[self.first..] }
    }
}
