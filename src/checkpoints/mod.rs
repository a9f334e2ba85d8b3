//! `jubic run --checkpoint` and `--resume`.

mod alarm;
mod settings;
mod stdout;

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use alarm::Alarm;
use baf_runtime::checkpoint::{Checkpoint, CheckpointFile, Code, Kept, State};
use baf_runtime::recording::Recorder;
use baf_runtime::{Accelerator, Devices, Options, Report};
use jubi_ir::host::Program;
use settings::Settings;
use stdout::Stdout;
use ubi_asm::Chip;

use crate::Result;
use crate::cli::Run;
use crate::commands::run::on_terminal;
use crate::files::{Files, cannot};

/// A run that takes checkpoints, ready to start.
pub struct Session {
    code: Code,
    /// `None` in a new run.
    state: Option<Vec<u8>>,
    /// Where its checkpoints go.
    pub path: PathBuf,
    /// The files and the folder that it wrote to before it was resumed.
    pub own: Vec<PathBuf>,
    stdout: Stdout,
    /// What had been recorded for the report at the checkpoint.
    pub recorder: Recorder,
}

impl Session {
    pub fn start(files: &Files, path: &Path, program: &Program) -> Result<Session> {
        let code =
            Code::of(program, &files.sources).map_err(|why| cannot("checkpoint to", path, why))?;
        let (stdout, recorder) = (Stdout::after(None), Recorder::default());
        Ok(Session { code, state: None, path: path.to_owned(), own: Vec::new(), stdout, recorder })
    }

    pub fn resume(files: &mut Files, path: &Path, args: &mut Run) -> Result<(Chip, Session)> {
        let Checkpoint { settings, code, state } =
            Checkpoint::load(path).map_err(|why| cannot("resume", path, why))?;
        let mut settings = Settings::parse(&settings)
            .map_err(|why| cannot("resume", path, format!("it is damaged: {why}")))?;
        files.sources = code.sources().clone();
        files.protect(path);
        let stdout = Stdout::after(settings.stdout);
        let recorder = Recorder::new(settings.recording.take().unwrap_or_default());
        let own = settings.own_among(args).chain([path.to_owned()]).collect();
        let chip = settings.apply(files, args)?;
        let path = args.keep.checkpoint.as_deref().unwrap_or(path).to_owned();
        Ok((chip, Session { code, state: Some(state), path, own, stdout, recorder }))
    }

    /// Of the state that it goes on from.
    pub fn checksum(&self) -> Option<u32> {
        self.state.as_deref().map(crc32fast::hash)
    }

    /// Runs on a rank after the first, which pauses with it and saves nothing.
    pub fn follow(self, options: &Options, devices: Devices) -> Report {
        let keeper = &mut |_: &mut State| ControlFlow::Continue(());
        Kept { code: &self.code, state: self.state, due: Arc::default(), keeper }
            .run(options, devices)
    }

    pub fn run<'a>(
        self,
        args: &Run,
        chip: &Chip,
        options: &Options,
        accelerator: Option<&'a mut dyn Accelerator>,
        cores: &'a mut dyn Accelerator,
    ) -> Result<Report> {
        let Session { code, state, path, stdout, .. } = self;
        let mut file =
            CheckpointFile::claim(&path).map_err(|why| cannot("checkpoint to", &path, why))?;
        let alarm = Alarm::new(settings::period(args));
        let mut is_needed = state.is_none();
        Ok(on_terminal(accelerator, cores, &stdout, |devices, progress| {
            let keeper = &mut |state: &mut State| {
                let settings = Settings::of(args, chip, &options.recorder, stdout.position());
                let written = file.replace(&settings.to_bytes(), state);
                alarm.restart();
                let is_needed = std::mem::take(&mut is_needed);
                after_writing(&path, written, is_needed, progress.beside(io::stderr()))
            };
            let kept = Kept { code: &code, state, due: alarm.due.clone(), keeper };
            alarm.during(|| kept.run(options, devices))
        }))
    }
}

/// A full disk does not end a run that has a checkpoint already.
fn after_writing(
    path: &Path,
    written: io::Result<()>,
    is_needed: bool,
    mut stderr: impl Write,
) -> ControlFlow<baf_runtime::Failure> {
    let path = path.display();
    let written = written.map_err(|error| format!("cannot checkpoint to `{path}`: {error}"));
    match (written, alarm::signal()) {
        (Ok(()), None) => {}
        (Ok(()), Some(signal)) => {
            _ = writeln!(stderr, "stopped; go on with `jubic run --resume {path}`");
            return ControlFlow::Break(baf_runtime::Failure::Exit(128 + signal));
        }
        (Err(fault), None) if !is_needed => _ = writeln!(stderr, "warning: {fault}"),
        (Err(fault), _) => return ControlFlow::Break(baf_runtime::Failure::Io(fault)),
    }
    ControlFlow::Continue(())
}
