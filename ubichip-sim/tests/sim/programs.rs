//! Short programs, as these tests and those of the Verilog write them.

use ubi_asm::{Chip, assemble};
use ubichip_sim::{Executable, Machine};

/// Assembles text in which `|` may stand for a line's end.
pub fn build(chip: &Chip, text: &str) -> Executable {
    let image = assemble(0, "test.asm", &text.replace('|', "\n"), chip);
    Executable::new(image.unwrap_or_else(|errors| panic!("{text}\n{errors:#?}")))
}

pub fn load(chip: &Chip, text: &str) -> (Machine, Executable) {
    let (mut machine, executable) = (Machine::new(chip), build(chip, text));
    machine.initialise(&executable);
    (machine, executable)
}
