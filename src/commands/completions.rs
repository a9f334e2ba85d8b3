use clap::Arg;
use clap::builder::PossibleValuesParser;

use crate::cli::{Cli, Completions};
use crate::files::print;
use crate::{Result, new};

pub fn completions(args: &Completions) -> Result<()> {
    let with_names = |arg: Arg| arg.value_parser(PossibleValuesParser::new(new::names()));
    let mut tool = Cli::definition().mut_subcommand("new", |it| it.mut_arg("example", with_names));
    // Written straight to a pipe that closes, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut tool, "jubic", &mut script);
    print(&String::from_utf8_lossy(&script))
}
