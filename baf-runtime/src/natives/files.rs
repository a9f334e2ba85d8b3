//! Result files, which go only inside the `--out` folder.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use jubi_native::host::Stop;

use super::Arguments;
use crate::console::encode;
use crate::output;
use crate::run::Failure;
use crate::vm::Vm;

/// `(name, text, append)`
pub(super) fn write_text(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let mut bytes = Vec::new();
    encode(arguments.elements(vm, 1)?, &mut bytes);
    write(vm, arguments, arguments.boolean(2), |file| file.write_all(&bytes))
}

/// `(name, width, height, pixels)`, with each pixel as `0xRRGGBB`.
pub(super) fn write_picture(vm: &mut Vm, arguments: Arguments) -> Result<u64, Stop> {
    let [width, height] = [1, 2].map(|position| arguments.int(position) as u32);
    let pixels = arguments.elements::<u32>(vm, 3)?.iter();
    let bytes: Vec<u8> = pixels.flat_map(|pixel| pixel.to_be_bytes().into_iter().skip(1)).collect();
    write(vm, arguments, false, |file| {
        let mut encoder = png::Encoder::new(file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&bytes)?;
        Ok(writer.finish()?)
    })
}

/// Writes the file that the first argument names, if there is a folder for it. Every file that a
/// program writes goes through here.
pub(super) fn write(
    vm: &mut Vm,
    arguments: Arguments,
    appends: bool,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> Result<u64, Stop> {
    vm.wait()?;
    let Some(folder) = vm.options.own_out() else { return Ok(0) };
    let name = arguments.text(vm, 0)?;
    vm.options.recorder.lock().note_file(&name);
    let written = prepare(folder, &name).and_then(|path| {
        vm.options.touched.will_write(&path)?;
        vm.ledger.iter_mut().try_for_each(|ledger| ledger.before_writing(&name, &path, appends))?;
        if appends { output::append(&path, contents) } else { output::replace(&path, contents) }
    });
    written.map(|()| 0).map_err(|error| {
        vm.halt(Failure::Io(format!("cannot write {}: {error}", folder.join(&name).display())))
    })
}

/// Makes the folders on the way to a file. A link among them could lead out, so it is refused.
fn prepare(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let mut path = folder.to_owned();
    for part in name.split('/') {
        fs::create_dir_all(&path)?;
        path.push(part);
        // The library refuses such a name, but a checkpoint brings a library of its own.
        if matches!(part, "" | "." | "..") {
            return Err(io::Error::other("that is not a name inside the output folder"));
        }
        if path.is_symlink() {
            return Err(io::Error::other("a symbolic link could lead out of the output folder"));
        }
    }
    Ok(path)
}
