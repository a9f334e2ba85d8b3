//! Overloads that differ in what a lambda returns (JLS 15.12.2.2, 15.12.2.5).
//!
//! A lambda's body is checked after its method is chosen. Where several methods fit its shape, it is
//! first rehearsed: checked to learn the types that it returns, and then forgotten.

use super::Checker;
use super::convert::Boxing;
use super::infer::is_proper;
use super::lambda::{Descriptor, returns_value};
use super::poly::Poly;
use super::ty::Ty;
use crate::syntax::ast::{self, ExprKind as Form, LambdaBody, TypeKind};

impl<'a> Checker<'a> {
    /// Whether what the function returns suits the interface.
    pub(super) fn returns_suitably(&mut self, function: &'a ast::Expr, target: &Ty) -> bool {
        let Some(descriptor) = self.descriptor(target) else { return true };
        let wanted = descriptor.function.result.clone();
        match (&function.kind, wanted == Ty::Void) {
            (Form::Lambda { body: LambdaBody::Expr(expr), .. }, true) => expr.can_be_statement(),
            (Form::Lambda { body: LambdaBody::Block(block), .. }, true) => {
                !block.stmts.iter().any(returns_value)
            }
            (_, true) => true,
            (_, false) => self.rehearse(function, descriptor).iter().all(|ty| {
                *ty != Ty::Void && self.suppose(|this| this.converts(ty, &wanted, Boxing::Allowed))
            }),
        }
    }

    /// Whether the function is a better fit for interface `a` than for `b`: a value is better kept
    /// than dropped, left unboxed or boxed as it is, and given the narrower type.
    pub(super) fn suits_better(&mut self, function: &'a ast::Expr, a: &Ty, b: &Ty) -> bool {
        let (Some(a), Some(b)) = (self.descriptor(a), self.descriptor(b)) else { return false };
        let (first, second) = (a.function.result.clone(), b.function.result);
        let is_scalar = |ty: &Ty| matches!(ty, Ty::Scalar(_));
        if !self.knows_parameters(function) || first == Ty::Void || second == Ty::Void {
            return self.knows_parameters(function) && second == Ty::Void;
        }
        if is_scalar(&first) == is_scalar(&second) {
            return self.attempt(|this| this.converts(&first, &second, Boxing::Forbidden));
        }
        self.rehearse(function, a).iter().all(|ty| is_scalar(ty) == is_scalar(&first))
    }

    fn knows_parameters(&self, function: &ast::Expr) -> bool {
        match &function.kind {
            Form::Lambda { params, .. } => {
                params.iter().all(|it| !matches!(it.ty.kind, TypeKind::Var))
            }
            kind => matches!(kind, Form::MethodRef { .. }),
        }
    }

    /// The types that it returns, as far as they can be told without a context.
    fn rehearse(&mut self, function: &'a ast::Expr, mut descriptor: Descriptor) -> Vec<Ty> {
        if !self.knows_parameters(function) {
            return Vec::new();
        }
        let (errors, was_flawed) = (self.diagnostics.len(), self.frame.is_flawed);
        let params: Vec<_> = match &function.kind {
            Form::Lambda { params, .. } => {
                params.iter().map(|it| self.local_type(&it.ty)).collect()
            }
            _ => descriptor.function.params.iter().map(|it| self.unknowns.fill(it)).collect(),
        };
        let key = (function.span, params.clone());
        if params.iter().all(is_proper) && !self.rehearsed.contains_key(&key) {
            (descriptor.function.params, descriptor.function.throws) = (params, Vec::new());
            descriptor.rehearsal = Some(key.clone());
            self.implement(function, descriptor);
        }
        self.diagnostics.truncate(errors);
        self.frame.is_flawed = was_flawed;
        self.rehearsed.get(&key).cloned().unwrap_or_default()
    }

    /// Takes the place of a `return` in a rehearsal.
    pub(super) fn note_returned(&mut self, poly: Poly<'a>) {
        let ty = match poly {
            Poly::Value(value) => value.ty,
            Poly::Call(_) | Poly::Function(_) | Poly::Choice(..) | Poly::Switch(_) => Ty::Error,
        };
        self.frame.returned.iter_mut().for_each(|returned| returned.push(ty.clone()));
    }
}
