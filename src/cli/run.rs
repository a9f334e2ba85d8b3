//! The options of `run`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::options::*;
use crate::ranks::{MOST_LOCAL, Seat};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub program: ProgramArgs,
    /// Where `#jubi` kernels run
    #[arg(long, value_enum, default_value_t = Mode::Software)]
    pub mode: Mode,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub execution: ExecutionArgs,
    /// Share the run between this many processes on this machine
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_LOCAL)))]
    pub nodes: Option<u32>,
    #[arg(long, hide = true)]
    pub seat: Option<Seat>,
    /// The folder for the program's result files and report.html; without it none are written
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Write a line of JSON about each message to this file
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Follow the wall clock, rather than a virtual one that jumps to the next timer
    #[arg(long)]
    pub realtime: bool,
    /// In GPU mode, time each kernel and end with a table of them
    #[arg(long)]
    pub kernel_times: bool,
    #[command(flatten)]
    pub measure: MeasureArgs,
    #[command(flatten)]
    pub keep: CheckpointArgs,
}

#[derive(Args)]
#[command(group(clap::ArgGroup::new("kept").args(["checkpoint", "resume"]).multiple(true)))]
pub struct CheckpointArgs {
    /// Save the run in this file: at the start, at intervals, and on SIGINT or SIGTERM
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// The time between checkpoints, such as 30s, 10m or 2h [default: 1m]
    #[arg(long, value_name = "TIME", value_parser = period, requires = "kept")]
    pub checkpoint_every: Option<Duration>,
    /// Go on from a checkpoint, which holds the program and its settings
    #[arg(long, value_name = "FILE", conflicts_with_all = ["files", "set", "agent", "seed", "realtime"])]
    pub resume: Option<PathBuf>,
}

fn period(text: &str) -> Result<Duration, &'static str> {
    let units = [("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds =
        |&(unit, size): &(&str, f64)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * size);
    let period = units.iter().find_map(seconds).and_then(|it| Duration::try_from_secs_f64(it).ok());
    period.ok_or("expected a time such as 500ms, 30s, 10m or 2h")
}
