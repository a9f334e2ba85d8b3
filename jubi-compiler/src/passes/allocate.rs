//! Gives each virtual register one place for its whole life.
//!
//! Those that go straight from one instruction to the next stay in the accumulator. The others
//! choose in the order of how densely they are used: a register, else a shadow, else the SRAM.

use cranelift_entity::{EntityRef, SecondaryMap};
use jubi_ir::OptLevel;
use ubi_asm::Chip;

use super::interference::Graph;
use crate::code::{Code, Inst, Reg, Word, commutes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(u8),
    Shadow(u8),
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
    pub spills: u32,
}

/// `reserved` is not in the code yet, and gets a place that nothing else has.
pub fn allocate(code: &Code, chip: &Chip, level: OptLevel, reserved: Option<Reg>) -> Allocation {
    let fleeting = if level == OptLevel::O2 { fleeting(code) } else { SecondaryMap::new() };
    let mut graph = Graph::new(code, level, |reg| !fleeting[reg]);
    graph.coalesce();
    let all = || (0..code.regs).map(Reg::new);
    let mut order: Vec<Reg> = all().filter(|&reg| graph.nodes[reg].weight > 0.0).collect();
    if level == OptLevel::O2 {
        let density = |reg: Reg| graph.nodes[reg].weight / (graph.nodes[reg].length + 1) as f32;
        order.sort_by(|&a, &b| density(b).total_cmp(&density(a)));
    }
    let colours = colour(&graph, &order);
    let used = colours.values().flatten().max().map_or(0, |last| last + 1);

    let needed = used + u32::from(reserved.is_some());
    let registers = if needed < chip.registers { chip.registers - 1 } else { chip.registers - 2 };
    let place = |colour: u32| match colour.checked_sub(registers) {
        None => Place::Register(colour as u8 + 1),
        Some(far) if far < chip.shadow_registers => Place::Shadow(far as u8),
        Some(far) => Place::Spill(far - chip.shadow_registers),
    };
    let mut places = SecondaryMap::with_default(Place::ACCUMULATOR);
    for reg in all() {
        let colour = if Some(reg) == reserved { Some(used) } else { colours[graph.leader(reg)] };
        places[reg] = colour.map_or(Place::ACCUMULATOR, place);
    }
    let spills = needed.saturating_sub(registers + chip.shadow_registers);
    Allocation { places, scratch: chip.registers as u8 - 1, spills }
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

/// The registers whose whole life is a run of instructions that each find them in the accumulator.
fn fleeting(code: &Code) -> SecondaryMap<Reg, bool> {
    let mut fleeting = SecondaryMap::new();
    let mut seen: SecondaryMap<Reg, bool> = SecondaryMap::new();
    let mut held = None;
    for inst in code.insts().filter(|inst| !matches!(inst, Inst::Plain(_))) {
        for reg in inst.read() {
            let once = inst.read().filter(|&other| other == reg).count() == 1;
            fleeting[reg] &= held == Some(reg) && once && takes_from_accumulator(inst, reg);
            seen[reg] = true;
        }
        let first = inst.read().next();
        let keeps = matches!(inst, Inst::Alu { .. } | Inst::Test(_) | Inst::Fault { .. });
        held = inst.written().or(held.filter(|_| keeps && first == held));
        if let Some(reg) = inst.written() {
            let goes_on = fleeting[reg] && inst.read().any(|read| read == reg);
            fleeting[reg] = !seen[reg] || goes_on;
            seen[reg] = true;
        }
    }
    fleeting
}

fn takes_from_accumulator(inst: &Inst, reg: Reg) -> bool {
    match *inst {
        Inst::Alu { op, a, .. } => a == Word::Reg(reg) || commutes(op),
        _ => true,
    }
}
