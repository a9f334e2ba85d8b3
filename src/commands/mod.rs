//! One function for each command.

mod completions;
mod flow;
pub mod run;
mod sim;
pub mod verify;

use crate::Result;
use crate::cli::Command;
use crate::files::Files;

pub fn execute(command: Command, files: &mut Files) -> Result<()> {
    match command {
        Command::New(args) => crate::new::new(&args),
        Command::Run(args) => crate::ranks::run(files, args),
        Command::Sweep(args) => crate::sweep::sweep(files, &args),
        Command::Node(command) => crate::nodes::execute(files, command),
        Command::Check(args) => flow::check(files, &args),
        Command::Split(args) => flow::split(files, &args),
        Command::Compile(args) => flow::compile(files, &args),
        Command::Asm(args) => flow::asm(files, &args),
        Command::Disasm(args) => flow::disasm(files, &args),
        Command::Build(args) => flow::build(files, &args),
        Command::Sim(args) => sim::sim(files, &args),
        Command::Rtl(args) => crate::rtl::write(files, &args),
        Command::Verify(args) if args.rtl => crate::rtl::verify(files, &args),
        Command::Verify(args) => verify::verify(files, &args),
        Command::Profile(args) => crate::profile::profile(files, &args),
        Command::Debug(args) => crate::debug::debug(files, &args),
        Command::Explore(args) => crate::explore::explore(files, &args),
        Command::Lsp(args) => crate::lsp::serve(files, &args),
        Command::Completions(args) => completions::completions(&args),
    }
}
