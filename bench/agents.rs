//! The agent platform's targets: messages a second, the cost of idle agents, and linear growth.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::{Measurement, REPEATS, Target, jubic, median, run};

const MESSAGES: u32 = 4_000_000;
const CROWD: u32 = 100_000;
const TICKS: u32 = 10_000_000;

pub fn measure(scratch: &Path) -> Vec<Measurement> {
    let exchanges = [
        ("Cyclic", "ping-pong in cyclic behaviours"),
        ("Blocking", "ping-pong in blockingReceive"),
        ("ManyToOne", "100 senders to one receiver"),
    ];
    let rates = exchanges.map(|(class, what)| {
        let command = || agent("exchange", class, &[("messages", MESSAGES)]);
        let rate = f64::from(MESSAGES) / seconds(scratch, command, MESSAGES) / 1e6;
        row(what, rate, "M messages/s", Target::AtLeast(2.0))
    });

    let crowd = |class, size, ticks| {
        seconds(scratch, || agent("crowd", class, &[("size", size), ("ticks", ticks)]), size)
    };
    let tick = |size| crowd("Idle", size, TICKS) - crowd("Idle", size, 0);
    let memory = peak_megabytes(agent("crowd", "Idle", &[("size", CROWD), ("ticks", TICKS)]));
    let idle = [
        row("100,000 idle agents", memory, "MB", Target::AtMost(500.0)),
        row("a tick beside them", tick(CROWD) / tick(1), "times one alone", Target::AtMost(1.5)),
    ];

    let work = [("Idle", "agents"), ("Selective", "selective receives"), ("Searches", "searches")];
    let growth = work.map(|(class, what)| {
        let power = (crowd(class, 4 * CROWD, 0) / crowd(class, CROWD, 0)).log(4.0);
        row(&format!("time against the number of {what}"), power, "exponent", Target::AtMost(1.4))
    });
    rates.into_iter().chain(idle).chain(growth).collect()
}

fn row(what: &str, value: f64, unit: &'static str, target: Target) -> Measurement {
    Measurement { what: format!("agents: {what}"), value, unit, target: Some(target) }
}

fn agent(file: &str, class: &str, settings: &[(&str, u32)]) -> Command {
    let (file, agent) = (format!("bench/agents/{file}.jubi"), format!("first:{class}"));
    let mut command = jubic(&["run", &file, "--agent", &agent]);
    command.args(settings.iter().map(|(name, value)| format!("--set={name}={value}")));
    command
}

/// Without compiling. The program prints how much it did.
fn seconds(scratch: &Path, command: impl Fn() -> Command, done: u32) -> f64 {
    let stats = scratch.join("stats.json");
    median((0..REPEATS).map(|_| {
        assert_eq!(
            run(command().args(["--overwrite", "--stats"]).arg(&stats)).1,
            format!("{done}\n")
        );
        let stats: Value = serde_json::from_str(&fs::read_to_string(&stats).unwrap()).unwrap();
        stats["run_s"].as_f64().unwrap()
    }))
}

/// Linux shows a process's peak until the process ends.
fn peak_megabytes(mut command: Command) -> f64 {
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let path = format!("/proc/{}/status", child.id());
    let peak = || {
        std::thread::sleep(Duration::from_millis(5));
        let status = fs::read_to_string(&path).ok()?;
        status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    let kilobytes = std::iter::from_fn(peak).last().expect("/proc shows the run's memory");
    assert!(child.wait().unwrap().success());
    kilobytes / 1024.0
}
