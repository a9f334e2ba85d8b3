//! The Verilog headers that are generated: a chip's parameters, and the numbers that the Verilog
//! shares with the assembler and the host.

use std::fmt::Display;

use ubi_asm::{Chip, Instruction, Op, Operand};

use crate::design::{Capacity, lanes};
use crate::port::{CONTROLS, FAULTS, SPACES};

pub fn config(chip: &Chip, capacity: Capacity) -> String {
    let parameters = [
        ("PES", chip.pes),
        ("REGISTERS", chip.registers),
        ("SHADOW_REGISTERS", chip.shadow_registers),
        ("LOCAL_WORDS", chip.local_words),
        ("MULTIPLIER", chip.multiplier.into()),
        ("BARREL_SHIFTER", chip.barrel_shifter.into()),
        ("SATURATING_ADD", chip.saturating_add.into()),
        ("FREEZE_DEPTH", chip.freeze_depth),
        ("CALL_DEPTH", chip.call_depth),
        ("LISTENERS", chip.listeners),
        ("SOURCES", capacity.sources),
        ("CODE_WORDS", capacity.instructions),
        ("SRAM_WORDS", chip.sram_words()),
        ("LANES", lanes(chip)),
    ];
    header("config", "the chip description", &[defines("The parameters", "CHIP", parameters)])
}

pub fn isa() -> String {
    let groups = Op::ALL.chunk_by(|a, b| a.info().group == b.info().group);
    let opcodes = groups.map(|ops| {
        let codes = ops.iter().map(|&op| (op.info().name, format!("8'h{:02x}", op as u8)));
        defines(ops[0].info().group, "OP", codes)
    });
    let numbered = |title, prefix, bits: u32, names: &[(&'static str, u32)]| {
        defines(title, prefix, names.iter().map(|(name, it)| (*name, format!("{bits}'d{it}"))))
    };
    let (fields, forms) = encoding();
    let others = [
        defines("The lowest bit of each field of an instruction", "FIELD", fields),
        numbered("The forms of the last operand", "FORM", 3, &forms),
        numbered("The top three bits of the host's addresses", "SPACE", 3, SPACES),
        numbered("The control words", "CONTROL", 4, CONTROLS),
        numbered("The kinds of fault", "FAULT", 4, FAULTS),
    ];
    header("isa", "the instruction table", &Vec::from_iter(opcodes.chain(others)))
}

type Numbers<const N: usize> = [(&'static str, u32); N];

/// The fields and the forms, as the assembler's encoder shows them.
fn encoding() -> (Numbers<5>, Numbers<6>) {
    use Operand::*;
    let bits = |op: Op, first, last| Instruction::new(op, [first, last]).encode() ^ op as u64;
    let mov = |first, last| bits(Op::Mov, Reg(first), last);
    let form_at = mov(0, Reg(0)).trailing_zeros();
    let fields = [
        ("op", 0),
        ("leading", mov(1, Value(0)).trailing_zeros()),
        ("form", form_at),
        ("trailing", (mov(0, Reg(1)) ^ mov(0, Reg(0))).trailing_zeros()),
        ("constant", mov(0, Value(1)).trailing_zeros()),
    ];
    let forms = [
        ("register", mov(0, Reg(0))),
        ("shadow", bits(Op::Save, Reg(0), Shadow(0))),
        ("sequencer", bits(Op::SMov, Seq(0), Seq(0))),
        ("low", mov(0, Low(0))),
        ("high", mov(0, High(0))),
        ("indexed", bits(Op::Load, Reg(0), Indexed(0, 0))),
    ];
    (fields, forms.map(|(name, bits)| (name, (bits >> form_at) as u32)))
}

pub fn header(name: &str, origin: &str, sections: &[String]) -> String {
    let (guard, sections) = (format!("UBICHIP_{}", name.to_uppercase()), sections.join("\n"));
    format!(
        "// Written by `jubic rtl` from {origin}.\n`ifndef {guard}\n`define {guard}\n\n{sections}\n`endif\n"
    )
}

pub fn defines(
    title: &str,
    prefix: &str,
    values: impl IntoIterator<Item = (&'static str, impl Display)>,
) -> String {
    let values = Vec::from_iter(values);
    let width = values.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let lines = values
        .iter()
        .map(|(name, value)| format!("`define {prefix}_{:width$} {value}\n", name.to_uppercase()));
    format!("// {title}.\n{}", lines.collect::<String>())
}
