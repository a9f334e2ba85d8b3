//! Ties a specialised kernel's inputs to the heap, and tells whether it suits a later launch.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

use crate::host::{ClassId, FieldId, StaticId};
use crate::{BufferId, Const, Diagnostic, Kernel, TotalId, independence};

/// The objects that a kernel is launched with: a real heap, or a guess at one.
pub trait World {
    type Object: Copy + Eq;

    /// What a reference field holds, or `None` for null.
    fn field(&mut self, object: Self::Object, field: FieldId) -> Option<Self::Object>;

    fn static_field(&mut self, id: StaticId) -> Option<Self::Object>;

    /// `None` only from a guess that cannot tell.
    fn class_of(&mut self, object: Self::Object) -> Option<ClassId>;

    /// The same, but a guess makes no choice to answer it.
    fn sure_class(&mut self, object: Self::Object) -> Option<ClassId> {
        self.class_of(object)
    }

    /// Makes a guess that cannot tell an object's class try one of those that it may have.
    fn suppose_class(&mut self, _: Self::Object) {}

    /// Tells a guess that what it has supposed so far leads to a cast that fails.
    fn refute(&mut self) {}

    /// `None` only from a guess that cannot tell.
    fn are_same(&mut self, a: Self::Object, b: Self::Object) -> Option<bool> {
        Some(a == b)
    }
}

/// One of the distinct objects that a kernel reaches. The envelope is the first.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(u32);
entity_impl!(ObjectId, "object");

/// A field or a static.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cell {
    Static(StaticId),
    Field(ObjectId, FieldId),
}

/// The objects at the end of `fields` from each element of an array of references, as the `pos`
/// of every element in `bodies[i].pos.x`, or with no fields the rows in `grid[i][j]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Members {
    pub array: ObjectId,
    pub fields: Vec<FieldId>,
}

/// Where a buffer's contents come from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// An array or table of primitives, used in place.
    Array(ObjectId),
    /// Something of each member, which the launch collects, and puts back if the kernel writes it.
    /// A null member has zeros.
    Column(Members, Column),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    /// Whether the member is not null.
    Present,
    /// Whether it is an instance of the class.
    Instance(ClassId),
    /// From 1, a number that only members that are one object share.
    Identity,
    Field(FieldId),
    /// The length of a member that is an array of primitives.
    Length,
    /// Its elements, as a table's row that is padded to [`Input::Longest`].
    Elements,
}

/// Where a uniform's value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Count,
    Cell(Cell),
    Extent(ObjectId, u8),
    /// The greatest length among members that are arrays.
    Longest(Members),
}

/// A reference that the specialiser read, and what it found there.
#[derive(Clone, Copy, Debug)]
pub struct Read {
    pub cell: Cell,
    pub found: Option<ObjectId>,
}

#[derive(Clone, Debug, Default)]
pub struct Binding {
    /// One for each of the kernel's uniforms.
    pub uniforms: Vec<Input>,
    pub buffers: PrimaryMap<BufferId, Origin>,
    pub totals: PrimaryMap<TotalId, Cell>,
    /// The [`crate::host::Role::Sticky`] flags that a launch sets.
    pub marks: Vec<Cell>,
    /// In the order made, so that each one's holder has been found before it.
    pub reads: Vec<Read>,
    /// The classes that a virtual call or a cast relied on.
    pub classes: Vec<(ObjectId, ClassId)>,
    /// Whether the iterations' independence depends on a uniform, as on `width` in `a[i * width + x]`.
    pub(super) relies_on_strides: bool,
    /// The arrays of which the library has said that no two iterations touch one element.
    pub(super) vouched: Vec<ObjectId>,
    pub objections: Vec<super::Objection>,
}

/// The uniforms' values under which a kernel's iterations were last proved independent.
#[derive(Clone, Debug, Default)]
pub struct StrideProof(Option<Vec<Option<Const>>>);

impl Binding {
    /// Finds the objects of a launch, to be indexed by [`ObjectId`]. Returns false if their classes,
    /// their nulls, or which of them are the same object, differ from what the kernel was made for.
    pub fn resolve<W: World>(
        &self,
        world: &mut W,
        envelope: W::Object,
        objects: &mut Vec<W::Object>,
    ) -> bool {
        objects.clear();
        objects.push(envelope);
        // An object of another class may not have the fields that later reads ask for.
        self.reads.iter().all(|read| {
            let mut classes = self.classes.iter().filter(|(object, _)| read.found == Some(*object));
            read.found == identify(world, read.cell, objects)
                && classes
                    .all(|&(object, class)| world.class_of(objects[object.index()]) == Some(class))
        })
    }

    pub(super) fn is_vouched(&self, origin: &Origin) -> bool {
        matches!(origin, Origin::Array(array) if self.vouched.contains(array))
    }

    /// Finishes the independence check, now that a launch gives the strides that the source does not.
    pub fn check_strides(
        &self,
        kernel: &Kernel,
        uniforms: &[Const],
        proof: &mut StrideProof,
    ) -> Result<(), Vec<Diagnostic>> {
        if !self.relies_on_strides {
            return Ok(());
        }
        let check = |known: &[Option<Const>]| {
            let origins = self.buffers.iter().filter(|(_, origin)| self.is_vouched(origin));
            let vouched: Vec<BufferId> = origins.map(|(buffer, _)| buffer).collect();
            independence::check_launch(&kernel.pinned(known), &vouched)
        };
        if let Some(assumed) = &mut proof.0 {
            // Most changes are to uniforms that the proof does not need, such as a step's number.
            let changed = assumed
                .iter_mut()
                .zip(uniforms)
                .filter_map(|(assumed, now)| assumed.take_if(|was| was != now));
            if changed.count() == 0 || check(assumed).is_ok() {
                return Ok(());
            }
        }
        let all: Vec<Option<Const>> = uniforms.iter().copied().map(Some).collect();
        proof.0 = None;
        check(&all)?;
        proof.0 = Some(all);
        Ok(())
    }
}

/// Reads a reference, and adds the object to `objects` if it is a new one.
pub(super) fn identify<W: World>(
    world: &mut W,
    cell: Cell,
    objects: &mut Vec<W::Object>,
) -> Option<ObjectId> {
    let object = match cell {
        Cell::Static(id) => world.static_field(id),
        Cell::Field(holder, field) => world.field(objects[holder.index()], field),
    }?;
    let known = objects.iter().position(|&other| other == object);
    Some(ObjectId::new(known.unwrap_or_else(|| {
        objects.push(object);
        objects.len() - 1
    })))
}
