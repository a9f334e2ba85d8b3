//! The cycles of `bench/chip`, link included, on the default chip. `docs/speed.md` has the tables.

use crate::harness::{Scratch, files_in, jubic, root};

/// Each program's cycles at `-O0`, which must never rise, and at `-O2`.
const PROGRAMS: [(&str, u64, u64); 14] = [
    ("adler", 713_676, 71_156),
    ("automaton", 1_131_856, 188_892),
    ("crc", 2_999_764, 96_740),
    ("digits", 745_160, 98_192),
    ("fir", 942_051, 119_987),
    ("heat", 1_201_132, 306_544),
    ("hebb", 5_166_464, 163_004),
    ("izhikevich", 1_487_769, 482_752),
    ("leaky", 1_138_848, 670_857),
    ("life", 1_917_604, 359_238),
    ("median", 308_144, 178_596),
    ("roots", 161_296, 79_472),
    ("sigmoid", 336_059, 85_077),
    ("sort", 457_540, 43_064),
];

/// Each kernel's cycles by hand, and at `-O2`.
const BY_HAND: [(&str, u64, u64); 3] =
    [("checksum", 707, 707), ("order", 54, 54), ("synapses", 464, 464)];

/// What a command prints, and the statistics that it writes.
fn measure(args: &[&str]) -> (String, serde_json::Value) {
    let scratch = Scratch::new();
    let path = scratch.path("stats.json");
    let outcome = jubic(&[args, &["--stats", path.to_str().unwrap()]].concat());
    (outcome.printed(), serde_json::from_str(&scratch.read("stats.json")).unwrap())
}

fn cycles(stats: &serde_json::Value) -> u64 {
    ["cycles", "link_cycles"].iter().map(|key| stats["chip"][key].as_u64().unwrap()).sum()
}

#[test]
fn optimising_takes_at_most_a_third_of_the_cycles() {
    assert_eq!(files_in(&root().join("bench/chip"), "jubi").len(), PROGRAMS.len());
    let measured = PROGRAMS.map(|(name, ..)| {
        let path = format!("bench/chip/{name}.jubi");
        let expected = jubic(&["run", &path]).printed();
        let [plain, optimised] = ["-O0", "-O2"].map(|level| {
            let (printed, stats) = measure(&["run", &path, "--mode", "hybrid", level]);
            assert_eq!(printed, expected, "{name} at {level}");
            cycles(&stats)
        });
        (name, plain, optimised)
    });
    assert_eq!(measured, PROGRAMS);
    let gains = measured.iter().map(|&(_, plain, optimised)| plain as f64 / optimised as f64);
    assert!(gains.product::<f64>().powf(1.0 / measured.len() as f64) >= 3.0);
}

#[test]
fn compiled_code_is_no_slower_than_assembly_by_hand() {
    let measured = BY_HAND.map(|(name, ..)| {
        let [by_hand, compiled] = ["asm", "ubi"].map(|extension| {
            let (printed, stats) = measure(&["sim", &format!("bench/chip/{name}.{extension}")]);
            let values = printed.lines().map(|line| line.split_once(" = ").unwrap().1.to_owned());
            (Vec::from_iter(values), stats["chip"]["cycles"].as_u64().unwrap())
        });
        assert_eq!(by_hand.0, compiled.0, "{name}");
        assert!(
            compiled.1 <= by_hand.1,
            "{name} takes {} cycles, and {} by hand",
            compiled.1,
            by_hand.1
        );
        (name, by_hand.1, compiled.1)
    });
    assert_eq!(measured, BY_HAND);
}

#[test]
fn a_step_of_the_pruning_network_is_near_its_memory_floor() {
    const STEPS: u64 = 20_000;
    // A neuron reads a source and a level for each of its 300 synapses. Over these steps, 51% of
    // synapses are plastic and alive; those read and write two `short`s. The bus moves 32 bits a
    // cycle. `jubic profile` counts a little more.
    const FLOOR: u64 = 100 * 300 * (100 * (16 + 8) + 51 * 64) / 100 / 32;
    let steps = format!("steps={STEPS}");
    let run = ["run", "examples/pruning.jubi", "--mode", "hybrid", "--set", "synapses=300"];
    let step = cycles(&measure(&[&run[..], &["--set", &steps]].concat()).1) / STEPS;
    assert!(step <= 120_000 && 2 * step <= 3 * FLOOR, "{step} cycles, for a floor of {FLOOR}");
}

#[test]
fn a_costly_line_gets_one_warning_and_an_ordinary_one_none() {
    let source = "class Slow { public static void main(String[] args) {
        int a[100], b[100]; a[0] = b[0] = 1 << 30;
        #jubi parallelfor (int i = 0; i < 100; i++) {
            a[i] = a[i] / (b[i] | 1) + b[i] / (a[i] | 1);
            b[i] /= 1000;
        } } }";
    let scratch = Scratch::with("slow.jubi", source);
    for command in [&["compile"][..], &["build", "-o", "out"], &["run", "--mode", "hybrid"]] {
        let stderr = scratch.jubic(&[command, &["slow.jubi"]].concat()).expect_status(0).stderr;
        assert_eq!(stderr.matches("warning[").count(), 1, "{stderr}");
        assert!(stderr.contains("warning[J0411]") && stderr.contains("slow.jubi:4:"), "{stderr}");
    }
    for example in files_in(&root().join("examples"), "jubi") {
        let stderr = jubic(&["compile", example.to_str().unwrap()]).stderr;
        let is_for_the_chip = !stderr.contains("error[J0401]");
        assert!(!(is_for_the_chip && stderr.contains("warning[")), "{stderr}");
    }
}
