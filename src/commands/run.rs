use std::io::{self, Write};
use std::time::Instant;

use baf_runtime::recording::Recorder;
use baf_runtime::{
    Accelerator, Chips, Cluster, Devices, Fleet, Gpu, Options, Ranks, Report, Software, Timing,
    Ubicom,
};
use jubi_ir::OptLevel;
use jubi_ir::host::Program;
use ubi_asm::Chip;

use crate::checkpoints::Session;
use crate::cli::{Mode, Run};
use crate::files::Files;
use crate::nodes::local;
use crate::progress::Progress;
use crate::ranks::{Brief, Role, Team};
use crate::results::Claims;
use crate::statistics::{Measurements, kernel_times};
use crate::{Failure, Result, artefacts, report};

/// The accelerator of a mode.
pub enum Hardware {
    Cores,
    Nodes(Box<Cluster>),
    Chips(Fleet<'static>),
    Gpu(Box<Gpu>),
}

/// What it takes to open any of them.
pub struct Bench<'a> {
    pub chip: &'a Chip,
    pub chips: Chips,
    pub level: OptLevel,
    pub max_cycles: Option<u64>,
    pub timing: Timing,
}

impl Bench<'_> {
    pub fn open(self, mode: Mode) -> Result<Hardware> {
        let Bench { chip, chips, level, max_cycles, timing } = self;
        let chip = chip.clone();
        let ubicom = move || Ubicom::new(chip.clone(), level, max_cycles).on_chips(chips);
        Ok(match mode {
            Mode::Software => Hardware::Cores,
            Mode::Hybrid => Hardware::Chips(Fleet::new(ubicom)),
            Mode::Gpu => Hardware::Gpu(Box::new(Gpu::open(level, timing)?)),
        })
    }
}

impl Hardware {
    pub fn accelerator(&mut self) -> Option<&mut dyn Accelerator> {
        match self {
            Hardware::Cores => None,
            Hardware::Nodes(cluster) => Some(&mut **cluster),
            Hardware::Chips(fleet) => Some(fleet),
            Hardware::Gpu(gpu) => Some(&mut **gpu),
        }
    }

    pub fn warn(&self, files: &Files) {
        if let Hardware::Chips(fleet) = self {
            files.warn(fleet.warnings());
        }
    }
}

/// What a process that runs its kernels by itself launches them on.
pub fn own_hardware(args: &Run, chip: &Chip, threads: usize) -> Result<(Hardware, Software)> {
    let (level, max_cycles) = (args.target.level, args.measure.limit.max_cycles);
    let chips = Chips { threads, ..args.execution.chips() };
    let bench = Bench { chip, chips, level, max_cycles, timing: timing(args) };
    Ok((bench.open(args.mode)?, Software::new(threads, level)))
}

/// What one rank of a lock-step run launches kernels on.
pub fn shared_hardware(ranks: &Ranks, threads: usize, level: OptLevel) -> (Hardware, Software) {
    let cluster = Cluster::new(Box::new(ranks.clone()), threads, level);
    // The nodes get every kernel, so the host's cores need no threads of their own.
    (Hardware::Nodes(Box::new(cluster)), Software::new(1, level))
}

pub enum Job {
    Plain(Box<Program>),
    Kept(Box<Session>),
}

impl Job {
    pub fn new(files: &Files, program: Program, args: &Run) -> Result<Job> {
        require_entry(&program)?;
        Ok(match &args.keep.checkpoint {
            Some(path) => Job::Kept(Box::new(Session::start(files, path, &program)?)),
            None => Job::Plain(Box::new(program)),
        })
    }

    pub fn is_on_nodes(&self) -> bool {
        matches!(self, Job::Plain(program) if local::is_compiled_for(program))
    }

    /// Of the checkpoint that it resumes.
    pub fn checksum(&self) -> Option<u32> {
        match self {
            Job::Plain(_) => None,
            Job::Kept(session) => session.checksum(),
        }
    }
}

pub fn run(files: &mut Files, mut args: Run, team: &mut Team) -> Result<()> {
    let start = Instant::now();
    let (chip, job, sources) = prepare(files, &mut args)?;
    if args.kernel_times && !matches!(args.mode, Mode::Gpu) {
        return Err(Failure::Usage("`--kernel-times` needs `--mode gpu`".to_owned()));
    }
    let _claims = claim_results(files, &args, &job)?;
    let (role, threads) = team.gather(&args, &job, || Brief::of(files, &sources, &job))?;
    let front_end_s = start.elapsed().as_secs_f64();

    let (mut hardware, mut cores) = match &role {
        Role::Rank(ranks) => shared_hardware(ranks, threads, args.target.level),
        Role::Alone | Role::Site(_) => own_hardware(&args, &chip, threads)?,
    };
    let (accelerator, cores) = (hardware.accelerator(), &mut cores);
    let options = options(files, &args, &job, &role);
    if args.keep.resume.is_none() {
        report::begin(files, &args.program, &options)?;
    }
    let mut report = match job {
        Job::Plain(program) => {
            execute(files, &program, &options, accelerator, cores, io::stdout())?
        }
        Job::Kept(session) => session.run(&args, &chip, &options, accelerator, cores)?,
    };

    hardware.warn(files);
    let elsewhere = match &role {
        Role::Site(site) => site.hear_others(&mut report.statistics),
        Role::Alone | Role::Rank(_) => Ok(()),
    };
    let measured = Measurements {
        compile_s: front_end_s + report.compile_s,
        run_s: report.run_s,
        figures: &report.statistics,
        chip: &chip,
    };
    measured.save(files, args.measure.stats.as_deref())?;
    if let Err(failure @ baf_runtime::Failure::Damaged(_)) = report.outcome {
        return Err(failure.into());
    }
    let (mode, figures) = (args.mode, &report.statistics);
    report::Subject { options: &options, mode, figures, profile: None }
        .end(files, report.outcome.map_err(Failure::from).and(elsewhere))?;
    if let (Hardware::Gpu(gpu), true) = (hardware, args.kernel_times) {
        eprint!("{}", kernel_times(gpu.function_times()));
    }
    eprintln!("{}", measured.summary());
    Ok(())
}

/// Also returns the program's files. A checkpoint supplies the options that the command line does not.
fn prepare(files: &mut Files, args: &mut Run) -> Result<(Chip, Job, Vec<usize>)> {
    if let Some(path) = args.keep.resume.clone() {
        let (chip, session) = Session::resume(files, &path, args)?;
        return Ok((chip, Job::Kept(Box::new(session)), Vec::new()));
    }
    let chip = artefacts::chip(files, &args.target.chip)?;
    let mut compiled = artefacts::program(files, &args.program)?;
    if local::is_wanted(args, &compiled.program)? {
        compiled = artefacts::compile(files, compiled.files, &args.program, true)?;
    }
    Ok((chip, Job::new(files, compiled.program, args)?, compiled.files))
}

pub fn options(files: &Files, args: &Run, job: &Job, role: &Role) -> Options {
    let (ranks, port) = match role {
        Role::Alone => (None, None),
        Role::Rank(ranks) => (Some(ranks.clone()), None),
        Role::Site(site) => (None, Some(site.port())),
    };
    Options {
        seed: args.execution.seed,
        out: args.out.clone(),
        trace: args.trace.clone(),
        realtime: args.realtime,
        recorder: match job {
            Job::Plain(_) => Recorder::default(),
            Job::Kept(session) => session.recorder.clone(),
        },
        ranks,
        touched: files.touched.clone(),
        port,
        ..Options::default()
    }
}

fn claim_results<'a>(files: &Files, args: &'a Run, job: &Job) -> Result<Claims<'a>> {
    let (checkpoint, own) = match job {
        Job::Plain(_) => (None, &[][..]),
        Job::Kept(session) => (Some(&session.path), &session.own[..]),
    };
    let claims = Claims::new(&args.measure.overwrite).continuing(own);
    let paths = checkpoint.into_iter().chain(&args.trace).chain(&args.measure.stats);
    claims.files(files, paths)?.folder(args.out.as_deref())
}

fn timing(args: &Run) -> Timing {
    match args.measure.stats {
        _ if args.kernel_times => Timing::Launches,
        Some(_) => Timing::Batches,
        None => Timing::None,
    }
}

/// Runs a program to its end, with a progress bar if that takes long.
pub fn execute<'a>(
    files: &Files,
    program: &Program,
    options: &Options,
    accelerator: Option<&'a mut dyn Accelerator>,
    cores: &'a mut dyn Accelerator,
    stdout: impl Write + Send,
) -> Result<Report> {
    require_entry(program)?;
    let run = |devices: Devices, _: &_| baf_runtime::run(program, &files.sources, options, devices);
    Ok(on_terminal(accelerator, cores, stdout, run))
}

/// Connects a run to the standard streams and a progress bar.
pub fn on_terminal<'a>(
    accelerator: Option<&'a mut dyn Accelerator>,
    cores: &'a mut dyn Accelerator,
    stdout: impl Write + Send,
    run: impl FnOnce(Devices, &Progress) -> Report,
) -> Report {
    let progress = Progress::default();
    let devices = Devices {
        accelerator: accelerator.map(|accelerator| accelerator as &mut dyn Accelerator),
        cores,
        stdout: &mut progress.beside(stdout),
        stderr: &mut progress.beside(io::stderr()),
        progress: &mut |done, total| progress.report(done, total),
    };
    progress.during(|| run(devices, &progress))
}

pub fn require_entry(program: &Program) -> Result<()> {
    program.entry.as_ref().map(drop).ok_or_else(|| {
        Failure::plain(
            "there is nothing to run: add `public static void main(String[] args)`, or a class that extends `Agent`",
        )
    })
}

impl From<baf_runtime::Failure> for Failure {
    fn from(failure: baf_runtime::Failure) -> Failure {
        match failure {
            baf_runtime::Failure::Uncaught => Failure::Status(1),
            baf_runtime::Failure::Exit(status) => Failure::Status(status as u8),
            baf_runtime::Failure::Invalid(diagnostics) => Failure::Invalid(diagnostics),
            baf_runtime::Failure::Damaged(fault) => {
                Failure::plain(format!("cannot resume: the checkpoint is damaged: {fault}"))
            }
            baf_runtime::Failure::Io(message) => Failure::plain(message),
        }
    }
}
