//! Spells a variable, member or class as its declaration would.

use jubi_ir::host::Direction;
use jubi_ir::{Const, Scalar, Span};

use super::{Kind, Referent, Symbol, comments};
use crate::check::Checker;
use crate::check::frame::VariableId;
use crate::check::members::Source;
use crate::check::ty::{Ty, VarId};
use crate::syntax::ast::ClassKind;
use crate::typed::{ClassId, Constant, FieldId, MethodId};

impl Checker<'_> {
    pub(super) fn describe(&mut self, referent: &Referent) -> Option<Symbol> {
        match *referent {
            Referent::Variable(variable) => Some(self.describe_variable(variable)),
            Referent::Field(field, ref site) => Some(self.describe_field(field, site)),
            Referent::Method(method, ref site) => Some(self.describe_method(method, site)),
            Referent::Type(Ty::Var(var)) => {
                let name = self.show(&Ty::Var(var));
                Some(Symbol::plain(&name, Kind::TypeParameter, self.type_parameter(var)))
            }
            Referent::Type(ref ty) => Some(self.describe_class(ty.class()?)),
        }
    }

    pub(super) fn describe_variable(&self, id: VariableId) -> Symbol {
        let variable = &self.variables[id];
        let signature = format!(
            "{}{}{} {}{}",
            direction(variable.direction),
            if variable.is_final { "final " } else { "" },
            self.show(&variable.ty),
            variable.name,
            value(variable.constant.as_ref(), &variable.ty),
        );
        self.declared(variable.span, Symbol::plain(variable.name, Kind::Variable, signature))
    }

    pub(super) fn describe_field(&mut self, id: FieldId, site: &Ty) -> Symbol {
        let (owner, declared) = (self.program.fields[id].owner, self.fields[id].ty.clone());
        let is_static = self.program.fields[id].is_static;
        let ty = if is_static { declared } else { self.member_type(&declared, owner, site) };
        let (field, info) = (&self.program.fields[id], &self.fields[id]);
        let signature = format!(
            "{}{}{}{}{} {}{}",
            if field.param.is_some() { "@Param " } else { "" },
            direction(field.direction),
            if is_static { "static " } else { "" },
            if info.is_final { "final " } else { "" },
            self.show(&ty),
            field.name,
            value(info.constant.as_ref().or(field.param.as_ref()), &ty),
        );
        let kind = if is_static && info.is_final { Kind::Constant } else { Kind::Field };
        self.member(owner, field.span, Symbol::plain(&field.name, kind, signature))
    }

    pub(super) fn describe_method(&mut self, id: MethodId, site: &Ty) -> Symbol {
        let seen = self.seen_from(id, site, |_, _| {});
        let (method, info) = (&self.program.methods[id], &self.methods[id]);
        let written = if let Source::Written(it) = info.source { &it.params[..] } else { &[] };
        let params =
            seen.params.iter().enumerate().map(|(index, ty)| match (ty, written.get(index)) {
                (Ty::Array(element), Some(it)) if it.is_varargs => {
                    format!("{}... {}", self.show(element), it.name.text)
                }
                (_, Some(param)) => format!("{} {}", self.show(ty), param.name.text),
                (_, None) => self.show(ty),
            });
        let (name, kind, result) = match method.name.as_str() {
            "<init>" => (self.class_name(method.owner), Kind::Constructor, String::new()),
            name => (name.to_owned(), Kind::Method, self.show(&seen.result) + " "),
        };
        let signature = format!(
            "{}{}{result}{name}({}){}",
            if method.is_static { "static " } else { "" },
            enclosed("<", self.type_parameters(&info.type_params), "> "),
            Vec::from_iter(params).join(", "),
            enclosed(" throws ", self.show_all(&seen.throws, ", "), ""),
        );
        let mut symbol =
            self.member(method.owner, method.span, Symbol::plain(&name, kind, signature));
        if kind == Kind::Constructor && symbol.comment.is_none() {
            symbol.comment = self.describe_class(method.owner).comment;
        }
        symbol
    }

    pub(super) fn describe_class(&self, id: ClassId) -> Symbol {
        let (class, info) = (&self.program.classes[id], &self.classes[id]);
        let (keyword, kind, joins) = match info.syntax.map_or(ClassKind::Class, |it| it.kind) {
            ClassKind::Class => ("class", Kind::Class, " implements "),
            ClassKind::Record => ("record", Kind::Class, " implements "),
            ClassKind::Enum => ("enum", Kind::Enum, " implements "),
            ClassKind::Interface => ("interface", Kind::Interface, " extends "),
        };
        let (parent, interfaces) = info.supertypes.split_at(info.supertypes.len().min(1));
        let is_written = keyword == "class" && parent != [self.object_type()];
        let name = self.class_name(id);
        let signature = format!(
            "{keyword} {name}{}{}{}",
            enclosed("<", self.type_parameters(&info.type_params[..info.arity]), ">"),
            enclosed(" extends ", self.show_all(if is_written { parent } else { &[] }, ""), ""),
            enclosed(joins, self.show_all(interfaces, ", "), ""),
        );
        let owner = class.name.rsplit_once(['.', '$']).map(|(owner, _)| owner.replace('$', "."));
        self.declared(class.span, Symbol { owner, ..Symbol::plain(&name, kind, signature) })
    }

    fn type_parameters(&self, vars: &[VarId]) -> String {
        Vec::from_iter(vars.iter().map(|&var| self.type_parameter(var))).join(", ")
    }

    fn type_parameter(&self, var: VarId) -> String {
        let (name, upper) = (self.show(&Ty::Var(var)), &self.type_vars[var].upper);
        match *upper == self.object_type() {
            true => name,
            false => format!("{name} extends {}", self.show(upper)),
        }
    }

    fn member(&self, owner: ClassId, span: Span, symbol: Symbol) -> Symbol {
        let owner = Some(self.program.classes[owner].name.replace('$', "."));
        self.declared(span, Symbol { owner, ..symbol })
    }

    fn declared(&self, name: Span, symbol: Symbol) -> Symbol {
        let text = self.sources.get(name.file as usize).expect("a span has a file").source();
        Symbol { comment: comments::of(text, name.start as usize), declared: Some(name), ..symbol }
    }
}

/// Nothing, if the list is empty.
fn enclosed(before: &str, list: String, after: &str) -> String {
    if list.is_empty() { list } else { format!("{before}{list}{after}") }
}

fn direction(direction: Option<Direction>) -> &'static str {
    match direction {
        Some(Direction::In) => "in ",
        Some(Direction::Out) => "out ",
        None => "",
    }
}

fn value(constant: Option<&Constant>, ty: &Ty) -> String {
    match constant {
        Some(&Constant::Scalar(Const::I32(unit))) if *ty == Ty::Scalar(Scalar::Char) => {
            format!(" = {:?}", char::from_u32(unit as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
        }
        Some(Constant::Scalar(value)) => format!(" = {value}"),
        Some(Constant::Text(text)) => format!(" = {:?}", String::from_utf16_lossy(text)),
        None => String::new(),
    }
}
