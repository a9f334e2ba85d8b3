//! SSA with structured control flow: the shape that host functions and kernels share.
//!
//! A value is visible from its definition to the end of the block that defines it, nested blocks
//! included. Values leave a construct only as its results, so there are no phi nodes and no gotos,
//! and a SIMD target can give each block a mask.

use std::fmt;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::{Arith, Const, Span, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// Names a construct, for the exits that leave or repeat it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(u32);
entity_impl!(Label, "L");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Value(Value),
    Const(Const),
}

/// The code of a function or a kernel. `O` is what it can do besides arithmetic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Body<O> {
    pub types: PrimaryMap<Value, Type>,
    pub labels: PrimaryMap<Label, ()>,
    pub params: Vec<Value>,
    /// Ends in [`Exit::Return`] or [`Exit::Unreachable`].
    pub root: Block<O>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Block<O> {
    pub stmts: Vec<Stmt<O>>,
    pub exit: Exit,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stmt<O> {
    pub kind: StmtKind<O>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StmtKind<O> {
    Arith(Value, Arith),
    Op(Option<Value>, O),
    /// Runs blocks until one breaks to `label`, whose operands become `results`.
    Nest {
        label: Label,
        results: Vec<Value>,
        nest: Nest<O>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Nest<O> {
    /// One block, there to be left early: an inlined call, a `switch`, a loop body with `continue`.
    Scope(Block<O>),
    If {
        test: Operand,
        then: Block<O>,
        otherwise: Block<O>,
    },
    /// `params` start as `initial`, and [`Exit::Continue`] gives them their next values.
    Loop {
        params: Vec<Value>,
        initial: Vec<Operand>,
        body: Block<O>,
    },
    /// Runs `handler`, with the exception in `caught`, if `body` throws. Host code only.
    Try {
        body: Block<O>,
        caught: Value,
        handler: Block<O>,
    },
}

/// How a block ends. A label names an enclosing construct, at any depth.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Exit {
    /// Leaves the construct. An arm of an `if` that runs to its end breaks to the `if`'s own label.
    Break(Label, Vec<Operand>),
    /// Starts the loop's next round.
    Continue(Label, Vec<Operand>),
    /// Ends the function or, in a kernel, the iteration.
    Return(Option<Operand>),
    /// Never reached: the last statement throws, faults, or is a construct that nothing breaks to.
    Unreachable,
}

/// What the shared passes need to know of an operation.
pub trait Op: Clone + fmt::Debug {
    fn visit_operands_mut(&mut self, visit: &mut dyn FnMut(&mut Operand));

    /// Whether it must run even when nothing uses its result.
    fn has_effect(&self) -> bool;

    /// Whether that effect is only a check, which [`crate::prepare`] makes a statement of its own.
    fn only_checks(&self) -> bool {
        false
    }

    fn operands(&self) -> Vec<Operand> {
        let mut operands = Vec::new();
        self.clone().visit_operands_mut(&mut |operand| operands.push(*operand));
        operands
    }
}

impl Op for Arith {
    fn visit_operands_mut(&mut self, visit: &mut dyn FnMut(&mut Operand)) {
        Arith::visit_operands_mut(self, visit);
    }

    fn has_effect(&self) -> bool {
        false
    }
}

impl Operand {
    pub const TRUE: Operand = Operand::Const(Const::Bool(true));
    pub const FALSE: Operand = Operand::Const(Const::Bool(false));
    pub const NULL: Operand = Operand::Const(Const::Null);

    pub const fn int(value: i32) -> Operand {
        Operand::Const(Const::I32(value))
    }

    pub fn as_value(self) -> Option<Value> {
        match self {
            Operand::Value(value) => Some(value),
            Operand::Const(_) => None,
        }
    }

    pub fn as_const(self) -> Option<Const> {
        match self {
            Operand::Value(_) => None,
            Operand::Const(constant) => Some(constant),
        }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Operand {
        Operand::Value(value)
    }
}

impl From<Const> for Operand {
    fn from(constant: Const) -> Operand {
        Operand::Const(constant)
    }
}

impl<O> Default for Body<O> {
    fn default() -> Self {
        let root = Block { stmts: Vec::new(), exit: Exit::Return(None) };
        Body { types: PrimaryMap::new(), labels: PrimaryMap::new(), params: Vec::new(), root }
    }
}

impl<O> Body<O> {
    pub fn type_of(&self, operand: Operand) -> Type {
        type_of(&self.types, operand)
    }
}

/// [`Body::type_of`], for a pass that has borrowed the body's blocks.
pub fn type_of(types: &PrimaryMap<Value, Type>, operand: Operand) -> Type {
    match operand {
        Operand::Value(value) => types[value],
        Operand::Const(constant) => constant.ty(),
    }
}

impl<O> Block<O> {
    pub fn has_loop(&self) -> bool {
        self.stmts.iter().any(|stmt| stmt.is_loop() || stmt.blocks().any(Block::has_loop))
    }

    /// Whether the block, or one inside it, ends in an exit that passes the test.
    pub fn has_exit(&self, test: &impl Fn(&Exit) -> bool) -> bool {
        test(&self.exit) || self.has_inner_exit(test)
    }

    pub fn has_inner_exit(&self, test: &impl Fn(&Exit) -> bool) -> bool {
        self.stmts.iter().flat_map(Stmt::blocks).any(|block| block.has_exit(test))
    }

    /// Visits every statement in the order written, a construct before its contents.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt<O>)) {
        self.stmts.iter().for_each(|stmt| stmt.walk(visit));
    }

    /// Visits every block, this one included, each after the blocks inside it.
    pub fn walk_blocks<'a>(&'a self, visit: &mut impl FnMut(&'a Block<O>)) {
        self.stmts.iter().flat_map(Stmt::blocks).for_each(|block| block.walk_blocks(visit));
        visit(self);
    }

    pub fn walk_blocks_mut(&mut self, visit: &mut impl FnMut(&mut Block<O>)) {
        for stmt in &mut self.stmts {
            stmt.blocks_mut().for_each(|block| block.walk_blocks_mut(visit));
        }
        visit(self);
    }

    /// Visits every operation other than arithmetic, in the order written.
    pub fn walk_ops<'a>(&'a self, visit: &mut impl FnMut(&'a O)) {
        self.walk(&mut |stmt| {
            if let StmtKind::Op(_, op) = &stmt.kind {
                visit(op);
            }
        });
    }
}

impl<O: Op> Block<O> {
    /// How many operands name each value, at any depth.
    pub fn count_uses(&self) -> SecondaryMap<Value, u32> {
        let mut uses = SecondaryMap::new();
        self.walk_uses(&mut |value| uses[value] += 1);
        uses
    }

    /// Visits a value for each operand that names it, at any depth.
    pub fn walk_uses(&self, visit: &mut impl FnMut(Value)) {
        self.walk_blocks(&mut |block| {
            let read = block.stmts.iter().flat_map(Stmt::operands);
            let read = read.chain(block.exit.operands().iter().copied());
            read.filter_map(Operand::as_value).for_each(&mut *visit);
        });
    }

    /// Replaces every use of the given values.
    pub fn substitute(&mut self, replacements: &FxHashMap<Value, Operand>) {
        self.visit_operands_mut(&mut |operand| {
            while let Some(&new) = operand.as_value().and_then(|value| replacements.get(&value)) {
                *operand = new;
            }
        });
    }

    /// Visits every use of an operand, at any depth, in no particular order.
    pub fn visit_operands_mut(&mut self, visit: &mut dyn FnMut(&mut Operand)) {
        self.walk_blocks_mut(&mut |block| {
            block.stmts.iter_mut().for_each(|stmt| stmt.visit_operands_mut(visit));
            block.exit.operands_mut().iter_mut().for_each(&mut *visit);
        });
    }
}

impl<O> Stmt<O> {
    pub fn is_loop(&self) -> bool {
        matches!(self.kind, StmtKind::Nest { nest: Nest::Loop { .. }, .. })
    }

    /// Visits the statement and then those inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt<O>)) {
        visit(self);
        self.blocks().for_each(|block| block.walk(visit));
    }

    /// The values that it defines for the statements after it.
    pub fn results(&self) -> &[Value] {
        match &self.kind {
            StmtKind::Arith(result, _) => std::slice::from_ref(result),
            StmtKind::Op(result, _) => result.as_slice(),
            StmtKind::Nest { results, .. } => results,
        }
    }

    /// Its results, and the values that it defines for its last block.
    pub fn defined(&self) -> impl Iterator<Item = Value> {
        let params = if let StmtKind::Nest { nest, .. } = &self.kind { nest.params() } else { &[] };
        self.results().iter().chain(params).copied()
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block<O>> {
        let nest = match &self.kind {
            StmtKind::Nest { nest, .. } => Some(nest),
            StmtKind::Arith(..) | StmtKind::Op(..) => None,
        };
        nest.into_iter().flat_map(Nest::blocks)
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block<O>> {
        let nest = match &mut self.kind {
            StmtKind::Nest { nest, .. } => Some(nest),
            StmtKind::Arith(..) | StmtKind::Op(..) => None,
        };
        nest.into_iter().flat_map(Nest::blocks_mut)
    }
}

impl<O: Op> Stmt<O> {
    /// The operands that it reads itself, without those of its blocks.
    pub fn operands(&self) -> Vec<Operand> {
        match &self.kind {
            StmtKind::Arith(_, arith) => arith.operands(),
            StmtKind::Op(_, op) => op.operands(),
            StmtKind::Nest { nest: Nest::If { test, .. }, .. } => vec![*test],
            StmtKind::Nest { nest: Nest::Loop { initial, .. }, .. } => initial.clone(),
            StmtKind::Nest { nest: Nest::Scope(_) | Nest::Try { .. }, .. } => Vec::new(),
        }
    }

    /// Visits the same operands as [`Stmt::operands`].
    pub fn visit_operands_mut(&mut self, visit: &mut dyn FnMut(&mut Operand)) {
        match &mut self.kind {
            StmtKind::Arith(_, arith) => arith.visit_operands_mut(visit),
            StmtKind::Op(_, op) => op.visit_operands_mut(visit),
            StmtKind::Nest { nest, .. } => match nest {
                Nest::If { test, .. } => visit(test),
                Nest::Loop { initial, .. } => initial.iter_mut().for_each(visit),
                Nest::Scope(_) | Nest::Try { .. } => {}
            },
        }
    }
}

impl<O> Nest<O> {
    /// The values that it defines for its last block.
    pub fn params(&self) -> &[Value] {
        match self {
            Nest::Loop { params, .. } => params,
            Nest::Try { caught, .. } => std::slice::from_ref(caught),
            Nest::Scope(_) | Nest::If { .. } => &[],
        }
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block<O>> {
        let (first, second) = match self {
            Nest::Scope(body) | Nest::Loop { body, .. } => (body, None),
            Nest::If { then, otherwise, .. } => (then, Some(otherwise)),
            Nest::Try { body, handler, .. } => (body, Some(handler)),
        };
        std::iter::once(first).chain(second)
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block<O>> {
        let (first, second) = match self {
            Nest::Scope(body) | Nest::Loop { body, .. } => (body, None),
            Nest::If { then, otherwise, .. } => (then, Some(otherwise)),
            Nest::Try { body, handler, .. } => (body, Some(handler)),
        };
        std::iter::once(first).chain(second)
    }

    /// The operands of every break to `label`, at any depth.
    pub fn breaks_to(&mut self, label: Label) -> Vec<&mut Vec<Operand>> {
        let operands = self.exits_mut().into_iter().filter_map(|exit| match exit {
            Exit::Break(target, operands) if *target == label => Some(operands),
            _ => None,
        });
        operands.collect()
    }

    /// The same, given that there are `count`. It searches only if the construct's own blocks do
    /// not have them all, since a chain of `else if`s would be searched once for each link.
    pub(crate) fn counted_breaks_to(
        &mut self,
        label: Label,
        count: usize,
    ) -> Vec<&mut Vec<Operand>> {
        if self.blocks().filter(|it| it.exit.breaks_to(label)).count() < count {
            return self.breaks_to(label);
        }
        let own = self.blocks_mut().filter_map(|block| match &mut block.exit {
            Exit::Break(target, operands) if *target == label => Some(operands),
            _ => None,
        });
        own.collect()
    }

    /// The operands of every continue to `label`, at any depth.
    pub fn continues_to(&mut self, label: Label) -> Vec<&mut Vec<Operand>> {
        let operands = self.exits_mut().into_iter().filter_map(|exit| match exit {
            Exit::Continue(target, operands) if *target == label => Some(operands),
            _ => None,
        });
        operands.collect()
    }

    fn exits_mut(&mut self) -> Vec<&mut Exit> {
        let mut exits = Vec::new();
        let mut pending: Vec<&mut Block<O>> = self.blocks_mut().collect();
        while let Some(Block { stmts, exit }) = pending.pop() {
            exits.push(exit);
            pending.extend(stmts.iter_mut().flat_map(Stmt::blocks_mut));
        }
        exits
    }
}

impl Exit {
    pub fn operands(&self) -> &[Operand] {
        match self {
            Exit::Break(_, operands) | Exit::Continue(_, operands) => operands,
            Exit::Return(operand) => operand.as_slice(),
            Exit::Unreachable => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Operand] {
        match self {
            Exit::Break(_, operands) | Exit::Continue(_, operands) => operands,
            Exit::Return(operand) => operand.as_mut_slice(),
            Exit::Unreachable => &mut [],
        }
    }

    pub fn breaks_to(&self, label: Label) -> bool {
        matches!(self, Exit::Break(target, _) if *target == label)
    }

    pub fn repeats(&self, label: Label) -> bool {
        matches!(self, Exit::Continue(target, _) if *target == label)
    }

    pub fn label(&self) -> Option<Label> {
        match self {
            Exit::Break(label, _) | Exit::Continue(label, _) => Some(*label),
            Exit::Return(_) | Exit::Unreachable => None,
        }
    }
}
