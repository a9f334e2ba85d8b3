//! The natives that turn one agent into bytes and back, for a move or for the disk.
//!
//! A parcel is a [graph](super::graph) and its root. The graph stops at *common* objects, which
//! must keep their identity: they go beside the bytes, in an array whose first element is the bytes.

use std::borrow::Cow;
use std::rc::Rc;

use cranelift_entity::{EntityRef, EntitySet};
use jubi_ir::Storage;
use jubi_ir::host::{ClassId, ClassKind, FieldId, HostOp, Place, Program, StaticId};
use jubi_native::host::{Access, Object, Stop, data_offset};
use rustc_hash::FxHashSet;

use super::code::reader;
use super::commons::held_by;
use super::graph::{Arrived, Graph};
use super::vet::{self, Holder, Typing};
use super::wire::Checked;
use crate::heap::Footprint;
use crate::natives::{Arguments, is_a, is_library};
use crate::run::Failure;
use crate::vm::Vm;

/// Objects of these classes and their subclasses stand for something unique.
const UNIQUE: [&str; 4] =
    ["java.lang.Class", "java.lang.Enum", "java.io.PrintStream", "baf.Ubidule"];
/// Those of these are the same object in another process, if a static field holds them.
const CONSTANT: [&str; 5] = [
    "java.lang.Boolean",
    "java.lang.Enum",
    "java.io.PrintStream",
    "java.util.Locale",
    "java.util.logging.Level",
];
const AGENT: &str = "jade.core.Agent";
const LIFE: &str = "jade.core.Life";

/// What a run knows of its program in order to pack and unpack.
pub(crate) struct Packer<'a> {
    typing: &'a Typing,
    pub(super) unique: EntitySet<ClassId>,
    pub(super) constant: EntitySet<ClassId>,
    pub(super) agents: EntitySet<ClassId>,
    lives: EntitySet<ClassId>,
    transient: EntitySet<FieldId>,
    /// The library's transient fields lead to the platform, so even the disk does without them.
    pub(super) transient_in_library: EntitySet<FieldId>,
    /// The statics that hold references: those of all Ubidules, and those that each has of its own.
    common_statics: Vec<StaticId>,
    own_statics: Vec<StaticId>,
    /// The common ones that only initialisers set, so that every process has the like in them.
    pub(super) settled_statics: Vec<StaticId>,
}

pub(crate) fn packs_agents(program: &Program) -> bool {
    program.natives.values().any(|native| native.name.starts_with("Parcel."))
}

/// The program that such a run must run, and what may be read into it.
pub(crate) fn prepare(program: &Program) -> Checked<(Cow<'_, Program>, Option<Typing>)> {
    let mut program = jubi_native::host::outline_large_methods(program);
    let typing = packs_agents(&program).then(|| vet::vet(program.to_mut())).transpose()?;
    Ok((program, typing))
}

impl<'a> Packer<'a> {
    pub fn new(program: &Program, typing: &'a Typing) -> Packer<'a> {
        let below = |names: &[&str]| {
            let is_below = |&class: &ClassId| names.iter().any(|name| is_a(program, class, name));
            set(program.classes.keys().filter(is_below))
        };
        let transient = |with_own: bool| {
            let classes = program.classes.values().filter(|it| with_own || is_library(it));
            let fields = classes.flat_map(|class| class.fields.iter().copied());
            set(fields.filter(|&field| program.fields[field].is_transient))
        };
        let references = program.statics.iter().filter(|it| it.1.field.storage == Storage::Ref);
        let (own_statics, common_statics): (_, Vec<_>) =
            references.map(|it| it.0).partition(|id| program.per_ubidule.statics.contains(id));
        let changing = changing_statics(program);
        let settled = common_statics.iter().copied().filter(|&id| !changing.contains(id));
        Packer {
            settled_statics: settled.collect(),
            common_statics,
            own_statics,
            constant: below(&CONSTANT),
            typing,
            unique: below(&UNIQUE),
            agents: below(&[AGENT]),
            lives: below(&[LIFE]),
            transient: transient(true),
            transient_in_library: transient(false),
        }
    }
}

/// `(root, agent, isMoving, noBytes, noParts)`: the bytes, and then the common objects. Another
/// agent is among those, and is for the library to refuse.
pub(crate) fn pack(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let (root, agent, is_moving) = (arguments.object(0), arguments.object(1), arguments.boolean(2));
    let packer = vm.packer();
    // An agent that moves leaves its Ubidule's own statics behind, and so takes copies.
    let statics =
        packer.common_statics.iter().chain(packer.own_statics.iter().filter(|_| !is_moving));
    let held: FxHashSet<Object> = statics.filter_map(|&id| held_by(vm, id)).collect();
    let is_common = |object: Object| match object.class() {
        class if packer.agents.contains(class) => object != agent,
        class if packer.lives.contains(class) => false,
        class if packer.unique.contains(class) => true,
        _ => held.contains(&object) || vm.literal_of(object).is_some(),
    };
    let omitted = if is_moving { &packer.transient } else { &packer.transient_in_library };
    let graph = Graph::within(vm.machine, [root], &is_common, omitted);
    vm.parts(&graph, root, arguments.object(3), arguments.object(4))
}

/// `(bytes, parts)`: a copy of the root, or null if the bytes are not a parcel of this program.
pub(crate) fn unpack(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let (bytes, parts) = (arguments.elements::<u8>(vm, 0)?, arguments.object(1));
    let words = arguments.elements::<u64>(vm, 1)?.iter().skip(1);
    // SAFETY: the native declares an array of references.
    let common = Vec::from_iter(words.filter_map(|&word| unsafe { Object::from_word(word) }));
    let root = read(vm, bytes, &common, parts.class());
    Ok(root.ok().flatten().map_or(0, Object::word))
}

fn read(vm: &mut Vm, bytes: &[u8], common: &[Object], parts: ClassId) -> Checked<Option<Object>> {
    let (machine, typing) = (vm.machine, vm.packer.as_ref().expect("it packs agents").typing);
    let ClassKind::Refs { element } = machine.program().classes[parts].kind else {
        return Ok(None);
    };
    let mut from = reader(machine.program(), typing, bytes);
    let graph = Arrived::read(&mut from, machine, typing, &mut vm.heap, common)?;
    let root = graph.reference(&mut from, Holder::Element(element))?;
    from.finish().map(|()| root)
}

/// `(bytes)`: their number on the shelf.
pub(crate) fn store(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let bytes = arguments.elements(vm, 0)?;
    let stored = vm.shelf.add(bytes).map(u64::from);
    stored.map_err(|error| vm.halt(Failure::Io(format!("cannot park an agent on disk: {error}"))))
}

/// `(number, noBytes)`
pub(crate) fn fetch(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let bytes = vm.shelf.take(arguments.int(0) as u32);
    let bytes = bytes
        .map_err(|error| vm.halt(Failure::Io(format!("cannot read a parked agent: {error}"))))?;
    vm.new_array(arguments.object(1).class(), &bytes).map(Object::word)
}

fn changing_statics(program: &Program) -> EntitySet<StaticId> {
    let initialisers = set(program.classes.values().filter_map(|class| class.initialiser));
    let mut changing = EntitySet::new();
    for (_, function) in program.functions.iter().filter(|it| !initialisers.contains(it.0)) {
        function.body.root.walk_ops(&mut |op| {
            if let HostOp::Store(Place::Static(id), _) = *op {
                changing.insert(id);
            }
        });
    }
    changing
}

fn set<K: EntityRef>(members: impl Iterator<Item = K>) -> EntitySet<K> {
    let mut set = EntitySet::new();
    set.extend(members);
    set
}

impl<'a> Vm<'a> {
    pub(super) fn packer(&self) -> Rc<Packer<'a>> {
        self.packer.clone().expect("the program packs agents")
    }

    /// An array like `no_parts`, with the graph's bytes and then the objects outside it.
    pub(super) fn parts(
        &mut self,
        graph: &Graph,
        root: Object,
        no_bytes: Object,
        no_parts: Object,
    ) -> Result<u64, Stop> {
        graph.arrays().try_for_each(|array| self.claim(array, Access::Read))?;
        let mut bytes = Vec::new();
        graph.write(&mut bytes).expect("memory takes any bytes");
        graph.put_reference(Some(root), &mut bytes);

        // The root keeps the common objects alive. Nothing roots the bytes, so they are made first.
        let parts = [self.new_array(no_bytes.class(), &bytes)?].into_iter().chain(graph.outside());
        let (program, class) = (self.machine.program(), no_parts.class());
        let fits = |part: &Object| match program.classes[class].kind {
            ClassKind::Refs { element } => program.is_instance(part.class(), element),
            ClassKind::Scalars { .. } | ClassKind::Object => false,
        };
        let words: Option<Vec<u64>> =
            parts.map(|part| fits(&part).then_some(part.word())).collect();
        let words = words.ok_or_else(|| self.misused("Parcel.pack"))?;
        let length = [words.len() as u32];
        let footprint = Footprint::of(&self.machine.layout().shapes[class], &length);
        let array = footprint.and_then(|footprint| self.heap.create(footprint, class, &length));
        let array = array.ok_or(Stop::OutOfMemory)?;
        // SAFETY: the array is new and of that length, and each part has been found to fit it.
        unsafe { array.at(data_offset(1)).cast::<u64>().copy_from(words.as_ptr(), words.len()) };
        Ok(array.word())
    }
}
