//! `jubic profile`, against cycles worked out from the chip's manual.

use serde_json::{Value, json};

use crate::harness::{Scratch, read};

const PARTS: [&str; 4] = ["alu_cycles", "memory_cycles", "spike_cycles", "link_cycles"];

/// The statistics that a command writes.
fn statistics(scratch: &Scratch, args: &[&str]) -> Value {
    scratch.jubic(&[args, &["--stats", "stats.json", "--overwrite"]].concat()).expect_status(0);
    scratch.json("stats.json")
}

/// Each line's number, and the parts of its cycles.
fn lines(kernel: &Value) -> Value {
    let lines = kernel["lines"].as_array().unwrap().iter();
    lines.map(|line| json!([line["line"], PARTS.map(|part| &line[part])])).collect()
}

#[test]
fn the_papers_listing_costs_what_the_manual_says() {
    let scratch = Scratch::with("add.asm", read("tests/cases/paper/add.asm"));
    // A row of four PEs takes 1 + 4 × 16 / 32 cycles, and a launch 100 on the link.
    let expected = "\
total   share  ALU  memory  spike bus  link  active  floor  × floor  launches  kernel
  112  100.0%    3       9          0   100    4.0%      -        -         1  add.asm

2.24 µs at 50 MHz, with 24 bytes of the SRAM's 4,096 KiB in use

add.asm: 112 cycles a launch, 24 bytes of SRAM
total  share  ALU  memory  spike bus  link  active        line
  100  89.3%    0       0          0   100       -              (the launch)
    3   2.7%    0       3          0     0    4.0%   add.asm:6  load r1,v01
    3   2.7%    0       3          0     0    4.0%   add.asm:7  load r2,v02
    1   0.9%    1       0          0     0    4.0%   add.asm:8  mova r1
    1   0.9%    1       0          0     0    4.0%   add.asm:9  add r2
    1   0.9%    1       0          0     0    4.0%  add.asm:10  movr r3
    3   2.7%    0       3          0     0    4.0%  add.asm:11  store r3,v03
";
    assert_eq!(scratch.jubic(&["profile", "add.asm"]).printed(), expected);
    scratch.jubic(&["asm", "add.asm", "-o", "add.hw"]).expect_status(0);
    std::fs::remove_file(scratch.path("add.asm")).unwrap();
    let without_source = scratch.jubic(&["profile", "add.hw"]).printed();
    assert_eq!(without_source.replace("add.hw", "add.asm"), expected);
}

#[test]
fn spikes_reductions_and_frozen_pes_are_told_apart() {
    let text = "\
.listen 0,5,0,6,0,7,0
index r0
cmp 25
freezenc
spike 0
rsum s1,r0
unfreeze
sstore s1,0
";
    let profile = &statistics(&Scratch::with("k.asm", text), &["profile", "k.asm"])["profile"];
    // 25 events reach 3 listeners, and the tree over 100 PEs has 7 levels.
    let expected = json!([
        [0, [0, 0, 0, 100]],
        [2, [1, 0, 0, 0]],
        [3, [1, 0, 0, 0]],
        [4, [1, 0, 0, 0]],
        [5, [0, 0, 1 + 25 + 3, 0]],
        [6, [8, 0, 0, 0]],
        [7, [1, 0, 0, 0]],
        [8, [0, 2, 0, 0]],
    ]);
    assert_eq!(lines(&profile["kernels"][0]), expected);
    // All 100 PEs are active for 5 cycles, and 25 for 38.
    assert_eq!(profile["active"], (100.0 * 5.0 + 25.0 * 38.0) / (100.0 * 43.0));
}

#[test]
fn the_floor_counts_each_element_that_is_touched_once_at_its_declared_width() {
    let text = "class Floor {
        public static void main(String[] args) {
            long wide[64]; byte table[8]; short sum[64]; int scratch[64]; boolean odd[64];
            for (int step = 0; step < 3; step++) {
                #jubi parallelfor (int i = 0; i < 64; i++) {
                    scratch[i] = table[i & 3] + table[i & 1];
                    odd[i] = (scratch[i] & 1) == 1;
                    if (i < 16 * step) sum[i] += wide[i] + wide[i];
                }
            }
        }
    }";
    let scratch = Scratch::with("floor.jubi", text);
    for level in ["-O0", "-O2"] {
        let profile = &statistics(&scratch, &["profile", "floor.jubi", level])["profile"];
        // The three launches take the branch in 0, 16 and 32 iterations.
        let traffic = [
            ("odd", 0, 3 * 64),
            ("scratch", 0, 3 * 64 * 32),
            ("sum", 48 * 16, 48 * 16),
            ("table", 3 * 4 * 8, 0),
            ("wide", 48 * 64, 0),
        ];
        let arrays = traffic.map(|(name, read, written)| {
            json!({ "name": name, "bits_read": f64::from(read), "bits_written": f64::from(written) })
        });
        assert_eq!(profile["kernels"][0]["arrays"], json!(arrays));
        assert_eq!(profile["kernels"][0]["floor_launches"], 3);
        assert_eq!(profile["floor_cycles"], 11_040.0 / 32.0);
        let total = profile["cycles"].as_f64().unwrap() + profile["link_cycles"].as_f64().unwrap();
        let error = profile["times_floor"].as_f64().unwrap() - total / 345.0;
        assert!(error.abs() < 1e-9);
    }
}

#[test]
fn a_kernel_by_itself_has_a_floor_and_the_cycles_of_sim() {
    let scratch = Scratch::with("add.ubi", read("tests/cases/paper/add.ubi"));
    let profiled = statistics(&scratch, &["profile", "add.ubi"]);
    assert_eq!(profiled["chip"], statistics(&scratch, &["sim", "add.ubi"])["chip"]);
    // Twelve `int`s on a bus of 32 bits.
    assert_eq!(profiled["profile"]["floor_cycles"], 12.0);
    assert_eq!(profiled["profile"]["kernels"][0]["lines"][1]["text"], "c = a + b;");
}

#[test]
fn lines_and_kernels_add_up_to_the_statistics_of_a_run() {
    let cases = ["kernels/spikes", "kernels/reductions", "agents/ubidules"];
    let programs = cases.map(|name| (format!("tests/cases/{name}.jubi"), &[][..]));
    let pruning =
        ("examples/pruning.jubi".to_owned(), &["--set", "steps=12", "--set", "synapses=4"][..]);
    for (path, settings) in programs.into_iter().chain([pruning]) {
        let scratch = Scratch::with("p.jubi", read(&path));
        for options in [&["-O0"][..], &["--chips", "3"], &[]] {
            let of = |command: &[&str]| {
                statistics(&scratch, &[command, &["p.jubi"], options, settings].concat())
            };
            let (run, profile) =
                (&of(&["run", "--mode", "hybrid"])["chip"], &of(&["profile"])["profile"]);
            let kernels = profile["kernels"].as_array().unwrap();
            let lines = kernels.iter().flat_map(|kernel| kernel["lines"].as_array().unwrap());
            for key in ["cycles", "memory_cycles", "link_cycles", "instructions"] {
                let sum: u64 = lines.clone().map(|line| line[key].as_u64().unwrap()).sum();
                assert_eq!(
                    [&profile[key], &json!(sum)],
                    [&run[key]; 2],
                    "{path} {options:?} {key}"
                );
            }
        }
    }
}

#[test]
fn what_the_program_prints_stays_out_of_the_profile() {
    let scratch = Scratch::with("distance.jubi", read("tests/cases/paper/distance.jubi"));
    let outcome = scratch.jubic(&["profile", "distance.jubi"]).expect_status(0);
    assert_eq!(outcome.stderr, read("tests/cases/paper/distance.expected"));
    assert!(outcome.stdout.starts_with("total"), "{}", outcome.stdout);
}

#[test]
fn a_run_that_is_cut_short_still_shows_where_it_was_busy() {
    let text = "class Spin { public static void main(String[] args) {
        int a[4];
        #jubi parallelfor (int i = 0; i < 4; i++)
            while (a[i] != 1) a[i] += 2;
    } }";
    let outcome = Scratch::with("spin.jubi", text)
        .jubic(&["profile", "spin.jubi", "--max-cycles", "5000"])
        .expect_status(1);
    assert!(outcome.stdout.contains("spin.jubi:4  while (a[i] != 1)"), "{}", outcome.stdout);
    assert!(outcome.stderr.contains("J0520"), "{}", outcome.stderr);
}
