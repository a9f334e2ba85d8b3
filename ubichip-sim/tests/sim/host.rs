//! What the host sees: results, cycles, faults and residency.

use ubi_asm::{Chip, Image, Shape, Type};
use ubichip_sim::{Counters, Executable, FaultKind, Listener, ListenerTable, Machine};

use crate::{build, full_chip, load, run};

const PAPER: &str = include_str!("../../../tests/cases/paper/add.asm");

#[test]
fn the_papers_listing_adds() {
    let (mut machine, executable) = load(&Chip::default(), PAPER);
    machine.launch(&executable).unwrap();
    assert_eq!(machine.show(&executable), "v01 = 4 3 1 2\nv02 = 1 2 3 4\nv03 = 5 5 4 6\n");
    let counters =
        Counters { cycles: 12, instructions: 6, memory_cycles: 9, link_cycles: 100, launches: 1 };
    assert_eq!(machine.counters(), counters);
}

#[test]
fn a_version_1_binary_still_runs() {
    let image =
        Image::from_bytes(include_bytes!("../../../ubi-asm/tests/asm/version1.hw")).unwrap();
    let (mut machine, executable) = (Machine::new(image.chip()), Executable::new(image));
    machine.initialise(&executable);
    machine.launch(&executable).unwrap();
    let expected = "heard = false true false\nsquares = 9 90000 4294836225\ntotal = -2\n";
    assert!(machine.show(&executable).ends_with(expected), "{}", machine.show(&executable));
}

#[test]
fn cycles_follow_the_manual() {
    let chip = |pes, bus_bits| Chip { pes, bus_bits, ..Chip::default() };
    for (chip, code, cycles, memory_cycles) in [
        (chip(100, 32), "load r0,0 | add r0 | halt", 53, 51),
        (chip(100, 128), "store r0,1", 14, 14),
        (chip(100, 32), "use 5 | load r0,0 | use 0 | load r0,0", 7, 5),
        (chip(100, 32), "sload s0,0 | smul s0,3", 18, 2),
        (chip(100, 32), "use 2 | rsum s0,r0", 9, 0),
        (chip(128, 32), "rmax s0,r0", 8, 0),
        (chip(1, 32), "rmax s0,r0", 1, 0),
        (chip(3, 32), ".listen 1,0,0 | .listen 1,2,0 | .listen 3,0,0 | spike 0 | unmark 4", 11, 0),
    ] {
        let counters = run(&chip, code).counters();
        assert_eq!((counters.cycles, counters.memory_cycles), (cycles, memory_cycles), "{code}");
    }
}

#[test]
fn the_widest_sum_loses_no_carry() {
    let machine = run(&Chip { pes: 4096, ..Chip::default() }, "rsum s0,0xffff | rsums s1,0x8000");
    assert_eq!((machine.sequencer(0), machine.sequencer(1) as i32), (4096 * 65535, -4096 * 32768));
}

#[test]
fn misuse_is_a_fault() {
    for (code, kind, pe) in [
        ("load r0,2097100", FaultKind::OutsideSram { address: 1 << 21 }, Some(52)),
        ("store r0,-1", FaultKind::OutsideSram { address: u32::MAX }, Some(0)),
        ("sload s0,2097152", FaultKind::OutsideSram { address: 1 << 21 }, None),
        ("index r0 | loadx r1,3", FaultKind::OutsideLocalMemory { address: 16 }, Some(13)),
        ("mark 1312", FaultKind::OutsideMarks { row: 1312 }, Some(0)),
        ("again: enter | jump again", FaultKind::FreezeOverflow, None),
        ("else", FaultKind::FreezeUnderflow, None),
        ("enter | leave 2", FaultKind::FreezeUnderflow, None),
        ("again: call again", FaultKind::CallOverflow, None),
        ("ret", FaultKind::CallUnderflow, None),
        ("again: jump again", FaultKind::CycleLimit, None),
    ] {
        let (mut machine, executable) = load(&full_chip(), code);
        machine.set_cycle_limit(1000);
        let fault = machine.launch(&executable).unwrap_err();
        assert_eq!((fault.kind, fault.pe), (kind, pe), "{code}");
    }
}

#[test]
fn frozen_pes_may_have_wild_addresses() {
    run(&full_chip(), "enter | leave 1 | load r0,-500 | store r0,2097151 | mark -1 | loadl r0,99");
}

#[test]
fn a_run_may_take_exactly_its_limit() {
    for (limit, passes) in [(12, true), (11, false)] {
        let (mut machine, executable) = load(&Chip::default(), PAPER);
        machine.set_cycle_limit(limit);
        assert_eq!(machine.launch(&executable).is_ok(), passes);
    }
}

#[test]
fn a_fault_names_the_cycle_the_pe_and_the_line() {
    let code = "index r0 | cmp 41 | .file \"net.jubi\" | .line 17 | faultz 3";
    let (mut machine, executable) = load(&Chip::default(), code);
    let message = machine.launch(&executable).unwrap_err().to_string();
    assert_eq!(message, "net.jubi:17: the program raised fault 3, at cycle 3 in PE 41");
}

#[test]
fn the_lowest_pe_to_fault_is_found_although_others_fault_sooner() {
    let code = "index r0 | cmp 70 | faultz 1 | mov r1,5 | cmp 33 | faultz 2 | mov r1,6 \
                | cmp 50 | faultz 3 | haltf | fault 4";
    let (mut machine, executable) = load(&Chip::default(), code);
    for _ in 0..2 {
        machine.start(&executable).unwrap();
        for (code, pe) in [(1, 70), (2, 33)] {
            let fault = machine.finish(&executable).unwrap_err();
            assert_eq!((fault.kind, fault.pe), (FaultKind::Raised { code }, Some(pe)));
            machine.restart_below(pe);
        }
        assert_eq!(machine.finish(&executable), Ok(()));
        assert_eq!([32, 33, 69, 70].map(|pe| machine.register(pe, 1)), [6, 5, 5, 0]);
    }
}

#[test]
fn an_array_stays_resident_between_programs_that_work_in_passes() {
    let chip = Chip::default();
    let in_passes = |name: &str, operation: &str, address: Vec<u32>| {
        let text = format!(
            ".pes 0 | .data | {name}: i16[251] | .code | smov s1,0 | smov s2,251 \
             | pass: use s2 | load r0,{name}[s1] | {operation} | store r0,{name}[s1] \
             | sadd s1,100 | ssub s2,100 | jpos s2,pass"
        );
        Executable::placed(build(&chip, &text).image().clone(), address)
    };
    let (mut machine, shape) = (Machine::new(&chip), Shape::new(Type::I16, [251]));
    machine.write(5001, &shape, 0..251);
    machine.launch(&in_passes("a", "add r0", vec![5001])).unwrap();
    machine.launch(&in_passes("b", "sub 7", vec![5001])).unwrap();
    assert_eq!(machine.read(5001, &shape), (0..251).map(|i| 2 * i - 7).collect::<Vec<_>>());
    assert_eq!(machine.memory()[5001 + 251], 0);
    assert_eq!(machine.counters().link_cycles, 251 + 100 + 100 + 251);
}

#[test]
fn a_listener_table_must_fit_and_crosses_the_link_once() {
    let chip = Chip { listeners: 2, ..Chip::default() };
    let listener = Listener { source: 9, pe: 99, row: 1 };
    assert!(ListenerTable::new(&chip, &[listener; 3]).is_none());
    assert!(ListenerTable::new(&chip, &[Listener { pe: 100, ..listener }]).is_none());
    let (table, mut machine) =
        (ListenerTable::new(&chip, &[listener]).unwrap(), Machine::new(&chip));
    machine.load_listeners(&table);
    machine.load_listeners(&table.clone());
    assert_eq!(machine.counters().link_cycles, 4);
}

#[test]
fn a_program_runs_only_on_its_own_chip() {
    let fault = Machine::new(&Chip::default()).launch(&build(&full_chip(), "")).unwrap_err();
    assert_eq!(fault.kind, FaultKind::WrongChip);
}
