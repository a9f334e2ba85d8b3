//! `jubic rtl` and `jubic verify --rtl`. With `JUBIC_FULL_RTL` set, the lock step is at full size.

use std::process::Command;

use ubichip_rtl::Tool;

use crate::harness::{Outcome, Scratch, cases, jubic, read, say_skipped};

/// Verilator builds this in a few seconds, and the default chip in twenty.
const SMALL: &str = "pes = 6\nsram_kib = 1024\nlisteners = 4096\n";

fn has(tool: Tool) -> bool {
    tool.command().map_err(say_skipped).is_ok()
}

fn is_full_run() -> bool {
    std::env::var_os("JUBIC_FULL_RTL").is_some()
}

/// The lock step must have compared every cycle that a plain run counts.
fn assert_lock_step(program: &[&str]) {
    let scratch = Scratch::with("chip.toml", if is_full_run() { "" } else { SMALL });
    let [chip, stats] =
        ["chip.toml", "stats.json"].map(|it| scratch.path(it).display().to_string());
    let program = [program, &["--chip", &chip]].concat();
    jubic(&[&["run", "--mode", "hybrid", "--stats", &stats], &program[..]].concat()).printed();
    let cycles = &scratch.json("stats.json")["chip"]["cycles"];
    let report = jubic(&[&["verify", "--rtl"], &program[..]].concat()).printed();
    let verdict = report.lines().next().unwrap();
    println!("{}: {verdict}", program[0]);
    let expected = match cycles.as_u64().unwrap() {
        0 => "rtl: nothing ran on the chip".to_owned(),
        cycles => format!("rtl: {cycles} cycles agree"),
    };
    assert!(verdict.replace(',', "").starts_with(&expected), "{report}");
}

#[test]
fn the_kernel_cases_the_pruning_network_and_a_robot_race_keep_in_lock_step() {
    if !has(Tool::Verilator) {
        return;
    }
    [cases("paper"), cases("kernels")].concat().iter().for_each(|case| assert_lock_step(&[case]));
    assert_lock_step(&["tests/cases/agents/ubidules.jubi"]);
    let [steps, robots, ticks] = match is_full_run() {
        true => ["steps=100", "robots=16", "ticks=600"],
        false => ["steps=10", "robots=3", "ticks=5"],
    };
    assert_lock_step(&["examples/pruning.jubi", "--set", steps]);
    let race = ["--set", "generations=1", "--set", robots, "--set", ticks];
    assert_lock_step(&[&["examples/robots.jubi"], &race[..]].concat());
}

#[test]
fn a_routine_keeps_in_lock_step_through_its_faults() {
    if !has(Tool::Verilator) {
        return;
    }
    let scratch = Scratch::with("add.asm", read("tests/cases/paper/add.asm"));
    scratch.write("chip.toml", SMALL);
    scratch.jubic(&["asm", "add.asm", "--chip", "chip.toml", "-o", "add.hw"]).expect_status(0);
    assert_eq!(
        scratch.jubic(&["verify", "add.hw", "--rtl"]).printed(),
        "rtl: 12 cycles agree with the simulator, in 1 launch of 6 instructions with 5 of the 112 opcodes\n"
    );
    scratch.write(
        "k.ubi",
        "final int NPE = 4;\nint a[NPE] = {1,2,3,0};\na = 6 / a;\na = 1 / (a - 3);",
    );
    let outcome =
        scratch.jubic(&["verify", "k.ubi", "--rtl", "--chip", "chip.toml"]).expect_status(1);
    assert!(outcome.stdout.contains("cycles agree"), "{outcome:?}");
    assert!(outcome.stderr.contains("division by zero in iteration 1"), "{outcome:?}");
}

#[test]
fn icarus_runs_the_test_bench_of_a_binary() {
    let scratch = Scratch::with("add.asm", read("tests/cases/paper/add.asm"));
    scratch.write("chip.toml", "pes = 7\nsram_kib = 1\nbus_bits = 16");
    scratch.jubic(&["asm", "add.asm", "--chip", "chip.toml", "-o", "add.hw"]).expect_status(0);
    scratch.jubic(&["rtl", "add.hw", "-o", "v"]).expect_status(0);
    assert!(scratch.read("v/ubichip_config.vh").contains("`define CHIP_PES              7\n"));
    // The sums are 5, 5, 4 and 6, after two variables of four words.
    let sums = "00000008_0005\n00000009_0005\n0000000a_0004\n0000000b_0006\n";
    assert!(scratch.read("v/expected.hex").contains(sums));
    if has(Tool::Icarus) {
        let mut shell = Command::new("sh");
        shell.args(["-c", "iverilog -o bench *.v && vvp bench"]).current_dir(scratch.path("v"));
        assert!(Outcome::of(&mut shell).printed().starts_with("PASS: 18 cycles"));
    }
}

#[test]
fn synthesis_reports_what_the_chip_is_made_of() {
    if !has(Tool::Yosys) {
        return;
    }
    let chip = "pes = 2\nmultiplier = true\nlisteners = 0\nsram_kib = 8";
    let report =
        Scratch::with("c.toml", chip).jubic(&["rtl", "--synth", "--chip", "c.toml"]).printed();
    // The code's 4,096 words of up to 64 bits take 15 blocks, and each bank of 4 KiB takes two.
    assert!(
        report.contains("block RAMs of 18 kbit: 19, with the SRAM\nmultipliers: 2\n"),
        "{report}"
    );
    assert_eq!(report.contains("MHz"), Tool::Nextpnr.command().is_ok(), "{report}");
}

#[test]
fn a_missing_tool_is_named_with_its_install_command() {
    let scratch = Scratch::with("k.asm", "nop");
    let without_tools = |args: &[&str]| {
        let mut jubic = Command::new(env!("CARGO_BIN_EXE_jubic"));
        Outcome::of(jubic.args(args).current_dir(scratch.path("")).env("PATH", ""))
    };
    let refusal = without_tools(&["verify", "k.asm", "--rtl"]).refusal();
    assert!(refusal.contains("apt-get install verilator"), "{refusal}");
    let refusal = without_tools(&["rtl", "--synth"]).refusal();
    assert!(refusal.contains("apt-get install yosys"), "{refusal}");
    without_tools(&["rtl", "k.asm", "-o", "v"]).expect_status(0);
}

#[test]
fn what_the_verilog_cannot_do_is_refused() {
    let scratch = Scratch::with("loop.asm", "again: jump again");
    scratch.write("far.asm", ".listen 4000000000,0,0");
    let cases: [(&[&str], i32, &str); 5] = [
        (&["verify", "p.jubi", "--rtl", "--chips", "2"], 2, "the Verilog is one chip"),
        (&["rtl", "p.jubi", "-o", "v"], 2, "`jubic build` makes those"),
        (&["rtl"], 2, "--output"),
        (&["rtl", "loop.asm", "-o", "v", "--max-cycles", "99"], 1, "passed its cycle limit"),
        (&["rtl", "far.asm", "-o", "v"], 1, "needs 4000000001 sources of spikes"),
    ];
    for (args, status, cause) in cases {
        let refusal = scratch.jubic(args).expect_status(status).stderr;
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(!scratch.path("v").exists());
}
