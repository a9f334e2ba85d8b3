//! The spiking library against plain loops and arithmetic, and its examples against the figures
//! that Brian2 and NEST give for the same models.

use std::fs;
use std::ops::RangeInclusive;

use crate::harness::{MODES, Scratch, jubic, result};

fn example(name: &str, options: &[&str]) -> String {
    jubic(&[&["run", &format!("examples/{name}.jubi")], options].concat()).printed()
}

fn program(name: &str, options: &[&str]) -> String {
    jubic(&[&["run", &format!("tests/spiking/{name}.jubi")], options].concat()).printed()
}

#[track_caller]
fn expect(output: &str, figures: &[(&str, RangeInclusive<f64>)]) {
    for (name, range) in figures {
        assert!(range.contains(&result(output, name)), "`{name}` is not in {range:?}:\n{output}");
    }
}

fn exactly(value: f64) -> RangeInclusive<f64> {
    value..=value
}

fn near(value: f64, error: f64) -> RangeInclusive<f64> {
    value - error..=value + error
}

#[test]
fn cuba_in_doubles_fires_as_brian2_and_nest_do() {
    let brian2 = "spikes = 25426\nid_sum = 50129974\nstep_sum = 125671433\n";
    assert_eq!(example("cuba_exact", &[]), brian2);
    let nest = "spikes = 24737\nid_sum = 48958985\nstep_sum = 122440637\n";
    assert_eq!(example("cuba_exact", &["--set", "delay=0.1"]), nest);
}

#[test]
fn cuba_has_the_reference_rate_and_irregularity_over_one_second() {
    for name in ["cuba", "cuba16"] {
        expect(&example(name, &[]), &[("rate_hz", 5.2..=6.1), ("cv", near(0.53, 0.03))]);
    }
}

#[test]
fn cuba_in_16_bits_fires_alike_in_every_mode() {
    let scratch = Scratch::new();
    let out = scratch.path("out").display().to_string();
    let options = ["--set", "neurons=300", "--set", "steps=400", "--out", &out, "--overwrite"];
    let runs = MODES.map(|mode| {
        let printed = example("cuba16", &[mode, &options].concat());
        (printed, fs::read(scratch.path("out/raster.png")).unwrap())
    });
    assert!(runs.iter().all(|run| *run == runs[0]));
    assert!(result(&runs[0].0, "spikes") > 50.0);
}

#[test]
fn the_chip_refuses_floats_and_plasticity() {
    let refusal = jubic(&["run", "tests/spiking/pairing.jubi", "--mode", "hybrid"]).refusal();
    assert!(refusal.contains("J0401"), "{refusal}");
}

#[test]
fn izhikevichs_network_has_the_reference_rate_and_irregularity() {
    expect(&example("izhikevich", &[]), &[("rate_hz", 6.9..=7.35), ("cv", 0.435..=0.465)]);
}

#[test]
fn learning_spreads_the_weights_as_in_the_reference() {
    let output = example("stdp", &["--set", "steps=20000"]);
    let weights = [("weight_mean", near(0.3999, 0.0003)), ("weight_sd", near(0.0089, 0.0005))];
    expect(&output, &weights);
    expect(&output, &[("rate_hz", 5.5..=6.3)]);
}

#[test]
fn a_circuit_does_what_plain_loops_do_however_it_is_run() {
    let whole = program("reference", &[]);
    expect(&whole, &[("wrong", exactly(0.0)), ("spikes", 1000.0..=10_000.0)]);
    assert_eq!(program("reference", &["--set", "stride=7", "-O0", "--threads", "1"]), whole);
    // These rows are long enough to be cut into parts.
    let dense = ["--set", "neurons=30", "--set", "synapses=40000", "--set", "steps=200"];
    expect(&program("reference", &dense), &[("wrong", exactly(0.0)), ("spikes", 50.0..=900.0)]);
}

/// A degree that is left to chance has a binomial's variance, `n * 0.1 * 0.9`.
#[test]
fn wiring_follows_its_rules() {
    let output = program("wiring", &[]);
    let sizes = [
        ("all", 120_000, 300),
        ("others", 119_700, 0),
        ("one", 300, 0),
        ("never", 0, 0),
        ("always", 120_000, 300),
        ("out_all", 120_000, 300),
        ("in_below", 3000, 0),
        ("list", 3, 0),
        ("none", 0, 0),
    ];
    for (name, size, selves) in sizes {
        let repeats = u32::from(name == "list");
        let lines =
            format!("{name}.size = {size}\n{name}.repeats = {repeats}\n{name}.selves = {selves}\n");
        assert!(output.contains(&lines), "{lines}is not in\n{output}");
    }
    for name in ["tenth", "out", "in"] {
        let [out, into] = [("out", 27.0), ("in", 36.0)].map(|(fixed, variance)| {
            if name == fixed { exactly(0.0) } else { near(variance, 7.0) }
        });
        let size = if name == "tenth" { near(12_000.0, 350.0) } else { exactly(12_000.0) };
        let figures = [
            ("size", size),
            ("repeats", exactly(0.0)),
            ("out_variance", out),
            ("in_variance", into),
        ];
        for (figure, range) in figures {
            expect(&output, &[(&format!("{name}.{figure}"), range)]);
        }
    }
}

#[test]
fn inputs_and_recorders_have_the_figures_of_arithmetic() {
    let figures = [
        ("fan.last", exactly(2047.0)),
        ("fan.ninth", exactly(256.0)),
        ("sparse.mean", near(0.05, 0.002)),
        ("sparse.variance", near(0.05, 0.002)),
        ("dense.mean", near(400.0, 0.2)),
        ("dense.variance", near(400.0, 5.0)),
        ("shared.first", exactly(4e10)),
        ("varied.first", near(-4e10, 2e6)),
        // One weight of 1e-20 is not lost, but counts as one unit.
        ("varied.second", 1e-20..=128.0),
        ("random.rate", near(20.0, 0.5)),
        ("random.cv", near(0.98, 0.03)),
        ("always.count", exactly(3_500_000.0)),
        ("always.misplaced", exactly(0.0)),
        // Steps 40, 50, 80, 90 and 120, out of 81.
        ("timed.rate", near(5000.0 / 81.0, 1e-9)),
        ("timed.cv", near(0.5, 1e-9)),
    ];
    expect(&program("inputs", &[]), &figures);
}

#[test]
fn a_pair_of_spikes_changes_a_weight_by_their_interval() {
    let figures = [
        ("later", near(0.5 + 0.1 * f64::exp(-5.0 / 20.0), 1e-6)),
        ("earlier", near(0.5 - 0.2 * f64::exp(-4.0 / 30.0), 1e-6)),
        ("together", exactly(0.5)),
    ];
    expect(&program("pairing", &[]), &figures);
}

#[test]
fn mistakes_are_explained() {
    insta::assert_snapshot!(program("mistakes", &[]));
}

#[test]
fn a_program_cannot_vouch_for_its_own_array() {
    let source = "package jubi; class Racing { public static void main(String[] args) {
        int a[4], to[4];
        parallelfor (int i = 0; i < 4; i++) { Disjoint.elementsOf(a); a[to[i]] = i; } } }";
    let refusal = Scratch::with("racing.jubi", source).jubic(&["run", "racing.jubi"]).refusal();
    assert!(refusal.contains("J0311"), "{refusal}");
}
