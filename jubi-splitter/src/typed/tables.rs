//! Classes, fields, methods and their erased types.

use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use jubi_ir::host::{Direction, Role};
use jubi_ir::{Const, Scalar, Span, Storage};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ClassId(u32);
entity_impl!(ClassId, "class");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldId(u32);
entity_impl!(FieldId, "field");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MethodId(u32);
entity_impl!(MethodId, "method");

/// Everything declared so far. It grows as more of the library is used; entries never change.
#[derive(Debug, Default)]
pub struct Program {
    pub classes: PrimaryMap<ClassId, Class>,
    pub fields: PrimaryMap<FieldId, Field>,
    pub methods: PrimaryMap<MethodId, Method>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// The type of an expression that yields nothing.
    Void,
    Scalar(Scalar),
    /// A class or an interface. `null` has the type `Object`.
    Class(ClassId),
    Array(Rc<Type>),
    /// A rectangular table, with a rank of two or more.
    Table {
        element: Scalar,
        rank: u8,
    },
}

/// The value of a constant expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Scalar(Const),
    Text(Rc<[u16]>),
}

#[derive(Debug)]
pub struct Class {
    /// As `Class.getName` spells it: `java.lang.String`, `Outer$Inner`, `Outer$1`.
    pub name: String,
    pub span: Span,
    pub in_library: bool,
    pub is_interface: bool,
    /// True of interfaces too.
    pub is_abstract: bool,
    /// `None` only for `Object`, which is also the parent of every interface.
    pub parent: Option<ClassId>,
    /// Those that it names itself.
    pub interfaces: Vec<ClassId>,
}

#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub span: Span,
    pub owner: ClassId,
    pub ty: Type,
    pub is_static: bool,
    pub is_transient: bool,
    pub role: Option<Role>,
    pub direction: Option<Direction>,
    /// The default of an `@Param`. No initialiser stores it: the field has it from the start.
    pub param: Option<Constant>,
}

#[derive(Debug)]
pub struct Method {
    /// `<init>` for a constructor, which is an instance method that returns nothing.
    pub name: String,
    pub span: Span,
    pub owner: ClassId,
    /// Without the receiver.
    pub params: Vec<Type>,
    pub result: Type,
    pub is_static: bool,
    pub kind: MethodKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MethodKind {
    /// It has a [`super::Body`].
    Code,
    Abstract,
    Native,
}

impl Type {
    /// How a variable of this type is kept. `None` for `void`.
    pub fn storage(&self) -> Option<Storage> {
        match self {
            Type::Void => None,
            Type::Scalar(scalar) => Some(Storage::Scalar(*scalar)),
            Type::Class(_) | Type::Array(_) | Type::Table { .. } => Some(Storage::Ref),
        }
    }
}

impl Program {
    /// The class, its parent, and so on up to `Object`.
    pub fn lineage(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |&class| self.classes[class].parent)
    }

    /// The class's lineage, and then each interface that it implements, once.
    pub fn supertypes(&self, class: ClassId) -> Vec<ClassId> {
        let mut all: Vec<_> = self.lineage(class).collect();
        let mut next = 0;
        while let Some(&class) = all.get(next) {
            for interface in &self.classes[class].interfaces {
                if !all.contains(interface) {
                    all.push(*interface);
                }
            }
            next += 1;
        }
        all
    }

    pub fn is_subclass(&self, class: ClassId, of: ClassId) -> bool {
        match self.classes[of].is_interface {
            true => self.supertypes(class).contains(&of),
            false => self.lineage(class).any(|ancestor| ancestor == of),
        }
    }
}
