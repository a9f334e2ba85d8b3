//! Enters classes in the tables, and resolves what they extend.

use std::cell::Cell;
use std::rc::Rc;

use jubi_ir::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use super::frame::VariableId;
use super::members::Access;
use super::problem::Problem;
use super::scope::{Entry, Scope};
use super::ty::{Ty, TypeVar, VarId};
use crate::syntax::ast::{self, ClassKind, Member, Modifier};
use crate::typed::{Class, ClassId, FieldId, MethodId};

/// Longer chains of inheritance are refused, which keeps questions about them quick.
pub const MAX_SUPERTYPES: usize = 256;

pub struct Unit<'a> {
    pub package: String,
    pub imports: &'a [ast::Import],
    pub in_library: bool,
}

#[derive(Default)]
pub struct ClassInfo<'a> {
    /// `None` for an anonymous class or a lambda.
    pub syntax: Option<&'a ast::Class>,
    pub members: &'a [Member],
    /// The scope of its header; its body adds [`Entry::Members`].
    pub scope: Scope<'a>,
    pub access: Access,
    pub is_final: bool,
    /// Declared in a method's code, from which it may capture variables.
    pub is_local: bool,
    /// For a local class this is the class of the code around it, which may be a lambda's.
    pub enclosing: Option<ClassId>,
    /// Holds the enclosing instance, if it has one.
    pub outer: Option<FieldId>,
    /// Whether any code has reached through `outer`.
    pub uses_outer: Cell<bool>,
    pub captures: Vec<(VariableId, FieldId)>,
    /// Its code is being checked, so `captures` may still grow.
    pub is_open: bool,
    /// Its own, which number `arity`, and then those of the class that it is an inner member of.
    pub type_params: Vec<VarId>,
    pub arity: usize,
    /// Its parent and then its interfaces.
    pub supertypes: Vec<Ty>,
    /// A supertype is in error, so that any name might be an inherited member.
    pub is_incomplete: bool,
    pub header_begun: bool,
    /// How many classes of each name its code has declared, to number them.
    local_classes: FxHashMap<&'a str, usize>,
    pub member_classes: FxHashMap<&'a str, ClassId>,
    /// The place of each of an enum's constants.
    pub ordinals: FxHashMap<&'a str, usize>,
    pub field_syntax: FxHashMap<&'a str, (&'a ast::Variables, &'a ast::Declarator)>,
    pub method_syntax: FxHashMap<&'a str, Vec<&'a ast::Method>>,
    /// The members that have been looked up so far.
    pub fields: FxHashMap<String, FieldId>,
    pub methods: FxHashMap<String, Rc<[MethodId]>>,
    /// The methods that run its initialisers, by whether those are static.
    pub initialisers: FxHashMap<bool, Option<MethodId>>,
    /// The blank `final` fields that its instance initialisers assign.
    pub initialised: Vec<FieldId>,
}

impl<'a> ClassInfo<'a> {
    pub fn is_enum(&self) -> bool {
        self.syntax.is_some_and(|syntax| syntax.kind == ClassKind::Enum)
    }

    pub fn constants(&self) -> &'a [ast::EnumConstant] {
        self.syntax.map_or(&[], |syntax| &syntax.constants)
    }
}

pub fn qualify(package: &str, name: &str) -> String {
    if package.is_empty() { name.to_owned() } else { format!("{package}.{name}") }
}

/// The name under which a method or constructor is looked up.
pub fn method_name(method: &ast::Method) -> &str {
    if method.result.is_some() { &method.name.text } else { "<init>" }
}

impl<'a> Checker<'a> {
    /// Declares the file's classes and their member classes, and returns them all.
    pub(super) fn declare_unit(
        &mut self,
        unit: &'a ast::CompilationUnit,
        in_library: bool,
    ) -> Vec<ClassId> {
        let package = ast::joined(&unit.package);
        let id = self.units.push(Unit { package, imports: &unit.imports, in_library });
        let mut declared = Vec::new();
        for class in &unit.classes {
            let name = qualify(&self.units[id].package, &class.name.text);
            let info = ClassInfo { scope: Scope::of_file(id), ..ClassInfo::default() };
            self.declare_class(class, name, info, &mut declared);
        }
        declared
    }

    /// Declares and checks a class that is written as a statement.
    pub(super) fn local_class(&mut self, syntax: &'a ast::Class) {
        let earlier = self.frame.scope.in_method().find_map(|entry| match entry {
            Entry::Type(name, ty) if *name == syntax.name.text => ty.class(),
            _ => None,
        });
        if let Some(earlier) = earlier {
            self.report_duplicate("class", &syntax.name, self.program.classes[earlier].span);
        }
        let class = self.classes.next_key();
        self.frame.scope.push(Entry::Type(&syntax.name.text, Ty::plain(class)));
        let (name, info) = self.start_local_class(&syntax.name.text);
        let mut declared = Vec::new();
        self.declare_class(syntax, name, info, &mut declared);
        self.classes[class].is_open = true;
        self.check_classes(&declared);
        self.classes[class].is_open = false;
    }

    /// Declares an anonymous class, or with no members the class of a lambda. Returns it and then
    /// its member classes.
    pub(super) fn unnamed_class(
        &mut self,
        suffix: &'a str,
        base: Ty,
        members: &'a [Member],
        span: Span,
    ) -> Vec<ClassId> {
        let (name, info) = self.start_local_class(suffix);
        let info = ClassInfo { members, is_final: true, header_begun: true, ..info };
        let class = self.add_class(name, span, info);
        self.add_outer(class, self.frame.is_static);
        self.add_supertype(class, base, span);
        let mut declared = vec![class];
        self.declare_members(class, &mut declared);
        declared
    }

    fn start_local_class(&mut self, suffix: &'a str) -> (String, ClassInfo<'a>) {
        let host = self.lexical_class();
        let count = self.classes[host].local_classes.entry(suffix).or_default();
        *count += 1;
        let name = format!("{}${count}{suffix}", self.program.classes[host].name);
        let (scope, enclosing) = (self.frame.scope.clone(), Some(self.frame.class));
        (name, ClassInfo { scope, enclosing, is_local: true, ..ClassInfo::default() })
    }

    fn add_class(&mut self, name: String, span: Span, mut info: ClassInfo<'a>) -> ClassId {
        let is_interface = info.syntax.is_some_and(|it| it.kind == ClassKind::Interface);
        let is_abstract = info.syntax.is_some_and(|it| it.modifiers.has(Modifier::Abstract));
        let parent = (!self.classes.is_empty()).then_some(self.object);
        info.supertypes.extend(parent.map(Ty::plain));
        self.program.classes.push(Class {
            name,
            span,
            in_library: self.units[info.scope.unit].in_library,
            is_interface,
            is_abstract: is_abstract || is_interface,
            parent,
            interfaces: Vec::new(),
        });
        self.classes.push(info)
    }

    fn declare_class(
        &mut self,
        syntax: &'a ast::Class,
        name: String,
        mut info: ClassInfo<'a>,
        declared: &mut Vec<ClassId>,
    ) -> ClassId {
        let in_interface = !info.is_local && info.enclosing.is_some_and(|it| self.is_interface(it));
        let is_static = syntax.modifiers.has(Modifier::Static)
            || syntax.kind != ClassKind::Class
            || in_interface;
        if is_static {
            info.scope.push(Entry::Static);
        }
        info.type_params = self.declare_type_params(&syntax.type_params, &mut info.scope);
        info.arity = info.type_params.len();
        if let Some(enclosing) = info.enclosing.filter(|_| !is_static && !info.is_local) {
            info.type_params.extend(&self.classes[enclosing].type_params);
        }
        let has_variants = syntax.constants.iter().any(|constant| constant.body.is_some());
        let is_plain_enum = syntax.kind == ClassKind::Enum && !has_variants;
        info.is_final = syntax.modifiers.has(Modifier::Final)
            || is_plain_enum
            || syntax.kind == ClassKind::Record;
        info.access = Access::of(&syntax.modifiers, in_interface);
        (info.syntax, info.members) = (Some(syntax), &syntax.body.members);
        let is_local = info.is_local;
        let class = self.add_class(name.clone(), syntax.name.span, info);
        self.program.classes[class].is_abstract |=
            has_variants && syntax.constants.iter().all(|constant| constant.body.is_some());
        self.add_outer(class, is_static || (is_local && self.frame.is_static));
        if !self.nesting(class).any(|it| self.classes[it].is_local) {
            let first = *self.by_name.entry(name).or_insert(class);
            if first != class {
                self.report_duplicate("class", &syntax.name, self.program.classes[first].span);
            }
        }
        declared.push(class);
        self.declare_members(class, declared);
        class
    }

    fn add_outer(&mut self, class: ClassId, is_static: bool) {
        if let Some(enclosing) = self.classes[class].enclosing.filter(|_| !is_static) {
            let span = self.program.classes[class].span;
            let field = self.add_hidden_field(class, "this$0", Ty::plain(enclosing), span);
            self.classes[class].outer = Some(field);
        }
    }

    fn declare_members(&mut self, class: ClassId, declared: &mut Vec<ClassId>) {
        let info = &mut self.classes[class];
        for (ordinal, constant) in info.constants().iter().enumerate() {
            info.ordinals.entry(&constant.name.text).or_insert(ordinal);
        }
        for member in self.classes[class].members {
            let info = &mut self.classes[class];
            match member {
                Member::Fields(fields) => {
                    for field in &fields.declarators {
                        info.field_syntax.entry(&field.name.text).or_insert((fields, field));
                    }
                }
                Member::Method(method) => {
                    info.method_syntax.entry(method_name(method)).or_default().push(method);
                }
                Member::Initializer { .. } => {}
                Member::Class(syntax) => {
                    let name = format!("{}${}", self.program.classes[class].name, syntax.name.text);
                    let scope = self.body_scope(class);
                    let info = ClassInfo { scope, enclosing: Some(class), ..ClassInfo::default() };
                    let member = self.declare_class(syntax, name, info, declared);
                    self.classes[class].member_classes.entry(&syntax.name.text).or_insert(member);
                }
            }
        }
    }

    pub(super) fn declare_type_params(
        &mut self,
        params: &'a [ast::TypeParam],
        scope: &mut Scope<'a>,
    ) -> Vec<VarId> {
        let declare = |param: &'a ast::TypeParam| {
            let (name, upper) = (Some(param.name.text.clone()), self.object_type());
            let var = self.type_vars.push(TypeVar { name, upper, lower: None });
            scope.push(Entry::Type(&param.name.text, Ty::Var(var)));
            var
        };
        params.iter().map(declare).collect()
    }

    pub(super) fn resolve_bounds(
        &mut self,
        params: &[ast::TypeParam],
        vars: &[VarId],
        scope: &Scope<'a>,
    ) {
        for (param, &var) in params.iter().zip(vars).filter(|(param, _)| !param.bounds.is_empty()) {
            let bounds: Vec<_> =
                param.bounds.iter().map(|it| self.reference_type(it, scope)).collect();
            if bounds.iter().any(|bound| self.is_bounded_by(bound, var)) {
                self.report(param.name.span, Problem::Cycle { name: param.name.text.clone() });
            } else {
                self.type_vars[var].upper = Ty::intersection(bounds);
            }
        }
    }

    fn is_bounded_by(&self, ty: &Ty, var: VarId) -> bool {
        match ty {
            Ty::Var(own) => *own == var || self.is_bounded_by(&self.type_vars[*own].upper, var),
            Ty::Array(element) => self.is_bounded_by(element, var),
            Ty::Intersection(parts) => parts.iter().any(|part| self.is_bounded_by(part, var)),
            _ => false,
        }
    }

    /// Resolves the class's bounds and supertypes, unless that has begun already.
    pub(super) fn resolve_header(&mut self, class: ClassId) {
        let info = &mut self.classes[class];
        let begun = std::mem::replace(&mut info.header_begun, true);
        let (Some(syntax), false) = (info.syntax, begun) else { return };
        let (scope, vars) = (info.scope.clone(), info.type_params.clone());
        self.resolve_bounds(&syntax.type_params, &vars, &scope);
        if syntax.kind == ClassKind::Enum
            && let Some(base) = self.library_class("java.lang.Enum", syntax.name.span)
        {
            self.add_supertype(class, Ty::Class(base, [Ty::plain(class)].into()), syntax.name.span);
        }
        let mut seen = FxHashSet::default();
        let parent = syntax.superclass.iter().map(|written| (written, false));
        for (written, as_interface) in parent.chain(syntax.interfaces.iter().map(|it| (it, true))) {
            let ty = self.reference_type(written, &scope);
            let repeated = !seen.insert(ty.class());
            match self.supertype_fault(&ty, as_interface, repeated) {
                None => self.add_supertype(class, ty, written.span),
                Some(why) => {
                    self.report(written.span, Problem::BadSupertype { name: self.show(&ty), why });
                    self.classes[class].is_incomplete = true;
                }
            }
        }
    }

    /// Why `ty` cannot follow `extends` or `implements`.
    pub(super) fn supertype_fault(
        &self,
        ty: &Ty,
        as_interface: bool,
        repeated: bool,
    ) -> Option<&'static str> {
        let Some(class) = ty.class() else {
            return (*ty != Ty::Error).then_some("it is not a class or an interface");
        };
        let has_wildcard = ty.arguments().iter().any(|arg| matches!(arg, Ty::Wildcard(..)));
        let info = &self.classes[class];
        [
            (
                as_interface && !self.is_interface(class),
                "it is a class, and an interface is needed",
            ),
            (
                !as_interface && self.is_interface(class),
                "it is an interface, and a class is needed",
            ),
            (info.is_final || info.is_enum(), "it is final"),
            (self.program.classes[class].name == "java.lang.Enum", "only an `enum` extends it"),
            (has_wildcard, "it has a wildcard"),
            (repeated, "it is named twice"),
        ]
        .into_iter()
        .find_map(|(is_faulty, why)| is_faulty.then_some(why))
    }

    /// The edge that would close a cycle is left out, so the tables never hold one.
    fn add_supertype(&mut self, class: ClassId, ty: Ty, span: Span) {
        let Some(base) = ty.class() else {
            self.classes[class].is_incomplete = true;
            return;
        };
        let above = self.program.supertypes(base);
        if above.iter().any(|&above| self.nesting(above).any(|it| it == class)) {
            self.report(span, Problem::Cycle { name: self.class_name(class) });
            self.classes[class].is_incomplete = true;
        } else if self.is_interface(base) {
            self.program.classes[class].interfaces.push(base);
            self.classes[class].supertypes.push(ty);
        } else {
            self.program.classes[class].parent = Some(base);
            self.classes[class].supertypes[0] = ty;
        }
    }

    pub(super) fn body_scope(&self, class: ClassId) -> Scope<'a> {
        let mut scope = self.classes[class].scope.clone();
        scope.push(Entry::Members(class));
        scope
    }

    /// The class, and then those around it.
    pub(super) fn nesting(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |&class| self.classes[class].enclosing)
    }

    pub(super) fn is_interface(&self, class: ClassId) -> bool {
        self.program.classes[class].is_interface
    }

    /// Whether it may have members that an error has hidden.
    pub(super) fn is_incomplete(&self, class: ClassId) -> bool {
        self.program.supertypes(class).iter().any(|&class| self.classes[class].is_incomplete)
    }

    pub(super) fn report_duplicate(&mut self, what: &'static str, name: &ast::Ident, first: Span) {
        let problem = Problem::Duplicate { what, name: name.text.clone() };
        self.report_with(name.span, problem, first, "first declared here");
    }
}
