//! Turns the files on the command line into a program, kernels, a chip or a binary.

use std::path::Path;

use baf_runtime::LIBRARY;
use jubi_compiler::Compiled;
use jubi_ir::host::{Program, SiteId};
use jubi_ir::{Data, Forecast, Kernel, OptLevel};
use ubi_asm::{Chip, Image};

use crate::cli::{ChipArg, NpeArg, ProgramArgs};
use crate::files::{Files, Kind, cannot};
use crate::{Failure, Result};

/// A program, with what it was compiled from.
pub struct Compilation {
    pub program: Program,
    pub files: Vec<usize>,
    pub options: jubi_splitter::Options,
}

/// A kernel with constant sizes, and the data that its source gives it.
pub struct Standalone {
    pub kernel: Kernel,
    pub data: Data,
}

/// What a command that takes both `.jubi` and `.ubi` files was given.
pub enum Input {
    Program(Box<Compilation>),
    Kernel(Box<Standalone>),
}

/// Returns the files' numbers.
pub fn read_program(files: &mut Files, args: &ProgramArgs) -> Result<Vec<usize>> {
    if let Some(other) = args.files.iter().find(|path| Kind::of(path) != Kind::Jubi) {
        return Err(Failure::Usage(format!(
            "`{}` is not a Jubi program; `jubic sim` runs it by itself",
            other.display()
        )));
    }
    args.files.iter().map(|path| files.read_text(path)).collect()
}

pub fn program(files: &mut Files, args: &ProgramArgs) -> Result<Compilation> {
    let numbers = read_program(files, args)?;
    compile(files, numbers, args, false)
}

/// Takes the numbers of files that have been read.
pub fn compile(
    files: &mut Files,
    numbers: Vec<usize>,
    args: &ProgramArgs,
    on_nodes: bool,
) -> Result<Compilation> {
    let options =
        jubi_splitter::Options { params: args.set.clone(), agents: args.agent.clone(), on_nodes };
    let program = jubi_splitter::compile(&mut files.sources, &numbers, LIBRARY, &options)?;
    Ok(Compilation { program, files: numbers, options })
}

pub fn input(files: &mut Files, args: &ProgramArgs, npe: &NpeArg) -> Result<Input> {
    match &args.files[..] {
        [path] if Kind::of(path) == Kind::Ubi => {
            refuse_parameters(args, path)?;
            Ok(Input::Kernel(Box::new(ubi(files, path, npe)?)))
        }
        _ => Ok(Input::Program(Box::new(program(files, args)?))),
    }
}

pub fn refuse_parameters(args: &ProgramArgs, path: &Path) -> Result<()> {
    if args.set.is_empty() && args.agent.is_empty() {
        return Ok(());
    }
    let extension = path.extension().unwrap_or_default().display();
    Err(Failure::Usage(format!("a `.{extension}` file has no parameters and no agents")))
}

pub fn ubi(files: &mut Files, path: &Path, npe: &NpeArg) -> Result<Standalone> {
    let file = files.read_text(path)?;
    let (kernel, data) = jubi_splitter::ubi::read(&mut files.sources, file, LIBRARY, npe.npe)?;
    Ok(Standalone { kernel, data })
}

pub fn chip(files: &mut Files, arg: &ChipArg) -> Result<Chip> {
    let Some(path) = &arg.chip else { return Ok(Chip::default()) };
    let file = files.read_text(path)?;
    Ok(Chip::from_toml(file, files.get(file).1)?)
}

pub fn assemble(files: &mut Files, path: &Path, chip: &Chip) -> Result<Image> {
    let file = files.read_text(path)?;
    let (name, text) = files.get(file);
    Ok(ubi_asm::assemble(file, name, text, chip)?)
}

pub fn binary(files: &mut Files, path: &Path) -> Result<Image> {
    Image::from_bytes(&files.read_bytes(path)?).map_err(|error| cannot("load", path, error))
}

impl Input {
    /// The `#jubi` kernels. One whose trip count only a run would show gets `--npe`, or the chip's.
    pub fn into_kernels(self, npe: &NpeArg, chip: &Chip) -> Result<Vec<Standalone>> {
        match self {
            Input::Program(compilation) => compilation.kernels(npe, chip),
            Input::Kernel(standalone) => Ok(vec![*standalone]),
        }
    }

    /// The `#jubi` kernels, for any sizes that are not constants in the source.
    pub fn into_open_kernels(self) -> Result<Vec<Kernel>> {
        match self {
            Input::Program(compilation) => {
                let forecast = Forecast::of(&compilation.program);
                compilation.sites().map(|site| Ok(forecast.kernel(site)?.kernel)).collect()
            }
            Input::Kernel(standalone) => Ok(vec![standalone.kernel]),
        }
    }
}

impl Compilation {
    pub fn kernels(&self, npe: &NpeArg, chip: &Chip) -> Result<Vec<Standalone>> {
        let forecast = Forecast::of(&self.program);
        let previews = self.sites().map(|site| {
            let preview = forecast.preview(site, npe.npe.unwrap_or(chip.pes) as usize)?;
            Ok(Standalone { kernel: preview.kernel, data: preview.data })
        });
        previews.collect()
    }

    /// Those marked `#jubi`, in the order of the source.
    fn sites(&self) -> impl Iterator<Item = SiteId> {
        let mut sites: Vec<_> =
            self.program.sites.iter().filter(|(_, site)| site.accelerated).collect();
        sites.sort_by_key(|(_, site)| site.span);
        sites.into_iter().map(|(id, _)| id)
    }
}

impl Standalone {
    pub fn compile(&self, chip: &Chip, level: OptLevel) -> Result<Compiled> {
        Ok(jubi_compiler::compile(&self.kernel, chip, level)?)
    }
}
