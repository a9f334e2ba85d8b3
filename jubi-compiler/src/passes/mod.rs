//! Everything between lowering and emission, one pass to a file.

mod accumulator;
mod allocate;
mod countdowns;
mod counters;
mod crowd;
mod dead;
mod deep;
mod flags;
mod interference;
mod jumps;
mod levels;
mod liveness;
mod remake;
mod schedule;
mod shadows;
mod skip;

use cranelift_entity::SecondaryMap;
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
    let mut shadowed = SecondaryMap::new();
    if level == OptLevel::O2 {
        flags::absorb_carries(code);
        shadowed = shadows::thread_shadows(code);
        schedule::schedule(code);
    }
    // Later passes never deepen the freezes, so this is soon enough to set a register aside.
    let has_where =
        code.insts().any(|inst| matches!(inst, Inst::Where { .. } | Inst::Order { .. }));
    let stack = chip.freeze_depth as usize - usize::from(has_where);
    let sleeper = (deep::depth(code) > stack).then(|| code.reg());
    let allocate =
        |code: &Code| allocate::allocate(code, chip, level, &shadowed, sleeper, layout.local_words);
    let mut allocation = allocate(code);
    if level == OptLevel::O2 {
        remake_spills(code, &mut allocation, allocate, chip, layout.envelope.pes);
    }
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
        levels::close_together(code);
    }
    if let Some(sleeper) = sleeper {
        let temp = code.reg();
        allocation.places[temp] = Place::ACCUMULATOR;
        deep::flatten(code, stack, sleeper, temp);
    }
    // Deep levels change the flags, so this comes last.
    if level == OptLevel::O2 {
        flags::drop_repeated_comparisons(code);
    }
    allocation
}

/// Remaking a word keeps its parts alive for longer, so those may be the next to be remade.
fn remake_spills(
    code: &mut Code,
    allocation: &mut Allocation,
    allocate: impl Fn(&Code) -> Allocation,
    chip: &Chip,
    pes: u32,
) {
    for _ in 0..2 {
        if allocation.spills == 0 {
            return;
        }
        let mut remade = remake::remade(code, allocation, chip, pes);
        dead::remove_dead_code(&mut remade);
        let places = allocate(&remade);
        if remake::cycles(&remade, &places, chip, pes)
            >= remake::cycles(code, allocation, chip, pes)
        {
            return;
        }
        (*code, *allocation) = (remade, places);
    }
}

fn tidy(code: &mut Code) {
    levels::drop_idle_leaves(code);
    levels::leave_by_jumps(code);
    jumps::tidy_jumps(code);
    levels::merge_neighbours(code);
}
