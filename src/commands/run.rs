use std::io::{self, Write};
use std::time::Instant;

use baf_runtime::{Accelerator, Devices, Fleet, Gpu, Options, Report, Software, Timing, Ubicom};
use jubi_ir::host::Program;

use crate::cli::{Mode, Run};
use crate::files::Files;
use crate::progress::Progress;
use crate::statistics::{Measurements, kernel_times};
use crate::{Failure, Result, artefacts};

pub fn run(files: &mut Files, args: &Run) -> Result<()> {
    if args.kernel_times && !matches!(args.mode, Mode::Gpu) {
        return Err(Failure::Usage("`--kernel-times` needs `--mode gpu`".to_owned()));
    }
    let start = Instant::now();
    let chip = artefacts::chip(files, &args.target.chip)?;
    let program = artefacts::program(files, &args.program)?.program;
    let front_end_s = start.elapsed().as_secs_f64();

    let mut cores = Software::new(args.execution.threads(), args.target.level);
    let ubicom = || {
        Ubicom::new(chip.clone(), args.target.level, args.measure.limit.max_cycles)
            .on_chips(args.execution.chips())
    };
    let (mut fleet, mut gpu) = (None, None);
    let accelerator: Option<&mut dyn Accelerator> = match args.mode {
        Mode::Software => None,
        Mode::Hybrid => Some(fleet.insert(Fleet::new(ubicom))),
        Mode::Gpu => Some(gpu.insert(Gpu::open(args.target.level, timing(args))?)),
    };
    let options = Options {
        seed: args.execution.seed,
        out: args.out.clone(),
        trace: args.trace.clone(),
        realtime: args.realtime,
        ..Options::default()
    };
    let report = execute(files, &program, &options, accelerator, &mut cores, io::stdout())?;

    files.warn(fleet.iter().flat_map(Fleet::warnings));
    let measured = Measurements {
        compile_s: front_end_s + report.compile_s,
        run_s: report.run_s,
        figures: &report.statistics,
        chip: &chip,
    };
    measured.save(files, args.measure.stats.as_deref())?;
    report.outcome?;
    if let Some(gpu) = gpu.filter(|_| args.kernel_times) {
        eprint!("{}", kernel_times(gpu.function_times()));
    }
    eprintln!("{}", measured.summary());
    Ok(())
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
    let progress = Progress::default();
    let devices = Devices {
        accelerator: accelerator.map(|accelerator| accelerator as &mut dyn Accelerator),
        cores,
        stdout: &mut progress.beside(stdout),
        stderr: &mut progress.beside(io::stderr()),
        progress: &mut |done, total| progress.report(done, total),
    };
    Ok(progress.during(|| baf_runtime::run(program, &files.sources, options, devices)))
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
            baf_runtime::Failure::Io(message) => Failure::plain(message),
        }
    }
}
