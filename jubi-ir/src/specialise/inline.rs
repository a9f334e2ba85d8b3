//! Walks a `parallelfor`'s function and its callees, and copies their control flow into one body.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::carriers::Carrier;
use super::copies::{Copies, Path};
use super::forks::Options;
use super::header::Headers;
use super::locals::Local;
use super::problem::{MAX_STATEMENTS, Problem};
use super::references::{Outer, Reference};
use super::resources::Resources;
use super::{Input, ObjectId, World};
use crate::host::{ClassId, FuncId, HostOp, Program, Selector, SiteId};
use crate::{
    Arith, Binary, Block, Builder, Compare, Const, Diagnostic, Exit, Kernel, KernelOp, Label, Nest,
    Op, Operand, Span, Stmt, StmtKind, Type, Unary, Value,
};

/// The library's word that no two iterations touch one element of an array.
const VOUCH: &str = "jubi.Disjoint.elementsOf";
/// A method may call itself on other objects outside the kernel, as along a list, this deeply.
const MAX_WALK: usize = 64;
/// How many statements may be walked in all, in finding the copies that a kernel needs.
const MAX_WALKED: usize = 20 * MAX_STATEMENTS;
/// Each is compared with those before it.
const MAX_PROBLEMS: usize = 100;

/// What a value of the host function is in the kernel.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Item {
    Scalar(Operand),
    Reference(Reference),
}

pub(super) struct Inliner<'a, W: World> {
    pub program: &'a Program,
    pub world: &'a mut W,
    pub objects: Vec<W::Object>,
    pub locals: Vec<Local>,
    pub code: Builder<KernelOp>,
    pub resources: Resources,
    pub headers: Headers,
    pub copies: Copies,
    pub options: Options,
    /// How many constructs are open.
    pub depth: usize,
    calls: Vec<Call>,
    problems: Vec<(Problem, Span)>,
    statements: usize,
}

struct Call {
    function: FuncId,
    /// The statement that it has reached, which is only ever compared.
    at: *const Stmt<HostOp>,
    /// Its first argument, if that is an object outside the kernel.
    receiver: Option<ObjectId>,
    values: SecondaryMap<Value, Option<Item>>,
    /// Keyed by the host's label, with `None` for the function's own exit.
    targets: FxHashMap<Option<Label>, Target>,
}

struct Target {
    label: Label,
    results: Vec<Carrier>,
    params: Vec<Carrier>,
    /// How many constructs are open around it.
    depth: usize,
}

pub(super) fn flatten<W: World>(
    program: &Program,
    id: SiteId,
    world: &mut W,
    envelope: W::Object,
) -> Result<(Kernel, Resources), Vec<Diagnostic>> {
    let site = &program.sites[id];
    let mut inliner = Inliner {
        program,
        world,
        objects: vec![envelope],
        locals: Vec::new(),
        code: Builder::new(site.span),
        resources: Resources::default(),
        headers: Headers::default(),
        copies: Copies::default(),
        options: Options::default(),
        depth: 0,
        calls: Vec::new(),
        problems: Vec::new(),
        statements: 0,
    };
    let mut walked = 0;
    let (iteration, count) = loop {
        let known = inliner.needs();
        let header = inliner.walk(id);
        walked += inliner.statements;
        if inliner.needs() == known || walked > MAX_WALKED {
            break header;
        }
    };

    let Inliner { code, mut resources, mut problems, statements, .. } = inliner;
    if statements > MAX_STATEMENTS {
        problems = vec![(Problem::TooLarge, site.span.opening())];
    }
    if !problems.is_empty() {
        return Err(problems
            .iter()
            .map(|(problem, span)| problem.to_diagnostic(*span, site.span))
            .collect());
    }
    let kernel = Kernel {
        name: site.name.clone(),
        span: site.span,
        iteration,
        count,
        uniforms: std::mem::take(&mut resources.uniforms),
        buffers: std::mem::take(&mut resources.buffers),
        totals: PrimaryMap::new(),
        body: code.finish(),
    };
    Ok((kernel, resources))
}

impl Item {
    /// Stands for a value that could not be worked out, and causes no further reports.
    pub fn unknown(ty: Type) -> Item {
        match ty {
            Type::Ref => Item::Reference(Reference::Unknown),
            _ => Item::Scalar(Const::zero(ty).into()),
        }
    }
}

impl<W: World> Inliner<'_, W> {
    /// Starts the kernel afresh, but for the objects found so far. Returns its iteration and count.
    fn walk(&mut self, id: SiteId) -> (Value, Operand) {
        let site = &self.program.sites[id];
        self.resources.binding.reads = std::mem::take(&mut self.resources).binding.reads;
        (self.code, self.headers, self.statements) =
            (Builder::new(site.span), Headers::default(), 0);
        self.locals.clear();
        self.problems.clear();
        let iteration = self.code.param(Type::I32);
        let count = site.count.map_or_else(
            || self.resources.size(&mut self.code, Input::Count, "count".to_owned()),
            Operand::int,
        );
        let envelope =
            Outer { id: ObjectId::new(0), name: String::new(), declared_in: None, role: None };
        self.iteration(
            id,
            Item::Reference(Reference::Outer(envelope)),
            Item::Scalar(iteration.into()),
        );
        (iteration, count)
    }

    /// How many copies and options the walks have found.
    fn needs(&self) -> usize {
        self.copies.len() + self.options.values().map(Vec::len).sum::<usize>()
    }

    pub fn path(&self) -> Path {
        self.calls.iter().map(|call| call.at).collect()
    }

    /// Inside the library, the fault is put down to the user's call.
    pub fn report(&mut self, problem: Problem) {
        let Some(problem) = self.headers.judge(problem) else { return };
        if self.problems.len() == MAX_PROBLEMS {
            return;
        }
        let functions = self.calls.iter().map(|call| call.function);
        let library_call = functions
            .rev()
            .take_while(|&function| self.program.functions[function].in_library)
            .last();
        let name = |function: FuncId| self.program.functions[function].signature.name.clone();
        let problem = match (library_call, problem) {
            (None, problem)
            | (
                _,
                problem @ (Problem::WritesInput { .. }
                | Problem::Misuse(_)
                | Problem::UsesCopy
                | Problem::SharedRandom
                | Problem::HeaderVaries
                | Problem::ChangesHeader { .. }),
            ) => problem,
            (Some(function), Problem::Exception) => Problem::Throws(name(function)),
            (Some(function), _) => Problem::Effect(name(function)),
        };
        // Printing a number also makes a string, and only the outer fault is worth a report.
        let span = self.code.span;
        self.problems.retain(|(earlier, inner)| {
            !span.contains(*inner)
                || *inner == span && matches!(earlier, Problem::Effect(_) | Problem::Misuse(_))
        });
        if !self.problems.iter().any(|(_, outer)| outer.contains(span)) {
            self.problems.push((problem, span));
        }
    }

    pub fn is_in_library(&self) -> bool {
        self.calls.last().is_some_and(|call| self.program.functions[call.function].in_library)
    }

    fn frame(&mut self) -> &mut Call {
        self.calls.last_mut().expect("a function is being inlined")
    }

    pub fn item(&self, operand: Operand) -> Item {
        match operand {
            Operand::Const(Const::Null) => Item::Reference(Reference::Null),
            Operand::Const(_) => Item::Scalar(operand),
            Operand::Value(value) => {
                let call = self.calls.last().expect("a function is being inlined");
                call.values[value].clone().expect("a value is defined before it is used")
            }
        }
    }

    pub fn scalar(&self, operand: Operand) -> Operand {
        let Item::Scalar(scalar) = self.item(operand) else { panic!("{operand:?} is a reference") };
        scalar
    }

    pub fn reference(&self, operand: Operand) -> Reference {
        let Item::Reference(reference) = self.item(operand) else {
            panic!("{operand:?} is a scalar")
        };
        reference
    }

    fn items(&self, operands: &[Operand]) -> Vec<Item> {
        operands.iter().map(|&operand| self.item(operand)).collect()
    }

    pub fn define(&mut self, values: &[Value], items: impl IntoIterator<Item = Item>) {
        for (&value, item) in values.iter().zip(items) {
            self.frame().values[value] = Some(item);
        }
    }

    pub fn type_of(&self, value: Value) -> Type {
        let call = self.calls.last().expect("a function is being inlined");
        self.program.functions[call.function].body.types[value]
    }

    pub fn call(&mut self, id: FuncId, arguments: Vec<Item>) -> Option<Item> {
        let function = &self.program.functions[id];
        if let Some(result) = self.intrinsic(function, &arguments) {
            return Some(result);
        }
        let receiver = match arguments.first() {
            Some(Item::Reference(Reference::Outer(outer))) => Some(outer.id),
            _ => None,
        };
        if function.signature.name == VOUCH && self.is_in_library() {
            self.resources.binding.vouched.extend(receiver);
        }
        let mut open = self.calls.iter().filter(|call| call.function == id).enumerate();
        if open.any(|(k, call)| receiver.is_none() || call.receiver == receiver || k >= MAX_WALK) {
            self.report(Problem::Recursion(function.signature.name.clone()));
            return None;
        }
        if self.statements > MAX_STATEMENTS || self.problems.len() == MAX_PROBLEMS {
            return None;
        }
        let (body, span) = (&function.body, self.code.span);
        self.calls.push(Call {
            function: id,
            at: std::ptr::null(),
            receiver,
            values: SecondaryMap::new(),
            targets: FxHashMap::default(),
        });
        self.define(&body.params, arguments);
        let result = if body.root.has_inner_exit(&|exit| matches!(exit, Exit::Return(_))) {
            let results = self.carriers(function.signature.result);
            self.construct(None, results, Vec::new(), Builder::begin_scope, |this| {
                this.block(&body.root)
            })
            .pop()
        } else {
            // With no scope around the call, an object that it makes can be returned.
            let finished = self.stmts(&body.root);
            self.items(if finished { body.root.exit.operands() } else { &[] }).pop()
        };
        self.calls.pop();
        self.code.span = span;
        result
    }

    pub fn call_direct(&mut self, function: FuncId, arguments: &[Operand]) -> Option<Item> {
        self.call(function, self.items(arguments))
    }

    pub fn call_virtual(
        &mut self,
        selector: Selector,
        op: &HostOp,
        arguments: &[Operand],
    ) -> Option<Item> {
        let receiver = self.present(self.reference(arguments[0]))?;
        let mut targets = self.program.callees(op);
        targets.sort();
        targets.dedup();
        let function = match targets[..] {
            [only] => only,
            _ if let Some(member) = self.as_member(&receiver) => {
                return self.dispatch(&member, selector, arguments);
            }
            _ => match self.class_to_call(&receiver, selector) {
                Some(class) => *self.program.classes[class].methods.get(&selector)?,
                None => {
                    // So that a check goes on into a loop over the agents that meet a condition.
                    let is_test = self.program.selectors[selector].result == Some(Type::Bool);
                    return (is_test && self.is_in_library())
                        .then_some(Item::Scalar(Operand::TRUE));
                }
            },
        };
        self.call_direct(function, arguments)
    }

    /// The library makes every class of agents in one place, so a guess must try each of them.
    fn class_to_call(&mut self, receiver: &Reference, selector: Selector) -> Option<ClassId> {
        if let Reference::Outer(outer) = receiver
            && self.program.selectors[selector].result == Some(Type::Ref)
            && self.is_in_library()
        {
            self.world.suppose_class(self.objects[outer.id.index()]);
        }
        self.class_of(receiver)
    }

    /// A `parallelfor` that a kernel calls is an ordinary loop.
    pub fn run_in_turn(&mut self, site: SiteId, envelope: Operand, count: Item) {
        let Item::Scalar(count) = count else { unreachable!("a count is an `int`") };
        let envelope = self.item(envelope);
        let counter = self.code.declare(Type::I32);
        let label = self.code.begin_loop();
        self.depth += 1;
        let iteration = self.code.get(counter);
        let more = self.code.compare(Compare::Lt, iteration, count);
        self.code.break_unless(more, label);
        self.iteration(site, envelope, Item::Scalar(iteration));
        let next = self.code.binary(Binary::Add, iteration, Operand::int(1));
        self.code.set(counter, next);
        self.depth -= 1;
        self.code.end();
        self.code.take(counter);
    }

    /// Returns whether the block's end is reached.
    fn stmts(&mut self, block: &Block<HostOp>) -> bool {
        if let Some(last @ Stmt { kind: StmtKind::Op(_, HostOp::Throw(_)), .. }) =
            block.stmts.last()
        {
            self.enter(last);
            let misuse = self.text_thrown(block, "jubi.Misuse");
            self.report(misuse.map_or(Problem::Exception, Problem::Misuse));
            return false;
        }
        self.run(&block.stmts)
    }

    pub fn run(&mut self, mut stmts: &[Stmt<HostOp>]) -> bool {
        while let Some(stmt) = stmts.first() {
            let forked = self.fork_stmts(stmts);
            if forked.is_none() {
                self.stmt(stmt);
            }
            if !self.code.is_reachable() {
                return false;
            }
            stmts = &stmts[forked.unwrap_or(1)..];
        }
        true
    }

    fn block(&mut self, block: &Block<HostOp>) {
        if !self.stmts(block) || block.exit == Exit::Unreachable {
            return self.code.unreachable();
        }
        let items = self.items(block.exit.operands());
        let key = block.exit.label();
        let mut target =
            self.frame().targets.remove(&key).expect("an exit is inside its construct");
        if let Exit::Continue(..) = block.exit {
            self.carry(&mut target.params, items, target.depth);
            self.code.continue_to(target.label);
        } else {
            self.carry(&mut target.results, items, target.depth);
            self.code.break_to(target.label);
        }
        self.frame().targets.insert(key, target);
    }

    pub fn enter(&mut self, stmt: &Stmt<HostOp>) {
        self.statements += 1;
        self.frame().at = stmt;
        if !self.is_in_library() {
            self.code.span = stmt.span;
        }
    }

    fn stmt(&mut self, stmt: &Stmt<HostOp>) {
        self.enter(stmt);
        let items = match &stmt.kind {
            StmtKind::Arith(_, arith) => self.arith(*arith).into_iter().collect(),
            StmtKind::Op(_, op) => self.op(op).into_iter().collect(),
            StmtKind::Nest { label, results, nest } => self.nest(*label, results, nest),
        };
        let unknown: Vec<Item> =
            stmt.results().iter().map(|&result| Item::unknown(self.type_of(result))).collect();
        self.define(stmt.results(), if items.is_empty() { unknown } else { items });
    }

    fn arith(&mut self, mut arith: Arith) -> Option<Item> {
        let references: Vec<Reference> = (self.items(&arith.operands()).into_iter())
            .filter_map(
                |item| if let Item::Reference(reference) = item { Some(reference) } else { None },
            )
            .collect();
        match (arith, &references[..]) {
            (_, []) => {
                arith.visit_operands_mut(&mut |operand| *operand = self.scalar(*operand));
                Some(Item::Scalar(self.code.arith(arith)))
            }
            (Arith::Compare(op, ..), [a, b]) => {
                let same = self.same_object(a, b)?;
                Some(Item::Scalar(if op == Compare::Eq {
                    same
                } else {
                    self.code.unary(Unary::Not, same)
                }))
            }
            _ => {
                self.report(Problem::ChoosesReference);
                None
            }
        }
    }

    fn nest(&mut self, label: Label, results: &[Value], nest: &Nest<HostOp>) -> Vec<Item> {
        let types: Vec<Type> = results.iter().map(|&result| self.type_of(result)).collect();
        let (key, results) = (Some(label), self.carriers(types));
        match nest {
            Nest::Scope(body) => {
                self.construct(key, results, Vec::new(), Builder::begin_scope, |this| {
                    this.block(body)
                })
            }
            Nest::If { test, then, otherwise }
                if let Some(text) = self.text_thrown(then, "jubi.KernelFault") =>
            {
                self.object_if(self.scalar(*test), text);
                self.construct(key, results, Vec::new(), Builder::begin_scope, |this| {
                    this.block(otherwise)
                })
            }
            // An arm that these objects never take may break the rules, or use a null.
            Nest::If { test, then, otherwise }
                if let Some(known) = self.scalar(*test).as_const() =>
            {
                let taken = if known == Const::Bool(true) { then } else { otherwise };
                self.construct(key, results, Vec::new(), Builder::begin_scope, |this| {
                    this.block(taken)
                })
            }
            Nest::If { test, then, otherwise } => {
                let test = self.scalar(*test);
                self.construct(
                    key,
                    results,
                    Vec::new(),
                    |code| code.begin_if(test),
                    |this| {
                        this.block(then);
                        this.code.begin_else();
                        this.block(otherwise);
                    },
                )
            }
            Nest::Loop { params, initial, body } => {
                let carriers = self.loop_carriers(self.items(initial));
                self.construct(key, results, carriers, Builder::begin_loop, |this| {
                    let call = this.calls.last().expect("a function is being inlined");
                    let items = this.receive(this.carried(&call.targets[&key].params));
                    this.define(params, items);
                    this.block(body);
                })
            }
            Nest::Try { .. } => {
                self.report(Problem::Exception);
                Vec::new()
            }
        }
    }

    /// Makes one construct, whose blocks `fill` supplies, and returns its results.
    fn construct(
        &mut self,
        key: Option<Label>,
        results: Vec<Carrier>,
        params: Vec<Carrier>,
        begin: impl FnOnce(&mut Builder<KernelOp>) -> Label,
        fill: impl FnOnce(&mut Self),
    ) -> Vec<Item> {
        let target = Target { label: begin(&mut self.code), results, params, depth: self.depth };
        self.frame().targets.insert(key, target);
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        let target = self.frame().targets.remove(&key).expect("the construct was open");
        self.end_construct(&target.results, &target.params)
    }

    pub fn end_construct(&mut self, results: &[Carrier], params: &[Carrier]) -> Vec<Item> {
        self.code.end();
        let deliveries = self.carried(results);
        if let Some(first) = results.iter().chain(params).next() {
            self.code.take(first.variable);
        }
        self.receive(deliveries)
    }
}
