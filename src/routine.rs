//! Code that runs on the chip by itself, with no host: a `.ubi`, `.asm` or `.hw` file.

use std::path::Path;

use jubi_ir::OptLevel;
use ubi_asm::{Chip, Image};
use ubichip_sim::{Executable, Executed, Fault, FaultKind, Machine, Observer};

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
    /// Symbols, with the names that a kernel's source gives them.
    pub source_names: Vec<(String, String)>,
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
        let mut source_names = Vec::new();
        let image = match form {
            Form::Kernel(standalone) => {
                let compiled = standalone.compile(chip, level)?;
                source_names.extend(
                    compiled.source_names().map(|(symbol, name)| (symbol, name.to_owned())),
                );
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
        Ok(Built { executable: Executable::new(image), source_names })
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

    /// As [`Machine::launch_to_lowest_fault`]. The observer sees the machine at the start, and then
    /// after each instruction.
    pub fn run_observed(
        &self,
        machine: &mut Machine,
        observer: &mut dyn FnMut(&Machine, Option<&Executed>),
    ) -> std::result::Result<(), Fault> {
        machine.start(&self.executable)?;
        observer(machine, None);
        let observer: Observer = &mut |machine, executed| observer(machine, Some(executed));
        let mut outcome = machine.finish_observed(&self.executable, observer);
        while let Err(Fault { kind: FaultKind::Raised { .. }, pe: Some(pe), .. }) = outcome {
            machine.restart_below(pe);
            let Err(lower) = machine.finish_observed(&self.executable, observer) else { break };
            outcome = Err(lower);
        }
        outcome
    }
}
