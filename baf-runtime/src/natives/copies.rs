//! Deep copies, which stand in for serialisation between agents.

use cranelift_entity::SecondaryMap;
use jubi_ir::Storage;
use jubi_ir::host::{Class, ClassId, ClassKind, Program};
use jubi_native::host::{Access, FIELDS, Machine, Object, Runtime, Shape, Stop};
use jubi_native::host::{data_offset, storage_bytes};
use rustc_hash::FxHashMap;

use super::Arguments;
use crate::heap::Footprint;
use crate::vm::Vm;

/// Objects of these classes and their subclasses never change, or stand for something unique.
const SHARED: [&str; 8] = [
    "java.lang.String",
    "java.lang.Boolean",
    "java.lang.Class",
    "java.lang.Enum",
    "java.io.PrintStream",
    "jade.core.Agent",
    "jade.core.AgentName",
    "baf.Ubidule",
];

/// The library's own parts, such as a map's nodes, need not be marked as serialisable.
const LIBRARY_PACKAGES: [&str; 4] = ["java.", "jade.", "baf.", "jubi."];

/// How each class is copied, worked out when its first object is.
#[derive(Default)]
pub(crate) struct Copier(SecondaryMap<ClassId, Option<Recipe>>);

#[derive(Clone)]
struct Recipe {
    is_shared: bool,
    is_serialisable: bool,
    /// The offsets of the fields to follow.
    references: Vec<usize>,
    /// The offsets and sizes of the fields that a copy has zero in.
    transient: Vec<(usize, usize)>,
}

/// The objects that a copy is made of, the root first, and the place of each among them.
#[derive(Default)]
struct Graph {
    objects: Vec<Object>,
    places: FxHashMap<Object, usize>,
}

/// `(root)`: an object under it that is not `Serializable`, or null.
pub(super) fn find_unserialisable(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let Vm { copier, machine, .. } = vm;
    let mut objects = copier.graph(machine, arguments.object(0)).objects.into_iter();
    let found = objects.find(|object| !copier.recipe(machine, object.class()).is_serialisable);
    Ok(found.map_or(0, Object::word))
}

/// `(root)`
pub(super) fn copy(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let (machine, root) = (vm.machine, arguments.object(0));
    let graph = vm.copier.graph(machine, root);
    let mut copies = Vec::with_capacity(graph.objects.len());
    for &original in &graph.objects {
        // Nothing roots the copies, so only the first may bring on a collection.
        copies.push(shallow_copy(vm, original, copies.is_empty())?);
    }
    for &copy in &copies {
        let recipe = vm.copier.recipe(machine, copy.class());
        for (offset, child) in recipe.children(machine, copy) {
            if let Some(&place) = graph.places.get(&child) {
                // SAFETY: the copy is new, and has a reference to an object of this class here.
                unsafe { copy.at(offset).cast::<u64>().write(copies[place].word()) };
            }
        }
        for &(offset, bytes) in &recipe.transient {
            // SAFETY: this is one of the copy's fields, and zero is a value of every type.
            unsafe { copy.at(offset).write_bytes(0, bytes) };
        }
    }
    Ok(copies.first().unwrap_or(&root).word())
}

fn shallow_copy(vm: &mut Vm, original: Object, may_collect: bool) -> Result<Object, Stop> {
    let (class, shape) = (original.class(), &vm.machine.layout().shapes[original.class()]);
    let (extents, start): (&[u32], _) = match *shape {
        Shape::Object { .. } => (&[], FIELDS),
        Shape::Array { rank, .. } => {
            vm.claim(original, Access::Read)?;
            // SAFETY: the array has this rank, and the native's argument keeps it alive.
            (unsafe { &*original.extents(rank) }, data_offset(rank))
        }
    };
    let footprint = Footprint::of(shape, extents).expect("the original exists");
    let copy = match may_collect {
        true => vm.allocate(class, extents),
        false => vm.heap.create(footprint, class, extents),
    };
    let copy = copy.ok_or(Stop::OutOfMemory)?;
    // SAFETY: both objects have these bytes.
    unsafe { copy.at(start).copy_from_nonoverlapping(original.at(start), footprint.bytes - start) };
    vm.heap.share_identity(original, copy);
    Ok(copy)
}

impl Copier {
    fn recipe(&mut self, machine: &Machine, class: ClassId) -> &Recipe {
        self.0[class].get_or_insert_with(|| Recipe::of(machine, class))
    }

    fn graph(&mut self, machine: &Machine, root: Object) -> Graph {
        let (mut graph, mut pending) = (Graph::default(), vec![root]);
        while let Some(object) = pending.pop() {
            let recipe = self.recipe(machine, object.class());
            if !recipe.is_shared && !graph.places.contains_key(&object) {
                graph.places.insert(object, graph.objects.len());
                graph.objects.push(object);
                pending.extend(recipe.children(machine, object).map(|(_, child)| child));
            }
        }
        graph
    }
}

impl Recipe {
    fn of(machine: &Machine, id: ClassId) -> Recipe {
        let (program, class) = (machine.program(), &machine.program().classes[id]);
        let lineage = std::iter::successors(Some(id), |&id| program.classes[id].parent);
        let mut recipe = Recipe {
            is_shared: SHARED.iter().any(|name| is_a(program, id, name)),
            is_serialisable: class.kind != ClassKind::Object
                || is_a(program, id, "java.io.Serializable")
                || is_library(class),
            references: Vec::new(),
            transient: Vec::new(),
        };
        for &field in lineage.flat_map(|id| &program.classes[id].fields) {
            let (offset, field) = (machine.layout().offsets[field], &program.fields[field]);
            if field.is_transient {
                recipe.transient.push((offset, storage_bytes(field.storage)));
            } else if field.storage == Storage::Ref {
                recipe.references.push(offset);
            }
        }
        recipe
    }

    /// What an object of this class refers to, and from which offsets.
    fn children(&self, machine: &Machine, object: Object) -> impl Iterator<Item = (usize, Object)> {
        let length = match machine.layout().shapes[object.class()] {
            Shape::Array { element: Storage::Ref, .. } => object.length() as usize,
            Shape::Array { .. } | Shape::Object { .. } => 0,
        };
        let elements = (0..length).map(|index| data_offset(1) + index * size_of::<u64>());
        let offsets = self.references.iter().copied().chain(elements);
        // SAFETY: each offset is that of a reference.
        offsets.filter_map(move |offset| Some((offset, unsafe { object.reference(offset) }?)))
    }
}

pub(crate) fn is_library(class: &Class) -> bool {
    LIBRARY_PACKAGES.iter().any(|package| class.name.starts_with(package))
}

pub(crate) fn is_a(program: &Program, class: ClassId, name: &str) -> bool {
    let supertypes = program.classes[class].supertypes.iter();
    supertypes.chain([&class]).any(|&it| program.classes[it].name == name)
}
