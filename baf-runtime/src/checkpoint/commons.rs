//! The natives that take objects to another process of the same program.
//!
//! They go as a [parcel](super::parcel) does, but only what the other process has too can be
//! common: literals, classes, Ubidules and the constants that static fields hold.

use cranelift_entity::EntityRef;
use jubi_ir::Storage;
use jubi_ir::host::{StaticId, TextId};
use jubi_native::host::{Object, Runtime, Stop};

use super::graph::Graph;
use super::parcel::Packer;
use crate::natives::Arguments;
use crate::vm::Vm;

/// `(root, noBytes, noParts)`
pub(crate) fn export(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let (root, packer) = (arguments.object(0), vm.packer());
    let is_common = |object: Object| match object.class() {
        class if packer.constant.contains(class) => holder(vm, object).is_some(),
        class if packer.unique.contains(class) || packer.agents.contains(class) => true,
        _ => vm.literal_of(object).is_some(),
    };
    let mut graph = Graph::within(vm.machine, [root], &is_common, &packer.transient_in_library);
    graph.write_as_null(|object| packer.agents.contains(object.class()));
    vm.parts(&graph, root, arguments.object(1), arguments.object(2))
}

/// `(common)`
pub(crate) fn number_of(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let common = arguments.object(0);
    let literal = vm.literal_of(common).map(TextId::index);
    Ok(literal.or_else(|| holder(vm, common).map(StaticId::index)).map_or(u64::MAX, |it| it as u64))
}

/// `(number)`
pub(crate) fn literal(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let text = vm.machine.program().texts.keys().nth(arguments.int(0) as usize);
    Ok(text.map_or(0, |text| vm.text(text).word()))
}

/// `(number)`
pub(crate) fn constant(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let (packer, id) = (vm.packer(), StaticId::new(arguments.int(0).max(0) as usize));
    let held = packer.settled_statics.contains(&id).then(|| held_by(vm, id)).flatten();
    Ok(held.filter(|it| packer.constant.contains(it.class())).map_or(0, Object::word))
}

fn holder(vm: &Vm, constant: Object) -> Option<StaticId> {
    let packer: &Packer = vm.packer.as_ref()?;
    packer.settled_statics.iter().copied().find(|&id| held_by(vm, id) == Some(constant))
}

pub(super) fn held_by(vm: &Vm, id: StaticId) -> Option<Object> {
    debug_assert_eq!(vm.machine.program().statics[id].field.storage, Storage::Ref);
    // SAFETY: the static holds a reference.
    unsafe { Object::from_word(vm.machine.static_address(id).cast::<u64>().read()) }
}
