//! The simulator's speed on one core, by user CPU time.

use std::fs;
use std::path::Path;

use serde_json::Value;
use ubi_asm::{Chip, assemble};
use ubichip_sim::{Executable, Machine, host_levels};

use crate::{Measurement, REPEATS, Target, median, network, root, run, user_seconds};

pub fn measure(scratch: &Path) -> Vec<Measurement> {
    let mut measurements = vec![
        through_jubic(scratch, 10, 1, 10_000, Some(Target::AtLeast(8.0))),
        through_jubic(scratch, 100, 100, 200, None),
    ];
    measurements.extend(on_each_vector_unit("alu.asm", Some(Target::AtLeast(200.0))));
    measurements.extend(on_each_vector_unit("simulator.asm", Some(Target::AtLeast(100.0))));
    measurements
}

/// The whole command counts, with its start-up and compilation. The link's cycles do not.
fn through_jubic(
    scratch: &Path,
    side: u32,
    chips: u32,
    steps: u32,
    target: Option<Target>,
) -> Measurement {
    let stats = scratch.join("stats.json");
    let mut command = network(side, 300, steps);
    command.args(["--mode", "hybrid", "--threads", "1", "--chips", &chips.to_string()]);
    command.args(["--overwrite", "--stats"]).arg(&stats);
    let speeds = (0..REPEATS).map(|_| {
        let seconds = user_seconds(libc::RUSAGE_CHILDREN, || _ = run(&mut command));
        let stats: Value = serde_json::from_str(&fs::read_to_string(&stats).unwrap()).unwrap();
        f64::from(chips) * Chip::default().seconds(stats["chip"]["cycles"].as_u64().unwrap())
            / seconds
    });
    let what = format!("simulator: pruning, side {side}, 300 synapses, --chips {chips}");
    Measurement { what, value: median(speeds), unit: "chips at 50 MHz", target }
}

/// The target is for vectors of 256 bits and more.
fn on_each_vector_unit(file: &str, target: Option<Target>) -> Vec<Measurement> {
    let (chip, text) =
        (Chip::default(), fs::read_to_string(root().join("bench").join(file)).unwrap());
    let executable = Executable::new(assemble(0, file, &text, &chip).expect("it assembles"));
    let mut results = Vec::new();
    let measurements =
        host_levels().into_iter().filter(|(name, _)| *name != "baseline").map(|(name, level)| {
            let rates = (0..REPEATS).map(|_| {
                let mut machine = Machine::with_level(&chip, level);
                machine.initialise(&executable);
                let seconds =
                    user_seconds(libc::RUSAGE_SELF, || machine.launch(&executable).unwrap());
                results.push(machine.show(&executable));
                assert_eq!(results.first(), results.last(), "{name} gives another result");
                machine.counters().instructions as f64 / seconds / 1e6
            });
            let what = format!("simulator: {file}, 100 PEs, {name} vectors");
            Measurement {
                what,
                value: median(rates),
                unit: "M instructions/s",
                target: target.filter(|_| name != "sse4.2"),
            }
        });
    measurements.collect()
}
