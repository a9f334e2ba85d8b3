//! Removes the sequencer's arithmetic on registers that nothing reads, such as the counter of a
//! loop that uses only pointers.

use cranelift_entity::SecondaryMap;
use ubi_asm::Op;

use crate::code::{Address, Branch, Code, Inst, Seq, Target, Word};

/// A bit for each register.
pub type Registers = u32;

/// The host reads those that count passes when the chip faults.
const ALWAYS_LIVE: Registers = (1 << Seq::POINTER.0) - 1;

pub fn remove_idle_counters(code: &mut Code) {
    let mut at_labels: SecondaryMap<Target, Registers> = SecondaryMap::new();
    let mut idle = vec![false; code.lines.len()];
    let mut grew = true;
    while std::mem::take(&mut grew) {
        let mut live = 0;
        for (position, inst) in code.insts().enumerate().rev() {
            match *inst {
                Inst::Label(target) => {
                    grew |= std::mem::replace(&mut at_labels[target], live) != live
                }
                Inst::Jump { to, .. } => live |= at_labels[to],
                _ => {}
            }
            let written = computed(inst);
            idle[position] = written.is_some_and(|written| (live | ALWAYS_LIVE) & written == 0);
            if !idle[position] {
                live = live & !written.unwrap_or(0) | read(inst);
            }
        }
    }
    code.remove_marked(&idle);
}

/// The register that an instruction writes, if it does nothing else.
fn computed(inst: &Inst) -> Option<Registers> {
    use Op::{SAdd, SLoad, SLoadH, SLoadS, SMov, SMul, SShl, SSub};
    let Inst::Plain(plain) = inst else { return None };
    matches!(plain.op, SMov | SAdd | SSub | SMul | SShl | SLoad | SLoadS | SLoadH)
        .then(|| named(&plain.operands[0]))
}

pub fn reads(inst: &Inst, register: Seq) -> bool {
    read(inst) & 1 << register.0 != 0
}

/// The registers that an instruction may write.
pub fn changed(inst: &Inst) -> Registers {
    match inst {
        Inst::Plain(plain) => plain.operands.first().map_or(0, named),
        Inst::Reduce { to, .. } | Inst::Jump { when: Branch::Countdown(to), .. } => 1 << to.0,
        _ => 0,
    }
}

pub fn read(inst: &Inst) -> Registers {
    let halves = inst.words().map(|word| match word {
        Word::Low(register) | Word::High(register) => 1 << register.0,
        Word::Reg(_) | Word::Const(_) => 0,
    });
    let others = match inst {
        Inst::Plain(plain) => {
            let replaces = matches!(plain.op, Op::SMov | Op::SLoad | Op::SLoadS);
            plain.operands[usize::from(replaces)..].iter().fold(0, |all, at| all | named(at))
        }
        Inst::Load { address, .. }
        | Inst::Store { address, .. }
        | Inst::StoreLocal { address, .. }
        | Inst::Mark(address) => named(address),
        Inst::Jump {
            when:
                Branch::Zero(at) | Branch::NonZero(at) | Branch::Positive(at) | Branch::Countdown(at),
            ..
        } => 1 << at.0,
        _ => 0,
    };
    halves.fold(others, |all, half| all | half)
}

fn named(operand: &Address) -> Registers {
    match *operand {
        Address::Seq(register) | Address::Indexed(_, register) => 1 << register,
        _ => 0,
    }
}
