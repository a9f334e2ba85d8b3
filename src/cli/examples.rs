//! The examples that `--help` shows. Each is a command line, and what it is for.

use clap::Command;

type Example = (&'static str, &'static str);

const TOUR: &[Example] = &[
    ("jubic new net --example pruning", "start a project"),
    ("jubic run net/pruning.jubi", "run it on this computer's cores"),
    ("jubic run net/pruning.jubi --mode hybrid", "and with its kernels on the chip"),
    ("jubic profile net/pruning.jubi", "see where the chip's cycles go"),
    ("jubic run --help", "read about one command"),
];

/// Each is shown by the command that it uses.
const EXAMPLES: &[Example] = &[
    ("jubic new model", "a small program to start from"),
    ("jubic new net --example pruning", "the pruning network"),
    ("jubic new --list", "the examples that there are"),
    ("jubic run model.jubi", "on this computer's cores"),
    ("jubic run model.jubi --mode hybrid --chips 4", "with the kernels on four chips"),
    ("jubic run model.jubi --set steps=500 --out results", "set an @Param, and keep the files"),
    ("jubic run model.jubi --checkpoint run.ck", "save the run as it goes"),
    ("jubic run --resume run.ck", "go on from there"),
    ("jubic sweep model.jubi --vary rate=1,2,4 --seeds 10", "30 runs, into out/sweep.csv"),
    ("jubic sweep model.jubi --seeds 100 --shard 3/8", "one job's share of them"),
    ("jubic node start a", "a node, in the folder a"),
    ("jubic node start b --link a", "its neighbour"),
    ("jubic node submit model.jubi --at a", "a job for both"),
    ("jubic node collect model --at a", "its output, once it has finished"),
    ("jubic check model.jubi Cell.jubi", "a program of two files"),
    ("jubic split model.jubi -o halves", "Java for the host, and the kernels"),
    ("jubic compile model.jubi", "the chip's assembly"),
    ("jubic compile add.ubi -O0", "as the paper compiles it"),
    ("jubic compile model.jubi --emit cuda", "what a GPU runs"),
    ("jubic asm add.asm -o add.hw", "for the default chip"),
    ("jubic asm add.asm -o add.hw --chip small.toml", "for another"),
    ("jubic disasm add.hw", "text that assembles to the same binary"),
    ("jubic build model.jubi -o stages", "every file of the flow"),
    ("jubic sim add.ubi --npe 4", "a kernel, on four PEs"),
    ("jubic sim add.hw --vcd add.vcd", "a binary, with a waveform"),
    ("jubic verify model.jubi --set steps=10", "each mode against the interpreter"),
    ("jubic verify model.jubi --set steps=10 --rtl", "and the Verilog against the simulator"),
    ("jubic profile model.jubi", "on the default chip"),
    ("jubic profile model.jubi --chip small.toml", "on another"),
    ("jubic explore model.jubi --vary bus_bits=16,32,64", "three widths of memory bus"),
    ("jubic explore model.jubi --vary pes=50,100 --vary chips=1,2", "all four combinations"),
    ("jubic debug model.jubi", "a program's kernels; type `help` at the prompt"),
    ("jubic debug add.asm", "assembly by itself"),
    ("jubic rtl -o chip", "the default chip"),
    ("jubic rtl add.asm -o chip", "with a test bench that runs this program"),
    ("jubic rtl --chip small.toml --synth", "its size on an FPGA"),
    ("jubic lsp", "the command to give an editor"),
    ("jubic lsp --chip small.toml", "count kernels' cycles for this chip"),
    ("jubic completions bash > ~/.local/share/bash-completion/completions/jubic", ""),
    ("jubic completions zsh > ~/.zfunc/_jubic", ""),
    ("jubic completions fish > ~/.config/fish/completions/jubic.fish", ""),
];

pub fn attach(tool: Command) -> Command {
    let with_own = |command: Command| {
        let section = section(&examples_of(&command));
        command.after_help(section)
    };
    tool.after_help(section(TOUR)).mut_subcommands(with_own)
}

fn examples_of(command: &Command) -> Vec<Example> {
    let uses_it = |(line, _): &Example| line.split(' ').nth(1) == Some(command.get_name());
    EXAMPLES.iter().copied().filter(uses_it).collect()
}

fn section(examples: &[Example]) -> String {
    let width = examples.iter().map(|(line, _)| line.len()).max().unwrap_or(0);
    let lines = examples.iter().map(|&(line, purpose)| match purpose {
        "" => format!("\n  {line}"),
        _ => format!("\n  {line:width$}  # {purpose}"),
    });
    let heading = *clap::builder::Styles::default().get_header();
    format!("{heading}Examples:{heading:#}{}", String::from_iter(lines))
}

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn every_command_has_an_example() {
        for command in Cli::definition().get_subcommands() {
            assert!(!examples_of(command).is_empty(), "{}", command.get_name());
        }
    }

    #[test]
    fn every_example_parses() {
        for (line, _) in TOUR.iter().chain(EXAMPLES) {
            let words = line.split(' ').take_while(|&word| word != ">");
            if let Err(error) = Cli::definition().try_get_matches_from(words) {
                assert_eq!(error.kind(), ErrorKind::DisplayHelp, "{line}: {error}");
            }
        }
    }
}
