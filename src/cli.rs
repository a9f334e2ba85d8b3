//! The commands and their options. An option means the same wherever it applies.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use baf_runtime::Chips;
use clap::{Args, Parser, Subcommand, ValueEnum};
use jubi_ir::OptLevel;
use ubichip_sim::Board;

/// Runs Jubi programs in software, on the UbiChip and on a GPU, with the same bits on each.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program: its `main`, or else its first agent, or each `--agent`
    Run(Run),
    /// Run a program for many parameters and seeds, and gather its results in a CSV file
    Sweep(Sweep),
    /// Report a program's errors without running it
    Check(Check),
    /// Write a program's `.java` file and a `.ubi` file for each kernel
    Split(Split),
    /// Print the kernels of a `.jubi` or `.ubi` file as assembly, IR or CUDA
    Compile(Compile),
    /// Assemble a `.asm` file into a `.hw` binary
    Asm(Asm),
    /// Print a `.hw` binary as assembly
    Disasm(Disasm),
    /// Write every stage of the flow: `.java`, `.ubi`, `.asm` and `.hw`
    Build(Build),
    /// Run a `.ubi`, `.asm` or `.hw` file on the simulator and print its variables
    Sim(Sim),
    /// Run a program in every mode and name the first result that differs
    Verify(Verify),
    /// Show which kernels and source lines the chip's cycles go on
    Profile(Profile),
    /// Run a program on a grid of chips, and compare their times
    Explore(Explore),
    /// Step through code on the chip, with commands from standard input
    Debug(Debug),
    /// Write the chip as Verilog, with a test bench for a `.hw`, `.asm` or `.ubi` file
    Rtl(Rtl),
}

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
    /// The folder for the program's result files; without it none are written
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

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub program: ProgramArgs,
    #[command(flatten)]
    pub npe: NpeArg,
}

#[derive(Args)]
pub struct Split {
    #[command(flatten)]
    pub program: ProgramArgs,
    #[command(flatten)]
    pub folder: FolderArg,
    #[command(flatten)]
    pub npe: NpeArg,
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    pub program: ProgramArgs,
    /// What to print
    #[arg(long, value_enum, default_value_t = Emit::Asm)]
    pub emit: Emit,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub npe: NpeArg,
}

#[derive(Args)]
pub struct Asm {
    pub file: PathBuf,
    /// The binary to write
    #[arg(short, long, value_name = "OUT.hw")]
    pub output: PathBuf,
    #[command(flatten)]
    pub chip: ChipArg,
}

#[derive(Args)]
pub struct Disasm {
    #[arg(value_name = "FILE.hw")]
    pub file: PathBuf,
}

#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    pub program: ProgramArgs,
    #[command(flatten)]
    pub folder: FolderArg,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub npe: NpeArg,
}

#[derive(Args)]
pub struct Sim {
    pub file: PathBuf,
    /// Write a waveform of the first 100,000 cycles to this file
    #[arg(long, value_name = "FILE.vcd")]
    pub vcd: Option<PathBuf>,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub npe: NpeArg,
    #[command(flatten)]
    pub measure: MeasureArgs,
}

#[derive(Args)]
pub struct Rtl {
    /// A program to write a memory image and a self-checking test bench for
    pub file: Option<PathBuf>,
    /// The folder to write to
    #[arg(short, long, visible_alias = "out", value_name = "DIR")]
    #[arg(required_unless_present = "synth")]
    pub output: Option<PathBuf>,
    /// Report the chip's size on an ECP5 with Yosys, and its clock rate if nextpnr is installed
    #[arg(long)]
    pub synth: bool,
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub npe: NpeArg,
    #[command(flatten)]
    pub limit: LimitArg,
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    pub program: ProgramArgs,
    /// First run each launch on the chip's Verilog, in lock step with the simulator
    #[arg(long)]
    pub rtl: bool,
    #[command(flatten)]
    pub chip: ChipArg,
    #[command(flatten)]
    pub execution: ExecutionArgs,
    #[command(flatten)]
    pub npe: NpeArg,
}

#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    pub subject: SubjectArgs,
    /// The folder for the program's result files; without it none are written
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

#[derive(Args)]
pub struct MeasureArgs {
    /// Write times and the accelerator's counters to this file
    #[arg(long, value_name = "FILE.json")]
    pub stats: Option<PathBuf>,
    #[command(flatten)]
    pub limit: LimitArg,
}

#[derive(Args)]
pub struct LimitArg {
    /// Stop with an error once the chip has run this many cycles
    #[arg(long, value_name = "N")]
    pub max_cycles: Option<u64>,
}

#[derive(Args)]
pub struct FolderArg {
    /// The folder to write to
    #[arg(short, long, visible_alias = "out", value_name = "DIR")]
    pub output: PathBuf,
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

#[derive(Clone, Copy, ValueEnum)]
pub enum Emit {
    Asm,
    Ir,
    Cuda,
}

impl ExecutionArgs {
    pub fn threads(&self) -> usize {
        self.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    pub fn chips(&self) -> Chips {
        Chips { count: self.chips, threads: self.threads() }
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

fn period(text: &str) -> Result<Duration, &'static str> {
    let units = [("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds =
        |&(unit, size): &(&str, f64)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * size);
    let period = units.iter().find_map(seconds).and_then(|it| Duration::try_from_secs_f64(it).ok());
    period.ok_or("expected a time such as 500ms, 30s, 10m or 2h")
}

fn level(text: &str) -> Result<OptLevel, &'static str> {
    match text {
        "0" => Ok(OptLevel::O0),
        "2" => Ok(OptLevel::O2),
        _ => Err("the levels are -O0 and -O2"),
    }
}
