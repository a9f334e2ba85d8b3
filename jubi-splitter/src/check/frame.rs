//! The body that is being checked: its locals, its way to enclosing instances, and its captures.

use cranelift_entity::{PrimaryMap, entity_impl};
use jubi_ir::Span;
use jubi_ir::host::Direction;
use rustc_hash::FxHashMap;

use super::jumps::Target;
use super::problem::Problem;
use super::scope::Scope;
use super::ty::Ty;
use super::{Checker, emit};
use crate::typed::{
    ClassId, Constant, Expr, ExprKind, FieldId, LabelId, Local, LocalId, Place, Stmt, StmtKind,
    Type,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VariableId(u32);
entity_impl!(VariableId, "variable");

/// A parameter or local variable of the source.
pub struct Variable<'a> {
    pub name: &'a str,
    pub span: Span,
    pub ty: Ty,
    /// The class whose code declares it; code in any other class must capture it.
    pub class: ClassId,
    pub local: LocalId,
    pub direction: Option<Direction>,
    pub is_final: bool,
    pub constant: Option<Constant>,
    /// The first use that captured it.
    pub captured_at: Option<Span>,
    /// For a `catch` parameter, the checked exceptions that it may hold (JLS 11.2.2).
    pub rethrows: Option<Vec<ClassId>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Method,
    Constructor,
    Initialisers,
}

/// A variable that code assigns.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Written {
    Local(LocalId),
    Field(FieldId),
}

pub struct Frame<'a> {
    /// The class of the method: for a lambda, the one made for it.
    pub class: ClassId,
    pub scope: Scope<'a>,
    pub role: Role,
    /// There is no `this`, not even a lambda's.
    pub is_static: bool,
    pub result: Ty,
    pub erased_result: Type,
    pub locals: PrimaryMap<LocalId, Local>,
    pub params: Vec<LocalId>,
    pub variables: Vec<VariableId>,
    /// The variables of `instanceof` patterns, by where they are named.
    pub patterns: FxHashMap<Span, VariableId>,
    /// Declarations that must go before the current statement.
    pub hoisted: Vec<Stmt>,
    pub labels: PrimaryMap<LabelId, ()>,
    /// The enclosing statements that matter to a jump.
    pub targets: Vec<Target<'a>>,
    /// Whether control can be here (JLS 14.22).
    pub is_reachable: bool,
    /// Checked exceptions that nothing has caught yet.
    pub thrown: Vec<(ClassId, Span)>,
    /// Where locals are assigned, in the order checked.
    pub assignments: Vec<(LocalId, Span)>,
    /// The loops' variables that are read-only copies of agents, each with a remedy.
    pub copies: FxHashMap<LocalId, &'static str>,
    /// In a lambda that is only being rehearsed, the types that it returns.
    pub returned: Option<Vec<Ty>>,
    /// In a `#jubi` block, what an index of `NPE` stands for.
    pub this_pe: Option<LocalId>,
    /// An error has left the code incomplete, so its data flow means nothing.
    pub is_flawed: bool,
}

/// `this` is the first local of an instance method.
const THIS: u32 = 0;

impl<'a> Frame<'a> {
    pub fn new(class: ClassId, mut scope: Scope<'a>) -> Self {
        scope.open_block();
        Frame {
            class,
            scope,
            role: Role::Method,
            is_static: true,
            result: Ty::Void,
            erased_result: Type::Void,
            locals: PrimaryMap::new(),
            params: Vec::new(),
            variables: Vec::new(),
            patterns: FxHashMap::default(),
            hoisted: Vec::new(),
            labels: PrimaryMap::new(),
            targets: Vec::new(),
            is_reachable: true,
            thrown: Vec::new(),
            assignments: Vec::new(),
            copies: FxHashMap::default(),
            returned: None,
            this_pe: None,
            is_flawed: false,
        }
    }

    pub fn add_local(&mut self, name: &str, ty: Type, span: Span) -> LocalId {
        self.locals.push(Local { name: name.to_owned(), span, ty, direction: None })
    }

    pub fn get(&self, local: LocalId, span: Span) -> Expr {
        emit::get(Place::Local(local), self.locals[local].ty.clone(), span)
    }

    pub fn this(&self, span: Span) -> Expr {
        emit::get(Place::Local(LocalId::from_u32(THIS)), Type::Class(self.class), span)
    }

    pub fn is_this(&self, expr: &Expr) -> bool {
        let is_first = matches!(expr.kind, ExprKind::Get(Place::Local(it)) if it.as_u32() == THIS);
        is_first && !self.is_static
    }

    /// Evaluates `value` in `stmts`, and returns an expression that yields it any number of times.
    pub fn keep(&mut self, value: Expr, stmts: &mut Vec<Stmt>) -> Expr {
        self.keep_as("", value, stmts)
    }

    pub fn keep_as(&mut self, name: &str, value: Expr, stmts: &mut Vec<Stmt>) -> Expr {
        if self.is_this(&value) || emit::scalar_of(&value).is_some() {
            return value;
        }
        let span = value.span;
        let local = self.add_local(name, value.ty.clone(), span);
        stmts.push(emit::stmt(StmtKind::Declare(local, Some(value)), span));
        self.get(local, span)
    }
}

impl<'a> Checker<'a> {
    pub(super) fn in_frame<T>(
        &mut self,
        frame: Frame<'a>,
        check: impl FnOnce(&mut Self) -> T,
    ) -> (T, Frame<'a>) {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = check(self);
        (result, std::mem::replace(&mut self.frame, outer))
    }

    /// What `check` declares is out of scope afterwards.
    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.scope.clone();
        self.frame.scope.open_block();
        let result = check(self);
        self.frame.scope = outer;
        result
    }

    pub(super) fn declare_this(&mut self, span: Span) {
        let this = self.frame.add_local("this", Type::Class(self.frame.class), span);
        self.frame.params.push(this);
        self.frame.is_static = false;
    }

    /// The class that `this` means in the source.
    pub(super) fn lexical_class(&self) -> ClassId {
        self.frame.scope.classes().next().map_or(self.frame.class, |(class, _)| class)
    }

    /// The enclosing instance of exactly this class, if the current code has one.
    pub(super) fn instance(&self, class: ClassId, span: Span) -> Option<Expr> {
        let mut instance = (!self.frame.is_static).then(|| self.frame.this(span))?;
        for inner in self.nesting(self.frame.class).take_while(|&inner| inner != class) {
            self.classes[inner].uses_outer.set(true);
            instance = self.get_field(instance, self.classes[inner].outer?);
        }
        Some(instance)
    }

    /// [`Self::instance`], for a use of `name` that the scope may have marked static.
    pub(super) fn instance_for(
        &mut self,
        (class, is_static): (ClassId, bool),
        name: &str,
        span: Span,
    ) -> Option<Expr> {
        let instance = self.instance(class, span).filter(|_| !is_static);
        if instance.is_none() {
            self.report(span, Problem::StaticContext { name: name.to_owned() });
        }
        instance
    }

    pub(super) fn get_field(&self, object: Expr, field: FieldId) -> Expr {
        let span = object.span;
        emit::get(Place::Field(object.into(), field), self.program.fields[field].ty.clone(), span)
    }

    /// Reads a variable. One from outside the class becomes a field of the innermost local class,
    /// and whatever creates that class then reads it in the same way.
    pub(super) fn get_variable(&mut self, id: VariableId, span: Span) -> Expr {
        let variable = &self.variables[id];
        if variable.class == self.frame.class {
            return self.frame.get(variable.local, span);
        }
        let name = variable.name;
        let holder = self.nesting(self.frame.class).find(|&class| self.classes[class].is_local);
        let holder = holder.expect("only a local class sees another class's variables");
        let Some(instance) = self.instance_for((holder, false), name, span) else {
            return self.invalid(span).expr;
        };
        let known = self.classes[holder].captures.iter().find(|capture| capture.0 == id);
        let field = known.map(|capture| capture.1).unwrap_or_else(|| {
            let Variable { ref ty, span: declared, direction, .. } = self.variables[id];
            let field = self.add_hidden_field(holder, name, ty.clone(), declared);
            self.program.fields[field].direction = direction;
            self.classes[holder].captures.push((id, field));
            self.variables[id].captured_at.get_or_insert(span);
            field
        });
        self.get_field(instance, field)
    }
}
