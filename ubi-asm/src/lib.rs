//! The UbiChip's instruction table, chip description, assembler and binary format.

mod assembler;
mod chip;
mod disassembler;
mod errors;
mod hw;
mod image;
mod instruction;
mod isa;
mod program;
mod variable;

pub use assembler::assemble;
pub use chip::{BadSetting, Chip};
pub use hw::HwError;
pub use image::Image;
pub use instruction::{Instruction, Misfit, Operand};
pub use isa::{Cost, Kind, Op, OpInfo, SEQUENCER_REGISTERS, Unit};
pub use program::{Item, Listener, Program, Value};
pub use variable::{Role, Shape, Type, Variable};

pub type Diagnostic = codespan_reporting::diagnostic::Diagnostic<usize>;
