//! `jubic sweep`: runs one program for many parameters and seeds, and gathers what it prints.

mod journal;
mod plan;
mod table;

use std::sync::{Arc, Mutex, OnceLock};

use baf_runtime::checksums::Checksums;
use baf_runtime::{Chips, Devices, LIBRARY, Lines, Options, SharedCode, Software, Timing};
use journal::{Journal, Outcome};
use jubi_ir::Sources;
use jubi_ir::host::Program;
use jubi_splitter::Template;
use plan::Plan;
pub use plan::Shard;
use ubi_asm::Chip;

use crate::batch::in_parallel;
use crate::cli::Sweep;
use crate::commands::run::{Bench, require_entry};
use crate::files::Files;
use crate::{Result, artefacts};

/// The program for one combination of values, which are constants in it.
type Compiled = std::result::Result<Program, String>;

struct Runner<'a> {
    args: &'a Sweep,
    plan: &'a Plan,
    chip: Chip,
    sources: Sources,
    template: Template,
    code: SharedCode,
}

/// A run to do. The last run of a combination frees its program.
struct Job {
    run: usize,
    compiled: Mutex<Option<Arc<OnceLock<Compiled>>>>,
}

pub fn sweep(files: &mut Files, args: &Sweep) -> Result<()> {
    let plan = Plan::new(args)?;
    let chip = artefacts::chip(files, &args.target.chip)?;
    let numbers = artefacts::read_program(files, &args.program)?;
    let options = jubi_splitter::Options {
        params: args.program.set.clone(),
        agents: args.program.agent.clone(),
        on_nodes: false,
    };
    let choices = Vec::from_iter(plan.all_values());
    let template = Template::new(&mut files.sources, &numbers, LIBRARY, &options, &choices)?;
    let (sources, code) = (files.sources.clone(), SharedCode::default());
    let runner = Runner { args, plan: &plan, chip, sources, template, code };
    runner.check()?;

    let texts = numbers.iter().map(|&file| files.get(file).1);
    let journal = Journal::open(files, args, &plan, plan.description(args, texts))?;
    let jobs = jobs(&plan, &journal);
    let threads = args.execution.threads();
    let (journal, threads_each) = (Mutex::new(journal), (threads / jobs.len().max(1)).max(1));
    let journal = || journal.lock().expect("no run has panicked");
    in_parallel(&jobs, threads, |job| {
        if journal().is_writable() {
            let outcome = runner.run(job, threads_each);
            journal().record(outcome);
        }
    });
    journal().close(jobs.len())
}

/// The runs of a combination go together, so that few programs are held at a time.
fn jobs(plan: &Plan, journal: &Journal) -> Vec<Job> {
    let mut runs: Vec<_> = plan.runs().filter(|&run| !journal.has(run)).collect();
    runs.sort_by_key(|&run| plan.combination(run));
    let groups = runs.chunk_by(|&a, &b| plan.combination(a) == plan.combination(b));
    let jobs = groups.flat_map(|group| {
        let compiled = Arc::default();
        group.iter().map(move |&run| Job { run, compiled: Mutex::new(Some(Arc::clone(&compiled))) })
    });
    jobs.collect()
}

impl Runner<'_> {
    /// Finds a fault in a kernel or a missing GPU before anything is written.
    fn check(&self) -> Result<()> {
        self.bench(1).open(self.args.mode)?;
        require_entry(&self.link(0)?)
    }

    fn bench(&self, threads: usize) -> Bench<'_> {
        Bench {
            chip: &self.chip,
            chips: Chips { threads, ..self.args.execution.chips() },
            level: self.args.target.level,
            max_cycles: self.args.limit.max_cycles,
            timing: Timing::None,
        }
    }

    fn link(&self, run: usize) -> Result<Program> {
        Ok(self.template.with(self.plan.names().zip(self.plan.values(run)))?)
    }

    fn run(&self, job: &Job, threads: usize) -> Outcome {
        let compiled = job.compiled.lock().expect("it does not panic").take();
        let compiled = compiled.expect("a job runs once");
        let (mut stdout, checksums) = (Lines::default(), Checksums::default());
        let link = || self.link(job.run).map_err(|failure| failure.in_one_line(None));
        let error = match compiled.get_or_init(link) {
            Ok(program) => {
                let mut stderr = Lines::default();
                let streams = [&mut stdout, &mut stderr];
                let ending = self.execute(program, job.run, threads, streams, &checksums);
                ending.err().map(|failure| failure.in_one_line(stderr.complaint()))
            }
            Err(error) => Some(error.clone()),
        };
        Outcome { run: job.run, error, results: stdout.results(), inputs: checksums.take() }
    }

    fn execute(
        &self,
        program: &Program,
        run: usize,
        threads: usize,
        [stdout, stderr]: [&mut Lines; 2],
        checksums: &Checksums,
    ) -> Result<()> {
        let mut hardware = self.bench(threads).open(self.args.mode)?;
        let devices = Devices {
            accelerator: hardware.accelerator().map(|accelerator| accelerator as _),
            cores: &mut Software::sharing(self.code.clone(), threads, self.args.target.level),
            stdout,
            stderr,
            progress: &mut |_, _| {},
        };
        let options = Options {
            seed: self.plan.seed(run),
            checksums: Some(checksums.clone()),
            shared_code: Some(self.code.clone()),
            ..Options::default()
        };
        Ok(baf_runtime::run(program, &self.sources, &options, devices).outcome?)
    }
}
