//! Builds a [`Body`] from code with mutable variables, in one pass.
//!
//! A break first carries the variables that have been assigned on the way to it. When a construct
//! ends, those that are the same on every path are dropped, and the rest become its results.

mod variables;

use cranelift_entity::EntityRef;
pub use variables::Var;
use variables::{Mark, Variables};

use crate::body::{Block, Body, Exit, Label, Nest, Op, Operand, Stmt, StmtKind, Value};
use crate::{Arith, Binary, Compare, Const, Span, Type, Unary, passes};

#[derive(Clone)]
pub struct Builder<O> {
    /// Given to each statement that is added.
    pub span: Span,
    body: Body<O>,
    vars: Variables,
    block: OpenBlock<O>,
    nests: Vec<OpenNest<O>>,
}

#[derive(Clone)]
struct OpenBlock<O> {
    stmts: Vec<Stmt<O>>,
    /// Once set, what is added to the block is unreachable and is dropped.
    exit: Option<Exit>,
}

#[derive(Clone)]
struct OpenNest<O> {
    label: Label,
    span: Span,
    kind: OpenKind<O>,
    outer: OpenBlock<O>,
    mark: Mark,
    /// For a loop, the variables that have a parameter.
    carried: Vec<Var>,
    /// For each break to it, the variables whose values that carries, before its own number.
    breaks: Vec<Vec<Var>>,
    /// Values from this one on are defined inside.
    first_value: Value,
}

#[derive(Clone)]
enum OpenKind<O> {
    Scope,
    Then(Operand),
    Else(Operand, Block<O>),
    Loop(Vec<Value>),
    Try,
    Handler(Block<O>, Value),
}

impl<O: Op> Builder<O> {
    pub fn new(span: Span) -> Self {
        let block = OpenBlock { stmts: Vec::new(), exit: None };
        Builder {
            span,
            body: Body::default(),
            vars: Variables::default(),
            block,
            nests: Vec::new(),
        }
    }

    /// Adds a parameter, at any time.
    pub fn param(&mut self, ty: Type) -> Value {
        let value = self.body.types.push(ty);
        self.body.params.push(value);
        value
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        self.body.type_of(operand)
    }

    pub fn is_reachable(&self) -> bool {
        self.block.exit.is_none()
    }

    /// Declares a variable that starts as zero, false or null.
    pub fn declare(&mut self, ty: Type) -> Var {
        self.declare_as(Const::zero(ty).into())
    }

    pub fn declare_as(&mut self, initial: Operand) -> Var {
        self.vars.declare(initial)
    }

    pub fn get(&self, var: Var) -> Operand {
        self.vars.get(var)
    }

    pub fn set(&mut self, var: Var, value: Operand) {
        debug_assert_eq!(self.type_of(self.get(var)), self.type_of(value));
        self.vars.set(var, value);
    }

    /// Reads a variable for the last time, and ends it and all that were declared after it.
    pub fn take(&mut self, var: Var) -> Operand {
        let value = self.get(var);
        self.vars.end_from(var);
        value
    }

    /// Adds the operation, or folds it away.
    pub fn arith(&mut self, arith: Arith) -> Operand {
        if let Some(folded) = passes::fold(arith, &self.body.types) {
            return folded;
        }
        let result = self.body.types.push(arith.result_type(|operand| self.type_of(operand)));
        self.push(StmtKind::Arith(result, arith));
        result.into()
    }

    pub fn unary(&mut self, op: Unary, a: Operand) -> Operand {
        self.arith(Arith::Unary(op, a))
    }

    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        self.arith(Arith::Binary(op, a, b))
    }

    pub fn compare(&mut self, op: Compare, a: Operand, b: Operand) -> Operand {
        self.arith(Arith::Compare(op, a, b))
    }

    /// Adds an operation that has a result.
    pub fn value(&mut self, op: O, ty: Type) -> Operand {
        let result = self.body.types.push(ty);
        self.push(StmtKind::Op(Some(result), op));
        result.into()
    }

    /// Adds an operation that has no result.
    pub fn effect(&mut self, op: O) {
        self.push(StmtKind::Op(None, op));
    }

    pub fn begin_scope(&mut self) -> Label {
        self.begin(OpenKind::Scope)
    }

    pub fn begin_if(&mut self, test: Operand) -> Label {
        self.begin(OpenKind::Then(test))
    }

    /// Ends the first arm of the innermost `if`. An `if` needs no second arm.
    pub fn begin_else(&mut self) {
        let (then, OpenKind::Then(test)) = self.next_block() else { panic!("`else` without `if`") };
        self.innermost().kind = OpenKind::Else(test, then);
    }

    /// A loop's body repeats when it runs to its end.
    pub fn begin_loop(&mut self) -> Label {
        self.begin_loop_carrying(self.vars.all())
    }

    /// A loop in which no other variable keeps an assignment from one round to the next.
    pub fn begin_loop_carrying(&mut self, mut carried: Vec<Var>) -> Label {
        carried.sort();
        let label = self.begin(OpenKind::Scope);
        let params = carried.iter().map(|&var| self.redefine(var)).collect();
        let open = self.innermost();
        (open.kind, open.carried) = (OpenKind::Loop(params), carried);
        label
    }

    pub fn begin_try(&mut self) -> Label {
        self.begin(OpenKind::Try)
    }

    /// Ends the innermost `try`'s body, and returns the exception. The handler sees variables as
    /// they were when the `try` began, so those that the body assigns belong in slots.
    pub fn begin_handler(&mut self) -> Operand {
        let (body, OpenKind::Try) = self.next_block() else { panic!("a handler without `try`") };
        let caught = self.body.types.push(Type::Ref);
        self.innermost().kind = OpenKind::Handler(body, caught);
        caught.into()
    }

    /// Ends the innermost construct.
    pub fn end(&mut self) {
        if let OpenKind::Then(_) = self.innermost().kind {
            self.begin_else();
        }
        let (last, kind) = self.next_block();
        let open = self.nests.pop().expect("a construct is open");
        let mut nest = match kind {
            OpenKind::Scope => Nest::Scope(last),
            OpenKind::Else(test, then) => Nest::If { test, then, otherwise: last },
            OpenKind::Loop(params) => {
                let initial = open.carried.iter().map(|&var| self.get(var)).collect();
                Nest::Loop { params, initial, body: last }
            }
            OpenKind::Handler(body, caught) => Nest::Try { body, caught, handler: last },
            OpenKind::Then(_) | OpenKind::Try => panic!("a `try` without a handler"),
        };
        passes::drop_unchanging_params(open.label, &mut nest);
        self.vars.leave();
        let results = self.join_vars(&open, &mut nest);
        self.block = open.outer;
        let left = results.is_some();
        let kind = StmtKind::Nest { label: open.label, results: results.unwrap_or_default(), nest };
        if self.is_reachable() {
            self.block.stmts.push(Stmt { kind, span: open.span });
        }
        if !left {
            self.exit(Exit::Unreachable);
        }
    }

    pub fn break_to(&mut self, label: Label) {
        if !self.is_reachable() {
            return;
        }
        let target = named(&mut self.nests, label);
        let assigned = in_order(self.vars.assigned_since(target.mark));
        let number = Operand::int(target.breaks.len() as i32);
        let operands = assigned.iter().map(|&var| self.vars.get(var)).chain([number]).collect();
        target.breaks.push(assigned);
        self.exit(Exit::Break(label, operands));
    }

    pub fn continue_to(&mut self, label: Label) {
        let carried = named(&mut self.nests, label).carried.iter();
        let operands = carried.map(|&var| self.vars.get(var)).collect();
        self.exit(Exit::Continue(label, operands));
    }

    /// Breaks to the label when the test is false, as a loop's condition does.
    pub fn break_unless(&mut self, test: Operand, label: Label) {
        self.begin_if(test);
        self.begin_else();
        self.break_to(label);
        self.end();
    }

    pub fn ret(&mut self, result: Option<Operand>) {
        self.exit(Exit::Return(result));
    }

    /// Says that the last operation does not return.
    pub fn unreachable(&mut self) {
        self.exit(Exit::Unreachable);
    }

    /// A body that runs to its end returns nothing.
    pub fn finish(mut self) -> Body<O> {
        assert!(self.nests.is_empty(), "a construct is still open");
        let exit = self.block.exit.unwrap_or(Exit::Return(None));
        self.body.root = Block { stmts: self.block.stmts, exit };
        self.body
    }

    fn push(&mut self, kind: StmtKind<O>) {
        if self.is_reachable() {
            self.block.stmts.push(Stmt { kind, span: self.span });
        }
    }

    fn exit(&mut self, exit: Exit) {
        self.block.exit.get_or_insert(exit);
    }

    fn innermost(&mut self) -> &mut OpenNest<O> {
        self.nests.last_mut().expect("a construct is open")
    }

    /// Gives a variable a new value, which a construct defines.
    fn redefine(&mut self, var: Var) -> Value {
        let value = self.body.types.push(self.type_of(self.get(var)));
        self.vars.set(var, value.into());
        value
    }

    fn begin(&mut self, kind: OpenKind<O>) -> Label {
        let label = self.body.labels.push(());
        let inner = self.block.nested();
        self.nests.push(OpenNest {
            label,
            span: self.span,
            kind,
            outer: std::mem::replace(&mut self.block, inner),
            mark: self.vars.enter(),
            carried: Vec::new(),
            breaks: Vec::new(),
            first_value: self.body.types.next_key(),
        });
        label
    }

    /// Closes the current block of the innermost construct, and starts another like it.
    fn next_block(&mut self) -> (Block<O>, OpenKind<O>) {
        let open = self.innermost();
        let (label, next, mark) = (open.label, open.outer.nested(), open.mark);
        let kind = std::mem::replace(&mut open.kind, OpenKind::Scope);
        match kind {
            OpenKind::Loop(_) => self.continue_to(label),
            _ => self.break_to(label),
        }
        self.vars.rewind(mark);
        let OpenBlock { stmts, exit } = std::mem::replace(&mut self.block, next);
        (Block { stmts, exit: exit.expect("the block has just been ended") }, kind)
    }

    /// Sets the variables to what they are after the construct, and returns the results that this
    /// takes, or `None` if nothing breaks to it.
    fn join_vars(&mut self, open: &OpenNest<O>, nest: &mut Nest<O>) -> Option<Vec<Value>> {
        let assigned = in_order(open.breaks.iter().flatten().copied());
        let mut breaks = nest.counted_breaks_to(open.label, open.breaks.len());
        for operands in &mut breaks {
            let number = operands.pop().and_then(Operand::as_const).expect("a break is numbered");
            let own = &open.breaks[number.bits() as usize];
            let value =
                |var: &Var| own.binary_search(var).map_or(self.get(*var), |at| operands[at]);
            **operands = assigned.iter().map(value).collect();
        }
        let first = breaks.first()?.to_vec();
        let (mut results, mut kept) = (Vec::new(), Vec::new());
        for (position, (&var, &operand)) in assigned.iter().zip(&first).enumerate() {
            let settled = breaks.iter().all(|other| other[position] == operand)
                && operand.as_value().is_none_or(|value| {
                    value.index() < open.first_value.index() || self.body.params.contains(&value)
                });
            match settled {
                true => self.vars.set(var, operand),
                false => results.push(self.redefine(var)),
            }
            kept.push(!settled);
        }
        breaks.iter_mut().for_each(|operands| passes::retain_marked(operands, &kept));
        Some(results)
    }
}

impl<O> OpenBlock<O> {
    fn nested(&self) -> OpenBlock<O> {
        OpenBlock { stmts: Vec::new(), exit: self.exit.as_ref().map(|_| Exit::Unreachable) }
    }
}

fn named<O>(nests: &mut [OpenNest<O>], label: Label) -> &mut OpenNest<O> {
    let position = nests.binary_search_by_key(&label, |nest| nest.label);
    &mut nests[position.expect("the label is open")]
}

/// Each of them once.
fn in_order(vars: impl Iterator<Item = Var>) -> Vec<Var> {
    let mut vars: Vec<Var> = vars.collect();
    vars.sort();
    vars.dedup();
    vars
}
