//! Which registers cannot share a place, and how much each stands to gain from a good one.

use cranelift_entity::SecondaryMap;
use jubi_ir::OptLevel;

use super::crowd::{self, Apart};
use super::liveness;
use crate::code::{Code, Inst, Reg, Target, Word};

/// How many rounds a loop is taken to make.
const ROUNDS: f32 = 8.0;

#[derive(Clone, Default)]
pub struct Node {
    pub neighbours: Vec<Reg>,
    /// How often it is read or written.
    pub weight: f32,
    /// The instructions over which it is live.
    pub length: u32,
    merged_into: Option<Reg>,
}

pub struct Graph {
    pub nodes: SecondaryMap<Reg, Node>,
    /// These are in the way of all others, though the nodes do not say so.
    pub apart: Apart,
    /// The registers of each move, with how often it runs.
    moves: Vec<(f32, Reg, Reg)>,
}

impl Graph {
    pub fn new(code: &Code, level: OptLevel) -> Graph {
        let mut graph =
            Graph { nodes: SecondaryMap::new(), apart: crowd::set_apart(code), moves: Vec::new() };
        let frequencies = frequencies(code);
        liveness::visit(code, &graph.apart, |position, inst, live| {
            let live = || live.regs.iter().copied();
            live().for_each(|reg| graph.nodes[reg].length += 1);
            for reg in inst.read().chain(inst.written()) {
                graph.nodes[reg].weight += frequencies[position];
            }
            let copied = match *inst {
                Inst::Move { from: Word::Reg(from), .. } => Some(from),
                _ => None,
            };
            for written in inst.changed() {
                graph.moves.extend(copied.map(|from| (frequencies[position], written, from)));
                // In the paper's scheme a result has a register apart from its operands.
                let operands = inst.read().filter(|_| level == OptLevel::O0);
                for other in live().chain(operands).chain(inst.changed()) {
                    if other != written && Some(other) != copied {
                        graph.nodes[written].neighbours.push(other);
                        graph.nodes[other].neighbours.push(written);
                    }
                }
            }
        });
        graph
    }

    /// The register that stands for all that have been merged with this one.
    pub fn leader(&self, mut reg: Reg) -> Reg {
        while let Some(leader) = self.nodes[reg].merged_into {
            reg = leader;
        }
        reg
    }

    /// Merges the two ends of each move that can share a place, the busiest first.
    pub fn coalesce(&mut self, wanted: impl Fn(Reg, Reg) -> bool) {
        let mut moves = std::mem::take(&mut self.moves);
        moves.retain(|&(_, to, from)| wanted(to, from) && !self.apart[to] && !self.apart[from]);
        moves.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, to, from) in moves {
            let mut pair = [to, from].map(|reg| self.leader(reg));
            pair.sort_by_key(|&reg| self.nodes[reg].neighbours.len());
            let [small, large] = pair;
            let mut neighbours = self.nodes[small].neighbours.iter();
            if small == large || neighbours.any(|&other| self.leader(other) == large) {
                continue;
            }
            let merged = Node { merged_into: Some(large), ..Node::default() };
            let Node { neighbours, weight, length, .. } =
                std::mem::replace(&mut self.nodes[small], merged);
            let large = &mut self.nodes[large];
            large.neighbours.extend(neighbours);
            large.weight += weight;
            large.length += length;
        }
    }
}

/// How often each instruction runs, going by the loops around it.
pub fn frequencies(code: &Code) -> Vec<f32> {
    let mut labels: SecondaryMap<Target, Option<usize>> = SecondaryMap::new();
    let mut changes = vec![0; code.lines.len() + 1];
    for (position, inst) in code.insts().enumerate() {
        match *inst {
            Inst::Label(target) => labels[target] = Some(position),
            Inst::Jump { to, .. } if let Some(top) = labels[to] => {
                changes[top] += 1;
                changes[position + 1] -= 1;
            }
            _ => {}
        }
    }
    let depths = changes.into_iter().scan(0, |depth, change| {
        *depth += change;
        Some(*depth)
    });
    depths.map(|depth: i32| ROUNDS.powi(depth.min(16))).collect()
}
