//! The options of `sweep`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::options::*;

#[derive(Args)]
#[command(mut_arg("threads", |arg| arg.help("How many threads the runs share [default: one for each core]")))]
#[command(mut_arg("seed", |arg| arg.help("The first run's seed; each later run has the next")))]
pub struct Sweep {
    #[command(flatten)]
    pub program: ProgramArgs,
    /// The values to try for an `@Param`; may be repeated
    #[arg(long, value_name = "NAME=A,B,…", value_parser = assignment)]
    pub vary: Vec<(String, String)>,
    /// How many runs each combination gets
    #[arg(long, value_name = "N", default_value = "1")]
    pub seeds: NonZeroUsize,
    /// Do only share I of N, for a job array; count I from 0 or from 1
    #[arg(long, value_name = "I/N")]
    pub shard: Option<crate::sweep::Shard>,
    /// The folder for `sweep.csv`, and for the journal that a sweep resumes from
    #[arg(long, value_name = "DIR", default_value = "out")]
    pub out: PathBuf,
    /// Start afresh, in place of the results that the folder has under those names
    #[arg(long)]
    pub overwrite: bool,
    /// Where `#jubi` kernels run
    #[arg(long, value_enum, default_value_t = Mode::Software)]
    pub mode: Mode,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub execution: ExecutionArgs,
    #[command(flatten)]
    pub limit: LimitArg,
}
