//! Runs levels that are deeper than the freeze stack, all on its last one.
//!
//! A register, the sleeper, holds 0 in an active PE and otherwise a number for the deep level that
//! has frozen it. The last real level freezes exactly the PEs whose sleeper is not 0.

use ubi_asm::Op;

use crate::code::{Code, Flag, Inst, Level, Reg, Word};

pub fn depth(code: &Code) -> usize {
    let depths = code.insts().scan(0, |depth, inst| {
        *depth += usize::from(matches!(inst, Inst::Open { .. }));
        *depth -= usize::from(matches!(inst, Inst::Close(_)));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// `temp` is the accumulator, which holds nothing of use where PEs freeze or wake.
pub fn flatten(code: &mut Code, stack: usize, sleeper: Reg, temp: Reg) {
    if depth(code) <= stack {
        return;
    }
    let last = Last { level: code.level(), sleeper, temp };
    let mut real = 0;
    // Each open deep level, with its number.
    let mut deep: Vec<(Level, u16)> = Vec::new();
    code.rewrite(|_, inst, out| match inst {
        Inst::Open { level, keep } if real + 1 == stack => {
            if deep.is_empty() {
                out.push(Inst::Open { level: last.level, keep: None });
                out.push(Inst::Move { to: sleeper, from: Word::ZERO });
            }
            let number = 2 * deep.len() as u16 + 1;
            deep.push((level, number));
            keep.into_iter().for_each(|keep| last.freeze(number, Some(!keep), out));
        }
        Inst::Leave { level, when } => match deep.iter().find(|(deep, _)| *deep == level) {
            Some(&(_, number)) => last.freeze(number, when, out),
            None => out.push(inst),
        },
        Inst::Else(_) if let Some((_, number)) = deep.last_mut() => {
            last.freeze(*number + 1, None, out);
            last.wake(*number, out);
            *number += 1;
        }
        Inst::Close(_) if let Some((_, number)) = deep.pop() => match deep.is_empty() {
            true => out.push(Inst::Close(last.level)),
            false => last.wake(number, out),
        },
        _ => {
            real += usize::from(matches!(inst, Inst::Open { .. }));
            real -= usize::from(matches!(inst, Inst::Close(_)));
            out.push(inst);
        }
    });
}

/// The last level of the real stack.
struct Last {
    level: Level,
    sleeper: Reg,
    temp: Reg,
}

impl Last {
    fn freeze(&self, number: u16, when: Option<Flag>, out: &mut Vec<Inst>) {
        let (temp, number) = (Word::Reg(self.temp), Word::Const(number));
        match when {
            None => out.push(Inst::Move { to: self.sleeper, from: number }),
            Some(flag) => out.extend([
                Inst::Get { to: self.temp, flag: !flag },
                Inst::Alu { op: Op::Sub, to: Some(self.temp), a: temp, b: Word::Const(1) },
                Inst::Alu { op: Op::And, to: Some(self.sleeper), a: temp, b: number },
            ]),
        }
        out.push(Inst::Leave { level: self.level, when: when.map(|_| Flag::NonZero) });
    }

    fn wake(&self, number: u16, out: &mut Vec<Inst>) {
        let keep_only = |number: u16| {
            let (a, b) = (Word::Reg(self.sleeper), Word::Const(number));
            let open = Inst::Open { level: self.level, keep: Some(Flag::Zero) };
            [Inst::Close(self.level), Inst::Alu { op: Op::Cmp, to: None, a, b }, open]
        };
        out.extend(keep_only(number));
        out.push(Inst::Move { to: self.sleeper, from: Word::ZERO });
        out.extend(keep_only(0));
    }
}
