//! Everything between lowering and emission, one pass to a file.

mod allocate;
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
pub use allocate::{Allocation, Place};

/// Leaves code that the chip can run once its registers are put where the result says.
pub fn run(code: &mut Code, chip: &Chip, pes: u32, level: OptLevel) -> Allocation {
    dead::remove_dead_code(code);
    tidy(code);
    // Later passes never deepen the freezes, so this is soon enough to set a register aside.
    let sleeper = (deep::depth(code) > chip.freeze_depth as usize).then(|| code.reg());
    let mut allocation = allocate::allocate(code, chip, level, sleeper);
    // The moves that have vanished may have been all that a level was for.
    code.lines.retain(|line| match line.inst {
        Inst::Move { to, from: Word::Reg(from) } => {
            allocation.places[to] != allocation.places[from]
        }
        _ => true,
    });
    tidy(code);
    if level == OptLevel::O2 {
        skip::skip_idle_regions(code, chip, pes);
    }
    if let Some(sleeper) = sleeper {
        let temp = code.reg();
        allocation.places[temp] = Place::ACCUMULATOR;
        deep::flatten(code, chip.freeze_depth as usize, sleeper, temp);
    }
    allocation
}

fn tidy(code: &mut Code) {
    levels::drop_idle_leaves(code);
    levels::leave_by_jumps(code);
    jumps::tidy_jumps(code);
    levels::merge_neighbours(code);
}
