//! `examples/pruning.jubi` against the figures of the same model in `double`.

use std::fs;

use crate::harness::{MODES, Scratch, jubic, result, root};

const EXAMPLE: &str = "examples/pruning.jubi";

fn run(side: u32, synapses: u32, steps: u32, options: &[&str]) -> String {
    let sizes = [format!("side={side}"), format!("synapses={synapses}"), format!("steps={steps}")];
    let sets = sizes.iter().flat_map(|size| ["--set", size]);
    jubic(
        &["run", EXAMPLE]
            .into_iter()
            .chain(sets)
            .chain(options.iter().copied())
            .collect::<Vec<_>>(),
    )
    .printed()
}

#[test]
fn the_small_network_has_the_reference_rate_and_survival_at_20_seconds() {
    let output = run(10, 30, 20_000, &[]);
    assert!((4.6..=5.2).contains(&result(&output, "rate_hz")), "{output}");
    assert!((87.0..=95.0).contains(&result(&output, "alive_percent")), "{output}");
}

#[test]
fn the_large_network_has_the_reference_rate_in_its_first_second() {
    let output = run(32, 300, 1000, &[]);
    assert!((31.0..=38.0).contains(&result(&output, "rate_hz")), "{output}");
    for threads in ["1", "3"] {
        assert_eq!(run(32, 300, 1000, &["--threads", threads]), output);
    }
}

#[test]
fn every_mode_gives_the_same_spikes() {
    let scratch = Scratch::new();
    let runs = MODES.map(|mode| {
        let printed = run(
            11,
            200,
            150,
            &[mode, &["--overwrite", "--out", scratch.path("out").to_str().unwrap()]].concat(),
        );
        (printed, scratch.read("out/spikes.csv"))
    });
    runs.iter().for_each(|other| assert_eq!(other, &runs[0]));
    let (printed, spikes) = &runs[0];
    assert!(result(printed, "spikes") > 50.0);
    assert_eq!(spikes.lines().count() as f64, 1.0 + result(printed, "spikes"));
    assert!(fs::read(scratch.path("out/raster.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn ten_thousand_neurons_on_a_hundred_chips_fire_as_in_software() {
    let scratch = Scratch::new();
    let [out, stats] = ["out", "stats.json"].map(|name| scratch.path(name).display().to_string());
    let [software, hybrid] = ["software", "hybrid"].map(|mode| {
        let options =
            ["--mode", mode, "--chips", "100", "--overwrite", "--out", &out, "--stats", &stats];
        (run(100, 300, 12, &options), scratch.read("out/spikes.csv"))
    });
    assert_eq!(software, hybrid);
    assert!(result(&hybrid.0, "spikes") > 500.0);
    // One chip would take a hundred passes of some 100,000 cycles for each step.
    let stats: serde_json::Value = serde_json::from_str(&scratch.read("stats.json")).unwrap();
    assert!(stats["chip"]["cycles"].as_u64().unwrap() < 12 * 150_000, "{stats}");
}

#[test]
fn nothing_is_written_without_an_output_folder() {
    let scratch = Scratch::new();
    scratch
        .jubic(&["run", root().join(EXAMPLE).to_str().unwrap(), "--set", "steps=10"])
        .expect_status(0);
    assert_eq!(fs::read_dir(scratch.path(".")).unwrap().count(), 0);
}
