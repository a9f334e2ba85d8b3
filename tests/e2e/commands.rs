//! The command line's contract: files, options, streams and exit statuses.

use serde_json::Value;

use crate::harness::{Scratch, files_in, jubic, read};

const PARAMS: &str = "class Params {
    @Param static int count = 3;
    @Param static double scale = 0.5;
    public static void main(String[] args) {
        int drawn[count];
        #jubi parallelfor (int i = 0; i < count; i++) drawn[i] = Random.bits(i, 0, 0);
        System.out.println(count * scale);
        System.out.println(drawn[count - 1]);
    }
}";

fn distance() -> Scratch {
    Scratch::with("distance.jubi", read("tests/cases/paper/distance.jubi"))
}

#[test]
fn build_writes_the_papers_whole_flow_and_each_stage_runs() {
    let scratch = distance();
    scratch.jubic(&["build", "distance.jubi", "-o", "out"]).expect_status(0);
    let java = scratch.read("out/Example.java");
    assert!(
        java.contains("class SoftwareBehaviour") && java.contains("class HardwareBehaviour"),
        "{java}"
    );
    for extension in ["ubi", "asm", "hw"] {
        let file = &files_in(&scratch.path("out"), extension)[0];
        let variables = jubic(&["sim", file.to_str().unwrap()]).printed();
        assert_eq!(variables, "v01 = 4 3 1 2\nv02 = 1 2 3 4\nv03 = 3 1 2 2\n", "{extension}");
    }
}

#[test]
fn a_binary_disassembles_to_assembly_that_runs_alike() {
    let scratch = Scratch::with("add.asm", read("tests/cases/paper/add.asm"));
    scratch.jubic(&["asm", "add.asm", "-o", "add.hw"]).expect_status(0);
    scratch.write("again.asm", scratch.jubic(&["disasm", "add.hw"]).printed());
    for file in ["add.hw", "again.asm"] {
        assert!(scratch.jubic(&["sim", file]).printed().ends_with("v03 = 5 5 4 6\n"));
    }
}

#[test]
fn statistics_count_the_papers_listing_as_the_manual_does() {
    let scratch = Scratch::with("add.asm", read("tests/cases/paper/add.asm"));
    scratch.jubic(&["sim", "add.asm", "--stats", "stats.json"]).expect_status(0);
    let chip = &serde_json::from_str::<Value>(&scratch.read("stats.json")).unwrap()["chip"];
    // Four PEs on a 32-bit bus: two loads and a store take 1 + 2 cycles each, and the rest one each.
    assert_eq!([&chip["instructions"], &chip["memory_cycles"], &chip["cycles"]], [6, 9, 12]);
}

#[test]
fn a_hybrid_run_reports_the_chip_on_standard_error_and_in_its_statistics() {
    let scratch = distance();
    let run = scratch
        .jubic(&["run", "distance.jubi", "--mode", "hybrid", "--stats", "stats.json"])
        .expect_status(0);
    assert_eq!(run.stdout, "3 1 2 2\n");
    assert!(
        ["cycles", "50 MHz", "link"].iter().all(|word| run.stderr.contains(word)),
        "{}",
        run.stderr
    );
    let stats: Value = serde_json::from_str(&scratch.read("stats.json")).unwrap();
    assert!(stats["compile_s"].as_f64().unwrap() > 0.0 && stats["run_s"].is_f64());
    let figure = |name: &str| stats["chip"][name].as_u64().unwrap();
    assert!(
        figure("cycles") > figure("memory_cycles")
            && figure("instructions") > 0
            && figure("link_cycles") > 0
    );
}

#[test]
fn parameters_and_the_seed_decide_the_output_and_the_mode_does_not() {
    let scratch = Scratch::with("params.jubi", PARAMS);
    let run =
        |options: &[&str]| scratch.jubic(&[&["run", "params.jubi"], options].concat()).printed();
    assert!(run(&[]).starts_with("1.5\n"));
    assert!(run(&["--set", "count=250", "--set", "scale=2"]).starts_with("500.0\n"));
    assert_ne!(run(&["--seed", "7"]), run(&["--seed", "8"]));
    assert_eq!(run(&["--seed", "7"]), run(&["--seed", "7", "--mode", "hybrid"]));
}

#[test]
fn a_chip_description_changes_the_cycles_and_not_the_result() {
    let scratch = Scratch::with("tables.jubi", read("tests/cases/kernels/tables.jubi"));
    scratch.write("small.toml", "pes = 3\n");
    let run = |options: &[&str]| {
        let run = ["run", "tables.jubi", "--mode", "hybrid", "--stats=stats.json", "--overwrite"];
        scratch.jubic(&[&run[..], options].concat()).printed()
    };
    let instructions = || {
        serde_json::from_str::<Value>(&scratch.read("stats.json")).unwrap()["chip"]["instructions"]
            .as_u64()
            .unwrap()
    };
    let on_default = (run(&[]), instructions());
    assert_eq!(run(&["--chip", "small.toml"]), on_default.0);
    assert!(instructions() > on_default.1, "ten rows take four passes on three PEs");
}

#[test]
fn the_count_of_a_ubi_file_can_come_from_the_command_line() {
    let scratch = Scratch::with("squares.ubi", "int square;\nsquare = pe * pe;\nreturn square;\n");
    assert_eq!(
        scratch.jubic(&["sim", "squares.ubi", "--npe", "5"]).printed(),
        "v01 = 0 1 4 9 16\n"
    );
    assert!(scratch.jubic(&["sim", "squares.ubi"]).refusal().contains("--npe"));
}

#[test]
fn max_cycles_bounds_a_run() {
    let scratch = Scratch::with("spin.asm", ".code\nagain: jump again\n");
    assert!(
        scratch
            .jubic(&["sim", "spin.asm", "--max-cycles", "1000"])
            .refusal()
            .contains("spin.asm:2")
    );
    scratch.write("spin.jubi", "class Spin { public static void main(String[] args) { int a[4];\n#jubi parallelfor (int i = 0; i < 4; i++) while (a[i] != 1) a[i] += 2;\n} }");
    assert!(
        scratch
            .jubic(&["run", "spin.jubi", "--mode", "hybrid", "--max-cycles", "100000"])
            .refusal()
            .contains("--max-cycles")
    );
}

#[test]
fn wrong_usage_has_status_two() {
    let scratch = Scratch::with("params.jubi", PARAMS);
    for args in [
        &["run"][..],
        &["run", "params.jubi", "--mode", "quantum"],
        &["run", "params.jubi", "--set", "cuont=1"],
        &["run", "params.jubi", "--set", "count=many"],
        &["run", "params.jubi", "--threads", "0"],
        &["sim", "params.jubi"],
    ] {
        assert_eq!(scratch.jubic(args).expect_status(2).stdout, "");
    }
}
