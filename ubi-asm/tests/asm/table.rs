//! Properties of the whole instruction table.

use proptest::prelude::*;
use proptest::strategy::Union;
use proptest::test_runner::RngSeed;
use ubi_asm::{Chip, Instruction, Kind, Op, Operand};

use crate::{assert_round_trips, build};

fn operand(kind: Kind) -> BoxedStrategy<Operand> {
    let values = match kind {
        Kind::Word => 0..=65535,
        Kind::Label => 0..=Op::ALL.len() as u32,
        Kind::Levels => 1..=8,
        _ => 0..=u32::MAX,
    };
    let forms = move |(number, value): (u8, u32)| {
        let registers = [Operand::Reg, Operand::Shadow, Operand::Seq, Operand::Low, Operand::High];
        let all = registers.map(|register| register(number)).into_iter();
        let all = all.chain([Operand::Value(value), Operand::Indexed(value, number)]);
        Union::new(all.filter(|operand| operand.is(kind)).map(Just))
    };
    (0..16u8, values).prop_flat_map(forms).boxed()
}

/// One instruction for each row of the table.
fn one_of_each() -> impl Strategy<Value = Vec<Instruction>> {
    let instruction = |&op: &Op| {
        let operands: Vec<_> = op.info().operands.iter().copied().map(operand).collect();
        operands.prop_map(move |operands| Instruction { op, operands })
    };
    Op::ALL.iter().map(instruction).collect::<Vec<_>>()
}

fn with_labels(instruction: &Instruction) -> String {
    let text = instruction.to_string();
    match instruction.constant(Kind::Label).map(|target| target.to_string()) {
        Some(target) => format!("{}start+{target}", text.strip_suffix(&target).unwrap()),
        None => text,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn every_instruction_survives_bits_text_and_files(code in one_of_each()) {
        for instruction in &code {
            prop_assert_eq!(Instruction::decode(instruction.encode()), Some(instruction.clone()));
        }
        let chip = "registers = 16\nshadow_registers = 16\nlocal_words = 1\n\
                    multiplier = true\nbarrel_shifter = true\nsaturating_add = true";
        let lines: Vec<_> = code.iter().map(with_labels).collect();
        let image = build(&Chip::from_toml(0, chip).unwrap(), &format!("start:\n{}", lines.join("\n")));
        prop_assert_eq!(image.link(&[]), code);
        assert_round_trips(&image);
    }
}

#[test]
fn a_chip_without_a_unit_refuses_exactly_its_instructions() {
    let chip = Chip { listeners: 0, ..Chip::default() };
    let refused = Op::ALL.iter().filter(|op| op.fit(&chip).is_err()).map(|op| op.info().name);
    let expected = "spike sspike mark takemark unmark sync listen mul mulh mulhs mulr shln shrn sarn \
                    addsat subsat loadl storel loadx storex";
    assert_eq!(refused.collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn the_bits_are_as_the_manual_draws_them() {
    let load = Instruction::new(Op::Load, [Operand::Reg(5), Operand::Indexed(0x1234, 9)]);
    assert_eq!(load.encode(), 0x0000_1234_0906_0501);
    assert_eq!(Instruction::decode(0x0100 | Op::Halt as u64), None);
}
