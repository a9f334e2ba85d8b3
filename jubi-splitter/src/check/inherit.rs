//! Which members a class inherits, and which methods override which (JLS 8.4.8).

use rustc_hash::FxHashSet;

use super::Checker;
use super::members::{Access, Source};
use super::ty::{Substitution, Ty};
use crate::syntax::ast::{Member, Modifier};
use crate::typed::{ClassId, FieldId, MethodId, MethodKind, Type};

impl<'a> Checker<'a> {
    /// What a virtual call of `method` runs on an instance of exactly `class`.
    pub fn implementation(&mut self, class: ClassId, method: MethodId) -> MethodId {
        let name = self.program.methods[method].name.clone();
        let mut found = self.overrider(class, method, &name);
        if self.is_interface(self.owner(found)) {
            let mut members = self.member_methods(class, &name).into_iter();
            found = members.find(|&it| self.same_signature(class, it, method)).unwrap_or(found);
        }
        let (called, target) = (&self.program.methods[method], &self.program.methods[found]);
        if called.params == target.params && self.is_erased_subtype(&target.result, &called.result)
        {
            return found;
        }
        self.bridge(method, found)
    }

    /// Follows the overriding down the class's lineage, since a package-private method can be
    /// overridden from another package by way of a class between them.
    fn overrider(&mut self, class: ClassId, method: MethodId, name: &str) -> MethodId {
        let owner = self.owner(method);
        let below: Vec<_> = self.program.lineage(class).take_while(|&it| it != owner).collect();
        below.into_iter().rev().fold(method, |found, sub| {
            let overrides = self.methods_named(sub, name).into_iter().find(|&it| {
                self.methods[it].access >= self.methods[method].access
                    && (self.inherits(sub, method) || self.inherits(sub, found))
                    && self.same_signature(class, it, method)
            });
            overrides.unwrap_or(found)
        })
    }

    fn bridge(&mut self, called: MethodId, target: MethodId) -> MethodId {
        if let Some(&bridge) = self.bridges.get(&(called, target)) {
            return bridge;
        }
        let (owner, erased) = (self.owner(target), &self.program.methods[called]);
        let mut info =
            self.implicit_method(owner, Source::Bridge(target), Ty::from(&erased.result));
        info.params = erased.params.iter().map(Ty::from).collect();
        let bridge = self.add_method(owner, &erased.name.clone(), false, info);
        self.program.methods[bridge].span = self.program.methods[target].span;
        self.bridges.insert((called, target), bridge);
        bridge
    }

    pub(super) fn owner(&self, method: MethodId) -> ClassId {
        self.program.methods[method].owner
    }

    /// The methods of this name that the class declares, or inherits and does not override.
    pub(super) fn member_methods(&mut self, class: ClassId, name: &str) -> Vec<MethodId> {
        self.methods_along(class, name, |this, method| this.inherits(class, method))
    }

    pub(super) fn inherits(&self, class: ClassId, method: MethodId) -> bool {
        let owner = self.owner(method);
        let stays = self.program.methods[method].is_static && self.is_interface(owner);
        owner == class || (!stays && self.is_inherited(owner, self.methods[method].access, class))
    }

    /// Those methods of the class and its supertypes that pass `test`, less the overridden.
    pub(super) fn methods_along(
        &mut self,
        class: ClassId,
        name: &str,
        test: impl Fn(&Self, MethodId) -> bool,
    ) -> Vec<MethodId> {
        let mut found: Vec<MethodId> = Vec::new();
        for owner in self.program.supertypes(class) {
            let nearer = found.len();
            for method in self.methods_named(owner, name) {
                if !test(self, method) {
                    continue;
                }
                let is_rival = |&it: &MethodId| {
                    self.owner(it) != owner && self.same_signature(class, it, method)
                };
                match found[..nearer].iter().position(is_rival) {
                    None => found.push(method),
                    Some(at) if self.displaces(class, method, found[at]) => found[at] = method,
                    Some(_) => {}
                }
            }
        }
        found
    }

    /// Classes are searched before interfaces, and interfaces in no useful order.
    fn displaces(&self, class: ClassId, later: MethodId, earlier: MethodId) -> bool {
        let owner = self.owner(earlier);
        let is_overridable = self.is_interface(owner) || self.is_interface(class);
        let [new, old] = [later, earlier].map(|it| &self.program.methods[it]);
        let returns_less = [new.kind, old.kind] == [MethodKind::Abstract; 2]
            && new.result != old.result
            && self.is_erased_subtype(&new.result, &old.result);
        returns_less || is_overridable && self.program.is_subclass(new.owner, owner)
    }

    /// Whether two methods of one name have the same parameters, as members of `class`.
    pub(super) fn same_signature(&self, class: ClassId, a: MethodId, b: MethodId) -> bool {
        let [erased_a, erased_b] = [a, b].map(|it| &self.program.methods[it].params);
        erased_a.len() == erased_b.len()
            && (erased_a == erased_b || self.params_in(class, a) == self.params_in(class, b))
    }

    fn params_in(&self, class: ClassId, method: MethodId) -> Vec<Type> {
        let used = self.as_super(&self.this_type(class), self.owner(method));
        let with = used.map_or(Vec::new(), |used| self.substitution(&used));
        self.methods[method].params.iter().map(|it| self.erase(&it.substitute(&with))).collect()
    }

    /// What the type variables of `owner` are in its subtype `ty`; `None` if that is raw.
    pub(super) fn view_of(&mut self, ty: &Ty, owner: ClassId) -> Option<Substitution> {
        let Some(used) = self.as_super(ty, owner) else { return Some(Vec::new()) };
        let used = self.capture(used);
        (!self.is_raw(&used)).then(|| self.substitution(&used))
    }

    /// The type of a member of `owner`, in a value of type `through`.
    pub(super) fn member_type(&mut self, declared: &Ty, owner: ClassId, through: &Ty) -> Ty {
        match self.view_of(through, owner) {
            Some(with) => declared.substitute(&with),
            None => self.raw(declared),
        }
    }

    /// The nearest field of this name, whether or not the class inherits it.
    pub(super) fn nearest_field(&mut self, class: ClassId, name: &str) -> Option<FieldId> {
        let fields = self.unhidden_fields(class, name);
        fields.iter().find(|&&field| self.inherits_field(class, field)).or(fields.first()).copied()
    }

    /// The fields of this name in the class and its supertypes, less those that another hides.
    pub(super) fn unhidden_fields(&mut self, class: ClassId, name: &str) -> Vec<FieldId> {
        let owners = self.program.supertypes(class).into_iter();
        let all: Vec<_> = owners.filter_map(|owner| self.field_named(owner, name)).collect();
        let owner = |field: FieldId| self.program.fields[field].owner;
        let hides = |a, b| a != b && self.program.is_subclass(owner(a), owner(b));
        all.iter().copied().filter(|&field| !all.iter().any(|&it| hides(it, field))).collect()
    }

    pub(super) fn inherits_field(&self, class: ClassId, field: FieldId) -> bool {
        self.is_inherited(self.program.fields[field].owner, self.fields[field].access, class)
    }

    /// The methods that the class has and nothing implements.
    pub(super) fn abstract_methods(&mut self, class: ClassId) -> Vec<MethodId> {
        let mut seen = FxHashSet::default();
        let mut methods = Vec::new();
        for owner in self.program.supertypes(class) {
            for member in self.classes[owner].members {
                if let Member::Method(method) = member
                    && method.body.is_none()
                    && !method.modifiers.has(Modifier::Native)
                    && seen.insert(&method.name.text)
                {
                    methods.extend(self.member_methods(class, &method.name.text));
                }
            }
        }
        methods.retain(|&method| self.program.methods[method].kind == MethodKind::Abstract);
        methods
    }

    /// JLS 9.8: the one method that a lambda for this interface implements.
    pub(super) fn functional_method(&mut self, class: ClassId) -> Option<MethodId> {
        if !self.is_interface(class) {
            return None;
        }
        let mut methods = self.abstract_methods(class);
        methods.retain(|&method| {
            let name = self.program.methods[method].name.clone();
            !self.methods_named(self.object, &name).into_iter().any(|inherent| {
                self.methods[inherent].access == Access::Public
                    && self.same_signature(class, method, inherent)
            })
        });
        if let [method] = methods[..] { Some(method) } else { None }
    }
}
