//! Jumps over costly code when every PE is frozen. None can wake before the innermost level's
//! `else` or `unfreeze`, so that is where the jump goes.

use ubi_asm::{Chip, Cost};

use crate::code::{Branch, Code, Flag, Inst, Line, Target};

/// The jump takes one cycle each time, and saves at least this many when it is taken.
const WORTH_SKIPPING: u32 = 9;

/// Spikes are few, so a row often has no mark at all.
const WORTH_SKIPPING_UNMARKED: u32 = 4;

/// The code from some place up to the next `else` or `unfreeze` of its level.
struct Region {
    end: usize,
    cycles: u32,
    label: Option<Target>,
    /// The part of its cycles that jumps further in would skip anyway.
    covered: u32,
}

/// Whether a region of one load or store would get a jump.
pub fn is_row_worth_skipping(chip: &Chip, pes: u32) -> bool {
    Cost::Row.cycles(chip, pes) >= WORTH_SKIPPING
}

pub fn skip_idle_regions(code: &mut Code, chip: &Chip, pes: u32) {
    let mut jumps_after = vec![None; code.lines.len()];
    let mut labels_before = vec![None; code.lines.len()];
    // The cycles from the instruction in hand to the end of the code.
    let mut cycles = 0u32;
    let mut regions: Vec<Region> = Vec::new();
    for position in (0..code.lines.len()).rev() {
        let next = code.lines.get(position + 1).map(|line| &line.inst);
        let has_jump = matches!(next, Some(Inst::Jump { when: Branch::NoneActive, .. }));
        let worth = match kept_by_mark(&code.lines[..=position]) {
            Some(Flag::Carry) => WORTH_SKIPPING_UNMARKED,
            Some(_) => u32::MAX,
            None => WORTH_SKIPPING,
        };
        let inst = code.lines[position].inst.clone();
        if let Inst::Open { keep: Some(_), .. } | Inst::Else(_) | Inst::Leave { .. } = inst {
            let region = regions.last_mut().expect("a level is open");
            if cycles - region.cycles - region.covered >= worth && !has_jump {
                jumps_after[position] = Some(*region.label.get_or_insert_with(|| code.target()));
                labels_before[region.end] = region.label;
                region.covered = cycles - region.cycles;
            }
        }
        cycles = cycles.saturating_add(cost(&inst, chip, pes));
        if let Inst::Open { .. } | Inst::Else(_) = inst {
            let inner = regions.pop().map_or(0, |inner| inner.covered);
            regions.last_mut().into_iter().for_each(|outer| outer.covered += inner);
        }
        if let Inst::Close(_) | Inst::Else(_) = inst {
            regions.push(Region { end: position, cycles, label: None, covered: 0 });
        }
    }
    code.rewrite(|position, inst, out| {
        out.extend(labels_before[position].map(Inst::Label));
        out.push(inst);
        out.extend(jumps_after[position].map(|to| Inst::Jump { when: Branch::NoneActive, to }));
    });
}

/// Which PEs the lines end by keeping, if a mark decides. There nearly always is an unmarked one.
fn kept_by_mark(lines: &[Line]) -> Option<Flag> {
    let mut back = lines.iter().rev().map(|line| &line.inst);
    let &Inst::Open { keep, .. } = back.next()? else { return None };
    let setter = back.find(|inst| !matches!(inst, Inst::Move { .. }));
    keep.filter(|_| matches!(setter, Some(Inst::Mark(_))))
}

/// A counted loop is always worth skipping.
fn cost(inst: &Inst, chip: &Chip, pes: u32) -> u32 {
    match inst {
        Inst::Jump { when: Branch::Countdown(_), .. } => WORTH_SKIPPING,
        _ => inst.cycles(chip, pes),
    }
}
