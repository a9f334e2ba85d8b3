//! A damaged file gets a diagnostic and status 1, and a file as people save it reads like a clean one.

use std::fs;

use fastrand::Rng;

use crate::harness::{Scratch, cases, read};

fn damage(rng: &mut Rng, clean: &[u8]) -> Vec<u8> {
    let mut bytes = clean.to_vec();
    let start = rng.usize(..bytes.len());
    let end = (start + rng.usize(1..12)).min(bytes.len());
    match rng.u8(..5) {
        0 => bytes.truncate(start),
        1 => drop(bytes.drain(start..end)),
        2 => bytes[start] = rng.u8(..),
        3 => bytes[start] = rng.choice(*b"(){}[];,.=<\"'#09a ").unwrap(),
        _ => {
            let at = rng.usize(..bytes.len());
            bytes.splice(at..at, clean[start..end].iter().copied());
        }
    }
    bytes
}

/// Returns how many of the damaged copies are refused. The others happen to be valid.
fn refusals(name: &str, clean: &[u8], command: &[&str], copies: u64) -> u64 {
    let refused = (0..copies).filter(|&seed| {
        let damaged = damage(&mut Rng::with_seed(seed), clean);
        let outcome = Scratch::with(name, &damaged).jubic(&[command, &[name]].concat());
        let explained = outcome.status == Some(1)
            && outcome.stderr.contains("error")
            && !outcome.stderr.contains("panicked");
        assert!(
            explained || outcome.status == Some(0),
            "{outcome:?}\n{}",
            String::from_utf8_lossy(&damaged)
        );
        explained
    });
    refused.count() as u64
}

#[test]
fn damaged_sources_are_refused() {
    for case in cases("kernels") {
        assert!(refusals("damaged.jubi", read(&case).as_bytes(), &["check"], 12) >= 4, "{case}");
    }
    assert!(
        refusals("damaged.ubi", read("tests/cases/paper/add.ubi").as_bytes(), &["compile"], 60)
            >= 30
    );
}

#[test]
fn damaged_assembly_is_refused() {
    assert!(
        refusals("damaged.asm", read("tests/cases/paper/add.asm").as_bytes(), &["sim"], 100) >= 50
    );
}

#[test]
fn damaged_binaries_are_refused() {
    let scratch = Scratch::with("add.asm", read("tests/cases/paper/add.asm"));
    scratch.jubic(&["asm", "add.asm", "-o", "add.hw"]).expect_status(0);
    let binary = fs::read(scratch.path("add.hw")).unwrap();
    assert!(refusals("damaged.hw", &binary, &["sim"], 60) >= 58);
    assert!(refusals("damaged.hw", &binary, &["disasm"], 20) >= 19);
}

#[test]
fn files_that_cannot_be_read_are_named() {
    let scratch = Scratch::with("latin1.jubi", b"// caf\xe9\nclass A {}");
    assert!(scratch.jubic(&["check", "latin1.jubi"]).refusal().contains("UTF-8"));
    assert!(scratch.jubic(&["run", "absent.jubi"]).refusal().contains("absent.jubi"));
}

#[test]
fn a_comment_ends_at_a_lone_carriage_return() {
    let text = format!("; sums\n{}", read("tests/cases/paper/add.asm")).replace('\n', "\r");
    let printed = Scratch::with("add.asm", text).jubic(&["sim", "add.asm"]).printed();
    assert!(printed.ends_with("v03 = 5 5 4 6\n"), "{printed}");
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let as_saved = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    for (command, name) in [("run", "distance.jubi"), ("sim", "add.ubi"), ("sim", "add.asm")] {
        let clean = read(&format!("tests/cases/paper/{name}"));
        let scratch = Scratch::with(name, as_saved(&clean));
        scratch.write("chip.toml", as_saved("pes = 8\n"));
        let printed = scratch.jubic(&[command, name, "--chip", "chip.toml"]).printed();
        assert_eq!(printed, Scratch::with(name, clean).jubic(&[command, name]).printed());
    }
}

#[test]
fn a_fault_from_typing_or_saving_is_named_with_its_line() {
    let scratch = Scratch::with("add.asm", read("tests/cases/paper/add.asm"));
    for (name, text, place, cause) in [
        ("a.ubi", "final int NPE = 4;\rint a[NPE];\r\na = z;", ":3:5", "`z`"),
        ("a.asm", ".code\nadd\u{a0}1", ":2:4", "U+00A0"),
        ("a.asm", ".data\nv=“00030004”", ":2:3", "U+201C"),
        ("a.asm", ".code\nadd −1", ":2:5", "U+2212"),
        ("a.toml", "pes = 4\rbus_bits =\u{a0}16", ":2:11", "U+00A0"),
        ("a.toml", "pes = \"4\"", ":1:1", "without quotation marks"),
        ("a.toml", "PES = 4", ":1:1", "did you mean `pes`?"),
    ] {
        scratch.write(name, text);
        let args = if name == "a.toml" { &["add.asm", "--chip", name][..] } else { &[name] };
        let refusal = scratch.jubic(&[&["sim"], args].concat()).refusal();
        assert!(
            refusal.contains(&format!("{name}{place}")) && refusal.contains(cause),
            "{refusal}"
        );
    }
}
