//! Shows how the time to compile grows with the source, for many shapes of source.

mod shapes;

use std::path::Path;
use std::process::{ExitCode, Stdio};

use shapes::{Kind, SHAPES, Shape};

use crate::{jubic, user_seconds};

const LINES: usize = 50_000;
/// For ten times the lines. It leaves room for sorting, and for the processor's caches.
const MOST_GROWTH: f64 = 20.0;
/// Below this many seconds the clock is too coarse to divide by.
const TICK: f64 = 0.02;
/// A chip whose memory holds the arrays and the spills of the largest kernels.
const CHIP: &str = "multiplier = true\nsram_kib = 65536\n";

/// `words` may give the larger number of lines, and the shapes that are wanted.
pub fn print(words: &[String], scratch: &Path) -> ExitCode {
    let (numbers, names): (Vec<_>, Vec<_>) =
        words.iter().partition(|word| word.parse::<usize>().is_ok());
    let lines = numbers.first().and_then(|word| word.parse().ok()).unwrap_or(LINES);
    std::fs::write(scratch.join("chip.toml"), CHIP).expect("the folder is writable");
    println!("| Shape | Command | {} lines | {lines} lines | Growth |", lines / 10);
    println!("| --- | --- | --: | --: | --: |");
    let mut all_met = true;
    for shape in SHAPES.iter().filter(|it| names.is_empty() || names.iter().any(|n| *n == it.name))
    {
        for (label, args) in commands(shape.kind) {
            let [small, large] = [lines / 10, lines].map(|it| seconds(shape, it, args, scratch));
            let growth = large / small.max(TICK);
            let verdict = if growth <= MOST_GROWTH { "" } else { ": MISSED" };
            println!(
                "| {} | {label} | {small:.2} s | {large:.2} s | {growth:.1}{verdict} |",
                shape.name
            );
            all_met &= growth <= MOST_GROWTH;
        }
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Machine code is made as it is reached, so a program is run. Each has next to nothing to do.
fn commands(kind: Kind) -> &'static [(&'static str, &'static [&'static str])] {
    const SOFTWARE: (&str, &[&str]) = ("software", &["run", "--threads", "1", "source.jubi"]);
    match kind {
        Kind::Host => &[SOFTWARE],
        Kind::Kernels => &[
            SOFTWARE,
            ("hybrid", &["run", "--mode", "hybrid", "--chip", "chip.toml", "source.jubi"]),
        ],
        Kind::Mistakes => &[("check", &["check", "source.jubi"])],
        Kind::Assembly => &[("asm", &["asm", "-o", "source.hw", "source.asm"])],
    }
}

/// The source's name is the last argument.
fn seconds(shape: &Shape, lines: usize, args: &[&str], scratch: &Path) -> f64 {
    let source = scratch.join(args[args.len() - 1]);
    std::fs::write(source, (shape.write)(lines)).expect("the folder is writable");
    let mut command = jubic(args);
    command.current_dir(scratch).stdout(Stdio::null());
    user_seconds(libc::RUSAGE_CHILDREN, || {
        let output = command.output().expect("the command starts");
        let (expected, said) = ((shape.kind == Kind::Mistakes).into(), &output.stderr);
        assert_eq!(output.status.code(), Some(expected), "{}", String::from_utf8_lossy(said));
    })
}
