//! Notes what the checker makes of one name.

use jubi_ir::Span;

use super::Symbol;
use crate::check::Checker;
use crate::check::frame::VariableId;
use crate::check::overload::Request;
use crate::check::scope::Scope;
use crate::check::ty::Ty;
use crate::check::type_names::Prefix;
use crate::syntax::ast::{self, Ident, Member};
use crate::typed::{ClassId, FieldId, MethodId};

/// Compilation has none, and so pays only for seeing that.
pub struct Probe {
    /// The name asked about. An empty one asks what could stand there.
    at: Span,
    referent: Option<Referent>,
    offers: Option<Vec<Symbol>>,
}

/// What a name stands for. A member comes with the type that it is reached through.
#[derive(Clone)]
pub enum Referent {
    Variable(VariableId),
    Field(FieldId, Ty),
    Method(MethodId, Ty),
    Type(Ty),
}

impl<'a> Checker<'a> {
    /// Checks as little of the first unit as shows what is `at` it.
    pub(super) fn run_probe(&mut self, units: &'a [ast::CompilationUnit], at: Span) {
        self.probe = Some(Probe { at, referent: None, offers: None });
        let scope = Scope::of_file(self.units.next_key());
        let classes: Vec<_> = units.iter().flat_map(|it| self.declare_unit(it, false)).collect();
        classes.iter().for_each(|&class| self.resolve_header(class));
        for import in units[0].imports.iter().filter(|import| import.span.contains(at)) {
            self.probe_import(import, &scope);
        }
        let holds =
            |class: &&ClassId| self.classes[**class].syntax.is_some_and(|it| it.span.contains(at));
        if let Some(&class) = classes.iter().rfind(holds) {
            self.probe_class(class, at);
        }
    }

    fn probe_import(&mut self, import: &ast::Import, scope: &Scope<'a>) {
        let mut prefix = Prefix::Package(String::new());
        for name in &import.path {
            prefix = self.extend_prefix(Some(prefix), name, scope);
        }
    }

    fn probe_class(&mut self, class: ClassId, at: Span) {
        self.validate_class(class);
        let written = self.classes[class].members.iter().find_map(|member| match member {
            Member::Method(it) if it.body.as_ref()?.span.contains(at) => Some(it),
            _ => None,
        });
        match written.map(|syntax| self.method_written(class, syntax)) {
            Some(method) => _ = self.checked_body(method),
            None => self.check_bodies(class),
        }
    }

    /// A lambda may be checked more than once, and the last time counts.
    pub(in crate::check) fn refer(&mut self, name: Span, referent: impl FnOnce(&Self) -> Referent) {
        if let Some(probe) = self.probe.take_if(|probe| probe.at == name) {
            self.probe = Some(Probe { referent: Some(referent(self)), ..probe });
        }
    }

    /// A `case` label is looked up in the selector's enum, and not in the scope.
    pub(in crate::check) fn probe_constant(&mut self, class: ClassId, name: &Ident) {
        self.offer(name, |this| this.constants_of(class));
        if self.probe.is_some()
            && let Some(field) = self.field_named(class, &name.text)
        {
            self.refer(name.span, |_| Referent::Field(field, Ty::plain(class)));
        }
    }

    /// For a constructor, the request's span is the type after `new`, or the whole of `this(…)` or `super(…)`.
    pub(in crate::check) fn refer_to_method(
        &mut self,
        request: &Request,
        method: Option<MethodId>,
    ) {
        let (Some(probe), Some(method)) = (&self.probe, method) else { return };
        let (at, call, called) = (probe.at, request.span, &self.program.methods[method]);
        let is_named = match &probe.referent {
            _ if called.name != "<init>" => call == at,
            Some(Referent::Type(ty)) => call.contains(at) && ty.class() == Some(called.owner),
            Some(_) => false,
            None => call.opening() == at.opening(),
        };
        if is_named {
            self.refer(at, |_| Referent::Method(method, request.site.clone()));
        }
    }

    /// The first to be asked knows the context best.
    pub(in crate::check) fn offer(
        &mut self,
        name: &Ident,
        list: impl FnOnce(&mut Self) -> Vec<Symbol>,
    ) {
        let is_asked =
            |it: &mut Probe| name.text.is_empty() && it.at == name.span && it.offers.is_none();
        if let Some(probe) = self.probe.take_if(is_asked) {
            self.probe = Some(Probe { offers: Some(list(self)), ..probe });
        }
    }

    pub(super) fn offered(&mut self) -> Option<Vec<Symbol>> {
        self.probe.take()?.offers.filter(|offers| !offers.is_empty())
    }

    pub(super) fn described(&mut self) -> Option<Symbol> {
        let Probe { at, referent, .. } = self.probe.take()?;
        let referent = self.declared_at(at).or(referent)?;
        self.describe(&referent)
    }

    /// What is implied has the span of what implies it, so the order matters.
    fn declared_at(&mut self, at: Span) -> Option<Referent> {
        let program = &self.program;
        let class = program.classes.iter().find(|(_, class)| class.span == at);
        let class = class.map(|(id, _)| Referent::Type(self.this_type(id)));
        let variable = self.variables.iter().rfind(|(_, variable)| variable.span == at);
        let field = program.fields.iter().find(|(_, field)| field.span == at);
        let method = program.methods.iter().find(|(_, method)| method.span == at);
        class
            .or(variable.map(|(id, _)| Referent::Variable(id)))
            .or(field.map(|(id, it)| Referent::Field(id, self.this_type(it.owner))))
            .or(method.map(|(id, it)| Referent::Method(id, self.this_type(it.owner))))
    }
}
