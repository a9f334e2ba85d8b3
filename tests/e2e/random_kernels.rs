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

#[test]
fn every_mode_agrees_with_the_interpreter() {
    let (mut in_software, mut on_chip) = (0, 0);
    for seed in seeds(0..16) {
        let source = generator::program(seed, KERNELS_A_PROGRAM);
        let verdict = Scratch::with("random.jubi", &source).jubic(&["verify", "random.jubi"]);
        assert_eq!(
            verdict.status,
            Some(0),
            "seed {seed}:\n{source}\n{}{}",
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
