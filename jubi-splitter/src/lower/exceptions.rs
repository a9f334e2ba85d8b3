//! `try`, `catch` and `finally`.
//!
//! A `finally` block is lowered once. Each way into it leaves a number that says how to go on:
//!
//! ```text
//! try { …; how = 1, result = x, break; … } handler { how = 2, thrown = caught }
//! finally's code
//! if how == 1 { return result }  if how == 2 { throw thrown }
//! ```

use jubi_ir::host::{HostOp, Place};
use jubi_ir::{Binary, Builder, Compare, Label, Operand, Type, Var};

use super::code::Code;
use super::stmt::{Frame, Jump};
use crate::typed::{self, Catch, Stmt, Uses};

pub(super) struct Finally {
    /// The construct that the `finally` block follows.
    label: Label,
    /// Zero, or a position in `deferred` counted from one.
    how: Var,
    result: Option<Var>,
    thrown: Var,
    deferred: Vec<Jump>,
}

impl Finally {
    /// Goes to the `finally` block, and leaves the jump and its value for after it.
    pub fn defer(&mut self, builder: &mut Builder<HostOp>, jump: Jump, value: Option<Operand>) {
        let position = self.deferred.iter().position(|&known| known == jump).unwrap_or_else(|| {
            self.deferred.push(jump);
            self.deferred.len() - 1
        });
        builder.set(self.how, Operand::int(position as i32 + 1));
        if let Some((var, value)) = self.carrier(jump).zip(value) {
            builder.set(var, value);
        }
        builder.break_to(self.label);
    }

    fn carrier(&self, jump: Jump) -> Option<Var> {
        match jump {
            Jump::Return => self.result,
            Jump::Throw => Some(self.thrown),
            Jump::Break(_) | Jump::Continue(_) => None,
        }
    }
}

impl Code<'_, '_> {
    pub(super) fn throw(&mut self, exception: Operand) {
        self.builder.effect(HostOp::Throw(exception));
        self.builder.unreachable();
    }

    pub(super) fn try_catch(&mut self, body: &[Stmt], catches: &[Catch]) {
        if catches.is_empty() {
            return self.block(body);
        }
        let (label, caught) = self.protect(Uses::of(body), |code| code.stmts(body));
        for catch in catches {
            let test = catch.classes.iter().fold(Operand::FALSE, |test, &class| {
                let is_instance = self.instance_of(caught, &typed::Type::Class(class));
                self.builder.binary(Binary::Or, test, is_instance)
            });
            self.when(test, |code| {
                code.declare(catch.caught, Some(caught));
                code.stmts(&catch.body);
                code.builder.break_to(label);
            });
        }
        self.throw(caught);
        self.builder.end();
    }

    pub(super) fn try_finally(&mut self, body: &[Stmt], catches: &[Catch], finally: &[Stmt]) {
        self.scoped(|code| {
            let (how, thrown) = (code.builder.declare(Type::I32), code.builder.declare(Type::Ref));
            let result = code.function.signature.result.map(|ty| code.builder.declare(ty));
            let label = code.builder.begin_scope();
            let deferred = Vec::new();
            code.frames.push(Frame::Finally(Finally { label, how, result, thrown, deferred }));
            let uses = Uses::of_try(body, catches);
            let (_, caught) = code.protect(uses, |code| code.try_catch(body, catches));
            code.jump(Jump::Throw, Some(caught));
            code.builder.end();
            let completes = code.builder.is_reachable();
            code.builder.end();
            let Some(Frame::Finally(frame)) = code.frames.pop() else {
                unreachable!("the frame was pushed above")
            };
            code.block(finally);
            code.resume(&frame);
            if !completes {
                code.builder.unreachable();
            }
        });
    }

    fn resume(&mut self, finally: &Finally) {
        for (how, &jump) in (1..).zip(&finally.deferred) {
            let actual = self.builder.get(finally.how);
            let test = self.builder.compare(Compare::Eq, actual, Operand::int(how));
            let value = finally.carrier(jump).map(|var| self.builder.get(var));
            self.when(test, |code| match (jump, value) {
                (Jump::Throw, Some(exception)) => code.throw(exception),
                _ => code.jump(jump, value),
            });
        }
    }

    /// Lowers a `try`'s body and begins its handler, which takes the locals that the body assigns
    /// from slots. Returns the construct's label and the exception.
    fn protect(&mut self, uses: Uses, body: impl FnOnce(&mut Self)) -> (Label, Operand) {
        let outer = self.mirrors.clone();
        for local in uses.assigned() {
            if !self.mirrors.contains_key(&local) {
                let slot = self.function.slots.push(self.local_type(local));
                self.mirrors.insert(local, slot);
                let value = self.read(local);
                self.builder.effect(HostOp::Store(Place::Slot(slot), value));
            }
        }
        let label = self.builder.begin_try();
        self.scoped(body);
        let caught = self.builder.begin_handler();
        let inner = std::mem::replace(&mut self.mirrors, outer);
        for local in uses.assigned() {
            let load = HostOp::Load(Place::Slot(inner[&local]));
            let value = self.builder.value(load, self.local_type(local));
            self.write(local, value);
        }
        (label, caught)
    }
}
