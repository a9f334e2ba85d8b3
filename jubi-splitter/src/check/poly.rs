//! Expressions whose type depends on their context (JLS 15.2), and the conditional operator.
//!
//! Such an expression is checked in steps, and each part of it only once:
//! 1. [`Checker::poly`] checks what it can, and picks the method of each call.
//! 2. [`Checker::fits`] is asked about each type that the context might want, which bounds unknowns.
//! 3. [`Checker::settle`] checks lambdas, whose parameter types are clear by now.
//! 4. [`Checker::complete`] solves the remaining unknowns and emits the code.

use jubi_ir::{Scalar, Span};

use super::calls::Invocation;
use super::convert::{Boxing, constant_fits};
use super::expr::Value;
use super::infer::is_proper;
use super::operators::promote;
use super::switch::OpenSwitch;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast;
use crate::typed::Expr;

pub enum Poly<'a> {
    Value(Value),
    /// A call or `new` with unknowns in its type.
    Call(Box<Invocation<'a>>),
    /// A lambda or a method reference, or a `switch` whose results need a context.
    Function(&'a ast::Expr),
    /// A conditional whose arms are not both numbers or both booleans.
    Choice(Expr, Box<[Poly<'a>; 2]>, Span),
    /// A `switch` that is an argument: each of its results must suit the parameter by itself.
    Switch(Box<OpenSwitch>),
}

impl Poly<'_> {
    pub fn has_error(&self) -> bool {
        match self {
            Poly::Value(value) => value.ty.has_error(),
            Poly::Switch(open) => open.results().any(|result| result.ty.has_error()),
            Poly::Call(_) | Poly::Function(_) | Poly::Choice(..) => false,
        }
    }
}

impl<'a> Checker<'a> {
    /// Takes the remaining steps. The caller must still convert the value to `target`.
    pub(super) fn conclude(&mut self, poly: Poly<'a>, target: Option<&Ty>) -> Value {
        if let Poly::Value(value) = poly {
            return value;
        }
        if let Some(target) = target {
            self.attempt(|this| this.fits(&poly, target, Boxing::Allowed));
        }
        let poly = self.settle(poly, target);
        self.complete(poly, target)
    }

    pub(super) fn fits(&mut self, poly: &Poly<'a>, target: &Ty, boxing: Boxing) -> bool {
        match poly {
            Poly::Value(value) => self.value_converts(value, target, boxing),
            Poly::Call(call) => self.converts(&call.captured_result, target, boxing),
            Poly::Function(function) => self.might_implement(function, target),
            Poly::Choice(_, arms, _) => arms.iter().all(|arm| self.fits(arm, target, boxing)),
            Poly::Switch(open) => {
                open.results().all(|result| self.value_converts(result, target, boxing))
            }
        }
    }

    pub(super) fn settle(&mut self, poly: Poly<'a>, target: Option<&Ty>) -> Poly<'a> {
        match poly {
            Poly::Value(_) | Poly::Switch(_) => poly,
            Poly::Function(function) => Poly::Value(self.function(function, target)),
            Poly::Choice(test, arms, span) => {
                Poly::Choice(test, arms.map(|arm| self.settle(arm, target)).into(), span)
            }
            Poly::Call(mut call) => {
                let args = std::mem::take(&mut call.args).into_iter().zip(&call.selection.params);
                call.args = args.map(|(arg, param)| self.settle(arg, Some(param))).collect();
                Poly::Call(call)
            }
        }
    }

    pub(super) fn complete(&mut self, poly: Poly<'a>, target: Option<&Ty>) -> Value {
        match poly {
            Poly::Value(value) => value,
            Poly::Function(function) => self.function(function, target),
            Poly::Call(call) => self.complete_call(*call),
            Poly::Choice(test, arms, span) => {
                let arms = arms.map(|arm| {
                    let arm = self.complete(arm, target);
                    self.non_void(arm)
                });
                let ty = self.solved(target).unwrap_or_else(|| self.common_type(&arms));
                self.choose(test, arms, ty, span)
            }
            Poly::Switch(open) => {
                let wanted = self.solved(target);
                self.close_switch(*open, wanted)
            }
        }
    }

    fn solved(&mut self, target: Option<&Ty>) -> Option<Ty> {
        target.map(|target| self.unknowns.fill(target)).filter(is_proper)
    }

    /// JLS 15.25.
    pub(super) fn choice(
        &mut self,
        test: &'a ast::Expr,
        arms: [&'a ast::Expr; 2],
        span: Span,
    ) -> Poly<'a> {
        let condition = self.condition(test);
        let then = self.assuming(test, true, |this| this.poly(arms[0]));
        let otherwise = self.assuming(test, false, |this| this.poly(arms[1]));
        match [then, otherwise] {
            [Poly::Value(a), Poly::Value(b)] if self.stands_alone(&a.ty, &b.ty) => {
                let arms = [a, b];
                let ty = self.common_type(&arms);
                Poly::Value(self.choose(condition, arms, ty, span))
            }
            arms => Poly::Choice(condition, arms.into(), span),
        }
    }

    fn stands_alone(&self, a: &Ty, b: &Ty) -> bool {
        match (self.unboxed(a), self.unboxed(b)) {
            (Some(a), Some(b)) => promote(a, b).is_some(),
            (Some(_), None) => *b == Ty::Null,
            (None, Some(_)) => *a == Ty::Null,
            (None, None) => *a == Ty::Error || *b == Ty::Error,
        }
    }

    fn choose(&mut self, test: Expr, arms: [Value; 2], ty: Ty, span: Span) -> Value {
        let [then, otherwise] = arms.map(|arm| self.coerce(arm, &ty));
        Value { expr: emit::conditional(test, then, otherwise, self.erase(&ty), span), ty }
    }

    /// The type of a conditional or a `switch` that has these results and no context.
    pub(super) fn common_type(&mut self, results: &[Value]) -> Ty {
        let Some(first) = results.first().filter(|_| results.iter().all(|it| it.ty != Ty::Error))
        else {
            return Ty::Error;
        };
        if results.iter().all(|result| result.ty == first.ty) {
            return first.ty.clone();
        }
        if let Some(scalar) = self.common_scalar(results) {
            return Ty::Scalar(scalar);
        }
        results.iter().fold(Ty::Null, |common, result| {
            let boxed = self.boxed(&result.ty, result.expr.span);
            self.least_upper_bound(&common, &boxed)
        })
    }

    /// JLS 5.6: a narrow type survives if the other results are constants that it can hold.
    fn common_scalar(&self, results: &[Value]) -> Option<Scalar> {
        let scalars: Vec<_> =
            results.iter().map(|it| self.unboxed(&it.ty)).collect::<Option<_>>()?;
        let holds_all = |narrow: &Scalar| {
            results.iter().zip(&scalars).all(|(result, &own)| {
                super::convert::widens(own, *narrow)
                    || own == Scalar::Int && constant_fits(result, *narrow)
            })
        };
        let narrow = [Scalar::Byte, Scalar::Short, Scalar::Char].into_iter();
        let narrow = narrow.filter(|it| scalars.contains(it)).find(holds_all);
        narrow.or_else(|| scalars.iter().try_fold(scalars[0], |a, &b| promote(a, b)))
    }

    /// The type as a diagnostic about arguments spells it.
    pub(super) fn show_poly(&self, poly: &Poly<'a>) -> String {
        match poly {
            Poly::Value(value) => self.show(&value.ty),
            Poly::Call(call) => self.show(&call.selection.result),
            Poly::Function(_) => "lambda".to_owned(),
            Poly::Choice(_, arms, _) => arms.each_ref().map(|arm| self.show_poly(arm)).join(" or "),
            Poly::Switch(open) => {
                open.results().map(|result| self.show(&result.ty)).collect::<Vec<_>>().join(" or ")
            }
        }
    }
}
