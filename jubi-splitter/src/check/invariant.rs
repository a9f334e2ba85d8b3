//! Java evaluates a loop's bound and step each time round, and a `parallelfor` does so once. The
//! two agree if those only read, and the body does not assign what they read.

use jubi_ir::Span;

use super::Checker;
use super::assign::root;
use super::frame::{Effects, Written};
use super::problem::Problem;
use crate::typed::{Dispatch, Expr, ExprKind, MethodId, Place, Stmt, StmtKind};

/// The variables that an expression reads, each with how many indices follow it.
type Reads = Vec<(Written, usize)>;

/// A part of a header that must keep its value.
pub struct Invariant {
    part: &'static str,
    span: Span,
    reads: Reads,
    /// How many writes and calls the frame had before the loop's body.
    writes: usize,
    calls: usize,
}

/// How many methods deep a bound may call to read a value.
const MAX_GETTER_DEPTH: usize = 8;

impl Checker<'_> {
    /// Call this before checking the body, and [`Self::check_invariant`] after.
    pub(super) fn invariant(
        &mut self,
        part: &'static str,
        expr: &Expr,
        counter: Written,
    ) -> Invariant {
        let mut reads = Vec::new();
        if !self.only_reads(expr, MAX_GETTER_DEPTH, &mut reads) || reads.contains(&(counter, 0)) {
            self.report(expr.span, Problem::HeaderVaries { part });
        }
        Invariant {
            part,
            span: expr.span,
            reads,
            writes: self.frame.effects.writes.len(),
            calls: self.frame.effects.calls.len(),
        }
    }

    pub(super) fn check_invariant(
        &mut self,
        Invariant { part, span, mut reads, writes, calls }: Invariant,
    ) {
        let mut writes = self.frame.effects.writes[writes..].iter();
        let direct = writes.find(|it| reads.contains(&(it.0, it.1))).map(|it| it.2);
        reads.retain(|read| matches!(read.0, Written::Field(_)));
        let indirect = || {
            let calls = self.frame.effects.calls[calls..].to_vec();
            calls.into_iter().find(|call| self.may_assign(call.0, &reads)).map(|call| call.1)
        };
        if let Some(at) = direct.or_else(indirect) {
            self.report_with(at, Problem::HeaderAssigned { part }, span, "read here");
        }
    }

    /// Whether the user's method, or one that it names, assigns any of these fields.
    fn may_assign(&mut self, method: MethodId, fields: &Reads) -> bool {
        let (mut reached, mut next) = (vec![method], 0);
        while let Some(&method) = reached.get(next).filter(|_| !fields.is_empty()) {
            next += 1;
            // A constructor assigns the fields of a new object.
            if self.in_library(self.owner(method)) || self.program.methods[method].name == "<init>"
            {
                continue;
            }
            self.checked_body(method);
            let Some(Effects { writes, calls }) = self.effects.get(&method) else { continue };
            if writes.iter().any(|it| fields.contains(&(it.0, it.1))) {
                return true;
            }
            for &(callee, _) in calls {
                if !reached.contains(&callee) {
                    reached.push(callee);
                }
            }
        }
        false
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
