//! Method calls (JLS 15.12): finding the candidates, and emitting the call.

use jubi_ir::Span;

use super::create::Creation;
use super::expr::Value;
use super::infer::is_proper;
use super::members::{Access, Via};
use super::names::Meaning;
use super::overload::{Request, Selection};
use super::poly::Poly;
use super::problem::Problem;
use super::ty::Ty;
use super::type_names::Prefix;
use super::{Checker, emit};
use crate::syntax::ast::{self, Ident};
use crate::typed::{ClassId, Dispatch, Expr, ExprKind, MethodId, MethodKind, Type};

/// A call whose method is chosen, and whose arguments may still wait on inference.
pub struct Invocation<'a> {
    callee: Callee<'a>,
    pub selection: Selection,
    pub captured_result: Ty,
    pub args: Vec<Poly<'a>>,
    /// How many calls are nested in it whose unknowns are inferred with its own.
    depth: usize,
    span: Span,
}

/// Inference is cubic in the number of unknowns that bound each other, so it starts afresh here.
const MAX_NESTED_INFERENCE: usize = 12;

pub enum Callee<'a> {
    /// Before a static method, a receiver is evaluated and dropped.
    Method(Option<Expr>, Dispatch),
    Constructor(Creation<'a>),
}

/// What a method is called on.
pub enum Receiver {
    Object(Value),
    Super(Value),
    Class(Ty),
    /// The enclosing class that has a method of the name, and whether its instance is out of reach.
    Around(ClassId, bool),
}

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, call: &'a ast::Call, span: Span) -> Poly<'a> {
        let receiver = match &call.target {
            Some(target) => self.receiver(target),
            None => self.implicit_receiver(&call.name),
        };
        let scope = self.frame.scope.clone();
        let type_args: Vec<_> =
            call.type_args.iter().map(|it| self.reference_type(it, &scope)).collect();
        let args = self.arguments(&call.args);
        self.invoke(receiver, &call.name, &type_args, args, span)
    }

    pub(super) fn arguments(&mut self, args: &'a [ast::Expr]) -> Vec<Poly<'a>> {
        args.iter().map(|arg| self.argument(arg)).collect()
    }

    pub(super) fn receiver(&mut self, target: &'a ast::Expr) -> Receiver {
        match self.meaning(target) {
            Meaning::Prefix(Prefix::Type(ty)) => Receiver::Class(ty),
            Meaning::Super(this) => Receiver::Super(this),
            meaning => Receiver::Object(self.read(meaning, target.span)),
        }
    }

    fn implicit_receiver(&mut self, name: &Ident) -> Receiver {
        self.offer(name, Self::names_in_scope);
        let around: Vec<_> = self.frame.scope.classes().collect();
        for &(class, is_static) in &around {
            if !self.member_methods(class, &name.text).is_empty() {
                return Receiver::Around(class, is_static);
            }
        }
        for class in self.static_imports(&name.text) {
            if !self.member_methods(class, &name.text).is_empty() {
                return Receiver::Class(Ty::plain(class));
            }
        }
        // One that is not inherited makes a better diagnostic than none.
        for &(class, _) in &around {
            if let Some(&hidden) = self.methods_along(class, &name.text, |_, _| true).first() {
                let (shown, access) = (self.show_method(hidden), self.methods[hidden].access);
                if access != Access::Public {
                    self.report(name.span, Problem::Inaccessible { name: shown, access });
                    return Receiver::Class(Ty::Error);
                }
            }
        }
        self.unknown_in_scope("method", name);
        Receiver::Class(Ty::Error)
    }

    pub(super) fn methods_of(&mut self, site: &Ty, name: &str) -> Vec<MethodId> {
        let classes = self.classes_of(site);
        let methods: Vec<_> =
            classes.iter().flat_map(|&it| self.member_methods(it, name)).collect();
        match classes.first() {
            Some(&class) if methods.is_empty() => self
                .methods_along(class, name, |this, it| this.methods[it].access != Access::Public),
            _ => methods,
        }
    }

    pub(super) fn invoke(
        &mut self,
        receiver: Receiver,
        name: &Ident,
        type_args: &[Ty],
        args: Vec<Poly<'a>>,
        span: Span,
    ) -> Poly<'a> {
        let site = match &receiver {
            Receiver::Object(array)
                if name.text == "clone" && args.is_empty() && matches!(array.ty, Ty::Array(_)) =>
            {
                return Poly::Value(self.clone_array(array.clone(), span));
            }
            Receiver::Object(value) | Receiver::Super(value) => value.ty.clone(),
            Receiver::Class(ty) => ty.clone(),
            Receiver::Around(class, _) => self.this_type(*class),
        };
        let via = if let Receiver::Object(_) = receiver { Via::Object(&site) } else { Via::Class };
        self.offer(name, |it| it.names_after(&site, via, !matches!(receiver, Receiver::Class(_))));
        let candidates = self.methods_of(&site, &name.text);
        if candidates.is_empty() {
            self.unknown_member("method", &site, name);
            return Poly::Value(self.invalid(span));
        }
        let request = Request { site: &site, via, type_args, args: &args, span: name.span };
        let mut selected = self.select(&candidates, &request);
        // JLS 4.3.2.
        if let Some(Selection { method, result: Ty::Class(_, arguments), .. }) = &mut selected
            && name.text == "getClass"
            && self.owner(*method) == self.object
        {
            *arguments = [Ty::Wildcard(ast::Bound::Extends, self.raw(&site).into())].into();
        }
        match selected.and_then(|it| Some((self.callee(receiver, it.method, name)?, it))) {
            Some((callee, selection)) => self.invocation(callee, selection, args, span),
            None => Poly::Value(self.invalid(span)),
        }
    }

    fn callee(&mut self, receiver: Receiver, method: MethodId, name: &Ident) -> Option<Callee<'a>> {
        let (erased, dispatch) = (&self.program.methods[method], self.dispatch(method));
        let problem = match receiver {
            Receiver::Object(value) => return Some(Callee::Method(Some(value.expr), dispatch)),
            _ if erased.is_static => return Some(Callee::Method(None, dispatch)),
            Receiver::Around(class, is_static) => {
                let this = self.instance_for((class, is_static), &name.text, name.span)?;
                return Some(Callee::Method(Some(this), dispatch));
            }
            Receiver::Super(_) if erased.kind == MethodKind::Abstract => {
                Problem::AbstractCall { method: self.show_method(method) }
            }
            Receiver::Super(this) => {
                return Some(Callee::Method(Some(this.expr), Dispatch::Direct));
            }
            Receiver::Class(_) => Problem::StaticContext { name: name.text.clone() },
        };
        self.report(name.span, problem);
        None
    }

    fn dispatch(&self, method: MethodId) -> Dispatch {
        let (erased, info) = (&self.program.methods[method], &self.methods[method]);
        let is_fixed =
            info.is_final || info.access == Access::Private || self.classes[erased.owner].is_final;
        let is_bound = erased.is_static || erased.name == "<init>" || is_fixed;
        if is_bound && erased.kind != MethodKind::Abstract {
            Dispatch::Direct
        } else {
            Dispatch::Virtual
        }
    }

    /// Completes the call at once, unless its context may have a say in its type.
    pub(super) fn invocation(
        &mut self,
        callee: Callee<'a>,
        selection: Selection,
        args: Vec<Poly<'a>>,
        span: Span,
    ) -> Poly<'a> {
        if !is_proper(&selection.result) && args.iter().any(Poly::has_error) {
            return Poly::Value(self.invalid(span));
        }
        let nested =
            args.iter().map(|arg| if let Poly::Call(call) = arg { call.depth + 1 } else { 0 });
        let depth = nested.max().unwrap_or(0);
        let stands_alone = is_proper(&selection.result) || depth > MAX_NESTED_INFERENCE;
        let captured_result = self.capture(selection.result.clone());
        let call = Poly::Call(Box::new(Invocation {
            callee,
            selection,
            captured_result,
            args,
            depth,
            span,
        }));
        if stands_alone { Poly::Value(self.conclude(call, None)) } else { call }
    }

    pub(super) fn complete_call(&mut self, call: Invocation<'a>) -> Value {
        let Invocation { callee, selection, args, span, .. } = call;
        for thrown in &selection.throws {
            // JLS 18.4: an exception that nothing constrains is an unchecked one.
            if matches!(*thrown, Ty::Unknown(unknown) if self.unknowns.is_free(unknown)) {
                let unchecked = self.library_type("java.lang.RuntimeException", span);
                self.attempt(|this| this.is_same(thrown, &unchecked));
            }
        }
        let args = self.complete_arguments(args, &selection, span);
        for thrown in &selection.throws {
            let thrown = self.solve(thrown);
            self.may_throw(&thrown, span);
        }
        let ty = self.solve(&selection.result);
        let ty = self.expression_type(ty, span);
        let expr = match callee {
            Callee::Constructor(creation) => {
                return self.create(creation, ty, selection.method, args, span);
            }
            Callee::Method(Some(receiver), _)
                if self.program.methods[selection.method].is_static =>
            {
                let call = self.emit_call(selection.method, args, span);
                emit::sequence(vec![emit::evaluate(receiver)], call)
            }
            Callee::Method(receiver, dispatch) => {
                let args = receiver.into_iter().chain(args).collect();
                self.emit_dispatch(dispatch, selection.method, args, span)
            }
        };
        Value { expr, ty }
    }

    fn complete_arguments(
        &mut self,
        args: Vec<Poly<'a>>,
        selection: &Selection,
        span: Span,
    ) -> Vec<Expr> {
        let mut exprs = Vec::new();
        for (arg, param) in args.into_iter().zip(&selection.params) {
            let param = self.solve(param);
            let value = self.complete(arg, Some(&param));
            exprs.push(self.convert(value, &param));
        }
        if let Some(array) = &selection.gathered {
            let fixed = self.methods[selection.method].params.len() - 1;
            let array = self.solve(array);
            let kind = ExprKind::ArrayOf(exprs.split_off(fixed));
            exprs.push(Expr { kind, ty: self.erase(&array), span });
        }
        exprs
    }

    /// An instance method's first argument is its receiver.
    pub(super) fn emit_call(&self, method: MethodId, args: Vec<Expr>, span: Span) -> Expr {
        self.emit_dispatch(self.dispatch(method), method, args, span)
    }

    pub(super) fn emit_dispatch(
        &self,
        dispatch: Dispatch,
        method: MethodId,
        args: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let erased = &self.program.methods[method];
        let receiver = (!erased.is_static).then_some(Type::Class(erased.owner));
        let params = receiver.into_iter().chain(erased.params.iter().cloned());
        let args = args.into_iter().zip(params).map(|(arg, param)| self.cast(arg, param)).collect();
        Expr { kind: ExprKind::Call(dispatch, method, args), ty: erased.result.clone(), span }
    }

    /// A call that the language implies, of the overload that takes the arguments' types, or else
    /// the first that takes supertypes of them.
    pub(super) fn library_call(
        &mut self,
        class: &str,
        name: &str,
        args: Vec<Expr>,
        span: Span,
    ) -> Expr {
        let Some(owner) = self.library_class(class, span) else { return self.invalid(span).expr };
        let declared = self.methods_named(owner, name);
        let methods = if declared.is_empty() { self.member_methods(owner, name) } else { declared };
        let find = |accepts: &dyn Fn(&Type, &Type) -> bool| {
            methods.iter().copied().find(|&method| {
                let erased = &self.program.methods[method];
                let args = args.iter().skip(usize::from(!erased.is_static));
                args.len() == erased.params.len()
                    && args.zip(&erased.params).all(|(arg, param)| accepts(&arg.ty, param))
            })
        };
        match find(&Type::eq).or_else(|| find(&|arg, param| self.is_erased_subtype(arg, param))) {
            Some(method) => self.emit_call(method, args, span),
            None if self.frame.is_flawed => self.invalid(span).expr,
            None => self.fail(span, Problem::NotInLibrary { name: format!("{class}.{name}") }).expr,
        }
    }
}
