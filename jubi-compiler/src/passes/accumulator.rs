//! Picks the virtual registers that live in the accumulator, and so need no `mova` or `movr`.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::interference::{Graph, frequencies};
use super::liveness;
use crate::code::{Code, Inst, Line, Reg, Word, commutes};

/// With `levels_use_it`, the accumulator does not survive where PEs freeze or wake.
pub fn residents(
    code: &Code,
    graph: &Graph,
    shadowed: &SecondaryMap<Reg, bool>,
    levels_use_it: bool,
) -> SecondaryMap<Reg, bool> {
    let frequencies = frequencies(code);
    let mut barred = graph.apart.clone();
    let mut savings: SecondaryMap<Reg, f32> = SecondaryMap::new();
    // The other ends of each register's moves, with how often each runs.
    let mut moves: SecondaryMap<Reg, Vec<(Reg, f32)>> = SecondaryMap::new();
    liveness::visit(code, &graph.apart, |position, inst, live| {
        let (op, to, a, b) = match *inst {
            Inst::Alu { op, to, a, b } => (op, to, a, b),
            Inst::Where { op, reg, b, .. } => (op, Some(reg), Word::Reg(reg), b),
            Inst::Order { low, high, .. } => {
                return live.regs.iter().chain(&[low, high]).for_each(|&reg| barred[reg] = true);
            }
            // It is saved from the accumulator, and is then still there to be compared.
            Inst::Move { to, from: Word::Reg(from) } if shadowed[to] => {
                return savings[from] += frequencies[position];
            }
            Inst::Move { to, from: Word::Reg(from) } => {
                let mut runs = frequencies[position];
                // A comparison leaves a copy to move from, so the move costs only if it goes elsewhere.
                if just_compared(&code.lines[..position]) == Some(from) {
                    savings[from] -= runs;
                    runs /= 2.0;
                    savings[to] += runs;
                }
                moves[to].push((from, runs));
                return moves[from].push((to, runs));
            }
            Inst::Open { .. } | Inst::Else(_) | Inst::Close(_) | Inst::Leave { .. }
                if levels_use_it =>
            {
                return live.regs.iter().for_each(|&reg| barred[reg] = true);
            }
            _ => return,
        };
        let survivor = to.or(a.reg());
        live.regs.iter().for_each(|&reg| barred[reg] |= Some(reg) != survivor);
        let may_swap = commutes(op) && matches!(inst, Inst::Alu { .. });
        b.reg().into_iter().for_each(|reg| barred[reg] |= !may_swap && a != b);
        let held = just_compared(&code.lines[..position]);
        let fetched = [a.reg(), b.reg().filter(|_| may_swap)].map(|it| it.filter(|_| it != held));
        for reg in fetched.into_iter().chain([to]).flatten() {
            savings[reg] += frequencies[position];
        }
    });
    let mut order: Vec<Reg> = (0..code.regs).map(Reg::new).filter(|&reg| !barred[reg]).collect();
    order.sort_by(|&a, &b| savings[b].total_cmp(&savings[a]));

    let mut chosen: SecondaryMap<Reg, bool> = SecondaryMap::new();
    let is_free = |chosen: &SecondaryMap<Reg, bool>, reg: Reg| {
        !graph.nodes[reg].neighbours.iter().any(|&near| chosen[near])
    };
    for &reg in order.iter().filter(|&&reg| savings[reg] > 0.0) {
        chosen[reg] = is_free(&chosen, reg);
    }
    // A move vanishes if both its ends are residents, and usually if neither is.
    for &reg in order.iter().rev().chain(&order) {
        let can_vanish = |&&(other, _): &&(Reg, f32)| !graph.nodes[reg].neighbours.contains(&other);
        let ends = moves[reg].iter().filter(can_vanish);
        let pull: f32 = ends.map(|&(other, runs)| if chosen[other] { runs } else { -runs }).sum();
        let gain = savings[reg] + pull;
        chosen[reg] = if chosen[reg] { gain >= 0.0 } else { gain > 0.0 && is_free(&chosen, reg) };
    }
    chosen
}

/// The register that a comparison has left in the accumulator, wherever it lives.
fn just_compared(lines: &[Line]) -> Option<Reg> {
    let mut back = lines.iter().rev().map(|line| &line.inst);
    match back.find(|inst| !matches!(inst, Inst::Open { .. }))? {
        Inst::Alu { to: None, a, .. } => a.reg(),
        _ => None,
    }
}
