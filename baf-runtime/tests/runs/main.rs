//! Runs Jubi programs on the runtime.

mod agents;
mod checkpoints;
mod drawing;
mod evolution;
mod files;
mod heap;
mod language;
mod launches;
mod loops;
mod lowering;
mod numerics;
mod random;

use std::io::Write;

use baf_runtime::{Accelerator, Devices, LIBRARY, Options, Report, Software};
use jubi_ir::{OptLevel, Sources};

struct Run {
    stdout: String,
    stderr: String,
    progress: Vec<(u64, u64)>,
    report: Report,
}

#[derive(Default)]
struct Setup<'a> {
    options: Options,
    agents: &'a [&'a str],
    accelerator: Option<&'a mut dyn Accelerator>,
    stdout: Option<&'a mut (dyn Write + Send)>,
}

impl Setup<'_> {
    /// Collects at every allocation.
    fn stressed() -> Self {
        Setup::with(Options { collect_every: Some(1), ..Options::default() })
    }

    fn with(options: Options) -> Self {
        Setup { options, ..Setup::default() }
    }

    fn run(self, source: &str) -> Run {
        let mut sources = Sources::new();
        let file = sources.add("test.jubi".to_owned(), source.to_owned());
        let agents = self.agents.iter().map(|&agent| agent.to_owned()).collect();
        let options = jubi_splitter::Options { agents, ..Default::default() };
        let program = jubi_splitter::compile(&mut sources, &[file], LIBRARY, &options)
            .unwrap_or_else(|failure| panic!("{failure:#?}\n{source}"));
        let (mut stdout, mut stderr, mut progress) = (Vec::new(), Vec::new(), Vec::new());
        let devices = Devices {
            accelerator: self.accelerator.map(|accelerator| accelerator as _),
            cores: &mut Software::new(1, OptLevel::O2),
            stdout: self.stdout.map_or(&mut stdout, |stdout| stdout),
            stderr: &mut stderr,
            progress: &mut |done, total| progress.push((done, total)),
        };
        let report = baf_runtime::run(&program, &sources, &self.options, devices);
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { stdout, stderr, progress, report }
    }
}

impl Run {
    /// What a run that must succeed printed.
    #[track_caller]
    fn output(self) -> String {
        assert_eq!((&self.report.outcome, self.stderr.as_str()), (&Ok(()), ""), "{}", self.stdout);
        self.stdout
    }
}

fn run(source: &str) -> Run {
    Setup::default().run(source)
}

/// A program with these members and this `main`.
fn program(members: &str, main: &str) -> String {
    format!("class Test {{ {members}\npublic static void main(String[] args) {{\n{main}\n}} }}")
}
