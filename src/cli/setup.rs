//! The options of the commands that set up a project, an editor and a shell.

use std::path::PathBuf;

use clap::Args;

use super::options::*;

#[derive(Args)]
pub struct New {
    /// The folder for the project; no file in it is replaced
    #[arg(value_name = "DIR", required_unless_present = "list")]
    pub folder: Option<PathBuf>,
    /// The example to start from
    #[arg(long, value_name = "NAME", default_value = "starter")]
    pub example: String,
    /// List the examples, with a line about each
    #[arg(long, exclusive = true)]
    pub list: bool,
}

#[derive(Args)]
pub struct Lsp {
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub npe: NpeArg,
    /// Some editors add this to every server's command.
    #[arg(long, hide = true)]
    stdio: bool,
}

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    pub shell: clap_complete::Shell,
}
