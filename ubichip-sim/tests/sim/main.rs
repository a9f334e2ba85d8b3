//! The simulator against arithmetic done by hand, and against a plain model of the chip.

mod board;
mod host;
mod instructions;
mod model;
mod observe;
mod random;

use ubi_asm::{Chip, assemble};
use ubichip_sim::{Executable, Machine};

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

/// Assembles text in which `|` may stand for a line's end.
fn build(chip: &Chip, text: &str) -> Executable {
    let image = assemble(0, "test.asm", &text.replace('|', "\n"), chip);
    Executable::new(image.unwrap_or_else(|errors| panic!("{text}\n{errors:#?}")))
}

fn load(chip: &Chip, text: &str) -> (Machine, Executable) {
    let (mut machine, executable) = (Machine::new(chip), build(chip, text));
    machine.initialise(&executable);
    (machine, executable)
}

fn run(chip: &Chip, text: &str) -> Machine {
    let (mut machine, executable) = load(chip, text);
    machine.launch(&executable).unwrap_or_else(|fault| panic!("{text}\n{fault}"));
    machine
}
