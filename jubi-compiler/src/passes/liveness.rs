//! Which registers hold something that will be used.
//!
//! A frozen PE's registers do not change, so this follows one PE's own path: from where it freezes
//! straight to where it wakes. A register is live only if something with an effect depends on it.

use cranelift_entity::SecondaryMap;

use super::crowd::Apart;
use crate::code::{Branch, Code, Inst, Level, Reg, Target};

/// Few registers are live at once, so a sorted list beats a set of bits.
#[derive(Clone, Default, PartialEq)]
pub struct Live {
    pub regs: Vec<Reg>,
    flags: bool,
}

impl Live {
    pub fn needs(&self, inst: &Inst, apart: &Apart) -> bool {
        let is_used = inst.changed().any(|reg| apart[reg] || self.regs.binary_search(&reg).is_ok());
        !inst.is_pure() || is_used || self.flags && inst.sets_flags()
    }

    fn insert(&mut self, reg: Reg) {
        if let Err(at) = self.regs.binary_search(&reg) {
            self.regs.insert(at, reg);
        }
    }

    fn include(&mut self, other: &Live) {
        other.regs.iter().for_each(|&reg| self.insert(reg));
    }

    fn step_back(&mut self, inst: &Inst, apart: &Apart) {
        if !self.needs(inst, apart) {
            return;
        }
        if let Some(Ok(at)) = inst.written().map(|reg| self.regs.binary_search(&reg)) {
            self.regs.remove(at);
        }
        inst.read().filter(|&reg| !apart[reg]).for_each(|reg| self.insert(reg));
        self.flags = inst.uses_flags() || self.flags && !inst.sets_flags();
    }
}

/// Shows each instruction, from the last to the first, with its position and what is live after it.
pub fn visit(code: &Code, apart: &Apart, mut visit: impl FnMut(usize, &Inst, &Live)) {
    let mut at_labels = SecondaryMap::new();
    while sweep(code, apart, &mut at_labels, &mut |_, _, _| {}) {}
    sweep(code, apart, &mut at_labels, &mut visit);
}

/// For each instruction, whether a later one reads the flags as it leaves them.
pub fn flags_after(code: &Code) -> Vec<bool> {
    let backwards = code.insts().rev().scan(false, |live, inst| {
        let before = inst.uses_flags() || *live && !inst.sets_flags();
        Some(std::mem::replace(live, before))
    });
    let mut flags: Vec<bool> = backwards.collect();
    flags.reverse();
    flags
}

/// Returns whether more turned out to be live at the top of some loop.
fn sweep(
    code: &Code,
    apart: &Apart,
    at_labels: &mut SecondaryMap<Target, Live>,
    visit: &mut impl FnMut(usize, &Inst, &Live),
) -> bool {
    let mut live = Live::default();
    let mut at_close: SecondaryMap<Level, Live> = SecondaryMap::new();
    let mut at_else: SecondaryMap<Level, Option<Live>> = SecondaryMap::new();
    let mut jumped_to: SecondaryMap<Target, bool> = SecondaryMap::new();
    let mut grew = false;
    for (position, inst) in code.insts().enumerate().rev() {
        visit(position, inst, &live);
        match *inst {
            Inst::Label(target) => {
                grew |= jumped_to[target] && at_labels[target] != live;
                at_labels[target].clone_from(&live);
            }
            Inst::Jump { when: Branch::NoneActive, .. } => {}
            Inst::Jump { when, to } => {
                jumped_to[to] = true;
                if let Branch::Always | Branch::AnyActive = when {
                    live = Live::default();
                }
                live.include(&at_labels[to]);
            }
            Inst::Close(level) => at_close[level].clone_from(&live),
            Inst::Else(level) => {
                at_else[level] = Some(std::mem::replace(&mut live, at_close[level].clone()))
            }
            Inst::Open { level, keep: Some(_) } => {
                live.include(at_else[level].as_ref().unwrap_or(&at_close[level]))
            }
            Inst::Leave { level, when: None } => live.clone_from(&at_close[level]),
            Inst::Leave { level, when: Some(_) } => live.include(&at_close[level]),
            _ => {}
        }
        live.step_back(inst, apart);
    }
    grew
}
