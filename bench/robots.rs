//! How often evolution wins the robot race, and how long a run takes.

use std::path::Path;

use crate::{Measurement, Target, jubic, median, result, run};

const EXAMPLE: &str = "examples/robots.jubi";

pub fn measure(_: &Path) -> Vec<Measurement> {
    let race = |seed: u32, mode| {
        run(&mut jubic(&["run", EXAMPLE, "--seed", &seed.to_string(), "--mode", mode]))
    };
    let runs: Vec<(f64, String)> = (0..20).map(|seed| race(seed, "software")).collect();
    let (on_chip, printed_on_chip) = race(0, "hybrid");
    assert_eq!(printed_on_chip, runs[0].1, "the mode changes the output");

    let seeds = |what: &str, least, holds: fn(&str) -> bool| Measurement {
        what: format!("robots: {what}"),
        value: runs.iter().filter(|(_, printed)| holds(printed)).count() as f64,
        unit: "of 20 seeds",
        target: Some(Target::AtLeast(least)),
    };
    let time = |mode: &str, value| Measurement {
        what: format!("robots: a default run, {mode}"),
        value,
        unit: "s",
        target: None,
    };
    vec![
        seeds("evolution matches Table I", 15.0, |it| {
            result(it, "best") >= result(it, "table_genome")
        }),
        seeds("evolution beats random search", 15.0, |it| {
            result(it, "best") > result(it, "random_best")
        }),
        seeds("Table I completes a lap", 20.0, |it| result(it, "table_genome") >= 1.0),
        time("software", median(runs.iter().map(|(seconds, _)| *seconds))),
        time("hybrid", on_chip),
    ]
}
