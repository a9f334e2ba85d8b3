//! Gets more use out of the flags that an instruction leaves.

use ubi_asm::Op;

use super::{counters, liveness};
use crate::code::{Branch, Code, Inst, Word};

/// Adds a carry along with the next term.
///
/// ```text
/// addc 0; add r1    becomes    addc r1
/// ```
pub fn absorb_carries(code: &mut Code) {
    let (reads, flags) = (code.reads(), liveness::flags_after(code));
    let mut absorbed = vec![false; code.lines.len()];
    for next in 1..code.lines.len() {
        if let Inst::Alu { op: Op::AddC, to: Some(sum), a: rest, b: Word::ZERO } =
            code.lines[next - 1].inst
            && let Inst::Alu { op, to, a, b } = code.lines[next].inst
            && reads[sum] == 1
            && !flags[next]
        {
            code.lines[next].inst = match op {
                Op::Add if a == Word::Reg(sum) => Inst::Alu { op: Op::AddC, to, a: rest, b },
                Op::Add if b == Word::Reg(sum) => Inst::Alu { op: Op::AddC, to, a: rest, b: a },
                Op::Sub if b == Word::Reg(sum) => Inst::Alu { op: Op::SubC, to, a, b: rest },
                _ => continue,
            };
            absorbed[next - 1] = true;
        }
    }
    code.remove_marked(&absorbed);
}

/// Removes a comparison whose flags every active PE still has.
///
/// ```text
/// cmp 3; leavec 1; mov r1,9; cmp 3; leavez 1    becomes    cmp 3; leavec 1; mov r1,9; leavez 1
/// ```
pub fn drop_repeated_comparisons(code: &mut Code) {
    let mut latest: Option<&Inst> = None;
    let repeated = code.insts().map(|inst| {
        let is_repeat = latest == Some(inst);
        latest = match *inst {
            Inst::Alu { to: None, .. } | Inst::Test(_) => Some(inst).filter(|it| !it.uses_flags()),
            Inst::Move { to, .. } => latest.filter(|it| it.read().all(|reg| reg != to)),
            Inst::Plain(ref plain) if plain.op == Op::SLoad => {
                latest.filter(|it| counters::read(it) == 0)
            }
            Inst::Open { .. } | Inst::Leave { .. } => latest,
            Inst::Jump { when: Branch::NoneActive, .. } => latest,
            _ => None,
        };
        is_repeat
    });
    let repeated: Vec<bool> = repeated.collect();
    code.remove_marked(&repeated);
}
