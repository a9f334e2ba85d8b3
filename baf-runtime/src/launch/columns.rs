//! Stages what a kernel reads through an array of references, as in `bodies[i].x` or `grid[i][j]`.
//!
//! Each such field, or set of rows, is collected into one array for the launch, and put back after
//! it. That keeps Java's meaning as long as nothing that is written has been collected twice.

use cranelift_entity::{EntityRef, PrimaryMap};
use jubi_ir::host::{ClassId, FieldId, Program};
use jubi_ir::{Binding, Buffer, BufferId, Cell, Column, Const, Diagnostic, Input, Kernel};
use jubi_ir::{Members, Origin, World, error};
use jubi_native::host::{Access, Object, data_offset};
use rustc_hash::FxHashMap;

use super::Checked;
use super::residency::{Accelerators, Side};
use super::staging::Staging;
use super::world::{LiveWorld, Objects};
use crate::array::{Array, OwnedArrays, data_bytes};

/// So many small objects fit the first cache.
const BATCH: usize = 256;

pub(super) struct Columns {
    groups: Vec<Group>,
    staged: FxHashMap<BufferId, Staged>,
    /// The class that declares each field on the way to a member or in it.
    owners: FxHashMap<FieldId, ClassId>,
    /// The objects of the last launch that was checked for sharing.
    checked: Vec<Object>,
    /// Kept between launches only for its memory.
    spare: Vec<Option<Object>>,
}

/// The objects at the end of one path.
struct Group {
    path: Members,
    members: Vec<Option<Object>>,
}

struct Staged {
    group: usize,
    column: Column,
    array: OwnedArrays,
}

/// A field of an object, or with no field the elements of an array.
type Place = (Object, Option<FieldId>);

impl Columns {
    pub fn of(program: &Program, binding: &Binding) -> Option<Columns> {
        let mut groups: Vec<Group> = Vec::new();
        let mut group_of = |path: &Members| {
            groups.iter().position(|group| group.path == *path).unwrap_or_else(|| {
                groups.push(Group { path: path.clone(), members: Vec::new() });
                groups.len() - 1
            })
        };
        for input in &binding.uniforms {
            if let Input::Longest(path) = input {
                group_of(path);
            }
        }
        let staged = binding.buffers.iter().filter_map(|(buffer, origin)| {
            let Origin::Column(path, column) = origin else { return None };
            Some((
                buffer,
                Staged { group: group_of(path), column: *column, array: OwnedArrays::new([]) },
            ))
        });
        let staged = staged.collect();
        let fields = program
            .classes
            .iter()
            .flat_map(|(id, class)| class.fields.iter().map(move |&f| (f, id)));
        (!groups.is_empty()).then(|| Columns {
            groups,
            staged,
            owners: fields.collect(),
            checked: Vec::new(),
            spare: Vec::new(),
        })
    }

    pub fn find_members(
        &mut self,
        objects: &Objects,
        kernel: &Kernel,
        binding: &Binding,
        accesses: &PrimaryMap<BufferId, Access>,
    ) -> Checked<()> {
        // The envelope is new at each launch, and is in no array.
        let reached = &objects.found[1..];
        let mut changed = self.checked != reached;
        for Group { path, members } in &mut self.groups {
            let (array, mut world) = (objects.found[path.array.index()], objects.world);
            // SAFETY: the array holds references, and an optional object is one.
            let elements: &[Option<Object>] = unsafe {
                std::slice::from_raw_parts(array.at(data_offset(1)).cast(), array.length() as usize)
            };
            if path.fields.is_empty() && bytes_of(elements) == bytes_of(members) {
                continue;
            }
            self.spare.clear();
            self.spare.extend(elements);
            for &field in &path.fields {
                // An array of a general type may hold objects that the kernel never looks at.
                let owner = self.owners[&field];
                for member in &mut self.spare {
                    let holder = member.filter(|&holder| world.is_instance(holder, owner));
                    *member = holder.and_then(|holder| world.field(holder, field));
                }
            }
            changed |= bytes_of(&self.spare) != bytes_of(members);
            std::mem::swap(&mut self.spare, members);
        }
        if changed {
            self.check_sharing(objects, kernel, binding, accesses)?;
            reached.clone_into(&mut self.checked);
        }
        Ok(())
    }

    fn check_sharing(
        &self,
        objects: &Objects,
        kernel: &Kernel,
        binding: &Binding,
        accesses: &PrimaryMap<BufferId, Access>,
    ) -> Checked<()> {
        let cells = binding.uniforms.iter().filter_map(|input| match input {
            Input::Cell(cell) => Some((cell, Access::Read)),
            Input::Count | Input::Extent(..) | Input::Longest(_) => None,
        });
        // Each place that the launch uses, and whether it is written.
        let mut used: FxHashMap<Place, Access> = FxHashMap::default();
        used.reserve(
            self.staged.values().map(|staged| self.groups[staged.group].members.len()).sum(),
        );
        for (cell, access) in cells.chain(binding.totals.values().map(|cell| (cell, Access::Write)))
        {
            if let Cell::Field(holder, field) = *cell {
                used.insert((objects.found[holder.index()], Some(field)), access);
            }
        }
        for (buffer, origin) in &binding.buffers {
            if let Origin::Array(array) = origin {
                used.insert((objects.found[array.index()], None), accesses[buffer]);
            }
        }
        for (buffer, &access) in accesses {
            let Some(staged) = self.staged.get(&buffer) else { continue };
            let field = match staged.column {
                Column::Field(field) => Some(field),
                Column::Elements => None,
                Column::Present | Column::Instance(_) | Column::Identity | Column::Length => {
                    continue;
                }
            };
            for (index, member) in self.groups[staged.group].members.iter().enumerate() {
                let earlier = member.and_then(|member| used.insert((member, field), access));
                if earlier
                    .is_some_and(|earlier| earlier == Access::Write || access == Access::Write)
                {
                    return Err(vec![shared_member(&kernel.buffers[buffer], index)]);
                }
            }
        }
        Ok(())
    }

    pub fn longest(&self, path: &Members) -> i32 {
        let members =
            self.groups.iter().filter(|group| group.path == *path).flat_map(|it| &it.members);
        members.flatten().map(|row| row.length() as i32).max().unwrap_or(0)
    }

    /// The array for one column, which [`Columns::collect`] then fills.
    pub fn array(&mut self, id: BufferId, kernel: &Kernel, uniforms: &[Const]) -> Checked<Array> {
        let buffer = &kernel.buffers[id];
        let staged = self.staged.get_mut(&id).expect("the buffer is a column");
        let extents = buffer.extents.iter().map(|&extent| kernel.size(extent, uniforms) as u32);
        if !staged
            .array
            .first()
            .is_some_and(|old| old.extents().iter().copied().eq(extents.clone()))
        {
            let extents: Vec<u32> = extents.collect();
            data_bytes(1, &extents)
                .and_then(|n| u32::try_from(n).ok())
                .ok_or_else(|| vec![too_large(buffer)])?;
            staged.array = OwnedArrays::new([(buffer.element, extents)]);
        }
        Ok(staged.array[0].alias())
    }

    pub fn collect(&self, world: LiveWorld, accelerators: &mut Accelerators) -> Checked<()> {
        self.exchange(self.staged.values(), Access::Read, world, accelerators)
    }

    pub fn put_back(
        &self,
        side: Side,
        accesses: &PrimaryMap<BufferId, Access>,
        world: LiveWorld,
        accelerators: &mut Accelerators,
    ) -> Checked<()> {
        for (&buffer, staged) in &self.staged {
            accelerators.take_back(side, &staged.array[0], accesses[buffer])?;
        }
        let written = self.staged.iter().filter(|&(&buffer, _)| accesses[buffer] == Access::Write);
        self.exchange(written.map(|(_, staged)| staged), Access::Write, world, accelerators)
    }

    /// Every column takes a batch of members before any takes the next, so each is fetched once.
    fn exchange<'a>(
        &self,
        columns: impl Iterator<Item = &'a Staged> + Clone,
        access: Access,
        world: LiveWorld,
        accelerators: &mut Accelerators,
    ) -> Checked<()> {
        let most = self.groups.iter().map(|group| group.members.len()).max().unwrap_or(0);
        for first in (0..most).step_by(BATCH) {
            for staged in columns.clone() {
                let (all, array) = (&self.groups[staged.group].members[..], &staged.array[0]);
                assert_eq!(all.len(), array.extents()[0] as usize);
                let Some(members) = all.get(first..all.len().min(first + BATCH)) else { continue };
                let batch = Staging { world, members, array, first, access };
                let whole = Staging { members: all, ..batch };
                match staged.column {
                    Column::Present => batch.summarise(|_| true),
                    Column::Instance(of) => batch.summarise(|it| world.is_instance(it, of)),
                    Column::Length => batch.summarise(Object::length),
                    Column::Field(field) => batch.field(field, self.owners[&field]),
                    Column::Identity | Column::Elements if first > 0 => {}
                    Column::Identity => {
                        let numbers: FxHashMap<_, i32> = all.iter().flatten().zip(1..).collect();
                        whole.summarise(|member| numbers[&member])
                    }
                    Column::Elements => whole.rows(accelerators)?,
                }
            }
        }
        Ok(())
    }
}

/// Bytes are compared many at a time.
fn bytes_of(members: &[Option<Object>]) -> &[u8] {
    // SAFETY: an optional object is one word, with no padding.
    unsafe { std::slice::from_raw_parts(members.as_ptr().cast(), size_of_val(members)) }
}

fn shared_member(buffer: &Buffer, index: usize) -> Diagnostic {
    error(
        "J0510",
        format!(
            "the kernel reaches `{}` of element {index} in another way too, and writes it",
            buffer.name
        ),
        buffer.span,
        "iterations could race on it: give each element an object or a row of its own",
    )
}

fn too_large(buffer: &Buffer) -> Diagnostic {
    error(
        "J0511",
        format!(
            "the rows of `{}`, each as long as the longest, are too large for a kernel",
            buffer.name
        ),
        buffer.span,
        "keep the rows end to end in one array, with a second array of where each starts",
    )
}
