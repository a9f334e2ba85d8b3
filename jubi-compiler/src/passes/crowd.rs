//! Sets words apart when very many are live at once.
//!
//! Liveness and interference take time in proportion to the code times its live words. A word that
//! is set apart counts as live everywhere, is in no list of live ones, and has a place of its own.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;

use crate::code::{Code, Reg};

/// Code that never has more words than this in use is left alone.
const CROWD: usize = 512;
/// Other code keeps so many, which is more than most chips have registers for.
const KEPT: usize = 64;

pub type Apart = SecondaryMap<Reg, bool>;

pub fn set_apart(code: &Code) -> Apart {
    let apart = beyond(code, CROWD);
    if apart.values().any(|&is_apart| is_apart) { beyond(code, KEPT) } else { apart }
}

/// Whenever more than `most` words are between their first mention and their last, the one that
/// lasts longest goes.
fn beyond(code: &Code, most: usize) -> Apart {
    let mentions = || {
        let insts = code.insts().enumerate();
        insts.flat_map(|(at, inst)| inst.read().chain(inst.changed()).map(move |reg| (at, reg)))
    };
    let mut ends: SecondaryMap<Reg, Option<usize>> = SecondaryMap::new();
    mentions().for_each(|(at, reg)| ends[reg] = Some(at));
    let (mut in_use, mut apart) = (BTreeSet::new(), Apart::new());
    for (at, reg) in mentions() {
        while in_use.first().is_some_and(|&(end, _)| end < at) {
            in_use.pop_first();
        }
        in_use.extend(ends[reg].take().map(|end| (end, reg)));
        if in_use.len() > most
            && let Some((_, longest)) = in_use.pop_last()
        {
            apart[longest] = true;
        }
    }
    apart
}
