//! What a name, a field access or an indexing means (JLS 6.5), and how it is read.

use jubi_ir::Span;

use super::expr::{Value, without_parens};
use super::frame::{Role, VariableId};
use super::members::{Access, Via};
use super::problem::Problem;
use super::query::Referent;
use super::scope::Entry;
use super::ty::Ty;
use super::type_names::Prefix;
use super::{Checker, emit};
use crate::syntax::ast::{self, ExprKind as Form, Ident};
use crate::typed::{ClassId, Expr, FieldId, Place, Stmt, Type};

pub enum Meaning {
    Value(Value),
    Variable(VariableId),
    Field(FieldUse),
    /// An element with its type, which may be generic.
    Element(Expr, Vec<Expr>, Ty),
    /// A table with fewer indices than dimensions.
    Row(Value, Vec<Expr>),
    /// `this`, with the type of the supertype whose members are meant.
    Super(Value),
    Prefix(Prefix),
}

pub struct FieldUse {
    pub field: FieldId,
    /// Before a static field, an object is evaluated and dropped.
    pub object: Option<Expr>,
    pub ty: Ty,
    /// Written without a dot.
    pub is_simple: bool,
}

impl<'a> Checker<'a> {
    pub(super) fn meaning(&mut self, expr: &'a ast::Expr) -> Meaning {
        let meaning = match &expr.kind {
            Form::Name(name) => Some(self.simple_name(name)),
            Form::Field { target, name } => self.selected(target, name),
            Form::Index { array, index } => self.indexed(array, index),
            Form::Super(qualifier) => self.super_value(qualifier.as_deref(), expr.span),
            Form::Paren(inner) if matches!(without_parens(inner).kind, Form::Index { .. }) => {
                Some(self.meaning(inner))
            }
            _ => Some(Meaning::Value(self.value(expr))),
        };
        meaning.unwrap_or_else(|| Meaning::Value(self.invalid(expr.span)))
    }

    pub(super) fn simple_name(&mut self, name: &Ident) -> Meaning {
        self.offer(name, Self::names_in_scope);
        let scope = self.frame.scope.clone();
        for (entry, is_static) in scope.entries() {
            if let Some(variable) = entry.variable(&name.text) {
                self.refer(name.span, |_| Referent::Variable(variable));
                if is_static && self.variables[variable].constant.is_none() {
                    let problem = Problem::StaticContext { name: name.text.clone() };
                    return Meaning::Value(self.fail(name.span, problem));
                }
                return Meaning::Variable(variable);
            }
            if let Entry::Members(class) = *entry
                && let Some(field) = self.nearest_field(class, &name.text)
                && self.inherits_field(class, field)
            {
                self.check_unambiguous(class, name);
                return self.unqualified_field(field, (class, is_static), name);
            }
        }
        for class in self.static_imports(&name.text) {
            let field = self.nearest_field(class, &name.text);
            if let Some(field) = field.filter(|&field| self.program.fields[field].is_static) {
                self.check_field_access(field, Via::Class, name);
                return self.unqualified_field(field, (class, true), name);
            }
        }
        Meaning::Prefix(self.extend_prefix(None, name, &scope))
    }

    fn unqualified_field(
        &mut self,
        field: FieldId,
        around: (ClassId, bool),
        name: &Ident,
    ) -> Meaning {
        let (owner, mut ty) = (self.program.fields[field].owner, self.fields[field].ty.clone());
        self.refer(name.span, |this| Referent::Field(field, this.this_type(around.0)));
        let mut object = None;
        if !self.program.fields[field].is_static {
            ty = self.member_type(&ty, owner, &self.this_type(around.0));
            object = self.instance_for(around, &name.text, name.span);
            if object.is_none() {
                return Meaning::Value(self.invalid(name.span));
            }
        }
        Meaning::Field(FieldUse { field, object, ty, is_simple: true })
    }

    /// The classes from which this file may have imported a static member of this name.
    pub(super) fn static_imports(&mut self, name: &str) -> Vec<ClassId> {
        let imports = self.units[self.frame.scope.unit].imports.iter().filter(|it| it.is_static);
        let (on_demand, single): (Vec<_>, Vec<_>) = imports.partition(|import| import.on_demand);
        let single = single.into_iter().filter_map(|import| {
            import.path.split_last().filter(|(last, _)| last.text == name).map(|(_, owner)| owner)
        });
        let owners = single.chain(on_demand.into_iter().map(|import| &import.path[..]));
        owners.filter_map(|path| self.class_at(path)).collect()
    }

    fn selected(&mut self, target: &'a ast::Expr, name: &Ident) -> Option<Meaning> {
        let scope = self.frame.scope.clone();
        match self.meaning(target) {
            Meaning::Prefix(Prefix::Type(ty)) => {
                let class =
                    ty.class().filter(|&class| self.nearest_field(class, &name.text).is_none());
                if class.and_then(|class| self.member_class(class, &name.text)).is_none() {
                    return self.field_of(&ty, None, Via::Class, name);
                }
                Some(Meaning::Prefix(self.extend_prefix(Some(Prefix::Type(ty)), name, &scope)))
            }
            Meaning::Prefix(package) => {
                Some(Meaning::Prefix(self.extend_prefix(Some(package), name, &scope)))
            }
            Meaning::Super(this) => self.field_of(&this.ty, Some(this.expr), Via::Class, name),
            Meaning::Row(table, indices) if name.text == "length" => {
                Some(Meaning::Value(self.row_length(table, indices).into()))
            }
            meaning => {
                let value = self.read(meaning, target.span);
                let is_array =
                    matches!(self.upper_bound(&value.ty), Ty::Array(_) | Ty::Table { .. });
                if is_array && name.text == "length" {
                    return Some(Meaning::Value(emit::extent(self.erased(value), 0).into()));
                }
                self.field_of(&value.ty, Some(value.expr), Via::Object(&value.ty), name)
            }
        }
    }

    fn field_of(
        &mut self,
        site: &Ty,
        object: Option<Expr>,
        via: Via,
        name: &Ident,
    ) -> Option<Meaning> {
        self.offer(name, |this| this.names_after(site, via, object.is_some()));
        let classes = self.classes_of(site);
        let Some(field) = classes.iter().find_map(|&it| self.nearest_field(it, &name.text)) else {
            self.unknown_member("field", site, name);
            return None;
        };
        self.refer(name.span, |_| Referent::Field(field, site.clone()));
        self.check_unambiguous(classes[0], name);
        if self.fields[field].access == Access::Private && !self.inherits_field(classes[0], field) {
            let (text, access) = (name.text.clone(), Access::Private);
            self.report(name.span, Problem::Inaccessible { name: text, access });
        }
        let (owner, declared) = (self.program.fields[field].owner, self.fields[field].ty.clone());
        if self.program.fields[field].is_static {
            self.check_field_access(field, Via::Class, name);
            return Some(Meaning::Field(FieldUse {
                field,
                object,
                ty: declared,
                is_simple: false,
            }));
        }
        let Some(object) = object else {
            self.report(name.span, Problem::StaticContext { name: name.text.clone() });
            return None;
        };
        self.check_field_access(field, via, name);
        let object = Some(self.cast(object, Type::Class(owner)));
        let ty = self.member_type(&declared, owner, site);
        Some(Meaning::Field(FieldUse { field, object, ty, is_simple: false }))
    }

    fn check_unambiguous(&mut self, class: ClassId, name: &Ident) {
        let mut fields = self.unhidden_fields(class, &name.text);
        fields.retain(|&field| self.inherits_field(class, field));
        if let [first, second, ..] = fields[..] {
            let [first, second] = [first, second].map(|it| {
                format!("{}.{}", self.class_name(self.program.fields[it].owner), name.text)
            });
            self.report(name.span, Problem::AmbiguousName { first, second });
        }
    }

    fn check_field_access(&mut self, field: FieldId, via: Via, name: &Ident) {
        let access = self.fields[field].access;
        if !self.can_use(self.program.fields[field].owner, access, via) {
            self.report(name.span, Problem::Inaccessible { name: name.text.clone(), access });
        }
    }

    /// `super`, `Outer.super` or `Interface.super`.
    fn super_value(&mut self, qualifier: Option<&ast::Type>, span: Span) -> Option<Meaning> {
        let named = qualifier.map(|written| self.local_type(written)).and_then(|ty| ty.class());
        let direct = &self.classes[self.lexical_class()].supertypes;
        let interface = direct.iter().skip(1).find(|ty| ty.class() == named).cloned();
        let this = self.this_value(qualifier.filter(|_| interface.is_none()), span);
        let info = &self.classes[this.ty.class()?];
        let parent = info.supertypes.first().filter(|_| !info.is_incomplete).cloned();
        Some(Meaning::Super(Value { ty: interface.or(parent)?, ..this }))
    }

    pub(super) fn read(&mut self, meaning: Meaning, span: Span) -> Value {
        let value = match meaning {
            Meaning::Value(value) => value,
            Meaning::Variable(variable) => {
                let ty = self.variables[variable].ty.clone();
                let expr = match self.variables[variable].constant.clone() {
                    Some(constant) => emit::constant(constant, self.erase(&ty), span),
                    None => self.get_variable(variable, span),
                };
                Value { expr, ty }
            }
            Meaning::Field(field) => self.read_field(field, span),
            Meaning::Element(array, indices, ty) => {
                let stored = super::arrays::element_type(&array.ty);
                Value { expr: emit::get(Place::Element(array.into(), indices), stored, span), ty }
            }
            Meaning::Row(table, _) => self.fail(span, Problem::Row { table: self.show(&table.ty) }),
            Meaning::Super(_) => {
                self.fail(span, Problem::Misplaced { what: "`super`", remedy: "use `this`" })
            }
            Meaning::Prefix(Prefix::Type(Ty::Error)) => self.invalid(span),
            Meaning::Prefix(Prefix::Type(ty)) => {
                self.fail(span, Problem::NotAValue { name: self.show(&ty) })
            }
            Meaning::Prefix(Prefix::Package(name)) => self.unknown_variable(name, span),
        };
        Value { ty: self.expression_type(value.ty, span), ..value }
    }

    fn read_field(&mut self, used: FieldUse, span: Span) -> Value {
        self.check_declared_before(&used, span);
        let (field, ty) = (used.field, used.ty.clone());
        let (stored, is_simple) = (self.program.fields[field].ty.clone(), used.is_simple);
        let (mut effects, place) = self.field_place(used);
        let expr = match (self.fields[field].constant.clone(), place) {
            (None, place) => emit::get(place, stored, span),
            (Some(constant), place) => {
                if let (Place::Field(object, _), false) = (place, is_simple) {
                    effects.push(emit::null_check(*object));
                }
                emit::constant(constant, stored, span)
            }
        };
        Value { expr: emit::sequence(effects, expr), ty }
    }

    /// The field's place, and what must run before it is used.
    pub(super) fn field_place(&self, used: FieldUse) -> (Vec<Stmt>, Place) {
        match used.object {
            Some(object) if !self.program.fields[used.field].is_static => {
                (Vec::new(), Place::Field(object.into(), used.field))
            }
            object => (Vec::from_iter(object.map(emit::evaluate)), Place::Static(used.field)),
        }
    }

    /// JLS 8.3.3: an initialiser may not read, by its simple name, a field that comes later.
    pub(super) fn check_declared_before(&mut self, used: &FieldUse, span: Span) {
        let field = &self.program.fields[used.field];
        let end = self.fields[used.field].syntax.map_or(field.span, |syntax| syntax.span).end;
        let in_initialiser = self.frame.role == Role::Initialisers
            && field.owner == self.frame.class
            && field.is_static == self.frame.is_static;
        // A `.ubi` file's class is put together from two texts.
        let is_earlier = span.file == field.span.file && span.start < end;
        if in_initialiser && used.is_simple && is_earlier {
            let problem = Problem::ForwardReference { name: field.name.clone() };
            self.report_with(span, problem, field.span, "declared here");
        }
    }
}
