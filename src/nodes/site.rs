//! The process that runs one job on one node.
//!
//! Its journal is a checkpoint, which the library asks for before anything leaves the site. So a
//! restart undoes only what no other site has seen.

use std::fs::File;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;
use std::time::Duration;

use baf_net::nodes::{Assignment, Job, Name, Platform, SiteLink, Stream};
use baf_net::session::{Address, PrivateFolder};
use baf_runtime::checkpoint::{Checkpoint, CheckpointFile, Code, Kept, State};
use baf_runtime::port::{Plan, Status};
use baf_runtime::{Chips, Devices, LIBRARY, Options, Software, Timing};
use jubi_ir::host::Program;
use serde::{Deserialize, Serialize};
use ubi_asm::Chip;

use super::folder::{JobFolder, socket_in};
use crate::cli::{NodeStart, threads_or_all};
use crate::commands::run::{Bench, Hardware, require_entry};
use crate::files::{Files, cannot};
use crate::{Result, artefacts, offspring};

const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];
const BEFORE_RETRY: Duration = Duration::from_secs(1);

/// What the journal holds beside the run.
#[derive(Default, Serialize, Deserialize)]
struct Margin {
    /// The lengths of the two streams.
    printed: [u64; 2],
    status: Status,
}

struct Journal {
    file: CheckpointFile,
    streams: [File; 2],
    margin: Margin,
    is_begun: bool,
}

pub fn run(files: &mut Files, args: &NodeStart, name: &Name) -> Result<()> {
    offspring::end_with_parent(|| {});
    let node = PrivateFolder::open(&args.folder)?;
    let folder = JobFolder::of(&node, name);
    let cannot_use = |error| cannot("use", folder.path(), error);
    // The process of a node that has just been killed may still be here.
    let lock = folder.lock().map_err(cannot_use)?;
    lock.lock().map_err(cannot_use)?;
    let Assignment { job, site } = folder.assignment().map_err(cannot_use)?;
    let mut hardware = hardware(&artefacts::chip(files, &args.target.chip)?, args)?;

    let (code, state, margin) = load(files, &folder, &job)?;
    let mut journal = Journal::open(&folder, margin, state.is_some()).map_err(cannot_use)?;
    let (sites, agents_memory) = (job.nodes.len(), args.memory as u64 / 2);
    let plan = Plan { site, sites, nodes: job.nodes, agents_memory };
    let (platform, due) = (enter(&socket_in(&node)?), Arc::<AtomicBool>::default());
    let status = journal.margin.status.clone();
    let link = Arc::new(SiteLink::of_job(&platform, job.id, plan, due.clone(), status)?);
    let options = Options {
        seed: job.seed,
        out: Some(folder.out.clone()),
        realtime: true,
        heap_limit: Some(args.memory),
        port: Some(link.clone()),
        is_confined: true,
        ..Options::default()
    };
    let devices = Devices {
        accelerator: hardware.accelerator(),
        cores: &mut Software::new(threads_or_all(args.threads), args.target.level),
        stdout: &mut folder.stream(Stream::Stdout).map_err(cannot_use)?,
        stderr: &mut io::stderr(),
        progress: &mut |_, _| {},
    };
    let keeper = &mut |state: &mut State| journal.commit(state, link.status());
    Ok(Kept { code: &code, state, due, keeper }.run(&options, devices).outcome?)
}

pub fn hardware(chip: &Chip, args: &NodeStart) -> Result<Hardware> {
    let chips = Chips { count: 1, threads: threads_or_all(args.threads) };
    let (level, timing) = (args.target.level, Timing::None);
    Bench { chip, chips, level, max_cycles: None, timing }.open(args.mode)
}

/// The requester does this first, and then every node.
pub fn compile(files: &mut Files, job: &Job) -> Result<Program> {
    let sources = job.sources.iter().cloned();
    let numbers = Vec::from_iter(sources.map(|(name, text)| files.sources.add(name, text)));
    let (params, agents) = (job.params.clone(), job.agents.clone());
    let options = jubi_splitter::Options { params, agents, on_nodes: true };
    let program = jubi_splitter::compile(&mut files.sources, &numbers, LIBRARY, &options)?;
    require_entry(&program).map(|()| program)
}

/// The node is there for as long as this process is, though it may be too busy to answer.
fn enter(node: &Address) -> Platform {
    loop {
        match Platform::enter(node) {
            Ok(platform) => return platform,
            Err(_) => thread::sleep(BEFORE_RETRY),
        }
    }
}

/// From the journal, or else from the source.
fn load(
    files: &mut Files,
    folder: &JobFolder,
    job: &Job,
) -> Result<(Code, Option<Vec<u8>>, Margin)> {
    let path = folder.journal();
    if !path.exists() {
        let program = compile(files, job)?;
        let code = Code::of(&program, &files.sources).map_err(|why| cannot("write", &path, why))?;
        return Ok((code, None, Margin::default()));
    }
    let Checkpoint { settings, code, state } =
        Checkpoint::load(&path).map_err(|why| cannot("resume", &path, why))?;
    let margin = serde_json::from_slice(&settings).map_err(|why| cannot("resume", &path, why))?;
    files.sources = code.sources().clone();
    Ok((code, Some(state), margin))
}

impl Journal {
    /// What was printed after the last commit is undone with the rest.
    fn open(folder: &JobFolder, margin: Margin, is_begun: bool) -> io::Result<Journal> {
        let [stdout, stderr] = STREAMS.map(|stream| folder.stream(stream));
        let streams = [stdout?, stderr?];
        for (file, printed) in streams.iter().zip(margin.printed) {
            file.set_len(printed.min(file.metadata()?.len()))?;
        }
        Ok(Journal { file: CheckpointFile::claim(&folder.journal())?, streams, margin, is_begun })
    }

    /// The site cannot go on without it, so on a full disk it waits for room.
    fn commit(&mut self, state: &mut State, status: Status) -> ControlFlow<baf_runtime::Failure> {
        self.margin.status = status;
        let mut has_warned = false;
        while let Err(error) = self.write(state) {
            let fault = format!("cannot write the journal: {error}");
            if !self.is_begun {
                return ControlFlow::Break(baf_runtime::Failure::Io(fault));
            }
            if !std::mem::replace(&mut has_warned, true) {
                _ = writeln!(io::stderr(), "warning: {fault}");
            }
            thread::sleep(BEFORE_RETRY);
        }
        self.is_begun = true;
        ControlFlow::Continue(())
    }

    fn write(&mut self, state: &mut State) -> io::Result<()> {
        for (file, printed) in self.streams.iter().zip(&mut self.margin.printed) {
            let length = file.metadata()?.len();
            if length != *printed {
                file.sync_data()?;
                *printed = length;
            }
        }
        self.file.replace(&serde_json::to_vec(&self.margin)?, state)
    }
}
