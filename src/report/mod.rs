//! `report.html`: what a run recorded, as JSON inside a page that draws it and needs no other file.

mod profile;

use std::path::Path;

use baf_runtime::recording::{Origin, PAGE, Recording, clip, stored_size};
use baf_runtime::{LIBRARY, Options, Statistics, input};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use codespan_reporting::term::{self, Config};
use serde_json::{Value, json};

use crate::cli::{Mode, ProgramArgs};
use crate::files::{Files, Kind, cannot};
use crate::statistics::count;
use crate::{Failure, Result};

/// The recording's budgets and those below leave over a megabyte of this for pictures.
const MOST_BYTES: usize = 19_900_000;
const ALL_SOURCE: usize = 300_000;
const LONGEST_ERROR: usize = 10_000;
const LONGEST_TEXT: usize = 150;
const MOST_ROWS: usize = 200;

const TEMPLATE: &str = include_str!("page/report.html");
const STYLE: &str = include_str!("page/report.css");
const SCRIPTS: [&str; 10] = [
    include_str!("page/dom.js"),
    include_str!("page/numbers.js"),
    include_str!("page/plot.js"),
    include_str!("page/series.js"),
    include_str!("page/raster.js"),
    include_str!("page/layers.js"),
    include_str!("page/map.js"),
    include_str!("page/messages.js"),
    include_str!("page/source.js"),
    include_str!("page/main.js"),
];

/// A run that has ended.
pub struct Subject<'a> {
    pub options: &'a Options,
    pub mode: Mode,
    pub figures: &'a Statistics,
    /// As in the statistics of `jubic profile`.
    pub profile: Option<&'a Value>,
}

/// For a new run, whose program has been read.
pub fn begin(files: &Files, args: &ProgramArgs, options: &Options) -> Result<()> {
    if options.out.is_some() {
        options.recorder.lock().origin = origin(files, args)?;
    }
    Ok(())
}

fn origin(files: &Files, args: &ProgramArgs) -> Result<Origin> {
    let names: Vec<_> = args.files.iter().map(|path| path.display().to_string()).collect();
    let mut parameters = Vec::new();
    if args.files.iter().all(|path| Kind::of(path) == Kind::Jubi) {
        let numbers: Vec<_> = names.iter().filter_map(|name| files.number_of(name)).collect();
        let options = jubi_splitter::Options { params: args.set.clone(), ..Default::default() };
        parameters = jubi_splitter::parameters(files.sources.clone(), &numbers, LIBRARY, &options)?;
    }
    Ok(Origin { files: names, parameters, agents: args.agent.clone() })
}

impl Subject<'_> {
    /// Writes the report if there is a folder, and passes on the first failure.
    pub fn end(&self, files: &Files, ending: Result<()>) -> Result<()> {
        let Some(folder) = &self.options.out else { return ending };
        let written = self.write(files, folder, ending.as_ref().err());
        ending.and(written)
    }

    fn write(&self, files: &Files, folder: &Path, failure: Option<&Failure>) -> Result<()> {
        let mut recording = std::mem::take(&mut *self.options.recorder.lock());
        if recording.has_own_page {
            eprintln!("warning: the program has written `{PAGE}` itself, so it gets no report");
            return Ok(());
        }
        let path = folder.join(PAGE);
        if path.is_symlink() {
            return Err(cannot(
                "write",
                &path,
                "a symbolic link could lead out of the output folder",
            ));
        }
        let (before, after) = frame();
        let run = embedded(&self.describe(files, &mut recording, failure));
        let (names, drawn) = recording.take_pictures();
        recording.finish();
        let tracks = embedded(&recording);
        let used: usize = [&before, &run, &tracks, &after].map(String::len).iter().sum();
        let shown = pictures(folder, &names, MOST_BYTES.saturating_sub(used));
        let pictures = embedded(&json!({ "shown": shown, "drawn": drawn }));
        let data = format!(r#"{{"run":{run},"recording":{tracks},"pictures":{pictures}}}"#);
        files.write(&path, [before, data, after].concat())
    }

    /// Takes from the recording all that is not a track.
    fn describe(
        &self,
        files: &Files,
        recording: &mut Recording,
        failure: Option<&Failure>,
    ) -> Value {
        let Origin { files: names, parameters, agents } = std::mem::take(&mut recording.origin);
        let results = std::mem::take(&mut recording.stdout).results();
        let complaint = std::mem::take(&mut recording.stderr).complaint();
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "mode": self.mode,
            // JavaScript's numbers have too few digits.
            "seed": self.options.seed.to_string(),
            "chip_cycles": count(self.figures, "chip.cycles"),
            "link_cycles": count(self.figures, "chip.link_cycles"),
            "error": failure.map(|failure| error(files, failure, complaint)),
            "files": table(names.iter().map(|name| [name])),
            "agents": table(agents.iter().map(|agent| [agent])),
            "parameters": table(parameters.iter().map(<[_; 3]>::each_ref)),
            "results": table(results.iter().map(|(name, value)| [name, value])),
            "sources": sources(files, &names),
            "profile": self.profile.map(profile::abridged),
        })
    }
}

/// The page before its data, and after.
fn frame() -> (String, String) {
    let page = TEMPLATE.replace("/* style */", STYLE).replace("/* scripts */", &SCRIPTS.join("\n"));
    let (before, after) = page.split_once("null").expect("the page has a place for its data");
    (before.to_owned(), after.to_owned())
}

/// Without a `<`, no text can end the element that holds it, or begin a comment.
fn embedded(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("its keys are strings").replace('<', "\\u003c")
}

fn table<'a, const N: usize>(rows: impl ExactSizeIterator<Item = [&'a String; N]>) -> Value {
    let left_out = rows.len().saturating_sub(MOST_ROWS);
    let rows = rows.take(MOST_ROWS).map(|row| row.map(|cell| clip(cell, LONGEST_TEXT)).to_vec());
    json!({ "rows": Vec::from_iter(rows), "left_out": left_out })
}

fn error(files: &Files, failure: &Failure, complaint: Option<String>) -> String {
    let render = |reason| term::emit_into_string(&Config::default(), &files.sources, reason).ok();
    let text = match failure {
        Failure::Invalid(reasons) => reasons.iter().filter_map(render).collect(),
        Failure::Usage(_) | Failure::Status(_) => failure.in_one_line(complaint),
    };
    clip(&text, LONGEST_ERROR)
}

fn sources(files: &Files, names: &[String]) -> Vec<Value> {
    let mut room = ALL_SOURCE;
    let source = |number| {
        let (name, whole) = files.get(number);
        let text = clip(whole, room);
        room = room.saturating_sub(stored_size(&text));
        json!({ "name": clip(name, LONGEST_TEXT), "is_cut": text != whole, "text": text })
    };
    names.iter().take(MOST_ROWS).filter_map(|name| files.number_of(name)).map(source).collect()
}

/// Those that can still be read, and fit in this many bytes.
fn pictures(folder: &Path, names: &[String], mut room: usize) -> Vec<Value> {
    let picture = |name: &String| {
        let path = folder.join(name);
        let size = usize::try_from(path.metadata().ok()?.len()).ok()?;
        let rest = room.checked_sub(base64::encoded_len(size, true)? + 2 * LONGEST_TEXT)?;
        let png = input::read_bytes(&path).ok().filter(|bytes| bytes.starts_with(b"\x89PNG"))?;
        room = rest;
        Some(json!({ "name": clip(name, LONGEST_TEXT), "png": BASE64_STANDARD.encode(png) }))
    };
    // A checkpoint could name any file.
    let is_inside = |name: &&String| name.split('/').all(|part| !matches!(part, "" | ".."));
    names.iter().filter(is_inside).filter_map(picture).collect()
}
