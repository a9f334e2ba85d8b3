//! What the language implies for agents that live in a population: the loops over them and their
//! messages, and the guard on their fields.

use jubi_ir::Span;
use jubi_ir::host::Role;

use super::expr::Value;
use super::loops::while_loop;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit, frame};
use crate::syntax::ast::{ForEach, Modifiers};
use crate::typed::{Expr, ExprKind, Place, Stmt, StmtKind, Type};

const INDIVIDUAL: &str = "jubi.Individual";
pub const SELECTION: &str = "jubi.Selection";
pub const INBOX: &str = "jubi.Inbox";

pub fn role(modifiers: &Modifiers) -> Option<Role> {
    let roles = [("Columns", Role::Columns), ("Sticky", Role::Sticky)];
    roles.into_iter().find_map(|(name, role)| modifiers.annotation(name).map(|_| role))
}

impl<'a> Checker<'a> {
    pub(super) fn is_a(&self, value: &Value, class: &str) -> bool {
        matches!(self.erase(&value.ty), Type::Class(own) if self.descends_from(own, class))
    }

    /// ```text
    /// int[] size = agents.open();
    /// parallelfor (int i = 0; i < size[0]; i++)
    ///     if (agents.selects(i)) { T x = agents.load(i); …; agents.save(x); }
    /// agents.close();
    /// ```
    pub(super) fn sweep(
        &mut self,
        each: &'a ForEach,
        source: Value,
        element: Ty,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        let at = each.iterable.span;
        let agents = self.frame.keep_as("agents", self.erased(source), out);
        let call = |this: &mut Self, name, argument: Option<Expr>| {
            let arguments = std::iter::once(agents.clone()).chain(argument).collect();
            this.library_call(SELECTION, name, arguments, at)
        };
        let size = call(self, "open", None);
        let size = Place::Element(self.frame.keep(size, out).into(), vec![emit::int(0, at)]);
        out.push(self.kernel(each, emit::get(size, emit::INT, at), span, |this, row| {
            let (mut stmts, loaded) = (Vec::new(), call(this, "load", Some(row.clone())));
            let agent = this.frame.keep(loaded, &mut stmts);
            stmts.extend(this.visit_at_once(each, Value { expr: agent.clone(), ty: element }));
            stmts.push(emit::evaluate(call(this, "save", Some(agent))));
            vec![emit::when(call(this, "selects", Some(row)), stmts)]
        }));
        out.push(emit::evaluate(call(self, "close", None)));
        self.sweeps.push(each.keyword);
    }

    /// Two loops do what `Inbox`'s iterator does, so that the lanes of a kernel find their messages
    /// together and then read them together.
    ///
    /// ```text
    /// for (Inbox in = source.restart(); in.refill(); )
    ///     while (in.hasMore()) { int slot = in.take(); if (in.accepts(slot)) { M m = in.read(slot); … } }
    /// ```
    pub(super) fn each_message(
        &mut self,
        each: &'a ForEach,
        source: Value,
        element: Ty,
        span: Span,
        out: &mut Vec<Stmt>,
    ) {
        let at = each.iterable.span;
        let inbox = self.library_call(INBOX, "restart", vec![source.expr], at);
        let inbox = self.frame.keep(inbox, out);
        let [refill, has_more, take] = ["refill", "hasMore", "take"]
            .map(|name| self.library_call(INBOX, name, vec![inbox.clone()], at));
        let mut round = Vec::new();
        let slot = self.frame.keep(take, &mut round);
        let [accepts, read] = ["accepts", "read"]
            .map(|name| self.library_call(INBOX, name, vec![inbox.clone(), slot.clone()], at));
        let [batches, messages] = [(); 2].map(|()| self.frame.labels.push(()));
        let remedy = "an agent changes only itself: send a message, or bid in `Claims`";
        let body = self.visit(each, Value { expr: read, ty: element }, messages, Some(remedy));
        round.push(emit::when(accepts, body));

        // The body's `break` leaves only the inner loop, and then finds the batch unfinished.
        let is_open = self.frame.add_local("", emit::BOOLEAN, at);
        let open = self.frame.get(is_open, at);
        let test =
            emit::sequence(vec![emit::assign(Place::Local(is_open), has_more)], open.clone());
        let batch = vec![
            emit::stmt(StmtKind::Declare(is_open, Some(emit::boolean(false, at))), at),
            while_loop(messages, test, round, Vec::new(), span),
            emit::when(open, vec![emit::stmt(StmtKind::Break(batches), at)]),
        ];
        out.push(while_loop(batches, refill, batch, Vec::new(), span));
    }

    /// Makes an assignment to an agent's field fail if the agent is a read-only copy.
    pub(super) fn guard_column(&mut self, place: Place, span: Span, out: &mut Vec<Stmt>) -> Place {
        let Place::Field(object, id) = place else { return place };
        let field = &self.program.fields[id];
        let is_new = self.frame.role != frame::Role::Method && self.frame.is_this(&object);
        if is_new
            || field.is_transient
            || self.in_library(self.frame.class)
            || !self.descends_from(field.owner, INDIVIDUAL)
        {
            return Place::Field(object, id);
        }
        if let ExprKind::Get(Place::Local(local)) = object.kind
            && let Some(&remedy) = self.frame.copies.get(&local)
            && self.frame.assignments.iter().all(|write| write.0 != local)
        {
            let name = self.frame.locals[local].name.clone();
            self.report(span, Problem::ReadOnly { name, remedy });
        }
        let agent = self.frame.keep(*object, out);
        out.push(emit::evaluate(self.library_call(
            INDIVIDUAL,
            "willChange",
            vec![agent.clone()],
            span,
        )));
        Place::Field(agent.into(), id)
    }
}
