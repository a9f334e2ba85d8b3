//! A first walk over a file, to learn which names it uses before any of it is rewritten.

use std::collections::{BTreeMap, BTreeSet};

use jubi_ir::Span;

use crate::syntax::ast::*;
use crate::syntax::visit::{self, Visitor};

/// The methods of `Math` whose results Java fixes to the bit.
const EXACT_MATH: &str = "abs min max sqrt floor ceil rint round fma signum copySign getExponent \
    scalb ulp nextUp nextDown floorDiv floorMod multiplyHigh toRadians toDegrees";

/// A parsed file.
pub struct File<'a> {
    pub text: &'a str,
    pub unit: CompilationUnit,
    pub survey: Survey,
}

#[derive(Default)]
pub struct Survey {
    /// How often each name is part of a type, or starts an expression.
    pub mentions: BTreeMap<String, usize>,
    /// How many of those are a `new C(…)` that is a call's argument.
    pub passed_new: BTreeMap<String, usize>,
    /// The classes named as `jubi.C`.
    pub qualified: BTreeSet<String>,
    pub declared: BTreeSet<String>,
    /// It calls a function that only Jubi's `Math` has, or computes in its own way.
    pub needs_math: bool,
    pub params: Vec<String>,
    pub lambdas: BTreeSet<Span>,
    /// The names of parameters and local variables.
    pub locals: BTreeSet<Span>,
}

impl<'a> File<'a> {
    /// The text has been checked, and so has no syntax errors.
    pub fn parse(file: usize, text: &'a str) -> Self {
        let (mut unit, _) = crate::syntax::parse(file as u32, text);
        let mut survey = Survey::default();
        unit.classes.iter_mut().for_each(|class| survey.class(class));
        survey.needs_math |=
            unit.imports.iter().any(|import| import.is_static && is_math(&import.path));
        File { text, unit, survey }
    }
}

pub fn is_math(path: &[Ident]) -> bool {
    path.iter().take(3).map(|part| &part.text).eq(["java", "lang", "Math"])
}

/// The parts of `a`, `a.b` or `a.b.c`. No class that is written beside a program has a longer name.
pub fn dotted(mut expr: &Expr) -> Option<Vec<Ident>> {
    let mut parts = Vec::new();
    while let (ExprKind::Field { target, name }, 0..2) = (&expr.kind, parts.len()) {
        parts.insert(0, name.clone());
        expr = target;
    }
    let ExprKind::Name(first) = &expr.kind else { return None };
    parts.insert(0, first.clone());
    Some(parts)
}

/// The class in `new C(…)`, if it has a simple name and no body.
pub fn created_class(expr: &Expr) -> Option<&Ident> {
    let ExprKind::New(new) = &expr.kind else { return None };
    match (&new.ty.kind, &new.outer, &new.body) {
        (TypeKind::Named(segments), None, None) if segments.len() == 1 => Some(&segments[0].name),
        _ => None,
    }
}

impl Survey {
    fn mention(&mut self, name: &Ident) {
        *self.mentions.entry(name.text.clone()).or_default() += 1;
    }
}

impl Visitor for Survey {
    fn class(&mut self, class: &mut Class) {
        self.declared.insert(class.name.text.clone());
        visit::walk_class(self, class);
    }

    fn param(&mut self, param: &mut Param) {
        self.locals.insert(param.name.span);
        self.ty(&mut param.ty);
    }

    fn variables(&mut self, variables: &mut Variables) {
        if variables.modifiers.annotation("Param").is_some() {
            self.params.extend(variables.declarators.iter().map(|param| param.name.text.clone()));
        }
        visit::walk_variables(self, variables);
    }

    fn ty(&mut self, ty: &mut Type) {
        if let TypeKind::Named(segments) = &ty.kind {
            segments.iter().for_each(|segment| self.mention(&segment.name));
            if let [package, class, ..] = &segments[..]
                && package.name.text == "jubi"
            {
                self.qualified.insert(class.name.text.clone());
            }
        }
        visit::walk_type(self, ty);
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        if let StmtKind::Variables(variables) = &stmt.kind {
            self.locals.extend(variables.declarators.iter().map(|declarator| declarator.name.span));
        }
        visit::walk_stmt(self, stmt);
    }

    fn expr(&mut self, expr: &mut Expr) {
        let is_inexact = |target: &Expr, method: &Ident| {
            let is_exact = EXACT_MATH.split(' ').any(|name| name == method.text)
                || method.text.ends_with("Exact");
            !is_exact && dotted(target).is_some_and(|path| path[path.len() - 1].text == "Math")
        };
        match &expr.kind {
            ExprKind::Name(name) => self.mention(name),
            ExprKind::Field { target, name } => {
                if matches!(&target.kind, ExprKind::Name(package) if package.text == "jubi") {
                    self.qualified.insert(name.text.clone());
                }
            }
            ExprKind::Call(call) => {
                self.needs_math |=
                    call.target.as_ref().is_some_and(|target| is_inexact(target, &call.name));
                for class in call.args.iter().filter_map(created_class) {
                    *self.passed_new.entry(class.text.clone()).or_default() += 1;
                }
            }
            ExprKind::MethodRef { target: MethodRefTarget::Expr(target), name } => {
                self.needs_math |= is_inexact(target, name);
            }
            ExprKind::Lambda { .. } => _ = self.lambdas.insert(expr.span),
            _ => {}
        }
        visit::walk_expr(self, expr);
    }
}
