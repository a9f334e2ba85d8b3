//! From written types to [`Ty`]: scopes, member classes, imports and packages (JLS 6.5.5, 7.5).

use std::rc::Rc;

use jubi_ir::Span;

use super::Checker;
use super::declare::qualify;
use super::problem::Problem;
use super::query::Referent;
use super::scope::{Entry, Scope, UnitId};
use super::ty::Ty;
use crate::syntax::ast::{self, Bound, Ident, TypeKind};
use crate::typed::ClassId;

/// Searched when nothing else declares a name, since the paper's programs import nothing.
pub(crate) const IMPLICIT_PACKAGES: [&str; 3] = ["jubi", "jade.core", "jade.core.behaviours"];

/// What the start of a dotted name has turned out to be.
#[derive(Clone)]
pub enum Prefix {
    Type(Ty),
    Package(String),
}

/// Whether the name belongs to Java's or JADE's library, of which Jubi's has only a part.
pub fn is_platform_name(name: &str) -> bool {
    matches!(name.split_once('.'), Some(("java" | "javax" | "jade", _)))
}

impl<'a> Checker<'a> {
    /// The type of a variable, in the current scope.
    pub(super) fn local_type(&mut self, written: &ast::Type) -> Ty {
        self.value_type(written, &self.frame.scope.clone())
    }

    /// Any type but `void`.
    pub(super) fn value_type(&mut self, written: &ast::Type, scope: &Scope<'a>) -> Ty {
        let (what, remedy) = match written.kind {
            TypeKind::Primitive(scalar) => return Ty::Scalar(scalar),
            TypeKind::Array(ref element) => return self.value_type(element, scope).array(),
            TypeKind::Table(ref element, rank) => {
                return super::arrays::table(self.value_type(element, scope), rank);
            }
            TypeKind::Named(ref path) => return self.named_type(path, written.span, scope),
            TypeKind::Void => ("`void`", "name the type of the value"),
            TypeKind::Var => ("`var`", "name the type; `var` is for locals with an initial value"),
            TypeKind::Wildcard(_) => ("a wildcard", "name a class or an interface"),
        };
        self.report(written.span, Problem::Misplaced { what, remedy });
        Ty::Error
    }

    pub(super) fn reference_type(&mut self, written: &ast::Type, scope: &Scope<'a>) -> Ty {
        let ty = self.value_type(written, scope);
        let Ty::Scalar(scalar) = ty else { return ty };
        self.report(written.span, Problem::PrimitiveType { scalar });
        Ty::Error
    }

    fn type_argument(&mut self, written: &ast::Type, scope: &Scope<'a>) -> Ty {
        match &written.kind {
            TypeKind::Wildcard(None) => Ty::Wildcard(Bound::Extends, Rc::new(self.object_type())),
            TypeKind::Wildcard(Some((bound, inner))) => {
                Ty::Wildcard(*bound, Rc::new(self.reference_type(inner, scope)))
            }
            _ => self.reference_type(written, scope),
        }
    }

    fn named_type(&mut self, path: &[ast::Segment], span: Span, scope: &Scope<'a>) -> Ty {
        let mut prefix = None;
        for ast::Segment { name, args } in path {
            let qualifier =
                if let Some(Prefix::Type(ty)) = &prefix { Some(ty.clone()) } else { None };
            prefix = Some(match self.extend_prefix(prefix, name, scope) {
                Prefix::Type(ty) => {
                    Prefix::Type(self.apply_arguments(ty, args.as_deref(), qualifier, span, scope))
                }
                package => package,
            });
        }
        match prefix {
            Some(Prefix::Type(ty)) => ty,
            Some(Prefix::Package(name)) => self.unknown_class(name, span, scope),
            None => Ty::Error,
        }
    }

    /// Takes one more part of a dotted name.
    pub(super) fn extend_prefix(
        &mut self,
        prefix: Option<Prefix>,
        name: &Ident,
        scope: &Scope<'a>,
    ) -> Prefix {
        self.offer(name, |this| this.types_after(prefix.as_ref(), scope));
        let extended = match prefix {
            None => match self.simple_type(name, scope) {
                Some(ty) => Prefix::Type(ty),
                None => Prefix::Package(name.text.clone()),
            },
            Some(Prefix::Package(package)) => {
                let full = qualify(&package, &name.text);
                match self.top_level_class(&full) {
                    Some(class) => Prefix::Type(self.accessible_class(class, name.span, scope)),
                    None => Prefix::Package(full),
                }
            }
            Some(Prefix::Type(Ty::Error)) => Prefix::Type(Ty::Error),
            Some(Prefix::Type(owner)) => {
                Prefix::Type(match owner.class().and_then(|it| self.member_class(it, &name.text)) {
                    Some(class) => self.accessible_class(class, name.span, scope),
                    None => {
                        let full = qualify(&self.show(&owner), &name.text);
                        self.unknown_class(full, name.span, scope)
                    }
                })
            }
        };
        if let Prefix::Type(ty) = &extended {
            self.refer(name.span, |_| Referent::Type(ty.clone()));
        }
        extended
    }

    /// Gives a class its written arguments, and an inner class those of its outer instance too.
    pub(super) fn apply_arguments(
        &mut self,
        ty: Ty,
        written: Option<&[ast::Type]>,
        qualifier: Option<Ty>,
        span: Span,
        scope: &Scope<'a>,
    ) -> Ty {
        let arity = ty.class().map_or(0, |class| self.classes[class].arity);
        let found = written.map_or(arity, <[_]>::len);
        if ty != Ty::Error && (found != arity || written.is_some_and(<[_]>::is_empty)) {
            self.report(span, Problem::TypeArgumentCount { name: self.show(&ty), arity, found });
            return Ty::Error;
        }
        let Some(class) = ty.class().filter(|_| written.is_some() || arity == 0) else { return ty };
        let written = written.unwrap_or_default();
        let mut args: Vec<_> = written.iter().map(|arg| self.type_argument(arg, scope)).collect();
        args.extend(self.outer_arguments(class, qualifier, scope));
        let ty = Ty::Class(class, args.into());
        if arity > 0 && !self.units[scope.unit].in_library {
            self.unchecked_bounds.push((ty.clone(), span));
        }
        if self.is_raw(&ty) { Ty::plain(class) } else { ty }
    }

    /// The type arguments of an inner class's outer instance; none if that is raw.
    pub(super) fn outer_arguments(
        &self,
        class: ClassId,
        qualifier: Option<Ty>,
        scope: &Scope<'a>,
    ) -> Vec<Ty> {
        let info = &self.classes[class];
        let Some(enclosing) = info.enclosing.filter(|_| info.type_params.len() > info.arity) else {
            return Vec::new();
        };
        let around = scope.classes().map(|(class, _)| self.this_type(class));
        let outer = match qualifier {
            Some(qualifier) => self.as_super(&qualifier, enclosing),
            None => around.into_iter().find_map(|ty| self.as_super(&ty, enclosing)),
        };
        outer.map_or(Vec::new(), |outer| outer.arguments().to_vec())
    }

    fn simple_type(&mut self, name: &Ident, scope: &Scope<'a>) -> Option<Ty> {
        for (entry, is_static) in scope.entries() {
            match entry {
                Entry::Type(own, Ty::Var(_)) if *own == name.text && is_static => {
                    self.report(name.span, Problem::StaticContext { name: name.text.clone() });
                    return Some(Ty::Error);
                }
                Entry::Type(own, ty) if *own == name.text => return Some(ty.clone()),
                Entry::Members(class) => {
                    if let Some(member) = self.member_class(*class, &name.text) {
                        return Some(self.accessible_class(member, name.span, scope));
                    }
                }
                _ => {}
            }
        }
        self.imported_type(name, scope)
    }

    fn imported_type(&mut self, name: &Ident, scope: &Scope<'a>) -> Option<Ty> {
        let imports = self.units[scope.unit].imports;
        let names_it =
            |import: &&ast::Import| import.path.last().is_some_and(|it| it.text == name.text);
        for import in imports.iter().filter(|import| !import.on_demand).filter(names_it) {
            match self.class_at(&import.path) {
                Some(class) => return Some(self.accessible_class(class, name.span, scope)),
                None if import.is_static => {}
                None => {
                    let name = ast::joined(&import.path);
                    return Some(self.unknown_class(name, import.span, scope));
                }
            }
        }
        let sibling = qualify(&self.units[scope.unit].package, &name.text);
        if let Some(class) = self.top_level_class(&sibling) {
            return Some(Ty::plain(class));
        }
        let mut found = Vec::from_iter(self.top_level_class(&qualify("java.lang", &name.text)));
        for import in imports.iter().filter(|import| import.on_demand) {
            let class = self.class_at(&[&import.path[..], std::slice::from_ref(name)].concat());
            found.extend(class.filter(|class| !found.contains(class)));
        }
        found.retain(|&class| self.can_name(class, scope));
        if let [first, second, ..] = found[..] {
            let [first, second] = [first, second].map(|it| self.program.classes[it].name.clone());
            self.report(name.span, Problem::AmbiguousName { first, second });
        }
        let implicit = || {
            IMPLICIT_PACKAGES.iter().find_map(|it| self.top_level_class(&qualify(it, &name.text)))
        };
        found.first().copied().or_else(implicit).map(Ty::plain)
    }

    /// The class with this fully qualified name.
    pub(super) fn class_at(&mut self, path: &[Ident]) -> Option<ClassId> {
        let (top, length) = (1..=path.len()).find_map(|length| {
            Some((self.top_level_class(&ast::joined(&path[..length]))?, length))
        })?;
        path[length..].iter().try_fold(top, |class, name| self.member_class(class, &name.text))
    }

    /// A class that `class` declares or inherits.
    pub(super) fn member_class(&mut self, class: ClassId, name: &str) -> Option<ClassId> {
        let mut owners = vec![class];
        let mut next = 0;
        while let Some(&owner) = owners.get(next) {
            if let Some(&member) = self.classes[owner].member_classes.get(name)
                && self.is_inherited(owner, self.classes[member].access, class)
            {
                return Some(member);
            }
            self.resolve_header(owner);
            for base in self.classes[owner].supertypes.iter().filter_map(Ty::class) {
                if !owners.contains(&base) {
                    owners.push(base);
                }
            }
            next += 1;
        }
        None
    }

    pub(super) fn can_name(&self, class: ClassId, scope: &Scope<'a>) -> bool {
        let info = &self.classes[class];
        self.can_access(info.enclosing.unwrap_or(class), info.access, scope)
    }

    fn accessible_class(&mut self, class: ClassId, span: Span, scope: &Scope<'a>) -> Ty {
        let info = &self.classes[class];
        // A class's header is outside its body, yet may name its private members.
        let in_header = info.scope.unit == scope.unit && scope.classes().next().is_none();
        if !self.can_name(class, scope) && !in_header {
            let access = info.access;
            self.report(span, Problem::Inaccessible { name: self.class_name(class), access });
        }
        Ty::plain(class)
    }

    /// An unused import from a part of the platform that the library lacks does no harm.
    pub(super) fn validate_imports(&mut self, unit: UnitId) {
        for import in self.units[unit].imports {
            let (path, name) = (&import.path[..], ast::joined(&import.path));
            let exists = match (import.is_static, import.on_demand, path.split_last()) {
                _ if is_platform_name(&name) => true,
                (true, false, Some((member, owner))) => self.class_at(owner).is_some_and(|class| {
                    self.member_names(class).contains(&member.text)
                        || self.member_class(class, &member.text).is_some()
                }),
                (false, true, _) if self.package_exists(&name) => true,
                _ => self.class_at(path).is_some(),
            };
            if !exists {
                self.unknown_class(name, import.span, &Scope::of_file(unit));
            }
        }
    }

    fn package_exists(&self, package: &str) -> bool {
        self.units.values().any(|unit| unit.package == package)
            || self.library.class_names().any(|it| it.starts_with(&qualify(package, "")))
    }
}
