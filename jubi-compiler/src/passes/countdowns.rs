//! Lets a pointer count its loop's rounds too, by ending at zero.
//!
//! ```text
//! smov p,0; smov n,9; L: load r,v[p]; sadd p,4; loop n,L    becomes
//! smov p,-36; L: load r,v+36[p]; sadd p,4; jnz p,L
//! ```

use ubi_asm::{Op, Value};

use super::counters::reads;
use crate::code::{Address, Branch, Code, Inst, Line, Seq};

pub fn count_with_pointers(code: &mut Code) {
    let mut labels = vec![0; code.targets];
    for end in 0..code.lines.len() {
        match code.lines[end].inst {
            Inst::Label(target) => labels[target.as_u32() as usize] = end,
            Inst::Jump { when: Branch::Countdown(count), to } => {
                let first = labels[to.as_u32() as usize].checked_sub(2);
                if let Some(pointer) = first.and_then(|at| rebase(&mut code.lines[at..end], count))
                {
                    code.lines[end].inst = Inst::Jump { when: Branch::NonZero(pointer), to };
                }
            }
            _ => {}
        }
    }
}

/// The register and the constant of an `op` on the sequencer.
fn with_constant(line: &Line, op: Op) -> Option<(Seq, i64)> {
    let Inst::Plain(plain) = &line.inst else { return None };
    match plain.operands[..] {
        [Address::Seq(register), Address::Value(Value { name: None, offset })]
            if plain.op == op =>
        {
            Some((Seq(register), offset))
        }
        _ => None,
    }
}

/// Moves the pointer that the lines start with, if it serves only addresses, and returns it.
fn rebase(lines: &mut [Line], count: Seq) -> Option<Seq> {
    let [start, rounds, body @ .., last] = lines else { return None };
    let (pointer, first) = with_constant(start, Op::SMov)?;
    let (_, rounds) = with_constant(rounds, Op::SMov).filter(|it| it.0 == count)?;
    let (_, step) = with_constant(last, Op::SAdd).filter(|it| it.0 == pointer && it.1 != 0)?;
    let distance = i32::try_from(rounds * step).ok()?;
    let is_plain = |line: &mut Line| {
        !reads(&line.inst, count) && (!reads(&line.inst, pointer) || row(line, pointer).is_some())
    };
    if !body.iter_mut().all(is_plain) {
        return None;
    }
    for start in body.iter_mut().filter_map(|line| row(line, pointer)) {
        start.offset += first + i64::from(distance);
    }
    let Inst::Plain(plain) = &mut start.inst else { return None };
    plain.operands[1] = Address::Value((-i64::from(distance)).into());
    Some(pointer)
}

/// The constant part of a row's address, if the pointer is the rest.
fn row(line: &mut Line, pointer: Seq) -> Option<&mut Value> {
    match &mut line.inst {
        Inst::Load { address: Address::Indexed(start, index), .. } if *index == pointer.0 => {
            Some(start)
        }
        Inst::Store { from, address: Address::Indexed(start, index) } if *index == pointer.0 => {
            from.reg().map(|_| start)
        }
        _ => None,
    }
}
