//! The rules on declarations: modifiers, annotations, duplicates and bounds (JLS 8 and 9).

use jubi_ir::Span;
use rustc_hash::FxHashMap;

use super::Checker;
use super::declare::{MAX_SUPERTYPES, method_name};
use super::problem::{Problem, did_you_mean};
use super::ty::Ty;
use crate::syntax::ast::{self, ClassKind, Ident, Member, Modifier, Modifiers};
use crate::typed::ClassId;

/// What a list of modifiers is on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    TopLevelClass,
    MemberClass,
    LocalClass,
    Field,
    InterfaceField,
    Method,
    InterfaceMethod,
    Constructor,
    EnumConstructor,
    Local,
}

pub const LIBRARY_ANNOTATIONS: [&str; 3] = ["Export", "Columns", "Sticky"];
pub const USER_ANNOTATIONS: [&str; 2] = ["Param", "Override"];
pub const IGNORED_ANNOTATIONS: [&str; 4] =
    ["Deprecated", "FunctionalInterface", "SafeVarargs", "SuppressWarnings"];

impl Position {
    fn describe(self) -> (&'static str, &'static [Modifier]) {
        use Modifier::*;
        match self {
            Position::TopLevelClass => ("a top-level class", &[Public, Abstract, Final, Strictfp]),
            Position::MemberClass => {
                ("a class", &[Public, Protected, Private, Static, Abstract, Final, Strictfp])
            }
            Position::LocalClass => ("a local class", &[Abstract, Final, Strictfp]),
            Position::Field => (
                "a field",
                &[Public, Protected, Private, Static, Final, Transient, Volatile, In, Out],
            ),
            Position::InterfaceField => ("an interface's field", &[Public, Static, Final, In, Out]),
            Position::Method => (
                "a class's method",
                &[
                    Public,
                    Protected,
                    Private,
                    Static,
                    Abstract,
                    Final,
                    Native,
                    Synchronized,
                    Strictfp,
                ],
            ),
            Position::InterfaceMethod => {
                ("an interface's method", &[Public, Private, Static, Abstract, Default, Strictfp])
            }
            Position::Constructor => ("a constructor", &[Public, Protected, Private]),
            Position::EnumConstructor => ("an enum's constructor", &[Private]),
            Position::Local => ("a local variable", &[Final, In, Out]),
        }
    }

    fn annotations(self) -> &'static [&'static str] {
        match self {
            Position::Field => &["Param", "Columns", "Sticky"],
            Position::Method => &["Override", "Export"],
            Position::InterfaceMethod => &["Override"],
            _ => &[],
        }
    }
}

fn conflict(a: Modifier, b: Modifier, position: Position) -> bool {
    use Modifier::*;
    let is_method = matches!(position, Position::Method | Position::InterfaceMethod);
    match (a, b) {
        (Public, Protected | Private) | (Protected, Private) | (In, Out) => true,
        (Final, Abstract | Volatile) | (Default, Static | Private) => true,
        (Abstract, Private | Static | Native | Synchronized | Default) => is_method,
        _ => false,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn validate_class(&mut self, class: ClassId) {
        if self.program.supertypes(class).len() > MAX_SUPERTYPES {
            self.report(
                self.program.classes[class].span,
                Problem::TooManySupertypes { limit: MAX_SUPERTYPES },
            );
            let (erased, info) = (&mut self.program.classes[class], &mut self.classes[class]);
            (erased.parent, erased.interfaces) = (Some(self.object), Vec::new());
            (info.supertypes, info.is_incomplete) = (vec![Ty::plain(self.object)], true);
        }
        if let Some(syntax) = self.classes[class].syntax {
            self.validate_header(class, syntax);
        }
        let mut fields: Vec<_> =
            self.classes[class].constants().iter().map(|it| &it.name).collect();
        for member in self.classes[class].members {
            match member {
                Member::Fields(group) => {
                    self.validate_fields(class, group);
                    fields.extend(group.declarators.iter().map(|it| &it.name));
                }
                Member::Method(method) => self.validate_method(class, method),
                Member::Initializer { block, .. } if self.is_interface(class) => {
                    let remedy = "initialise each field where it is declared";
                    self.report(
                        block.span,
                        Problem::Misplaced { what: "an initialiser in an interface", remedy },
                    );
                }
                Member::Initializer { .. } | Member::Class(_) => {}
            }
        }
        self.validate_distinct("field", fields);
        self.validate_inheritance(class);
    }

    fn validate_header(&mut self, class: ClassId, syntax: &ast::Class) {
        let position = match (self.classes[class].is_local, self.classes[class].enclosing) {
            (true, _) => Position::LocalClass,
            (false, Some(_)) => Position::MemberClass,
            (false, None) => Position::TopLevelClass,
        };
        self.validate_modifiers(&syntax.modifiers, position);
        let forbidden = match syntax.kind {
            ClassKind::Class => None,
            ClassKind::Interface => Some(("an interface", &[Modifier::Final][..])),
            ClassKind::Record => Some(("a record", &[Modifier::Abstract][..])),
            ClassKind::Enum => Some(("an enum", &[Modifier::Final, Modifier::Abstract][..])),
        };
        for &(modifier, span) in &syntax.modifiers.keywords {
            if let Some((what, _)) = forbidden.filter(|it| it.1.contains(&modifier)) {
                self.report(
                    span,
                    Problem::Modifier { modifier: modifier.keyword().to_owned(), what },
                );
            }
        }
        let around = self.nesting(class).skip(1).filter_map(|it| self.classes[it].syntax);
        let namesake = around.into_iter().find(|outer| outer.name.text == syntax.name.text);
        if let Some(outer) = namesake {
            self.report_duplicate("class", &syntax.name, outer.name.span);
        }
        self.validate_distinct("type parameter", syntax.type_params.iter().map(|it| &it.name));
        if !self.classes[class].type_params.is_empty()
            && self.descends_from(class, "java.lang.Throwable")
        {
            let remedy = "remove the type parameters, or make the class `static`";
            self.report(
                syntax.name.span,
                Problem::Misplaced { what: "a generic exception class", remedy },
            );
        }
        if position == Position::TopLevelClass {
            self.validate_imports(self.classes[class].scope.unit);
        }
    }

    fn validate_distinct<'n>(
        &mut self,
        what: &'static str,
        names: impl IntoIterator<Item = &'n Ident>,
    ) {
        let mut seen = FxHashMap::default();
        for name in names {
            if let Some(first) = seen.insert(&name.text, name.span) {
                self.report_duplicate(what, name, first);
            }
        }
    }

    pub(super) fn validate_modifiers(&mut self, modifiers: &Modifiers, position: Position) {
        let (what, allowed) = position.describe();
        for (index, &(modifier, span)) in modifiers.keywords.iter().enumerate() {
            let mut earlier = modifiers.keywords[..index].iter().map(|it| it.0);
            if !allowed.contains(&modifier) {
                self.report(
                    span,
                    Problem::Modifier { modifier: modifier.keyword().to_owned(), what },
                );
            } else if let Some(other) = earlier
                .find(|&it| conflict(it, modifier, position) || conflict(modifier, it, position))
            {
                self.report(
                    span,
                    Problem::ModifierConflict {
                        first: other.keyword(),
                        second: modifier.keyword(),
                    },
                );
            }
        }
        let own = USER_ANNOTATIONS.into_iter().chain(LIBRARY_ANNOTATIONS);
        let known = || own.clone().chain(IGNORED_ANNOTATIONS);
        for ast::Annotation { name: Ident { text: name, .. }, span } in &modifiers.annotations {
            if !known().any(|it| it == name) {
                let remedy = did_you_mean(name, known().map(str::to_owned))
                    .unwrap_or_else(|| "remove it".to_owned());
                self.report(
                    *span,
                    Problem::UnknownName { what: "annotation", name: name.clone(), remedy },
                );
            } else if !position
                .annotations()
                .iter()
                .chain(&IGNORED_ANNOTATIONS)
                .any(|it| it == name)
            {
                self.report(*span, Problem::Modifier { modifier: format!("@{name}"), what });
            }
        }
    }

    fn validate_fields(&mut self, class: ClassId, group: &ast::Variables) {
        let position =
            if self.is_interface(class) { Position::InterfaceField } else { Position::Field };
        self.validate_modifiers(&group.modifiers, position);
        if super::individuals::role(&group.modifiers).is_some() && !self.in_library(class) {
            self.report(group.span, Problem::LibraryOnly { what: "this annotation" });
        }
        for declarator in &group.declarators {
            let Some(field) = self.field_named(class, &declarator.name.text) else { continue };
            let is_param =
                position == Position::Field && group.modifiers.annotation("Param").is_some();
            if is_param
                && self.program.fields[field].param.is_none()
                && self.fields[field].ty != Ty::Error
            {
                let must = match () {
                    () if !group.modifiers.has(Modifier::Static) => "be `static`",
                    () if group.modifiers.has(Modifier::Final) => "not be `final`",
                    () if !self.can_be_constant(&self.fields[field].ty) => {
                        "be of a primitive type or a `String`"
                    }
                    () => "have a constant as its default",
                };
                self.report(declarator.name.span, Problem::Param { must });
            }
        }
    }

    fn validate_method(&mut self, class: ClassId, syntax: &'a ast::Method) {
        let (modifiers, span) = (&syntax.modifiers, syntax.name.span);
        let position = match (&syntax.result, self.is_interface(class)) {
            (Some(_), true) => Position::InterfaceMethod,
            (Some(_), false) => Position::Method,
            (None, _) if self.classes[class].is_enum() => Position::EnumConstructor,
            (None, _) => Position::Constructor,
        };
        self.validate_modifiers(modifiers, position);
        let is_namesake =
            self.classes[class].syntax.is_some_and(|it| it.name.text == syntax.name.text);
        if syntax.result.is_none() && (!is_namesake || self.is_interface(class)) {
            self.report(span, Problem::NoResultType { name: syntax.name.text.clone() });
        }
        let is_any = |wanted: &[Modifier]| wanted.iter().any(|&modifier| modifiers.has(modifier));
        let needs_body = match position {
            Position::InterfaceMethod => {
                is_any(&[Modifier::Default, Modifier::Static, Modifier::Private])
            }
            _ => !is_any(&[Modifier::Abstract, Modifier::Native]),
        };
        match (needs_body, &syntax.body) {
            (true, None) => {
                self.report(span, Problem::MissingBody { name: syntax.name.text.clone() })
            }
            (false, Some(_)) => {
                self.report(span, Problem::UnwantedBody { name: syntax.name.text.clone() })
            }
            (true, Some(_)) | (false, None) => {}
        }
        let export = modifiers.annotation("Export").map(|it| ("`@Export`", it.span));
        let native = modifiers.find(Modifier::Native).map(|span| ("`native`", span));
        if let Some((what, span)) = native.or(export).filter(|_| !self.in_library(class)) {
            self.report(span, Problem::LibraryOnly { what });
        }
        self.validate_signature(class, syntax);
    }

    fn validate_signature(&mut self, class: ClassId, syntax: &'a ast::Method) {
        let method = self.method_written(class, syntax);
        self.validate_distinct("type parameter", syntax.type_params.iter().map(|it| &it.name));
        if syntax.body.is_none() {
            self.validate_distinct("variable", syntax.params.iter().map(|it| &it.name));
        }
        if let Some(early) = syntax.params.iter().rev().skip(1).find(|param| param.is_varargs) {
            self.report(
                early.span,
                Problem::Misplaced { what: "`...`", remedy: "make this parameter the last" },
            );
        }
        for written in &syntax.throws {
            self.exception_class(written, &self.methods[method].scope.clone());
        }
        let is_twin =
            |it: &_| self.program.methods[*it].params == self.program.methods[method].params;
        let first = self.classes[class].methods[method_name(syntax)].iter().copied().find(is_twin);
        if let Some(first) =
            first.filter(|&it| it != method && !self.methods[it].params.iter().any(Ty::has_error))
        {
            let name = Ident { text: self.show_method(method), span: syntax.name.span };
            self.report_duplicate("method", &name, self.program.methods[first].span);
        }
    }

    /// JLS 4.5. It waits until the supertypes of every class are known.
    pub(super) fn validate_bounds(&mut self) {
        for (ty, span) in std::mem::take(&mut self.unchecked_bounds) {
            self.validate_arguments(&ty, span);
        }
    }

    fn validate_arguments(&mut self, ty: &Ty, span: Span) {
        let with = self.substitution(ty);
        for (param, arg) in with.iter().filter(|it| !matches!(it.1, Ty::Wildcard(..))) {
            let bound = self.type_vars[*param].upper.substitute(&with);
            if !matches!(bound, Ty::Wildcard(..)) && !self.is_subtype(arg, &bound) {
                self.report(
                    span,
                    Problem::OutOfBound { arg: self.show(arg), bound: self.show(&bound) },
                );
            }
        }
    }
}
