//! `--checkpoint` and `--resume`, with real signals.

use std::fs::{self, File};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::harness::{Scratch, files_in, read, root};

/// It prints and logs each step, and cannot end until the file `go` says so.
const GATED: &str = r#"
class Gated {
    public static void main(String[] args) throws Exception {
        int a[50];
        for (int step = 0; step < 40; step++) {
            #jubi parallelfor (int i = 0; i < 50; i++) a[i] += Random.below(9, i, step, 0);
            System.out.println("step " + step + ": " + a[step]);
            Output.append("log.csv", step + "," + a[7] + "\n");
            while (step % 10 == 9 && Input.file("go").text().length() <= step / 10) {}
        }
    }
}"#;

const BRIEF: &str =
    "class Brief { public static void main(String[] a) { Output.text(\"f\", \"x\"); } }";

/// Ends the process if the test fails first.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Runs `jubic … >> stdout` until it has printed this step, and signals it.
fn stop_at(scratch: &Scratch, step: u32, signal: i32, args: &[&str]) -> Option<i32> {
    scratch.write("go", "x".repeat(step as usize / 10));
    let stdout = File::options().create(true).append(true).open(scratch.path("stdout")).unwrap();
    let child = scratch.command(args).stdout(stdout).stderr(Stdio::null()).spawn().unwrap();
    let (mut running, start) = (Running(child), Instant::now());
    while !scratch.read("stdout").contains(&format!("step {step}:")) {
        assert!(running.0.try_wait().unwrap().is_none() && start.elapsed().as_secs() < 120);
        std::thread::sleep(Duration::from_millis(5));
    }
    // SAFETY: the process is this test's child, and has not been waited for.
    unsafe { libc::kill(running.0.id() as i32, signal) };
    running.0.wait().unwrap().code()
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_that_is_stopped_and_killed_ends_as_an_unbroken_one() {
    let scratch = Scratch::with("g.jubi", GATED);
    scratch.write("go", "xxxx");
    let whole = scratch.jubic(&["run", "g.jubi", "--seed", "5", "--out", "whole"]).printed();

    let first = ["run", "g.jubi", "--seed", "5", "--out", "out", "--checkpoint", "ck"];
    assert_eq!(stop_at(&scratch, 9, libc::SIGINT, &first), Some(130));
    fs::remove_file(scratch.path("g.jubi")).unwrap();
    let resume = ["run", "--resume", "ck", "--mode", "hybrid", "--threads", "1"];
    assert_eq!(stop_at(&scratch, 19, libc::SIGKILL, &resume), None);
    assert_eq!(stop_at(&scratch, 29, libc::SIGTERM, &resume), Some(143));
    assert!(whole.starts_with(&scratch.read("stdout")), "{}", scratch.read("stdout"));

    scratch.write("go", "xxxx");
    let last = scratch.jubic(&resume[..3]);
    assert!(last.stderr.contains("chip:"), "the mode is kept: {}", last.stderr);
    assert_eq!(scratch.read("stdout") + &last.printed(), whole);
    assert_eq!(scratch.read("out/log.csv"), scratch.read("whole/log.csv"));
}

/// Each has the format that it is named for, and is never written again.
#[test]
fn released_checkpoints_resume() {
    for file in files_in(&root().join("tests/cases/checkpoints"), "ck") {
        let scratch = Scratch::with("ck", fs::read(&file).unwrap());
        scratch.write("go", "");
        let expected = fs::read_to_string(file.with_extension("rest")).unwrap();
        for mode in ["software", "hybrid"] {
            let args = ["run", "--resume", "ck", "--checkpoint", mode, "--mode", mode];
            assert_eq!(scratch.jubic(&args).printed(), expected);
        }
    }
}

/// A released checkpoint may call any of these.
#[test]
fn released_natives_are_still_declared() {
    for line in read("tests/cases/checkpoints/natives.txt").lines() {
        let (file, declaration) = line.split_once(": ").unwrap();
        let text = baf_runtime::LIBRARY.iter().find(|(path, _)| *path == file).map(|it| it.1);
        assert!(text.is_some_and(|text| text.contains(declaration)), "{line}");
    }
}

#[test]
fn a_damaged_file_is_refused_and_left_alone() {
    let scratch = Scratch::with("b.jubi", BRIEF);
    scratch.jubic(&["run", "b.jubi", "--checkpoint", "ck"]).printed();
    let whole = fs::read(scratch.path("ck")).unwrap();
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 2], &whole[at + 1..]].concat();
    let cases = [
        (Vec::new(), "not a checkpoint"),
        (BRIEF.into(), "not a checkpoint"),
        (whole[..10].to_vec(), "cut short"),
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        ([&whole[..], b"\n"].concat(), "added to"),
        (flipped(whole.len() / 2), "checksum"),
        (flipped(8), "use a newer one"),
    ];
    for (bytes, expected) in cases {
        scratch.write("bad", &bytes);
        let refusal = scratch.jubic(&["run", "--resume", "bad"]).refusal();
        assert!(refusal.contains(expected), "{refusal}");
        assert_eq!(fs::read(scratch.path("bad")).unwrap(), bytes);
    }
}

#[test]
fn nothing_else_is_overwritten() {
    let scratch = Scratch::with("b.jubi", BRIEF);
    let refusal =
        scratch.jubic(&["run", "b.jubi", "--checkpoint", "b.jubi"]).expect_status(2).stderr;
    assert!(refusal.contains("is an input"), "{refusal}");
    assert_eq!(scratch.read("b.jubi"), BRIEF);

    let start = ["run", "b.jubi", "--checkpoint", "ck", "--out", "out"];
    scratch.jubic(&start).printed();
    let first = fs::read(scratch.path("ck")).unwrap();
    assert!(scratch.jubic(&start).refusal().contains("`ck` exists already"));
    assert_eq!(fs::read(scratch.path("ck")).unwrap(), first);

    fs::rename(scratch.path("out"), scratch.path("moved")).unwrap();
    fs::create_dir(scratch.path("out")).unwrap();
    let refusal = scratch.jubic(&["run", "--resume", "ck"]).expect_status(2).stderr;
    assert!(refusal.contains("say where with `--out`") && !scratch.path("out/f").exists());
    scratch.jubic(&["run", "--resume", "ck", "--out", "moved"]).printed();
    scratch.jubic(&["run", "--resume", "ck", "--seed", "1"]).expect_status(2);
}
