//! `jubic new`, shell completions and `--help`.

use std::process::Command;

use crate::harness::{Outcome, Scratch, files_in, jubic, read, result, root};

#[test]
fn a_new_project_runs_as_it_is_told_to() {
    let scratch = Scratch::new();
    let advice = scratch.jubic(&["new", "it's mine"]).expect_status(0).stderr;
    let commands = advice.split_once("Run it with:").unwrap().1.replace("jubic ", "\"$0\" ");
    let mut shell = Command::new("sh");
    shell.current_dir(scratch.path("")).args(["-ec", &commands, env!("CARGO_BIN_EXE_jubic")]);
    // After 100 steps the heat is binomial: 16000 × C(200, 100) / 2²⁰⁰ = 902, give or take rounding.
    assert!((result(&Outcome::of(&mut shell).printed(), "peak") - 902.0).abs() < 20.0);
    assert!(!scratch.read("it's mine/starter.jubi").contains("examples/"));
}

#[test]
fn an_example_brings_its_data_and_replaces_nothing() {
    let scratch = Scratch::with("robots.track", "mine");
    scratch.jubic(&["new", "race", "--example", "robots"]).expect_status(0);
    assert_eq!(scratch.read("race/robots.track"), read("examples/robots.track"));
    let refusal = scratch.jubic(&["new", ".", "--example", "robots"]).expect_status(2).stderr;
    assert!(refusal.contains("robots.track` exists already"), "{refusal}");
    assert!(scratch.read("robots.track") == "mine" && !scratch.path("robots.jubi").exists());
}

#[test]
fn a_misspelt_example_gets_a_suggestion() {
    let scratch = Scratch::new();
    let refusal = |name| scratch.jubic(&["new", "p", "--example", name]).expect_status(2).stderr;
    assert!(refusal("prunning").contains("did you mean `pruning`?"));
    assert!(refusal("zebra").contains("jubic new --list"));
    assert!(!scratch.path("p").exists());
}

#[test]
fn the_list_has_a_line_about_each_example() {
    let list = jubic(&["new", "--list"]).printed();
    assert_eq!(list.lines().count(), files_in(&root().join("examples"), "jubi").len());
    for line in list.lines() {
        let (name, summary) = line.split_once(' ').unwrap();
        assert!(
            summary.trim().len() > 10 && line.len() < 130,
            "{name} needs a short first sentence"
        );
    }
}

#[test]
fn bash_completes_commands_options_and_values() {
    let scratch = Scratch::with("jubic.bash", jubic(&["completions", "bash"]).printed());
    for (words, completed) in [
        ("jubic prof", "profile"),
        ("jubic run --mo", "--mode"),
        ("jubic run --mode hy", "hybrid"),
        ("jubic new p --example prun", "pruning"),
    ] {
        let script = format!(
            "source jubic.bash; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _jubic jubic \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        let mut bash = Command::new("bash");
        let printed =
            Outcome::of(bash.current_dir(scratch.path("")).args(["-c", &script])).printed();
        assert_eq!(printed.trim(), completed);
    }
}

#[test]
fn help_shows_examples() {
    assert!(jubic(&["--help"]).printed().contains("Examples:\n  jubic new"));
    assert!(jubic(&["sim", "-h"]).printed().contains("Examples:\n  jubic sim"));
}
