//! Creating objects (JLS 15.9), and one constructor's call of another (JLS 8.8.7).
//!
//! An object's enclosing instance and captured variables are stored before its constructor runs,
//! by the code that creates it or by its subclass's constructor. So constructors have no hidden
//! parameters, and an anonymous class needs no constructor at all.

use jubi_ir::Span;

use super::calls::Callee;
use super::expr::Value;
use super::members::{Source, Via};
use super::overload::Request;
use super::poly::Poly;
use super::problem::Problem;
use super::scope::Entry;
use super::ty::Ty;
use super::type_names::Prefix;
use super::{Checker, emit};
use crate::syntax::ast::{self, TypeKind};
use crate::typed::{ClassId, Dispatch, Expr, ExprKind, MethodId, Place, Stmt, Type};

#[derive(Default)]
pub struct Creation<'a> {
    /// As written in `outer.new Inner()`.
    pub outer: Option<Expr>,
    /// Makes it an anonymous class.
    pub body: Option<&'a ast::ClassBody>,
    /// An enum constant's name and ordinal.
    pub identity: Option<[Expr; 2]>,
}

impl<'a> Checker<'a> {
    pub(super) fn creation(&mut self, new: &'a ast::New, span: Span) -> Poly<'a> {
        let outer = new.outer.as_ref().map(|outer| self.value(outer));
        let ty = self.created_type(&new.ty, outer.as_ref().map(|outer| outer.ty.clone()));
        let args = self.arguments(&new.args);
        let creation =
            Creation { outer: outer.map(|it| it.expr), body: new.body.as_ref(), identity: None };
        self.construct(ty, creation, args, new.ty.span, span)
    }

    /// With `<>` it has an unknown for each argument.
    fn created_type(&mut self, written: &ast::Type, outer: Option<Ty>) -> Ty {
        let TypeKind::Named(path) = &written.kind else { return self.local_type(written) };
        let scope = self.frame.scope.clone();
        let last = path.last().expect("a named type has a name");
        let is_diamond = last.args.as_ref().is_some_and(Vec::is_empty);
        if outer.is_none() && !is_diamond {
            return self.local_type(written);
        }
        let mut prefix = outer.as_ref().map(|outer| Prefix::Type(self.upper_bound(outer)));
        for segment in path {
            prefix = Some(self.extend_prefix(prefix, &segment.name, &scope));
        }
        match prefix {
            Some(Prefix::Type(Ty::Class(class, _)))
                if is_diamond && self.classes[class].arity > 0 =>
            {
                self.with_unknowns(class, outer)
            }
            Some(Prefix::Type(ty)) => {
                self.apply_arguments(ty, last.args.as_deref(), outer, written.span, &scope)
            }
            Some(Prefix::Package(name)) => self.unknown_class(name, written.span, &scope),
            None => Ty::Error,
        }
    }

    pub(super) fn with_unknowns(&mut self, class: ClassId, outer: Option<Ty>) -> Ty {
        let params = self.classes[class].type_params.clone();
        let (own, inherited) = params.split_at(self.classes[class].arity);
        let outer = self.outer_arguments(class, outer, &self.frame.scope);
        if outer.len() < inherited.len() {
            return Ty::plain(class);
        }
        let mut with = inherited.iter().copied().zip(outer).collect();
        self.add_unknowns(own, &mut with);
        self.this_type(class).substitute(&with)
    }

    /// `at` is where the type is named.
    pub(super) fn construct(
        &mut self,
        ty: Ty,
        creation: Creation<'a>,
        args: Vec<Poly<'a>>,
        at: Span,
        span: Span,
    ) -> Poly<'a> {
        if let Some(why) = self.creation_fault(&ty, &creation) {
            self.report(at, Problem::CannotCreate { name: self.show(&ty), why });
            return Poly::Value(self.invalid(span));
        }
        let Some(class) = ty.class() else { return Poly::Value(self.invalid(span)) };
        let constructors = self
            .methods_named(if self.is_interface(class) { self.object } else { class }, "<init>");
        let via = if creation.body.is_some() { Via::Subclass } else { Via::Object(&ty) };
        let request = Request { site: &ty, via, type_args: &[], args: &args, span: at };
        let Some(mut selection) = self.select(&constructors, &request) else {
            return Poly::Value(self.invalid(span));
        };
        selection.result = ty;
        self.invocation(Callee::Constructor(creation), selection, args, span)
    }

    fn creation_fault(&self, ty: &Ty, creation: &Creation<'a>) -> Option<&'static str> {
        let Some(class) = ty.class() else {
            return (*ty != Ty::Error).then_some("it is not a class");
        };
        match () {
            () if creation.identity.is_some() => None,
            () if self.classes[class].is_enum() => Some("it is an enum"),
            () if creation.outer.is_some() && self.classes[class].outer.is_none() => {
                Some("it is not an inner class, so takes no outer instance")
            }
            () if creation.body.is_some() => {
                self.supertype_fault(ty, self.is_interface(class), false)
            }
            () if self.is_interface(class) => Some("it is an interface"),
            () if self.program.classes[class].is_abstract => Some("it is abstract"),
            () => ty
                .arguments()
                .iter()
                .any(|arg| matches!(arg, Ty::Wildcard(..)))
                .then_some("it has a wildcard"),
        }
    }

    pub(super) fn create(
        &mut self,
        creation: Creation<'a>,
        ty: Ty,
        constructor: MethodId,
        args: Vec<Expr>,
        span: Span,
    ) -> Value {
        let anonymous = creation.body.map(|body| {
            let classes = self.unnamed_class(
                "",
                ty.clone(),
                &body.members,
                Span { end: body.span.start + 1, ..body.span },
            );
            self.check_classes(&classes);
            classes[0]
        });
        let (base, mut stmts) = (self.owner(constructor), Vec::new());
        let outer = creation.outer.map(|outer| self.keep_non_null(outer, &mut stmts));
        let object = self.allocate(anonymous.unwrap_or(base), span, &mut stmts);
        if let Some(anonymous) = anonymous {
            self.enclose(&object, anonymous, None, &mut stmts);
        }
        self.enclose(&object, base, outer, &mut stmts);
        if let Some([name, ordinal]) = creation.identity {
            let args = vec![object.clone(), name, ordinal];
            stmts.push(emit::evaluate(self.library_call("java.lang.Enum", "<init>", args, span)));
        }
        let args = std::iter::once(object.clone()).chain(args).collect();
        stmts.push(emit::evaluate(self.emit_call(constructor, args, span)));
        stmts.extend(anonymous.and_then(|class| self.run_initialisers(class, object.clone())));
        Value { expr: emit::sequence(stmts, object), ty: anonymous.map_or(ty, Ty::plain) }
    }

    pub(super) fn keep_non_null(&mut self, value: Expr, out: &mut Vec<Stmt>) -> Expr {
        let kept = self.frame.keep(value, out);
        out.push(emit::null_check(kept.clone()));
        kept
    }

    pub(super) fn allocate(&mut self, class: ClassId, span: Span, out: &mut Vec<Stmt>) -> Expr {
        self.frame.keep(Expr { kind: ExprKind::Allocate(class), ty: Type::Class(class), span }, out)
    }

    /// Stores in `object` what its class or superclass `class` takes from the code around it.
    pub(super) fn enclose(
        &mut self,
        object: &Expr,
        class: ClassId,
        outer: Option<Expr>,
        out: &mut Vec<Stmt>,
    ) {
        let span = object.span;
        let place = |field| Place::Field(object.clone().into(), field);
        if let Some(field) = self.classes[class].outer
            && let Some(outer) = outer.or_else(|| self.implicit_outer(class, span))
        {
            out.push(emit::assign(
                place(field),
                self.cast(outer, self.program.fields[field].ty.clone()),
            ));
        }
        if !self.classes[class].is_open {
            for (variable, field) in self.classes[class].captures.clone() {
                out.push(emit::assign(place(field), self.get_variable(variable, span)));
            }
        } else if let Some(creator) = self.instance(class, span) {
            let mut info = self.implicit_method(class, Source::CopyCaptures, Ty::Void);
            (info.params, info.is_final) = (vec![Ty::plain(class)], true);
            let copy = self.add_method(class, "<init>", false, info);
            out.push(emit::evaluate(self.emit_call(copy, vec![object.clone(), creator], span)));
        }
    }

    pub(super) fn copy_captures(&mut self, method: MethodId, out: &mut Vec<Stmt>) {
        let creator = self.unnamed_params(method).remove(0);
        for &(_, field) in &self.classes[self.frame.class].captures {
            let place = Place::Field(self.frame.this(creator.span).into(), field);
            out.push(emit::assign(place, self.get_field(creator.clone(), field)));
        }
    }

    /// JLS 15.9.2.
    fn implicit_outer(&mut self, class: ClassId, span: Span) -> Option<Expr> {
        let enclosing = self.classes[class].enclosing?;
        let mut usable = self.frame.scope.classes().filter(|&(_, is_static)| !is_static);
        let holder = match self.classes[class].is_local {
            true => Some(enclosing),
            false => usable.find(|&(it, _)| self.program.is_subclass(it, enclosing)).map(|it| it.0),
        };
        drop(usable);
        let outer = holder.and_then(|holder| self.instance(holder, span));
        if outer.is_none() {
            self.report(span, Problem::NoOuterInstance { class: self.class_name(enclosing) });
        }
        outer
    }

    /// `new C(args)` for a top-level class of the library.
    pub(super) fn library_object(&mut self, name: &str, args: Vec<Expr>, span: Span) -> Expr {
        let Some(class) = self.library_class(name, span) else { return self.invalid(span).expr };
        let mut stmts = Vec::new();
        let object = self.allocate(class, span, &mut stmts);
        let args = std::iter::once(object.clone()).chain(args).collect();
        stmts.push(emit::evaluate(self.library_call(name, "<init>", args, span)));
        emit::sequence(stmts, object)
    }

    /// `this(args)`, `super(args)` or `outer.super(args)`. Returns the constructor that it runs.
    pub(super) fn delegate(
        &mut self,
        class: Ty,
        outer: Option<&'a ast::Expr>,
        args: &'a [ast::Expr],
        span: Span,
        out: &mut Vec<Stmt>,
    ) -> Option<MethodId> {
        self.scoped(|this| {
            this.frame.scope.push(Entry::Prologue);
            let (id, object) = (class.class()?, this.frame.this(span));
            let outer =
                outer.map(|outer| this.value(outer).expr).map(|it| this.keep_non_null(it, out));
            if id != this.frame.class {
                this.enclose(&object, id, outer, out);
            }
            let (constructors, args) = (this.methods_named(id, "<init>"), this.arguments(args));
            let request =
                Request { site: &class, via: Via::Class, type_args: &[], args: &args, span };
            let selection = this.select(&constructors, &request)?;
            let constructor = selection.method;
            let call = this.invocation(
                Callee::Method(Some(object), Dispatch::Direct),
                selection,
                args,
                span,
            );
            out.push(emit::evaluate(this.conclude(call, None).expr));
            Some(constructor)
        })
    }
}
