//! Presents the graph to regalloc2: an instruction for each node, and one for each block's exit.

use std::ops::Range;

use cranelift_entity::EntityRef;
use iced_x86::Mnemonic;
use regalloc2::{
    Algorithm, Block, Function, Inst, InstRange, MachineEnv, Operand, Output, PReg, PRegSet,
    RegClass, RegallocOptions, VReg,
};

use super::graph::Graph;
use super::instruction::{Arg, Class, Id};
use crate::vector::Width;

/// General registers by their numbers. The stack and frame pointers are in neither list.
const CALLER_SAVED: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
pub const CALLEE_SAVED: [usize; 5] = [3, 12, 13, 14, 15];
/// `rax` and `rdx`.
const DIVISION: [usize; 2] = [0, 2];

pub struct Allocated {
    pub listing: Listing,
    pub output: Output,
}

#[derive(Default)]
pub struct Listing {
    blocks: Vec<Outline>,
    instructions: Vec<Instruction>,
    operands: Vec<Operand>,
    values: usize,
    vector_bytes: usize,
}

struct Outline {
    range: InstRange,
    successors: Vec<Block>,
    predecessors: Vec<Block>,
    phis: Vec<VReg>,
    arguments: Vec<VReg>,
    is_cold: bool,
}

struct Instruction {
    kind: Kind,
    operands: Range<usize>,
    clobbers: PRegSet,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Node(Id),
    Branch,
    Return,
}

pub fn allocate(graph: &Graph) -> Allocated {
    let (listing, width) = (Listing::of(graph), graph.width);
    let classes = [Class::General, Class::Vector, Class::Mask];
    let machine = MachineEnv {
        preferred_regs_by_class: classes.map(|class| registers(width, class)),
        non_preferred_regs_by_class: [PRegSet::empty(); 3],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let options = RegallocOptions {
        verbose_log: false,
        validate_ssa: cfg!(debug_assertions),
        algorithm: Algorithm::Ion,
    };
    let output = regalloc2::run(&listing, &machine, &options).expect("the graph is well formed");
    Allocated { listing, output }
}

pub fn register_count(width: Width, class: Class) -> u32 {
    registers(width, class).len()
}

fn registers(width: Width, class: Class) -> PRegSet {
    let numbers: Vec<usize> = match class {
        Class::General => [&CALLER_SAVED[..], &CALLEE_SAVED].concat(),
        Class::Vector => (0..width.registers()).collect(),
        // To an instruction, mask 0 means no mask.
        Class::Mask => (1..8).collect(),
        Class::Stack => Vec::new(),
    };
    numbers.into_iter().filter_map(|n| Some(PReg::new(n, register_class(class)?))).collect()
}

/// regalloc2's three classes are only names.
fn register_class(class: Class) -> Option<RegClass> {
    match class {
        Class::General => Some(RegClass::Int),
        Class::Vector => Some(RegClass::Float),
        Class::Mask => Some(RegClass::Vector),
        Class::Stack => None,
    }
}

pub fn class_of(register: PReg) -> Class {
    match register.class() {
        RegClass::Int => Class::General,
        RegClass::Float => Class::Vector,
        RegClass::Vector => Class::Mask,
    }
}

fn vreg(graph: &Graph, id: Id) -> Option<VReg> {
    Some(VReg::new(id.index(), register_class(graph.nodes[id].class?)?))
}

/// The registers that a node destroys.
fn clobbers(graph: &Graph, id: Id) -> PRegSet {
    let general = |numbers: &[usize]| -> PRegSet {
        numbers.iter().map(|&number| PReg::new(number, RegClass::Int)).collect()
    };
    let has = |mnemonic| graph.nodes[id].steps.iter().any(|step| step.mnemonic == mnemonic);
    if has(Mnemonic::Call) {
        let [vectors, masks] = [Class::Vector, Class::Mask].map(|c| registers(graph.width, c));
        general(&CALLER_SAVED) | vectors | masks
    } else if has(Mnemonic::Idiv) {
        general(&DIVISION)
    } else {
        PRegSet::empty()
    }
}

impl Listing {
    fn of(graph: &Graph) -> Listing {
        let (values, vector_bytes) = (graph.nodes.len(), graph.width.bytes());
        let mut listing = Listing { values, vector_bytes, ..Listing::default() };
        let blocks = |numbers: &[usize]| numbers.iter().map(|&at| Block::new(at)).collect();
        let vregs = |ids: &[Id]| ids.iter().filter_map(|&id| vreg(graph, id)).collect();
        for (at, block) in graph.blocks.iter().enumerate() {
            let start = Inst::new(listing.instructions.len());
            for &id in &block.nodes {
                listing.push(graph, Kind::Node(id), graph.nodes[id].args());
            }
            let tested = block.test.iter().flat_map(|test| test.args);
            match block.result {
                Some(result) => listing.push(graph, Kind::Return, [Arg::In(result, 4)]),
                None => listing.push(graph, Kind::Branch, tested),
            }
            listing.blocks.push(Outline {
                range: InstRange::new(start, Inst::new(listing.instructions.len())),
                successors: blocks(&block.successors),
                predecessors: blocks(&block.predecessors),
                phis: vregs(&block.phis),
                arguments: vregs(&block.arguments),
                is_cold: graph.is_cold(at),
            });
        }
        listing
    }

    /// The operands are the inputs that are in registers, in order, and then the result.
    fn push(&mut self, graph: &Graph, kind: Kind, args: impl IntoIterator<Item = Arg>) {
        let (result, clobbers) = match kind {
            Kind::Node(id) => (vreg(graph, id), clobbers(graph, id)),
            Kind::Branch | Kind::Return => (None, PRegSet::empty()),
        };
        let (start, mut reused) = (self.operands.len(), None);
        for arg in args {
            let operand = match arg {
                _ if !clobbers.is_empty(RegClass::Int) => Operand::reg_use_at_end,
                Arg::Any(..) => Operand::any_use,
                _ => Operand::reg_use,
            };
            if let Arg::InOut(..) = arg {
                reused = Some(self.operands.len() - start);
            }
            self.operands.extend(arg.inputs().filter_map(|id| vreg(graph, id)).map(operand));
        }
        self.operands.extend(result.map(|result| match reused {
            Some(input) => Operand::reg_reuse_def(result, input),
            None => Operand::reg_def(result),
        }));
        self.instructions.push(Instruction {
            kind,
            operands: start..self.operands.len(),
            clobbers,
        });
    }

    pub fn kind(&self, instruction: Inst) -> Kind {
        self.instructions[instruction.index()].kind
    }
}

impl Function for Listing {
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        self.blocks[block.index()].range
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].phis
    }

    fn is_ret(&self, instruction: Inst) -> bool {
        self.kind(instruction) == Kind::Return
    }

    fn is_branch(&self, instruction: Inst) -> bool {
        self.kind(instruction) == Kind::Branch
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    fn inst_operands(&self, instruction: Inst) -> &[Operand] {
        &self.operands[self.instructions[instruction.index()].operands.clone()]
    }

    fn inst_clobbers(&self, instruction: Inst) -> PRegSet {
        self.instructions[instruction.index()].clobbers
    }

    fn num_vregs(&self) -> usize {
        self.values
    }

    /// In units of 8 bytes.
    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Float { self.vector_bytes / 8 } else { 1 }
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].is_cold
    }
}
