//! Lays out the frame and the blocks, and writes the function's bytes after its constants.
//!
//! Below the frame pointer are the parameters and the saved registers. From the stack pointer up,
//! aligned for vectors, are scratch memory, the values that live on the stack, and spills.

use cranelift_entity::SecondaryMap;
use iced_x86::Register::{
    self, AH, AL, AX, EAX, K0, R8, R9, RAX, RBP, RCX, RDI, RDX, RIP, RSI, RSP,
};
use iced_x86::Register::{XMM0, YMM0, ZMM0};
use iced_x86::{Code, Mnemonic};
use regalloc2::{Allocation, Edit, InstOrEdit};

use super::allocate::{Allocated, CALLEE_SAVED, Kind, class_of};
use super::assembler::{Assembler, Operand};
use super::graph::Graph;
use super::instruction::{Arg, Base, Class, Id, Place, Step};

const PARAMETERS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const PAGE: i32 = 4096;
const CACHE_LINE: usize = 64;

struct Writer<'a> {
    graph: &'a Graph,
    allocated: &'a Allocated,
    assembler: Assembler,
    slots: SecondaryMap<Id, i32>,
    spills: i32,
    /// Where each jump ends, and its block.
    jumps: Vec<(usize, usize)>,
}

/// The bytes, and where in them the function starts.
pub fn function(graph: &Graph, allocated: &Allocated) -> (Vec<u8>, usize) {
    let mut data = graph.constants.clone();
    data.resize(data.len().next_multiple_of(CACHE_LINE), 0);
    let (entry, (slots, spills)) = (data.len(), lay_out_slots(graph));
    let assembler = Assembler::new(graph.width, data);
    let mut writer = Writer { graph, allocated, assembler, slots, spills, jumps: Vec::new() };
    writer.prologue();

    let mut order: Vec<usize> =
        (0..graph.blocks.len()).filter(|&block| writer.destination(block) == block).collect();
    order.sort_by_key(|&block| graph.is_cold(block));
    let mut starts = vec![0; graph.blocks.len()];
    for (k, &block) in order.iter().enumerate() {
        starts[block] = writer.assembler.bytes.len();
        writer.block(block, order.get(k + 1).copied());
    }
    let Writer { mut assembler, jumps, .. } = writer;
    jumps.into_iter().for_each(|(end, block)| assembler.aim(end, starts[block]));
    (assembler.bytes, entry)
}

/// Also returns where the spills start.
fn lay_out_slots(graph: &Graph) -> (SecondaryMap<Id, i32>, i32) {
    let (mut slots, mut end) = (SecondaryMap::new(), graph.scratch_bytes);
    for &id in graph.blocks.iter().flat_map(|block| &block.nodes) {
        let node = &graph.nodes[id];
        if node.class == Some(Class::Stack)
            && let Some(Arg::Out(size)) = node.args().find(|arg| matches!(arg, Arg::Out(_)))
        {
            let start = end.next_multiple_of(size.into());
            (slots[id], end) = (start as i32, start + usize::from(size));
        }
    }
    (slots, end.next_multiple_of(CACHE_LINE) as i32)
}

fn register(class: Class, number: usize, size: u8) -> Register {
    let first = match (class, size) {
        // The four high bytes come between.
        (Class::General, 1) if number >= 4 => AH,
        (Class::General, 1) => AL,
        (Class::General, 2) => AX,
        (Class::General, 4) => EAX,
        (Class::General, _) => RAX,
        (Class::Vector | Class::Stack, 16) => XMM0,
        (Class::Vector | Class::Stack, 32) => YMM0,
        (Class::Vector | Class::Stack, _) => ZMM0,
        (Class::Mask, _) => K0,
    };
    first + number as u32
}

fn saved_registers() -> impl Iterator<Item = Register> {
    CALLEE_SAVED.into_iter().map(|number| register(Class::General, number, 8))
}

impl Writer<'_> {
    fn prologue(&mut self) {
        let [frame, stack] = [RBP, RSP].map(Operand::Register);
        let assembler = &mut self.assembler;
        assembler.emit(Mnemonic::Push, &[frame]);
        assembler.emit(Mnemonic::Mov, &[frame, stack]);
        for register in PARAMETERS.into_iter().chain(saved_registers()) {
            assembler.emit(Mnemonic::Push, &[Operand::Register(register)]);
        }
        let size = self.spills + 8 * self.allocated.output.num_spillslots as i32;
        // A large frame must touch the guard page rather than jump over it.
        for _ in 0..size / (PAGE / 2) {
            assembler.emit(Mnemonic::Sub, &[stack, Operand::Immediate((PAGE / 2).into())]);
            assembler.emit(Mnemonic::Mov, &[Operand::memory(RSP, 0, 8), frame]);
        }
        assembler.emit(Mnemonic::Sub, &[stack, Operand::Immediate((size % (PAGE / 2)).into())]);
        assembler.emit(Mnemonic::And, &[stack, Operand::Immediate(-(CACHE_LINE as i64))]);
    }

    fn epilogue(&mut self, result: Operand) {
        let assembler = &mut self.assembler;
        assembler.emit(Mnemonic::Mov, &[Operand::Register(EAX), result]);
        for (k, register) in saved_registers().enumerate() {
            let saved = Operand::memory(RBP, -8 * (PARAMETERS.len() + k + 1) as i32, 8);
            assembler.emit(Mnemonic::Mov, &[Operand::Register(register), saved]);
        }
        assembler.emit(Mnemonic::Vzeroupper, &[]);
        assembler.emit(Mnemonic::Mov, &[RSP, RBP].map(Operand::Register));
        assembler.emit(Mnemonic::Pop, &[Operand::Register(RBP)]);
        assembler.emit_code(Code::Retnq);
    }

    /// Where a jump to a block may as well go.
    fn destination(&self, mut block: usize) -> usize {
        let Allocated { listing, output } = self.allocated;
        while let [next] = self.graph.blocks[block].successors[..]
            && block > 0
            && !self.graph.blocks[block].is_loop_head
            && output.block_insts_and_edits(listing, regalloc2::Block::new(block)).nth(1).is_none()
        {
            block = next;
        }
        block
    }

    fn block(&mut self, at: usize, next: Option<usize>) {
        let (Allocated { listing, output }, block) = (self.allocated, &self.graph.blocks[at]);
        for item in output.block_insts_and_edits(listing, regalloc2::Block::new(at)) {
            let instruction = match item {
                InstOrEdit::Inst(instruction) => instruction,
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    self.copy(from, to);
                    continue;
                }
            };
            let allocations = output.inst_allocs(instruction);
            match listing.kind(instruction) {
                Kind::Node(id) => self.steps(Some(id), &self.graph.nodes[id].steps, allocations),
                Kind::Return => self.epilogue(self.allocation(allocations[0], 4, 4)),
                Kind::Branch => {
                    self.steps(None, block.test.map(|t| t.step()).as_slice(), allocations);
                    self.leave(at, next);
                }
            }
        }
    }

    fn leave(&mut self, at: usize, next: Option<usize>) {
        let block = &self.graph.blocks[at];
        let mut otherwise = self.destination(block.successors[0]);
        if let Some(test) = block.test {
            let (mut then, mut condition) = (otherwise, test.condition);
            otherwise = self.destination(block.successors[1]);
            if Some(then) == next || self.graph.is_cold(otherwise) && Some(otherwise) != next {
                (then, otherwise, condition) = (otherwise, then, condition.negated());
            }
            self.jumps.push((self.assembler.jump(condition.jump()), then));
        }
        if Some(otherwise) != next {
            self.jumps.push((self.assembler.jump(Code::Jmp_rel32_64), otherwise));
        }
    }

    fn copy(&mut self, from: Allocation, to: Allocation) {
        let class = class_of(from.as_reg().or(to.as_reg()).expect("one side is a register"));
        let (mover, size) = class.mover(self.graph.width.bytes() as u8);
        self.assembler.emit(mover, &[to, from].map(|side| self.allocation(side, size, size)));
    }

    fn steps(&mut self, id: Option<Id>, steps: &[Step], allocations: &[Allocation]) {
        let mut inputs = allocations.iter().copied();
        let mut next = || inputs.next().expect("each input has an allocation");
        for Step { mnemonic, args } in steps {
            let operand = |&arg: &Arg| match arg {
                Arg::Out(size) => match id.filter(|&id| self.is_on_stack(id)) {
                    Some(id) => Operand::memory(RSP, self.slots[id], size),
                    None => self.allocation(allocations[allocations.len() - 1], size, size),
                },
                Arg::InOut(_, size) => {
                    next();
                    self.allocation(allocations[allocations.len() - 1], size, size)
                }
                Arg::In(_, size) => self.allocation(next(), size, size),
                Arg::Any(_, size, in_memory) => self.allocation(next(), size, in_memory),
                Arg::At(place, size) => self.place(place, size, &mut next),
                Arg::Imm(bits) => Operand::Immediate(bits),
                Arg::Fixed(register) => Operand::Register(register),
                Arg::Merging(_) | Arg::Zeroing(_) => Operand::Mask {
                    register: whole(next()),
                    zeroes: matches!(arg, Arg::Zeroing(_)),
                },
            };
            let operands: Vec<Operand> = args.iter().map(operand).collect();
            self.assembler.emit(*mnemonic, &operands);
        }
    }

    fn is_on_stack(&self, id: Id) -> bool {
        self.graph.nodes[id].class == Some(Class::Stack)
    }

    fn place(&self, place: Place, size: u8, next: &mut impl FnMut() -> Allocation) -> Operand {
        let (base, start) = match place.base {
            Base::Value(id) if self.is_on_stack(id) => (RSP, self.slots[id]),
            Base::Value(_) => (whole(next()), 0),
            Base::Scratch => (RSP, 0),
            Base::Parameters => (RBP, 0),
            Base::Constants => (RIP, 0),
        };
        let (index, scale) =
            place.index.map_or((Register::None, 1), |(_, scale)| (whole(next()), scale));
        Operand::Memory { base, index, scale, offset: start + place.offset, size }
    }

    fn allocation(&self, allocation: Allocation, size: u8, in_memory: u8) -> Operand {
        match allocation.as_reg() {
            Some(reg) => Operand::Register(register(class_of(reg), reg.hw_enc(), size)),
            None => Operand::memory(RSP, self.spills + 8 * allocation.index() as i32, in_memory),
        }
    }
}

/// A general register or a mask register.
fn whole(allocation: Allocation) -> Register {
    let allocated = allocation.as_reg().expect("a register was asked for");
    register(class_of(allocated), allocated.hw_enc(), 8)
}
