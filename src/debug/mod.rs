//! `jubic debug`: steps through code on the chip, with commands from standard input.
//!
//! The session does not drive the chip. It is told of each instruction, and stops the chip by
//! reading commands before it returns. So a routine and a program's launches are debugged alike.

mod command;
mod points;
mod session;
mod view;

use std::io;
use std::sync::{Arc, Mutex};

use baf_runtime::{Watched, Watcher};
use jubi_compiler::Compiled;
use jubi_ir::host::Program;
use ubi_asm::Chip;
use ubichip_sim::{Executed, Machine};

use crate::cli::Debug;
use crate::files::Files;
use crate::listing::{Listing, Place, read_sources_of};
use crate::routine::Routine;
use crate::subject::{QuietRun, Subject};
use crate::{Failure, Result, artefacts};
use session::{Scope, Session};
use view::{Code, View};

pub fn debug(files: &mut Files, args: &Debug) -> Result<()> {
    let count = args.subject.execution.chips().count;
    if args.follow >= count {
        return Err(Failure::Usage(format!(
            "`--follow` must be below `--chips`, which is {count}"
        )));
    }
    let chip = artefacts::chip(files, &args.subject.target.chip)?;
    match Subject::read(files, &args.subject)? {
        Subject::Program(program) => debug_program(files, args, &program, chip),
        Subject::Routine(routine) => debug_routine(files, args, &routine, &chip),
    }
}

fn debug_routine(files: &mut Files, args: &Debug, routine: &Routine, chip: &Chip) -> Result<()> {
    let built = routine.build(files, chip, args.subject.target.level)?;
    let (executable, image) = (&built.executable, built.executable.image());
    read_sources_of(files, image);
    let listing = &Listing::new(files);
    let code = &Code::new(image, Place::all_in(image).collect(), built.compiled.as_ref());
    let (mut session, mut machine) = (Session::new(Scope::Routine), built.machine(&args.limit));
    let mut observer = |machine: &Machine, executed: Option<&Executed>| {
        session.observe(&View { machine, executable, code, listing, launch: None, executed });
    };
    let outcome = built.run(&mut machine, Some(&mut observer));
    if let Err(stop) = &outcome {
        session::say(&format!("fault: {}\n", stop.to_diagnostic().message));
    }
    session.conclude(&View {
        machine: &machine,
        executable,
        code,
        listing,
        launch: None,
        executed: None,
    });
    Ok(outcome?)
}

fn debug_program(files: &Files, args: &Debug, program: &Program, chip: Chip) -> Result<()> {
    let (session, listing) = (Session::new(Scope::Program), Listing::new(files));
    let follower = Arc::new(Mutex::new(Follower {
        session,
        listing,
        chip: args.follow as usize,
        codes: Vec::new(),
        launches: 0,
        launch: String::new(),
    }));
    let chips = args.subject.execution.chips();
    let mut fleet = args.subject.fleet(chip, chips, &args.limit, Some(follower.clone()));
    let (options, threads) = (args.subject.options(files), args.subject.execution.threads());
    let run = QuietRun { options, threads, stdout: &mut io::stderr(), stderr: &mut io::stderr() };
    let report = run.of(files, program, &mut fleet);
    let launches = follower.lock().expect("the session has not panicked").launches;
    session::say(&format!("the program has ended; launches on the chip: {launches}\n"));
    Ok(report.outcome?)
}

/// Follows a program's launches.
struct Follower {
    session: Session,
    listing: Listing,
    /// The others run unseen.
    chip: usize,
    /// Each form that has run, with the running one last.
    codes: Vec<(Arc<Compiled>, Code)>,
    launches: u64,
    launch: String,
}

impl Follower {
    fn observe(&mut self, run: &Watched, machine: &Machine, executed: Option<&Executed>) {
        let (_, code) = self.codes.last().expect("a launch has started");
        let (executable, listing) = (run.executable, &self.listing);
        let view =
            View { machine, executable, code, listing, launch: Some(&self.launch), executed };
        self.session.observe(&view);
    }
}

impl Watcher for Follower {
    fn reads_elements(&self) -> bool {
        true
    }

    fn started(&mut self, run: &Watched, machine: &Machine) {
        if run.chip != self.chip {
            return;
        }
        match self.codes.iter().position(|(compiled, _)| Arc::ptr_eq(compiled, run.compiled)) {
            Some(at) => self.codes[at..].rotate_left(1),
            None => {
                let places = run.compiled.spans().map(|span| self.listing.place(span)).collect();
                let code = Code::new(run.executable.image(), places, Some(run.compiled));
                self.codes.push((Arc::clone(run.compiled), code));
            }
        }
        self.launches += 1;
        self.launch = format!("launch {} ({})", self.launches, run.kernel.name);
        if run.chip > 0 {
            self.launch +=
                &format!(" on chip {}, from iteration {}", run.chip, run.first_iteration);
        }
        self.observe(run, machine, None);
    }

    fn executed(&mut self, run: &Watched, machine: &Machine, executed: &Executed) {
        if run.chip == self.chip {
            self.observe(run, machine, Some(executed));
        }
    }
}
