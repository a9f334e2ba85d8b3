//! The 128-bit emitter, on every processor that Cranelift supports.
//!
//! Cranelift's vectors are typed and ours are not, so each operand is cast to the type wanted.

mod vectors;

use std::cell::RefCell;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self, AbiParam, Endianness, InstBuilder, InstructionData, MemFlagsData, Opcode, StackSlotData,
    StackSlotKind, Value, types,
};
use cranelift_entity::{EntityRef, EntitySet};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{Linkage, Module};
use jubi_ir::{Binary, Compare, Const, Scalar, Unary};

use super::Width;
use super::code::Code;
use super::emitter::*;
use crate::{jit, scalar};

const BYTES: usize = 16;

/// Compiles a C function that takes `long`s and returns an `int`.
pub fn compile(name: &str, parameters: usize, emit: impl FnOnce(&dyn Emitter)) -> Code {
    let mut module = jit::module();
    let mut context = module.make_context();
    context.func.signature.params = vec![AbiParam::new(types::I64); parameters];
    context.func.signature.returns = vec![AbiParam::new(types::I32)];

    let mut builder_context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut builder_context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    let emitter = Cranelift {
        parameters: builder.block_params(entry).to_vec(),
        builder: RefCell::new(builder),
        loop_heads: RefCell::default(),
        x86: module.isa().has_blendv_lowering(types::I8X16),
    };
    emit(&emitter);
    let mut builder = emitter.builder.into_inner();
    builder.seal_all_blocks();
    builder.finalize(module.target_config());

    let id = module.declare_function(name, Linkage::Local, &context.func.signature);
    let id = id.expect("the module is empty");
    module.define_function(id, &mut context).expect("the vectoriser emits valid code");
    Code::of_module(module, id)
}

struct Cranelift<'a> {
    builder: RefCell<FunctionBuilder<'a>>,
    parameters: Vec<Value>,
    loop_heads: RefCell<EntitySet<Target>>,
    /// Whether there is SSE 4.1.
    x86: bool,
}

impl Cranelift<'_> {
    fn make(&self, emit: impl FnOnce(&mut FunctionBuilder) -> Value) -> Reg {
        Reg::from_u32(emit(&mut self.builder.borrow_mut()).as_u32())
    }

    fn typed(&self, lane: Lane, vector: Reg) -> Value {
        cast(&mut self.builder.borrow_mut(), vector_type(lane), value(vector))
    }

    /// What a variable holds: vectors all get one type.
    fn stored(&self, reg: Reg) -> Value {
        let is_vector = scalar::type_of(&self.builder.borrow(), value(reg)).is_vector();
        if is_vector { self.typed(Lane::I8, reg) } else { value(reg) }
    }
}

impl Control for Cranelift<'_> {
    fn width(&self) -> Width {
        Width::Bits128
    }

    fn parameter(&self, position: usize) -> Reg {
        self.make(|_| self.parameters[position])
    }

    fn scratch(&self, bytes: usize) -> Reg {
        self.make(|builder| {
            let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 4);
            let slot = builder.create_sized_stack_slot(slot);
            builder.ins().stack_addr(types::I64, slot, 0)
        })
    }

    fn settle(&self, vector: Reg) {
        self.store_vector(Address(self.scratch(BYTES), 0), BYTES, vector);
    }

    fn variable(&self, initial: Reg) -> Variable {
        let initial = self.stored(initial);
        let mut builder = self.builder.borrow_mut();
        let ty = scalar::type_of(&builder, initial);
        let variable = builder.declare_var(ty);
        builder.def_var(variable, initial);
        Variable::new(variable.index())
    }

    fn mask_variable(&self, lane: Lane) -> Variable {
        self.variable(self.vector(lane, &|_| 0))
    }

    fn get(&self, variable: Variable) -> Reg {
        self.make(|builder| builder.use_var(EntityRef::new(variable.index())))
    }

    fn set(&self, variable: Variable, value: Reg) {
        let value = self.stored(value);
        self.builder.borrow_mut().def_var(EntityRef::new(variable.index()), value);
    }

    fn target(&self, kind: TargetKind) -> Target {
        let mut builder = self.builder.borrow_mut();
        let block = builder.create_block();
        let target = Target::new(block.index());
        match kind {
            TargetKind::Forward => {}
            TargetKind::Cold => builder.set_cold_block(block),
            TargetKind::LoopHead => _ = self.loop_heads.borrow_mut().insert(target),
        }
        target
    }

    fn enter(&self, target: Target) {
        let mut builder = self.builder.borrow_mut();
        builder.switch_to_block(block(target));
        if !self.loop_heads.borrow().contains(target) {
            builder.seal_block(block(target));
        }
    }

    fn jump(&self, target: Target) {
        self.builder.borrow_mut().ins().jump(block(target), &[]);
    }

    fn branch(&self, test: Reg, then: Target, otherwise: Target) {
        self.builder.borrow_mut().ins().brif(value(test), block(then), &[], block(otherwise), &[]);
    }

    fn return_with(&self, int: Reg) {
        self.builder.borrow_mut().ins().return_(&[value(int)]);
    }
}

impl Scalars for Cranelift<'_> {
    fn constant(&self, constant: Const) -> Reg {
        self.make(|builder| scalar::constant(builder, constant))
    }

    fn unary(&self, op: Unary, a: Reg) -> Reg {
        self.make(|builder| scalar::unary(builder, op, value(a)))
    }

    fn binary(&self, op: Binary, a: Reg, b: Reg) -> Reg {
        self.make(|builder| scalar::binary(builder, op, value(a), value(b)))
    }

    fn compare(&self, op: Compare, a: Reg, b: Reg) -> Reg {
        self.make(|builder| scalar::compare(builder, op, value(a), value(b)))
    }

    fn select(&self, test: Reg, a: Reg, b: Reg) -> Reg {
        self.make(|builder| builder.ins().select(value(test), value(a), value(b)))
    }

    fn fma(&self, lane: Option<Lane>, [a, b]: [Reg; 2], addend: Reg) -> Reg {
        let [a, b, c] = [a, b, addend].map(|x| lane.map_or(value(x), |lane| self.typed(lane, x)));
        self.make(|builder| builder.ins().fma(a, b, c))
    }

    fn below(&self, a: Reg, b: Reg) -> Reg {
        self.make(|builder| builder.ins().icmp(IntCC::UnsignedLessThan, value(a), value(b)))
    }

    fn trailing_zeros(&self, int: Reg) -> Reg {
        self.make(|builder| builder.ins().ctz(value(int)))
    }

    fn element_address(&self, base: Reg, index: Reg, bytes: usize) -> Reg {
        self.make(|builder| {
            let index = builder.ins().uextend(types::I64, value(index));
            scaled(builder, value(base), index, bytes)
        })
    }

    fn load(&self, element: Scalar, Address(base, offset): Address, memory: Memory) -> Reg {
        self.make(|builder| {
            let ty = scalar::element_type(element);
            let loaded = builder.ins().load(ty, flags(memory), value(base), offset);
            scalar::extend(builder, element, loaded)
        })
    }

    fn store(&self, element: Scalar, Address(base, offset): Address, stored: Reg) {
        let mut builder = self.builder.borrow_mut();
        let stored = scalar::reduce(&mut builder, element, value(stored));
        builder.ins().store(flags(Memory::Mutable), stored, value(base), offset);
    }

    fn load_shared(&self, address: Reg) -> Reg {
        let flags = MemFlagsData::trusted();
        self.make(|builder| builder.ins().atomic_load(types::I32, flags, value(address)))
    }
}

fn value(reg: Reg) -> Value {
    Value::from_u32(reg.as_u32())
}

fn block(target: Target) -> ir::Block {
    ir::Block::from_u32(target.as_u32())
}

fn lane_type(lane: Lane) -> ir::Type {
    scalar::element_type(lane.scalar())
}

fn vector_type(lane: Lane) -> ir::Type {
    lane_type(lane).by((BYTES / lane.bytes()) as u32).expect("a lane divides a register")
}

fn flags(memory: Memory) -> MemFlagsData {
    let flags = MemFlagsData::new().with_notrap();
    match memory {
        Memory::Constant => flags.with_readonly().with_can_move(),
        Memory::Mutable => flags,
    }
}

fn scaled(builder: &mut FunctionBuilder, base: Value, index: Value, bytes: usize) -> Value {
    let offset = builder.ins().ishl_imm_u(index, i64::from(bytes.ilog2()));
    builder.ins().iadd(base, offset)
}

fn definition(builder: &FunctionBuilder, value: Value) -> Option<InstructionData> {
    let dfg = &builder.func.dfg;
    dfg.value_def(value).inst().map(|inst| dfg.insts[inst])
}

fn uncast(builder: &FunctionBuilder, vector: Value) -> Value {
    match definition(builder, vector) {
        Some(InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. }) => arg,
        _ => vector,
    }
}

/// Cranelift's patterns do not see through casts, so one is never put on top of another.
fn cast(builder: &mut FunctionBuilder, ty: ir::Type, vector: Value) -> Value {
    let vector = uncast(builder, vector);
    if scalar::type_of(builder, vector) == ty {
        return vector;
    }
    builder.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), vector)
}
