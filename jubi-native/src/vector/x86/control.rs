//! Branches, and variables in SSA form.

use std::collections::VecDeque;

use cranelift_entity::PrimaryMap;
use iced_x86::Mnemonic;
use jubi_ir::Type;
use rustc_hash::FxHashMap;

use super::X86;
use super::instruction::*;
use super::value::Value;
use crate::vector::Width;
use crate::vector::emitter::*;

#[derive(Default)]
pub struct Variables {
    histories: PrimaryMap<Variable, History>,
    phis: FxHashMap<(Variable, usize), Reg>,
    /// The phis whose sources have yet to be found, in the order that they were made.
    unconnected: VecDeque<(Variable, usize)>,
}

struct History {
    form: Form,
    initial: Reg,
    /// What it was set to, and in which blocks, in order.
    assignments: Vec<(usize, Reg)>,
}

/// How a variable is held where paths meet.
#[derive(Clone, Copy)]
enum Form {
    Integer(Type),
    Float(Lane),
    Vector,
    Mask(Lane),
}

impl Control for X86 {
    fn width(&self) -> Width {
        self.width
    }

    fn parameter(&self, position: usize) -> Reg {
        let place = Place::new(Base::Parameters, -8 * (position as i32 + 1));
        self.integer(Type::I64, Mnemonic::Mov, &[Arg::Out(8), Arg::At(place, 8)])
    }

    fn scratch(&self, bytes: usize) -> Reg {
        let used = &mut self.graph.borrow_mut().scratch_bytes;
        let offset = used.next_multiple_of(bytes.min(self.full.into()));
        *used = offset + bytes;
        self.reg(Value::Address(Place::new(Base::Scratch, offset as i32)))
    }

    /// Nothing is ever computed twice.
    fn settle(&self, _: Reg) {}

    fn variable(&self, initial: Reg) -> Variable {
        let form = match self.type_of(initial) {
            Some(Type::F32) => Form::Float(Lane::F32),
            Some(Type::F64) => Form::Float(Lane::F64),
            Some(ty) => Form::Integer(ty),
            None => Form::Vector,
        };
        self.declare(form, initial)
    }

    fn mask_variable(&self, lane: Lane) -> Variable {
        let form = if self.width.has_mask_registers() { Form::Mask(lane) } else { Form::Vector };
        self.declare(form, self.filled(lane, 0))
    }

    fn get(&self, variable: Variable) -> Reg {
        let current = self.graph.borrow().current;
        let initial = self.variables.borrow().histories[variable].initial;
        current.map_or(initial, |block| self.at_end_of(block, variable))
    }

    fn set(&self, variable: Variable, value: Reg) {
        let Some(block) = self.graph.borrow().current else { return };
        let form = self.variables.borrow().histories[variable].form;
        let value = match self.value(value) {
            Value::Scalar(_) | Value::Constant(_) => value,
            _ => self.in_form(form, self.node_for(form, value)),
        };
        self.variables.borrow_mut().histories[variable].assignments.push((block, value));
    }

    fn target(&self, kind: TargetKind) -> Target {
        self.graph.borrow_mut().target(kind)
    }

    fn enter(&self, target: Target) {
        self.graph.borrow_mut().enter(target);
    }

    fn jump(&self, target: Target) {
        self.graph.borrow_mut().leave(None, &[target]);
    }

    fn branch(&self, test: Reg, then: Target, otherwise: Target) {
        if let Some(known) = self.known(test) {
            return self.jump(if known.bits() != 0 { then } else { otherwise });
        }
        let test = self.test(test);
        self.graph.borrow_mut().leave(Some(test), &[then, otherwise]);
    }

    fn return_with(&self, int: Reg) {
        let (result, mut graph) = (self.general(int), self.graph.borrow_mut());
        if let Some(block) = graph.current.take() {
            graph.blocks[block].result = Some(result);
        }
    }
}

impl X86 {
    fn declare(&self, form: Form, initial: Reg) -> Variable {
        let history = History { form, initial, assignments: Vec::new() };
        let variable = self.variables.borrow_mut().histories.push(history);
        self.set(variable, initial);
        variable
    }

    fn at_end_of(&self, mut block: usize, variable: Variable) -> Reg {
        let (mut graph, mut variables) = (self.graph.borrow_mut(), self.variables.borrow_mut());
        let Variables { histories, phis, unconnected } = &mut *variables;
        let History { form, ref assignments, .. } = histories[variable];
        loop {
            let earlier = assignments.partition_point(|&(set_in, _)| set_in <= block);
            let (set_in, value) = assignments[earlier - 1];
            let here = &graph.blocks[block];
            if set_in == block {
                return value;
            } else if here.is_loop_head || here.predecessors.len() > 1 && set_in > here.dominator {
                break;
            }
            block = here.dominator;
        }
        *phis.entry((variable, block)).or_insert_with(|| {
            unconnected.push_back((variable, block));
            self.in_form(form, graph.phi(block, form.class()))
        })
    }

    /// Finds each phi's sources, once all edges are known.
    pub fn connect_phis(&self) {
        let next = || self.variables.borrow_mut().unconnected.pop_front();
        while let Some((variable, block)) = next() {
            let form = self.variables.borrow().histories[variable].form;
            let predecessors = self.graph.borrow().blocks[block].predecessors.clone();
            for from in predecessors {
                self.graph.borrow_mut().current = Some(from);
                let source = self.node_for(form, self.at_end_of(from, variable));
                self.graph.borrow_mut().blocks[from].arguments.push(source);
            }
        }
    }

    fn node_for(&self, form: Form, value: Reg) -> Id {
        match form {
            Form::Integer(_) => self.general(value),
            Form::Float(_) | Form::Vector => self.register(value),
            Form::Mask(lane) => self.mask_register(lane, value),
        }
    }

    fn in_form(&self, form: Form, id: Id) -> Reg {
        self.reg(match form {
            Form::Integer(ty) => Value::Integer(ty, id),
            Form::Float(lane) => Value::Float(lane, self.reg(Value::Vector(id))),
            Form::Vector => Value::Vector(id),
            Form::Mask(lane) => Value::Mask(lane, id),
        })
    }
}

impl Form {
    fn class(self) -> Class {
        match self {
            Form::Integer(_) => Class::General,
            Form::Float(_) | Form::Vector => Class::Vector,
            Form::Mask(_) => Class::Mask,
        }
    }
}
