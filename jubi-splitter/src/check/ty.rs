//! Types as the source has them, with their generics.

use std::rc::Rc;

use cranelift_entity::entity_impl;
use jubi_ir::Scalar;

use super::Checker;
use super::infer::UnknownId;
use crate::syntax::ast::Bound;
use crate::typed::{ClassId, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VarId(u32);
entity_impl!(VarId, "var");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// Stands for a type that was reported as wrong.
    Error,
    Void,
    Null,
    Scalar(Scalar),
    /// With an argument for each of `ClassInfo::type_params`, or with none if it is raw.
    Class(ClassId, Rc<[Ty]>),
    Array(Rc<Ty>),
    Table {
        element: Scalar,
        rank: u8,
    },
    Var(VarId),
    /// Only as a type argument. `?` is `? extends Object`.
    Wildcard(Bound, Rc<Ty>),
    /// `A & B`, with the type that it erases to first.
    Intersection(Rc<[Ty]>),
    /// A type argument that is being inferred.
    Unknown(UnknownId),
}

/// A type parameter, or the type that a wildcard has been captured as.
pub struct TypeVar {
    /// `None` for a captured wildcard.
    pub name: Option<String>,
    pub upper: Ty,
    pub lower: Option<Ty>,
}

/// What replaces each of some type variables.
pub type Substitution = Vec<(VarId, Ty)>;

impl Ty {
    pub const BOOLEAN: Ty = Ty::Scalar(Scalar::Boolean);
    pub const INT: Ty = Ty::Scalar(Scalar::Int);

    pub fn plain(class: ClassId) -> Ty {
        Ty::Class(class, Rc::default())
    }

    pub fn array(self) -> Ty {
        if self == Ty::Error { self } else { Ty::Array(Rc::new(self)) }
    }

    pub fn intersection(mut parts: Vec<Ty>) -> Ty {
        if parts.len() == 1 { parts.remove(0) } else { Ty::Intersection(parts.into()) }
    }

    pub fn class(&self) -> Option<ClassId> {
        if let Ty::Class(class, _) = self { Some(*class) } else { None }
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let Ty::Scalar(scalar) = self { Some(*scalar) } else { None }
    }

    pub fn is_reference(&self) -> bool {
        !matches!(self, Ty::Void | Ty::Scalar(_))
    }

    pub fn arguments(&self) -> &[Ty] {
        if let Ty::Class(_, args) = self { args } else { &[] }
    }

    /// Whether `test` holds of it or of any type inside it.
    pub fn any(&self, test: &impl Fn(&Ty) -> bool) -> bool {
        test(self)
            || match self {
                Ty::Class(_, parts) | Ty::Intersection(parts) => {
                    parts.iter().any(|part| part.any(test))
                }
                Ty::Array(inner) | Ty::Wildcard(_, inner) => inner.any(test),
                Ty::Error | Ty::Void | Ty::Null | Ty::Scalar(_) | Ty::Table { .. } => false,
                Ty::Var(_) | Ty::Unknown(_) => false,
            }
    }

    pub fn has_error(&self) -> bool {
        self.any(&|ty| *ty == Ty::Error)
    }

    /// Replaces each type variable or unknown for which `leaf` gives a type.
    pub fn replace(&self, leaf: &mut impl FnMut(&Ty) -> Option<Ty>) -> Ty {
        match self {
            Ty::Class(_, args) if args.is_empty() => self.clone(),
            Ty::Class(class, args) => {
                Ty::Class(*class, args.iter().map(|arg| arg.replace(leaf)).collect())
            }
            Ty::Intersection(parts) => {
                Ty::Intersection(parts.iter().map(|part| part.replace(leaf)).collect())
            }
            Ty::Array(element) => element.replace(leaf).array(),
            Ty::Wildcard(bound, inner) => match inner.replace(leaf) {
                Ty::Wildcard(_, inner) => Ty::Wildcard(*bound, inner),
                inner => Ty::Wildcard(*bound, Rc::new(inner)),
            },
            Ty::Var(_) | Ty::Unknown(_) => leaf(self).unwrap_or_else(|| self.clone()),
            Ty::Error | Ty::Void | Ty::Null | Ty::Scalar(_) | Ty::Table { .. } => self.clone(),
        }
    }

    pub fn substitute(&self, with: &Substitution) -> Ty {
        self.replace(&mut |leaf| {
            with.iter().find(|(var, _)| *leaf == Ty::Var(*var)).map(|(_, ty)| ty.clone())
        })
    }
}

impl From<&Type> for Ty {
    fn from(erased: &Type) -> Ty {
        match *erased {
            Type::Void => Ty::Void,
            Type::Scalar(scalar) => Ty::Scalar(scalar),
            Type::Class(class) => Ty::plain(class),
            Type::Array(ref element) => Ty::from(&**element).array(),
            Type::Table { element, rank } => Ty::Table { element, rank },
        }
    }
}

impl Checker<'_> {
    pub(super) fn object_type(&self) -> Ty {
        Ty::plain(self.object)
    }

    pub(super) fn string_type(&self) -> Ty {
        Ty::plain(self.string)
    }

    /// The type of `this` in the class.
    pub(super) fn this_type(&self, class: ClassId) -> Ty {
        Ty::Class(class, self.classes[class].type_params.iter().map(|&var| Ty::Var(var)).collect())
    }

    pub(super) fn is_raw(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Class(class, args) if args.len() < self.classes[*class].type_params.len())
    }

    /// The arguments of a class type, by the parameters that they stand for.
    pub(super) fn substitution(&self, ty: &Ty) -> Substitution {
        let params = ty.class().map_or(&[][..], |class| &self.classes[class].type_params);
        params.iter().copied().zip(ty.arguments().iter().cloned()).collect()
    }

    /// JLS 4.6.
    pub(super) fn erase(&self, ty: &Ty) -> Type {
        match *ty {
            Ty::Void => Type::Void,
            Ty::Scalar(scalar) => Type::Scalar(scalar),
            Ty::Class(class, _) => Type::Class(class),
            Ty::Array(ref element) => Type::Array(Rc::new(self.erase(element))),
            Ty::Table { element, rank } => Type::Table { element, rank },
            Ty::Var(var) => self.erase(&self.type_vars[var].upper),
            Ty::Wildcard(Bound::Extends, ref upper) => self.erase(upper),
            Ty::Intersection(ref parts) => self.erase(&parts[0]),
            Ty::Error | Ty::Null | Ty::Wildcard(Bound::Super, _) | Ty::Unknown(_) => {
                Type::Class(self.object)
            }
        }
    }

    pub(super) fn raw(&self, ty: &Ty) -> Ty {
        if *ty == Ty::Error { Ty::Error } else { Ty::from(&self.erase(ty)) }
    }

    /// The class, array or intersection that bounds a type variable; any other type is its own.
    pub(super) fn upper_bound(&self, ty: &Ty) -> Ty {
        match ty {
            Ty::Var(var) => self.upper_bound(&self.type_vars[*var].upper),
            _ => ty.clone(),
        }
    }

    /// The type as a diagnostic spells it.
    pub(super) fn show(&self, ty: &Ty) -> String {
        match ty {
            Ty::Error => "?".to_owned(),
            Ty::Void => "void".to_owned(),
            Ty::Null => "null".to_owned(),
            Ty::Scalar(scalar) => scalar.to_string(),
            Ty::Class(class, args) => match &args[..args.len().min(self.classes[*class].arity)] {
                [] => self.class_name(*class),
                own => format!("{}<{}>", self.class_name(*class), self.show_all(own, ", ")),
            },
            Ty::Array(element) => format!("{}[]", self.show(element)),
            Ty::Table { element, rank } => format!("{element}[{}]", ",".repeat(*rank as usize - 1)),
            Ty::Var(var) => match &self.type_vars[*var] {
                TypeVar { name: Some(name), .. } => name.clone(),
                TypeVar { lower: Some(lower), .. } => format!("? super {}", self.show(lower)),
                TypeVar { upper, .. } => {
                    self.show(&Ty::Wildcard(Bound::Extends, Rc::new(self.raw(upper))))
                }
            },
            Ty::Wildcard(Bound::Extends, upper) if **upper == self.object_type() => "?".to_owned(),
            Ty::Wildcard(Bound::Extends, upper) => format!("? extends {}", self.show(upper)),
            Ty::Wildcard(Bound::Super, lower) => format!("? super {}", self.show(lower)),
            Ty::Intersection(parts) => self.show_all(parts, " & "),
            Ty::Unknown(unknown) => self.show(&self.best_guess(*unknown)),
        }
    }

    pub(super) fn show_all(&self, types: &[Ty], separator: &str) -> String {
        types.iter().map(|ty| self.show(ty)).collect::<Vec<_>>().join(separator)
    }

    /// Its simple name, or for a class without one, what it extends or implements.
    pub(super) fn class_name(&self, class: ClassId) -> String {
        let info = &self.classes[class];
        match (info.syntax, info.supertypes.last()) {
            (Some(syntax), _) => syntax.name.text.clone(),
            (None, Some(base)) => format!("anonymous {}", self.show(base)),
            (None, None) => self.program.classes[class].name.clone(),
        }
    }
}
