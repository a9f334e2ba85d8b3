//! Everything between lowering and emission, one pass to a file.

mod accumulator;
mod allocate;
mod countdowns;
mod counters;
mod dead;
mod deep;
mod interference;
mod jumps;
mod levels;
mod liveness;
mod skip;

use jubi_ir::OptLevel;
use ubi_asm::Chip;

use crate::code::{Code, Inst, Word};
use crate::layout::Layout;
pub use allocate::{Allocation, Place};
pub use skip::is_row_worth_skipping;

/// Leaves code that the chip can run once its registers are put where the result says.
pub fn run(code: &mut Code, chip: &Chip, layout: &Layout, level: OptLevel) -> Allocation {
    dead::remove_dead_code(code);
    tidy(code);
    // Later passes never deepen the freezes, so this is soon enough to set a register aside.
    let has_where = code.insts().any(|inst| matches!(inst, Inst::Where { .. }));
    let stack = chip.freeze_depth as usize - usize::from(has_where);
    let sleeper = (deep::depth(code) > stack).then(|| code.reg());
    let mut allocation = allocate::allocate(code, chip, level, sleeper, layout.local_words);
    // The moves that have vanished may have been all that a level was for.
    code.lines.retain(|line| match line.inst {
        Inst::Move { to, from: Word::Reg(from) } => {
            allocation.places[to] != allocation.places[from]
        }
        _ => true,
    });
    tidy(code);
    if level == OptLevel::O2 {
        counters::remove_idle_counters(code);
        skip::skip_idle_regions(code, chip, layout.envelope.pes);
        // After skipping, which knows a loop by its countdown.
        countdowns::count_with_pointers(code);
        counters::remove_idle_counters(code);
    }
    if let Some(sleeper) = sleeper {
        let temp = code.reg();
        allocation.places[temp] = Place::ACCUMULATOR;
        deep::flatten(code, stack, sleeper, temp);
    }
    allocation
}

fn tidy(code: &mut Code) {
    levels::drop_idle_leaves(code);
    levels::leave_by_jumps(code);
    jumps::tidy_jumps(code);
    levels::merge_neighbours(code);
}
