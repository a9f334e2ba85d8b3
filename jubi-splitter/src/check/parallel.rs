//! `parallelfor` and `#jubi { … }`: loops whose trip count is known before they start.
//!
//! Only the header's form and the jumps are checked here. Whether the iterations are independent,
//! and leave the bound and step alone, is decided on the IR, where calls have been inlined.

use jubi_ir::{Binary, Span};

use super::frame::VariableId;
use super::header::arithmetic;
use super::jumps::TargetKind;
use super::names::Meaning;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, ForKind};
use crate::typed::{Expr, LocalId, Parallel, Stmt, StmtKind, Uses};

impl<'a> Checker<'a> {
    pub(super) fn parallel_for(&mut self, repeat: &'a ast::For, span: Span) -> Option<Stmt> {
        let Some(mut header) = self.header(repeat) else {
            self.for_loop(repeat, span);
            return None;
        };
        let counter = self.variables[header.counter].local;
        let again = [("bound", &header.bound), ("step", &header.step)]
            .into_iter()
            .filter_map(|(part, expr)| self.evaluate_again(part, expr, counter))
            .collect();
        let mut stmts = Vec::new();
        header.first = self.frame.keep_as("first", header.first, &mut stmts);
        if !header.is_plain() {
            header.bound = self.frame.keep(header.bound, &mut stmts);
        }
        header.step = self.frame.keep_as("step", header.step, &mut stmts);
        self.check_progress(&header, &mut stmts);
        let (iteration, writes) =
            (self.frame.add_local("", emit::INT, span), self.frame.assignments.len());
        let value = header.counter_at(self.frame.get(iteration, repeat.keyword));
        let declare = emit::stmt(StmtKind::Declare(counter, Some(value)), repeat.keyword);
        let body = vec![declare, self.iteration(span, |this| this.branch(&repeat.body))];
        self.check_counter(header.counter, writes);
        let accelerated = repeat.kind == ForKind::Accelerated;
        let parallel =
            Parallel { accelerated, count: header.count(), header: again, iteration, body };
        stmts.push(emit::stmt(StmtKind::Parallel(parallel.into()), span));
        Some(emit::stmt(StmtKind::Block(None, stmts), span))
    }

    /// What Java does with a bound or step after each iteration, unless it is a constant.
    fn evaluate_again(
        &mut self,
        part: &'static str,
        expr: &Expr,
        counter: LocalId,
    ) -> Option<Stmt> {
        let stmt = emit::evaluate(expr.clone());
        if Uses::of(std::slice::from_ref(&stmt)).free().any(|local| local == counter) {
            self.report(expr.span, Problem::CounterInHeader { part });
        }
        emit::scalar_of(expr).is_none().then_some(stmt)
    }

    /// In the Java translation the header assigns the counter, so nothing may capture it.
    fn check_counter(&mut self, counter: VariableId, first_write: usize) {
        let counter = &self.variables[counter];
        let (name, writes) = (counter.name.to_owned(), &self.frame.assignments[first_write..]);
        if let Some(&(_, span)) = writes.iter().find(|write| write.0 == counter.local) {
            self.report(span, Problem::CounterAssigned { name });
        } else if let Some(captured_at) = counter.captured_at {
            self.report(captured_at, Problem::Captured { name });
        }
    }

    pub(super) fn jubi_block(&mut self, block: &'a ast::Block, span: Span) -> Option<Stmt> {
        let keyword = Span { end: span.start + "#jubi".len() as u32, ..span };
        if self.in_kernel() {
            let (what, remedy) = ("a `#jubi` block inside a kernel", "write a `for` loop");
            self.report(keyword, Problem::Misplaced { what, remedy });
            return None;
        }
        let npe = match self.simple_name(&ast::Ident { text: "NPE".to_owned(), span: keyword }) {
            Meaning::Prefix(_) => {
                self.report(keyword, Problem::NoNpe {});
                return None;
            }
            meaning => self.read(meaning, keyword),
        };
        let npe = self.coerce(npe, &Ty::INT);
        let iteration = self.frame.add_local("pe", emit::INT, keyword);
        let header = self.evaluate_again("bound", &npe, iteration).into_iter().collect();
        self.frame.this_pe = Some(iteration);
        let body = vec![self.iteration(span, |this| this.block(block))];
        self.frame.this_pe = None;
        let count = arithmetic(Binary::Max, npe, emit::int(0, keyword));
        let parallel = Parallel { accelerated: true, count, header, iteration, body };
        Some(emit::stmt(StmtKind::Parallel(parallel.into()), span))
    }

    pub(super) fn iteration(
        &mut self,
        span: Span,
        check: impl FnOnce(&mut Self) -> Vec<Stmt>,
    ) -> Stmt {
        let label = self.frame.labels.push(());
        let (body, target) = self.within(TargetKind::Kernel, label, check);
        self.frame.is_reachable = true;
        emit::stmt(StmtKind::Block(target.is_continued.then_some(label), body), span)
    }
}
