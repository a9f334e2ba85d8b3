//! The code of methods, constructors and initialisers, written or implied.

use std::mem::take;

use jubi_ir::Span;

use super::frame::{Frame, Role};
use super::members::{Source, has_initialiser};
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, Member, Modifier, StmtKind as Statement};
use crate::typed::{
    Body, Catch, ClassId, Dispatch, Expr, FieldId, Local, MethodId, MethodKind, Place, Stmt,
    StmtKind, Type,
};

impl<'a> Checker<'a> {
    /// The static method that runs the class's own static initialisers, if it has any.
    pub fn initialiser(&mut self, class: ClassId) -> Option<MethodId> {
        self.initialisers(class, true)
    }

    pub(super) fn check_bodies(&mut self, class: ClassId) {
        let mut methods: Vec<_> =
            [true, false].iter().filter_map(|&it| self.initialisers(class, it)).collect();
        methods.extend(self.methods_named(class, "<init>"));
        for member in self.classes[class].members {
            if let Member::Method(method) = member {
                methods.push(self.method_written(class, method));
            }
        }
        methods.into_iter().for_each(|method| _ = self.checked_body(method));
    }

    /// `None` if it has no code, or is being checked.
    pub(super) fn checked_body(&mut self, method: MethodId) -> Option<&Body> {
        if !self.bodies.contains_key(&method)
            && self.program.methods[method].kind == MethodKind::Code
        {
            self.bodies.insert(method, None);
            let frame = Frame::new(self.owner(method), self.methods[method].scope.clone());
            let (body, _) = self.in_frame(frame, |this| this.build_body(method));
            self.bodies.insert(method, Some(body));
        }
        self.bodies.get(&method)?.as_ref()
    }

    fn build_body(&mut self, method: MethodId) -> Body {
        let (mut stmts, mut blanks) = (Vec::new(), Vec::new());
        let span = self.program.methods[method].span;
        match self.methods[method].source {
            Source::Written(syntax) => {
                self.named_params(method, &syntax.params);
                let block = syntax.body.as_ref().expect("a method with code has a body");
                let mut rest = &block.stmts[..];
                if syntax.result.is_none() {
                    blanks = self.prologue(method, &mut rest, &mut stmts);
                }
                self.method_block(block, rest, &mut stmts);
            }
            Source::DefaultConstructor => {
                self.named_params(method, &[]);
                blanks = self.prologue(method, &mut &[][..], &mut stmts);
            }
            Source::Initialisers => return self.initialisers_body(method),
            Source::CopyCaptures => self.copy_captures(method, &mut stmts),
            Source::EnumValues => self.enum_values(method, &mut stmts),
            Source::EnumValueOf => self.enum_value_of(method, &mut stmts),
            Source::Bridge(target) => {
                let args = self.unnamed_params(method);
                let args = std::iter::once(self.frame.this(span)).chain(args).collect();
                let call = self.emit_dispatch(Dispatch::Direct, target, args, span);
                match self.frame.result {
                    Ty::Void => stmts.push(emit::evaluate(call)),
                    _ => self.emit_return(call, &mut stmts),
                }
            }
            Source::Lambda => unreachable!("a lambda's body is checked where it is written"),
        }
        self.finish_body(method, stmts, &blanks)
    }

    fn begin_body(&mut self, method: MethodId) {
        let erased = &self.program.methods[method];
        (self.frame.result, self.frame.erased_result) =
            (self.methods[method].result.clone(), erased.result.clone());
        if !erased.is_static {
            self.declare_this(erased.span);
        }
    }

    fn named_params(&mut self, method: MethodId, params: &'a [ast::Param]) {
        self.begin_body(method);
        for (param, ty) in params.iter().zip(self.methods[method].params.clone()) {
            let variable = self.declare_variable(&param.name, ty, &param.modifiers);
            self.frame.params.push(self.variables[variable].local);
        }
    }

    /// Begins a body that is not written out, and returns its arguments.
    pub(super) fn unnamed_params(&mut self, method: MethodId) -> Vec<Expr> {
        self.begin_body(method);
        let (erased, frame) = (&self.program.methods[method], &mut self.frame);
        let declare = |ty: &Type| {
            let local = frame.add_local("", ty.clone(), erased.span);
            frame.params.push(local);
            frame.get(local, erased.span)
        };
        erased.params.iter().map(declare).collect()
    }

    /// Checks `stmts`, which are the block's less any constructor call.
    pub(super) fn method_block(
        &mut self,
        block: &ast::Block,
        stmts: &'a [ast::Stmt],
        out: &mut Vec<Stmt>,
    ) {
        let errors = self.diagnostics.len();
        self.statements(stmts, out);
        let has_dead_code = self.diagnostics[errors..].iter().any(Problem::is_unreachable);
        if self.frame.is_reachable && self.frame.result != Ty::Void && !has_dead_code {
            let end = Span { start: block.span.end - 1, ..block.span };
            self.report(end, Problem::MissingReturn { ty: self.show(&self.frame.result) });
        }
    }

    /// Runs another constructor, and after a parent's the initialisers. Returns the blank `final`
    /// fields, each with whether it is assigned by then.
    fn prologue(
        &mut self,
        method: MethodId,
        stmts: &mut &'a [ast::Stmt],
        out: &mut Vec<Stmt>,
    ) -> Vec<(FieldId, bool)> {
        self.frame.role = Role::Constructor;
        let (class, mut span) = (self.frame.class, self.program.methods[method].span);
        let (mut to_parent, mut outer, mut args) = (true, None, &[][..]);
        if let [
            ast::Stmt {
                kind: Statement::ConstructorCall { is_super, outer: o, args: a },
                span: at,
            },
            rest @ ..,
        ] = *stmts
        {
            (to_parent, outer, args, span, *stmts) = (*is_super, o.as_ref(), a, *at, rest);
            if *is_super && self.classes[class].is_enum() {
                self.report(
                    span,
                    Problem::Misplaced { what: "`super(…)` in an enum", remedy: "remove it" },
                );
            }
        }
        let info = &self.classes[class];
        if !to_parent {
            let next = self.delegate(self.this_type(class), outer, args, span, out);
            self.link_constructors(method, next, span);
        } else if let Some(parent) = info.supertypes.first()
            && !info.is_enum()
            && !info.is_incomplete
            && (parent.class() != Some(self.object) || !args.is_empty())
        {
            self.delegate(parent.clone(), outer, args, span, out);
        }
        if to_parent {
            out.extend(self.run_initialisers(class, self.frame.this(span)));
            self.initialisers(class, false)
                .and_then(|initialisers| self.checked_body(initialisers));
        }
        let blanks = self.blank_finals(class, false).into_iter();
        blanks
            .map(|field| (field, !to_parent || self.classes[class].initialised.contains(&field)))
            .collect()
    }

    fn link_constructors(&mut self, constructor: MethodId, next: Option<MethodId>, span: Span) {
        if std::iter::successors(next, |&it| self.methods[it].delegates_to)
            .any(|it| it == constructor)
        {
            self.report(span, Problem::Cycle { name: self.show_method(constructor) });
        } else {
            self.methods[constructor].delegates_to = next;
        }
    }

    pub(super) fn run_initialisers(&mut self, class: ClassId, object: Expr) -> Option<Stmt> {
        let (method, span) = (self.initialisers(class, false)?, object.span);
        Some(emit::evaluate(self.emit_call(method, vec![object], span)))
    }

    fn initialisers(&mut self, class: ClassId, is_static: bool) -> Option<MethodId> {
        if let Some(&known) = self.classes[class].initialisers.get(&is_static) {
            return known;
        }
        let is_block = |it: &Member| matches!(it, Member::Initializer { is_static: own, .. } if *own == is_static);
        let has_work = self.classes[class].members.iter().any(is_block)
            || (is_static && !self.classes[class].constants().is_empty())
            || self.own_fields(class, is_static).into_iter().any(|it| {
                self.needs_store(it)
                    || self.is_blank_final(it) && self.is_last_chance(class, is_static)
            });
        let method = has_work.then(|| {
            let mut info = self.implicit_method(class, Source::Initialisers, Ty::Void);
            (info.scope, info.is_final) = (self.member_scope(class, is_static), true);
            self.add_method(class, if is_static { "<clinit>" } else { "<init>" }, is_static, info)
        });
        self.classes[class].initialisers.insert(is_static, method);
        method
    }

    /// Whether no constructor follows these initialisers.
    pub(super) fn is_last_chance(&self, class: ClassId, is_static: bool) -> bool {
        is_static || self.classes[class].syntax.is_none()
    }

    fn own_fields(&mut self, class: ClassId, is_static: bool) -> Vec<FieldId> {
        let mut fields = Vec::new();
        for member in self.classes[class].members {
            if let Member::Fields(group) = member
                && (group.modifiers.has(Modifier::Static) || self.is_interface(class)) == is_static
            {
                fields.extend(
                    group
                        .declarators
                        .iter()
                        .filter_map(|it| self.field_named(class, &it.name.text)),
                );
            }
        }
        fields
    }

    /// A static constant is never read from its field, and an `@Param` has its value already.
    fn needs_store(&self, field: FieldId) -> bool {
        let (erased, info) = (&self.program.fields[field], &self.fields[field]);
        let is_preset = erased.is_static && (info.constant.is_some() || erased.param.is_some());
        !is_preset && info.syntax.is_some_and(has_initialiser)
    }

    pub(super) fn is_blank_final(&self, field: FieldId) -> bool {
        self.fields[field].is_final
            && self.fields[field].syntax.is_some_and(|it| !has_initialiser(it))
    }

    fn blank_finals(&mut self, class: ClassId, is_static: bool) -> Vec<FieldId> {
        let mut fields = self.own_fields(class, is_static);
        fields.retain(|&field| self.is_blank_final(field));
        fields
    }

    fn initialisers_body(&mut self, method: MethodId) -> Body {
        self.begin_body(method);
        self.frame.role = Role::Initialisers;
        let (class, is_static, mut stmts) = (self.frame.class, self.frame.is_static, Vec::new());
        if is_static {
            self.enum_constants(class, &mut stmts);
        }
        for member in self.classes[class].members {
            match member {
                Member::Fields(group) => {
                    group.declarators.iter().for_each(|it| self.initialise_field(it, &mut stmts))
                }
                Member::Initializer { is_static: own, block } if *own == is_static => {
                    stmts.push(emit::stmt(StmtKind::Block(None, self.block(block)), block.span));
                    if !std::mem::replace(&mut self.frame.is_reachable, true) {
                        self.report(block.span, Problem::InitialiserNeverEnds {});
                    }
                }
                Member::Initializer { .. } | Member::Method(_) | Member::Class(_) => {}
            }
        }
        // JLS 11.2.3: they may throw what every constructor declares.
        let constructors = if is_static { Vec::new() } else { self.methods_named(class, "<init>") };
        let mut allowed: Vec<_> =
            self.frame.thrown.iter().map(|it| it.0).filter(|_| !is_static).collect();
        allowed.retain(|&class| {
            constructors.iter().all(|&it| self.is_declared(class, &self.methods[it].throws))
        });
        self.methods[method].throws = allowed.into_iter().map(Ty::plain).collect();
        let blanks: Vec<_> =
            self.blank_finals(class, is_static).into_iter().map(|it| (it, false)).collect();
        let mut body = self.finish_body(method, stmts, &blanks);
        if is_static && !self.in_library(class) {
            self.wrap_failure(&mut body, self.program.methods[method].span);
        }
        body
    }

    /// JLS 12.4.2: what a class's initialiser throws becomes an `ExceptionInInitializerError`.
    fn wrap_failure(&mut self, body: &mut Body, span: Span) {
        let Some(class) = self.library_class("java.lang.Exception", span) else { return };
        let ty = Type::Class(class);
        let caught =
            body.locals.push(Local { name: String::new(), span, ty: ty.clone(), direction: None });
        let args = vec![emit::get(Place::Local(caught), ty, span)];
        let fail =
            emit::evaluate(self.library_call("jubi.Runtime", "initialiserFailed", args, span));
        let catches = vec![Catch { classes: vec![class], caught, body: vec![fail] }];
        let guarded = StmtKind::Try { body: take(&mut body.stmts), catches, finally: None };
        body.stmts.push(emit::stmt(guarded, span));
    }

    fn initialise_field(&mut self, declarator: &'a ast::Declarator, out: &mut Vec<Stmt>) {
        let Some(field) = self.field_named(self.frame.class, &declarator.name.text) else { return };
        let erased = &self.program.fields[field];
        if erased.is_static != self.frame.is_static || erased.span != declarator.name.span {
            return;
        }
        let place = match erased.is_static {
            true => Place::Static(field),
            false => Place::Field(self.frame.this(declarator.span).into(), field),
        };
        let value = self.initial_value(declarator, &self.fields[field].ty.clone());
        out.extend(
            value.filter(|_| self.needs_store(field)).map(|value| emit::assign(place, value)),
        );
    }

    /// Makes the checks that need the whole body. `blanks` are the `final` fields that it may
    /// assign, each with whether that has been done before it starts.
    pub(super) fn finish_body(
        &mut self,
        method: MethodId,
        mut stmts: Vec<Stmt>,
        blanks: &[(FieldId, bool)],
    ) -> Body {
        stmts.splice(0..0, take(&mut self.frame.hoisted));
        self.check_uncaught(&self.methods[method].throws.clone());
        let (locals, params) = (take(&mut self.frame.locals), take(&mut self.frame.params));
        let body = Body { locals, params, stmts };
        let mut assigned: Vec<_> = blanks.iter().map(|blank| blank.0).collect();
        if !self.frame.is_flawed {
            assigned = self.check_flow(method, &body, blanks);
        }
        if self.frame.role == Role::Initialisers && !self.frame.is_static {
            self.classes[self.frame.class].initialised = assigned;
        }
        body
    }
}
