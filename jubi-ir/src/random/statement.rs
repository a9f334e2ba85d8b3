//! Random control flow, stores and reductions.

use super::{Exit, Generator, Role};
use crate::{Binary, Compare, KernelOp, Operand, Type};

impl Generator<'_> {
    pub(super) fn declare_var(&mut self, ty: Type) {
        let initial = self.expr(ty, 2);
        self.vars.push(self.code.declare_as(initial));
    }

    fn block(&mut self) {
        let vars = self.vars.len();
        for _ in 0..self.rng.usize(1..4) {
            self.stmt();
        }
        self.vars.truncate(vars);
    }

    pub(super) fn stmt(&mut self) {
        let choice = if self.fuel == 0 { self.rng.u8(..6) } else { self.rng.u8(..16) };
        self.fuel = self.fuel.saturating_sub(1);
        let ty = self.any_type();
        match choice {
            0..3 => {
                let var = self.pick(&self.vars.clone());
                let value = self.expr(self.code.type_of(self.code.get(var)), 3);
                self.code.set(var, value);
            }
            3..6 => {
                let value = self.expr(ty, 3);
                self.store(value);
            }
            6 => self.declare_var(ty),
            7 => self.reduce(),
            8..11 => self.conditional(),
            11..13 if self.counters.len() < 3 => self.counted_loop(),
            13 => {
                let label = self.code.begin_scope();
                self.block_left_by(&[Exit::Break(label)]);
            }
            _ => self.early_exit(),
        }
    }

    fn conditional(&mut self) {
        // Sometimes deeper than the chip's freeze stack.
        let depth = if self.rng.u8(..20) == 0 { self.rng.usize(2..12) } else { 1 };
        for _ in 0..depth {
            let test = self.expr(Type::Bool, 2);
            self.code.begin_if(test);
        }
        self.block();
        for _ in 0..depth {
            if self.rng.bool() {
                self.code.begin_else();
                self.block();
            }
            self.code.end();
        }
    }

    fn counted_loop(&mut self) {
        let limit = match self.rng.bool() {
            true => Operand::int(self.rng.i32(0..7)),
            false => {
                let any = self.expr(Type::I32, 1);
                self.code.binary(Binary::And, any, Operand::int(7))
            }
        };
        let counter = self.code.declare(Type::I32);
        let label = self.code.begin_loop();
        let now = self.code.get(counter);
        let more = self.code.compare(Compare::Lt, now, limit);
        self.code.break_unless(more, label);
        let next = self.code.binary(Binary::Add, now, Operand::int(1));
        self.code.set(counter, next);
        self.counters.push(now);
        self.block_left_by(&[Exit::Break(label), Exit::Continue(label)]);
        self.counters.pop();
    }

    /// Fills and ends the innermost construct.
    fn block_left_by(&mut self, exits: &[Exit]) {
        self.exits.extend(exits);
        self.block();
        self.exits.truncate(self.exits.len() - exits.len());
        self.code.end();
    }

    fn early_exit(&mut self) {
        let Some(exit) = self.rng.choice(self.exits.clone()) else { return self.reduce() };
        let test = self.expr(Type::Bool, 2);
        self.code.begin_if(test);
        if self.rng.bool() {
            self.block();
        }
        match exit {
            Exit::Break(label) => self.code.break_to(label),
            Exit::Continue(label) => self.code.continue_to(label),
        }
        self.code.end();
    }

    pub(super) fn store(&mut self, value: Operand) {
        let buffer = self.buffer_where(|role| matches!(role, Role::Own { .. }));
        let value = self.cast(value, self.kernel.buffers[buffer].element);
        let element = self.element(buffer, 1);
        self.effect(KernelOp::Store(element, value));
    }

    fn reduce(&mut self) {
        let any = self.expr(Type::I32, 2);
        let buffer = self.buffer_where(|role| matches!(role, Role::Updated(_)));
        let op = match self.roles[buffer] {
            Role::Updated(reduce) if self.rng.bool() => KernelOp::Update(
                self.element(buffer, 1),
                reduce,
                self.cast(any, self.kernel.buffers[buffer].element),
            ),
            _ => {
                let total = self.pick(&self.kernel.totals.keys().collect::<Vec<_>>());
                KernelOp::Accumulate(total, self.cast(any, self.kernel.totals[total].scalar))
            }
        };
        self.effect(op);
    }
}
