//! Where each value of a kernel comes from, and which of them the sequencer can hold.
//!
//! It holds the first few uniforms, and loop counters: parameters that start from what it holds
//! and go up by a constant. A counter is the same in all the PEs still in its loop, even if others
//! have left.

mod linear;
mod slice;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use jubi_ir::{Arith, Binary, Block, Const, Element, Exit, Kernel, KernelOp, Label, Nest, Operand};
use jubi_ir::{BufferId, Decay, Facts, Prepared, Stmt, StmtKind, Type, Usage, Value};
use rustc_hash::FxHashMap;
use ubi_asm::SEQUENCER_REGISTERS;

use crate::code::Seq;
pub use linear::Linear;
pub use slice::Slice;

const UNIFORM_REGISTERS: u8 = 4;
/// The registers from this one on are kept for pointers.
const COUNTERS_END: u8 = SEQUENCER_REGISTERS as u8 - 2;

#[derive(Clone, Copy)]
pub enum Origin<'k> {
    Iteration,
    Uniform(usize),
    Counter { register: Seq, step: i32 },
    Arith(Arith),
    Load(&'k Element),
}

pub struct Survey<'k> {
    pub kernel: &'k Kernel,
    pub facts: &'k Facts,
    pub usage: PrimaryMap<BufferId, Usage>,
    /// Each buffer's extents, or the most that they may be.
    pub extents: PrimaryMap<BufferId, Vec<u32>>,
    /// A value that an `if` merely picks is here as a select. Other results are absent.
    origins: FxHashMap<Value, Origin<'k>>,
    linear: FxHashMap<Value, Linear>,
    uses: SecondaryMap<Value, u32>,
    pub decays: SecondaryMap<Value, Option<Decay>>,
    /// The sequencer's register for each uniform that has one.
    pub uniform_registers: Vec<Option<Seq>>,
    /// No uniform or counter has this register or a later one.
    pub first_unused: u8,
}

/// The operands of the exits to each label.
#[derive(Default)]
struct Exits<'k> {
    breaks: FxHashMap<Label, usize>,
    continues: FxHashMap<Label, Vec<&'k [Operand]>>,
}

impl<'k> Survey<'k> {
    pub fn new(Prepared { kernel, facts }: &'k Prepared, bounds: &[Const]) -> Survey<'k> {
        let extents = kernel.buffers.values().map(|buffer| {
            buffer.extents.iter().map(|&extent| kernel.size(extent, bounds) as u32).collect()
        });
        let mut survey = Survey {
            kernel,
            facts,
            usage: kernel.usage(),
            extents: extents.collect(),
            origins: FxHashMap::from_iter([(kernel.iteration, Origin::Iteration)]),
            linear: FxHashMap::default(),
            uses: kernel.body.root.count_uses(),
            decays: Decay::all_in(&kernel.body.root),
            uniform_registers: vec![None; kernel.uniforms.len()],
            first_unused: Seq::FIRST_FREE.0,
        };
        survey.linear.insert(kernel.iteration, Linear { iteration: 1, ..Linear::default() });
        let mut exits = Exits::default();
        kernel.body.root.walk_blocks(&mut |block| match &block.exit {
            Exit::Break(label, _) => *exits.breaks.entry(*label).or_default() += 1,
            Exit::Continue(label, next) => exits.continues.entry(*label).or_default().push(next),
            Exit::Return(_) | Exit::Unreachable => {}
        });
        survey.place_uniforms();
        kernel.body.root.walk(&mut |stmt| survey.note_origins(stmt, &exits));
        survey.find_linear(&kernel.body.root, &exits, survey.first_unused);
        survey
    }

    pub fn origin(&self, value: Value) -> Option<Origin<'k>> {
        self.origins.get(&value).copied()
    }

    pub fn uses(&self, operand: Operand) -> u32 {
        operand.as_value().map_or(0, |value| self.uses[value])
    }

    pub fn linear(&self, operand: Operand) -> Option<Linear> {
        match operand {
            Operand::Value(value) => self.linear.get(&value).cloned(),
            Operand::Const(Const::I32(constant)) => Some(Linear::constant(constant)),
            Operand::Const(_) => None,
        }
    }

    /// How the sequencer can work the operand out by itself, if it can.
    pub fn on_sequencer(&self, operand: Operand) -> Option<Linear> {
        self.linear(operand).filter(|linear| linear.iteration == 0)
    }

    fn place_uniforms(&mut self) {
        for (position, uniform) in self.kernel.uniforms.iter().enumerate() {
            self.origins.insert(uniform.value, Origin::Uniform(position));
            let has_room = self.first_unused < Seq::FIRST_FREE.0 + UNIFORM_REGISTERS;
            let fits = uniform.scalar.value_type() != Type::I64;
            if has_room && fits && self.uses[uniform.value] > 0 {
                let register = Seq(self.first_unused);
                self.first_unused += 1;
                self.uniform_registers[position] = Some(register);
                self.linear.insert(uniform.value, Linear::register(register));
            }
        }
    }

    fn note_origins(&mut self, stmt: &'k Stmt<KernelOp>, exits: &Exits) {
        match &stmt.kind {
            StmtKind::Arith(value, arith) => {
                self.origins.insert(*value, Origin::Arith(*arith));
            }
            StmtKind::Op(Some(value), KernelOp::Load(element)) => {
                self.origins.insert(*value, Origin::Load(element));
            }
            StmtKind::Nest { label, results, nest: Nest::If { test, then, otherwise } } => {
                if let (Exit::Break(first, a), Exit::Break(second, b)) =
                    (&then.exit, &otherwise.exit)
                    && [first, second] == [label; 2]
                    && exits.breaks[label] == 2
                {
                    let selects = a.iter().zip(b).map(|(&a, &b)| Arith::Select(*test, a, b));
                    self.origins.extend(results.iter().copied().zip(selects.map(Origin::Arith)));
                }
            }
            StmtKind::Op(..) | StmtKind::Nest { .. } => {}
        }
    }

    /// `free` is the first register that no enclosing loop's counter has.
    fn find_linear(&mut self, block: &Block<KernelOp>, exits: &Exits, free: u8) {
        for stmt in &block.stmts {
            let mut free = free;
            if let StmtKind::Arith(value, Arith::Binary(op, a, b)) = stmt.kind
                && let Some(linear) = self.combine(op, a, b)
            {
                self.linear.insert(value, linear);
            }
            if let StmtKind::Nest { label, nest: Nest::Loop { params, initial, .. }, .. } =
                &stmt.kind
            {
                for (position, &param) in params.iter().enumerate() {
                    let rounds = exits.continues.get(label).into_iter().flatten();
                    let step = self.common_step(param, rounds.map(|next| next[position]));
                    if let Some(step) = step
                        && free < COUNTERS_END
                        && self.on_sequencer(initial[position]).is_some()
                    {
                        self.origins.insert(param, Origin::Counter { register: Seq(free), step });
                        self.linear.insert(param, Linear::register(Seq(free)));
                        free += 1;
                    }
                }
                self.first_unused = self.first_unused.max(free);
            }
            stmt.blocks().for_each(|inner| self.find_linear(inner, exits, free));
        }
    }

    fn combine(&self, op: Binary, a: Operand, b: Operand) -> Option<Linear> {
        let (a, b) = (self.linear(a)?, self.linear(b)?);
        match op {
            Binary::Add => Some(a.plus(&b, 1)),
            Binary::Sub => Some(a.plus(&b, -1)),
            Binary::Mul => match a.as_constant() {
                Some(factor) => Some(b.times(factor)),
                None => Some(a.times(b.as_constant()?)),
            },
            Binary::Shl => Some(a.times(1i32.wrapping_shl(b.as_constant()? as u32))),
            _ => None,
        }
    }

    /// The constant by which all the next values exceed a loop's parameter, if there is one.
    fn common_step(&self, param: Value, next: impl Iterator<Item = Operand>) -> Option<i32> {
        let mut steps = next.map(|next| match self.origin(next.as_value()?)? {
            Origin::Arith(Arith::Binary(op, a, b)) => match (op, a, b) {
                (Binary::Add, a, Operand::Const(Const::I32(step)))
                | (Binary::Add, Operand::Const(Const::I32(step)), a) => {
                    (a == param.into()).then_some(step)
                }
                (Binary::Sub, a, Operand::Const(Const::I32(step))) => {
                    (a == param.into()).then_some(step.wrapping_neg())
                }
                _ => None,
            },
            _ => None,
        });
        let first = steps.next()??;
        steps.all(|step| step == Some(first)).then_some(first)
    }
}
