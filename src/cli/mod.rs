//! The commands and their options. An option means the same wherever it applies.

mod chip;
mod codesign;
mod examples;
mod flow;
mod node;
mod options;
mod run;
mod setup;
mod sweep;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub use chip::*;
pub use codesign::*;
pub use flow::*;
pub use node::*;
pub use options::*;
pub use run::*;
pub use setup::*;
pub use sweep::*;

/// Runs Jubi programs in software, on the UbiChip and on a GPU, with the same bits on each.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start a project from one of the examples
    New(New),
    /// Run a program: its `main`, or else its first agent, or each `--agent`
    Run(Run),
    /// Run a program for many parameters and seeds, and gather its results in a CSV file
    Sweep(Sweep),
    /// Run a node that agents move to, or give such nodes their jobs
    #[command(subcommand)]
    Node(Node),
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
    /// Be an editor's language server, on standard input and output
    Lsp(Lsp),
    /// Print the script that completes jubic's commands and options in a shell
    Completions(Completions),
}

impl Cli {
    /// The commands, with the examples that their help shows.
    pub fn definition() -> clap::Command {
        examples::attach(Cli::command())
    }

    /// Ends the process after wrong usage, `--help` or `--version`.
    pub fn of_process() -> Cli {
        Cli::from_arg_matches(&Cli::definition().get_matches()).unwrap_or_else(|error| error.exit())
    }
}
