//! Changed files are refused with a diagnostic or understood, within caps on memory and time.
//!
//! `JUBIC_FUZZ=100` tries a hundred times as many, and `JUBIC_FUZZ_SEED` tries other ones.

mod mutate;
pub mod sealed;

use std::fs;
use std::path::Path;

use fastrand::Rng;
use sealed::Checkpoint;

use crate::harness::{OUT_OF_TIME, Outcome, Scratch, cases, files_in, root};

const SECONDS_TO_READ: u32 = 30;
/// A changed program may rightly run for ever.
const SECONDS_TO_RUN: u32 = 2;

/// A file of one kind, and what is done with it.
struct Target<'a> {
    name: &'a str,
    rounds: u64,
    originals: Vec<Vec<u8>>,
    /// It must end, unless it runs a program.
    first: &'a str,
    /// One of these follows if that succeeds.
    then: &'a [&'a str],
}

fn setting(name: &str, otherwise: u64) -> u64 {
    std::env::var(name).map_or(otherwise, |value| value.parse().expect("it is a number"))
}

impl Target<'_> {
    /// Returns the share of the changed files that the first command takes.
    fn fuzz(&self, change: impl Fn(&mut Rng, &[u8]) -> Vec<u8>) -> f64 {
        let rounds = self.rounds * setting("JUBIC_FUZZ", 1);
        let (mut taken, mut faults) = (0, String::new());
        for seed in (0..rounds).map(|round| setting("JUBIC_FUZZ_SEED", 0) << 32 | round) {
            let rng = &mut Rng::with_seed(seed);
            let original = rng.choice(&self.originals).unwrap();
            let changed = change(rng, original);
            let scratch = Scratch::with(self.name, &changed);
            // The released checkpoint waits for this file.
            scratch.write("go", "");
            let mut outcome = self.attempt(&scratch, self.first);
            if outcome.as_ref().is_ok_and(|outcome| outcome.status == Some(0)) {
                taken += 1;
                outcome = rng.choice(self.then).map_or(outcome, |it| self.attempt(&scratch, it));
            }
            if let Err(outcome) = outcome {
                let kept =
                    Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{seed}-{}", self.name));
                fs::write(&kept, changed).unwrap();
                faults += &format!("{}: {outcome:?}\n", kept.display());
            }
        }
        assert!(faults.is_empty(), "{faults}");
        println!("{}: {taken} of {rounds} were taken", self.name);
        taken as f64 / rounds as f64
    }

    /// A fault of ours is an error.
    fn attempt(&self, scratch: &Scratch, command: &str) -> Result<Outcome, Outcome> {
        let runs = command.starts_with("run");
        let args = Vec::from_iter(command.split(' ').chain([self.name]));
        let outcome =
            scratch.jubic_capped(if runs { SECONDS_TO_RUN } else { SECONDS_TO_READ }, &args);
        let is_sound = match outcome.status {
            Some(0) => true,
            Some(1 | 2) => runs || outcome.stderr.contains("error"),
            Some(OUT_OF_TIME) => runs,
            _ => false,
        };
        if is_sound && !outcome.stderr.contains("panicked") { Ok(outcome) } else { Err(outcome) }
    }
}

/// Both outcomes must occur, or the changes are testing little.
#[track_caller]
fn assert_mixed(share_taken: f64) {
    assert!(0.0 < share_taken && share_taken < 1.0, "{share_taken}");
}

fn contents(folders: &[&str], extension: &str) -> Vec<Vec<u8>> {
    let files = folders.iter().flat_map(|folder| files_in(&root().join(folder), extension));
    files.map(|file| fs::read(file).unwrap()).collect()
}

fn routines(extension: &str) -> Vec<Vec<u8>> {
    contents(&["tests/cases/paper", "bench/chip"], extension)
}

const SIM: &str = "sim --max-cycles 100000";

#[test]
fn host_programs() {
    let originals = contents(&["tests/cases/host", "tests/cases/agents"], "jubi");
    let then = &["run", "run", "split -o out"];
    let target = Target { name: "host.jubi", rounds: 25, originals, first: "check", then };
    assert_mixed(target.fuzz(mutate::text));
}

#[test]
fn programs_with_kernels() {
    let originals = contents(&["tests/cases/kernels", "tests/cases/paper"], "jubi");
    let then = &["run", "run --mode hybrid", "build -o out", "compile --emit cuda"];
    let target = Target { name: "kernels.jubi", rounds: 40, originals, first: "check", then };
    assert_mixed(target.fuzz(mutate::text));
}

#[test]
fn kernels_alone() {
    let (originals, then) = (routines("ubi"), &[SIM, "compile -O0", "compile --emit cuda"]);
    let target = Target { name: "kernel.ubi", rounds: 40, originals, first: "check", then };
    assert_mixed(target.fuzz(mutate::text));
}

#[test]
fn assembly() {
    let originals = [routines("asm"), contents(&["ubi-asm/tests/asm"], "asm")].concat();
    let target =
        Target { name: "code.asm", rounds: 60, originals, first: "asm -o out.hw", then: &[SIM] };
    assert_mixed(target.fuzz(mutate::text));
}

#[test]
fn chip_descriptions() {
    let originals = vec![ubi_asm::Chip::default().to_toml().into_bytes()];
    let scratch = Scratch::with("a.ubi", &routines("ubi")[1]);
    let first = &format!("{SIM} {} --chip", scratch.path("a.ubi").display());
    let target = Target { name: "chip.toml", rounds: 30, originals, first, then: &[] };
    assert_mixed(target.fuzz(mutate::text));
}

#[test]
fn binaries() {
    let scratch = Scratch::with("a.asm", &routines("asm")[0]);
    scratch.jubic(&["asm", "a.asm", "-o", "a.hw"]).printed();
    let mut originals = contents(&["ubi-asm/tests/asm"], "hw");
    originals.push(fs::read(scratch.path("a.hw")).unwrap());
    let target = Target { name: "code.hw", rounds: 40, originals, first: "disasm", then: &[SIM] };
    assert!(target.fuzz(mutate::damage) < 0.1);
    assert_mixed(target.fuzz(|rng, it| sealed::binary(it, |body| mutate::numbers(rng, body))));
}

fn checkpoints(name: &str, rounds: u64, originals: Vec<Vec<u8>>) -> Target<'_> {
    Target { name, rounds, originals, first: "run --resume", then: &[] }
}

/// Each is from the start of a short program, so that much of what it holds is run.
fn fresh_checkpoints() -> Vec<Vec<u8>> {
    let programs = [cases("paper").remove(0), "tests/cases/kernels/tables.jubi".into()];
    let take = |program: String| {
        let scratch = Scratch::with("a.jubi", crate::harness::read(&program));
        scratch.jubic(&["run", "a.jubi", "--checkpoint", "ck"]).printed();
        fs::read(scratch.path("ck")).unwrap()
    };
    programs.map(take).into()
}

/// Changes one part of a checkpoint, behind its checksum.
fn within(
    part: fn(&mut Checkpoint) -> &mut Vec<u8>,
    change: fn(&mut Rng, &[u8]) -> Vec<u8>,
) -> impl Fn(&mut Rng, &[u8]) -> Vec<u8> {
    move |rng, clean| {
        let mut checkpoint = Checkpoint::open(clean);
        *part(&mut checkpoint) = change(rng, part(&mut checkpoint));
        checkpoint.seal(0)
    }
}

#[test]
fn checkpoints_and_their_settings() {
    let target = checkpoints("settings.ck", 15, fresh_checkpoints());
    assert!(target.fuzz(mutate::damage) < 0.1);
    assert_mixed(target.fuzz(within(|it| &mut it.settings, mutate::text)));
}

#[test]
fn the_programs_in_checkpoints() {
    let target = checkpoints("program.ck", 25, fresh_checkpoints());
    assert_mixed(target.fuzz(within(|it| &mut it.program, mutate::numbers)));
}

#[test]
fn the_states_in_checkpoints() {
    let target = checkpoints("state.ck", 6, contents(&["tests/cases/checkpoints"], "ck"));
    assert_mixed(target.fuzz(within(|it| &mut it.state, mutate::numbers)));
}
