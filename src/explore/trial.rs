//! One run on one chip.

use baf_runtime::{Chips, Statistics, chip_statistics};
use jubi_ir::Diagnostic;
use jubi_ir::host::Program;
use ubichip_sim::FaultKind;

use super::grid::Design;
use crate::cli::Explore;
use crate::difference::first_difference;
use crate::files::Files;
use crate::routine::Routine;
use crate::statistics::Cycles;
use crate::subject::{QuietRun, Subject};
use crate::{Failure, Result};

/// The prefixes of the codes with which the compiler and the assembler refuse a chip.
const MISFITS: [&str; 2] = ["J04", "A01"];
const CHIP_STOPPED: &str = "J0520";

pub enum Trial {
    Ran(Run),
    /// This chip could not run the program to its end, though another might.
    Unfit {
        verdict: &'static str,
        reasons: Vec<Diagnostic>,
    },
}

pub struct Run {
    pub cycles: Cycles,
    pub stdout: String,
    pub stderr: String,
    pub ending: Result<()>,
    /// The ending in words that do not depend on the chip.
    pub ending_text: String,
}

impl Trial {
    pub fn of(files: &Files, args: &Explore, subject: &Subject, design: &Design) -> Trial {
        match subject {
            Subject::Program(program) => Trial::of_program(files, args, program, design),
            Subject::Routine(routine) => Trial::of_routine(files, args, routine, design),
        }
    }

    fn of_program(files: &Files, args: &Explore, program: &Program, design: &Design) -> Trial {
        let chips = Chips { count: design.chips, threads: 1 };
        let mut fleet = args.subject.fleet(design.chip.clone(), chips, &args.limit, None);
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let options = args.subject.options(files);
        let run = QuietRun { options, threads: 1, stdout: &mut stdout, stderr: &mut stderr };
        let report = run.of(files, program, &mut fleet);
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        let ending = report.outcome.map_err(Failure::from);
        Trial::ended(ending, &report.statistics, text(stdout), text(stderr))
    }

    fn of_routine(files: &Files, args: &Explore, routine: &Routine, design: &Design) -> Trial {
        let built = match routine.build(files, &design.chip, args.subject.target.level) {
            Ok(built) => built,
            Err(failure) => {
                return Trial::ended(
                    Err(failure),
                    &Statistics::new(),
                    String::new(),
                    String::new(),
                );
            }
        };
        let mut machine = built.machine(&args.limit);
        let outcome = built.run(&mut machine, None);
        let (stdout, ending_text) = match &outcome {
            Ok(()) => (machine.show(&built.executable), describe(&Ok(()))),
            Err(stop) if stop.check.is_some() => {
                (String::new(), format!("`{}`", stop.to_diagnostic().message))
            }
            Err(stop) if matches!(stop.fault.kind, FaultKind::Raised { .. }) => {
                (String::new(), format!("a fault on line {}", stop.fault.line))
            }
            Err(stop) => {
                return Trial::Unfit { verdict: "stopped", reasons: vec![stop.to_diagnostic()] };
            }
        };
        let cycles = Cycles::of(&chip_statistics(machine.chip(), machine.counters()));
        let ending = outcome.map_err(Failure::from);
        Trial::Ran(Run { cycles, stdout, stderr: String::new(), ending, ending_text })
    }

    fn ended(ending: Result<()>, figures: &Statistics, stdout: String, stderr: String) -> Trial {
        if let Err(Failure::Invalid(reasons)) = &ending
            && let Some(code) = reasons.first().and_then(|reason| reason.code.as_deref())
        {
            let unfit = |verdict| Trial::Unfit { verdict, reasons: reasons.clone() };
            if MISFITS.iter().any(|prefix| code.starts_with(prefix)) {
                return unfit("does not fit");
            } else if code == CHIP_STOPPED {
                return unfit("stopped");
            }
        }
        let ending_text = describe(&ending);
        Trial::Ran(Run { cycles: Cycles::of(figures), stdout, stderr, ending, ending_text })
    }

    pub fn run(&self) -> Option<&Run> {
        match self {
            Trial::Ran(run) => Some(run),
            Trial::Unfit { .. } => None,
        }
    }
}

impl Run {
    /// The first way in which its result is not the other's.
    pub fn difference(&self, other: &Run) -> Option<String> {
        if self.stdout != other.stdout {
            return Some(first_difference(&self.stdout, &other.stdout));
        }
        let (ours, theirs) = (&self.ending_text, &other.ending_text);
        (ours != theirs).then(|| format!("it ends with {ours}, not {theirs}"))
    }
}

fn describe(ending: &Result<()>) -> String {
    match ending {
        Ok(()) => "success".to_owned(),
        Err(Failure::Status(status)) => format!("status {status}"),
        Err(Failure::Usage(message)) => format!("`{message}`"),
        Err(Failure::Invalid(reasons)) => format!("`{}`", reasons[0].message),
    }
}
