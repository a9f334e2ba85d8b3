use baf_runtime::{
    Accelerator, Fleet, Launch, LaunchError, Options, OwnedArrays, Software, Ubicom,
};
use jubi_ir::OptLevel;
use jubi_ir::host::Program;

use super::run::execute;
use crate::artefacts::{self, Input, Standalone};
use crate::cli::Verify;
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
    match artefacts::input(files, &args.program, &args.npe)? {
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
            let on_chip = &all.contenders[2];
            if on_chip.agreed > 0 && on_chip.refusals.is_empty() {
                compare_resident_run(
                    files,
                    &compilation.program,
                    &options,
                    Fleet::new(|| ubicom(OptLevel::O2)),
                    &output,
                )?;
            }
            Ok(())
        }
    }
}

fn launch_once(
    lockstep: &mut Lockstep,
    Standalone { kernel, data }: &Standalone,
) -> std::result::Result<(), LaunchError> {
    let shapes = kernel.buffers.values().map(|buffer| {
        (
            buffer.element,
            buffer
                .extents
                .iter()
                .map(|&extent| kernel.size(extent, &data.uniforms) as u32)
                .collect(),
        )
    });
    let arrays = OwnedArrays::new(shapes);
    arrays.iter().zip(data.buffers.values()).for_each(|(array, contents)| array.write(contents));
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
    mut fleet: Fleet,
    expected: &[u8],
) -> Result<()> {
    let mut cores = Software::new(1, OptLevel::O2);
    let mut output = Vec::new();
    execute(files, program, options, Some(&mut fleet), &mut cores, &mut output)?.outcome?;
    match output
        .iter()
        .zip(expected)
        .position(|(a, b)| a != b)
        .or((output.len() != expected.len()).then(|| output.len().min(expected.len())))
    {
        None => print("hybrid with resident arrays: the same output\n"),
        Some(at) => {
            let line = 1 + expected[..at].iter().filter(|&&byte| byte == b'\n').count();
            Err(Failure::plain(format!(
                "with resident arrays, hybrid mode's output differs on line {line}; this is a fault in jubic"
            )))
        }
    }
}
