use baf_runtime::{
    Accelerator, Fleet, Gpu, Launch, LaunchError, Options, OwnedArrays, Software, Timing, Ubicom,
};
use jubi_ir::OptLevel;
use jubi_ir::host::Program;

use super::run::execute;
use crate::artefacts::{self, Input, Standalone};
use crate::cli::Verify;
use crate::difference::first_difference;
use crate::files::{Files, print};
use crate::lockstep::{Contender, Lockstep};
use crate::{Failure, Result};

pub fn verify(files: &mut Files, args: &Verify) -> Result<()> {
    let chip = artefacts::chip(files, &args.chip)?;
    let software =
        || Contender::new("software", Software::new(args.execution.threads(), OptLevel::O2));
    let ubicom = |level| Ubicom::new(chip.clone(), level, None).on_chips(args.execution.chips());
    let hybrid = |name, level| Contender::new(name, ubicom(level));
    let mut all = Lockstep::new(vec![
        software(),
        hybrid("hybrid -O0", OptLevel::O0),
        hybrid("hybrid -O2", OptLevel::O2),
    ]);
    let input = artefacts::input(files, &args.program, &args.npe)?;
    let open_gpu = || Gpu::open(OptLevel::O2, Timing::None);
    let has_gpu = open_gpu().map(|gpu| all.contenders.push(Contender::new("gpu", gpu)));
    let print_verdicts = |all: &Lockstep| {
        print_verdicts(all)?;
        let Err(reasons) = &has_gpu else { return Ok(()) };
        eprintln!("no GPU: {}", reasons[0].message);
        print("gpu: skipped\n")
    };
    match input {
        Input::Kernel(standalone) => {
            let outcome = launch_once(&mut all, &standalone);
            print_verdicts(&all)?;
            outcome.map_err(|error| match error {
                LaunchError::Fault(fault) => Failure::Invalid(vec![fault.to_diagnostic()]),
                LaunchError::Refused(diagnostics) => Failure::Invalid(diagnostics),
            })
        }
        Input::Program(compilation) => {
            let options = Options { seed: args.execution.seed, ..Options::default() };
            let (mut cores, mut output) = (Lockstep::new(vec![software()]), Vec::new());
            let report = execute(
                files,
                &compilation.program,
                &options,
                Some(&mut all),
                &mut cores,
                &mut output,
            )?;
            all.contenders[0].agreed += cores.contenders[0].agreed;
            print_verdicts(&all)?;
            report.outcome?;
            let ran_all = |name| {
                all.contenders
                    .iter()
                    .any(|it| it.name == name && it.agreed > 0 && it.refusals.is_empty())
            };
            let compare = |mode, accelerator: &mut dyn Accelerator| {
                compare_resident_run(
                    files,
                    &compilation.program,
                    &options,
                    (mode, accelerator),
                    &output,
                )
            };
            if ran_all("hybrid -O2") {
                compare("hybrid", &mut Fleet::new(|| ubicom(OptLevel::O2)))?;
            }
            if ran_all("gpu") {
                compare("gpu", &mut open_gpu()?)?;
            }
            Ok(())
        }
    }
}

fn launch_once(
    lockstep: &mut Lockstep,
    Standalone { kernel, data }: &Standalone,
) -> std::result::Result<(), LaunchError> {
    let arrays = OwnedArrays::holding(kernel, data);
    let kernel = lockstep.load(kernel).map_err(LaunchError::Refused)?;
    lockstep.send(Launch {
        kernel,
        uniforms: &data.uniforms,
        arrays: &arrays,
        totals: data.totals.values().as_slice(),
    })
}

fn print_verdicts(lockstep: &Lockstep) -> Result<()> {
    let lines = lockstep.contenders.iter().map(|contender| {
        let launches = if contender.agreed == 1 { "launch agrees" } else { "launches agree" };
        let skipped = contender
            .refusals
            .iter()
            .map(|reason| format!("{}: skipped a kernel: {}\n", contender.name, reason.message));
        format!(
            "{}: {} {launches} with the interpreter\n{}",
            contender.name,
            contender.agreed,
            skipped.collect::<String>()
        )
    });
    print(&lines.collect::<String>())
}

/// Lock step gives each launch fresh copies, so only a plain run shows that residency is right.
fn compare_resident_run(
    files: &Files,
    program: &Program,
    options: &Options,
    (mode, accelerator): (&str, &mut dyn Accelerator),
    expected: &[u8],
) -> Result<()> {
    let mut cores = Software::new(1, OptLevel::O2);
    let mut output = Vec::new();
    execute(files, program, options, Some(accelerator), &mut cores, &mut output)?.outcome?;
    if output == expected {
        return print(&format!("{mode} with resident arrays: the same output\n"));
    }
    let difference =
        first_difference(&String::from_utf8_lossy(&output), &String::from_utf8_lossy(expected));
    Err(Failure::plain(format!(
        "{mode} mode differs with resident arrays: {difference}; this is a fault in jubic"
    )))
}
