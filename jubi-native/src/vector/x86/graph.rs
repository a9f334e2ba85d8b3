//! A function as it is being built: blocks, and nodes of which equal ones are shared.
//!
//! Blocks are numbered as they are entered, so only a loop's edges go backwards. Nodes are numbered
//! as they are made, so each comes after its inputs, and that is the order within a block too.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use iced_x86::Mnemonic;
use rustc_hash::FxHashMap;

use super::instruction::*;
use crate::vector::Width;
use crate::vector::emitter::{Memory, Target, TargetKind};

pub struct Graph {
    pub width: Width,
    pub nodes: PrimaryMap<Id, Node>,
    pub blocks: Vec<Block>,
    /// `None` in code that cannot be reached.
    pub current: Option<usize>,
    pub constants: Vec<u8>,
    pub scratch_bytes: usize,
    last_write: Option<Id>,
    targets: PrimaryMap<Target, Label>,
    numbers: FxHashMap<(Vec<Step>, Class, Option<usize>), Id>,
    constant_offsets: FxHashMap<Vec<u8>, i32>,
}

#[derive(Clone)]
pub struct Node {
    pub steps: Vec<Step>,
    pub class: Option<Class>,
    pub role: Role,
    /// The block that first asked for it.
    pub home: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It may run wherever its inputs are known.
    Floating,
    /// It stays where it is, if its value is used.
    Read,
    Write,
    /// It stays, but changes no memory.
    Hint,
    Phi,
}

#[derive(Default)]
pub struct Block {
    pub predecessors: Vec<usize>,
    /// No edge goes from a block with two of these to one with several predecessors.
    pub successors: Vec<usize>,
    /// The first block is its own.
    pub dominator: usize,
    pub is_loop_head: bool,
    /// For a block that is seldom reached, the first such that dominates it.
    pub cold_region: Option<usize>,
    pub phis: Vec<Id>,
    /// Empty until nodes are placed.
    pub nodes: Vec<Id>,
    /// What its one successor's phis get.
    pub arguments: Vec<Id>,
    /// The first of two successors is taken if this holds.
    pub test: Option<Test>,
    /// What the function returns, if there is no successor.
    pub result: Option<Id>,
}

struct Label {
    kind: TargetKind,
    block: Option<usize>,
    /// The blocks that are to go here, each with a position among its successors.
    incoming: Vec<(usize, usize)>,
}

impl Graph {
    pub fn new(width: Width) -> Graph {
        Graph {
            width,
            nodes: PrimaryMap::new(),
            blocks: vec![Block::default()],
            current: Some(0),
            constants: Vec::new(),
            scratch_bytes: 0,
            last_write: None,
            targets: PrimaryMap::new(),
            numbers: FxHashMap::default(),
            constant_offsets: FxHashMap::default(),
        }
    }

    /// Cold code shares nothing with other code, which would otherwise have to compute it.
    pub fn floating(&mut self, class: Class, steps: Vec<Step>) -> Id {
        let home = self.current.unwrap_or(0);
        let entry = self.numbers.entry((steps, class, self.blocks[home].cold_region));
        *entry.or_insert_with_key(|(steps, ..)| {
            let (steps, class) = (steps.clone(), Some(class));
            self.nodes.push(Node { steps, class, role: Role::Floating, home })
        })
    }

    pub fn unshared(&mut self, class: Class, steps: Vec<Step>) -> Id {
        let home = self.current.unwrap_or(0);
        self.nodes.push(Node { steps, class: Some(class), role: Role::Floating, home })
    }

    /// How a node that is a load could be repeated here, with the same result.
    pub fn repeatable(&self, id: Id) -> Option<(Place, u8, Memory)> {
        let (node, (place, size)) = (&self.nodes[id], self.nodes[id].loaded()?);
        let is_fresh = Some(node.home) == self.current && Some(id) > self.last_write;
        match node.role {
            Role::Floating => Some((place, size, Memory::Constant)),
            Role::Read | Role::Write | Role::Hint | Role::Phi => {
                is_fresh.then_some((place, size, Memory::Mutable))
            }
        }
    }

    pub fn pinned(&mut self, role: Role, class: Option<Class>, steps: Vec<Step>) -> Id {
        // A write that cannot be reached is dropped like a read that is not used.
        let (home, role) = self.current.map_or((0, Role::Read), |home| (home, role));
        if role == Role::Write {
            self.last_write = Some(self.nodes.next_key());
        }
        self.nodes.push(Node { steps, class, role, home })
    }

    pub fn phi(&mut self, block: usize, class: Class) -> Id {
        let phi = Node { steps: Vec::new(), class: Some(class), role: Role::Phi, home: block };
        let phi = self.nodes.push(phi);
        self.blocks[block].phis.push(phi);
        phi
    }

    pub fn constant(&mut self, bytes: &[u8]) -> Place {
        let offset = self.constant_offsets.entry(bytes.to_vec()).or_insert_with(|| {
            self.constants.resize(self.constants.len().next_multiple_of(bytes.len()), 0);
            self.constants.extend(bytes);
            (self.constants.len() - bytes.len()) as i32
        });
        Place::new(Base::Constants, *offset)
    }

    pub fn target(&mut self, kind: TargetKind) -> Target {
        self.targets.push(Label { kind, block: None, incoming: Vec::new() })
    }

    /// Ends the current block.
    pub fn leave(&mut self, test: Option<Test>, targets: &[Target]) {
        let Some(from) = self.current.take() else { return };
        self.blocks[from].test = test;
        self.blocks[from].successors = vec![0; targets.len()];
        for (position, &target) in targets.iter().enumerate() {
            match self.targets[target].block {
                Some(head) => {
                    let edge = self.split((from, position));
                    self.connect(edge, head);
                }
                None => self.targets[target].incoming.push((from, position)),
            }
        }
    }

    pub fn enter(&mut self, target: Target) {
        let Label { kind, ref mut incoming, .. } = self.targets[target];
        let mut edges = std::mem::take(incoming);
        if edges.len() > 1 || kind == TargetKind::LoopHead {
            edges = edges.into_iter().map(|edge| self.split(edge)).collect();
        }
        self.current = (!edges.is_empty()).then(|| self.block(kind, &edges));
        self.targets[target].block = self.current;
    }

    fn block(&mut self, kind: TargetKind, edges: &[(usize, usize)]) -> usize {
        let (block, sources) = (self.blocks.len(), edges.iter().map(|&(from, _)| from));
        let dominator = sources.clone().reduce(|a, b| self.common_dominator(a, b)).unwrap_or(0);
        let is_cold = kind == TargetKind::Cold || sources.clone().all(|from| self.is_cold(from));
        self.blocks.push(Block {
            dominator,
            is_loop_head: kind == TargetKind::LoopHead,
            cold_region: is_cold.then(|| self.blocks[dominator].cold_region.unwrap_or(block)),
            ..Block::default()
        });
        edges.iter().for_each(|&edge| self.connect(edge, block));
        block
    }

    /// Gives an edge a block of its own, if it leaves a branch.
    fn split(&mut self, edge: (usize, usize)) -> (usize, usize) {
        if self.blocks[edge.0].test.is_none() {
            return edge;
        }
        let block = self.block(TargetKind::Forward, &[edge]);
        self.blocks[block].successors = vec![0];
        (block, 0)
    }

    fn connect(&mut self, (from, position): (usize, usize), to: usize) {
        self.blocks[from].successors[position] = to;
        self.blocks[to].predecessors.push(from);
    }

    fn common_dominator(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (a.min(b), self.blocks[a.max(b)].dominator);
        }
        a
    }

    pub fn is_cold(&self, block: usize) -> bool {
        self.blocks[block].cold_region.is_some()
    }

    /// What a phi gets from each predecessor.
    pub fn sources(&self, block: usize, position: usize) -> impl Iterator<Item = (usize, Id)> {
        let predecessors = self.blocks[block].predecessors.iter();
        predecessors.map(move |&from| (from, self.blocks[from].arguments[position]))
    }

    /// Makes the users of each phi that only ever has one value use that value.
    pub fn drop_trivial_phis(&mut self) {
        let mut aliases: SecondaryMap<Id, Option<Id>> = SecondaryMap::new();
        let resolve = |aliases: &SecondaryMap<Id, Option<Id>>, id| {
            std::iter::successors(Some(id), |&id| aliases[id]).last().unwrap_or(id)
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (block, Block { phis, .. }) in self.blocks.iter().enumerate() {
                for (position, &phi) in phis.iter().enumerate() {
                    let sources = self.sources(block, position);
                    let mut values =
                        sources.map(|(_, id)| resolve(&aliases, id)).filter(|&id| id != phi);
                    // A constant's node may have been made after the phi's users.
                    let first = values.next().filter(|&id| !self.nodes[id].is_constant());
                    if aliases[phi].is_none() && first.is_some() && values.all(|v| Some(v) == first)
                    {
                        (aliases[phi], changed) = (first, true);
                    }
                }
            }
        }
        let in_nodes = self.nodes.values_mut().flat_map(Node::args_mut).flat_map(Arg::inputs_mut);
        let at_ends = self.blocks.iter_mut().flat_map(Block::inputs_mut);
        in_nodes.chain(at_ends).for_each(|id| *id = resolve(&aliases, *id));
    }
}

impl Node {
    pub fn args(&self) -> impl Iterator<Item = Arg> {
        self.steps.iter().flat_map(|step| step.args.iter().copied())
    }

    pub fn args_mut(&mut self) -> impl Iterator<Item = &mut Arg> {
        self.steps.iter_mut().flat_map(|step| &mut step.args)
    }

    pub fn inputs(&self) -> impl Iterator<Item = Id> {
        self.args().flat_map(Arg::inputs)
    }

    pub fn is_constant(&self) -> bool {
        self.role == Role::Floating && self.inputs().next().is_none()
    }

    /// If it is a load: the memory that its value starts with.
    pub fn loaded(&self) -> Option<(Place, u8)> {
        use Mnemonic::*;
        let [Step { mnemonic, args }] = &self.steps[..] else { return None };
        let &[Arg::Out(_), Arg::At(place, size)] = &args[..] else { return None };
        let loads = [Mov, Movzx, Movsx, Vmovups, Vmovd, Vmovq, Vbroadcastss, Vbroadcastsd];
        loads.contains(mnemonic).then_some((place, size))
    }
}

impl Block {
    /// What it uses after its nodes, other than for phis.
    pub fn exit_inputs(&self) -> impl Iterator<Item = Id> {
        self.test.iter().flat_map(|test| test.args).flat_map(Arg::inputs).chain(self.result)
    }

    /// All that it uses after its nodes.
    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        let tested = self.test.iter_mut().flat_map(|test| &mut test.args).flat_map(Arg::inputs_mut);
        tested.chain(&mut self.result).chain(&mut self.arguments)
    }
}
