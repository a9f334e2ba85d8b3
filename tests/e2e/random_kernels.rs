//! The interpreter, software mode and the chip at both levels agree on random kernels.

use std::ops::Range;

use crate::generator;
use crate::harness::Scratch;

pub const KERNELS_A_PROGRAM: usize = 25;

/// `JUBIC_PROGRAMS=100..4100` asks for other seeds: that many make 100,000 kernels.
pub fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(range) = std::env::var("JUBIC_PROGRAMS") else { return default };
    let (first, end) = range.split_once("..").expect("JUBIC_PROGRAMS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// A chip description in which each key has its default as often as not.
fn chip(seed: u64) -> String {
    let keys: [(&str, &[&str]); 10] = [
        ("pes", &["1", "7", "33", "256"]),
        ("registers", &["4", "5", "32"]),
        ("shadow_registers", &["0", "1"]),
        ("local_words", &["3", "500"]),
        ("multiplier", &["true"]),
        ("barrel_shifter", &["true"]),
        ("saturating_add", &["true"]),
        ("freeze_depth", &["1", "2", "3"]),
        ("bus_bits", &["16", "1024"]),
        ("listeners", &["0", "40"]),
    ];
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut text = String::new();
    for (key, values) in keys {
        if rng.bool() {
            text += &format!("{key} = {}\n", values[rng.usize(..values.len())]);
        }
    }
    text
}

#[test]
fn every_mode_agrees_with_the_interpreter() {
    let (mut in_software, mut on_chip) = (0, 0);
    for seed in seeds(0..16) {
        let source = generator::program(seed, KERNELS_A_PROGRAM);
        let (scratch, chip) = (Scratch::with("random.jubi", &source), chip(seed));
        scratch.write("chip.toml", &chip);
        let chips = ["1", "2", "1", "3", "1", "7"][seed as usize % 6];
        let verdict =
            scratch.jubic(&["verify", "random.jubi", "--chip", "chip.toml", "--chips", chips]);
        assert_eq!(
            verdict.status,
            Some(0),
            "seed {seed}:\n{chip}\n{source}\n{}{}",
            verdict.stdout,
            verdict.stderr
        );
        let accelerated = source.matches("#jubi").count();
        for (mode, launches) in [
            ("software", KERNELS_A_PROGRAM),
            ("hybrid -O0", accelerated),
            ("hybrid -O2", accelerated),
        ] {
            let line = format!("{mode}: {launches} launches agree");
            assert!(
                verdict.stdout.contains(&line),
                "seed {seed}: no `{line}` in:\n{}",
                verdict.stdout
            );
        }
        in_software += KERNELS_A_PROGRAM;
        on_chip += accelerated;
    }
    println!("{in_software} kernels agree in software, and {on_chip} of them on the chip");
}
