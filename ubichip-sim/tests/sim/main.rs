//! The simulator against arithmetic done by hand, and against a plain model of the chip.

mod board;
mod host;
mod instructions;
mod model;
mod observe;
mod programs;
mod random;

use programs::{build, load};
use ubi_asm::Chip;
use ubichip_sim::Machine;

/// The default chip with every optional unit.
fn full_chip() -> Chip {
    Chip {
        multiplier: true,
        barrel_shifter: true,
        saturating_add: true,
        local_words: 16,
        ..Chip::default()
    }
}

fn run(chip: &Chip, text: &str) -> Machine {
    let (mut machine, executable) = load(chip, text);
    machine.launch(&executable).unwrap_or_else(|fault| panic!("{text}\n{fault}"));
    machine
}
