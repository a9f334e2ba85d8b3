//! Method references (JLS 15.13), as the lambdas that they abbreviate.

use jubi_ir::Span;

use super::calls::Receiver;
use super::convert::Boxing;
use super::create::Creation;
use super::expr::Value;
use super::lambda::Descriptor;
use super::members::Via;
use super::overload::Request;
use super::poly::Poly;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, Ident, MethodRefTarget};
use crate::typed::{Expr, ExprKind, StmtKind};

fn is_name(expr: &ast::Expr) -> bool {
    match &expr.kind {
        ast::ExprKind::Field { target, .. } => is_name(target),
        kind => matches!(kind, ast::ExprKind::Name(_) | ast::ExprKind::This(_)),
    }
}

impl<'a> Checker<'a> {
    pub(super) fn method_reference(
        &mut self,
        target: &'a MethodRefTarget,
        name: &Ident,
        descriptor: Descriptor,
        span: Span,
    ) -> Value {
        let receiver = match target {
            MethodRefTarget::Expr(expr) => self.receiver(expr),
            MethodRefTarget::Type(written) => Receiver::Class(self.local_type(written)),
        };
        if let Receiver::Class(ty) | Receiver::Object(Value { ty, .. }) = &receiver {
            self.offer(name, |this| this.usable_methods(ty));
        }
        let (mut stmts, is_super) = (Vec::new(), matches!(receiver, Receiver::Super(_)));
        let closure = match receiver {
            Receiver::Class(ty) => {
                self.constrain_by_sole_method(&ty, name, &descriptor.function.params);
                self.closure(descriptor, span, |this, args, out| {
                    let call = match name.text.as_str() {
                        "new" => this.referenced_creation(ty, args, span),
                        _ => this.referenced_call(ty, name, args, span),
                    };
                    this.return_poly(call, out);
                })
            }
            // The receiver is evaluated now, and captured.
            Receiver::Object(Value { expr, ty }) | Receiver::Super(Value { expr, ty }) => {
                let variable = self.add_variable("receiver", ty.clone(), span);
                let local = self.variables[variable].local;
                let expr = self.cast(expr, self.erase(&ty));
                stmts.push(emit::stmt(StmtKind::Declare(local, Some(expr)), span));
                stmts.push(emit::null_check(self.frame.get(local, span)));
                self.closure(descriptor, span, |this, args, out| {
                    let value = Value { expr: this.get_variable(variable, span), ty };
                    let receiver =
                        if is_super { Receiver::Super(value) } else { Receiver::Object(value) };
                    let args = args.into_iter().map(Poly::Value).collect();
                    let call = this.invoke(receiver, name, &[], args, span);
                    this.return_poly(call, out);
                })
            }
            Receiver::Around(..) => unreachable!("a written target is never implicit"),
        };
        Value { expr: emit::sequence(stmts, closure.expr), ..closure }
    }

    /// JLS 15.12.2.1: whether a method of this name could take so many arguments.
    pub(super) fn might_take(
        &mut self,
        target: &'a MethodRefTarget,
        name: &Ident,
        count: usize,
    ) -> bool {
        // Only a name can be looked at now and checked again later.
        let (site, is_unbound) = match target {
            MethodRefTarget::Expr(expr) if is_name(expr) => match self.receiver(expr) {
                Receiver::Class(ty) => (ty, true),
                Receiver::Object(value) | Receiver::Super(value) => (value.ty, false),
                Receiver::Around(..) => return true,
            },
            MethodRefTarget::Expr(_) | MethodRefTarget::Type(_) => return true,
        };
        let methods = self.methods_of(&site, &name.text);
        methods.is_empty()
            || methods.into_iter().any(|method| {
                let erased = &self.program.methods[method];
                self.methods[method].is_varargs
                    || erased.params.len() + usize::from(is_unbound && !erased.is_static) == count
            })
    }

    /// JLS 18.2.1: where the name is not overloaded, the method tells what the parameters are.
    fn constrain_by_sole_method(&mut self, ty: &Ty, name: &Ident, params: &[Ty]) {
        let [method] = self.methods_of(ty, &name.text)[..] else { return };
        let receiver = (!self.program.methods[method].is_static).then(|| ty.clone());
        let wanted = self.seen_from(method, ty, |_, _| {}).params;
        let wanted: Vec<_> = receiver.into_iter().chain(wanted).collect();
        if wanted.len() == params.len() && self.methods[method].type_params.is_empty() {
            for (param, wanted) in params.iter().zip(&wanted) {
                self.attempt(|this| this.converts(param, wanted, Boxing::Allowed));
            }
        }
    }

    /// `C::m` is a static method, or else an instance method of the first argument.
    fn referenced_call(&mut self, ty: Ty, name: &Ident, args: Vec<Value>, span: Span) -> Poly<'a> {
        let mut statics = self.methods_of(&ty, &name.text);
        statics.retain(|&method| self.program.methods[method].is_static);
        let first = args.first().cloned();
        let mut args: Vec<_> = args.into_iter().map(Poly::Value).collect();
        let request = Request { site: &ty, via: Via::Class, type_args: &[], args: &args, span };
        let is_static = self.has_applicable(&statics, &request);
        let receiver = match first {
            Some(first) if !is_static && self.is_subtype(&first.ty, &ty) => {
                args.remove(0);
                let own = ty.class().and_then(|class| self.as_super(&first.ty, class));
                Receiver::Object(Value { ty: self.capture(own.unwrap_or(ty)), ..first })
            }
            _ => Receiver::Class(ty),
        };
        self.invoke(receiver, name, &[], args, span)
    }

    fn referenced_creation(&mut self, ty: Ty, mut args: Vec<Value>, span: Span) -> Poly<'a> {
        let ty = match ty {
            Ty::Array(_) if args.len() == 1 => {
                let kind = ExprKind::NewArray(vec![self.coerce(args.remove(0), &Ty::INT)]);
                return Poly::Value(Value { expr: Expr { kind, ty: self.erase(&ty), span }, ty });
            }
            Ty::Array(_) => {
                let method = format!("{}::new(int)", self.show(&ty));
                return Poly::Value(self.fail(span, Problem::LambdaParams { method }));
            }
            Ty::Class(class, _) if self.is_raw(&ty) => self.with_unknowns(class, None),
            _ => ty,
        };
        self.construct(
            ty,
            Creation::default(),
            args.into_iter().map(Poly::Value).collect(),
            span,
            span,
        )
    }
}
