//! Measures the speed targets through the `jubic` command, each beside its baseline.
//!
//! `cargo bench` runs all of them, and `cargo bench -- kernels` those with that word in their name.
//! The status is 1 if a target is missed. `cargo bench -- everything [FILTER]` instead compares every
//! command and library feature with its peers, and `cargo bench -- scaling [LINES] [SHAPE…]` shows how
//! compile time grows with the source.

mod agents;
mod everything;
mod host;
mod jvm;
mod models;
mod robots;
mod rtl;
mod scaling;
mod simulator;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use tempfile::TempDir;

const REPEATS: usize = 5;
const PRUNING: &str = "examples/pruning.jubi";

struct Measurement {
    what: String,
    value: f64,
    unit: &'static str,
    target: Option<Target>,
}

#[derive(Clone, Copy)]
enum Target {
    AtLeast(f64),
    AtMost(f64),
}

type Benchmark = fn(&Path) -> Vec<Measurement>;

fn main() -> ExitCode {
    let benchmarks: [(&str, Benchmark); _] = [
        ("simulator", simulator::measure),
        ("rtl", rtl::measure),
        ("kernels", kernels),
        ("host", host::programs),
        ("hello", host::hello),
        ("start", start_up),
        ("pruning", pruning),
        ("robots", robots::measure),
        ("models", models::measure),
        ("nodes", models::on_two_nodes),
        ("agents", agents::measure),
    ];
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let scratch = TempDir::new().expect("there is a folder for temporary files");
    if wanted.first().is_some_and(|word| word == "everything") {
        everything::print(&wanted[1..].join(" "), scratch.path());
        return ExitCode::SUCCESS;
    }
    if wanted.first().is_some_and(|word| word == "scaling") {
        return scaling::print(&wanted[1..], scratch.path());
    }
    let mut all_met = true;
    for (_, benchmark) in benchmarks
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        for Measurement { what, value, unit, target } in benchmark(scratch.path()) {
            let (met, goal) = match target {
                Some(Target::AtLeast(least)) => (value >= least, format!("at least {least:.2}")),
                Some(Target::AtMost(most)) => (value <= most, format!("at most {most:.2}")),
                None => (true, String::new()),
            };
            println!(
                "{what:<58} {value:>9.2} {unit:<18} {goal}{}",
                if met { "" } else { ": MISSED" }
            );
            all_met &= met;
        }
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Data that a processor cannot predict favours masks, and data that it can favours the JVM's branches.
fn kernels(scratch: &Path) -> Vec<Measurement> {
    let rows = [("noisy=1", "random"), ("noisy=0", "smooth")].map(|(setting, data)| {
        jvm::compare("bench/kernels", &[setting], scratch).into_iter().map(move |(name, ratio)| {
            Measurement {
                what: format!("kernel, one thread: {name}, {data} data"),
                value: ratio.recip(),
                unit: "times the JVM",
                target: Some(Target::AtLeast(3.0)),
            }
        })
    });
    rows.into_iter().flatten().collect()
}

/// From the command to the end of a run of one step, which bounds the time to that step.
fn start_up(_: &Path) -> Vec<Measurement> {
    let cases =
        [("software", 10, 30), ("hybrid", 10, 30), ("software", 32, 300), ("hybrid", 32, 300)];
    let measure = |(mode, side, synapses)| {
        let times = (0..REPEATS).map(|_| run(network(side, synapses, 1).args(["--mode", mode])).0);
        let what = format!("first step: side {side}, {synapses} synapses, {mode}");
        Measurement { what, value: median(times), unit: "s", target: Some(Target::AtMost(0.3)) }
    };
    cases.map(measure).into()
}

fn pruning(_: &Path) -> Vec<Measurement> {
    let (on_all, printed) = run(&mut network(32, 300, 100_000));
    let (on_one, printed_on_one) = run(network(32, 300, 100_000).args(["--threads", "1"]));
    assert_eq!(printed, printed_on_one, "the thread count changes the output");
    let (rate, alive) = (result(&printed, "rate_hz"), result(&printed, "alive_percent"));
    assert!(
        (7.0..=11.0).contains(&rate) && (2.0..=9.0).contains(&alive),
        "the network is off its reference:\n{printed}"
    );
    let row = |what: &str, value, unit, target| Measurement {
        what: format!("pruning, side 32, 300 synapses, 100 s: {what}"),
        value,
        unit,
        target,
    };
    vec![
        row("all cores", on_all, "s", Some(Target::AtMost(60.0))),
        row("one thread", on_one, "s", None),
        row("rate", rate, "Hz", None),
        row("alive", alive, "%", None),
    ]
}

fn network(side: u32, synapses: u32, steps: u32) -> Command {
    jubic(&[
        "run",
        PRUNING,
        "--set",
        &format!("side={side}"),
        "--set",
        &format!("synapses={synapses}"),
        "--set",
        &format!("steps={steps}"),
    ])
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn jubic(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jubic"));
    command.current_dir(root()).args(args);
    command
}

/// `PYTHON` may name the interpreter.
fn python() -> Command {
    Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()))
}

/// Whether a peer is installed. If it is not, says that it is skipped.
fn is_present(probe: &mut Command) -> bool {
    let is_present = probe.output().is_ok_and(|output| output.status.success());
    if !is_present {
        eprintln!("a peer is skipped, since {probe:?} fails");
    }
    is_present
}

/// The seconds that a command takes, and what it prints.
fn run(command: &mut Command) -> (f64, String) {
    let start = Instant::now();
    let output = command.output().expect("the command starts");
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The number on a line `name = value`.
fn result(printed: &str, name: &str) -> f64 {
    let value = printed.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" = "));
    value.expect("the result is printed").parse().expect("a result is a number")
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn least(times: impl Iterator<Item = f64>) -> f64 {
    times.fold(f64::INFINITY, f64::min)
}

fn user_seconds(who: libc::c_int, work: impl FnOnce()) -> f64 {
    let so_far = || {
        // SAFETY: a `rusage` is plain numbers, and the call writes only to it.
        let time = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            assert_eq!(libc::getrusage(who, &mut usage), 0);
            usage.ru_utime
        };
        time.tv_sec as f64 + time.tv_usec as f64 / 1e6
    };
    let before = so_far();
    work();
    so_far() - before
}
