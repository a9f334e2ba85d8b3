//! Copies a function with its small callees in it, and with what the run has settled by now.
//!
//! A function is compiled at its first call, so most classes have been initialised and their
//! final statics are constants. The copy has fresh names, even where its source repeats one.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use jubi_ir::host::{ClassId, FuncId, Function, HostOp, Place, Selector, Slot};
use jubi_ir::{Block, Body, Const, Exit, Label, Nest, Op, Operand, Span, Stmt, StmtKind};
use jubi_ir::{Type, Value};

use super::{empty_block, is_rare, op};
use crate::host::stack::{Origin, Position};
use crate::host::{Machine, Settled};

/// The most statements in a callee that is inlined: anywhere, in a loop, and from the library in
/// a loop, where it is often text for printing.
const SMALL: usize = 24;
const HOT: usize = 160;
const HOT_LIBRARY: usize = 48;
/// What a loop adds to a callee's size, since the call then matters less.
const LOOP_SIZE: usize = 24;
/// A callee of this size is cheaper than its call. Up to this depth it is free.
const TRIVIAL: usize = 6;
const TRIVIAL_DEPTH: usize = 3;
/// How many statements inlining may add to each outermost loop, and to the code around them.
const LOOP_BUDGET: usize = 600;
const BUDGET: usize = 300;
const MAX_DEPTH: usize = 8;
/// How deeply a recursive function is nested in itself.
const MAX_COPIES: usize = 3;
/// A virtual call in a loop tests for its receiver's class if there are at most this many.
const MAX_GUARDS: usize = 3;

pub(super) fn inline(
    machine: &Machine,
    id: FuncId,
    source: &Function,
    origins: &mut PrimaryMap<Origin, Position>,
) -> Function {
    let mut inliner = Inliner {
        machine,
        origins,
        body: Body::default(),
        slots: PrimaryMap::new(),
        classes: SecondaryMap::new(),
        active: Vec::new(),
        heat: Heat::Warm,
        budget: BUDGET,
    };
    let types = source.body.params.iter().map(|&param| source.body.types[param]);
    let params: Vec<Value> = types.map(|ty| inliner.body.types.push(ty)).collect();
    let arguments: Vec<Operand> = params.iter().map(|&param| param.into()).collect();
    let mut frame = Frame::new(id, source, None, None);
    let root = inliner.function(&mut frame, &arguments);
    Function {
        signature: source.signature.clone(),
        span: inliner.origin(&frame, source.span),
        in_library: source.in_library,
        slots: inliner.slots,
        body: Body { params, root, ..inliner.body },
    }
}

struct Inliner<'a> {
    machine: &'a Machine,
    origins: &'a mut PrimaryMap<Origin, Position>,
    body: Body<HostOp>,
    slots: PrimaryMap<Slot, Type>,
    /// The exact class of a reference, where it is known.
    classes: SecondaryMap<Value, Option<ClassId>>,
    active: Vec<FuncId>,
    heat: Heat,
    budget: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Heat {
    /// On the way to a `throw`.
    Cold,
    Warm,
    /// In a loop.
    Hot,
}

/// One function being copied, with the new name of each of its own.
struct Frame<'a> {
    id: FuncId,
    source: &'a Function,
    caller: Option<Origin>,
    /// What a return breaks to, if it is inlined.
    end: Option<Label>,
    returns: usize,
    values: SecondaryMap<Value, Option<Operand>>,
    labels: SecondaryMap<Label, Option<Label>>,
    slots: PrimaryMap<Slot, Slot>,
}

impl<'a> Frame<'a> {
    fn new(id: FuncId, source: &'a Function, caller: Option<Origin>, end: Option<Label>) -> Self {
        let (values, labels, slots) = (SecondaryMap::new(), SecondaryMap::new(), PrimaryMap::new());
        Frame { id, source, caller, end, returns: 0, values, labels, slots }
    }

    fn get(&self, operand: Operand) -> Operand {
        let renamed = |value| self.values[value].expect("a value is defined before its use");
        operand.as_value().map_or(operand, renamed)
    }

    fn get_all(&self, operands: &[Operand]) -> Vec<Operand> {
        operands.iter().map(|&operand| self.get(operand)).collect()
    }

    fn label(&self, label: Label) -> Label {
        self.labels[label].expect("a label is open")
    }
}

type Stmts = Vec<Stmt<HostOp>>;

impl Inliner<'_> {
    fn function(&mut self, frame: &mut Frame, arguments: &[Operand]) -> Block<HostOp> {
        let source = frame.source;
        for (&param, &argument) in source.body.params.iter().zip(arguments) {
            frame.values[param] = Some(argument);
        }
        let mut stmts = Vec::new();
        for &ty in source.slots.values() {
            let slot = self.slots.push(ty);
            frame.slots.push(slot);
            let store = HostOp::Store(Place::Slot(slot), Const::zero(ty).into());
            stmts.push(op(None, store, self.origin(frame, source.span)));
        }
        self.active.push(frame.id);
        let block = self.block(frame, &source.body.root, stmts);
        self.active.pop();
        block
    }

    fn block(
        &mut self,
        frame: &mut Frame,
        block: &Block<HostOp>,
        mut stmts: Stmts,
    ) -> Block<HostOp> {
        let heat = self.heat;
        if is_rare(block) {
            self.heat = Heat::Cold;
        }
        block.stmts.iter().for_each(|stmt| self.stmt(frame, stmt, &mut stmts));
        self.heat = heat;
        let operands = frame.get_all(block.exit.operands());
        let exit = match (&block.exit, frame.end) {
            (Exit::Break(label, _), _) => Exit::Break(frame.label(*label), operands),
            (Exit::Continue(label, _), _) => Exit::Continue(frame.label(*label), operands),
            (Exit::Return(_), None) => Exit::Return(operands.first().copied()),
            (Exit::Return(_), Some(end)) => {
                frame.returns += 1;
                Exit::Break(end, operands)
            }
            (Exit::Unreachable, _) => Exit::Unreachable,
        };
        Block { stmts, exit }
    }

    fn stmt(&mut self, frame: &mut Frame, stmt: &Stmt<HostOp>, out: &mut Stmts) {
        let span = self.origin(frame, stmt.span);
        match &stmt.kind {
            StmtKind::Arith(result, arith) => {
                let mut arith = *arith;
                let mut constant = true;
                arith.visit_operands_mut(&mut |operand| {
                    *operand = frame.get(*operand);
                    constant &= operand.as_const().is_some();
                });
                let fold = || arith.eval(|operand| operand.as_const().expect("all are constants"));
                match constant.then(fold).flatten() {
                    Some(folded) => frame.values[*result] = Some(folded.into()),
                    None => {
                        let kind = StmtKind::Arith(self.define(frame, *result), arith);
                        out.push(Stmt { kind, span });
                    }
                }
            }
            StmtKind::Op(result, source) => {
                let mut copy = source.clone();
                copy.visit_operands_mut(&mut |operand| *operand = frame.get(*operand));
                if let HostOp::Load(Place::Slot(slot)) | HostOp::Store(Place::Slot(slot), _) =
                    &mut copy
                {
                    *slot = frame.slots[*slot];
                }
                let ty = result.map(|result| frame.source.body.types[result]);
                let value = self.op(copy, ty, span, out);
                result.iter().for_each(|&result| frame.values[result] = value);
            }
            StmtKind::Nest { label, results, nest } => {
                let copy = self.body.labels.push(());
                frame.labels[*label] = Some(copy);
                let nest = self.nest(frame, nest);
                let results = results.iter().map(|&result| self.define(frame, result)).collect();
                out.push(Stmt { kind: StmtKind::Nest { label: copy, results, nest }, span });
            }
        }
    }

    fn nest(&mut self, frame: &mut Frame, nest: &Nest<HostOp>) -> Nest<HostOp> {
        match nest {
            Nest::Scope(body) => Nest::Scope(self.block(frame, body, Vec::new())),
            Nest::If { test, then, otherwise } => match frame.get(*test) {
                Operand::TRUE => Nest::Scope(self.block(frame, then, Vec::new())),
                Operand::FALSE => Nest::Scope(self.block(frame, otherwise, Vec::new())),
                test => Nest::If {
                    test,
                    then: self.block(frame, then, Vec::new()),
                    otherwise: self.block(frame, otherwise, Vec::new()),
                },
            },
            Nest::Loop { params, initial, body } => {
                let initial = frame.get_all(initial);
                let params = params.iter().map(|&param| self.define(frame, param)).collect();
                Nest::Loop { params, initial, body: self.loop_body(frame, body) }
            }
            Nest::Try { body, caught, handler } => Nest::Try {
                body: self.block(frame, body, Vec::new()),
                caught: self.define(frame, *caught),
                handler: self.block(frame, handler, Vec::new()),
            },
        }
    }

    fn loop_body(&mut self, frame: &mut Frame, body: &Block<HostOp>) -> Block<HostOp> {
        let (heat, budget) = (self.heat, self.budget);
        if heat == Heat::Hot {
            return self.block(frame, body, Vec::new());
        }
        (self.heat, self.budget) = (Heat::Hot, LOOP_BUDGET);
        let body = self.block(frame, body, Vec::new());
        (self.heat, self.budget) = (heat, budget);
        body
    }

    /// Adds an operation whose operands have their new names, and returns its result.
    fn op(
        &mut self,
        copy: HostOp,
        ty: Option<Type>,
        span: Span,
        out: &mut Stmts,
    ) -> Option<Operand> {
        let mut class = None;
        match &copy {
            HostOp::Initialise(class) if self.machine.needs_no_initialising(*class) => return None,
            HostOp::Load(Place::Static(id)) => match self.machine.settled(*id) {
                Some(Settled::Const(constant)) => return Some(constant.into()),
                Some(Settled::Object(object)) => class = Some(object.class()),
                None => {}
            },
            HostOp::New(new) => class = Some(*new),
            HostOp::Text(_) => class = Some(self.machine.program.strings.class),
            HostOp::Call(callee, arguments) if self.admits(*callee) => {
                return self.expand(*callee, arguments, span, out);
            }
            HostOp::CallVirtual(selector, arguments) => {
                if let Some(targets) = self.few_targets(*selector, arguments[0]) {
                    out.push(op(None, HostOp::NullCheck(arguments[0]), span));
                    return self.dispatch(&targets, arguments, ty, span, out);
                }
            }
            _ => {}
        }
        let result = ty.map(|ty| self.body.types.push(ty));
        result.iter().for_each(|&result| self.classes[result] = class);
        out.push(op(result, copy, span));
        result.map(Operand::Value)
    }

    /// Whether to inline a call, which is then paid for.
    fn admits(&mut self, callee: FuncId) -> bool {
        let function = &self.machine.program.functions[callee];
        let limit = match self.heat {
            Heat::Cold => 0,
            // The entry function runs before any static has settled.
            _ if self.machine.program.entry == self.active.first().copied() => 0,
            Heat::Warm => SMALL,
            Heat::Hot if function.in_library => HOT_LIBRARY,
            Heat::Hot => HOT,
        };
        let size = size(&function.body.root);
        let cost = if size <= TRIVIAL && self.active.len() <= TRIVIAL_DEPTH { 0 } else { size };
        let admitted = size < limit
            && cost <= self.budget
            && self.active.len() < MAX_DEPTH
            && self.active.iter().filter(|&&active| active == callee).count() < MAX_COPIES
            && !self.machine.suspensions.contains_key(&callee)
            // The call is what makes a loop read afresh whether a pause is due.
            && self.machine.hooks.is_none_or(|hooks| hooks.pause != callee);
        self.budget -= if admitted { cost } else { 0 };
        admitted
    }

    fn expand(
        &mut self,
        callee: FuncId,
        arguments: &[Operand],
        span: Span,
        out: &mut Stmts,
    ) -> Option<Operand> {
        let source = &self.machine.program.functions[callee];
        let label = self.body.labels.push(());
        let mut frame = Frame::new(callee, source, Some(Origin::of(span)), Some(label));
        let block = self.function(&mut frame, arguments);
        if frame.returns == 1 && block.exit.label() == Some(label) {
            out.extend(block.stmts);
            return block.exit.operands().first().copied();
        }
        self.close(label, Nest::Scope(block), source.signature.result, span, out)
    }

    fn few_targets(&self, selector: Selector, receiver: Operand) -> Option<Vec<(ClassId, FuncId)>> {
        if let Some(exact) = receiver.as_value().and_then(|receiver| self.classes[receiver]) {
            let method = self.machine.program.classes[exact].methods.get(&selector)?;
            return Some(vec![(exact, *method)]);
        }
        let summary = &self.machine.summary;
        let all = &summary.receivers[selector][..];
        let targets = if summary.overridden.contains(selector) { all } else { all.get(..1)? };
        let most = if self.heat == Heat::Hot { MAX_GUARDS } else { 1 };
        (targets.len() <= most).then(|| targets.to_vec())
    }

    /// Calls the method of the first class that the receiver is an instance of, or else the last.
    fn dispatch(
        &mut self,
        targets: &[(ClassId, FuncId)],
        arguments: &[Operand],
        ty: Option<Type>,
        span: Span,
        out: &mut Stmts,
    ) -> Option<Operand> {
        let (class, method) = targets[0];
        if targets.len() == 1 {
            return self.op(HostOp::Call(method, arguments.to_vec()), ty, span, out);
        }
        let test = self.op(HostOp::InstanceOf(arguments[0], class), Some(Type::Bool), span, out)?;
        let label = self.body.labels.push(());
        let [then, otherwise] = [&targets[..1], &targets[1..]].map(|targets| {
            let mut arm = empty_block(Exit::Unreachable);
            let result = self.dispatch(targets, arguments, ty, span, &mut arm.stmts);
            Block { exit: Exit::Break(label, result.into_iter().collect()), ..arm }
        });
        self.close(label, Nest::If { test, then, otherwise }, ty, span, out)
    }

    /// Adds a construct that stands for a call.
    fn close(
        &mut self,
        label: Label,
        nest: Nest<HostOp>,
        ty: Option<Type>,
        span: Span,
        out: &mut Stmts,
    ) -> Option<Operand> {
        let result = ty.map(|ty| self.body.types.push(ty));
        let results = result.into_iter().collect();
        out.push(Stmt { kind: StmtKind::Nest { label, results, nest }, span });
        result.map(Operand::Value)
    }

    fn define(&mut self, frame: &mut Frame, value: Value) -> Value {
        let copy = self.body.types.push(frame.source.body.types[value]);
        frame.values[value] = Some(copy.into());
        copy
    }

    fn origin(&mut self, frame: &Frame, span: Span) -> Span {
        self.origins.push(Position { function: frame.id, span, caller: frame.caller }).span()
    }
}

/// Stops counting once nothing of that size is inlined.
fn size(block: &Block<HostOp>) -> usize {
    let mut total = 0;
    for stmt in &block.stmts {
        total +=
            if stmt.is_loop() { LOOP_SIZE } else { 1 } + stmt.blocks().map(size).sum::<usize>();
        if total > HOT {
            break;
        }
    }
    total
}
