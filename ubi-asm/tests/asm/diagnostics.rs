//! What users are told when their input is wrong.

use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term;
use ubi_asm::{Chip, Diagnostic, assemble};

use crate::SAMPLE;

pub fn render(text: &str, diagnostics: &[Diagnostic]) -> String {
    let mut files = SimpleFiles::new();
    files.add("input", text);
    let render = |diagnostic| term::emit_into_string(&term::Config::default(), &files, diagnostic);
    diagnostics.iter().map(|diagnostic| render(diagnostic).unwrap()).collect()
}

fn refusal(text: &str) -> String {
    render(text, &assemble(0, "input", text, &Chip::default()).unwrap_err())
}

#[test]
fn every_bad_instruction_is_reported() {
    let lines = [
        "laod r1,0",
        "add",
        "add r1 r2",
        "movr 5",
        "add 65536",
        "mova r8",
        "mul r1",
        "again: jump agian",
        "again:",
        "r1:",
        "leave 9",
        "load r1,0[r2]",
        "add LATE",
        ".const LATE = 1 / 0",
        ".cod",
        "smov s1,again",
        "add é",
        "jump again*2",
    ];
    insta::assert_snapshot!(refusal(&lines.join("\n")));
}

#[test]
fn every_bad_variable_is_reported() {
    let lines = [
        "a=\"00000001\"",
        "b=\"123\"",
        "c: i16[2] = 1,2,3",
        "d: int[4]",
        "e: i64[100][100000]",
        "f: i16[101]",
        "g: bool = 2",
        ".listen 0,100,0",
        "load r1,b",
        "load r2,c",
    ];
    insta::assert_snapshot!(refusal(&lines.join("\n")));
}

#[test]
fn every_bad_setting_is_reported() {
    let text = "pes = 5000\nmultiplyer = true\nbus_bits = 48\nregisters = -1\nbarrel_shifter = 1\nclock_mhz = nan\n[sram]\nsize = 4";
    let broken = "pes = = 4";
    let report = |text| render(text, &Chip::from_toml(0, text).unwrap_err());
    insta::assert_snapshot!(report(text) + &report(broken));
}

#[test]
fn large_and_deep_input_is_refused_briefly() {
    let codes = |text: &str, chip: &Chip| -> Vec<String> {
        let errors = assemble(0, "input", text, chip).unwrap_err();
        errors.into_iter().filter_map(|error| error.code).collect()
    };
    let chip = Chip::default();
    assert_eq!(codes(&format!("add {}1", "(-".repeat(50_000)), &chip), ["A0113"]);
    assert_eq!(codes(&"jump nowhere\n".repeat(5_000), &chip).len(), 50);
    assert_eq!(codes(".data\nv: i64[4000000000][4000000000][4000000000]", &chip), ["A0116"]);
    assert_eq!(
        codes(&format!("; {0}\n.file \"{0}\"\n{0}", "x".repeat(300_000)), &chip),
        ["A0120", "A0102"]
    );
    assert_eq!(codes(&"\"\\".repeat(300_000), &chip), ["A0101"]);
    assert_eq!(codes(&format!("add 1{0} ;{0}", "é".repeat(100_000)), &chip), ["A0101"]);
    assert!(codes(SAMPLE, &Chip { listeners: 0, ..chip }).contains(&"A0118".into()));
    assert!(Chip::from_toml(0, &format!("pes = {}", "[".repeat(50_000))).is_err());
}
