//! Chips that share a spike bus.

use ubi_asm::{Chip, Listener};
use ubichip_sim::{Board, ListenerTable};

use crate::build;

#[test]
fn events_cross_between_chips_once_the_slowest_has_sent_its_own() {
    let chip = Chip { pes: 4, ..Chip::default() };
    let text = ".data | fired: i16[4] | .code
        load r1,fired | test r1 | freezez | spike 0 | unfreeze | sync | listen | mark 0 | getc r2";
    let executable = build(&chip, text);
    let mut board = Board::new(&chip, 3);
    let fired = [[1, 0, 0, 1], [0; 4], [0, 1, 0, 0]];
    // Each listener is the sending chip, its PE, and the PE that listens.
    let listeners: [&[_]; 3] = [&[(0, 3, 0), (1, 0, 1)], &[(0, 0, 1), (0, 0, 2), (2, 1, 3)], &[]];
    for ((machine, fired), listeners) in board.chips_mut().iter_mut().zip(fired).zip(listeners) {
        machine.memory_mut()[..4].copy_from_slice(&fired);
        let listener = |&(from, event, pe)| Listener {
            source: Listener::source_on(from, 3, event),
            pe,
            row: 0,
        };
        let listeners: Vec<_> = listeners.iter().map(listener).collect();
        machine.load_listeners(&ListenerTable::new(&chip, &listeners).unwrap());
    }

    board.start(&executable).unwrap();
    // First the sender with two events and a listener is slowest; then the chip that hears three.
    for (goes_on, cycles) in [(true, 8 + 2 + 1), (false, 11 + 3 + 3 + 3)] {
        board.chips_mut().iter_mut().for_each(|machine| machine.finish(&executable).unwrap());
        assert_eq!((board.synchronise(), board.counters().cycles), (goes_on, cycles));
    }
    let heard: Vec<_> =
        board.chips().iter().map(|chip| [0, 1, 2, 3].map(|pe| chip.register(pe, 2))).collect();
    assert_eq!(heard, [[1, 0, 0, 0], [0, 1, 1, 1], [0; 4]]);
    let counters = board.counters();
    assert_eq!((counters.instructions, counters.memory_cycles), (27, 3));
    assert_eq!((counters.launches, counters.link_cycles), (1, 100 + 5 * 4));
}
