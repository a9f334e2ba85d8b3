//! The options that a checkpoint holds, as JSON. A later release adds only keys with defaults.

use std::fs::{self, Metadata};
use std::num::NonZeroUsize;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use baf_runtime::recording::{Recorder, Recording};
use clap::CommandFactory;
use clap::parser::ValueSource;
use jubi_ir::OptLevel;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ubi_asm::Chip;
use ubichip_sim::Board;

use crate::cli::{Cli, Mode, Run};
use crate::files::Files;
use crate::ranks::MOST_LOCAL;
use crate::{Failure, Result, artefacts};

const USUAL_PERIOD: Duration = Duration::from_secs(60);
const MAX_THREADS: usize = 4096;

#[derive(Serialize, Deserialize)]
pub struct Settings {
    mode: Mode,
    optimise: bool,
    chip: Map<String, Value>,
    chips: u32,
    threads: Option<NonZeroUsize>,
    nodes: Option<u32>,
    max_cycles: Option<u64>,
    seed: i64,
    realtime: bool,
    period_ms: u64,
    out: Option<Destination>,
    trace: Option<Destination>,
    /// If it is a file, how much of it had been printed.
    pub stdout: Option<(Identity, u64)>,
    /// For the report, if there is a folder.
    pub recording: Option<Recording>,
}

/// Somewhere that the run writes. A stranger's checkpoint could name any path, so a resumed run
/// writes there only if it is still the very file or folder.
#[derive(Serialize, Deserialize)]
struct Destination {
    path: PathBuf,
    identity: Option<Identity>,
}

/// The device is left out, since each computer numbers a shared file system differently.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    inode: u64,
    born_ns: Option<u64>,
}

impl Identity {
    pub fn of(file: &Metadata) -> Identity {
        let born =
            file.created().ok().and_then(|it| it.duration_since(SystemTime::UNIX_EPOCH).ok());
        Identity { inode: file.ino(), born_ns: born.map(|it| it.as_nanos() as u64) }
    }
}

pub fn period(args: &Run) -> Duration {
    args.keep.checkpoint_every.unwrap_or(USUAL_PERIOD)
}

impl Settings {
    pub fn of(
        args: &Run,
        chip: &Chip,
        recorder: &Recorder,
        stdout: Option<(Identity, u64)>,
    ) -> Settings {
        Settings {
            mode: args.mode,
            optimise: args.target.level == OptLevel::O2,
            chip: json!(chip).as_object().cloned().unwrap_or_default(),
            chips: args.execution.chips,
            threads: args.execution.threads,
            nodes: args.nodes.filter(|&nodes| nodes > 1),
            max_cycles: args.measure.limit.max_cycles,
            seed: args.execution.seed,
            realtime: args.realtime,
            period_ms: period(args).as_millis().try_into().unwrap_or(u64::MAX),
            out: args.out.as_deref().map(Destination::of),
            trace: args.trace.as_deref().map(Destination::of),
            stdout,
            recording: args.out.as_ref().map(|_| recorder.lock().clone()),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("each path is UTF-8")
    }

    pub fn parse(bytes: &[u8]) -> std::result::Result<Settings, &'static str> {
        let is_valid = |settings: &Settings| {
            (1..=Board::MAX_CHIPS).contains(&settings.chips) && settings.chip().is_some()
        };
        serde_json::from_slice(bytes).ok().filter(is_valid).ok_or("its settings are not valid")
    }

    /// The output folder and the trace, where they are still the very ones that the run wrote to.
    pub fn own_among(&self, args: &Run) -> impl Iterator<Item = PathBuf> {
        let own = |stored: &Option<Destination>, given: &Option<PathBuf>| {
            let Destination { path, identity } = stored.as_ref()?;
            Some(given.as_ref().unwrap_or(path).clone()).filter(|it| identity_at(it) == *identity)
        };
        [own(&self.out, &args.out), own(&self.trace, &args.trace)].into_iter().flatten()
    }

    /// Gives `args` each option that the command line has left out.
    pub fn apply(self, files: &mut Files, args: &mut Run) -> Result<Chip> {
        let chip = match args.target.chip.chip {
            Some(_) => artefacts::chip(files, &args.target.chip)?,
            None => self.chip().expect("it has been checked"),
        };
        let matches = Cli::command().get_matches();
        let is_left_out = |option| {
            let source = matches.subcommand().and_then(|(_, run)| run.value_source(option));
            source != Some(ValueSource::CommandLine)
        };
        if is_left_out("mode") {
            args.mode = self.mode;
        }
        if is_left_out("level") && !self.optimise {
            args.target.level = OptLevel::O0;
        }
        if is_left_out("chips") {
            args.execution.chips = self.chips;
        }
        let threads = self.threads.filter(|threads| threads.get() <= MAX_THREADS);
        args.execution.threads = args.execution.threads.or(threads);
        let is_usable =
            |nodes: &u32| (1..=MOST_LOCAL).contains(nodes) && matches!(args.mode, Mode::Software);
        args.nodes = args.nodes.or(self.nodes.filter(is_usable));
        args.measure.limit.max_cycles = args.measure.limit.max_cycles.or(self.max_cycles);
        args.keep.checkpoint_every.get_or_insert(Duration::from_millis(self.period_ms));
        (args.execution.seed, args.realtime) = (self.seed, self.realtime);
        Destination::apply(self.out, &mut args.out, "--out")?;
        Destination::apply(self.trace, &mut args.trace, "--trace")?;
        Ok(chip)
    }

    /// It is checked as a description in a file is.
    fn chip(&self) -> Option<Chip> {
        let lines = self.chip.iter().map(|(key, value)| format!("{key} = {value}\n"));
        Chip::from_toml(0, &lines.collect::<String>()).ok()
    }
}

impl Destination {
    fn of(path: &Path) -> Destination {
        let whole = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let path = PathBuf::from(whole.to_string_lossy().into_owned());
        Destination { identity: identity_at(&path), path }
    }

    fn apply(stored: Option<Destination>, given: &mut Option<PathBuf>, option: &str) -> Result<()> {
        match (stored, &given) {
            (None, None) | (Some(_), Some(_)) => Ok(()),
            (None, Some(_)) => Err(Failure::Usage(format!(
                "the run began without `{option}`, and has kept nothing for it"
            ))),
            (Some(Destination { path, identity }), None) => {
                if identity.is_none() || identity != identity_at(&path) {
                    return Err(Failure::Usage(format!(
                        "the run wrote to {path:?}, which has been moved or replaced; say where with `{option}`"
                    )));
                }
                *given = Some(path);
                Ok(())
            }
        }
    }
}

fn identity_at(path: &Path) -> Option<Identity> {
    fs::metadata(path).ok().as_ref().map(Identity::of)
}
