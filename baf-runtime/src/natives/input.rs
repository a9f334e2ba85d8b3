//! The files that a program reads.

use std::io;
use std::path::Component::{CurDir, Normal};
use std::path::{Path, PathBuf};

use jubi_native::host::Stop;

use super::{Arguments, answer};
use crate::input::{MAX_BYTES, decode, read_up_to};
use crate::vm::Vm;

/// The library's own calls between the program and the native are fewer than this.
const FRAMES_TO_CALLER: usize = 8;
const OUTSIDE: &str = "the job's folder on this node has no such file; send it with `--data`";

/// `(path, beside_source)`
pub(super) fn read(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let text = vm.read_input(arguments, MAX_BYTES, |_, bytes| {
        decode(bytes).map(|text| text.into_owned().into_bytes()).map_err(io::Error::other)
    })?;
    answer(vm, text.map(|bytes| String::from_utf8(bytes).unwrap_or_default()))
}

impl Vm<'_> {
    /// Reads the file of the arguments `(path, beside_source)`, or says why it cannot be read.
    /// Every file that a program reads comes through here.
    pub(super) fn read_input(
        &mut self,
        arguments: Arguments,
        most_bytes: u64,
        convert: impl FnOnce(&Path, &[u8]) -> io::Result<Vec<u8>>,
    ) -> Result<Result<Vec<u8>, String>, Stop> {
        self.wait()?;
        let name = arguments.text(self, 0)?;
        let path = if self.options.is_confined {
            match self.options.out.as_deref().and_then(|folder| inside(folder, &name)) {
                Some(path) => path,
                None => return Ok(Err(format!("cannot read `{name}`: {OUTSIDE}"))),
            }
        } else {
            let folder = if arguments.boolean(1) { callers_folder(self) } else { None };
            folder.unwrap_or_default().join(name)
        };
        let options = self.options;
        options.touched.will_read(&path);
        self.agreed(|| {
            let bytes = read_up_to(&path, most_bytes);
            if let Some(checksums) = &options.checksums {
                checksums.note(&path, bytes.as_deref().ok());
            }
            let converted = bytes.and_then(|bytes| convert(&path, &bytes));
            converted.map_err(|error| format!("cannot read `{}`: {error}", path.display()))
        })
    }
}

/// Nothing tells a file that is elsewhere from one that does not exist.
fn inside(folder: &Path, name: &str) -> Option<PathBuf> {
    let is_plain = Path::new(name).components().all(|part| matches!(part, Normal(_) | CurDir));
    let (folder, path) = (folder.canonicalize().ok()?, folder.join(name).canonicalize().ok()?);
    (is_plain && path.starts_with(folder)).then_some(path)
}

/// Where the source of the innermost call from outside the library is.
fn callers_folder(vm: &Vm) -> Option<PathBuf> {
    let origins = vm.machine.stack_trace(FRAMES_TO_CALLER).into_iter();
    let (_, span) = origins
        .flat_map(|origin| vm.machine.explain(origin))
        .find(|&(function, _)| !vm.machine.program().functions[function].in_library)?;
    Path::new(span.locate(vm.sources).0).parent().map(Path::to_owned)
}
