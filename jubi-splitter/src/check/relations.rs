//! How types relate: subtypes, wildcard capture, common supertypes and legal casts.

use std::rc::Rc;

use super::Checker;
use super::infer::Relation;
use super::ty::{Ty, TypeVar};
use crate::syntax::ast::Bound;
use crate::typed::{ClassId, Type};

impl Checker<'_> {
    /// The supertype of `ty` that is a use of `class`.
    pub(super) fn as_super(&self, ty: &Ty, class: ClassId) -> Option<Ty> {
        match ty {
            Ty::Class(own, _) if *own == class => Some(ty.clone()),
            _ if class == self.object => ty.is_reference().then(|| self.object_type()),
            Ty::Class(own, _) if !self.program.is_subclass(*own, class) => None,
            Ty::Class(..) if self.classes[class].type_params.is_empty() || self.is_raw(ty) => {
                Some(Ty::plain(class))
            }
            Ty::Class(own, _) => {
                let with = self.substitution(ty);
                let mut direct = self.classes[*own].supertypes.iter();
                direct.find_map(|direct| self.as_super(&direct.substitute(&with), class))
            }
            Ty::Var(var) => self.as_super(&self.type_vars[*var].upper, class),
            Ty::Intersection(parts) => parts.iter().find_map(|part| self.as_super(part, class)),
            Ty::Array(_) | Ty::Table { .. } => {
                let name = self.program.classes[class].name.as_str();
                matches!(name, "java.lang.Cloneable" | "java.io.Serializable")
                    .then(|| Ty::plain(class))
            }
            Ty::Error | Ty::Void | Ty::Null | Ty::Scalar(_) => None,
            Ty::Wildcard(..) | Ty::Unknown(_) => None,
        }
    }

    /// JLS 4.10 on references, except that a raw type passes for any use of its class, as
    /// unchecked conversion lets it. An unknown is given the bound that makes it true.
    pub(super) fn is_subtype(&mut self, sub: &Ty, sup: &Ty) -> bool {
        sub == sup || self.bounded_search(|this| this.is_other_subtype(sub, sup))
    }

    fn is_other_subtype(&mut self, sub: &Ty, sup: &Ty) -> bool {
        match (sub, sup) {
            (Ty::Error, _) | (_, Ty::Error) => true,
            _ if !sub.is_reference() || !sup.is_reference() => false,
            (Ty::Null, _) => true,
            (Ty::Unknown(_), _) | (_, Ty::Unknown(_)) => self.relate(sub, Relation::Below, sup),
            (_, Ty::Intersection(parts)) => parts.iter().all(|part| self.is_subtype(sub, part)),
            (_, Ty::Var(var))
                if (self.type_vars[*var].lower.clone())
                    .is_some_and(|lower| self.attempt(|this| this.is_subtype(sub, &lower))) =>
            {
                true
            }
            (Ty::Var(var), _) => self.is_subtype(&self.type_vars[*var].upper.clone(), sup),
            (Ty::Intersection(parts), _) => {
                parts.iter().any(|part| self.attempt(|this| this.is_subtype(part, sup)))
            }
            (Ty::Array(sub), Ty::Array(sup)) => self.is_subtype(sub, sup),
            (_, Ty::Class(class, wanted)) => self.as_super(sub, *class).is_some_and(|found| {
                found.arguments().iter().zip(wanted.iter()).all(|(f, w)| self.contains(w, f))
            }),
            _ => false,
        }
    }

    /// JLS 4.5.1.
    fn contains(&mut self, wanted: &Ty, found: &Ty) -> bool {
        match (wanted, found) {
            (Ty::Wildcard(Bound::Extends, upper), _) if **upper == self.object_type() => true,
            (Ty::Wildcard(Bound::Extends, upper), Ty::Wildcard(Bound::Super, _)) => {
                self.is_subtype(&self.object_type(), upper)
            }
            (Ty::Wildcard(Bound::Extends, upper), Ty::Wildcard(Bound::Extends, found)) => {
                self.is_subtype(found, upper)
            }
            (Ty::Wildcard(Bound::Extends, upper), _) => self.is_subtype(found, upper),
            (Ty::Wildcard(Bound::Super, lower), Ty::Wildcard(bound, found)) => {
                *bound == Bound::Super && self.is_subtype(lower, found)
            }
            (Ty::Wildcard(Bound::Super, lower), _) => self.is_subtype(lower, found),
            _ => self.is_same(wanted, found),
        }
    }

    pub(super) fn is_same(&mut self, a: &Ty, b: &Ty) -> bool {
        match (a, b) {
            _ if a == b => true,
            (Ty::Error, _) | (_, Ty::Error) => true,
            (Ty::Wildcard(x, a), Ty::Wildcard(y, b)) => x == y && self.is_same(a, b),
            (Ty::Wildcard(..) | Ty::Scalar(_), _) | (_, Ty::Wildcard(..) | Ty::Scalar(_)) => false,
            (Ty::Unknown(_), _) | (_, Ty::Unknown(_)) => self.relate(a, Relation::Same, b),
            (Ty::Array(a), Ty::Array(b)) => self.is_same(a, b),
            (Ty::Class(x, a), Ty::Class(y, b)) => {
                x == y
                    && a.len() == b.len()
                    && a.iter().zip(b.iter()).all(|(a, b)| self.is_same(a, b))
            }
            _ => false,
        }
    }

    /// Whether every value of the erased type `sub` is one of `sup`, so that no cast is needed.
    pub(super) fn is_erased_subtype(&self, sub: &Type, sup: &Type) -> bool {
        match (sub, sup) {
            _ if sub == sup => true,
            (Type::Array(sub), Type::Array(sup)) => self.is_erased_subtype(sub, sup),
            (_, Type::Class(class)) => self.as_super(&Ty::from(sub), *class).is_some(),
            _ => false,
        }
    }

    /// JLS 5.1.10: gives a name to the type that each wildcard stands for.
    pub(super) fn capture(&mut self, ty: Ty) -> Ty {
        let Ty::Class(class, args) = &ty else { return ty };
        if !args.iter().any(|arg| matches!(arg, Ty::Wildcard(..))) {
            return ty;
        }
        let object = self.object_type();
        let fresh = args.iter().map(|arg| {
            let Ty::Wildcard(bound, inner) = arg else { return arg.clone() };
            let (upper, lower) = match bound {
                Bound::Extends => ((**inner).clone(), None),
                Bound::Super => (object.clone(), Some((**inner).clone())),
            };
            Ty::Var(self.type_vars.push(TypeVar { name: None, upper, lower }))
        });
        let captured = Ty::Class(*class, fresh.collect());
        let with = self.substitution(&captured);
        for ((param, fresh), written) in with.iter().zip(args.iter()) {
            if let (Ty::Var(fresh), Ty::Wildcard(..)) = (fresh, written) {
                let declared = self.type_vars[*param].upper.substitute(&with);
                let bounds = vec![self.type_vars[*fresh].upper.clone(), declared];
                self.type_vars[*fresh].upper = self.greatest_lower_bound(bounds);
            }
        }
        captured
    }

    /// The type that is all of `bounds`.
    pub(super) fn greatest_lower_bound(&self, bounds: Vec<Ty>) -> Ty {
        let mut parts = vec![self.object_type()];
        for bound in bounds {
            let erased = self.erase(&bound);
            let implied = |part: &Ty| self.is_erased_subtype(&self.erase(part), &erased);
            if !parts.contains(&bound)
                && (matches!(bound, Ty::Var(_)) || !parts.iter().any(implied))
            {
                parts.retain(|part| {
                    matches!(part, Ty::Var(_))
                        || !self.is_erased_subtype(&erased, &self.erase(part))
                });
                parts.push(bound);
            }
        }
        Ty::intersection(parts)
    }

    /// JLS 4.10.4, cut short: type arguments that differ become `? extends` a raw type.
    pub(super) fn least_upper_bound(&mut self, a: &Ty, b: &Ty) -> Ty {
        if self.is_subtype(a, b) {
            return b.clone();
        }
        if self.is_subtype(b, a) {
            return a.clone();
        }
        if let (Ty::Array(a), Ty::Array(b)) = (a, b)
            && a.is_reference()
            && b.is_reference()
        {
            return self.least_upper_bound(a, b).array();
        }
        let mut parts = Vec::new();
        for class in self.classes_of(a).into_iter().flat_map(|it| self.program.supertypes(it)) {
            if let (Some(a), Some(b)) = (self.as_super(a, class), self.as_super(b, class)) {
                parts.push((class, a, b));
            }
        }
        let parts = parts.into_iter().map(|(class, a, b)| {
            let args = a.arguments().iter().zip(b.arguments());
            Ty::Class(class, args.map(|(a, b)| self.containing(a, b)).collect())
        });
        let parts = parts.collect();
        self.greatest_lower_bound(parts)
    }

    fn containing(&self, a: &Ty, b: &Ty) -> Ty {
        if a == b {
            return a.clone();
        }
        let (a, b) = (self.raw(a), self.raw(b));
        let lineage = self.program.lineage(a.class().unwrap_or(self.object));
        let common = lineage.into_iter().find_map(|class| self.as_super(&b, class));
        Ty::Wildcard(Bound::Extends, Rc::new(self.raw(&common.unwrap_or(self.object_type()))))
    }

    /// The classes whose members a value of this type has.
    pub(super) fn classes_of(&self, ty: &Ty) -> Vec<ClassId> {
        match self.upper_bound(ty) {
            Ty::Class(class, _) => vec![class],
            Ty::Intersection(parts) => parts.iter().flat_map(|it| self.classes_of(it)).collect(),
            Ty::Array(_) | Ty::Table { .. } => vec![self.object],
            _ => Vec::new(),
        }
    }

    /// JLS 5.1.6.1: whether some object could have both of two reference types.
    pub(super) fn may_overlap(&self, a: &Ty, b: &Ty) -> bool {
        match (&self.upper_bound(a), &self.upper_bound(b)) {
            (Ty::Error | Ty::Null, _) | (_, Ty::Error | Ty::Null) => true,
            (Ty::Intersection(parts), other) | (other, Ty::Intersection(parts)) => {
                parts.iter().all(|part| self.may_overlap(part, other))
            }
            (Ty::Array(a), Ty::Array(b)) => self.may_overlap(a, b),
            (a @ Ty::Class(x, _), b @ Ty::Class(y, _)) => {
                match (self.as_super(a, *y), self.as_super(b, *x)) {
                    (Some(a), _) => !self.provably_distinct(&a, b),
                    (_, Some(b)) => !self.provably_distinct(a, &b),
                    (None, None) => [(*x, *y), (*y, *x)].iter().any(|&(interface, other)| {
                        self.program.classes[interface].is_interface
                            && !self.classes[other].is_final
                    }),
                }
            }
            (Ty::Class(class, _), other) | (other, Ty::Class(class, _)) => {
                self.as_super(other, *class).is_some()
            }
            (a, b) => a == b,
        }
    }

    fn provably_distinct(&self, a: &Ty, b: &Ty) -> bool {
        let is_definite =
            |ty: &Ty| !ty.any(&|it| matches!(it, Ty::Var(_) | Ty::Wildcard(..) | Ty::Error));
        a.arguments()
            .iter()
            .zip(b.arguments())
            .any(|(a, b)| a != b && is_definite(a) && is_definite(b))
    }
}
