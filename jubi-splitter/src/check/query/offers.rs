//! Lists the names that could stand somewhere. Each candidate goes through the checker's own lookup.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Kind, Referent, Symbol};
use crate::check::Checker;
use crate::check::declare::qualify;
use crate::check::members::Via;
use crate::check::scope::{Entry, Scope};
use crate::check::ty::Ty;
use crate::check::type_names::Prefix;
use crate::syntax::ast::Ident;
use crate::typed::ClassId;

#[derive(Clone, Copy, PartialEq)]
enum Members {
    Static,
    Instance,
    All,
}

impl<'a> Checker<'a> {
    /// Variables, members and classes, from the inside out.
    pub(in crate::check) fn names_in_scope(&mut self) -> Vec<Symbol> {
        let (scope, mut names) = (self.frame.scope.clone(), Vec::new());
        for (entry, is_static) in scope.entries() {
            match *entry {
                Entry::Variables(ref block) => {
                    let mut variables = Vec::from_iter(block.borrow().values().copied());
                    variables.retain(|&it| !is_static || self.variables[it].constant.is_some());
                    variables.sort_by_key(|&it| self.variables[it].span);
                    names.extend(variables.into_iter().map(|it| self.describe_variable(it)));
                }
                Entry::Members(class) => {
                    let which = if is_static { Members::Static } else { Members::All };
                    names.extend(self.members(&self.this_type(class), Via::Class, which));
                }
                Entry::Static | Entry::Prologue | Entry::Type(..) => {}
            }
        }
        names.extend(self.imported_members());
        let mut seen = FxHashSet::default();
        names.retain(|it| it.kind == Kind::Method || seen.insert(it.name.clone()));
        names.extend(self.types_after(None, &scope));
        names
    }

    /// What follows the dot after an object, or else after a class.
    pub(in crate::check) fn names_after(
        &mut self,
        site: &Ty,
        via: Via,
        has_object: bool,
    ) -> Vec<Symbol> {
        let mut names = Vec::new();
        if let Ty::Array(_) | Ty::Table { .. } = self.upper_bound(site) {
            names.push(Symbol::plain("length", Kind::Field, "final int length".into()));
        }
        if let Ty::Array(_) = site {
            names.push(Symbol::plain(
                "clone",
                Kind::Method,
                format!("{} clone()", self.show(site)),
            ));
        }
        if has_object {
            names.extend(self.members(site, via, Members::Instance));
        } else {
            names.extend(self.members(site, via, Members::Static));
            let scope = self.frame.scope.clone();
            names.extend(self.types_after(Some(&Prefix::Type(site.clone())), &scope));
        }
        names
    }

    /// What follows `::`.
    pub(in crate::check) fn usable_methods(&mut self, site: &Ty) -> Vec<Symbol> {
        let members = self.members(site, Via::Object(site), Members::All);
        members.into_iter().filter(|member| member.kind == Kind::Method).collect()
    }

    pub(super) fn constants_of(&mut self, class: ClassId) -> Vec<Symbol> {
        let constants = self.classes[class].constants().iter();
        let fields =
            Vec::from_iter(constants.filter_map(|it| self.field_named(class, &it.name.text)));
        fields.into_iter().map(|field| self.describe_field(field, &Ty::plain(class))).collect()
    }

    /// The classes, and in a package the packages, that continue a name.
    pub(in crate::check) fn types_after(
        &mut self,
        prefix: Option<&Prefix>,
        scope: &Scope<'a>,
    ) -> Vec<Symbol> {
        let mut names = Vec::new();
        for text in self.next_parts(prefix, scope) {
            let (name, errors) = (Ident { text, span: Default::default() }, self.diagnostics.len());
            let found = self.extend_prefix(prefix.cloned(), &name, scope);
            let is_usable = self.diagnostics.len() == errors;
            self.diagnostics.truncate(errors);
            names.extend(match found {
                Prefix::Type(Ty::Class(class, _)) if !self.can_name(class, scope) => None,
                Prefix::Type(ty) if is_usable => self.describe(&Referent::Type(ty)),
                Prefix::Package(full) if prefix.is_some() => {
                    Some(Symbol::plain(&name.text, Kind::Package, format!("package {full}")))
                }
                Prefix::Type(_) | Prefix::Package(_) => None,
            });
        }
        names
    }

    fn next_parts(&self, prefix: Option<&Prefix>, scope: &Scope<'a>) -> BTreeSet<String> {
        let top_level = self.library.class_names().chain(self.by_name.keys().cloned());
        let top_level = top_level.filter(|name| !name.contains('$'));
        let inside = |class: ClassId| {
            let owners = self.program.supertypes(class).into_iter();
            owners.flat_map(|it| self.classes[it].member_classes.keys().map(|it| (*it).to_owned()))
        };
        match prefix {
            Some(Prefix::Type(ty)) => ty.class().into_iter().flat_map(inside).collect(),
            Some(Prefix::Package(package)) => {
                let start = qualify(package, "");
                let part =
                    |name: String| Some(name.strip_prefix(&start)?.split('.').next()?.into());
                top_level.filter_map(part).collect()
            }
            None => {
                let imports = self.units[scope.unit].imports.iter();
                let local = scope.entries().filter_map(|(entry, _)| match entry {
                    Entry::Type(name, _) => Some((*name).to_owned()),
                    _ => None,
                });
                (top_level.filter_map(|name| Some(name.rsplit('.').next()?.to_owned())))
                    .chain(imports.filter_map(|import| Some(import.path.last()?.text.clone())))
                    .chain(scope.classes().flat_map(|(class, _)| inside(class)))
                    .chain(local)
                    .collect()
            }
        }
    }

    fn imported_members(&mut self) -> Vec<Symbol> {
        let mut names = Vec::new();
        for import in self.units[self.frame.scope.unit].imports.iter().filter(|it| it.is_static) {
            let (owner, only) =
                import.path.split_at(import.path.len() - usize::from(!import.on_demand));
            let Some(class) = self.class_at(owner) else { continue };
            let members = self.members(&Ty::plain(class), Via::Class, Members::Static).into_iter();
            names.extend(members.filter(|member| only.iter().all(|it| it.text == member.name)));
        }
        names
    }

    /// The fields and methods that the current code may use, with `Object`'s last.
    fn members(&mut self, site: &Ty, via: Via, which: Members) -> Vec<Symbol> {
        let is_wanted =
            |is_static| which != if is_static { Members::Instance } else { Members::Static };
        let mut members = Vec::new();
        for class in self.classes_of(site) {
            let implied = ["values", "valueOf"].map(str::to_owned);
            for name in BTreeSet::from_iter(self.member_names(class).into_iter().chain(implied)) {
                if let Some(field) = self.nearest_field(class, &name)
                    && self.inherits_field(class, field)
                    && is_wanted(self.program.fields[field].is_static)
                    && self.can_use(
                        self.program.fields[field].owner,
                        self.fields[field].access,
                        via,
                    )
                {
                    members.push(self.describe_field(field, site));
                }
                for method in self.member_methods(class, &name) {
                    if is_wanted(self.program.methods[method].is_static)
                        && self.can_use(self.owner(method), self.methods[method].access, via)
                    {
                        members.push(self.describe_method(method, site));
                    }
                }
            }
        }
        members.retain(|member| member.kind != Kind::Constructor);
        members.sort_by_key(|member| member.owner.as_deref() == Some("java.lang.Object"));
        members
    }
}
