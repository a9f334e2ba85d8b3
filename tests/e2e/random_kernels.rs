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

/// How many of the program's kernels ran on the chip, or what went wrong.
fn verify(seed: u64) -> Result<usize, String> {
    let source = generator::program(seed, KERNELS_A_PROGRAM);
    let (scratch, chip) = (Scratch::with("random.jubi", &source), chip(seed));
    scratch.write("chip.toml", &chip);
    let chips = ["1", "2", "1", "3", "1", "7"][seed as usize % 6];
    let bits = ["512", "256", "512", "128", "256"][seed as usize % 5];
    let verdict = scratch
        .jubic_at_width(bits, &["verify", "random.jubi", "--chip", "chip.toml", "--chips", chips]);
    let accelerated = source.matches("#jubi").count();
    let launches =
        [("software", KERNELS_A_PROGRAM), ("hybrid -O0", accelerated), ("hybrid -O2", accelerated)];
    let all_ran = launches
        .iter()
        .all(|(mode, count)| verdict.stdout.contains(&format!("{mode}: {count} launches agree")));
    match verdict.status {
        Some(0) if all_ran => Ok(accelerated),
        _ => Err(format!(
            "seed {seed}, {bits} bits:\n{chip}\n{source}\n{}{}",
            verdict.stdout, verdict.stderr
        )),
    }
}

/// A long run goes on after a failure, and prints each as it comes.
#[test]
fn every_mode_agrees_with_the_interpreter() {
    let (mut in_software, mut on_chip, mut failed) = (0, 0, Vec::new());
    for seed in seeds(0..16) {
        match verify(seed) {
            Ok(accelerated) => {
                in_software += KERNELS_A_PROGRAM;
                on_chip += accelerated;
            }
            Err(report) => {
                println!("{report}");
                failed.push(seed);
            }
        }
    }
    println!("{in_software} kernels agree in software, and {on_chip} of them on the chip");
    assert_eq!(failed, [0; 0], "these seeds fail");
}

#[test]
fn shifting_a_spilled_copy_leaves_the_accumulators_own_value() {
    let kernel = "final int NPE = 2;\nout int a[NPE] = {123456789, -987654321};\na--;\na *= a >>> 7 >> 13;\n";
    let scratch = Scratch::with("k.ubi", kernel);
    scratch.write("chip.toml", "registers = 5\n");
    let [a, b] = [123_456_788i32, -987_654_322].map(|a| a.wrapping_mul((a as u32 >> 20) as i32));
    assert_eq!(
        scratch.jubic(&["sim", "k.ubi", "--chip", "chip.toml"]).printed(),
        format!("v01 = {a} {b}\n")
    );
}

#[test]
fn a_spill_has_room_for_every_pe_that_sends_a_spike() {
    let source = "class Few { public static void main(String[] args) {
        long guard[2], a[2] = {3, -5}, b[2] = {7, 11};
        boolean fired[90];
        short source[2][1] = {{4}, {80}};
        fired[80] = true;
        for (int round = 0; round < 2; round++) {
            #jubi parallelfor (int i = 0; i < 2; i++) if (fired[source[i][0]]) a[i] = a[i] * b[i] / (b[i] - 1);
            #jubi parallelfor (int i = 0; i < 2; i++) guard[i] += a[i] + 1;
        }
        System.out.println(guard[0] + \" \" + guard[1] + \" \" + b[0] + \" \" + b[1]);
    } }";
    let scratch = Scratch::with("few.jubi", source);
    scratch.write("chip.toml", "registers = 4\nshadow_registers = 0\nfreeze_depth = 1\n");
    for level in ["-O0", "-O2"] {
        let run = ["run", "few.jubi", "--mode", "hybrid", "--chip", "chip.toml", level];
        assert_eq!(scratch.jubic(&run).printed(), "8 -8 7 11\n");
    }
}
