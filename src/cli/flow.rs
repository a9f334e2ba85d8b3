//! The options of the commands that translate a file without running it.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::options::*;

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

#[derive(Clone, Copy, ValueEnum)]
pub enum Emit {
    Asm,
    Ir,
    Cuda,
}

#[derive(Args)]
pub struct Asm {
    pub file: PathBuf,
    /// The binary to write
    #[arg(short, long, value_name = "OUT.hw")]
    pub output: PathBuf,
    #[command(flatten)]
    pub overwrite: OverwriteArg,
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
pub struct FolderArg {
    /// The folder to write to
    #[arg(short, long, visible_alias = "out", value_name = "DIR")]
    pub output: PathBuf,
    #[command(flatten)]
    pub overwrite: OverwriteArg,
}
