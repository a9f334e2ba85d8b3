//! Each instruction's meaning, worked out by hand from the manual.

use ubi_asm::Op;
use ubichip_sim::FaultKind;

use crate::{full_chip, load, run};

/// Code for one PE, then its `r0` and the flags that are set. Both start clear.
const WORDS: &[(&str, u16, &str)] = &[
    ("mov r3,7 | mova r3", 7, ""),
    ("mova -1 | movr r2 | mova 0 | mov r0,r2", 0xffff, ""),
    ("smov s1,0x12345678 | mova s1.hi", 0x1234, ""),
    ("smov s1,0x12345678 | mova s1.lo", 0x5678, ""),
    ("mova 9 | save r0,h7 | mova 1 | restore r0,h7", 9, ""),
    ("mova 9 | swap r0,h1 | add 2 | swap r1,h1 | add r1", 11, ""),
    ("test 0x8000 | getc r0", 1, "C"),
    ("test 0x8000 | mova 5 | getnc r0", 0, "C"),
    ("test 0 | getz r0", 1, "Z"),
    ("test 1 | getnz r0", 1, ""),
    ("mova 0x7fff | add 1", 0x8000, ""),
    ("mova 0xffff | add 1", 0, "CZ"),
    ("mova 0xffff | add 1 | mova 5 | addc 0xffff", 5, "C"),
    ("mova 0xffff | add 1 | addc 0xffff", 0, "CZ"),
    ("mova 0xffff | add 2 | mova 0xffff | addc 0", 0, "C"),
    ("mova 3 | sub 5", 0xfffe, "C"),
    ("mova 5 | sub 5", 0, "Z"),
    ("mova 0 | sub 1 | mova 7 | subc 7", 0xffff, "C"),
    ("mova 0 | sub 1 | mova 7 | subc 6", 0, ""),
    ("mova 1 | cmp -1", 1, "C"),
    ("mova 1 | cmps -1", 1, ""),
    ("mova -32768 | cmps 32767", 0x8000, "C"),
    ("mova 4 | cmp 4 | cmpc 4", 4, "Z"),
    ("mova 3 | cmp 4 | cmpc 3", 3, "C"),
    ("mova 3 | cmp 4 | mova 32767 | cmpsc 32767", 0x7fff, "C"),
    ("mova 3 | cmp 4 | mova 0 | cmpsc -1", 0, ""),
    ("test 0x8000 | mova 0b1100 | and 0b0011", 0, "CZ"),
    ("mova 0b1100 | or 0b0110", 0b1110, ""),
    ("mova 0b1100 | xor 0b0110", 0b1010, ""),
    ("mova 0x8001 | shl r0", 2, "C"),
    ("mova 0x8000 | shl r0 | shlc r0", 1, ""),
    ("mova 1 | shr r0", 0, "CZ"),
    ("mova 5 | shr r0 | shrc r0", 0x8001, ""),
    ("mova -5 | sar r0", 0xfffd, "C"),
    ("mova 300 | mul 300", 24464, ""),
    ("mova 0xffff | mulh 0xffff", 0xfffe, ""),
    ("mova -2 | mulhs 3", 0xffff, ""),
    ("mova 3 | mulr 16384", 2, ""),
    ("mova -3 | mulr 16384", 0xffff, ""),
    ("mova 0x0123 | shln 20", 0x1230, ""),
    ("mova 0x8000 | shrn 15", 1, ""),
    ("mova 0x8000 | sarn 14", 0xfffe, ""),
    ("mova 32000 | addsat 1000", 0x7fff, ""),
    ("mova -32000 | subsat 1000", 0x8000, ""),
    ("mov r1,6 | storel r1,5 | mova 2 | loadx r0,3", 6, ""),
    ("mov r1,6 | mova 2 | storex r1,3 | loadl r0,5", 6, ""),
];

/// Code for four PEs whose `r1` is -1, 0, 1 and 2, then each one's `r2`, which starts as 0.
const LANES: &[(&str, [i16; 4])] = &[
    ("store r1,10 | load r2,11", [0, 1, 2, 0]),
    ("test r1 | freezec | mov r2,1", [0, 1, 1, 1]),
    ("test r1 | freezenc | mov r2,1", [1, 0, 0, 0]),
    ("test r1 | freezez | mov r2,1 | else | mov r2,2", [1, 2, 1, 1]),
    ("test r1 | freezenz | unfreeze | mov r2,1", [1, 1, 1, 1]),
    ("test r1 | freezec | freezez | else | mov r2,1", [0, 1, 0, 0]),
    ("test r1 | freezez | test 0x8000 | unfreeze | getc r2", [1, 0, 1, 1]),
    ("test r1 | freezec | store r1,10 | unfreeze | load r2,10", [0, 0, 1, 2]),
    ("test r1 | enter | leavec 1 | leavez 1 | mov r2,1", [0, 0, 1, 1]),
    ("test r1 | enter | leavenc 1 | mov r2,1", [1, 0, 0, 0]),
    ("test r1 | enter | leavenz 1 | mov r2,1", [0, 1, 0, 0]),
    ("test r1 | enter | freezez | leave 2 | else | unfreeze | mov r2,1", [0, 1, 0, 0]),
    ("test r1 | enter | freezez | leave 2 | unfreeze | unfreeze | mov r2,1", [1, 1, 1, 1]),
    ("mov r2,7 | test r1 | freezez | getactive r2", [1, 0, 1, 1]),
    ("test r1 | freezec | setactive r1 | mov r2,1", [1, 0, 1, 1]),
    ("enter | leave 1 | use 3 | mov r2,1", [1, 1, 1, 0]),
    (
        "index r3 | enter | again: test r3 | leavez 1 | jnone out | mova r2 | add 5 | movr r2 | mova r3 | sub 1 | movr r3 | jump again | out:",
        [0, 5, 10, 15],
    ),
    ("jany over | mov r2,1 | over: nop", [0; 4]),
    ("call set | halt | set: haltf | mov r2,3 | ret | mov r2,4", [3; 4]),
    (
        ".listen 13,0,5 | .listen 11,2,5 | test r1 | freezez | spike 10 | unfreeze | mark 5 | getc r2",
        [1, 0, 0, 0],
    ),
    (".listen 7,1,0 | .listen 7,3,0 | sspike 7 | mark 0 | takemark 0 | getz r2", [1, 0, 1, 0]),
    (".listen 7,1,0 | sspike 7 | takemark 0 | mark 0 | getc r2", [0; 4]),
    (
        ".listen 7,1,0 | .listen 7,2,1 | sspike 7 | sync | listen | unmark 1 | mark 0 | getc r0 | mark 1 | addc 0 | movr r2",
        [0, 0, 1, 0],
    ),
];

/// Code for the same four PEs, then `s0`, which starts as -8.
const SEQUENCER: &[(&str, i32)] = &[
    ("smov s1,3 | sadd s0,s1", -5),
    ("ssub s0,3", -11),
    ("smul s0,-100000", 800_000),
    ("sand s0,0xff", 0xf8),
    ("sor s0,3", -5),
    ("sxor s0,-1", 7),
    ("sshl s0,33", -16),
    ("sshr s0,28", 15),
    ("ssar s0,2", -2),
    ("slt s0,1", 1),
    ("sltu s0,1", 0),
    ("smin s0,1", -8),
    ("smax s0,1", 1),
    ("use 5000 | sused s0", 100),
    ("sstore s0,9 | sload s0,9", 65528),
    ("sstoreh s0,9 | sloads s0,9", -1),
    ("store r1,0 | smov s1,1 | sloadh s0,2[s1]", 0x2_fff8),
    ("jz s0,end | jpos s0,end | smov s0,1 | jnz s0,end | smov s0,2 | end:", 1),
    ("smov s1,5 | again: sadd s0,10 | loop s1,again", 42),
    ("rsum s0,r1", 65538),
    ("rsums s0,r1", 2),
    ("rmin s0,r1", 0),
    ("rmins s0,r1", -1),
    ("rmax s0,r1", 65535),
    ("rmaxs s0,r1", 2),
    ("setactive r1 | rand s0,r1", 0),
    ("test r1 | freezec | ror s0,r1", 3),
    ("rxor s0,r1", 0xfffc),
    ("test r1 | freezec | freezez | rfirst s0,r1", 1),
    ("enter | leave 1 | rand s0,r1", 65535),
    ("enter | leave 1 | rmaxs s0,r1", -32768),
];

/// Code for the same four PEs, then the PE that raises fault 9.
const FAULTS: &[(&str, u32)] = &[
    ("enter | leave 1 | fault 1 | unfreeze | fault 9", 0),
    ("mova 0 | cmps r1 | faultc 9", 2),
    ("test r1 | faultnc 9", 1),
    ("mova r1 | cmp 2 | faultz 9", 3),
    ("mova r1 | cmp -1 | faultnz 9", 1),
];

const FOUR_PES: &str = ".pes 4 | index r0 | sub 1 | movr r1 | smov s0,-8";

#[test]
fn words_and_flags() {
    for &(code, r0, flags) in WORDS {
        let machine = run(&full_chip(), &format!(".pes 1 | {code} | getc r6 | getz r7"));
        let flag = |name: &str, register| name.repeat(machine.register(0, register).into());
        assert_eq!(
            (machine.register(0, 0), &*(flag("C", 6) + &flag("Z", 7))),
            (r0, flags),
            "{code}"
        );
    }
}

#[test]
fn freezes_control_and_spikes() {
    for &(code, r2) in LANES {
        let machine = run(&full_chip(), &format!("{FOUR_PES} | {code}"));
        assert_eq!([0, 1, 2, 3].map(|pe| machine.register(pe, 2) as i16), r2, "{code}");
    }
}

#[test]
fn sequencer_and_reductions() {
    for &(code, s0) in SEQUENCER {
        let machine = run(&full_chip(), &format!("{FOUR_PES} | {code}"));
        assert_eq!(machine.sequencer(0) as i32, s0, "{code}");
    }
}

#[test]
fn raised_faults() {
    for &(code, pe) in FAULTS {
        let (mut machine, executable) = load(&full_chip(), &format!("{FOUR_PES} | {code}"));
        let fault = machine.launch(&executable).unwrap_err();
        assert_eq!((fault.kind, fault.pe), (FaultKind::Raised { code: 9 }, Some(pe)), "{code}");
    }
}

#[test]
fn every_instruction_has_a_case() {
    let cases = (WORDS.iter().map(|case| case.0).chain(LANES.iter().map(|case| case.0)))
        .chain(SEQUENCER.iter().map(|case| case.0).chain(FAULTS.iter().map(|case| case.0)));
    let used: Vec<Op> = cases.flat_map(str::split_whitespace).filter_map(Op::from_name).collect();
    let missing: Vec<_> = Op::ALL.iter().filter(|op| !used.contains(op)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
