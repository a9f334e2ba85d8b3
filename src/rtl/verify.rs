//! `jubic verify --rtl`: runs each launch on the Verilog and on the simulator.

use std::io;
use std::sync::{Arc, Mutex};

use baf_runtime::{Fleet, Options, Software, Ubicom, Watched, Watcher};
use indicatif::HumanCount;
use jubi_ir::host::Program;
use jubi_ir::{Diagnostic, OptLevel};
use ubi_asm::{Chip, Op};
use ubichip_rtl::{Capacity, Compared, Design, Effort, Error, Lockstep, Model};
use ubichip_sim::{Executable, Executed, Machine};

use crate::cli::{LimitArg, Verify};
use crate::commands::run::execute;
use crate::files::{Files, print};
use crate::routine::{Built, Form};
use crate::subject::Subject;
use crate::{Failure, Result, artefacts, commands};

/// Holds one simulated chip to a Verilated one, up to the first difference.
struct Follower {
    model: Model,
    /// From the first launch on.
    lockstep: Option<Lockstep>,
    failure: Option<Diagnostic>,
}

pub fn verify(files: &mut Files, args: &Verify) -> Result<()> {
    if args.execution.chips().count > 1 {
        return Err(Failure::Usage(
            "the Verilog is one chip, with no bus to others; `--rtl` cannot go with `--chips`"
                .to_owned(),
        ));
    }
    let chip = artefacts::chip(files, &args.chip)?;
    match Subject::of(files, &args.program, &args.chip, &args.npe)? {
        Subject::Program(program) => verify_program(files, &program, &chip, args.execution.seed)?,
        Subject::Routine(routine) => {
            verify_routine(&routine.build(files, &chip, OptLevel::O2)?)?;
            if !matches!(routine.form, Form::Kernel(_)) {
                return Ok(());
            }
        }
    }
    commands::verify::verify(files, args)
}

fn model(chip: &Chip) -> Result<Model> {
    let announce = || eprintln!("building this chip with Verilator, which is done once");
    Ok(Model::build(&Design::new(chip, Capacity::AMPLE), Effort::Quick, announce)?)
}

/// Each Ubidule has a chip of its own.
fn verify_program(files: &Files, program: &Program, chip: &Chip, seed: i64) -> Result<()> {
    let (model, followers) = (model(chip)?, Mutex::new(Vec::new()));
    let mut fleet = Fleet::new(|| {
        let follower = Arc::new(Mutex::new(Follower::new(model.clone())));
        followers.lock().expect("no follower panics").push(Arc::clone(&follower));
        Ubicom::new(chip.clone(), OptLevel::O2, None).watched_by(follower)
    });
    let (options, mut cores) =
        (Options { seed, ..Options::default() }, Software::new(1, OptLevel::O2));
    let report = execute(files, program, &options, Some(&mut fleet), &mut cores, io::sink())?;
    let followers = followers.lock().expect("no follower panics");
    conclude(followers.iter().map(|follower| follower.lock().expect("no follower panics")))?;
    Ok(report.outcome?)
}

fn verify_routine(built: &Built) -> Result<()> {
    let mut follower = Follower::new(model(built.executable.image().chip())?);
    let mut follow = |machine: &Machine, executed: Option<&Executed>| {
        follower.follow(&built.executable, machine, executed)
    };
    let outcome = built.run(&mut built.machine(&LimitArg { max_cycles: None }), Some(&mut follow));
    conclude([&follower])?;
    Ok(outcome?)
}

fn conclude(
    followers: impl IntoIterator<Item = impl std::ops::Deref<Target = Follower>>,
) -> Result<()> {
    let (mut all, mut failure) = (Compared::default(), None);
    for follower in followers {
        follower.lockstep.iter().for_each(|lockstep| all.add(lockstep.compared()));
        failure = failure.or(follower.failure.clone());
    }
    let [cycles, instructions, launches] =
        [all.cycles, all.instructions, all.launches].map(HumanCount);
    if let Some(mut failure) = failure {
        failure.notes.insert(0, format!("note: {cycles} cycles had agreed"));
        return Err(Failure::Invalid(vec![failure]));
    }
    if all.cycles == 0 {
        return print("rtl: nothing ran on the chip, so no cycle was compared\n");
    }
    let (ops, all_ops, plural) =
        (all.ops.len(), Op::ALL.len(), if all.launches == 1 { "" } else { "es" });
    print(&format!(
        "rtl: {cycles} cycles agree with the simulator, in {launches} launch{plural} \
         of {instructions} instructions with {ops} of the {all_ops} opcodes\n"
    ))
}

impl Follower {
    fn new(model: Model) -> Follower {
        Follower { model, lockstep: None, failure: None }
    }

    /// The machine has begun a launch, or else carried out an instruction.
    fn follow(&mut self, executable: &Executable, machine: &Machine, executed: Option<&Executed>) {
        if self.failure.is_none() {
            let outcome = self.try_to_follow(executable, machine, executed);
            self.failure = outcome.err().map(|error| explain(&error, executable));
        }
    }

    fn try_to_follow(
        &mut self,
        executable: &Executable,
        machine: &Machine,
        executed: Option<&Executed>,
    ) -> ubichip_rtl::Result<()> {
        let lockstep = match &mut self.lockstep {
            Some(lockstep) => lockstep,
            none => none.insert(Lockstep::new(&self.model)?),
        };
        match executed {
            None => lockstep.start(executable, machine),
            Some(executed) => lockstep.follow(executable, machine, executed),
        }
    }
}

fn explain(error: &Error, executable: &Executable) -> Diagnostic {
    let diagnostic = Diagnostic::error().with_message(error);
    let Error::Differs(difference) = error else { return diagnostic };
    let (origin, _) = executable.image().source(difference.position).unwrap_or_default();
    diagnostic.with_note(format!("note: in `{origin}`")).with_note(
        "help: this is a fault in jubic, not in the program; please report it with this source",
    )
}

impl Watcher for Follower {
    fn started(&mut self, run: &Watched, machine: &Machine) {
        self.follow(run.executable, machine, None);
    }

    fn executed(&mut self, run: &Watched, machine: &Machine, executed: &Executed) {
        self.follow(run.executable, machine, Some(executed));
    }
}
