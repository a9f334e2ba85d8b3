//! Code that runs on the chip by itself, with no host: a `.ubi`, `.asm` or `.hw` file.

use std::path::Path;

use baf_runtime::raised_fault;
use jubi_compiler::Compiled;
use jubi_ir::{Diagnostic, OptLevel};
use ubi_asm::{Chip, Image};
use ubichip_sim::{Executable, Executed, Fault, Machine};

use crate::artefacts::{self, Standalone};
use crate::cli::{LimitArg, NpeArg};
use crate::files::{Files, Kind};
use crate::{Failure, Result};

pub struct Routine {
    pub name: String,
    pub form: Form,
}

pub enum Form {
    Kernel(Box<Standalone>),
    /// The number of the file.
    Assembly(usize),
    /// It runs on the chip that it was built for, which must be any that the user has named.
    Binary {
        image: Box<Image>,
        chip_is_named: bool,
    },
}

/// A routine made ready for one chip.
pub struct Built {
    pub executable: Executable,
    /// If it is a kernel.
    pub compiled: Option<Compiled>,
}

/// Sees the machine at the start, and then after each instruction.
type Observer<'a> = &'a mut dyn FnMut(&Machine, Option<&Executed>);

/// Why a routine ended early.
pub struct Stop {
    pub fault: Fault,
    /// The check of a kernel's that failed.
    pub check: Option<jubi_ir::Fault>,
}

impl Routine {
    pub fn read(
        files: &mut Files,
        path: &Path,
        npe: &NpeArg,
        chip_is_named: bool,
    ) -> Result<Routine> {
        let name = path.display().to_string();
        let form = match Kind::of(path) {
            Kind::Jubi => {
                return Err(Failure::Usage(format!(
                    "`{name}` is not a `.ubi`, `.asm` or `.hw` file; `jubic run --mode hybrid` runs a whole program on the chip"
                )));
            }
            Kind::Ubi => Form::Kernel(Box::new(artefacts::ubi(files, path, npe)?)),
            Kind::Assembly => Form::Assembly(files.read_text(path)?),
            Kind::Binary => {
                Form::Binary { image: Box::new(artefacts::binary(files, path)?), chip_is_named }
            }
        };
        Ok(Routine { name, form })
    }

    pub fn build(&self, files: &Files, chip: &Chip, level: OptLevel) -> Result<Built> {
        let Routine { name, form } = self;
        let mut compiled = None;
        let image = match form {
            Form::Kernel(standalone) => {
                let compiled = compiled.insert(standalone.compile(chip, level)?);
                compiled
                    .assembly(Some(&standalone.data), Some(&files.sources))
                    .assemble(name, chip)?
            }
            Form::Assembly(file) => ubi_asm::assemble(*file, name, files.get(*file).1, chip)?,
            Form::Binary { image, chip_is_named: true } if image.chip() != chip => {
                return Err(Failure::plain(format!(
                    "`{name}` was built for another chip; build it again with this `--chip`"
                )));
            }
            Form::Binary { image, .. } => Image::clone(image),
        };
        Ok(Built { executable: Executable::new(image), compiled })
    }
}

impl Built {
    /// A chip with the routine loaded.
    pub fn machine(&self, limit: &LimitArg) -> Machine {
        let mut machine = Machine::new(self.executable.image().chip());
        machine.initialise(&self.executable);
        machine.set_cycle_limit(limit.max_cycles.unwrap_or(u64::MAX));
        machine
    }

    /// Runs to the end, or to the fault of the lowest PE that has one.
    pub fn run(
        &self,
        machine: &mut Machine,
        mut observer: Option<Observer>,
    ) -> std::result::Result<(), Box<Stop>> {
        let executable = &self.executable;
        machine.start(executable).expect("the machine was made for it");
        observer.iter_mut().for_each(|observer| observer(machine, None));
        let finish = |machine: &mut Machine| match &mut observer {
            Some(observer) => machine.finish_observed(executable, &mut |machine, executed| {
                observer(machine, Some(executed))
            }),
            None => machine.finish(executable),
        };
        let explain = |machine: &Machine, code, pe| {
            self.compiled.as_ref().map(|it| raised_fault(it, executable, machine, code, pe))
        };
        match machine.run_to_lowest_fault(finish, explain) {
            Some((fault, check)) => Err(Box::new(Stop { fault, check: check.flatten() })),
            None => Ok(()),
        }
    }
}

impl Stop {
    pub fn to_diagnostic(&self) -> Diagnostic {
        let Fault { cycle, pe, .. } = self.fault;
        match self.check.zip(pe) {
            Some((check, pe)) => {
                check.to_diagnostic().with_note(format!("note: at cycle {cycle} in PE {pe}"))
            }
            None => Diagnostic::error().with_message(&self.fault),
        }
    }
}

impl From<Box<Stop>> for Failure {
    fn from(stop: Box<Stop>) -> Failure {
        Failure::Invalid(vec![stop.to_diagnostic()])
    }
}
