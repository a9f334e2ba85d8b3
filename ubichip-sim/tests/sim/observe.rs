//! Stepping through a launch.

use ubi_asm::Chip;
use ubichip_sim::PeState::{Active, Frozen, Off};

use crate::{load, run};

const TEXT: &str = ".data | pad: i16[2] | v: i16[4] = 1,2,3,4 | .code
    load r0,v | cmp 3 | freezec | store r0,v+4 | unfreeze | sload s1,v+1";

#[test]
fn an_observer_is_told_what_each_instruction_did() {
    let (mut machine, executable) = load(&Chip::default(), TEXT);
    let mut seen = Vec::new();
    machine.start(&executable).unwrap();
    let outcome = machine.finish_observed(&executable, &mut |machine, executed| {
        let addresses: Vec<u32> = executed.addresses(machine).collect();
        seen.push((executed.position, executed.cycles, executed.active, addresses));
    });
    assert_eq!(outcome, Ok(()));
    let expected = [
        (0, 3, 4, vec![2, 3, 4, 5]),
        (1, 1, 4, vec![]),
        (2, 1, 4, vec![]),
        (3, 3, 2, vec![8, 9]),
        (4, 1, 2, vec![]),
        (5, 2, 4, vec![3]),
    ];
    assert_eq!(seen, expected);
    assert_eq!(machine.counters(), run(&Chip::default(), TEXT).counters());
}

#[test]
fn flags_and_freezes_show_between_steps() {
    let (mut machine, executable) = load(&Chip::default(), TEXT);
    machine.start(&executable).unwrap();
    (0..3).for_each(|_| machine.step(&executable).unwrap().1.unwrap());
    assert_eq!((machine.position(&executable), machine.freeze_depth()), (Some(3), 1));
    assert_eq!([1, 2, 4].map(|pe| machine.state(pe)), [Frozen(1), Active, Off]);
    let flags = [1, 2, 3].map(|pe| (machine.carry(pe), machine.zero(pe)));
    assert_eq!(flags, [(true, false), (false, true), (false, false)]);
    machine.finish(&executable).unwrap();
    assert!(machine.step(&executable).is_none());
}
