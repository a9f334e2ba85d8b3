//! Lambdas (JLS 15.27). Each becomes a local class with one method, whose `this` no name reaches.

use jubi_ir::Span;

use super::expr::Value;
use super::frame::Frame;
use super::members::Source;
use super::overload::Selection;
use super::poly::Poly;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{
    self, Bound, CaseBody, ExprKind as Form, LambdaBody, StmtKind as Statement, TypeKind,
};
use crate::typed::{Stmt, StmtKind};

/// A functional interface, without wildcards, and the method that implements it.
pub struct Descriptor {
    pub interface: Ty,
    pub function: Selection,
}

fn can_be_statement(expr: &ast::Expr) -> bool {
    matches!(expr.kind, Form::Call(_) | Form::New(_) | Form::Assign { .. } | Form::Step { .. })
}

fn returns_value(stmt: &ast::Stmt) -> bool {
    let any = |stmts: &[ast::Stmt]| stmts.iter().any(returns_value);
    match &stmt.kind {
        Statement::Return(value) => value.is_some(),
        Statement::Block(body) | Statement::Synchronized { body, .. } => any(&body.stmts),
        Statement::If { then, otherwise, .. } => {
            returns_value(then) || otherwise.as_deref().is_some_and(returns_value)
        }
        Statement::While { body, .. }
        | Statement::DoWhile { body, .. }
        | Statement::ForEach { body, .. }
        | Statement::Labeled { body, .. } => returns_value(body),
        Statement::For(repeat) => returns_value(&repeat.body),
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
    fn descriptor(&mut self, target: &Ty) -> Option<Descriptor> {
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
        Some(Descriptor { function: self.seen_from(method, &interface, |_, _| {}), interface })
    }

    /// JLS 15.12.2.1: judges by the shape alone.
    pub(super) fn might_implement(&mut self, function: &'a ast::Expr, target: &Ty) -> bool {
        match (self.descriptor(target), &function.kind) {
            (None, _) => matches!(target, Ty::Unknown(_) | Ty::Error),
            (Some(it), Form::Lambda { params, .. }) => it.function.params.len() == params.len(),
            (Some(it), Form::MethodRef { target, name }) => {
                self.might_take(target, name, it.function.params.len())
            }
            (Some(_), _) => false,
        }
    }

    /// Whether the function is a better fit for interface `a` than for `b`: one that yields a value
    /// goes where a value is wanted.
    pub(super) fn suits_better(&mut self, function: &ast::Expr, a: &Ty, b: &Ty) -> bool {
        let (Some(a), Some(b)) = (self.descriptor(a), self.descriptor(b)) else { return false };
        let yields = match &function.kind {
            Form::Lambda { body: LambdaBody::Block(block), .. } => {
                block.stmts.iter().any(returns_value)
            }
            Form::Lambda { body: LambdaBody::Expr(expr), .. } => !self.looks_void(expr),
            _ => true,
        };
        (a.function.result != Ty::Void) == yields && (b.function.result != Ty::Void) != yields
    }

    /// A lambda's body is checked once, after the choice of method, so this goes by the name of
    /// what it calls: every known method of that name returns nothing.
    fn looks_void(&self, expr: &ast::Expr) -> bool {
        let Form::Call(call) = &expr.kind else { return false };
        let named = self
            .classes
            .values()
            .filter_map(|class| class.method_syntax.get(call.name.text.as_str()));
        named.flatten().all(|method| {
            method.result.as_ref().is_some_and(|it| matches!(it.kind, TypeKind::Void))
        })
    }

    /// Checks a lambda or a method reference.
    pub(super) fn function(&mut self, function: &'a ast::Expr, target: Option<&Ty>) -> Value {
        let span = function.span;
        let target =
            target.map(|it| if let Ty::Unknown(_) = it { self.solve(it) } else { it.clone() });
        let Some(descriptor) = target.as_ref().and_then(|target| self.descriptor(target)) else {
            return match target {
                Some(Ty::Error) => self.invalid(span),
                Some(target) => self.fail(span, Problem::NotFunctional { ty: self.show(&target) }),
                None => self.fail(span, Problem::UntypedFunction {}),
            };
        };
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
                LambdaBody::Expr(expr) if can_be_statement(expr) => this.effect(expr, out),
                LambdaBody::Expr(expr) => this.report(expr.span, Problem::UnwantedResult {}),
            }
        })
    }

    /// Makes the class, has `body` check its method from the arguments, and creates an instance.
    pub(super) fn closure(
        &mut self,
        Descriptor { interface, function }: Descriptor,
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
            body(this, args, &mut stmts);
            this.finish_body(method, stmts, &[])
        });
        self.bodies.insert(method, Some(code));
        let mut stmts = Vec::new();
        let object = self.allocate(class, span, &mut stmts);
        self.enclose(&object, class, None, &mut stmts);
        Value { expr: emit::sequence(stmts, object), ty: interface }
    }

    /// Ends a closure with a call's result, or without it if the interface wants none.
    pub(super) fn return_poly(&mut self, poly: Poly<'a>, out: &mut Vec<Stmt>) {
        let result = self.frame.result.clone();
        if result == Ty::Void {
            return out.push(emit::evaluate(self.conclude(poly, None).expr));
        }
        let value = self.conclude(poly, Some(&result));
        let value = self.coerce(value, &result);
        self.emit_return(value, out);
    }
}
