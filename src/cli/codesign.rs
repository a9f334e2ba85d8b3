//! The options of `profile`, `explore` and `debug`.

use std::path::PathBuf;

use clap::Args;

use super::options::*;

#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    pub subject: SubjectArgs,
    /// The folder for the program's result files and report.html; without it none are written
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub measure: MeasureArgs,
}

#[derive(Args)]
pub struct Explore {
    #[command(flatten)]
    pub subject: SubjectArgs,
    /// The values to try for a key of the chip description, or for `chips`; may be repeated
    #[arg(long, required = true, value_name = "KEY=A,B,…", value_parser = assignment)]
    pub vary: Vec<(String, String)>,
    /// The folder for `explore.csv` and `explore.svg`
    #[arg(long, value_name = "DIR", default_value = "out")]
    pub out: PathBuf,
    #[command(flatten)]
    pub overwrite: OverwriteArg,
    #[command(flatten)]
    pub limit: LimitArg,
}

#[derive(Args)]
pub struct Debug {
    #[command(flatten)]
    pub subject: SubjectArgs,
    /// Which of several chips to debug, counted from 0
    #[arg(long, value_name = "CHIP", default_value_t = 0)]
    pub follow: u32,
    #[command(flatten)]
    pub limit: LimitArg,
}

/// What the co-design commands study: a program in hybrid mode, or a kernel by itself.
#[derive(Args)]
pub struct SubjectArgs {
    #[command(flatten)]
    pub program: ProgramArgs,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub execution: ExecutionArgs,
    #[command(flatten)]
    pub npe: NpeArg,
}
