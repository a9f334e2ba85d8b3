//! Classes, fields and texts, each added to the program when code first names it.

use std::collections::BTreeMap;
use std::rc::Rc;

use jubi_ir::host::{self, ClassKind};
use jubi_ir::{Const, Scalar};

use super::{Lowering, storage, value_type};
use crate::typed::{self, ClassId, FieldId, Type};

/// What every array is an instance of.
const ARRAY_SUPERTYPES: [&str; 3] = [OBJECT, "java.lang.Cloneable", "java.io.Serializable"];
const OBJECT: &str = "java.lang.Object";

impl Lowering<'_> {
    pub(super) fn object_class(&mut self) -> ClassId {
        self.library_class(OBJECT)
    }

    pub(super) fn string_type(&mut self) -> Type {
        Type::Class(self.library_class("java.lang.String"))
    }

    pub(super) fn declare_strings(&mut self) {
        let string = self.library_class("java.lang.String");
        let chars = self.checker.field_named(string, "chars").expect("a string has its chars");
        self.program.strings = host::StringClass {
            class: self.instantiate(&Type::Class(string)),
            chars: self.field(chars),
            chars_class: self.instantiate(&Type::Array(Type::Scalar(Scalar::Char).into())),
        };
    }

    pub(super) fn class(&mut self, ty: &Type) -> host::ClassId {
        if let Some(&class) = self.classes.get(ty) {
            return class;
        }
        let (name, supertypes) = match *ty {
            Type::Class(class) => {
                let typed = self.typed();
                (typed.classes[class].name.clone(), typed.supertypes(class).split_off(1))
            }
            _ => (descriptor(self.typed(), ty), vec![self.object_class()]),
        };
        let kind = self.kind(ty);
        let class = self.add_class(name, kind, &supertypes);
        self.classes.insert(ty.clone(), class);
        class
    }

    /// The first of the supertypes is the parent.
    pub(super) fn add_class(
        &mut self,
        name: String,
        kind: ClassKind,
        supertypes: &[ClassId],
    ) -> host::ClassId {
        let supertypes: Vec<_> =
            supertypes.iter().map(|&class| self.class(&Type::Class(class))).collect();
        self.program.classes.push(host::Class {
            name,
            kind,
            parent: supertypes.first().copied(),
            supertypes,
            fields: Vec::new(),
            methods: BTreeMap::new(),
            initialiser: None,
        })
    }

    fn kind(&mut self, ty: &Type) -> ClassKind {
        match ty {
            Type::Class(_) => ClassKind::Object,
            &Type::Table { element, rank } => ClassKind::Scalars { element, rank },
            Type::Array(element) => match **element {
                Type::Scalar(element) => ClassKind::Scalars { element, rank: 1 },
                _ => ClassKind::Refs { element: self.class(element) },
            },
            Type::Void | Type::Scalar(_) => unreachable!("{ty:?} is not a reference type"),
        }
    }

    /// Gives each array class its supertypes among the classes that the program has come to name.
    pub(super) fn relate_arrays(&mut self) {
        let typed = self.checker.program();
        for (array, &class) in self.classes.iter().filter(|(ty, _)| !matches!(ty, Type::Class(_))) {
            let wider =
                self.classes.iter().filter(|(ty, _)| *ty != array && fits(typed, array, ty));
            let supertypes = &mut self.program.classes[class].supertypes;
            *supertypes = wider.map(|(_, &class)| class).collect();
            supertypes.sort();
        }
    }

    pub(super) fn field(&mut self, field: FieldId) -> host::FieldId {
        if let Some(&known) = self.fields.get(&field) {
            return known;
        }
        let owner = self.class(&Type::Class(self.typed().fields[field].owner));
        let added = self.add_field(owner, declaration(&self.typed().fields[field]));
        self.fields.insert(field, added);
        added
    }

    pub(super) fn add_field(&mut self, owner: host::ClassId, field: host::Field) -> host::FieldId {
        let field = self.program.fields.push(field);
        self.program.classes[owner].fields.push(field);
        field
    }

    pub(super) fn static_field(&mut self, id: FieldId) -> host::StaticId {
        *self.statics.entry(id).or_insert_with(|| {
            let field = &self.checker.program().fields[id];
            let initial = Const::zero(value_type(&field.ty));
            self.program.statics.push(host::Static {
                field: declaration(field),
                initial,
                fixed: false,
            })
        })
    }

    pub(super) fn text(&mut self, text: &Rc<[u16]>) -> host::TextId {
        *self.texts.entry(text.clone()).or_insert_with(|| self.program.texts.push(text.to_vec()))
    }
}

fn declaration(field: &typed::Field) -> host::Field {
    let typed::Field { ref name, span, ref ty, direction, is_transient, role, .. } = *field;
    host::Field { name: name.clone(), storage: storage(ty), direction, is_transient, role, span }
}

/// Whether every value of `ty` is also one of `wider`, by JLS 4.10.
fn fits(typed: &typed::Program, ty: &Type, wider: &Type) -> bool {
    match (ty, wider) {
        (&Type::Class(class), &Type::Class(wider)) => typed.is_subclass(class, wider),
        (Type::Array(element), Type::Array(wider)) => fits(typed, element, wider),
        (Type::Array(_) | Type::Table { .. }, &Type::Class(wider)) => {
            ARRAY_SUPERTYPES.contains(&&*typed.classes[wider].name)
        }
        _ => ty == wider,
    }
}

/// The spelling of a type inside an array class's name.
fn descriptor(typed: &typed::Program, ty: &Type) -> String {
    match ty {
        Type::Void => "V".into(),
        Type::Scalar(Scalar::Boolean) => "Z".into(),
        Type::Scalar(Scalar::Long) => "J".into(),
        Type::Scalar(scalar) => scalar.keyword()[..1].to_uppercase(),
        &Type::Class(class) => format!("L{};", typed.classes[class].name),
        Type::Array(element) => format!("[{}", descriptor(typed, element)),
        &Type::Table { element, rank } => {
            "[".repeat(rank.into()) + &descriptor(typed, &Type::Scalar(element))
        }
    }
}
