//! Fields and methods: their types, resolved at the first lookup, and who may use them.

use std::fmt;
use std::rc::Rc;

use jubi_ir::Span;
use jubi_ir::host::Direction;

use super::Checker;
use super::declare::method_name;
use super::frame::Frame;
use super::scope::{Entry, Scope};
use super::ty::{Ty, VarId};
use crate::syntax::ast::{self, ExprKind, Modifier, Modifiers, TypeKind};
use crate::typed::{ClassId, Constant, Field, FieldId, Method, MethodId, MethodKind};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Private,
    Package,
    Protected,
    #[default]
    Public,
}

/// How code comes to a member.
#[derive(Clone, Copy)]
pub enum Via<'t> {
    /// By its class, by `super` or by a simple name.
    Class,
    Object(&'t Ty),
    /// As the constructor of an anonymous class's parent.
    Subclass,
}

pub struct FieldInfo<'a> {
    pub ty: Ty,
    pub access: Access,
    pub is_final: bool,
    /// `None` for an enum's constant or a field that the checker adds.
    pub syntax: Option<&'a ast::Declarator>,
    /// The value of a constant variable (JLS 4.12.4).
    pub constant: Option<Constant>,
}

pub struct MethodInfo<'a> {
    pub source: Source<'a>,
    pub access: Access,
    pub is_final: bool,
    pub is_varargs: bool,
    pub type_params: Vec<VarId>,
    pub params: Vec<Ty>,
    pub result: Ty,
    pub throws: Vec<Ty>,
    /// Has its type parameters, and not yet its parameters.
    pub scope: Scope<'a>,
    /// The constructor that this one runs with `this(…)`.
    pub delegates_to: Option<MethodId>,
}

/// Where a method's code comes from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Written(&'a ast::Method),
    DefaultConstructor,
    Initialisers,
    /// For a local class that creates its own instances, before its captures are all known.
    CopyCaptures,
    EnumValues,
    EnumValueOf,
    /// Casts its arguments for an overriding method whose erased types are narrower.
    Bridge(MethodId),
    /// Its body is checked with the expression.
    Lambda,
}

impl Access {
    pub fn of(modifiers: &Modifiers, in_interface: bool) -> Access {
        match () {
            () if modifiers.has(Modifier::Private) => Access::Private,
            () if modifiers.has(Modifier::Public) || in_interface => Access::Public,
            () if modifiers.has(Modifier::Protected) => Access::Protected,
            () => Access::Package,
        }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Access::Private => "private",
            Access::Package => "package-private",
            Access::Protected => "protected",
            Access::Public => "public",
        })
    }
}

pub fn direction(modifiers: &Modifiers) -> Option<Direction> {
    let input = modifiers.has(Modifier::In).then_some(Direction::In);
    input.or(modifiers.has(Modifier::Out).then_some(Direction::Out))
}

pub fn has_initialiser(declarator: &ast::Declarator) -> bool {
    declarator.init.is_some() || declarator.sizes().next().is_some()
}

/// Whether it has the form of a constant expression, so that checking it declares nothing.
fn looks_constant(expr: &ast::Expr) -> bool {
    match &expr.kind {
        ExprKind::Literal(_) | ExprKind::Name(_) => true,
        ExprKind::Field { target: operand, .. }
        | ExprKind::Paren(operand)
        | ExprKind::Unary { operand, .. }
        | ExprKind::Cast { operand, .. } => looks_constant(operand),
        ExprKind::Binary { left, right, .. } => looks_constant(left) && looks_constant(right),
        ExprKind::Conditional { condition, then, otherwise } => {
            [condition, then, otherwise].into_iter().all(|part| looks_constant(part))
        }
        _ => false,
    }
}

impl<'a> Checker<'a> {
    /// The field of this name that the class itself declares.
    pub fn field_named(&mut self, class: ClassId, name: &str) -> Option<FieldId> {
        let info = &self.classes[class];
        if let Some(&field) = info.fields.get(name) {
            return Some(field);
        }
        if let Some(&ordinal) = info.ordinals.get(name) {
            let constant = &info.constants()[ordinal];
            let field = self.add_hidden_field(class, name, Ty::plain(class), constant.name.span);
            self.program.fields[field].is_static = true;
            self.classes[class].fields.insert(name.to_owned(), field);
            return Some(field);
        }
        let (fields, declarator) = *info.field_syntax.get(name)?;
        Some(self.resolve_field(class, fields, declarator))
    }

    fn resolve_field(
        &mut self,
        class: ClassId,
        fields: &'a ast::Variables,
        declarator: &'a ast::Declarator,
    ) -> FieldId {
        let (modifiers, in_interface) = (&fields.modifiers, self.is_interface(class));
        let is_static = modifiers.has(Modifier::Static) || in_interface;
        let is_final = modifiers.has(Modifier::Final) || in_interface;
        let scope = self.member_scope(class, is_static);
        let base = self.value_type(&fields.ty, &scope);
        let ty = super::arrays::declared_type(base, declarator);
        let field = self.add_hidden_field(class, &declarator.name.text, ty, declarator.name.span);
        let (erased, info) = (&mut self.program.fields[field], &mut self.fields[field]);
        (erased.is_static, erased.direction) = (is_static, direction(modifiers));
        erased.is_transient = modifiers.has(Modifier::Transient);
        erased.role = super::individuals::role(modifiers);
        (info.access, info.is_final) = (Access::of(modifiers, in_interface), is_final);
        info.syntax = Some(declarator);
        // Known by name before its value is, so that constants defined by each other are none.
        self.classes[class].fields.insert(declarator.name.text.clone(), field);
        if is_final {
            self.fields[field].constant = self.initial_constant(field, scope);
        } else if is_static && modifiers.annotation("Param").is_some() {
            self.program.fields[field].param = self.initial_constant(field, scope);
        }
        field
    }

    fn initial_constant(&mut self, field: FieldId, scope: Scope<'a>) -> Option<Constant> {
        let init = self.fields[field].syntax?.init.as_ref().filter(|init| looks_constant(init))?;
        let (ty, owner) = (self.fields[field].ty.clone(), self.program.fields[field].owner);
        if !self.can_be_constant(&ty) {
            return None;
        }
        let (value, _) = self.in_frame(Frame::new(owner, scope), |this| {
            this.declare_this(init.span);
            this.expect(init, &ty)
        });
        super::emit::constant_of(&value)
    }

    /// Adds a final field that no name finds.
    pub(super) fn add_hidden_field(
        &mut self,
        owner: ClassId,
        name: &str,
        ty: Ty,
        span: Span,
    ) -> FieldId {
        self.program.fields.push(Field {
            name: name.to_owned(),
            span,
            owner,
            ty: self.erase(&ty),
            is_static: false,
            is_transient: false,
            role: None,
            direction: None,
            param: None,
        });
        let access = Access::Public;
        self.fields.push(FieldInfo { ty, access, is_final: true, syntax: None, constant: None })
    }

    /// The methods of this name, or for `<init>` the constructors, that the class itself declares.
    pub fn methods_named(&mut self, class: ClassId, name: &str) -> Vec<MethodId> {
        if let Some(methods) = self.classes[class].methods.get(name) {
            return methods.to_vec();
        }
        let written = self.classes[class].method_syntax.get(name).cloned().unwrap_or_default();
        let mut methods: Vec<_> = written.iter().map(|it| self.resolve_method(class, it)).collect();
        let (info, is_class) = (&self.classes[class], !self.is_interface(class));
        match name {
            "<init>" if methods.is_empty() && info.syntax.is_some() && is_class => {
                let mut default = self.implicit_method(class, Source::DefaultConstructor, Ty::Void);
                default.access = if info.is_enum() { Access::Private } else { Access::Public };
                methods.push(self.add_method(class, name, false, default));
            }
            "values" | "valueOf" if info.is_enum() => methods.push(self.enum_method(class, name)),
            _ => {}
        }
        if !methods.is_empty() {
            self.classes[class].methods.insert(name.to_owned(), Rc::from(&methods[..]));
        }
        methods
    }

    pub(super) fn method_written(&mut self, class: ClassId, syntax: &ast::Method) -> MethodId {
        let methods = self.methods_named(class, method_name(syntax));
        let is_it = |&method: &MethodId| self.program.methods[method].span == syntax.name.span;
        methods.into_iter().find(is_it).expect("each written method is declared")
    }

    fn resolve_method(&mut self, class: ClassId, syntax: &'a ast::Method) -> MethodId {
        let (modifiers, in_interface) = (&syntax.modifiers, self.is_interface(class));
        let is_static = modifiers.has(Modifier::Static) && syntax.result.is_some();
        let mut scope = self.member_scope(class, is_static);
        let type_params = self.declare_type_params(&syntax.type_params, &mut scope);
        self.resolve_bounds(&syntax.type_params, &type_params, &scope);
        let result = syntax.result.as_ref().filter(|ty| !matches!(ty.kind, TypeKind::Void));
        let info = MethodInfo {
            source: Source::Written(syntax),
            access: Access::of(modifiers, in_interface),
            is_final: modifiers.has(Modifier::Final),
            is_varargs: syntax.params.last().is_some_and(|param| param.is_varargs),
            type_params,
            params: syntax.params.iter().map(|param| self.value_type(&param.ty, &scope)).collect(),
            result: result.map_or(Ty::Void, |ty| self.value_type(ty, &scope)),
            throws: syntax.throws.iter().map(|ty| self.reference_type(ty, &scope)).collect(),
            scope,
            delegates_to: None,
        };
        let method = self.add_method(class, method_name(syntax), is_static, info);
        self.program.methods[method].span = syntax.name.span;
        self.program.methods[method].kind = match syntax.body {
            Some(_) => MethodKind::Code,
            None if modifiers.has(Modifier::Native) => MethodKind::Native,
            None if in_interface || modifiers.has(Modifier::Abstract) => MethodKind::Abstract,
            // Its missing body is reported; nothing else need be.
            None => MethodKind::Native,
        };
        method
    }

    /// A public method without parameters.
    pub(super) fn implicit_method(
        &self,
        class: ClassId,
        source: Source<'a>,
        result: Ty,
    ) -> MethodInfo<'a> {
        MethodInfo {
            source,
            access: Access::Public,
            is_final: false,
            is_varargs: false,
            type_params: Vec::new(),
            params: Vec::new(),
            result,
            throws: Vec::new(),
            scope: self.body_scope(class),
            delegates_to: None,
        }
    }

    pub(super) fn add_method(
        &mut self,
        owner: ClassId,
        name: &str,
        is_static: bool,
        info: MethodInfo<'a>,
    ) -> MethodId {
        self.program.methods.push(Method {
            name: name.to_owned(),
            span: self.program.classes[owner].span,
            owner,
            params: info.params.iter().map(|param| self.erase(param)).collect(),
            result: self.erase(&info.result),
            is_static,
            kind: MethodKind::Code,
        });
        self.methods.push(info)
    }

    pub(super) fn member_scope(&self, class: ClassId, is_static: bool) -> Scope<'a> {
        let mut scope = self.body_scope(class);
        if is_static {
            scope.push(Entry::Static);
        }
        scope
    }

    /// The names of the fields and methods of the class and its supertypes.
    pub(super) fn member_names(&self, class: ClassId) -> Vec<String> {
        let mut names = Vec::new();
        for info in self.program.supertypes(class).into_iter().map(|it| &self.classes[it]) {
            let written = info.field_syntax.keys().chain(info.method_syntax.keys());
            names.extend(written.map(|name| (*name).to_owned()));
            names.extend(info.constants().iter().map(|constant| constant.name.text.clone()));
        }
        names
    }

    /// JLS 6.6. The whole library counts as one package.
    pub(super) fn can_access(&self, owner: ClassId, access: Access, from: &Scope<'a>) -> bool {
        let in_package = || self.same_package(&self.classes[owner].scope, from);
        match access {
            Access::Public => true,
            Access::Package => in_package(),
            Access::Protected => {
                in_package() || from.classes().any(|(it, _)| self.program.is_subclass(it, owner))
            }
            Access::Private => self.nesting(owner).last() == from.classes().last().map(|it| it.0),
        }
    }

    /// Whether the current code may use a member, with the rules of JLS 6.6.2 for protected ones.
    pub(super) fn can_use(&self, owner: ClassId, access: Access, via: Via) -> bool {
        let scope = &self.frame.scope;
        match (access, via) {
            (Access::Protected, Via::Subclass) => true,
            (Access::Protected, Via::Object(ty)) => {
                let is_own = |class| {
                    self.program.is_subclass(class, owner) && self.as_super(ty, class).is_some()
                };
                self.can_access(owner, Access::Package, scope)
                    || scope.classes().any(|it| is_own(it.0))
            }
            _ => self.can_access(owner, access, scope),
        }
    }

    /// Whether a member of `owner` is also one of its subclass `class`.
    pub(super) fn is_inherited(&self, owner: ClassId, access: Access, class: ClassId) -> bool {
        let [a, b] = [owner, class].map(|it| &self.classes[it].scope);
        match access {
            Access::Public | Access::Protected => true,
            Access::Package => self.same_package(a, b),
            Access::Private => owner == class,
        }
    }

    fn same_package(&self, a: &Scope<'a>, b: &Scope<'a>) -> bool {
        let (is_one_file, a, b) = (a.unit == b.unit, &self.units[a.unit], &self.units[b.unit]);
        is_one_file || (a.in_library && b.in_library) || a.package == b.package
    }

    /// `name(int, String)`, as a diagnostic spells it.
    pub(super) fn show_method(&self, method: MethodId) -> String {
        let (erased, info) = (&self.program.methods[method], &self.methods[method]);
        let name = match erased.name.as_str() {
            "<init>" => self.class_name(erased.owner),
            name => name.to_owned(),
        };
        let params = self.show_all(&info.params, ", ");
        match params.strip_suffix("[]").filter(|_| info.is_varargs) {
            Some(params) => format!("{name}({params}...)"),
            None => format!("{name}({params})"),
        }
    }
}
