//! What Verilator's lint, Icarus and Yosys make of the Verilog.

use std::process::Command;

use ubi_asm::{Chip, Op};
use ubichip_rtl::{Design, File, Synthesis, Tool, test_bench};

use crate::planted::faulty_design;
use crate::{chip, design, has, is_full_run, least_chip, load, odd_chip};

const PROGRAM: &str = ".data | v: i16[5] = 1,2,3,4,-5 | total: i32 | .listen 1,4,2,0,2 | .code \
    | load r0,v | mul r0 | xor 1 | storel r0,3 | loadl r1,3 | spike 0 | mark 2 | freezec \
    | store r1,v | swap r1,h2 | unfreeze | smov s1,-3 | smul s1,7 | sstore s1,total";

#[test]
fn the_verilog_names_every_opcode_that_does_anything() {
    let design = design(&Chip::default());
    let modules = design.files.iter().filter(|file| file.name.ends_with(".v"));
    let words =
        modules.flat_map(|file| file.text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let named = Vec::from_iter(words.filter_map(|word| word.strip_prefix("OP_")));
    let absent = Op::ALL.iter().filter(|op| !named.contains(&&*op.info().name.to_uppercase()));
    assert_eq!(Vec::from_iter(absent), [&Op::Nop, &Op::Sync, &Op::Listen]);
}

#[test]
fn lint_finds_nothing() {
    if !has(Tool::Verilator) {
        return;
    }
    let mut chips = vec![
        odd_chip(),
        least_chip(),
        chip("pes = 1, listeners = 1, local_words = 1, shadow_registers = 1"),
        chip("pes = 2, registers = 64, shadow_registers = 64, freeze_depth = 64, call_depth = 64"),
        chip("pes = 3, local_words = 65536, listeners = 16777216, bus_bits = 65536"),
        Chip::default(),
    ];
    if is_full_run() {
        chips.push(chip("pes = 1024, bus_bits = 65536, sram_kib = 1"));
    }
    for design in chips.iter().map(design) {
        let args = ["--lint-only", "-Wall"].into_iter().chain(design.modules());
        let outcome = Tool::Verilator.run(design.unpack(&[]).unwrap().path(), args);
        let printed = outcome.unwrap_or_else(|error| error.to_string());
        assert!(printed.is_empty(), "{:?}\n{printed}", design.chip);
    }
}

/// Whether the test bench passes, and what it prints.
pub fn run_bench(design: &Design, bench: &[File]) -> (bool, String) {
    let folder = design.unpack(bench).unwrap();
    let args = ["-o", "bench", "ubichip_bench.v"].into_iter().chain(design.modules());
    assert_eq!(Tool::Icarus.run(folder.path(), args).unwrap_or_else(|error| error.to_string()), "");
    let output = Command::new("vvp").arg("bench").current_dir(&folder).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn icarus_passes_the_test_bench_unless_the_chip_is_faulty() {
    if !has(Tool::Icarus) {
        return;
    }
    let sound = design(&odd_chip());
    let bench = |text| {
        let (machine, executable) = load(&sound.chip, text);
        test_bench(&executable, machine).unwrap()
    };
    // Two rows take 4 cycles each, five events with two listeners 8, `smul` 16 and `sstore` 2.
    let cases = [(PROGRAM, 43), ("index r0 | cmp 3 | faultz 9", 3), ("rsum s1,7", 4), ("", 0)];
    for (text, cycles) in cases {
        let (passed, printed) = run_bench(&sound, &bench(text));
        assert!(passed && printed.starts_with(&format!("PASS: {cycles} cycles")), "{printed}");
    }
    for (text, cause) in [("xor 1 | xor 1", "1 of 78 words differ"), ("ror s1,0", "did not end")] {
        let (passed, printed) = run_bench(&faulty_design(), &bench(text));
        assert!(!passed && printed.contains(cause), "{printed}");
    }
}

#[test]
fn yosys_finds_no_latch_unless_one_is_planted() {
    if !has(Tool::Yosys) {
        return;
    }
    for chip in [odd_chip(), least_chip()] {
        Synthesis::check(&design(&chip)).unwrap_or_else(|error| panic!("{error}"));
    }
    let mut latched = design(&least_chip());
    for file in &mut latched.files {
        file.text = file.text.replace("default:       carry_out = word[15];", "");
    }
    let refusal = Synthesis::check(&latched).unwrap_err().to_string();
    assert!(refusal.contains("latch"), "{refusal}");
}
