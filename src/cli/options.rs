//! The options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use baf_runtime::Chips;
use clap::{Args, ValueEnum};
use jubi_ir::OptLevel;
use ubichip_sim::Board;

#[derive(Args)]
pub struct ProgramArgs {
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Give an `@Param` a value
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Start this agent; may be repeated
    #[arg(long, value_name = "NAME:CLASS(ARGS)")]
    pub agent: Vec<String>,
}

#[derive(Args)]
pub struct TargetArgs {
    /// -O0 is the paper's scheme of load, compute and store; -O2 optimises
    #[arg(short = 'O', value_name = "0|2", default_value = "2", value_parser = level)]
    pub level: OptLevel,
    #[command(flatten)]
    pub chip: ChipArg,
}

#[derive(Args)]
pub struct ChipArg {
    /// A chip description, in place of the default chip of 100 PEs
    #[arg(long, value_name = "FILE.toml")]
    pub chip: Option<PathBuf>,
}

#[derive(Args)]
pub struct ExecutionArgs {
    /// The most threads that a kernel uses [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// How many chips share each `#jubi` kernel in hybrid mode
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=i64::from(Board::MAX_CHIPS)))]
    pub chips: u32,
    /// The seed of `jubi.Random`
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    pub seed: i64,
}

pub fn threads_or_all(given: Option<NonZeroUsize>) -> usize {
    given.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
}

impl ExecutionArgs {
    pub fn threads(&self) -> usize {
        threads_or_all(self.threads)
    }

    pub fn chips(&self) -> Chips {
        Chips { count: self.chips, threads: self.threads() }
    }
}

#[derive(Args)]
pub struct MeasureArgs {
    /// Write times and the accelerator's counters to this file
    #[arg(long, value_name = "FILE.json")]
    pub stats: Option<PathBuf>,
    #[command(flatten)]
    pub overwrite: OverwriteArg,
    #[command(flatten)]
    pub limit: LimitArg,
}

#[derive(Args)]
pub struct OverwriteArg {
    /// Replace files that are there already, though none that the command has read
    #[arg(long)]
    pub overwrite: bool,
}

#[derive(Args)]
pub struct LimitArg {
    /// Stop with an error once the chip has run this many cycles
    #[arg(long, value_name = "N")]
    pub max_cycles: Option<u64>,
}

#[derive(Args)]
pub struct NpeArg {
    /// A kernel's trip count, where its file does not give one
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pub npe: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// On the host's cores, vectorised
    Software,
    /// On the simulated UbiChip
    Hybrid,
    /// On an NVIDIA GPU
    Gpu,
}

pub(super) fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn level(text: &str) -> Result<OptLevel, &'static str> {
    match text {
        "0" => Ok(OptLevel::O0),
        "2" => Ok(OptLevel::O2),
        _ => Err("the levels are -O0 and -O2"),
    }
}
