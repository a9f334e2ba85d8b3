//! The part of every rank but the first.

use std::io;

use baf_net::nodes::Platform;
use baf_runtime::{Devices, Exchange, Ranks};
use serde::{Deserialize, Serialize};

use super::{Role, Seat};
use crate::checkpoints::Session;
use crate::cli::Run;
use crate::commands::run::{self, Job};
use crate::files::Files;
use crate::nodes::local::Site;
use crate::{Failure, Result, artefacts};

/// What the first rank tells the others, so that all run the same thing.
#[derive(Serialize, Deserialize)]
pub struct Brief {
    command: Vec<String>,
    /// The name and text of each file of the program, which might not be there to read twice.
    sources: Vec<(String, String)>,
    /// Of the checkpoint to resume, which is too large to pass round.
    checksum: Option<u32>,
    is_on_nodes: bool,
}

impl Brief {
    pub fn of(files: &Files, sources: &[usize], job: &Job) -> Brief {
        let sources = sources.iter().map(|&file| files.get(file));
        let sources = sources.map(|(name, text)| (name.to_owned(), text.to_owned())).collect();
        Brief {
            command: command(),
            sources,
            checksum: job.checksum(),
            is_on_nodes: job.is_on_nodes(),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it holds only text and numbers")
    }

    fn job(self, files: &mut Files, args: &mut Run) -> Result<Job> {
        if let Some(path) = args.keep.resume.clone() {
            return Ok(Job::Kept(Box::new(Session::resume(files, &path, args)?.1)));
        }
        let add = |(name, text)| files.sources.add(name, text);
        let numbers = self.sources.into_iter().map(add).collect();
        let program = artefacts::compile(files, numbers, &args.program, self.is_on_nodes)?.program;
        Job::new(files, program, args)
    }
}

/// Fails only for a reason that the first rank cannot know.
pub fn follow(
    files: &mut Files,
    ranks: &Ranks,
    platform: Option<&Platform>,
    mut args: Run,
) -> Result<()> {
    let Ok(brief) = ranks.agree(Vec::new) else { return Ok(()) };
    let differs =
        |what| Failure::Usage(format!("nodes 0 and {} have different {what}", ranks.rank()));
    let brief = serde_json::from_slice::<Brief>(&brief).ok().filter(|it| it.command == command());
    let brief = brief.ok_or_else(|| differs("command lines or versions of jubic"))?;
    let checksum = brief.checksum;
    let job = brief.job(files, &mut args)?;
    if job.checksum() != checksum {
        return Err(differs("checkpoints"));
    }
    let Ok(threads) = super::threads(ranks, &args) else { return Ok(()) };
    if let Some(platform) = platform.filter(|_| job.is_on_nodes()) {
        return Site::join(platform, ranks, &args)?.follow(files, &job, &args, threads);
    }

    let options = run::options(files, &args, &job, &Role::Rank(ranks.clone()));
    let (mut hardware, mut cores) = run::shared_hardware(ranks, threads, args.target.level);
    let devices = Devices {
        accelerator: hardware.accelerator(),
        cores: &mut cores,
        stdout: &mut io::sink(),
        stderr: &mut io::sink(),
        progress: &mut |_, _| {},
    };
    match job {
        Job::Plain(program) => baf_runtime::run(&program, &files.sources, &options, devices),
        Job::Kept(session) => session.follow(&options, devices),
    };
    Ok(())
}

/// The version, and the arguments that the user gave.
fn command() -> Vec<String> {
    let arguments = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned());
    let arguments = arguments.filter(|argument| !argument.starts_with(Seat::OPTION));
    arguments.chain([env!("CARGO_PKG_VERSION").to_owned()]).collect()
}
