//! `switch` statements and expressions (JLS 14.11, 15.28), all reduced to a switch on an `int`.

use std::rc::Rc;

use jubi_ir::{Scalar, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::expr::Value;
use super::infer::is_proper;
use super::jumps::TargetKind;
use super::problem::{Problem, did_you_mean};
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, CaseBody, ExprKind as Form};
use crate::typed::{
    Case, ClassId, Constant, Expr, LabelId, LocalId, Place, Stmt, StmtKind, Switch,
};

/// Where the results of a `switch` expression go.
pub enum Results {
    /// The context gives their type, so each is assigned to this local.
    Typed(Ty, LocalId),
    /// Their type is known only at the end. Each is kept in a local of its own, and breaks to a
    /// label after which it is converted.
    Pending(Vec<(Value, LocalId, LabelId)>),
}

/// A `switch` expression whose results are checked, and have yet to be given one type.
pub struct OpenSwitch {
    stmt: Stmt,
    results: Vec<(Value, LocalId, LabelId)>,
}

impl OpenSwitch {
    pub fn results(&self) -> impl Iterator<Item = &Value> {
        self.results.iter().map(|(value, ..)| value)
    }
}

/// Each pending result's label nests the `switch` one deeper. After so many, results of one type
/// share a local and a label.
const OWN_LANDINGS: usize = 16;

/// How labels become integers.
enum Selector {
    Integer(Ty),
    Enum(ClassId),
    /// Each text's number is how many came before it.
    Text(FxHashMap<Rc<[u16]>, i32>),
    Invalid,
}

impl<'a> Checker<'a> {
    pub(super) fn switch_statement(&mut self, switch: &'a ast::Switch, span: Span) -> Stmt {
        let label = self.frame.labels.push(());
        let ((switch, _), target) =
            self.within(TargetKind::Switch, label, |this| this.switch(switch, label));
        self.frame.is_reachable |=
            target.is_broken || !switch.cases.iter().any(|case| case.is_default);
        emit::stmt(StmtKind::Switch(switch.into()), span)
    }

    pub(super) fn switch_value(
        &mut self,
        syntax: &'a ast::Switch,
        target: Option<&Ty>,
        span: Span,
    ) -> Value {
        let Some(ty) = target.filter(|target| is_proper(target)) else {
            let open = self.open_switch(syntax, span);
            return self.close_switch(open, None);
        };
        let result = self.frame.add_local("", self.erase(ty), span);
        let (stmt, _) = self.yielding_switch(syntax, Results::Typed(ty.clone(), result), span);
        self.value_after(stmt, result, ty.clone())
    }

    pub(super) fn open_switch(&mut self, syntax: &'a ast::Switch, span: Span) -> OpenSwitch {
        match self.yielding_switch(syntax, Results::Pending(Vec::new()), span) {
            (stmt, Results::Pending(results)) => OpenSwitch { stmt, results },
            (_, Results::Typed(..)) => unreachable!("the results are the ones given"),
        }
    }

    fn yielding_switch(
        &mut self,
        syntax: &'a ast::Switch,
        results: Results,
        span: Span,
    ) -> (Stmt, Results) {
        let (label, was_reachable) = (self.frame.labels.push(()), self.frame.is_reachable);
        let kind = TargetKind::SwitchExpression(results);
        let ((mut switch, is_covered), target) =
            self.within(kind, label, |this| this.switch(syntax, label));
        if !switch.cases.iter().any(|case| case.is_default) {
            match switch.cases.last_mut().filter(|_| is_covered) {
                Some(last) => last.is_default = true,
                None => self.report(syntax.selector.span, Problem::NotExhaustive {}),
            }
        }
        if std::mem::replace(&mut self.frame.is_reachable, was_reachable) || !target.is_broken {
            self.report(
                syntax.cases.last().map_or(span, |case| case.span),
                Problem::MissingYield {},
            );
        }
        let TargetKind::SwitchExpression(results) = target.kind else {
            unreachable!("the target is the one pushed")
        };
        (emit::stmt(StmtKind::Switch(switch.into()), span), results)
    }

    fn value_after(&mut self, stmt: Stmt, result: LocalId, ty: Ty) -> Value {
        let span = stmt.span;
        let stmts = vec![emit::stmt(StmtKind::Declare(result, None), span), stmt];
        Value { expr: emit::sequence(stmts, self.frame.get(result, span)), ty }
    }

    /// Converts each result to the type that the context wants, or else to their common type.
    pub(super) fn close_switch(&mut self, open: OpenSwitch, wanted: Option<Ty>) -> Value {
        let ty = wanted
            .unwrap_or_else(|| self.common_type(&open.results().cloned().collect::<Vec<_>>()));
        let OpenSwitch { stmt: switch, results } = open;
        let (span, end) = (switch.span, self.frame.labels.push(()));
        let result = self.frame.add_local("", self.erase(&ty), span);
        let leave = emit::stmt(StmtKind::Break(end), span);
        let (mut declarations, mut stmts) = (Vec::new(), vec![switch, leave.clone()]);
        let mut landed = FxHashSet::default();
        for (position, (mut value, local, label)) in results.into_iter().enumerate() {
            if !landed.insert(label) {
                continue;
            } else if position >= OWN_LANDINGS {
                value.expr = self.frame.get(local, value.expr.span);
            }
            declarations.push(emit::stmt(StmtKind::Declare(local, None), span));
            let converted = self.convert(value, &ty);
            let block = emit::stmt(StmtKind::Block(Some(label), stmts), span);
            stmts = vec![block, emit::assign(Place::Local(result), converted), leave.clone()];
        }
        declarations.extend(stmts);
        self.value_after(emit::stmt(StmtKind::Block(Some(end), declarations), span), result, ty)
    }

    pub(super) fn yield_value(&mut self, expr: &'a ast::Expr, out: &mut Vec<Stmt>) {
        let is_expression = |kind: &TargetKind| matches!(kind, TargetKind::SwitchExpression(_));
        if let Some(at) = self.innermost_target("yield", is_expression, expr.span) {
            self.leave("yield", at + 1, expr.span);
            self.frame.targets[at].is_broken = true;
            let (local, value, label) = match &self.frame.targets[at].kind {
                &TargetKind::SwitchExpression(Results::Typed(ref ty, local)) => {
                    (local, self.expect(expr, &ty.clone()), self.frame.targets[at].label)
                }
                _ => self.pending_result(at, expr),
            };
            out.extend([
                emit::assign(Place::Local(local), value),
                emit::stmt(StmtKind::Break(label), expr.span),
            ]);
        }
        self.frame.is_reachable = false;
    }

    fn pending_result(&mut self, at: usize, expr: &'a ast::Expr) -> (LocalId, Expr, LabelId) {
        let Value { expr, ty } = self.value(expr);
        let (local, label) = self.shared_landing(at, &ty).unwrap_or_else(|| {
            (self.frame.add_local("", expr.ty.clone(), expr.span), self.frame.labels.push(()))
        });
        let kept = if emit::scalar_of(&expr).is_some() {
            expr.clone()
        } else {
            self.frame.get(local, expr.span)
        };
        if let TargetKind::SwitchExpression(Results::Pending(results)) =
            &mut self.frame.targets[at].kind
        {
            results.push((Value { expr: kept, ty }, local, label));
        }
        (local, expr, label)
    }

    fn shared_landing(&self, at: usize, ty: &Ty) -> Option<(LocalId, LabelId)> {
        let TargetKind::SwitchExpression(Results::Pending(results)) = &self.frame.targets[at].kind
        else {
            return None;
        };
        let alike = results.get(OWN_LANDINGS..)?.iter().rfind(|(value, ..)| value.ty == *ty);
        alike.map(|&(_, local, label)| (local, label))
    }

    /// Also says whether the labels cover every value.
    fn switch(&mut self, syntax: &'a ast::Switch, label: LabelId) -> (Switch, bool) {
        let value = self.value(&syntax.selector);
        let mut selector = self.selector(&value);
        let mut seen = FxHashMap::default();
        let cases = self.scoped(|this| {
            let check = |case: &'a ast::Case| {
                let labels = case
                    .labels
                    .iter()
                    .filter_map(|it| Some((Some(this.case_value(it, &mut selector)?), it.span)));
                let mut labels: Vec<_> = labels.collect();
                labels.extend(
                    case.labels
                        .is_empty()
                        .then_some((None, Span { end: case.span.start + 7, ..case.span })),
                );
                for &(value, span) in &labels {
                    if let Some(first) = seen.insert(value, span) {
                        this.report_with(span, Problem::DuplicateCase {}, first, "first used here");
                    }
                }
                let values = labels.iter().filter_map(|label| label.0).collect();
                Case {
                    values,
                    is_default: case.labels.is_empty(),
                    body: this.case_body(&case.body),
                }
            };
            syntax.cases.iter().map(check).collect()
        });
        let span = value.expr.span;
        let (is_covered, selector) = match selector {
            Selector::Integer(_) => (false, self.convert_scalar(value, Scalar::Int)),
            Selector::Enum(class) => {
                let is_covered = seen.len() == self.classes[class].constants().len();
                (is_covered, self.library_call("java.lang.Enum", "ordinal", vec![value.expr], span))
            }
            Selector::Text(numbers) => {
                let mut texts = Vec::from_iter(numbers.keys().cloned());
                texts.sort_by_key(|text| numbers[text]);
                (false, self.text_number(self.erased(value), &texts))
            }
            Selector::Invalid => (true, self.invalid(span).expr),
        };
        (Switch { label, selector, cases }, is_covered)
    }

    fn selector(&mut self, value: &Value) -> Selector {
        let ty = self.upper_bound(&value.ty);
        match (self.unboxed(&ty), ty.class()) {
            (Some(scalar), _) if super::convert::widens(scalar, Scalar::Int) => {
                Selector::Integer(Ty::Scalar(scalar))
            }
            (_, Some(class)) if class == self.string => Selector::Text(FxHashMap::default()),
            (_, Some(class)) if self.classes[class].is_enum() => Selector::Enum(class),
            _ if ty == Ty::Error => Selector::Invalid,
            _ => {
                self.report(value.expr.span, Problem::BadSelector { found: self.show(&ty) });
                Selector::Invalid
            }
        }
    }

    fn case_value(&mut self, label: &'a ast::Expr, selector: &mut Selector) -> Option<i32> {
        let ty = match selector {
            Selector::Integer(ty) => ty.clone(),
            Selector::Text(_) => self.string_type(),
            Selector::Enum(class) => return self.ordinal(*class, label),
            Selector::Invalid => return None,
        };
        let errors = self.diagnostics.len();
        match (emit::constant_of(&self.expect(label, &ty)), selector) {
            (Some(Constant::Scalar(value)), _) => Some(value.bits() as i32),
            (Some(Constant::Text(text)), Selector::Text(texts)) => {
                let next = texts.len() as i32;
                Some(*texts.entry(text).or_insert(next))
            }
            _ if self.diagnostics.len() > errors => None,
            _ => {
                self.report(label.span, Problem::NotConstant {});
                None
            }
        }
    }

    fn ordinal(&mut self, class: ClassId, label: &ast::Expr) -> Option<i32> {
        let names = self.classes[class].constants().iter().map(|constant| &constant.name.text);
        let Form::Name(name) = &label.kind else {
            let remedy = "write the constant's name alone, without its enum's";
            self.report(label.span, Problem::Misplaced { what: "this label", remedy });
            return None;
        };
        self.probe_constant(class, name);
        let ordinal = self.classes[class].ordinals.get(&*name.text).copied();
        if ordinal.is_none() {
            let remedy = (self.may_guess().then(|| did_you_mean(&name.text, names.cloned())))
                .flatten()
                .unwrap_or_else(|| "add it to the enum".to_owned());
            let (owner, name) = (self.class_name(class), name.text.clone());
            self.report(
                label.span,
                Problem::UnknownMember { owner, what: "constant", name, remedy },
            );
        }
        ordinal.map(|ordinal| ordinal as i32)
    }

    fn case_body(&mut self, body: &'a CaseBody) -> Vec<Stmt> {
        self.frame.is_reachable = true;
        let at = self.frame.targets.len() - 1;
        let is_statement = matches!(self.frame.targets[at].kind, TargetKind::Switch);
        let mut stmts = Vec::new();
        let span = match body {
            CaseBody::Stmts(own) => {
                self.statements(own, &mut stmts);
                return stmts;
            }
            CaseBody::ArrowExpr(expr) => {
                if is_statement {
                    self.effect(expr, &mut stmts)
                } else {
                    self.yield_value(expr, &mut stmts)
                }
                expr.span
            }
            CaseBody::ArrowStmt(stmt) => {
                self.statement(stmt, &mut stmts);
                stmt.span
            }
        };
        match (std::mem::take(&mut self.frame.is_reachable), is_statement) {
            (true, true) => self.break_statement(None, span, &mut stmts),
            (true, false) => self.report(span, Problem::MissingYield {}),
            (false, _) => {}
        }
        stmts
    }

    /// The place of `text` among `texts`, or -1.
    fn text_number(&mut self, text: Expr, texts: &[Rc<[u16]>]) -> Expr {
        let (span, mut stmts, mut tests) = (text.span, Vec::new(), Vec::new());
        let text = self.keep_non_null(text, &mut stmts);
        let (number, found) =
            (self.frame.add_local("", emit::INT, span), self.frame.labels.push(()));
        stmts.push(emit::stmt(StmtKind::Declare(number, Some(emit::int(-1, span))), span));
        for (index, known) in (0..).zip(texts) {
            let args = vec![text.clone(), self.text(known.iter().copied(), span)];
            let then = vec![
                emit::assign(Place::Local(number), emit::int(index, span)),
                emit::stmt(StmtKind::Break(found), span),
            ];
            tests.push(emit::when(
                self.library_call("java.lang.String", "equals", args, span),
                then,
            ));
        }
        stmts.push(emit::stmt(StmtKind::Block(Some(found), tests), span));
        emit::sequence(stmts, self.frame.get(number, span))
    }
}
