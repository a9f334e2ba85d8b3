//! The Verilog against the simulator, and in the eyes of the tools that users will give it to.

mod area;
mod planted;
#[path = "../../../ubichip-sim/tests/sim/programs.rs"]
mod programs;
mod random;
mod tools;

use std::io::Write;

use programs::{build, load};
use ubi_asm::Chip;
use ubichip_rtl::{Capacity, Design, Effort, Model, Tool};

/// Whether to go on. The note bypasses the test harness, which hides what passing tests print.
fn has(tool: Tool) -> bool {
    let missing = tool.command().err();
    missing.inspect(|reason| _ = writeln!(std::io::stderr(), "skipped: {reason}")).is_none()
}

fn is_full_run() -> bool {
    std::env::var_os("JUBIC_FULL_RTL").is_some()
}

fn chip(settings: &str) -> Chip {
    Chip::from_toml(0, &settings.replace(", ", "\n")).unwrap()
}

/// Small, with every unit, and with no size a power of two.
fn odd_chip() -> Chip {
    chip(
        "pes = 5, registers = 5, shadow_registers = 3, local_words = 20, multiplier = true, \
         barrel_shifter = true, saturating_add = true, freeze_depth = 3, call_depth = 3, \
         sram_kib = 3, listeners = 25",
    )
}

/// One PE and no unit, with every size at its least.
fn least_chip() -> Chip {
    chip(
        "pes = 1, registers = 4, shadow_registers = 0, freeze_depth = 1, call_depth = 1, \
         sram_kib = 1, bus_bits = 16, listeners = 0",
    )
}

fn design(chip: &Chip) -> Design {
    Design::new(chip, Capacity::of(chip))
}

fn model(design: &Design) -> Model {
    Model::build(design, Effort::Quick, || ()).unwrap_or_else(|error| panic!("{error}"))
}
