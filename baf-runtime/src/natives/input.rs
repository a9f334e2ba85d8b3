//! Text files that a program reads.

use std::path::{Path, PathBuf};

use jubi_native::host::{Runtime, Stop, data_offset};

use super::Arguments;
use crate::input::read_text;
use crate::vm::Vm;

/// The library's own calls between the program and the native are fewer than this.
const FRAMES_TO_CALLER: usize = 8;

/// `(path, beside_source)`: a new `char[]` with `+` and the text, or `-` and why there is none.
pub(super) fn read(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    vm.wait()?;
    let folder = if arguments.boolean(1) { callers_folder(vm) } else { None };
    let name = String::from_utf16_lossy(arguments.elements(vm, 0)?);
    let path = folder.unwrap_or_default().join(name);
    let answer = match read_text(&path) {
        Ok(text) => format!("+{text}"),
        Err(error) => format!("-cannot read `{}`: {error}", path.display()),
    };
    let units: Vec<u16> = answer.encode_utf16().collect();
    let class = arguments.object(0).class();
    let chars = vm.allocate(class, &[units.len() as u32]).ok_or(Stop::OutOfMemory)?;
    // SAFETY: the array is a `char[]` of that length.
    unsafe { chars.at(data_offset(1)).cast::<u16>().copy_from(units.as_ptr(), units.len()) };
    Ok(chars.word())
}

/// Where the source of the innermost call from outside the library is.
fn callers_folder(vm: &Vm) -> Option<PathBuf> {
    let origins = vm.machine.stack_trace(FRAMES_TO_CALLER).into_iter();
    let (_, span) = origins
        .flat_map(|origin| vm.machine.explain(origin))
        .find(|&(function, _)| !vm.machine.program().functions[function].in_library)?;
    Path::new(span.locate(vm.sources).0).parent().map(Path::to_owned)
}
