//! The stages of the paper's figure 7, each by itself and all together.

use baf_runtime::LIBRARY;
use jubi_gpu::cuda;
use jubi_ir::OptLevel;
use jubi_splitter::{java, ubi};
use ubi_asm::Chip;

use crate::Result;
use crate::artefacts::{self, Compilation, Input, Standalone};
use crate::cli::{Asm, Build, Check, Compile, Disasm, Emit, FolderArg, NpeArg, Split};
use crate::files::{Files, print};
use crate::products::{self, Product};

pub fn check(files: &mut Files, args: &Check) -> Result<()> {
    artefacts::input(files, &args.program, &args.npe).map(drop)
}

pub fn split(files: &mut Files, args: &Split) -> Result<()> {
    let compilation = artefacts::program(files, &args.program)?;
    let (products, _) = halves(files, &compilation, &args.npe, &Chip::default())?;
    write(files, &args.folder, &products)
}

pub fn compile(files: &mut Files, args: &Compile) -> Result<()> {
    let chip = artefacts::chip(files, &args.target.chip)?;
    let (input, level) = (artefacts::input(files, &args.program, &args.npe)?, args.target.level);
    let mut texts: Vec<String> = match args.emit {
        Emit::Asm => assemblies(files, &input.into_kernels(&args.npe, &chip)?, &chip, level)?,
        Emit::Ir => (input.into_kernels(&args.npe, &chip)?.iter())
            .map(|it| jubi_ir::prepare_for_slow_memory(&it.kernel, level).kernel.to_string())
            .collect(),
        Emit::Cuda => {
            input.into_open_kernels()?.iter().map(|it| cuda::emit(it, level).text).collect()
        }
    };
    if texts.is_empty() {
        eprintln!("there is no `#jubi` kernel to compile");
    } else if let Emit::Cuda = args.emit {
        texts.insert(0, cuda::prelude());
    }
    print(&texts.join("\n"))
}

fn assemblies(
    files: &Files,
    kernels: &[Standalone],
    chip: &Chip,
    level: OptLevel,
) -> Result<Vec<String>> {
    let texts = kernels.iter().map(|standalone| {
        let compiled = standalone.compile(chip, level)?;
        files.warn(&compiled.warnings);
        let assembly = compiled.assembly(Some(&standalone.data), None);
        let heading = (kernels.len() > 1).then(|| format!("; {}\n", standalone.kernel.name));
        Ok(format!("{}{assembly}", heading.unwrap_or_default()))
    });
    texts.collect()
}

pub fn asm(files: &mut Files, args: &Asm) -> Result<()> {
    let chip = artefacts::chip(files, &args.chip)?;
    let image = artefacts::assemble(files, &args.file, &chip)?;
    products::write_binary(files, &args.output, &image, &args.overwrite)
}

pub fn disasm(files: &mut Files, args: &Disasm) -> Result<()> {
    print(&artefacts::binary(files, &args.file)?.disassemble())
}

pub fn build(files: &mut Files, args: &Build) -> Result<()> {
    let chip = artefacts::chip(files, &args.target.chip)?;
    let (mut products, kernels) = match artefacts::input(files, &args.program, &args.npe)? {
        Input::Program(compilation) => halves(files, &compilation, &args.npe, &chip)?,
        Input::Kernel(standalone) => (Vec::new(), vec![*standalone]),
    };
    for standalone in kernels {
        let name = &standalone.kernel.name;
        let compiled = standalone.compile(&chip, args.target.level)?;
        files.warn(&compiled.warnings);
        let assembly = compiled.assembly(Some(&standalone.data), Some(&files.sources));
        let image = assembly.assemble(name, &chip)?;
        products.push(Product::new(format!("{name}.asm"), assembly.to_string()));
        products.push(Product::new(format!("{name}.hw"), image.to_bytes()));
    }
    write(files, &args.folder, &products)
}

/// The files of the software half and of the kernels, and the kernels themselves.
fn halves(
    files: &mut Files,
    compilation: &Compilation,
    npe: &NpeArg,
    chip: &Chip,
) -> Result<(Vec<Product>, Vec<Standalone>)> {
    let Compilation { files: numbers, options, .. } = compilation;
    let kernels = compilation.kernels(npe, chip)?;
    let software = java::translate(&mut files.sources, numbers, LIBRARY, options)?;
    let hardware = (kernels.iter()).map(|Standalone { kernel, data }| {
        (format!("{}.ubi", kernel.name), ubi::write(kernel, data))
    });
    let products =
        software.into_iter().chain(hardware).map(|(name, text)| Product::new(name, text));
    Ok((products.collect(), kernels))
}

fn write(files: &Files, folder: &FolderArg, products: &[Product]) -> Result<()> {
    products::write(files, &folder.output, products, &folder.overwrite)?;
    products.iter().for_each(|it| eprintln!("wrote {}", folder.output.join(&it.name).display()));
    Ok(())
}
