//! Gives each virtual register one place for its whole life.
//!
//! Those that can stay in the accumulator do. The others choose in the order of how densely they
//! are used: a register, else a shadow, else local memory, else the SRAM.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use jubi_ir::OptLevel;
use rustc_hash::FxHashSet;
use ubi_asm::Chip;

use super::accumulator;
use super::interference::Graph;
use crate::code::{Code, Inst, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(u8),
    Shadow(u8),
    Local(u32),
    /// A row of the SRAM, by its number among the spills.
    Spill(u32),
}

impl Place {
    pub const ACCUMULATOR: Place = Place::Register(0);
}

pub struct Allocation {
    pub places: SecondaryMap<Reg, Place>,
    /// The register through which an operand comes when it is not in one.
    pub scratch: u8,
    /// The one through which other words pass: the accumulator, unless something may live there.
    pub staging: u8,
    pub spills: u32,
}

/// `reserved` is not in the code yet, and gets a place that nothing else has. The first
/// `local_taken` words of local memory are in use. The `shadowed` try the shadows first.
pub fn allocate(
    code: &Code,
    chip: &Chip,
    level: OptLevel,
    shadowed: &SecondaryMap<Reg, bool>,
    reserved: Option<Reg>,
    local_taken: u32,
) -> Allocation {
    let mut graph = Graph::new(code, level);
    let residents = match level {
        OptLevel::O0 => SecondaryMap::new(),
        OptLevel::O2 => accumulator::residents(code, &graph, shadowed, reserved.is_some()),
    };
    graph.coalesce(|a, b| !residents[a] && !residents[b] && shadowed[a] == shadowed[b]);
    let all = || (0..code.regs).map(Reg::new);
    let mut order: Vec<Reg> =
        all().filter(|&reg| graph.nodes[reg].weight > 0.0 && !residents[reg]).collect();
    if level == OptLevel::O2 {
        let density = |reg: Reg| graph.nodes[reg].weight / (graph.nodes[reg].length + 1) as f32;
        order.sort_by(|&a, &b| density(b).total_cmp(&density(a)));
    }
    let shadows = chip.registers - 2..chip.registers - 2 + chip.shadow_registers;
    let colours = colour(&graph, &order, |reg| if shadowed[reg] { shadows.clone() } else { 0..0 });
    let used = count_used(&colours);

    let needed = used + u32::from(reserved.is_some());
    let is_roomy = needed < chip.registers && !shadowed.values().any(|&shadowed| shadowed);
    let registers = if is_roomy { chip.registers - 1 } else { chip.registers - 2 };
    // The host reads a fault's evidence, but cannot reach local memory.
    let faults = code.insts().filter(|inst| matches!(inst, Inst::Fault { .. }));
    let evidence: FxHashSet<u32> =
        faults.flat_map(Inst::read).filter_map(|reg| colours[graph.leader(reg)]).collect();
    let (mut local, mut rows) = (local_taken..chip.local_words, 0..);
    let homes = (0..needed).map(|colour| match colour.checked_sub(registers) {
        None => Place::Register(colour as u8 + 1),
        Some(far) if far < chip.shadow_registers => Place::Shadow(far as u8),
        Some(_)
            if !evidence.contains(&colour)
                && let Some(at) = local.next() =>
        {
            Place::Local(at)
        }
        Some(_) => Place::Spill(rows.next().expect("there is always another")),
    });
    let homes: Vec<Place> = homes.collect();
    let mut places = SecondaryMap::with_default(Place::ACCUMULATOR);
    for reg in all() {
        let colour = if Some(reg) == reserved { Some(used) } else { colours[graph.leader(reg)] };
        places[reg] = colour.map_or(Place::ACCUMULATOR, |colour| homes[colour as usize]);
    }
    let scratch = chip.registers as u8 - 1;
    let staging = if level == OptLevel::O0 { 0 } else { scratch };
    Allocation { places, scratch, staging, spills: rows.start }
}

/// Gives each register in turn a number that none of its neighbours has: one that it prefers, or
/// else the lowest.
fn colour(
    graph: &Graph,
    order: &[Reg],
    preferred: impl Fn(Reg) -> Range<u32>,
) -> SecondaryMap<Reg, Option<u32>> {
    let mut colours: SecondaryMap<Reg, Option<u32>> = SecondaryMap::new();
    // For each number, the last register that had a neighbour with it.
    let mut taken: Vec<Option<Reg>> = Vec::new();
    let (apart, together): (Vec<Reg>, Vec<Reg>) = order.iter().partition(|&&reg| graph.apart[reg]);
    for reg in together {
        let neighbours = graph.nodes[reg].neighbours.iter();
        for colour in neighbours.filter_map(|&other| colours[graph.leader(other)]) {
            taken.resize(taken.len().max(colour as usize + 1), None);
            taken[colour as usize] = Some(reg);
        }
        let is_free = |&colour: &u32| taken.get(colour as usize) != Some(&Some(reg));
        colours[reg] = preferred(reg).chain(0..).find(is_free);
    }
    apart
        .into_iter()
        .zip(count_used(&colours)..)
        .for_each(|(reg, colour)| colours[reg] = Some(colour));
    colours
}

fn count_used(colours: &SecondaryMap<Reg, Option<u32>>) -> u32 {
    colours.values().flatten().max().map_or(0, |last| last + 1)
}
