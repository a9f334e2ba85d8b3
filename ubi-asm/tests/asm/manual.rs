//! The manual says what the code does. `UPDATE_DOCS=1 cargo test -p ubi-asm` rewrites its tables.

use std::fs;

use ubi_asm::{Chip, Cost, Kind, Op, OpInfo};

use crate::build;

const ASSEMBLY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/assembly.md");
const CHIP: &str = include_str!("../../../docs/chip.md");
const MARKER: &str = "<!-- The rest is generated from ubi-asm/src/isa.rs. -->\n";

fn row(info: &OpInfo) -> String {
    let cycles = match info.cost {
        Cost::Fixed(cycles) => cycles.to_string(),
        Cost::Cell => info.cost.cycles(&Chip::default(), 0).to_string(),
        Cost::Row => "row".into(),
        Cost::Tree => "tree".into(),
        Cost::Each(things) => format!("1 + {things}"),
    };
    let needs = info.unit.map(|unit| format!(" *Needs `{}`.*", unit.key())).unwrap_or_default();
    let meaning = info.meaning.replace('|', r"\|");
    format!("| `{}` | `{:02x}` | {cycles} | {meaning}{needs} |\n", info.syntax(), info.op as u8)
}

fn tables() -> String {
    let mut text = "\n| Operand | What may be written |\n| --- | --- |\n".to_owned();
    let mut kinds: Vec<Kind> = Op::ALL.iter().flat_map(|op| op.info().operands).copied().collect();
    kinds.sort_by_key(|&kind| kind as u8);
    kinds.dedup();
    text.extend(kinds.iter().map(|kind| format!("| `{}` | {} |\n", kind.name(), kind.meaning())));
    for group in Op::ALL.chunk_by(|one, next| one.info().group == next.info().group) {
        text += &format!("\n### {}\n\n", group[0].info().group);
        text += "| Instruction | Opcode | Cycles | Meaning |\n| --- | --- | --- | --- |\n";
        text.extend(group.iter().map(|op| row(op.info())));
    }
    text
}

fn examples<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let found: Vec<_> =
        page.split("```").filter_map(|block| block.strip_prefix(language)).collect();
    assert!(!found.is_empty(), "the page has no {language} example");
    found
}

#[test]
fn the_instruction_tables_are_current() {
    let page = fs::read_to_string(ASSEMBLY).unwrap();
    let (prose, _) = page.split_once(MARKER).unwrap();
    let current = format!("{prose}{MARKER}{}", tables());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(ASSEMBLY, current).unwrap();
    } else {
        assert!(page == current, "run `UPDATE_DOCS=1 cargo test -p ubi-asm`");
    }
}

#[test]
fn the_examples_assemble() {
    let page = fs::read_to_string(ASSEMBLY).unwrap();
    for example in [examples(&page, "asm\n"), examples(CHIP, "asm\n")].concat() {
        build(&Chip::default(), example);
    }
}

#[test]
fn every_key_is_listed_with_its_default() {
    for line in Chip::default().to_toml().lines() {
        let (key, default) = line.split_once(" = ").unwrap();
        assert!(CHIP.contains(&format!("| `{key}` | `{default}` |")), "{line}");
    }
    for example in examples(CHIP, "toml\n") {
        Chip::from_toml(0, example).unwrap();
    }
}
