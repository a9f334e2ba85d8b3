//! What `profile`, `explore` and `debug` study: a whole program, or a routine by itself.

use std::io::Write;

use baf_runtime::{
    Accelerator, Chips, Devices, Fleet, Options, Report, SharedWatcher, Software, Ubicom,
};
use jubi_ir::OptLevel;
use jubi_ir::host::Program;
use ubi_asm::Chip;

use crate::cli::{ChipArg, LimitArg, NpeArg, ProgramArgs, SubjectArgs};
use crate::commands::run::require_entry;
use crate::files::{Files, Kind};
use crate::routine::Routine;
use crate::{Failure, Result, artefacts};

pub enum Subject {
    Program(Box<Program>),
    Routine(Routine),
}

impl Subject {
    pub fn read(files: &mut Files, args: &SubjectArgs) -> Result<Subject> {
        let subject = Subject::of(files, &args.program, &args.target.chip, &args.npe)?;
        if let Subject::Routine(_) = subject {
            refuse_several_chips(args.execution.chips().count)?;
        }
        Ok(subject)
    }

    pub fn of(
        files: &mut Files,
        args: &ProgramArgs,
        chip: &ChipArg,
        npe: &NpeArg,
    ) -> Result<Subject> {
        match &args.files[..] {
            [path] if Kind::of(path) != Kind::Jubi => {
                artefacts::refuse_parameters(args, path)?;
                Routine::read(files, path, npe, chip.chip.is_some()).map(Subject::Routine)
            }
            _ => {
                let program = artefacts::program(files, args)?.program;
                require_entry(&program)?;
                Ok(Subject::Program(Box::new(program)))
            }
        }
    }
}

/// It is the host that shares a kernel out, and a routine has none.
pub fn refuse_several_chips(count: u32) -> Result<()> {
    if count == 1 {
        return Ok(());
    }
    Err(Failure::Usage(
        "a `.ubi`, `.asm` or `.hw` file runs on one chip; several need a `.jubi` program"
            .to_owned(),
    ))
}

impl SubjectArgs {
    /// The accelerator of `jubic run --mode hybrid`.
    pub fn fleet(
        &self,
        chip: Chip,
        chips: Chips,
        limit: &LimitArg,
        watcher: Option<SharedWatcher>,
    ) -> Fleet<'static> {
        let (level, max_cycles) = (self.target.level, limit.max_cycles);
        Fleet::new(move || {
            let ubicom = Ubicom::new(chip.clone(), level, max_cycles).on_chips(chips);
            watcher.iter().cloned().fold(ubicom, Ubicom::watched_by)
        })
    }

    pub fn options(&self, files: &Files) -> Options {
        Options { seed: self.execution.seed, touched: files.touched.clone(), ..Options::default() }
    }
}

/// A run with no progress bar.
pub struct QuietRun<'a> {
    pub options: Options,
    pub threads: usize,
    pub stdout: &'a mut (dyn Write + Send),
    pub stderr: &'a mut (dyn Write + Send),
}

impl QuietRun<'_> {
    pub fn of(self, files: &Files, program: &Program, accelerator: &mut dyn Accelerator) -> Report {
        let devices = Devices {
            accelerator: Some(accelerator),
            cores: &mut Software::new(self.threads, OptLevel::O2),
            stdout: self.stdout,
            stderr: self.stderr,
            progress: &mut |_, _| {},
        };
        baf_runtime::run(program, &files.sources, &self.options, devices)
    }
}
