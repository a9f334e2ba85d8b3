//! Gives each virtual register one place for its whole life.
//!
//! Those that can stay in the accumulator do. The others choose in the order of how densely they
//! are used: a register, else a shadow, else local memory, else the SRAM.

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
/// `local_taken` words of local memory are in use.
pub fn allocate(
    code: &Code,
    chip: &Chip,
    level: OptLevel,
    reserved: Option<Reg>,
    local_taken: u32,
) -> Allocation {
    let mut graph = Graph::new(code, level);
    let residents = match level {
        OptLevel::O0 => SecondaryMap::new(),
        OptLevel::O2 => accumulator::residents(code, &graph, reserved.is_some()),
    };
    graph.coalesce(|reg| !residents[reg]);
    let all = || (0..code.regs).map(Reg::new);
    let mut order: Vec<Reg> =
        all().filter(|&reg| graph.nodes[reg].weight > 0.0 && !residents[reg]).collect();
    if level == OptLevel::O2 {
        let density = |reg: Reg| graph.nodes[reg].weight / (graph.nodes[reg].length + 1) as f32;
        order.sort_by(|&a, &b| density(b).total_cmp(&density(a)));
    }
    let colours = colour(&graph, &order);
    let used = colours.values().flatten().max().map_or(0, |last| last + 1);

    let needed = used + u32::from(reserved.is_some());
    let registers = if needed < chip.registers { chip.registers - 1 } else { chip.registers - 2 };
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

/// Gives each register in turn the lowest number that none of its neighbours has.
fn colour(graph: &Graph, order: &[Reg]) -> SecondaryMap<Reg, Option<u32>> {
    let mut colours: SecondaryMap<Reg, Option<u32>> = SecondaryMap::new();
    let mut taken = Vec::new();
    for &reg in order {
        let neighbours = &graph.nodes[reg].neighbours;
        taken.clear();
        taken.resize(neighbours.len() + 1, false);
        for colour in neighbours.iter().filter_map(|&other| colours[graph.leader(other)]) {
            taken.get_mut(colour as usize).into_iter().for_each(|taken| *taken = true);
        }
        colours[reg] = taken.iter().position(|taken| !taken).map(|colour| colour as u32);
    }
    colours
}
