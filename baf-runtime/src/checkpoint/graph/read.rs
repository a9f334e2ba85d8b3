use jubi_ir::host::{ClassId, ClassKind, FuncId};
use jubi_ir::{Scalar, Storage};
use jubi_native::host::{FrameClass, Machine, Object, Point, Shape, Variable};
use jubi_native::host::{data_offset, storage_bytes};
use rustc_hash::FxHashMap;

use super::{Kind, element_count, fields_of, runs};
use crate::checkpoint::vet::{Holder, Typing};
use crate::checkpoint::wire::{Checked, Reader, require};
use crate::heap::{Footprint, Heap};

const MISPLACED: &str = "an object is where its program could not have put it";

/// The objects of a graph that has been read. Nothing roots them.
pub(crate) struct Arrived<'a> {
    machine: &'a Machine,
    typing: &'a Typing,
    plans: Vec<Plan<'a>>,
    /// Each with its plan's place.
    objects: Vec<(Object, usize)>,
    /// Those that the graph stopped at, and that are yet to come.
    outside: std::slice::Iter<'a, Object>,
}

/// How to read one kind of object.
struct Plan<'a> {
    /// `None` for an object from outside.
    class: Option<ClassId>,
    role: Role<'a>,
    cells: Vec<Cell>,
}

#[derive(Clone, Copy)]
enum Role<'a> {
    Plain,
    Frame(&'a FrameClass),
    Innermost,
}

struct Cell {
    storage: Storage,
    holder: Holder,
    /// `None` for a variable that this release finds no need to save.
    offset: Option<usize>,
}

impl<'a> Arrived<'a> {
    /// It does not collect, and takes memory in proportion to what it reads.
    pub fn read(
        from: &mut Reader,
        machine: &'a Machine,
        typing: &'a Typing,
        heap: &mut Heap,
        outside: &'a [Object],
    ) -> Checked<Arrived<'a>> {
        let (plans, objects, outside) = (Vec::new(), Vec::new(), outside.iter());
        let mut graph = Arrived { machine, typing, plans, objects, outside };
        let frames = machine.frame_classes().map(|it| ((it.function, it.point), it)).collect();
        // Each kind has an object, and each of its cells a byte.
        let mut owed = 0;
        for kind in from.take::<Vec<Kind>>()? {
            owed += graph.plans.push_mut(graph.plan(kind, &frames)?).cells.len();
            require(owed <= from.left(), "it ends too soon")?;
        }
        let mut owed = 0;
        for _ in 0..from.length()? {
            let head = graph.create(from, heap, &mut owed)?;
            graph.objects.push(head);
        }
        (0..graph.objects.len()).try_for_each(|place| graph.fill(from, place))?;
        Ok(graph)
    }

    /// Reads a reference to one of these objects, which is to go in the holder.
    pub fn reference(&self, from: &mut Reader, holder: Holder) -> Checked<Option<Object>> {
        let Some(place) = self.place(from)? else { return Ok(None) };
        let (object, plan) = self.at(place);
        let class = matches!(plan.role, Role::Plain).then_some(object.class());
        require(class.is_some() || self.can_be_resumed(plan), MISPLACED)?;
        require(self.typing.admits(self.machine.program(), holder, class), MISPLACED)?;
        Ok(Some(object))
    }

    /// Reads a reference to the outermost frame of a call that has no result.
    pub fn frames(&self, from: &mut Reader) -> Checked<Option<Object>> {
        let frame = self.place(from)?.map(|place| self.at(place));
        require(frame.is_none_or(|(_, plan)| self.can_be_resumed(plan)), MISPLACED)?;
        Ok(frame.map(|(object, _)| object))
    }

    /// # Safety
    /// So many values of this storage can be written there, in a static or in one of these objects.
    pub unsafe fn take_cells(
        &self,
        from: &mut Reader,
        (storage, holder): (Storage, Holder),
        at: *mut u8,
        count: usize,
    ) -> Checked<()> {
        let Storage::Scalar(scalar) = storage else {
            return (0..count).try_for_each(|index| {
                let word = self.reference(from, holder)?.map_or(0, Object::word);
                // SAFETY: as the caller promises.
                unsafe { at.cast::<u64>().add(index).write(word) };
                Ok(())
            });
        };
        let bytes = from.bytes(count * scalar.bytes())?;
        let is_valid = scalar != Scalar::Boolean || bytes.iter().all(|&byte| byte <= 1);
        require(is_valid, "a boolean is neither true nor false")?;
        // SAFETY: as the caller promises.
        unsafe { at.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn plan(
        &self,
        kind: Kind,
        frames: &FxHashMap<(FuncId, Point), &'a FrameClass>,
    ) -> Checked<Plan<'a>> {
        let (program, offsets) = (self.machine.program(), &self.machine.layout().offsets);
        Ok(match kind {
            Kind::Class(class) => {
                require(
                    self.typing.is_made(class),
                    "it has an object that its program never makes",
                )?;
                let cell = |field| Cell {
                    storage: program.fields[field].storage,
                    holder: Holder::Field(field),
                    offset: Some(offsets[field]),
                };
                let cells = fields_of(program, class).into_iter().map(cell).collect();
                Plan { class: Some(class), role: Role::Plain, cells }
            }
            Kind::Frame { function, point, saved } => {
                let frame =
                    frames.get(&(function, point)).ok_or("a method waits where none can")?;
                let cells = saved.into_iter().map(|variable| self.saved(frame, variable));
                let cells = cells.collect::<Checked<_>>()?;
                Plan { class: Some(frame.class), role: Role::Frame(frame), cells }
            }
            Kind::Innermost => {
                let class = Some(self.machine.innermost_frame());
                Plan { class, role: Role::Innermost, cells: Vec::new() }
            }
            Kind::Outside => Plan { class: None, role: Role::Plain, cells: Vec::new() },
        })
    }

    fn saved(&self, frame: &FrameClass, variable: Variable) -> Checked<Cell> {
        let function = &self.machine.program().functions[frame.function];
        let ty = match variable {
            Variable::Value(value) => function.body.types.get(value),
            Variable::Slot(slot) => function.slots.get(slot),
        };
        let scalar = ty.ok_or("a frame has a variable that its method lacks")?.scalar();
        let field = frame.saved.iter().find(|(saved, _)| *saved == variable);
        Ok(Cell {
            storage: scalar.map_or(Storage::Ref, Storage::Scalar),
            holder: Holder::Saved(frame.function, frame.point, variable),
            offset: field.map(|&(_, field)| self.machine.layout().offsets[field]),
        })
    }

    /// `owed` is the least that the contents of the objects so far can take.
    fn create(
        &mut self,
        from: &mut Reader,
        heap: &mut Heap,
        owed: &mut usize,
    ) -> Checked<(Object, usize)> {
        let (kind, identity): (usize, u32) = from.take()?;
        let plan = self.plans.get(kind).ok_or("an object is of no kind")?;
        let Some(class) = plan.class else {
            let object = self.outside.next().filter(|it| self.typing.is_made(it.class()));
            return Ok((*object.ok_or("it refers to an object that it lacks")?, kind));
        };
        let shape = &self.machine.layout().shapes[class];
        let (extents, least) = match *shape {
            // A frame may leave variables out, which still take memory.
            Shape::Object { size, .. } => (Vec::new(), plan.cells.len().max(size / 64)),
            Shape::Array { rank, .. } => {
                let extents = (0..rank).map(|_| from.take()).collect::<Checked<Vec<u32>>>()?;
                require(extents.iter().all(|&it| it as i32 >= 0), "an array's length is negative")?;
                let elements = element_count(&extents);
                (extents, elements)
            }
        };
        *owed = owed.saturating_add(least);
        require(*owed <= from.left(), "it ends too soon")?;
        let object = Footprint::of(shape, &extents)
            .and_then(|footprint| heap.create(footprint, class, &extents))
            .ok_or("there is no memory for its objects")?;
        heap.set_identity(object, identity);
        Ok((object, kind))
    }

    fn fill(&self, from: &mut Reader, place: usize) -> Checked<()> {
        let (object, plan) = self.at(place);
        let Some(class) = plan.class else { return Ok(()) };
        if let Shape::Array { element, rank } = self.machine.layout().shapes[class] {
            let holder = Holder::Element(match self.machine.program().classes[class].kind {
                ClassKind::Refs { element } => element,
                ClassKind::Scalars { .. } | ClassKind::Object => class,
            });
            // SAFETY: the array has this rank, and each run is of its elements.
            return runs(unsafe { &*object.extents(rank) }, i32::MAX as usize).try_for_each(
                |run| {
                    let first = object.at(data_offset(rank) + run.start * storage_bytes(element));
                    // SAFETY: as above.
                    unsafe { self.take_cells(from, (element, holder), first, run.len()) }
                },
            );
        }
        for &Cell { storage, holder, offset } in &plan.cells {
            let mut unwanted = 0u64;
            let at = offset.map_or((&raw mut unwanted).cast(), |offset| object.at(offset));
            // SAFETY: the object has this field, and a word holds any value.
            unsafe { self.take_cells(from, (storage, holder), at, 1) }?;
        }
        match plan.role {
            Role::Frame(frame) => self.fill_callee(from, place, frame),
            Role::Plain | Role::Innermost => Ok(()),
        }
    }

    /// A callee comes later in the graph, so no chain is a ring.
    fn fill_callee(&self, from: &mut Reader, place: usize, frame: &FrameClass) -> Checked<()> {
        let (callee, plan) =
            self.at(self.place(from)?.filter(|&it| it > place).ok_or(MISPLACED)?);
        let function = match plan.role {
            Role::Plain => return Err(MISPLACED.into()),
            Role::Frame(callee) => Some(callee.function),
            Role::Innermost => None,
        };
        require(self.typing.may_call(frame.function, frame.point, function), MISPLACED)?;
        let field = self.at(place).0.at(self.machine.layout().offsets[frame.callee]);
        // SAFETY: the frame has this field, which holds a reference.
        unsafe { field.cast::<u64>().write(callee.word()) };
        Ok(())
    }

    fn can_be_resumed(&self, plan: &Plan) -> bool {
        match plan.role {
            Role::Plain => false,
            Role::Frame(it) => {
                self.machine.program().functions[it.function].signature.result.is_none()
            }
            Role::Innermost => true,
        }
    }

    fn place(&self, from: &mut Reader) -> Checked<Option<usize>> {
        let number: usize = from.take()?;
        require(number <= self.objects.len(), "it refers to an object that it lacks")?;
        Ok(number.checked_sub(1))
    }

    fn at(&self, place: usize) -> (Object, &Plan<'a>) {
        let (object, plan) = self.objects[place];
        (object, &self.plans[plan])
    }
}
