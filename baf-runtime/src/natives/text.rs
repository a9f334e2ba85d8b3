//! Text that only Rust has: the names of classes, the literals, and the shortest digits of floats.

use jubi_ir::host::ClassId;
use jubi_native::host::{Runtime, Stop};

use super::Arguments;
use crate::vm::Vm;

/// `(id, into)`
pub(super) fn class_name(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let class = ClassId::from_u32(arguments.int(0).unsigned_abs());
    Ok(arguments.fill(1, vm.machine.program().classes.get(class).map_or("?", |it| &it.name)))
}

/// `(value, single, into)`
pub(super) fn digits(_: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let value = arguments.double(0);
    let text =
        if arguments.boolean(1) { format!("{:e}", value as f32) } else { format!("{value:e}") };
    Ok(arguments.fill(2, &text))
}

/// `(text, single)`
pub(super) fn parse(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let text = arguments.text(vm, 0)?;
    let value =
        if arguments.boolean(1) { text.parse::<f32>().map(f64::from) } else { text.parse() };
    Ok(value.unwrap_or(f64::NAN).to_bits())
}

/// `(chars)`. The string literal with that text, or null if the program has none.
pub(super) fn literal(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let wanted: &[u16] = arguments.elements(vm, 0)?;
    let found = vm.machine.program().texts.iter().find(|(_, text)| **text == wanted);
    Ok(found.map(|(id, _)| id).map_or(0, |id| vm.text(id).word()))
}
