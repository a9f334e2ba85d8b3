//! Lambdas (JLS 15.27). Each becomes a local class with one method, whose `this` no name reaches.

use jubi_ir::Span;

use super::expr::Value;
use super::frame::Frame;
use super::infer::is_proper;
use super::members::Source;
use super::overload::Selection;
use super::poly::Poly;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{
    self, Bound, CaseBody, ExprKind as Form, LambdaBody, StmtKind as Statement, TypeKind,
};
use crate::typed::{MethodId, Stmt, StmtKind};

/// A functional interface, without wildcards, and the method that implements it.
pub struct Descriptor {
    pub interface: Ty,
    pub function: Selection,
    /// Where a rehearsal leaves the types that the function returns.
    pub rehearsal: Option<(Span, Vec<Ty>)>,
}

pub fn is_function(expr: &ast::Expr) -> bool {
    matches!(expr.kind, Form::Lambda { .. } | Form::MethodRef { .. })
}

pub fn returns_value(stmt: &ast::Stmt) -> bool {
    let any = |stmts: &[ast::Stmt]| stmts.iter().any(returns_value);
    match &stmt.kind {
        Statement::Return(value) => value.is_some(),
        Statement::Block(body) | Statement::Synchronized { body, .. } => any(&body.stmts),
        Statement::If { then, otherwise, .. } => {
            returns_value(then) || otherwise.as_deref().is_some_and(returns_value)
        }
        Statement::While { body, .. }
        | Statement::DoWhile { body, .. }
        | Statement::Labeled { body, .. } => returns_value(body),
        Statement::For(repeat) => returns_value(&repeat.body),
        Statement::ForEach(each) => returns_value(&each.body),
        Statement::Switch(switch) => switch.cases.iter().any(|case| match &case.body {
            CaseBody::Stmts(stmts) => any(stmts),
            CaseBody::ArrowStmt(stmt) => returns_value(stmt),
            CaseBody::ArrowExpr(_) => false,
        }),
        Statement::Try { body, catches, .. } => {
            any(&body.stmts) || catches.iter().any(|catch| any(&catch.body.stmts))
        }
        _ => false,
    }
}

impl<'a> Checker<'a> {
    /// JLS 9.9.
    pub(super) fn descriptor(&mut self, target: &Ty) -> Option<Descriptor> {
        let Ty::Class(class, args) = target else { return None };
        let method = self.functional_method(*class)?;
        let ground =
            args.iter().zip(&self.classes[*class].type_params).map(|(arg, &param)| match arg {
                Ty::Wildcard(Bound::Extends, upper) if **upper == self.object_type() => {
                    self.raw(&Ty::Var(param))
                }
                Ty::Wildcard(_, bound) => (**bound).clone(),
                _ => arg.clone(),
            });
        let interface = Ty::Class(*class, ground.collect());
        Some(Descriptor {
            function: self.seen_from(method, &interface, |_, _| {}),
            interface,
            rehearsal: None,
        })
    }

    /// JLS 15.12.2.1: judges by the shape alone.
    pub(super) fn might_implement(&mut self, function: &'a ast::Expr, target: &Ty) -> bool {
        if let Form::Switch(switch) = &function.kind {
            let mut lambdas = switch.arrow_results().filter(|it| is_function(it));
            return !matches!(target, Ty::Scalar(_))
                && lambdas.all(|it| self.might_implement(it, target));
        }
        match (self.descriptor(target), &function.kind) {
            (None, _) => matches!(target, Ty::Unknown(_) | Ty::Error),
            (Some(it), Form::Lambda { params, .. }) => it.function.params.len() == params.len(),
            (Some(it), Form::MethodRef { target, name }) => {
                self.might_take(target, name, it.function.params.len())
            }
            (Some(_), _) => false,
        }
    }

    /// Checks a lambda or a method reference.
    pub(super) fn function(&mut self, function: &'a ast::Expr, target: Option<&Ty>) -> Value {
        let span = function.span;
        let target =
            target.map(|it| if let Ty::Unknown(_) = it { self.solve(it) } else { it.clone() });
        if let Form::Switch(switch) = &function.kind {
            let target = target.map(|it| self.solve(&it));
            return self.switch_value(switch, target.as_ref(), span);
        }
        let Some(descriptor) = target.as_ref().and_then(|target| self.descriptor(target)) else {
            return match target {
                Some(Ty::Error) => self.invalid(span),
                Some(target) => self.fail(span, Problem::NotFunctional { ty: self.show(&target) }),
                None => self.fail(span, Problem::UntypedFunction {}),
            };
        };
        self.implement(function, descriptor)
    }

    pub(super) fn implement(&mut self, function: &'a ast::Expr, descriptor: Descriptor) -> Value {
        let span = function.span;
        match &function.kind {
            Form::Lambda { params, body } => self.lambda(params, body, descriptor, span),
            Form::MethodRef { target, name } => {
                self.method_reference(target, name, descriptor, span)
            }
            _ => self.invalid(span),
        }
    }

    fn lambda(
        &mut self,
        params: &'a [ast::Param],
        body: &'a LambdaBody,
        descriptor: Descriptor,
        span: Span,
    ) -> Value {
        let method = self.show_method(descriptor.function.method);
        if params.len() != descriptor.function.params.len() {
            return self.fail(span, Problem::LambdaParams { method });
        }
        for (param, wanted) in params.iter().zip(&descriptor.function.params) {
            if !matches!(param.ty.kind, TypeKind::Var) {
                let written = self.local_type(&param.ty);
                if !self.is_same(&written, wanted) {
                    return self.fail(param.span, Problem::LambdaParams { method });
                }
            }
        }
        self.closure(descriptor, span, |this, args, out| {
            for (param, arg) in params.iter().zip(args) {
                let variable = this.declare_variable(&param.name, arg.ty.clone(), &param.modifiers);
                let declare =
                    StmtKind::Declare(this.variables[variable].local, Some(this.erased(arg)));
                out.push(emit::stmt(declare, param.span));
            }
            match body {
                LambdaBody::Block(block) => this.method_block(block, &block.stmts, out),
                LambdaBody::Expr(expr) if this.frame.result != Ty::Void => {
                    this.return_value(expr, out)
                }
                LambdaBody::Expr(expr) if expr.can_be_statement() => this.effect(expr, out),
                LambdaBody::Expr(expr) => this.refuse_result(expr),
            }
        })
    }

    /// Makes the class, has `body` check its method from the arguments, and creates an instance.
    pub(super) fn closure(
        &mut self,
        Descriptor { interface, function, rehearsal }: Descriptor,
        span: Span,
        body: impl FnOnce(&mut Self, Vec<Value>, &mut Vec<Stmt>),
    ) -> Value {
        let params: Vec<_> = function.params.iter().map(|param| self.solve(param)).collect();
        let class = self.unnamed_class("$Lambda", self.raw(&interface), &[], span)[0];
        let erased = &self.program.methods[function.method];
        let (name, mut info) = (
            erased.name.clone(),
            self.implicit_method(class, Source::Lambda, Ty::from(&erased.result)),
        );
        (info.params, info.throws) =
            (erased.params.iter().map(Ty::from).collect(), function.throws);
        let method = self.add_method(class, &name, false, info);
        self.classes[class].methods.insert(name, [method].into());
        let (code, _) = self.in_frame(Frame::new(class, self.frame.scope.clone()), |this| {
            let args = this.unnamed_params(method).into_iter().zip(params);
            let args = args.map(|(expr, ty)| Value { expr, ty }).collect();
            this.frame.result = this.unknowns.fill(&function.result);
            let mut stmts = Vec::new();
            this.frame.returned = rehearsal.is_some().then(Vec::new);
            body(this, args, &mut stmts);
            if let Some((key, mut returned)) = rehearsal.zip(this.frame.returned.take()) {
                returned
                    .extend((returned.is_empty() && this.frame.is_reachable).then_some(Ty::Void));
                this.rehearsed.insert(key, returned);
                (stmts, this.frame.is_flawed) = (Vec::new(), true);
            }
            this.infer_thrown(method);
            this.finish_body(method, stmts, &[])
        });
        self.bodies.insert(method, Some(code));
        // As in Java, it holds `this` only if it uses it, so that copying it copies no more.
        let info = &mut self.classes[class];
        info.outer = info.outer.filter(|_| info.uses_outer.get());
        let mut stmts = Vec::new();
        let object = self.allocate(class, span, &mut stmts);
        self.enclose(&object, class, None, &mut stmts);
        Value { expr: emit::sequence(stmts, object), ty: interface }
    }

    /// JLS 18.2.5: the checked exceptions of a body bound an unknown that its interface throws.
    fn infer_thrown(&mut self, method: MethodId) {
        let (known, unknown): (Vec<_>, Vec<_>) = self.methods[method]
            .throws
            .iter()
            .map(|it| self.unknowns.fill(it))
            .partition(is_proper);
        if let Some(unknown) = unknown.first() {
            let mut thrown = std::mem::take(&mut self.frame.thrown);
            thrown.retain(|&(class, _)| {
                self.is_declared(class, &known)
                    || !self.attempt(|this| this.is_subtype(&Ty::plain(class), unknown))
            });
            self.frame.thrown = thrown;
        }
        self.methods[method].throws = known;
    }

    /// Ends a closure with a call's result, or without it if the interface wants none.
    pub(super) fn return_poly(&mut self, poly: Poly<'a>, out: &mut Vec<Stmt>) {
        if self.frame.returned.is_some() {
            return self.note_returned(poly);
        }
        let result = self.frame.result.clone();
        if result == Ty::Void {
            return out.push(emit::evaluate(self.conclude(poly, None).expr));
        }
        let value = self.conclude(poly, Some(&result));
        let value = self.coerce(value, &result);
        self.emit_return(value, out);
    }
}
