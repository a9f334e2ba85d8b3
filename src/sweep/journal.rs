//! A sweep's record on disk, from which it resumes and its CSV file is made.
//!
//! The first line describes the sweep, and each later one is a finished run. A line that a kill has
//! cut short is dropped. Each shard has a journal of its own, and reads the others'.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use baf_runtime::checksums::{self, Checksum};
use baf_runtime::output;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::plan::{Plan, Shard};
use super::table;
use crate::cli::Sweep;
use crate::files::{Files, cannot};
use crate::results::{has_contents, taken};
use crate::{Failure, Result};

const EXTENSION: &str = "journal";
const FORMAT: &str = "jubic sweep 1";
const LONGEST_LINE: u64 = 256 << 20;
/// The CSV file is kept up to date, for no more than about this share of the time.
const TABLE_SHARE: u32 = 20;
const TABLE_PERIOD: Duration = Duration::from_secs(1);

pub struct Journal<'a> {
    plan: &'a Plan,
    file: File,
    csv: PathBuf,
    outcomes: BTreeMap<usize, Outcome>,
    next_table: Instant,
    fault: Option<io::Error>,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub run: usize,
    pub error: Option<String>,
    pub results: Vec<(String, String)>,
    /// The files that it read. A journal from an earlier release does not say.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, Checksum>,
}

/// What a journal holds, as far as it is whole.
#[derive(Default)]
struct Contents {
    heading: Value,
    outcomes: Vec<Outcome>,
    length: u64,
}

impl<'a> Journal<'a> {
    pub fn open(
        files: &Files,
        args: &Sweep,
        plan: &'a Plan,
        description: Value,
    ) -> Result<Journal<'a>> {
        let stem = args.shard.map_or("sweep".to_owned(), |Shard { index, count }| {
            format!("sweep-{index}-of-{count}")
        });
        let [path, csv] = [EXTENSION, "csv"].map(|it| args.out.join(&stem).with_extension(it));
        let heading = json!({ "format": FORMAT, "sweep": description });
        [&path, &csv].into_iter().try_for_each(|it| files.require_writable(it))?;
        let is_new = !has_contents(&path);
        if is_new && has_contents(&csv) && !args.overwrite {
            return Err(taken(&csv, "is not of this sweep"));
        }
        let mut file = lock(&path).map_err(|error| cannot("write", &path, error))?;
        let own = if is_new || args.overwrite { Contents::default() } else { Contents::of(&path) };
        if !is_new && !args.overwrite && own.heading != heading {
            return Err(taken(&path, &difference(&own.heading, &heading)));
        }
        let others = if args.overwrite { Vec::new() } else { others(&path, &heading) };
        let outcomes = others.into_iter().chain(own.outcomes).filter(|it| plan.shard_has(it.run));
        let outcomes = outcomes.map(|outcome| (outcome.run, outcome)).collect();
        let has_changed = |&(name, then): &(&str, _)| checksums::of_file(name.as_ref()) != then;
        if let Some((name, _)) = inputs(&outcomes).into_iter().find(has_changed) {
            return Err(taken(&args.out, &format!("has runs from before `{name}` changed")));
        }

        let first_line = if own.length == 0 { format!("{heading}\n") } else { String::new() };
        file.set_len(own.length)
            .and_then(|()| file.write_all(first_line.as_bytes()))
            .and_then(|()| file.sync_data())
            .map_err(|error| cannot("write", &path, error))?;
        Ok(Journal { plan, file, csv, outcomes, next_table: Instant::now(), fault: None })
    }

    pub fn has(&self, run: usize) -> bool {
        self.outcomes.contains_key(&run)
    }

    pub fn is_writable(&self) -> bool {
        self.fault.is_none()
    }

    pub fn record(&mut self, outcome: Outcome) {
        let line = format!("{}\n", json!(outcome));
        self.outcomes.insert(outcome.run, outcome);
        if self.is_writable() {
            let is_due = Instant::now() >= self.next_table;
            let written = self.file.write_all(line.as_bytes());
            self.fault =
                written.and_then(|()| if is_due { self.write_table() } else { Ok(()) }).err();
        }
    }

    /// Sums up, and fails if any run has, or if an input has changed under them. This process has done so many of them.
    pub fn close(&mut self, done: usize) -> Result<()> {
        let written = self.fault.take().map_or_else(|| self.write_table(), Err);
        written.map_err(|error| cannot("write", &self.csv, error))?;
        let count = self.outcomes.len();
        let earlier =
            if count > done { format!(", {} done before", count - done) } else { "".into() };
        eprintln!("wrote {}: {count} runs{earlier}", self.csv.display());
        let inputs = Vec::from_iter(inputs(&self.outcomes));
        if let Some([(name, _), _]) = inputs.array_windows().find(|[(a, _), (b, _)]| a == b) {
            return Err(Failure::plain(format!(
                "`{name}` changed during the sweep, so the runs did not all read the same; repeat it with `--overwrite`"
            )));
        }
        let failed = || self.outcomes.values().filter_map(|it| Some((it.run, it.error.as_ref()?)));
        let Some((run, error)) = failed().next() else { return Ok(()) };
        let settings = self.plan.names().zip(self.plan.values(run));
        let settings: String =
            settings.map(|(name, value)| format!("--set {name}={value} ")).collect();
        Err(Failure::plain(format!(
            "{} of {count} runs failed; the first, with `{settings}--seed {}`: {error}",
            failed().count(),
            self.plan.seed(run),
        )))
    }

    /// The file is replaced in one step, so a reader never sees part of it.
    fn write_table(&mut self) -> io::Result<()> {
        let start = Instant::now();
        self.file.sync_data()?;
        output::replace(&self.csv, |file| {
            table::write(self.plan, &self.outcomes, &mut *file)?;
            file.get_ref().sync_data()
        })?;
        self.next_table = Instant::now() + TABLE_PERIOD.max(start.elapsed() * TABLE_SHARE);
        Ok(())
    }
}

impl Contents {
    /// Empty for what is not a journal.
    fn of(path: &Path) -> Contents {
        let mut contents = Contents::default();
        let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else {
            return contents;
        };
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok()
            && line.ends_with(b"\n")
        {
            match contents.length {
                0 => contents.heading = serde_json::from_slice(&line).unwrap_or_default(),
                _ => contents.outcomes.extend(serde_json::from_slice(&line)),
            }
            contents.length += line.len() as u64;
            line.clear();
        }
        contents
    }
}

/// Each file that the runs read, once for each content that it had.
fn inputs(outcomes: &BTreeMap<usize, Outcome>) -> BTreeSet<(&str, Checksum)> {
    let all = outcomes.values().flat_map(|outcome| &outcome.inputs);
    all.map(|(name, &checksum)| (name.as_str(), checksum)).collect()
}

/// The runs in the folder's other journals of the same sweep.
fn others(own: &Path, heading: &Value) -> Vec<Outcome> {
    let entries = own.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
    let paths = entries.flatten().map(|entry| entry.path());
    let paths =
        paths.filter(|path| path != own && path.extension().is_some_and(|it| it == EXTENSION));
    let journals = paths.map(|path| Contents::of(&path)).filter(|it| it.heading == *heading);
    journals.flat_map(|journal| journal.outcomes).collect()
}

fn lock(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    if path.symlink_metadata().is_ok_and(|it| !it.is_file()) {
        return Err(io::Error::other("it is not a plain file"));
    }
    output::locked(File::options().create(true).append(true).open(path)?, "sweep")
}

fn difference(found: &Value, wanted: &Value) -> String {
    let mut parts = wanted["sweep"].as_object().into_iter().flatten();
    match parts.find(|&(key, value)| found["sweep"][key] != *value) {
        Some((key, _)) if found["format"] == FORMAT => format!("is of a sweep with other {key}"),
        _ => "is not a sweep's journal".to_owned(),
    }
}
