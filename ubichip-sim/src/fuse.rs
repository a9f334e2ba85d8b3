//! Makes steps that do less of the host's work than the instructions that they stand for.
//!
//! ```text
//! mova r1; add r2; movr r3; mova r4; cmp r5    becomes    r3 = r1 + r2, without flags; mova r4; cmp r5
//! ```
//!
//! A move next to an operation only changes which rows that reads or writes, and a flag that nothing
//! will read is not set. So what is left out is only what a later instruction overwrites, within
//! [`HORIZON`] cycles, in the same PEs, and before anything could stop the chip. Each position gets
//! a step of its own, so a jump may land anywhere.

use ubi_asm::Op;

use crate::array::Row;
use crate::executable::{Flags, Step};

/// How many instructions ahead a row may be overwritten.
const LOOKAHEAD: usize = 16;
/// The most cycles that the state takes to become exact again. A step stands for at most three
/// instructions, and all those concerned take one cycle.
pub(crate) const HORIZON: u64 = LOOKAHEAD as u64 + 3;

/// The rows that a step uses, apart from its last operand, which it is taken to read.
#[derive(Clone, Copy)]
struct Footprint {
    source: Use,
    target: Use,
    carry: Use,
    zero: Use,
}

#[derive(Clone, Copy, PartialEq)]
enum Use {
    No,
    Read,
    Set,
    /// The old value goes into the new one, and nowhere else.
    Extend,
    ReadAndSet,
}

/// `None` unless the instruction takes one cycle and cannot fault, jump, freeze or wake.
fn footprint(op: Op) -> Option<Footprint> {
    use Use::*;
    let [source, target, carry, zero] = match op {
        Op::Mova | Op::Movr | Op::Mov | Op::Save | Op::Restore | Op::Index => [No, Set, No, No],
        Op::GetC | Op::GetNc => [No, Set, Read, No],
        Op::GetZ | Op::GetNz => [No, Set, No, Read],
        Op::Add | Op::Sub | Op::Shl | Op::Shr | Op::Sar => [Read, Set, Set, Set],
        Op::AddC | Op::SubC | Op::ShlC | Op::ShrC => [Read, Set, ReadAndSet, Extend],
        Op::Cmp | Op::CmpS => [Read, No, Set, Set],
        Op::CmpC | Op::CmpSC => [Read, No, ReadAndSet, Extend],
        Op::And | Op::Or | Op::Xor => [Read, Set, No, Set],
        Op::Test => [No, No, Set, Set],
        Op::Mul | Op::MulH | Op::MulHS | Op::MulR | Op::AddSat | Op::SubSat => [Read, Set, No, No],
        Op::ShlN | Op::ShrN | Op::SarN => [Read, Set, No, No],
        Op::Nop | Op::SMov | Op::SAdd | Op::SSub | Op::SShl | Op::SShr => [No; 4],
        // Leaving an instruction out is always safe.
        _ => return None,
    };
    Some(Footprint { source, target, carry, zero })
}

pub(crate) fn fuse(steps: &[Step]) -> Vec<Step> {
    (0..steps.len()).map(|position| first_step(&steps[position..])).collect()
}

fn first_step(code: &[Step]) -> Step {
    let mut step = after_move(code).unwrap_or(code[0]);
    step = before_move(step, &code[usize::from(step.length)..]).unwrap_or(step);
    if let Some(uses) = footprint(step.op) {
        let rest = &code[usize::from(step.length)..];
        let is_idle = |flag, how| how == Use::No || is_overwritten(flag, rest);
        step.flags = match (is_idle(Row::CARRY, uses.carry), is_idle(Row::RESULT, uses.zero)) {
            (true, true) => Flags::Neither,
            (false, true) => Flags::Carry,
            (_, false) => Flags::Both,
        };
    }
    step
}

/// The second instruction, reading from where the first would have moved a row from.
fn after_move(code: &[Step]) -> Option<Step> {
    let [first, second, rest @ ..] = code else { return None };
    let (from, to) = (first.moved_row()?, first.target);
    let uses = footprint(second.op)?;
    let is_spent = uses.target == Use::Set && second.target == to || is_overwritten(to, rest);
    let [source, row] = [second.source, second.row].map(|row| if row == to { from } else { row });
    is_spent.then_some(Step { source, row, length: 2, cycles: 2, ..*second })
}

/// The step, writing to where the next instruction would have moved its result.
fn before_move(step: Step, code: &[Step]) -> Option<Step> {
    let (next, rest) = code.split_first()?;
    let is_spent = footprint(step.op)?.target == Use::Set
        && next.moved_row()? == step.target
        && is_overwritten(step.target, rest);
    is_spent.then_some(Step {
        target: next.target,
        length: step.length + 1,
        cycles: step.cycles + 1,
        ..step
    })
}

/// Whether the code is certain to set a row before its value has had any effect.
fn is_overwritten(row: Row, code: &[Step]) -> bool {
    for step in code.iter().take(LOOKAHEAD) {
        let Some(Footprint { source, target, carry, zero }) = footprint(step.op) else { break };
        let reads_first = [(step.row, Use::Read), (step.source, source), (step.target, target)];
        for (used, how) in reads_first.into_iter().chain([(Row::CARRY, carry), (Row::RESULT, zero)])
        {
            match how {
                Use::Read | Use::ReadAndSet if used == row => return false,
                Use::Set if used == row => return true,
                Use::No | Use::Read | Use::Set | Use::Extend | Use::ReadAndSet => {}
            }
        }
    }
    false
}
