//! Which classes of object can reach each field, static and variable of a program.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use jubi_ir::host::{
    ClassId, FieldId, FuncId, HostOp, NativeId, Place, Program, Selector, StaticId,
};
use jubi_ir::{Arith, Block, Exit, Joins, Nest, Operand, Scalar, Stmt, StmtKind, Storage};
use jubi_ir::{Type, Value};
use jubi_native::host::{Point, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::declared::Native;
use super::sets::{Fit, Inclusions, Passing, Set, Sets};
use crate::checkpoint::wire::Checked;

/// The natives that return a copy of their first argument.
const COPYING: [&str; 2] = ["Object.duplicate", "Copies.copy"];

/// Somewhere that a stored reference goes.
#[derive(Clone, Copy)]
pub(crate) enum Holder {
    Field(FieldId),
    Static(StaticId),
    /// An array with elements of this class.
    Element(ClassId),
    Saved(FuncId, Point, Variable),
}

pub(crate) struct Typing {
    sets: Sets,
    facts: Facts,
}

/// A use that an object of the wrong class may reach.
pub(super) struct Doubt {
    pub function: FuncId,
    /// Counted in the order written.
    pub statement: u32,
    pub value: Value,
    pub fit: Fit,
}

#[derive(Default)]
struct Facts {
    nodes: FxHashMap<Node, Set>,
    made: EntitySet<ClassId>,
    casts: Vec<Cast>,
    /// What each point calls, and the last cast that is in force there.
    points: FxHashMap<(FuncId, Point), (Target, Option<usize>)>,
    methods: FxHashSet<(Selector, FuncId)>,
}

/// What has a set of classes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Field(FieldId),
    Static(StaticId),
    Variable(FuncId, Variable),
    Argument(Selector, usize),
    Result(Target),
    Thrown,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Function(FuncId),
    Virtual(Selector),
    Runtime,
}

/// A value's narrower set, from a cast to the end of its block.
struct Cast {
    value: Value,
    set: Set,
    earlier: Option<usize>,
}

impl Typing {
    pub(super) fn of(
        program: &Program,
        natives: &PrimaryMap<NativeId, Native>,
    ) -> Checked<(Typing, Vec<Doubt>)> {
        let mut flow = Flow {
            program,
            natives,
            owners: SecondaryMap::new(),
            inclusions: Inclusions::default(),
            facts: Facts::default(),
            uses: Vec::new(),
        };
        flow.declarations();
        for (function, source) in &program.functions {
            let (joins, narrowed) = (Joins::of(&source.body.root), SecondaryMap::new());
            Walk { flow: &mut flow, function, joins, narrowed, cast: None, statement: 0, calls: 0 }
                .block(&source.body.root);
        }
        let sets = flow.inclusions.solve(program, &flow.facts.made)?;
        let unproven =
            flow.uses.into_iter().filter(|(has, needs, _)| !sets.is_within(*has, *needs));
        let doubts = unproven.map(|(.., doubt)| doubt).collect();
        Ok((Typing { sets, facts: flow.facts }, doubts))
    }

    /// How many the program had before it was vetted.
    pub fn classes(&self) -> usize {
        self.sets.classes
    }

    pub fn is_made(&self, class: ClassId) -> bool {
        self.facts.made.contains(class)
    }

    /// Whether the program could have put an object of this class there. `None` is a frame.
    pub fn admits(&self, program: &Program, holder: Holder, class: Option<ClassId>) -> bool {
        let of = |node| self.facts.nodes.get(&node).copied();
        let set = match holder {
            Holder::Field(field) => of(Node::Field(field)),
            Holder::Static(id) => of(Node::Static(id)),
            Holder::Element(of) => return class.is_some_and(|it| program.is_instance(it, of)),
            Holder::Saved(function, point, variable) => {
                let cast = |at: Option<usize>| Some(&self.facts.casts[at?]);
                let last = self.facts.points.get(&(function, point)).and_then(|it| cast(it.1));
                let mut casts = std::iter::successors(last, |last| cast(last.earlier));
                let narrowed = casts.find(|cast| Variable::Value(cast.value) == variable);
                narrowed.map(|cast| cast.set).or(of(Node::Variable(function, variable)))
            }
        };
        set.is_some_and(|set| self.sets.contains(set, class))
    }

    /// Whether a function may be blocked in this callee at this point. `None` is the runtime.
    pub fn may_call(&self, function: FuncId, point: Point, callee: Option<FuncId>) -> bool {
        self.facts.points.get(&(function, point)).is_some_and(|&(target, _)| match target {
            Target::Function(own) => callee == Some(own),
            Target::Virtual(selector) => {
                callee.is_some_and(|callee| self.facts.methods.contains(&(selector, callee)))
            }
            Target::Runtime => callee.is_none(),
        })
    }
}

struct Flow<'a> {
    program: &'a Program,
    natives: &'a PrimaryMap<NativeId, Native>,
    owners: SecondaryMap<FieldId, Option<ClassId>>,
    inclusions: Inclusions,
    facts: Facts,
    /// What an operand may be, what it must be, and where.
    uses: Vec<(Set, Set, Doubt)>,
}

impl Flow<'_> {
    /// The flows that no statement shows.
    fn declarations(&mut self) {
        let (program, strings) = (self.program, self.program.strings);
        for (id, class) in &program.classes {
            class.fields.iter().for_each(|&field| self.owners[field] = Some(id));
            for (&selector, &method) in &class.methods {
                if self.facts.methods.insert((selector, method)) {
                    self.implement(selector, method);
                }
            }
        }
        self.facts.made.extend([strings.class, strings.chars_class]);
        let chars = self.inclusions.fitting(Fit::Exactly(strings.chars_class));
        self.pass(chars, Passing::All, Node::Field(strings.chars));
        self.join(Node::Thrown, self.param(program.exports["uncaught"], 0));
    }

    fn implement(&mut self, selector: Selector, method: FuncId) {
        let receivers = self.set(Node::Argument(selector, 0));
        let own = self.inclusions.fitting(Fit::Runs(selector, method));
        self.pass(receivers, Passing::Within(own), self.param(method, 0));
        for position in 1..self.program.selectors[selector].params.len() {
            self.join(Node::Argument(selector, position), self.param(method, position));
        }
        self.join(Node::Result(Target::Function(method)), Node::Result(Target::Virtual(selector)));
    }

    fn param(&self, function: FuncId, position: usize) -> Node {
        let value = self.program.functions[function].body.params[position];
        Node::Variable(function, Variable::Value(value))
    }

    fn set(&mut self, node: Node) -> Set {
        *self.facts.nodes.entry(node).or_insert_with(|| self.inclusions.add())
    }

    fn pass(&mut self, from: Set, passing: Passing, to: Node) {
        let to = self.set(to);
        self.inclusions.pass(from, passing, to);
    }

    fn join(&mut self, from: Node, to: Node) {
        let from = self.set(from);
        self.pass(from, Passing::All, to);
    }
}

/// One function's statements, in the order written.
struct Walk<'a, 'b> {
    flow: &'a mut Flow<'b>,
    function: FuncId,
    joins: Joins,
    narrowed: SecondaryMap<Value, Option<Set>>,
    cast: Option<usize>,
    statement: u32,
    calls: u32,
}

impl Walk<'_, '_> {
    fn block(&mut self, block: &Block<HostOp>) {
        let (outer_cast, mut outer_sets) = (self.cast, Vec::new());
        for stmt in &block.stmts {
            if let StmtKind::Op(_, HostOp::CheckCast(Operand::Value(value), _)) = stmt.kind {
                outer_sets.push((value, self.narrowed[value]));
            }
            self.stmt(stmt);
        }
        if let Exit::Return(Some(result)) = block.exit {
            self.send(result, Node::Result(Target::Function(self.function)));
        }
        let fed = self.joins.fed_by(&block.exit).to_vec();
        self.send_all(block.exit.operands(), &fed);
        outer_sets.into_iter().rev().for_each(|(value, set)| self.narrowed[value] = set);
        self.cast = outer_cast;
    }

    fn stmt(&mut self, stmt: &Stmt<HostOp>) {
        match &stmt.kind {
            StmtKind::Arith(result, Arith::Select(_, a, b)) => {
                self.send_all(&[*a, *b], &[*result; 2])
            }
            StmtKind::Arith(..) | StmtKind::Nest { nest: Nest::Scope(_) | Nest::If { .. }, .. } => {
            }
            StmtKind::Op(result, op) => {
                let source = self.op(op);
                if let Some((result, (from, passing))) =
                    result.filter(|&it| self.is_ref(it)).zip(source)
                {
                    self.flow.pass(from, passing, self.node(result));
                }
            }
            StmtKind::Nest { label, nest: Nest::Loop { params, initial, .. }, .. } => {
                self.send_all(initial, params);
                self.point(Point::Safe(*label), Target::Runtime);
            }
            StmtKind::Nest { nest: Nest::Try { caught, .. }, .. } => {
                self.flow.join(Node::Thrown, self.node(*caught));
            }
        }
        self.statement += 1;
        stmt.blocks().for_each(|block| self.block(block));
    }

    /// Returns where its result comes from.
    fn op(&mut self, op: &HostOp) -> Option<(Set, Passing)> {
        let program = self.flow.program;
        if Point::counts(op) {
            self.point(Point::Call(self.calls), target(program, op));
            self.calls += 1;
        }
        let mut source = None;
        match *op {
            HostOp::Load(ref place) => match (self.place(place), place) {
                (None, &Place::Element { array, .. }) => {
                    return Some((self.set_of(array)?, Passing::Elements));
                }
                (node, _) => source = node.map(|node| self.flow.set(node)),
            },
            HostOp::Store(ref place, value) => {
                self.place(place).into_iter().for_each(|node| self.send(value, node));
            }
            HostOp::New(class) | HostOp::NewArray(class, _) | HostOp::ArrayLiteral(class, _) => {
                self.flow.facts.made.insert(class);
                source = Some(self.flow.inclusions.fitting(Fit::Exactly(class)));
            }
            HostOp::Text(_) => {
                source = Some(self.flow.inclusions.fitting(Fit::Exactly(program.strings.class)));
            }
            HostOp::Extent { array, element, rank, .. } => {
                self.need(array, Fit::Array(element, rank))
            }
            HostOp::Call(callee, ref arguments) => {
                for (position, &argument) in arguments.iter().enumerate() {
                    self.send(argument, self.flow.param(callee, position));
                }
                source = Some(self.flow.set(Node::Result(Target::Function(callee))));
            }
            HostOp::CallVirtual(selector, ref arguments) => {
                self.need(arguments[0], Fit::Receives(selector));
                for (position, &argument) in arguments.iter().enumerate() {
                    self.send(argument, Node::Argument(selector, position));
                }
                source = Some(self.flow.set(Node::Result(Target::Virtual(selector))));
            }
            HostOp::CallNative(native, ref arguments) => source = self.native(native, arguments),
            HostOp::CheckCast(object, class) => self.narrow(object.as_value()?, class),
            HostOp::Throw(exception) => self.send(exception, Node::Thrown),
            HostOp::Launch { site, envelope, counts, .. } => {
                self.need(counts, Fit::Array(Storage::Scalar(Scalar::Int), 1));
                let site = &program.sites[site];
                for function in std::iter::once(site.function).chain(site.header) {
                    self.send(envelope, self.flow.param(function, 0));
                }
            }
            HostOp::NullCheck(_) | HostOp::CheckIndex { .. } => {}
            HostOp::InstanceOf(..) | HostOp::Initialise(_) => {}
        }
        Some((source?, Passing::All))
    }

    fn native(&mut self, id: NativeId, arguments: &[Operand]) -> Option<Set> {
        let (native, name) = (&self.flow.natives[id], &*self.flow.program.natives[id].name);
        for (&argument, fit) in arguments.iter().zip(&native.params) {
            fit.iter().for_each(|&fit| self.need(argument, fit));
        }
        let result = match name {
            "Fiber.resume" => {
                self.need(arguments[0], Fit::Frames);
                return None;
            }
            "Fiber.take" => Fit::Frames,
            _ if COPYING.contains(&name) => return self.set_of(arguments[0]),
            _ => native.result.unwrap_or(Fit::Any),
        };
        Some(self.flow.inclusions.fitting(result))
    }

    /// An element has no node, since its array's class says what it may be, and stores check that.
    fn place(&mut self, place: &Place) -> Option<Node> {
        match *place {
            Place::Slot(slot) => Some(Node::Variable(self.function, Variable::Slot(slot))),
            Place::Static(id) => Some(Node::Static(id)),
            Place::Field(object, field) => {
                self.need(object, Fit::Extends(self.flow.owners[field].expect("it has a class")));
                Some(Node::Field(field))
            }
            Place::Element { array, storage, ref indices } => {
                self.need(array, Fit::Array(storage, indices.len() as u8));
                None
            }
        }
    }

    fn narrow(&mut self, value: Value, class: ClassId) {
        let wide = self.set_of(value.into()).expect("only a reference is cast");
        let inclusions = &mut self.flow.inclusions;
        let (set, instances) = (inclusions.add(), inclusions.fitting(Fit::Instance(class)));
        inclusions.pass(wide, Passing::Within(instances), set);
        self.narrowed[value] = Some(set);
        let earlier = self.cast.replace(self.flow.facts.casts.len());
        self.flow.facts.casts.push(Cast { value, set, earlier });
    }

    fn point(&mut self, point: Point, target: Target) {
        self.flow.facts.points.insert((self.function, point), (target, self.cast));
    }

    fn need(&mut self, operand: Operand, fit: Fit) {
        if let Some((value, has)) = operand.as_value().zip(self.set_of(operand)) {
            let doubt = Doubt { function: self.function, statement: self.statement, value, fit };
            self.flow.uses.push((has, self.flow.inclusions.fitting(fit), doubt));
        }
    }

    fn send(&mut self, operand: Operand, to: Node) {
        if let Some(from) = self.set_of(operand) {
            self.flow.pass(from, Passing::All, to);
        }
    }

    fn send_all(&mut self, operands: &[Operand], values: &[Value]) {
        for (&operand, &value) in operands.iter().zip(values) {
            self.send(operand, self.node(value));
        }
    }

    /// `None` for a primitive or a null.
    fn set_of(&mut self, operand: Operand) -> Option<Set> {
        let value = operand.as_value().filter(|&value| self.is_ref(value))?;
        Some(self.narrowed[value].unwrap_or_else(|| self.flow.set(self.node(value))))
    }

    fn is_ref(&self, value: Value) -> bool {
        self.flow.program.functions[self.function].body.types[value] == Type::Ref
    }

    fn node(&self, value: Value) -> Node {
        Node::Variable(self.function, Variable::Value(value))
    }
}

fn target(program: &Program, op: &HostOp) -> Target {
    match *op {
        HostOp::Call(function, _) => Target::Function(function),
        HostOp::CallVirtual(selector, _) => Target::Virtual(selector),
        HostOp::Initialise(class) => {
            program.classes[class].initialiser.map_or(Target::Runtime, Target::Function)
        }
        _ => Target::Runtime,
    }
}
