//! The loops that copy one [column](super::columns) between the members and its array.

use jubi_ir::host::{ClassId, FieldId};
use jubi_native::host::{Access, Object};

use super::Checked;
use super::residency::Accelerators;
use super::world::LiveWorld;
use crate::array::Array;

/// Reading copies from the members into the array, and writing copies back.
#[derive(Clone, Copy)]
pub(super) struct Staging<'a> {
    pub world: LiveWorld<'a>,
    pub members: &'a [Option<Object>],
    /// Has an element or a row for each member.
    pub array: &'a Array,
    pub access: Access,
}

/// Calls a generic method with the unsigned type of the array's element size.
macro_rules! by_size {
    ($staging:ident.$method:ident($($argument:expr),*)) => {
        match $staging.array.element().bytes() {
            1 => $staging.$method::<u8>($($argument),*),
            2 => $staging.$method::<u16>($($argument),*),
            4 => $staging.$method::<u32>($($argument),*),
            _ => $staging.$method::<u64>($($argument),*),
        }
    };
}

impl Staging<'_> {
    /// Fills an array of `T` with something about each member.
    pub fn summarise<T: Default>(self, summary: impl Fn(Object) -> T) {
        assert_eq!(size_of::<T>(), self.array.element().bytes());
        let elements = self.array.data().cast::<T>();
        for (index, member) in self.members.iter().enumerate() {
            // SAFETY: the array has a `T` for each member.
            unsafe { elements.add(index).write(member.map_or_else(T::default, &summary)) };
        }
    }

    pub fn field(self, field: FieldId, owner: ClassId) {
        by_size!(self.field_as(self.world.0.layout().offsets[field], owner));
    }

    pub fn rows(self, accelerators: &mut Accelerators) -> Checked<()> {
        by_size!(self.rows_as(accelerators))
    }

    fn field_as<T: Copy>(self, offset: usize, owner: ClassId) {
        let elements = self.array.data().cast::<T>();
        for (index, member) in self.members.iter().enumerate() {
            if let Some(member) = member.filter(|&member| self.world.is_instance(member, owner)) {
                // SAFETY: the member has the field, and the array has an element like it.
                unsafe { self.copy(member.at(offset).cast(), elements.add(index)) };
            }
        }
    }

    fn rows_as<T: Copy>(self, accelerators: &mut Accelerators) -> Checked<()> {
        for (index, member) in self.members.iter().enumerate() {
            let Some(member) = *member else { continue };
            let is_row = |row: &Array| row.element() == self.array.element();
            let Some(row) = self.world.array(member).filter(is_row) else { continue };
            accelerators.claim(member, self.access)?;
            let own = row.data().cast::<T>();
            for (column, staged) in self.array.row(index).take(member.length() as usize).enumerate()
            {
                // SAFETY: both rows have this column, of this type.
                unsafe { self.copy(own.add(column), staged.cast()) };
            }
        }
        Ok(())
    }

    /// # Safety
    /// Both point at a `T`.
    unsafe fn copy<T: Copy>(self, own: *mut T, staged: *mut T) {
        // SAFETY: as the caller promises.
        unsafe {
            match self.access {
                Access::Read => *staged = *own,
                Access::Write => *own = *staged,
            }
        }
    }
}
