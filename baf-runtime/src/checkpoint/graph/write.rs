use std::collections::hash_map::Entry;
use std::io::{self, Write};

use cranelift_entity::{EntitySet, SecondaryMap};
use jubi_ir::Storage;
use jubi_ir::host::{ClassId, FieldId};
use jubi_native::host::{FrameClass, Machine, Object, Shape, data_offset, storage_bytes};
use rustc_hash::FxHashMap;

use super::{Kind, fields_of, runs};
use crate::checkpoint::wire::Wire;
use crate::heap::known_identity;

/// How much is gathered before it is written.
const CHUNK: usize = 64 << 10;

/// Objects in the order found, so a frame comes before that of its call.
pub(crate) struct Graph<'a> {
    machine: &'a Machine,
    /// Each with whether it is inside the graph, or only referred to.
    objects: Vec<(Object, bool)>,
    numbers: FxHashMap<Object, u32>,
    /// The fields that are written as zero.
    omitted: Option<&'a EntitySet<FieldId>>,
}

/// The kinds that a graph has, and each class's place among them and its fields.
#[derive(Default)]
struct Kinds {
    list: Vec<Kind>,
    of_class: SecondaryMap<ClassId, Option<(usize, Vec<FieldId>)>>,
}

impl<'a> Graph<'a> {
    /// It lasts only until the next collection.
    pub fn of(machine: &'a Machine, roots: impl IntoIterator<Item = Object>) -> Graph<'a> {
        Graph::new(machine, None).reaching(roots, &|_| false)
    }

    /// The same, but it stops at what is outside, and does not follow the omitted fields.
    pub fn within(
        machine: &'a Machine,
        roots: impl IntoIterator<Item = Object>,
        is_outside: &impl Fn(Object) -> bool,
        omitted: &'a EntitySet<FieldId>,
    ) -> Graph<'a> {
        Graph::new(machine, Some(omitted)).reaching(roots, is_outside)
    }

    /// These objects are outside it. The reader must still be given something for each.
    pub fn write_as_null(&mut self, is_left_out: impl Fn(Object) -> bool) {
        let left_out = self.objects.iter().filter(|it| !it.1 && is_left_out(it.0));
        self.numbers.extend(left_out.map(|it| (it.0, 0)));
    }

    fn new(machine: &'a Machine, omitted: Option<&'a EntitySet<FieldId>>) -> Graph<'a> {
        Graph { machine, objects: Vec::new(), numbers: FxHashMap::default(), omitted }
    }

    fn reaching(
        self,
        roots: impl IntoIterator<Item = Object>,
        is_outside: &impl Fn(Object) -> bool,
    ) -> Graph<'a> {
        let (machine, mut graph) = (self.machine, self);
        roots.into_iter().for_each(|root| graph.reach(root, is_outside));
        let mut followed: SecondaryMap<ClassId, Option<Vec<usize>>> = SecondaryMap::new();
        let mut next = 0;
        while let Some(&(object, is_inside)) = graph.objects.get(next) {
            next += 1;
            let class = object.class();
            let (fields, length) = match &machine.layout().shapes[class] {
                _ if !is_inside => continue,
                Shape::Object { .. } => {
                    (&followed[class].get_or_insert_with(|| graph.followed(class))[..], 0)
                }
                Shape::Array { element: Storage::Ref, .. } => (&[][..], object.length() as usize),
                Shape::Array { .. } => continue,
            };
            let elements = (0..length).map(|index| data_offset(1) + index * size_of::<u64>());
            for offset in fields.iter().copied().chain(elements) {
                // SAFETY: each offset is that of a reference.
                if let Some(child) = unsafe { object.reference(offset) } {
                    graph.reach(child, is_outside);
                }
            }
        }
        graph
    }

    /// The host must be able to read each of these before the graph is written.
    pub fn arrays(&self) -> impl Iterator<Item = Object> {
        let shapes = &self.machine.layout().shapes;
        self.inside().filter(|it| matches!(shapes[it.class()], Shape::Array { .. }))
    }

    /// What the reader must be given, in this order.
    pub fn outside(&self) -> impl Iterator<Item = Object> {
        self.objects.iter().filter(|it| !it.1).map(|it| it.0)
    }

    pub fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        let (kinds, mut out) = (self.kinds(), Vec::new());
        let kind = |object: Object| kinds.of_class[object.class()].as_ref().expect("it is listed");
        kinds.list.put(&mut out);
        self.objects.len().put(&mut out);
        for &(object, is_inside) in &self.objects {
            if is_inside {
                (kind(object).0, known_identity(object)).put(&mut out);
                self.extents(object).iter().for_each(|extent| extent.put(&mut out));
            } else {
                (kinds.list.len() - 1, 0u32).put(&mut out);
            }
            drain_if_full(&mut out, to)?;
        }
        for object in self.inside() {
            match self.machine.layout().shapes[object.class()] {
                Shape::Object { .. } => self.put_fields(object, &kind(object).1, &mut out),
                Shape::Array { element, rank } => {
                    for run in runs(self.extents(object), CHUNK) {
                        let first =
                            object.at(data_offset(rank) + run.start * storage_bytes(element));
                        // SAFETY: these are elements of the array.
                        unsafe { self.put_cells(element, first, run.len(), &mut out) };
                        drain_if_full(&mut out, to)?;
                    }
                }
            }
            drain_if_full(&mut out, to)?;
        }
        to.write_all(&out)
    }

    /// The object is in the graph.
    pub fn put_reference(&self, object: Option<Object>, out: &mut Vec<u8>) {
        object.map_or(0, |object| self.numbers[&object]).put(out);
    }

    /// # Safety
    /// So many values of this storage lie there.
    pub unsafe fn put_cells(
        &self,
        storage: Storage,
        at: *const u8,
        count: usize,
        out: &mut Vec<u8>,
    ) {
        // SAFETY: as the caller promises.
        unsafe {
            match storage {
                Storage::Scalar(it) => {
                    out.extend(std::slice::from_raw_parts(at, count * it.bytes()))
                }
                Storage::Ref => {
                    let words = std::slice::from_raw_parts(at.cast::<u64>(), count);
                    words.iter().for_each(|&word| self.put_reference(Object::from_word(word), out));
                }
            }
        }
    }

    fn put_fields(&self, object: Object, fields: &[FieldId], out: &mut Vec<u8>) {
        for &field in fields {
            let storage = self.machine.program().fields[field].storage;
            let at = match self.omits(field) {
                true => std::ptr::from_ref(&0u64).cast(),
                false => object.at(self.machine.layout().offsets[field]).cast_const(),
            };
            // SAFETY: the object has this field, and a word of zeros is a value of any storage.
            unsafe { self.put_cells(storage, at, 1, out) };
        }
    }

    fn omits(&self, field: FieldId) -> bool {
        self.omitted.is_some_and(|omitted| omitted.contains(field))
    }

    fn inside(&self) -> impl Iterator<Item = Object> {
        self.objects.iter().filter(|it| it.1).map(|it| it.0)
    }

    /// The offsets of the references that are not omitted.
    fn followed(&self, class: ClassId) -> Vec<usize> {
        let (program, offsets) = (self.machine.program(), &self.machine.layout().offsets);
        let kept = fields_of(program, class).into_iter().filter(|&it| !self.omits(it));
        kept.filter(|&it| program.fields[it].storage == Storage::Ref)
            .map(|it| offsets[it])
            .collect()
    }

    fn reach(&mut self, object: Object, is_outside: &impl Fn(Object) -> bool) {
        if let Entry::Vacant(entry) = self.numbers.entry(object) {
            self.objects.push((object, !is_outside(object)));
            entry.insert(self.objects.len() as u32);
        }
    }

    fn extents(&self, object: Object) -> &[u32] {
        match self.machine.layout().shapes[object.class()] {
            Shape::Object { .. } => &[],
            // SAFETY: the array has this rank, and outlives the graph.
            Shape::Array { rank, .. } => unsafe { &*object.extents(rank) },
        }
    }

    /// The kind of the objects outside, if there are any, is the last.
    fn kinds(&self) -> Kinds {
        let frames: FxHashMap<_, _> =
            self.machine.frame_classes().map(|it| (it.class, it)).collect();
        let mut kinds = Kinds::default();
        for class in self.inside().map(Object::class) {
            kinds.of_class[class].get_or_insert_with(|| {
                kinds.list.push(match frames.get(&class) {
                    Some(&&FrameClass { function, point, ref saved, .. }) => Kind::Frame {
                        function,
                        point,
                        saved: saved.iter().map(|it| it.0).collect(),
                    },
                    None if class == self.machine.innermost_frame() => Kind::Innermost,
                    None => Kind::Class(class),
                });
                (kinds.list.len() - 1, fields_of(self.machine.program(), class))
            });
        }
        kinds.list.extend(self.outside().next().map(|_| Kind::Outside));
        kinds
    }
}

fn drain_if_full(out: &mut Vec<u8>, to: &mut dyn Write) -> io::Result<()> {
    if out.len() >= CHUNK {
        to.write_all(out)?;
        out.clear();
    }
    Ok(())
}
