//! `jubic run --nodes N`, for a program that makes Ubidules: they are dealt out to the processes.
//!
//! The processes are those of a [lock-step run](crate::ranks), but each runs only its own agents.

use std::fs::File;
use std::io;
use std::sync::Arc;

use baf_net::nodes::{Platform, SiteLink};
use baf_runtime::output::is_stream;
use baf_runtime::port::{Plan, Port};
use baf_runtime::{Devices, Exchange, Figure, Ranks, Statistics};
use jubi_ir::host::Program;
use serde::{Deserialize, Serialize};

use crate::cli::Run;
use crate::commands::run::{self, Job};
use crate::files::{Files, cannot};
use crate::ranks::{Launcher, Role};
use crate::{Failure, Result, artefacts};

/// Every Ubidule and node that a program makes is made here.
const MAKE: &str = "baf.Radio.make";

#[derive(Clone)]
pub struct Site(Arc<SiteLink>);

/// What each other site tells the first as it ends.
#[derive(Serialize, Deserialize)]
struct Farewell {
    status: u8,
    counts: Vec<(String, u64)>,
}

/// Whether this program, as it compiles for one process, is to run on real nodes.
pub fn is_wanted(args: &Run, program: &Program) -> Result<bool> {
    let makes_ubidules = program.functions.values().any(|it| it.signature.name == MAKE);
    let is_local = args.nodes.is_some_and(|nodes| nodes > 1) && Launcher::of_several().is_none();
    let is_wanted = makes_ubidules && is_local;
    if is_wanted && args.keep.checkpoint.is_some() {
        return Err(Failure::Usage(
            "Ubidules on several nodes take no `--checkpoint`; the nodes of `jubic node` keep journals"
                .to_owned(),
        ));
    }
    Ok(is_wanted)
}

pub fn is_compiled_for(program: &Program) -> bool {
    program.natives.values().any(|native| native.name == "Port.plan")
}

impl Site {
    pub fn join(platform: &Platform, ranks: &Ranks, args: &Run) -> Result<Site> {
        let plan = Plan { site: ranks.rank(), sites: ranks.ranks(), ..Plan::default() };
        let link = SiteLink::local(platform, plan)?;
        // Every site appends to the trace.
        if let Some(trace) = args.trace.as_deref().filter(|it| ranks.rank() == 0 && !is_stream(it))
        {
            File::create(trace).map_err(|error| cannot("write", trace, error))?;
        }
        // The first must be listening before any other can end.
        ranks.gather(&[])?;
        Ok(Site(Arc::new(link)))
    }

    pub fn port(&self) -> Arc<dyn Port> {
        self.0.clone()
    }

    /// Runs any site but the first.
    pub fn follow(self, files: &mut Files, job: &Job, args: &Run, threads: usize) -> Result<()> {
        let Job::Plain(program) = job else { unreachable!("a local site takes no checkpoints") };
        let chip = artefacts::chip(files, &args.target.chip)?;
        let (mut hardware, mut cores) = run::own_hardware(args, &chip, threads)?;
        let options = run::options(files, args, job, &Role::Site(self.clone()));
        let devices = Devices {
            accelerator: hardware.accelerator(),
            cores: &mut cores,
            stdout: &mut io::stdout(),
            stderr: &mut io::stderr(),
            progress: &mut |_, _| {},
        };
        let report = baf_runtime::run(program, &files.sources, &options, devices);
        hardware.warn(files);
        self.leave(files, report.outcome.map_err(Failure::from), &report.statistics)
    }

    /// It says what went wrong, and leaves the exit status to the first site.
    fn leave(&self, files: &Files, outcome: Result<()>, figures: &Statistics) -> Result<()> {
        let counts = figures.iter().filter_map(|(&name, figure)| match figure {
            Figure::Count(count) => Some((name.to_owned(), *count)),
            Figure::Measure(_) => None,
        });
        let status = outcome.map_or_else(|failure| failure.report(files), |()| 0);
        let farewell = Farewell { status, counts: counts.collect() };
        Ok(self
            .0
            .say_farewell(serde_json::to_vec(&farewell).expect("it holds text and numbers"))?)
    }

    /// On the first site. It adds the others' counts to its own, and fails if one of them has.
    pub fn hear_others(&self, figures: &mut Statistics) -> Result<()> {
        let mut outcome = Ok(());
        for words in self.0.farewells() {
            let Farewell { status, counts } =
                serde_json::from_slice(&words).map_err(Failure::plain)?;
            for (name, count) in counts {
                if let Figure::Count(sum) = figures.entry(name.leak()).or_insert(Figure::Count(0)) {
                    *sum += count;
                }
            }
            if status != 0 {
                outcome = outcome.and(Err(Failure::Status(status)));
            }
        }
        outcome
    }
}
