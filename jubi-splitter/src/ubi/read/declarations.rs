//! Sorts a `.ubi` file into fields, methods and one PE's statements, all in ordinary Jubi.
//!
//! ```text
//! int a, w[NPE][4]; a = w[1];    becomes    int a[NPE], w[NPE][4]; a[pe] = w[pe][1];
//! ```

use std::mem;

use jubi_ir::{Diagnostic, Scalar, Span};
use rustc_hash::FxHashMap;

use super::problem::Problem;
use super::program::{BOUNDS, PRESENT, THIS_PE};
use crate::syntax::ast::*;
use crate::syntax::visit::{self, Visitor};
use crate::ubi::{CHECK_INDEX, CHECK_PRESENT, NPE, PE};

#[derive(Default)]
pub struct Parts {
    /// The number of PEs, if the fields do not declare it.
    pub npe: Option<u32>,
    pub declared: Vec<Declared>,
    pub fields: Vec<Variables>,
    pub methods: Vec<Method>,
    pub stmts: Vec<Stmt>,
}

pub struct Declared {
    pub name: Ident,
    pub scalar: Scalar,
    pub role: Role,
    pub has_direction: bool,
    pub is_initialised: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Constant,
    Uniform,
    Shared,
    /// With this many dimensions, the PE's included.
    PerPe(usize),
}

impl Role {
    pub fn is_array(self) -> bool {
        matches!(self, Role::Shared | Role::PerPe(_))
    }
}

#[derive(Default)]
struct Sorter {
    parts: Parts,
    roles: FxHashMap<String, Role>,
    /// The parameters and local variables in scope.
    locals: Vec<String>,
    diagnostics: Vec<Diagnostic>,
}

pub fn sort(file: UbiFile, npe: Option<u32>) -> Result<Parts, Vec<Diagnostic>> {
    let mut sorter = Sorter::default();
    let mut has_results = false;
    for stmt in file.stmts {
        match stmt.kind {
            StmtKind::Return(Some(result)) => {
                has_results = true;
                sorter.result(&result);
            }
            _ if has_results => sorter.refuse(Problem::AfterResults, stmt.span),
            StmtKind::Variables(variables) if !matches!(variables.ty.kind, TypeKind::Var) => {
                sorter.declare_all(variables);
            }
            _ => sorter.parts.stmts.push(stmt),
        }
    }
    if !sorter.roles.contains_key(NPE) {
        sorter.parts.npe = npe;
        if npe.is_none() {
            sorter.refuse(Problem::NoCount, Span { end: 0, ..file.span });
        }
    }
    let (mut methods, mut stmts) = (file.methods, mem::take(&mut sorter.parts.stmts));
    methods.iter_mut().for_each(|method| sorter.method(method));
    sorter.stmts(&mut stmts);
    match sorter.diagnostics.is_empty() {
        true => Ok(Parts { methods, stmts, ..sorter.parts }),
        false => Err(sorter.diagnostics),
    }
}

fn name(text: &str, span: Span) -> Expr {
    Expr { kind: ExprKind::Name(Ident { text: text.into(), span }), span }
}

fn index(array: Expr, index: Expr, span: Span) -> Expr {
    Expr { kind: ExprKind::Index { array: Box::new(array), index: Box::new(index) }, span }
}

fn assign(target: Expr, value: Expr, span: Span) -> Expr {
    Expr {
        kind: ExprKind::Assign { op: None, target: Box::new(target), value: Box::new(value) },
        span,
    }
}

fn name_of(expr: &Expr) -> Option<&str> {
    let ExprKind::Name(name) = &expr.kind else { return None };
    Some(&name.text)
}

fn lists_elements(declarator: &Declarator) -> bool {
    matches!(declarator.init, Some(Expr { kind: ExprKind::ArrayInit(_), .. }))
}

impl Sorter {
    fn refuse(&mut self, problem: Problem, span: Span) {
        self.diagnostics.push(problem.at(span));
    }

    fn result(&mut self, result: &Expr) {
        if !name_of(result).is_some_and(|name| self.roles.contains_key(name)) {
            self.refuse(Problem::NotAResult, result.span);
        }
    }

    fn declare_all(&mut self, Variables { modifiers, ty, declarators, span }: Variables) {
        for mut declarator in declarators {
            let (scalar, role) = match (&ty.kind, self.role(&modifiers, &declarator)) {
                (&TypeKind::Primitive(scalar), Ok(role)) => (scalar, role),
                (kind, role) => {
                    let is_primitive = matches!(kind, TypeKind::Primitive(_));
                    let problem =
                        role.err().filter(|_| is_primitive).unwrap_or(Problem::NotPrimitive);
                    self.refuse(problem, declarator.name.span);
                    (Scalar::Int, Role::Shared)
                }
            };
            let name = declarator.name.clone();
            if name.text == NPE && (scalar, role) != (Scalar::Int, Role::Constant) {
                self.refuse(Problem::BadCount, name.span);
            }
            let is_initialised = declarator.init.is_some();
            if role == Role::PerPe(1) && declarator.dims.is_empty() {
                self.spread(&mut declarator);
            }
            let has_direction = modifiers.has(Modifier::In) || modifiers.has(Modifier::Out);
            self.roles.insert(name.text.clone(), role);
            self.parts.declared.push(Declared {
                name,
                scalar,
                role,
                has_direction,
                is_initialised,
            });
            let modifiers = field_modifiers(&modifiers, role);
            self.parts.fields.push(Variables {
                modifiers,
                ty: ty.clone(),
                declarators: vec![declarator],
                span,
            });
        }
    }

    fn role(&self, modifiers: &Modifiers, declarator: &Declarator) -> Result<Role, Problem> {
        let (rank, first_size) = (declarator.dims.len(), declarator.sizes().next());
        let is_array = rank > 0 || lists_elements(declarator);
        let is_constant = declarator.init.as_ref().is_some_and(|init| self.is_constant(init));
        match (modifiers.has(Modifier::Uniform), modifiers.has(Modifier::Shared)) {
            _ if declarator.name.text == PE => Err(Problem::ReservedName),
            (true, _) if is_array => Err(Problem::UniformArray),
            (_, true) if rank == 0 => Err(Problem::SharedScalar),
            (_, true) if first_size.is_some() || rank == 1 && lists_elements(declarator) => {
                Ok(Role::Shared)
            }
            (_, true) => Err(Problem::MissingSizes),
            _ if !is_array && is_constant && modifiers.has(Modifier::Final) => Ok(Role::Constant),
            (true, _) => Ok(Role::Uniform),
            _ if rank == 0 || first_size.and_then(name_of) == Some(NPE) => {
                Ok(Role::PerPe(rank.max(1)))
            }
            _ => Err(Problem::NotPerPe),
        }
    }

    /// Whether it has the form of a constant, and so is the same for every PE.
    fn is_constant(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Literal(_) => true,
            ExprKind::Name(name) => {
                self.roles.get(&name.text).map_or(name.text == NPE, |&role| role == Role::Constant)
            }
            ExprKind::Field { target, .. } => {
                name_of(target).is_some_and(|class| !self.roles.contains_key(class))
            }
            ExprKind::Paren(operand)
            | ExprKind::Unary { operand, .. }
            | ExprKind::Cast { operand, .. } => self.is_constant(operand),
            ExprKind::Binary { left, right, .. } => {
                self.is_constant(left) && self.is_constant(right)
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                [condition, then, otherwise].iter().all(|part| self.is_constant(part))
            }
            _ => false,
        }
    }

    /// Gives `int a = b + 1;` its dimension, and makes a statement of its value.
    fn spread(&mut self, declarator: &mut Declarator) {
        let (at, span) = (declarator.name.span, declarator.span);
        declarator.dims.push(Dim { size: Some(name(NPE, at)), span: at });
        if !lists_elements(declarator)
            && let Some(value) = declarator.init.take()
        {
            let kind = StmtKind::Expr(assign(name(&declarator.name.text, at), value, span));
            self.parts.stmts.push(Stmt { kind, span });
        }
    }

    fn per_pe_rank(&self, expr: &Expr) -> Option<usize> {
        let name = name_of(expr).filter(|name| self.locals.iter().all(|local| local != name))?;
        let &Role::PerPe(rank) = self.roles.get(name)? else { return None };
        Some(rank)
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.locals.len();
        visit(self);
        self.locals.truncate(outer);
    }
}

/// The fields belong to an object, since a static that nothing assigns would become a constant.
fn field_modifiers(written: &Modifiers, role: Role) -> Modifiers {
    let mut modifiers = written.clone();
    modifiers.keywords.retain(|&(modifier, _)| match modifier {
        Modifier::Uniform | Modifier::Shared | Modifier::Static => false,
        Modifier::Final => !role.is_array(),
        Modifier::In => !written.has(Modifier::Out),
        _ => true,
    });
    modifiers
}

/// The access that stands for a built-in check until the kernel has been specialised.
fn check_as_access(call: &Call, span: Span) -> Option<Expr> {
    match (&call.target, call.name.text.as_str(), &call.args[..]) {
        (None, CHECK_INDEX, [at, length]) => {
            Some(index(index(name(BOUNDS, span), at.clone(), span), length.clone(), span))
        }
        (None, CHECK_PRESENT, [test]) => {
            Some(assign(index(name(PRESENT, span), name(THIS_PE, span), span), test.clone(), span))
        }
        _ => None,
    }
}

impl Visitor for Sorter {
    fn method(&mut self, method: &mut Method) {
        method.modifiers.keywords.retain(|&(modifier, _)| modifier != Modifier::Static);
        self.scoped(|sorter| visit::walk_method(sorter, method));
    }

    fn param(&mut self, param: &mut Param) {
        self.locals.push(param.name.text.clone());
    }

    fn variables(&mut self, variables: &mut Variables) {
        for declarator in &mut variables.declarators {
            self.locals.push(declarator.name.text.clone());
            visit::walk_declarator(self, declarator);
        }
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        match &mut stmt.kind {
            StmtKind::Variables(variables) => return self.variables(variables),
            // The paper writes `#jubi` before the statements; here the whole file is the kernel.
            StmtKind::JubiBlock(block) => stmt.kind = StmtKind::Block(block.clone()),
            _ => {}
        }
        self.scoped(|sorter| visit::walk_stmt(sorter, stmt));
        if let StmtKind::Expr(expr) = &mut stmt.kind
            && let ExprKind::Call(call) = &expr.kind
            && let Some(access) = check_as_access(call, expr.span)
        {
            *expr = access;
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let ExprKind::Index { array, index } = &expr.kind
            && let Some(rank) = self.per_pe_rank(array)
        {
            if name_of(index) == Some(NPE) || rank == 1 && name_of(index) == Some(PE) {
                expr.kind = array.kind.clone();
            } else if rank == 1 {
                let name = name_of(array).unwrap_or_default().to_owned();
                return self.refuse(Problem::OtherPe { name }, expr.span);
            }
        }
        match self.per_pe_rank(expr) {
            Some(_) => *expr = index(expr.clone(), name(THIS_PE, expr.span), expr.span),
            None => self.scoped(|sorter| visit::walk_expr(sorter, expr)),
        }
    }
}
