//! `parallelfor` and `#jubi { … }`: loops whose trip count is known before they start.
//!
//! Only the header and the jumps are checked here. Whether the iterations are independent is
//! decided on the IR, where calls have been inlined.

use jubi_ir::{Binary, Compare, Const, Scalar, Span, Unary};

use super::assign::root;
use super::expr::without_parens;
use super::frame::Written;
use super::jumps::TargetKind;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, BinaryOp, ExprKind as Form, ForKind, StmtKind as Statement};
use crate::typed::{
    Dispatch, Expr, ExprKind, LocalId, MethodId, Parallel, Place, Stmt, StmtKind, Type,
};

/// `int counter = first; counter test bound; counter += step`, with each part an `int`.
struct Header {
    counter: LocalId,
    first: Expr,
    test: BinaryOp,
    bound: Expr,
    step: Expr,
}

/// The variables that an expression reads, each with how many indices follow it.
type Reads = Vec<(Written, usize)>;

/// How many methods deep a bound may call to read a value.
const MAX_GETTER_DEPTH: usize = 8;

fn names(expr: &ast::Expr, counter: &ast::Ident) -> bool {
    matches!(&without_parens(expr).kind, Form::Name(name) if name.text == counter.text)
}

fn arithmetic(op: Binary, left: Expr, right: Expr) -> Expr {
    let (span, constant) = (left.span, |expr| emit::scalar_of(expr).map(Const::bits));
    match (op, constant(&left), constant(&right)) {
        (Binary::Add | Binary::Sub, _, Some(0)) | (Binary::Mul | Binary::Div, _, Some(1)) => left,
        (Binary::Add, Some(0), _) => right,
        _ => emit::binary(op, left, right, span),
    }
}

impl Header {
    fn counts_up(&self) -> bool {
        match self.test {
            BinaryOp::Ne => emit::int_of(&self.step) == Some(1),
            test => matches!(test, BinaryOp::Lt | BinaryOp::Le),
        }
    }

    /// How far the counter is from the first value that fails the test, and how far each step
    /// takes it there. Both are `long`, so that nothing overflows.
    fn distance_and_stride(&self) -> (Expr, Expr) {
        let span = self.bound.span;
        let long = |expr: &Expr| emit::convert(expr.clone(), Scalar::Long);
        let (high, low, stride) = match self.counts_up() {
            true => (&self.bound, &self.first, long(&self.step)),
            false => (&self.first, &self.bound, emit::unary(Unary::Neg, long(&self.step), span)),
        };
        let inclusive = emit::int(matches!(self.test, BinaryOp::Le | BinaryOp::Ge).into(), span);
        (
            arithmetic(
                Binary::Add,
                arithmetic(Binary::Sub, long(high), long(low)),
                long(&inclusive),
            ),
            stride,
        )
    }

    fn count(&self) -> Expr {
        let span = self.bound.span;
        if let (Some(0), BinaryOp::Lt, Some(1)) =
            (emit::int_of(&self.first), self.test, emit::int_of(&self.step))
        {
            return arithmetic(Binary::Max, self.bound.clone(), emit::int(0, span));
        }
        let long = |value: i32| emit::convert(emit::int(value, span), Scalar::Long);
        let (distance, stride) = self.distance_and_stride();
        let stride = arithmetic(Binary::Max, stride, long(1));
        let rounded =
            arithmetic(Binary::Add, distance, arithmetic(Binary::Sub, stride.clone(), long(1)));
        let count = arithmetic(Binary::Max, arithmetic(Binary::Div, rounded, stride), long(0));
        emit::convert(arithmetic(Binary::Min, count, long(i32::MAX)), Scalar::Int)
    }
}

impl<'a> Checker<'a> {
    pub(super) fn parallel_for(&mut self, repeat: &'a ast::For, span: Span) -> Option<Stmt> {
        let Some(mut header) = self.header(repeat) else {
            self.for_loop(repeat, span);
            return None;
        };
        let reads = [("bound", &header.bound), ("step", &header.step)].map(|(part, expr)| {
            (part, expr.span, self.invariant_reads(part, expr, header.counter))
        });
        let mut stmts = Vec::new();
        header.first = self.frame.keep_as("first", header.first, &mut stmts);
        header.bound = self.frame.keep(header.bound, &mut stmts);
        header.step = self.frame.keep_as("step", header.step, &mut stmts);
        self.check_progress(&header, &mut stmts);
        let (iteration, writes) =
            (self.frame.add_local("", emit::INT, span), self.frame.writes.len());
        let offset =
            arithmetic(Binary::Mul, self.frame.get(iteration, repeat.keyword), header.step.clone());
        let counter = StmtKind::Declare(
            header.counter,
            Some(arithmetic(Binary::Add, header.first.clone(), offset)),
        );
        let body = vec![
            emit::stmt(counter, repeat.keyword),
            self.iteration(span, |this| this.branch(&repeat.body)),
        ];
        for (written, depth, at) in self.frame.writes[writes..].to_vec() {
            if written == Written::Local(header.counter) {
                self.report(
                    at,
                    Problem::CounterAssigned {
                        name: self.frame.locals[header.counter].name.clone(),
                    },
                );
            } else if let Some(&(part, used, _)) =
                reads.iter().find(|it| it.2.contains(&(written, depth)))
            {
                self.report_with(at, Problem::HeaderAssigned { part }, used, "read here");
            }
        }
        let parallel = Parallel {
            accelerated: repeat.kind == ForKind::Accelerated,
            count: header.count(),
            iteration,
            body,
        };
        stmts.push(emit::stmt(StmtKind::Parallel(parallel.into()), span));
        Some(emit::stmt(StmtKind::Block(None, stmts), span))
    }

    pub(super) fn jubi_block(&mut self, block: &'a ast::Block, span: Span) -> Option<Stmt> {
        let keyword = Span { end: span.start + "#jubi".len() as u32, ..span };
        if self.in_kernel() {
            let remedy = "write a `for` over the elements";
            self.report(
                keyword,
                Problem::Misplaced { what: "a `#jubi` block inside a kernel", remedy },
            );
            return None;
        }
        let npe = match self.simple_name(&ast::Ident { text: "NPE".to_owned(), span: keyword }) {
            super::names::Meaning::Prefix(_) => {
                self.report(keyword, Problem::NoNpe {});
                return None;
            }
            meaning => self.read(meaning, keyword),
        };
        let count = arithmetic(Binary::Max, self.coerce(npe, &Ty::INT), emit::int(0, keyword));
        let iteration = self.frame.add_local("pe", emit::INT, keyword);
        self.frame.this_pe = Some(iteration);
        let body = vec![self.iteration(span, |this| this.block(block))];
        self.frame.this_pe = None;
        Some(emit::stmt(
            StmtKind::Parallel(Parallel { accelerated: true, count, iteration, body }.into()),
            span,
        ))
    }

    fn iteration(&mut self, span: Span, check: impl FnOnce(&mut Self) -> Vec<Stmt>) -> Stmt {
        let label = self.frame.labels.push(());
        let (body, target) = self.within(TargetKind::Kernel, label, check);
        self.frame.is_reachable = true;
        emit::stmt(StmtKind::Block(target.is_continued.then_some(label), body), span)
    }

    /// Declares the counter, unless the header has the wrong form.
    fn header(&mut self, repeat: &'a ast::For) -> Option<Header> {
        let (counter, modifiers, first) = self.well_formed(
            repeat.init.first().map(|it| it.span),
            repeat,
            "declare one `int` counter",
            || {
                let [ast::Stmt { kind: Statement::Variables(variables), .. }] = &repeat.init[..]
                else {
                    return None;
                };
                let ([counter], ast::TypeKind::Primitive(Scalar::Int)) =
                    (&variables.declarators[..], &variables.ty.kind)
                else {
                    return None;
                };
                Some((
                    &counter.name,
                    &variables.modifiers,
                    counter.init.as_ref().filter(|_| counter.dims.is_empty())?,
                ))
            },
        )?;
        let condition = repeat.condition.as_ref();
        let (test, bound) = self.well_formed(
            condition.map(|it| it.span),
            repeat,
            "compare its counter with a bound",
            || {
                use BinaryOp::{Ge, Gt, Le, Lt, Ne};
                let Form::Binary { op: op @ (Lt | Le | Gt | Ge | Ne), left, right } =
                    &without_parens(condition?).kind
                else {
                    return None;
                };
                names(left, counter).then_some((*op, &**right))
            },
        )?;
        let update = repeat.update.last().map(|it| it.span);
        let (op, amount) =
            self.well_formed(update, repeat, "add a fixed step to its counter", || {
                let [update] = &repeat.update[..] else { return None };
                match &update.kind {
                    Form::Step { op, target, .. } => names(target, counter).then_some((*op, None)),
                    Form::Assign {
                        op: Some(op @ (BinaryOp::Add | BinaryOp::Sub)),
                        target,
                        value,
                    } => names(target, counter).then_some((*op, Some(&**value))),
                    _ => None,
                }
            })?;
        let (first, update) = (self.expect(first, &Ty::INT), update?);
        let counter = self.declare_variable(counter, Ty::INT, modifiers);
        let bound = self.expect(bound, &Ty::INT);
        let amount = amount.map_or(emit::int(1, update), |amount| self.expect(amount, &Ty::INT));
        let step =
            if op == BinaryOp::Add { amount } else { emit::unary(Unary::Neg, amount, update) };
        Some(Header { counter: self.variables[counter].local, first, test, bound, step })
    }

    fn well_formed<T>(
        &mut self,
        at: Option<Span>,
        repeat: &ast::For,
        must: &'static str,
        parse: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        let part = parse();
        if part.is_none() {
            self.report(at.unwrap_or(repeat.keyword), Problem::Header { must });
        }
        part
    }

    /// A step that leads away from the bound is refused: now if it is constant, else at the launch.
    fn check_progress(&mut self, header: &Header, out: &mut Vec<Stmt>) {
        let (span, (distance, stride)) = (header.step.span, header.distance_and_stride());
        match (header.test, emit::scalar_of(&stride).map(Const::bits)) {
            _ if self.frame.is_flawed => {}
            (_, Some(1)) => {}
            (BinaryOp::Ne, _) => {
                self.report(span, Problem::Header { must: "step by one when it tests with `!=`" })
            }
            (_, Some(2..)) => {}
            (_, Some(_)) => self.report(span, Problem::Header { must: "step towards its bound" }),
            (_, None) => {
                let zero = emit::literal(Const::I64(0), Type::Scalar(Scalar::Long), span);
                let message =
                    self.text("a parallelfor must step towards its bound".encode_utf16(), span);
                let error =
                    self.library_object("java.lang.IllegalArgumentException", vec![message], span);
                let throw = emit::when(
                    emit::compare(Compare::Gt, distance, zero.clone(), span),
                    vec![emit::stmt(StmtKind::Throw(error), span)],
                );
                out.push(emit::when(emit::compare(Compare::Le, stride, zero, span), vec![throw]));
            }
        }
    }

    fn invariant_reads(&mut self, part: &'static str, expr: &Expr, counter: LocalId) -> Reads {
        let mut reads = Vec::new();
        if !self.only_reads(expr, MAX_GETTER_DEPTH, &mut reads)
            || reads.contains(&(Written::Local(counter), 0))
        {
            self.report(expr.span, Problem::HeaderVaries { part });
        }
        reads
    }

    fn only_reads(&mut self, expr: &Expr, depth: usize, reads: &mut Reads) -> bool {
        let operands: Vec<&Expr> = match &expr.kind {
            ExprKind::Const(_) | ExprKind::Text(_) => Vec::new(),
            ExprKind::Get(place) => {
                reads.extend(root(place));
                match place {
                    Place::Local(_) | Place::Static(_) => Vec::new(),
                    Place::Field(object, _) => vec![object],
                    Place::Element(array, indices) => indices.iter().chain([&**array]).collect(),
                }
            }
            ExprKind::Unary(_, a)
            | ExprKind::Extent(a, _)
            | ExprKind::InstanceOf(a, _)
            | ExprKind::Cast(a) => vec![a],
            ExprKind::Binary(_, a, b) | ExprKind::Compare(_, a, b) => vec![a, b],
            ExprKind::Conditional(a, b, c) => vec![a, b, c],
            ExprKind::Sequence(stmts, value) => {
                let checked = stmts.iter().map(|stmt| match &stmt.kind {
                    StmtKind::NullCheck(it)
                    | StmtKind::Expr(it)
                    | StmtKind::Declare(_, Some(it)) => Some(it),
                    _ => None,
                });
                let Some(all) = checked.chain([Some(&**value)]).collect() else { return false };
                all
            }
            ExprKind::Call(dispatch, method, args)
                if self.is_getter(*dispatch, *method, depth, reads) =>
            {
                args.iter().collect()
            }
            ExprKind::Call(..)
            | ExprKind::Allocate(_)
            | ExprKind::NewArray(_)
            | ExprKind::ArrayOf(_) => return false,
        };
        operands.into_iter().all(|operand| self.only_reads(operand, depth, reads))
    }

    /// Whether the method only returns what it reads or computes.
    fn is_getter(
        &mut self,
        dispatch: Dispatch,
        method: MethodId,
        depth: usize,
        reads: &mut Reads,
    ) -> bool {
        let (owner, name) = (self.owner(method), self.program.methods[method].name.as_str());
        let is_math = self.program.classes[owner].name == "java.lang.Math" && name != "random";
        if self.in_library(owner) && (is_math || matches!(name, "size" | "length")) {
            return true;
        }
        let is_overridden = self.classes.iter().any(|(class, info)| {
            class != owner
                && info.method_syntax.contains_key(name)
                && self.program.is_subclass(class, owner)
        });
        if depth == 0 || (dispatch == Dispatch::Virtual && is_overridden) {
            return false;
        }
        let stmts = self.checked_body(method).map(|body| body.stmts.clone());
        let Some([Stmt { kind: StmtKind::Return(Some(value)), .. }]) = stmts.as_deref() else {
            return false;
        };
        let mut own = Vec::new();
        let is_pure = self.only_reads(value, depth - 1, &mut own);
        reads.extend(own.into_iter().filter(|read| matches!(read.0, Written::Field(_))));
        is_pure
    }
}
