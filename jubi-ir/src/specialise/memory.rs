//! What the host's operations on objects and arrays become in a kernel.

use super::binding::{Read, identify};
use super::enums::Chosen;
use super::inline::{Inliner, Item};
use super::problem::{FAILED_CAST, Problem};
use super::references::{Member, Outer, Reference};
use super::resources::Source;
use super::{Cell, Column, Input, ObjectId, Origin, World};
use crate::host::{Direction, Field, FieldId, HostOp, Place, Role};
use crate::{
    Buffer, Check, Compare, Const, Element, KernelOp, Operand, Scalar, Span, Storage, Var,
};

/// Where a primitive lives.
enum Location {
    Variable(Var),
    InLocal { id: usize, index: Operand },
    Element { element: Element, name: String, declared_in: Option<Span> },
}

impl<W: World> Inliner<'_, W> {
    /// Returns `None` if there is no result, or if it cannot be worked out.
    pub fn op(&mut self, op: &HostOp) -> Option<Item> {
        match op {
            HostOp::Load(place) => return self.load(place),
            HostOp::Store(place, value) => {
                self.note_store(place);
                self.store(place, self.item(*value))?
            }
            HostOp::New(class) => return Some(Item::Reference(self.new_local(*class))),
            HostOp::NewArray(class, extents) => {
                return self.new_array(*class, self.scalar(extents[0]), &[]).map(Item::Reference);
            }
            HostOp::ArrayLiteral(class, contents) => {
                let length = Operand::int(contents.len() as i32);
                return self.new_array(*class, length, contents).map(Item::Reference);
            }
            HostOp::Text(_) => self.report(Problem::Text),
            HostOp::Extent { array, element, rank, dimension } => {
                return self
                    .extent(self.reference(*array), *element, *rank, *dimension)
                    .map(Item::Scalar);
            }
            HostOp::Call(function, arguments) => return self.call_direct(*function, arguments),
            HostOp::CallVirtual(selector, arguments) => {
                return self.call_virtual(*selector, op, arguments);
            }
            HostOp::CallNative(native, _) => {
                self.report(Problem::Effect(self.program.natives[*native].name.clone()))
            }
            HostOp::NullCheck(object) => drop(self.present(self.reference(*object))),
            HostOp::CheckIndex { index, extent } => {
                let (index, extent) = (self.scalar(*index), self.scalar(*extent));
                self.code.effect(KernelOp::Check(Check::InBounds { index, extent }));
            }
            HostOp::InstanceOf(object, class)
                if let Reference::Member(member) = self.reference(*object) =>
            {
                return Some(Item::Scalar(self.load_column(
                    &member,
                    Column::Instance(*class),
                    Scalar::Boolean,
                )));
            }
            HostOp::CheckCast(object, class)
                if let Reference::Member(member) = self.reference(*object) =>
            {
                let [is_present, is_instance] = [Column::Present, Column::Instance(*class)]
                    .map(|column| self.load_column(&member, column, Scalar::Boolean));
                let fails = self.code.compare(Compare::Ne, is_present, is_instance);
                self.object_if(fails, FAILED_CAST.to_owned());
            }
            HostOp::InstanceOf(object, class) => {
                return Some(Item::Scalar(match self.is_instance(*object, *class)? {
                    Some(true) => self.is_present(&self.reference(*object))?,
                    Some(false) | None => Operand::FALSE,
                }));
            }
            HostOp::CheckCast(object, _) if let Reference::Values(..) = self.reference(*object) => {
            }
            HostOp::CheckCast(object, class)
                if let Reference::Chosen(chosen) = self.reference(*object)
                    && self.program.is_instance(chosen.among.class, *class) => {}
            HostOp::CheckCast(object, class) => {
                if self.is_instance(*object, *class)? == Some(false) {
                    self.world.refute();
                    self.report(Problem::BadCast(self.program.classes[*class].name.clone()));
                }
            }
            // The host has run it before the launch.
            HostOp::Initialise(_) => {}
            HostOp::Throw(_) => self.report(Problem::Exception),
            &HostOp::Launch { site, envelope, count, counts: Operand::NULL } => {
                self.run_in_turn(site, envelope, self.item(count))
            }
            &HostOp::Launch { site, envelope, count: index, counts: array } => {
                let storage = Storage::Scalar(Scalar::Int);
                let count = self.load(&Place::Element { array, storage, indices: vec![index] })?;
                self.run_in_turn(site, envelope, count)
            }
        }
        None
    }

    fn storage(&mut self, place: &Place) -> Option<Storage> {
        match place {
            Place::Slot(_) => self.refuse(Problem::Exception),
            Place::Static(id) => Some(self.program.statics[*id].field.storage),
            Place::Field(_, field) => Some(self.program.fields[*field].storage),
            Place::Element { storage, .. } => Some(*storage),
        }
    }

    fn load(&mut self, place: &Place) -> Option<Item> {
        let Storage::Scalar(scalar) = self.storage(place)? else {
            return self.load_reference(place).map(Item::Reference);
        };
        self.note_load(place);
        if let Some(ordinal) = self.chosen_ordinal(place) {
            return Some(Item::Scalar(ordinal));
        }
        if let Some((object @ Reference::Local { id, .. }, flag)) = self.sticky(place) {
            if self.presence_of_copy(&object).is_some() {
                return self.refuse(Problem::UsesCopy);
            }
            return Some(Item::Scalar(Const::Bool(self.locals[id].marks.contains(&flag)).into()));
        }
        Some(Item::Scalar(match self.locate(place, scalar)? {
            Location::Variable(variable) => self.code.get(variable),
            Location::InLocal { id, index } => self.load_element(id, index, scalar),
            Location::Element { element, .. } => {
                self.code.value(KernelOp::Load(element), scalar.value_type())
            }
        }))
    }

    /// The object and the field, if the place is a sticky flag.
    fn sticky(&self, place: &Place) -> Option<(Reference, FieldId)> {
        let Place::Field(object, field) = *place else { return None };
        (self.program.fields[field].role == Some(Role::Sticky))
            .then(|| (self.reference(object), field))
    }

    fn store(&mut self, place: &Place, item: Item) -> Option<()> {
        if let Some((object, flag)) = self.sticky(place) {
            match self.present(object)? {
                Reference::Local { id, .. } => self.locals[id].marks.push(flag),
                Reference::Outer(outer) => {
                    self.resources.binding.marks.push(Cell::Field(outer.id, flag))
                }
                Reference::Null | Reference::Unknown => {}
                _ => self.report(Problem::MemberClass),
            }
            return Some(());
        }
        if let Place::Field(object, _) = place
            && let Reference::Local { id, depth } = self.reference(*object)
        {
            self.change_local(id, depth);
        }
        match (self.storage(place)?, item) {
            (Storage::Scalar(scalar), Item::Scalar(value)) => match self.locate(place, scalar)? {
                Location::Variable(variable) => self.code.set(variable, value),
                Location::InLocal { id, index } => self.store_element(id, index, value),
                Location::Element { name, declared_in: Some(declared), .. } => {
                    self.report(Problem::WritesInput { name, declared });
                }
                Location::Element { element, .. } => {
                    self.code.effect(KernelOp::Store(element, value))
                }
            },
            (_, Item::Reference(value)) if let Place::Field(object, field) = place => {
                match self.reference(*object) {
                    Reference::Local { id, depth } => self.store_in_local(id, depth, *field, value),
                    Reference::Unknown => {}
                    _ => self.report(Problem::StoresReference),
                }
            }
            _ => self.report(Problem::StoresReference),
        }
        Some(())
    }

    /// The holder of a field, once it is known not to be null. A chosen constant becomes a member.
    fn holder(&mut self, object: Operand) -> Option<Reference> {
        match self.present(self.reference(object))? {
            chosen @ Reference::Chosen(_) => self.as_member(&chosen).map(Reference::Member),
            other => Some(other),
        }
    }

    pub fn as_member(&mut self, reference: &Reference) -> Option<Member> {
        match reference {
            Reference::Member(member) => Some(member.clone()),
            Reference::Chosen(Chosen { among, ordinal }) => {
                let Reference::Outer(array) = self.family_of(among) else { return None };
                Some(Member { array, fields: Vec::new(), index: *ordinal, depth: self.depth })
            }
            _ => None,
        }
    }

    pub fn read_scalar(&mut self, object: ObjectId, field: FieldId, scalar: Scalar) -> Operand {
        let name = self.program.fields[field].name.clone();
        let source = Source::Cell(Cell::Field(object, field));
        let element = self.element(source, name, scalar, Vec::new(), Vec::new());
        self.code.value(KernelOp::Load(element), scalar.value_type())
    }

    fn load_reference(&mut self, place: &Place) -> Option<Reference> {
        let program = self.program;
        match place {
            Place::Slot(_) => None,
            Place::Static(id) => Some(self.read(Cell::Static(*id), &program.statics[*id].field)),
            Place::Field(object, field) => match self.holder(*object)? {
                Reference::Outer(outer) => {
                    Some(self.read(Cell::Field(outer.id, *field), &program.fields[*field]))
                }
                Reference::Member(mut member) => {
                    member.fields.push(*field);
                    Some(Reference::Member(member))
                }
                copy if self.presence_of_copy(&copy).is_some() => self.refuse(Problem::UsesCopy),
                Reference::Local { id, .. } => Some(self.load_from_local(id, *field)),
                _ => None,
            },
            Place::Element { array, indices, .. }
                if let Reference::Values(among, length) = self.reference(*array) =>
            {
                let (index, extent) = (self.scalar(indices[0]), Operand::int(length as i32));
                self.code.effect(KernelOp::Check(Check::InBounds { index, extent }));
                Some(Reference::Chosen(Chosen { among, ordinal: index }))
            }
            Place::Element { array, indices, .. } => {
                let Reference::Outer(array) = self.present(self.reference(*array))? else {
                    return self.refuse(Problem::DeepMember);
                };
                let (index, extent) = (self.scalar(indices[0]), self.extent_of(&array, 0));
                self.code.effect(KernelOp::Check(Check::InBounds { index, extent }));
                Some(Reference::Member(Member {
                    array,
                    fields: Vec::new(),
                    index,
                    depth: self.depth,
                }))
            }
        }
    }

    pub fn read(&mut self, cell: Cell, field: &Field) -> Reference {
        let reads = &mut self.resources.binding.reads;
        let earlier = reads.iter().find(|read| read.cell == cell).map(|read| read.found);
        let found = earlier.unwrap_or_else(|| {
            let found = identify(self.world, cell, &mut self.objects);
            reads.push(Read { cell, found });
            found
        });
        found.map_or(Reference::Null, |id| {
            Reference::Outer(Outer {
                id,
                name: field.name.clone(),
                declared_in: declared_in(field),
                role: field.role,
            })
        })
    }

    fn locate(&mut self, place: &Place, scalar: Scalar) -> Option<Location> {
        let program = self.program;
        match place {
            Place::Slot(_) => None,
            Place::Static(id) => {
                Some(self.cell(Cell::Static(*id), &program.statics[*id].field, scalar))
            }
            Place::Field(object, id) => match (self.holder(*object)?, &program.fields[*id]) {
                (Reference::Outer(outer), field) => {
                    Some(self.cell(Cell::Field(outer.id, *id), field, scalar))
                }
                (Reference::Member(member), field) => {
                    let element = self.column(&member, Column::Field(*id), scalar);
                    Some(Location::Element {
                        element,
                        name: field.name.clone(),
                        declared_in: declared_in(field),
                    })
                }
                (Reference::Local { id: local, .. }, _) => {
                    self.locals[local].variables.get(id).copied().map(Location::Variable)
                }
                _ => None,
            },
            Place::Element { array, indices, .. } => {
                let indices: Vec<Operand> =
                    indices.iter().map(|&index| self.scalar(index)).collect();
                let (element, array) = match (self.present(self.reference(*array))?, &indices[..]) {
                    (Reference::Outer(array), _) => {
                        (self.array_element(&array, scalar, indices), array)
                    }
                    (Reference::Local { id, .. }, &[index]) => {
                        return Some(Location::InLocal { id, index });
                    }
                    (Reference::Member(row), &[index]) => {
                        let extent = self.load_column(&row, Column::Length, Scalar::Int);
                        self.code.effect(KernelOp::Check(Check::InBounds { index, extent }));
                        let mut element = self.column(&row, Column::Elements, scalar);
                        element.indices.push(index);
                        (element, row.array)
                    }
                    _ => return self.refuse(Problem::DeepMember),
                };
                Some(Location::Element {
                    element,
                    name: array.name,
                    declared_in: array.declared_in,
                })
            }
        }
    }

    fn extent(
        &mut self,
        array: Reference,
        element: Storage,
        rank: u8,
        dimension: u8,
    ) -> Option<Operand> {
        match (self.present(array)?, element) {
            (Reference::Outer(array), _) => {
                if let Storage::Scalar(scalar) = element {
                    self.array_element(&array, scalar, vec![Operand::int(0); rank.into()]);
                }
                Some(self.extent_of(&array, dimension))
            }
            (Reference::Local { id, .. }, _) => Some(self.length_of_local(id)),
            (Reference::Values(_, length), _) => Some(Operand::int(length as i32)),
            (Reference::Member(row), Storage::Scalar(_)) if rank == 1 => {
                Some(self.load_column(&row, Column::Length, Scalar::Int))
            }
            _ => self.refuse(Problem::DeepMember),
        }
    }

    fn extent_of(&mut self, array: &Outer, dimension: u8) -> Operand {
        let name = format!("{}{}.length", array.name, "[0]".repeat(dimension.into()));
        self.resources.size(&mut self.code, Input::Extent(array.id, dimension), name)
    }

    fn cell(&mut self, cell: Cell, field: &Field, scalar: Scalar) -> Location {
        let element =
            self.element(Source::Cell(cell), field.name.clone(), scalar, Vec::new(), Vec::new());
        Location::Element { element, name: field.name.clone(), declared_in: declared_in(field) }
    }

    fn array_element(&mut self, array: &Outer, scalar: Scalar, indices: Vec<Operand>) -> Element {
        let extents =
            (0..indices.len()).map(|dimension| self.extent_of(array, dimension as u8)).collect();
        let source = Source::Buffer(Origin::Array(array.id));
        let element = self.element(source, array.name.clone(), scalar, extents, indices);
        if array.role == Some(Role::Columns) {
            self.resources.columns.insert(element.buffer);
        }
        element
    }

    fn column(&mut self, member: &Member, column: Column, scalar: Scalar) -> Element {
        let field_name = |field: &FieldId| self.program.fields[*field].name.as_str();
        let mut parts = vec![member.array.name.as_str()];
        parts.extend(member.fields.iter().map(field_name));
        parts.extend(match column {
            Column::Present => Some("present"),
            Column::Instance(_) => Some("instance"),
            Column::Identity => Some("identity"),
            Column::Field(field) => Some(field_name(&field)),
            Column::Length => Some("lengths"),
            Column::Elements => None,
        });
        let name = parts.join(".");
        let mut extents = vec![self.extent_of(&member.array, 0)];
        if column == Column::Elements {
            extents.push(self.resources.size(
                &mut self.code,
                Input::Longest(member.members()),
                format!("{name}.longest"),
            ));
        }
        self.element(
            Source::Buffer(Origin::Column(member.members(), column)),
            name,
            scalar,
            extents,
            vec![member.index],
        )
    }

    pub fn load_column(&mut self, member: &Member, column: Column, scalar: Scalar) -> Operand {
        let element = self.column(member, column, scalar);
        self.code.value(KernelOp::Load(element), scalar.value_type())
    }

    fn element(
        &mut self,
        source: Source,
        name: String,
        element: Scalar,
        extents: Vec<Operand>,
        indices: Vec<Operand>,
    ) -> Element {
        let buffer = Buffer { name, span: self.code.span, element, extents, initial_range: None };
        Element { buffer: self.resources.buffer(source, buffer), indices }
    }

    pub fn refuse<T>(&mut self, problem: Problem) -> Option<T> {
        self.report(problem);
        None
    }
}

fn declared_in(field: &Field) -> Option<Span> {
    (field.direction == Some(Direction::In)).then_some(field.span)
}
