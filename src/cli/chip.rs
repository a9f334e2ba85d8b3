//! The options of `sim`, `rtl` and `verify`, which run the chip's simulator or its Verilog.

use std::path::PathBuf;

use clap::Args;

use super::options::*;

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
    #[command(flatten)]
    pub overwrite: OverwriteArg,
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
