//! The splitter's Java prints on a real JVM what `jubic` prints.

use std::path::PathBuf;
use std::process::Command;

use crate::harness::{Outcome, Scratch, cases, expected_output, jubic, read, root, say_skipped};
use crate::random_kernels::KERNELS_A_PROGRAM;
use crate::{generator, pictures};

const JUBIC: &str = concat!("-Djubic=", env!("CARGO_BIN_EXE_jubic"));
const HYBRID: &str = "-Djubi.mode=hybrid";

/// Programs that have been split and compiled, each into a folder of its own.
struct Compiled(Scratch);

impl Compiled {
    /// Takes each program's arguments for `jubic split`. Without a JDK it says so and gives nothing.
    fn of(programs: &[Vec<&str>]) -> Option<Compiled> {
        if Command::new("javac").arg("-version").output().is_err() {
            say_skipped("there is no JDK");
            return None;
        }
        let scratch = Scratch::new();
        let folders: Vec<PathBuf> =
            (0..programs.len()).map(|number| scratch.path(&number.to_string())).collect();
        for (program, folder) in programs.iter().zip(&folders) {
            jubic(&[&["split", "-o", folder.to_str().unwrap()], &program[..]].concat()).printed();
        }
        let tests = root().join("tests/java");
        Outcome::of(
            java().arg(tests.join("CompileEach.java")).arg(tests.join("jade")).args(folders),
        )
        .printed();
        Some(Compiled(scratch))
    }

    /// The source at `path` tells which class to start, and whether it is an agent.
    fn run(&self, number: usize, path: &str, properties: &[&str]) -> Outcome {
        let source = read(path);
        let before_main = source.split("void main(").next().unwrap();
        let last_word_after = |start: &str| {
            let rest = before_main
                .lines()
                .rev()
                .find_map(|line| line.trim_start_matches("public ").strip_prefix(start))?;
            rest.split([' ', ';']).next()
        };
        let class: Vec<&str> =
            ["package ", "class "].into_iter().filter_map(last_word_after).collect();
        let platform = (before_main == source).then_some("jade.core.Agent");
        let classes = self.0.path(&format!("{number}/classes"));
        Outcome::of(
            java()
                .arg("-cp")
                .arg(classes)
                .arg(JUBIC)
                .args(properties)
                .args(platform)
                .arg(class.join(".")),
        )
    }
}

fn java() -> Command {
    let mut java = Command::new("java");
    java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8"]);
    java
}

fn each_alone(paths: &[String]) -> Vec<Vec<&str>> {
    paths.iter().map(|path| vec![path.as_str()]).collect()
}

#[test]
fn the_cases_print_what_is_expected_in_both_forms() {
    let all = [cases("paper"), cases("kernels"), cases("host")].concat();
    let Some(compiled) = Compiled::of(&each_alone(&all)) else { return };
    for (number, case) in all.iter().enumerate() {
        assert_eq!(compiled.run(number, case, &[]).printed(), expected_output(case), "{case}");
        // `resident` launches too often for a process each time.
        if !read(case).contains("#jubi") || case.ends_with("resident.jubi") {
            continue;
        }
        let hybrid = compiled.run(number, case, &[HYBRID]);
        match case.ends_with("objects.jubi") {
            // It launches one kernel with objects of two classes, and `Ubicom` has code for one.
            true => assert!(hybrid.refusal().contains("it was made for a ")),
            false => assert_eq!(hybrid.printed(), expected_output(case), "{case}"),
        }
    }
    let figure = compiled.0.read("0/Example.java");
    assert!(
        figure.contains("class SoftwareBehaviour") && figure.contains("class HardwareBehaviour")
    );
    let without_jubic = compiled.run(0, &all[0], &[HYBRID, "-Djubic=./no-such-jubic"]);
    assert!(without_jubic.refusal().contains("cannot run jubic"));
}

#[test]
fn every_addition_translates_and_properties_override_parameters() {
    let (declarations, paths) =
        ("tests/java/programs/declarations.jubi", "tests/java/programs/paths.jubi");
    let set =
        [declarations, "--set", "Declarations.name=é\\", "--set", "big=-5", "--set", "mark=y"];
    let Some(compiled) = Compiled::of(&[set.to_vec(), vec![paths]]) else { return };
    for mode in ["-Djubi.mode=software", HYBRID] {
        let expected =
            jubic(&[&["run", "--set", "size=9", "--seed", "4"], &set[..]].concat()).printed();
        assert_eq!(
            compiled.run(0, declarations, &[mode, "-Dsize=9", "-Djubi.seed=4"]).printed(),
            expected
        );
        let expected = jubic(&["run", paths, "--set", "share=0.9"]).printed();
        assert_eq!(compiled.run(1, paths, &[mode, "-Dshare=0.9"]).printed(), expected);
    }
}

#[test]
fn the_pruning_network_and_random_kernels_agree_with_the_jvm() {
    let scratch = Scratch::new();
    let paths = (0..4).map(|seed| {
        let name = format!("random{seed}.jubi");
        scratch.write(&name, generator::program(seed, KERNELS_A_PROGRAM));
        scratch.path(&name).to_str().unwrap().to_owned()
    });
    let paths: Vec<String> = paths.collect();
    let mut programs = each_alone(&paths);
    programs.push(vec![
        "examples/pruning.jubi",
        "--set",
        "side=6",
        "--set",
        "synapses=12",
        "--set",
        "steps=1500",
    ]);
    let Some(compiled) = Compiled::of(&programs) else { return };
    for (number, program) in programs.iter().enumerate() {
        let expected = jubic(&[&["run"], &program[..]].concat()).printed();
        assert_eq!(compiled.run(number, program[0], &[]).printed(), expected, "{program:?}");
    }
}

#[test]
fn fields_and_float_functions_agree_with_the_jvm() {
    let program =
        ["examples/mle.jubi", "--set", "side=40", "--set", "agents=600", "--set", "steps=80"];
    let Some(compiled) = Compiled::of(&[program.to_vec()]) else { return };
    let expected = jubic(&[&["run"], &program[..]].concat()).printed();
    assert_eq!(compiled.run(0, program[0], &[]).printed(), expected);
}

#[test]
fn reading_and_drawing_agree_with_the_jvm() {
    let program = "tests/java/programs/drawing.jubi";
    let Some(compiled) = Compiled::of(&[vec![program], vec![pictures::READER]]) else { return };
    let (paths, colours) = pictures::every_form(&compiled.0);
    assert_eq!(compiled.run(1, pictures::READER, &[&format!("-D{paths}")]).printed(), colours);
    assert_eq!(compiled.run(0, program, &[]).printed(), jubic(&["run", program]).printed());
    // Without this, `javac` run in that folder looks in `Picture.java` for a class of no package.
    assert!(compiled.0.read("0/Drawing.java").contains("import jubi.Picture;"));
}

#[test]
fn populations_agree_with_the_jvm() {
    let programs = [
        vec!["tests/cases/populations/lives.jubi"],
        vec!["examples/flocking.jubi", "--set", "birds=60", "--set", "steps=20"],
    ];
    let Some(compiled) = Compiled::of(&programs) else { return };
    let lives = programs[0][0];
    for mode in ["-Djubi.mode=software", HYBRID] {
        assert_eq!(compiled.run(0, lives, &[mode]).printed(), expected_output(lives));
    }
    let expected = jubic(&[&["run"], &programs[1][..]].concat()).printed();
    assert_eq!(compiled.run(1, programs[1][0], &[]).printed(), expected);
}

#[test]
fn a_spiking_network_agrees_with_the_jvm() {
    let program = "tests/spiking/reference.jubi";
    let Some(compiled) = Compiled::of(&[vec![program]]) else { return };
    assert_eq!(compiled.run(0, program, &[]).printed(), jubic(&["run", program]).printed());
}
