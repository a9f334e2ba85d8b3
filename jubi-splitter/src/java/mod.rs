//! A program as Java source, for `javac`.
//!
//! Each file is edited in place, so its comments and layout survive. Beside the files go the
//! library classes that a JDK lacks, and `Ubicom`, through which the hardware forms reach the chip.

mod edits;
mod forms;
mod natives;
mod params;
mod support;
mod survey;
mod translate;
mod ubicom;

use jubi_ir::Sources;

use crate::check::{Checker, Library};
use crate::columns::Kinds;
use crate::{Failure, Options};
use params::Params;
use support::Support;
use survey::File;
use translate::Context;
use ubicom::{Launches, World};

/// Each `.java` file's name and text. The program's own files come first.
pub fn translate(
    sources: &mut Sources,
    files: &[usize],
    library: &[(&str, &str)],
    options: &Options,
) -> Result<Vec<(String, String)>, Failure> {
    let units = crate::parse_files(sources, files)?;
    let classes = Library::new(library);
    let checker = Checker::new(&units, &classes, sources)?;
    let sweeps = checker.sweeps().to_vec();
    // Linking would fold each `@Param` into the kernels, and `-D` could then not change it.
    let program = crate::lower::lower(checker, options, &[])?.unlinked;
    let parse =
        |&file: &usize| File::parse(file, sources.get(file).expect("the file is loaded").source());
    let mut files: Vec<File> = files.iter().map(parse).collect();
    let kinds = Kinds::of(files.iter_mut().map(|file| &mut file.unit));
    let support = Support::of(&files, library);
    let world = World { program: &program, sources, files: &files, support: &support };
    let launches = Launches::of(&world, &sweeps);
    let params = Params { program: &program, sources, settings: &options.params };
    let context = Context { program: &files, support: &support, params, launches, kinds, sweeps };

    let own = files.iter().filter_map(|file| translate::program_file(&context, file));
    let own = own.map(|(class, text)| (format!("{class}.java"), text));
    let all = own.chain(support.files(&context)).chain(context.launches.file(&support));
    Ok(all.map(|(name, text)| (name, edits::in_ascii(&text))).collect())
}
