//! Removes jumps that go nowhere, jumps over jumps, and labels that nothing jumps to.

use cranelift_entity::EntitySet;

use crate::code::{Branch, Code, Inst, Line, Target};

pub fn tidy_jumps(code: &mut Code) {
    let mut idle = vec![false; code.lines.len()];
    for position in (0..code.lines.len()).rev() {
        let Inst::Jump { when, to } = code.lines[position].inst else { continue };
        let rest = &code.lines[position + 1..];
        if starts_at(rest, to) {
            idle[position] = true;
        } else if let [Line { inst: Inst::Jump { when: Branch::Always, to: far }, .. }, after @ ..] =
            rest
            && !idle[position + 1]
            && starts_at(after, to)
            && let Some(when) = opposite(when)
        {
            code.lines[position].inst = Inst::Jump { when, to: *far };
            idle[position + 1] = true;
        }
    }
    code.remove_marked(&idle);

    let mut used = EntitySet::new();
    for inst in code.insts() {
        if let Inst::Jump { to, .. } = *inst {
            used.insert(to);
        }
    }
    code.lines.retain(|line| !matches!(line.inst, Inst::Label(target) if !used.contains(target)));
}

fn starts_at(lines: &[Line], target: Target) -> bool {
    let mut labels = lines.iter().take_while(|line| matches!(line.inst, Inst::Label(_)));
    labels.any(|line| line.inst == Inst::Label(target))
}

fn opposite(branch: Branch) -> Option<Branch> {
    match branch {
        Branch::Zero(register) => Some(Branch::NonZero(register)),
        Branch::NonZero(register) => Some(Branch::Zero(register)),
        _ => None,
    }
}
