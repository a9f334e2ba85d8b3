//! Declarations of parameters and local variables (JLS 14.4).

use jubi_ir::Span;

use super::arrays::declared_type;
use super::frame::{Variable, VariableId};
use super::members::direction;
use super::problem::Problem;

use super::ty::Ty;
use super::validate::Position;
use super::{Checker, emit};
use crate::syntax::ast::{self, Ident, Modifier, Modifiers, TypeKind};
use crate::typed::{Expr, Stmt, StmtKind};

impl<'a> Checker<'a> {
    /// Adds a variable that no name finds.
    pub(super) fn add_variable(&mut self, name: &'a str, ty: Ty, span: Span) -> VariableId {
        let local = self.frame.add_local(name, self.erase(&ty), span);
        self.variables.push(Variable {
            name,
            span,
            ty,
            class: self.frame.class,
            local,
            direction: None,
            is_final: false,
            constant: None,
            captured_at: None,
            rethrows: None,
        })
    }

    pub(super) fn declare_variable(
        &mut self,
        name: &'a Ident,
        ty: Ty,
        modifiers: &Modifiers,
    ) -> VariableId {
        self.validate_modifiers(modifiers, Position::Local);
        let earlier = self.frame.scope.in_method().find_map(|entry| entry.variable(&name.text));
        if let Some(earlier) = earlier {
            self.report_duplicate("variable", name, self.variables[earlier].span);
        }
        let id = self.add_variable(&name.text, ty, name.span);
        let variable = &mut self.variables[id];
        (variable.is_final, variable.direction) =
            (modifiers.has(Modifier::Final), direction(modifiers));
        self.frame.locals[variable.local].direction = variable.direction;
        self.frame.variables.push(id);
        self.frame.scope.declare(&name.text, id);
        id
    }

    pub(super) fn local_variables(&mut self, syntax: &'a ast::Variables, out: &mut Vec<Stmt>) {
        let is_inferred = matches!((&syntax.ty.kind, &syntax.declarators[..]),
            (TypeKind::Var, [ast::Declarator { dims, init: Some(_), .. }]) if dims.is_empty());
        let base = (!is_inferred).then(|| self.local_type(&syntax.ty));
        for declarator in &syntax.declarators {
            let (variable, value) = match (&base, &declarator.init) {
                (None, Some(init)) => {
                    self.inferred_variable(&declarator.name, init, &syntax.modifiers)
                }
                _ => {
                    let ty = declared_type(base.clone().unwrap_or(Ty::Error), declarator);
                    let variable =
                        self.declare_variable(&declarator.name, ty.clone(), &syntax.modifiers);
                    (variable, self.initial_value(declarator, &ty))
                }
            };
            let Variable { is_final, ref ty, local, .. } = self.variables[variable];
            if is_final && self.can_be_constant(ty) {
                self.variables[variable].constant = value.as_ref().and_then(emit::constant_of);
            }
            out.push(emit::stmt(StmtKind::Declare(local, value), declarator.span));
        }
    }

    fn inferred_variable(
        &mut self,
        name: &'a Ident,
        init: &'a ast::Expr,
        modifiers: &Modifiers,
    ) -> (VariableId, Option<Expr>) {
        let mut value = self.value(init);
        if value.ty == Ty::Null {
            let remedy = "name the type, which `null` does not show";
            value = self.fail(init.span, Problem::Misplaced { what: "`var`", remedy });
        }
        let ty = self.without_captures(&value.ty);
        (self.declare_variable(name, ty, modifiers), Some(self.erased(value)))
    }

    /// JLS 4.10.5, one level deep: the type for a `var` that holds a value of type `ty`.
    pub(super) fn without_captures(&self, ty: &Ty) -> Ty {
        let captured = |ty: &Ty| match ty {
            Ty::Var(var) => Some(&self.type_vars[*var]).filter(|var| var.name.is_none()),
            _ => None,
        };
        match (ty, captured(ty)) {
            (_, Some(var)) => self.without_captures(&var.upper),
            (Ty::Class(class, args), None) => {
                let args = args.iter().map(|arg| {
                    match captured(arg).map(|var| (&var.lower, &var.upper)) {
                        Some((Some(lower), _)) => {
                            Ty::Wildcard(ast::Bound::Super, lower.clone().into())
                        }
                        Some((None, upper)) => {
                            Ty::Wildcard(ast::Bound::Extends, upper.clone().into())
                        }
                        None => arg.clone(),
                    }
                });
                Ty::Class(*class, args.collect())
            }
            _ => ty.clone(),
        }
    }
}
