//! Definite assignment (JLS 16), in one pass over typed code.

use jubi_ir::{Const, Span, Unary};
use rustc_hash::FxHashMap;

use super::frame::Written;
use crate::typed::{Body, Catch, Expr, ExprKind, LabelId, Loop, Place, Stmt, StmtKind, Switch};

/// What was found out about one variable.
#[derive(Clone, Default)]
pub struct Facts {
    /// The first read where it might have no value.
    pub read_unassigned: Option<Span>,
    /// The first assignment where it might have a value already.
    pub reassigned: Option<Span>,
    pub is_assigned_at_end: bool,
}

/// Takes each variable with whether it starts assigned, and returns facts in the same order.
pub fn analyse(body: &Body, variables: &[(Written, bool)]) -> Vec<Facts> {
    let words = vec![0; variables.len().div_ceil(64)];
    let mut flow = Flow {
        body,
        index: variables.iter().enumerate().map(|(index, it)| (it.0, index)).collect(),
        facts: vec![Facts::default(); variables.len()],
        declared_in: vec![0; variables.len()],
        loops: 0,
        state: Some(Sets { surely: Bits(words.clone()), maybe: Bits(words) }),
        jumps: Vec::new(),
        writes: Vec::new(),
    };
    for &(variable, _) in variables.iter().filter(|it| it.1) {
        flow.declare(variable, true);
    }
    flow.stmts(&body.stmts);
    flow.land(Jump::Return, 0);
    for (index, facts) in flow.facts.iter_mut().enumerate() {
        facts.is_assigned_at_end = flow.state.as_ref().is_none_or(|sets| sets.surely.has(index));
    }
    flow.facts
}

#[derive(Clone)]
struct Bits(Vec<u64>);

impl Bits {
    fn has(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 == 1
    }

    fn set(&mut self, index: usize, value: bool) {
        let word = &mut self.0[index / 64];
        *word = *word & !(1 << (index % 64)) | u64::from(value) << (index % 64);
    }

    fn merge(&mut self, other: &Bits, op: fn(u64, u64) -> u64) {
        self.0.iter_mut().zip(&other.0).for_each(|(a, b)| *a = op(*a, *b));
    }
}

/// The variables that have been assigned on every path to a point, and on some path.
#[derive(Clone)]
struct Sets {
    surely: Bits,
    maybe: Bits,
}

/// `None` where control cannot be.
type State = Option<Sets>;

fn join(a: State, b: State) -> State {
    let (mut a, b) = match (a, b) {
        (Some(a), Some(b)) => (a, b),
        (a, b) => return a.or(b),
    };
    a.surely.merge(&b.surely, |a, b| a & b);
    a.maybe.merge(&b.maybe, |a, b| a | b);
    Some(a)
}

/// The state once a `finally` block that ends in `after` has run.
fn through(state: State, after: &State) -> State {
    let (mut sets, after) = state.zip(after.as_ref())?;
    sets.surely.merge(&after.surely, |a, b| a | b);
    sets.maybe.merge(&after.maybe, |a, b| a | b);
    Some(sets)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Break(LabelId),
    Continue(LabelId),
    Return,
}

struct Flow<'b> {
    body: &'b Body,
    index: FxHashMap<Written, usize>,
    facts: Vec<Facts>,
    /// How many loops are around each variable's declaration, and around the current code.
    declared_in: Vec<usize>,
    loops: usize,
    state: State,
    /// Those that have not reached their targets yet.
    jumps: Vec<(Jump, State)>,
    writes: Vec<(usize, Span)>,
}

impl Flow<'_> {
    fn stmts(&mut self, stmts: &[Stmt]) {
        stmts.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let jumps = self.jumps.len();
        match &stmt.kind {
            StmtKind::Expr(expr) | StmtKind::NullCheck(expr) => self.expr(expr),
            StmtKind::Declare(local, value) => {
                self.declare(Written::Local(*local), false);
                value.iter().for_each(|value| self.expr(value));
                self.declare(Written::Local(*local), value.is_some());
            }
            StmtKind::Assign(place, value) => {
                let variable = self.place(place);
                self.expr(value);
                variable.inspect(|&variable| self.write(variable, stmt.span));
            }
            StmtKind::Block(label, stmts) => {
                self.stmts(stmts);
                label.inspect(|&label| self.land(Jump::Break(label), jumps));
            }
            StmtKind::If { test, then, otherwise } => {
                let when_false = self.branch(test);
                self.stmts(then);
                let after_then = std::mem::replace(&mut self.state, when_false);
                self.stmts(otherwise);
                self.merge(after_then);
            }
            StmtKind::Loop(repeat) => self.repeat(repeat),
            StmtKind::Switch(switch) => self.switch(switch),
            StmtKind::Parallel(parallel) => {
                self.expr(&parallel.count);
                let skipped = self.state.clone();
                self.round(|flow| flow.stmts(&parallel.body));
                self.merge(skipped);
            }
            StmtKind::Break(label) => self.jump(Jump::Break(*label)),
            StmtKind::Continue(label) => self.jump(Jump::Continue(*label)),
            StmtKind::Return(value) => {
                value.iter().for_each(|value| self.expr(value));
                self.jump(Jump::Return);
            }
            StmtKind::Throw(value) => {
                self.expr(value);
                self.state = None;
            }
            StmtKind::Try { body, catches, finally } => {
                self.attempt(body, catches, finally.as_deref())
            }
        }
    }

    fn repeat(&mut self, repeat: &Loop) {
        let (jumps, mut exit) = (self.jumps.len(), None);
        self.round(|flow| {
            if repeat.tests_first {
                exit = flow.branch(&repeat.test);
            }
            flow.stmts(&repeat.body);
            flow.land(Jump::Continue(repeat.label), jumps);
            flow.stmts(&repeat.update);
            if !repeat.tests_first {
                exit = flow.branch(&repeat.test);
            }
        });
        self.state = exit;
        self.land(Jump::Break(repeat.label), jumps);
    }

    /// One round of a loop. An assignment from which the next round can be reached may run twice.
    fn round(&mut self, run: impl FnOnce(&mut Self)) {
        let writes = self.writes.len();
        self.loops += 1;
        run(self);
        for &(variable, span) in &self.writes[writes..] {
            let comes_round = self.state.as_ref().is_some_and(|sets| sets.maybe.has(variable));
            if comes_round && self.declared_in[variable] < self.loops {
                self.facts[variable].reassigned.get_or_insert(span);
            }
        }
        self.loops -= 1;
    }

    fn switch(&mut self, switch: &Switch) {
        self.expr(&switch.selector);
        let (jumps, entry) = (self.jumps.len(), self.state.take());
        for case in &switch.cases {
            self.merge(entry.clone());
            self.stmts(&case.body);
        }
        if !switch.cases.iter().any(|case| case.is_default) {
            self.merge(entry);
        }
        self.land(Jump::Break(switch.label), jumps);
    }

    fn attempt(&mut self, body: &[Stmt], catches: &[Catch], finally: Option<&[Stmt]>) {
        let (before, writes, jumps) = (self.state.clone(), self.writes.len(), self.jumps.len());
        self.stmts(body);
        let (mut end, thrown) = (self.state.take(), self.interrupted(before.clone(), writes));
        for catch in catches {
            self.state = thrown.clone();
            self.declare(Written::Local(catch.caught), true);
            self.stmts(&catch.body);
            end = join(end, self.state.take());
        }
        if let Some(finally) = finally {
            let passing = self.jumps.split_off(jumps);
            self.state = self.interrupted(before, writes);
            self.stmts(finally);
            self.jumps.extend(
                passing.into_iter().map(|(jump, state)| (jump, through(state, &self.state))),
            );
            end = through(end, &self.state);
        }
        self.state = end;
    }

    /// The state when any number of the writes from `first` on have happened.
    fn interrupted(&self, before: State, first: usize) -> State {
        let mut sets = before?;
        self.writes[first..].iter().for_each(|write| sets.maybe.set(write.0, true));
        Some(sets)
    }

    fn merge(&mut self, other: State) {
        self.state = join(self.state.take(), other);
    }

    fn jump(&mut self, jump: Jump) {
        self.jumps.push((jump, self.state.take()));
    }

    fn land(&mut self, target: Jump, first: usize) {
        let arriving: Vec<_> = self.jumps.extract_if(first.., |it| it.0 == target).collect();
        arriving.into_iter().for_each(|(_, state)| self.merge(state));
    }

    /// Leaves the state for when the test is true, and returns that for when it is false.
    fn branch(&mut self, test: &Expr) -> State {
        match &test.kind {
            ExprKind::Const(Const::Bool(true)) => None,
            ExprKind::Const(Const::Bool(false)) => self.state.take(),
            ExprKind::Unary(Unary::Not, operand) => {
                let when_false = self.branch(operand);
                std::mem::replace(&mut self.state, when_false)
            }
            ExprKind::Conditional(test, then, otherwise) => {
                let skipped = self.branch(test);
                let then_false = self.branch(then);
                let then_true = std::mem::replace(&mut self.state, skipped);
                let otherwise_false = self.branch(otherwise);
                self.merge(then_true);
                join(then_false, otherwise_false)
            }
            _ => {
                self.expr(test);
                self.state.clone()
            }
        }
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Const(_) | ExprKind::Text(_) | ExprKind::Allocate(_) => {}
            ExprKind::Get(place) => {
                if let Some(variable) = self.place(place)
                    && self.state.as_ref().is_some_and(|sets| !sets.surely.has(variable))
                {
                    self.facts[variable].read_unassigned.get_or_insert(expr.span);
                }
            }
            ExprKind::Unary(_, a)
            | ExprKind::Extent(a, _)
            | ExprKind::InstanceOf(a, _)
            | ExprKind::Cast(a) => self.expr(a),
            ExprKind::Binary(_, a, b) | ExprKind::Compare(_, a, b) => {
                [a, b].into_iter().for_each(|it| self.expr(it))
            }
            ExprKind::Conditional(..) => {
                let when_false = self.branch(expr);
                self.merge(when_false);
            }
            ExprKind::Sequence(stmts, value) => {
                self.stmts(stmts);
                self.expr(value);
            }
            ExprKind::Call(_, _, operands)
            | ExprKind::NewArray(operands)
            | ExprKind::ArrayOf(operands) => {
                operands.iter().for_each(|operand| self.expr(operand));
            }
        }
    }

    /// Visits the place's operands, and says which variable it is, if one that is followed.
    fn place(&mut self, place: &Place) -> Option<usize> {
        let variable = match place {
            Place::Local(local) => Written::Local(*local),
            Place::Static(field) => Written::Field(*field),
            Place::Field(object, field) => {
                self.expr(object);
                let ExprKind::Get(Place::Local(local)) = object.kind else { return None };
                (self.body.params.first() == Some(&local)).then_some(Written::Field(*field))?
            }
            Place::Element(array, indices) => {
                std::iter::once(&**array).chain(indices).for_each(|operand| self.expr(operand));
                return None;
            }
        };
        self.index.get(&variable).copied()
    }

    fn declare(&mut self, variable: Written, is_assigned: bool) {
        if let (Some(&variable), Some(sets)) = (self.index.get(&variable), &mut self.state) {
            self.declared_in[variable] = self.loops;
            sets.surely.set(variable, is_assigned);
            sets.maybe.set(variable, is_assigned);
        }
    }

    fn write(&mut self, variable: usize, span: Span) {
        let Some(sets) = &mut self.state else { return };
        if sets.maybe.has(variable) {
            self.facts[variable].reassigned.get_or_insert(span);
        }
        sets.surely.set(variable, true);
        sets.maybe.set(variable, true);
        self.writes.push((variable, span));
    }
}
