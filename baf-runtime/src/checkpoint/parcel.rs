//! The natives that turn one agent into bytes and back, for a move or for the disk.
//!
//! A parcel is a [graph](super::graph) and its root. The graph stops at *common* objects, which
//! must keep their identity: they go beside the bytes, in an array whose first element is the bytes.

use std::borrow::Cow;

use cranelift_entity::{EntityRef, EntitySet};
use jubi_ir::Storage;
use jubi_ir::host::{ClassId, ClassKind, FieldId, Program};
use jubi_native::host::{Access, Machine, Object, Runtime, Stop, data_offset};
use rustc_hash::FxHashSet;

use super::code::reader;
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
const AGENT: &str = "jade.core.Agent";
const LIFE: &str = "jade.core.Life";

/// What a run knows of its program in order to pack and unpack.
pub(crate) struct Packer<'a> {
    typing: &'a Typing,
    unique: EntitySet<ClassId>,
    agents: EntitySet<ClassId>,
    lives: EntitySet<ClassId>,
    transient: EntitySet<FieldId>,
    /// The library's transient fields lead to the platform, so even the disk does without them.
    transient_in_library: EntitySet<FieldId>,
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
        Packer {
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
    let packer = vm.packer.clone().expect("the program packs agents");
    let mut common = held_by_statics(vm.machine, is_moving);
    common.extend(vm.texts.values().flatten());
    let is_common = |object: Object| match object.class() {
        class if packer.agents.contains(class) => object != agent,
        class if packer.lives.contains(class) => false,
        class => packer.unique.contains(class) || common.contains(&object),
    };
    let omitted = if is_moving { &packer.transient } else { &packer.transient_in_library };
    let graph = Graph::within(vm.machine, [root], &is_common, omitted.clone());
    graph.arrays().try_for_each(|array| vm.claim(array, Access::Read))?;
    let mut bytes = Vec::new();
    graph.write(&mut bytes).expect("memory takes any bytes");
    graph.put_reference(Some(root), &mut bytes);

    // The root keeps the common objects alive. Nothing roots the bytes, so they are made first.
    let common = Vec::from_iter(graph.outside());
    let parts = [vm.new_bytes(arguments.object(3), &bytes)?].into_iter().chain(common);
    let (program, class) = (vm.machine.program(), arguments.object(4).class());
    let fits = |part: &Object| matches!(program.classes[class].kind, ClassKind::Refs { element } if program.is_instance(part.class(), element));
    let words: Option<Vec<u64>> = parts.map(|part| fits(&part).then_some(part.word())).collect();
    let words = words.ok_or_else(|| vm.misused("Parcel.pack"))?;
    let length = [words.len() as u32];
    let footprint = Footprint::of(&vm.machine.layout().shapes[class], &length);
    let array = footprint.and_then(|footprint| vm.heap.create(footprint, class, &length));
    let array = array.ok_or(Stop::OutOfMemory)?;
    // SAFETY: the array is new and of that length, and each part has been found to fit it.
    unsafe { array.at(data_offset(1)).cast::<u64>().copy_from(words.as_ptr(), words.len()) };
    Ok(array.word())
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
    vm.new_bytes(arguments.object(1), &bytes).map(Object::word)
}

fn set<K: EntityRef>(members: impl Iterator<Item = K>) -> EntitySet<K> {
    let mut set = EntitySet::new();
    set.extend(members);
    set
}

/// An agent that moves leaves its Ubidule's own statics behind, and so takes copies.
fn held_by_statics(machine: &Machine, is_moving: bool) -> FxHashSet<Object> {
    let program = machine.program();
    let references = program.statics.iter().filter(|(id, it)| {
        it.field.storage == Storage::Ref && !(is_moving && program.per_ubidule.statics.contains(id))
    });
    // SAFETY: each of these statics holds a reference.
    let held = |id| unsafe { Object::from_word(machine.static_address(id).cast::<u64>().read()) };
    references.filter_map(|(id, _)| held(id)).collect()
}

impl Vm<'_> {
    fn new_bytes(&mut self, like: Object, bytes: &[u8]) -> Result<Object, Stop> {
        let length = i32::try_from(bytes.len()).map_err(|_| Stop::OutOfMemory)?;
        let array = self.allocate(like.class(), &[length as u32]).ok_or(Stop::OutOfMemory)?;
        // SAFETY: the native declares a `byte[]`, and this one is new and of that length.
        unsafe { array.at(data_offset(1)).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(array)
    }
}
