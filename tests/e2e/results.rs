//! Results never replace others unasked, and nothing replaces an input.

use std::fs;

use crate::harness::{Scratch, read};

const WRITER: &str = r#"
    class Writer {
        @Param static String from = "", note = "first";
        public static void main(String[] args) throws Exception {
            if (!from.isEmpty()) Input.file(from);
            System.out.println("ran");
            Output.text("runs/note.txt", note);
        }
    }"#;

fn with_case(name: &str) -> Scratch {
    Scratch::with(name, read(&format!("tests/cases/paper/{name}")))
}

#[track_caller]
fn assert_refused_early(scratch: &Scratch, args: &[&str], named: &str) {
    let outcome = scratch.jubic(args).expect_status(1);
    assert!(
        outcome.stderr.contains(named) && outcome.stderr.contains("--overwrite"),
        "{outcome:?}"
    );
    assert_eq!(outcome.stdout, "");
}

#[test]
fn a_folder_with_results_is_refused_until_overwriting_is_allowed() {
    let scratch = Scratch::with("w.jubi", WRITER);
    fs::create_dir(scratch.path("out")).unwrap();
    scratch.jubic(&["run", "w.jubi", "--out", "out", "--stats", "out/stats.json"]).printed();
    for command in ["run", "profile"] {
        assert_refused_early(&scratch, &[command, "w.jubi", "--out", "out"], "`out` holds");
    }
    assert_eq!(scratch.read("out/runs/note.txt"), "first");

    scratch.jubic(&["run", "w.jubi", "--set=note=second", "--out", "out", "--overwrite"]).printed();
    assert_eq!(scratch.read("out/runs/note.txt"), "second");
    assert!(scratch.json("out/stats.json")["run_s"].is_number());
}

#[test]
fn a_folder_that_another_run_holds_is_refused() {
    let scratch = Scratch::with("w.jubi", WRITER);
    fs::create_dir(scratch.path("out")).unwrap();
    let folder = fs::File::open(scratch.path("out")).unwrap();
    folder.lock().unwrap();
    assert_refused_early(&scratch, &["run", "w.jubi", "--out", "out"], "another run");
}

#[test]
fn each_option_that_names_a_file_leaves_one_that_is_there() {
    let scratch = with_case("add.ubi");
    scratch.write("w.jubi", WRITER);
    for command in [
        &["run", "w.jubi", "--stats", "explore.csv"][..],
        &["run", "w.jubi", "--trace", "explore.csv"],
        &["sim", "add.ubi", "--stats", "explore.csv"],
        &["sim", "add.ubi", "--vcd", "explore.csv"],
        &["profile", "add.ubi", "--stats", "explore.csv"],
        &["explore", "add.ubi", "--vary", "pes=4,8", "--out", "."],
    ] {
        scratch.write("explore.csv", "mine");
        assert_refused_early(&scratch, command, "explore.csv` exists already");
        assert_eq!(scratch.read("explore.csv"), "mine");
        scratch.jubic(&[command, &["--overwrite"]].concat()).expect_status(0);
        assert_ne!(scratch.read("explore.csv"), "mine", "{command:?}");
    }
}

#[test]
fn an_empty_file_or_a_stream_holds_no_results() {
    let scratch = with_case("add.asm");
    scratch.write("made", "");
    scratch.jubic(&["sim", "add.asm", "--stats", "made"]).printed();
    assert!(scratch.json("made")["chip"]["cycles"].is_number());
    assert!(
        scratch.jubic(&["sim", "add.asm", "--stats", "/dev/stdout"]).printed().contains("run_s")
    );
}

#[test]
fn two_options_cannot_share_a_file() {
    let both = ["sim", "add.asm", "--stats", "same", "--vcd", "./same", "--overwrite"];
    assert!(with_case("add.asm").jubic(&both).expect_status(2).stderr.contains("two options"));
}

#[test]
fn a_build_replaces_its_own_files_but_not_an_edited_one() {
    let scratch = with_case("add.ubi");
    let build = ["build", "add.ubi", "-o", "out"];
    scratch.jubic(&[&build[..], &["-O0"]].concat()).expect_status(0);
    let plain = scratch.read("out/add.asm");
    scratch.jubic(&build).expect_status(0);
    assert_ne!(scratch.read("out/add.asm"), plain);

    let (edited, binary) = (plain + "; tuned\n", fs::read(scratch.path("out/add.hw")).unwrap());
    scratch.write("out/add.asm", &edited);
    assert_refused_early(&scratch, &[&build[..], &["-O0"]].concat(), "add.asm` has been edited");
    assert_eq!(scratch.read("out/add.asm"), edited);
    assert_eq!(fs::read(scratch.path("out/add.hw")).unwrap(), binary);

    scratch.jubic(&["asm", "out/add.asm", "-o", "out/add.hw"]).expect_status(0);
    assert_refused_early(&scratch, &["asm", "out/add.asm", "-o", "add.ubi"], "add.ubi");
    scratch.jubic(&[&build[..], &["--overwrite"]].concat()).expect_status(0);
    assert_ne!(scratch.read("out/add.asm"), edited);
}

#[test]
fn an_input_is_not_replaced_even_when_overwriting() {
    let source = read("tests/cases/kernels/whole_array.jubi");
    let scratch = Scratch::with("WholeArray.java", &source);
    scratch.jubic(&["split", "WholeArray.java", "-o", ".", "--overwrite"]).expect_status(2);
    assert_eq!(scratch.read("WholeArray.java"), source);

    scratch.write("w.jubi", WRITER);
    scratch.jubic(&["run", "w.jubi", "--out", "out"]).printed();
    let reading = ["--set=from=out/runs/note.txt", "--set=note=second", "--overwrite"];
    let refusal = scratch.jubic(&[&["run", "w.jubi", "--out", "out"], &reading[..]].concat());
    assert!(refusal.refusal().contains("it is an input"));
    assert_eq!(scratch.read("out/runs/note.txt"), "first");
}
