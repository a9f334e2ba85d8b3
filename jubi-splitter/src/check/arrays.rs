//! Arrays, and Jubi's declarations that allocate them and its rectangular tables.

use jubi_ir::Span;

use super::expr::{Value, without_parens};
use super::names::Meaning;
use super::problem::Problem;
use super::ty::Ty;
use super::{Checker, emit};
use crate::syntax::ast::{self, ExprKind as Form};
use crate::typed::{Expr, ExprKind, Place, Stmt, Type};

/// The type of `T a[n][m]…`. Only primitives make a table; anything else makes nested arrays.
pub fn table(element: Ty, dimensions: usize) -> Ty {
    match (element, u8::try_from(dimensions)) {
        (Ty::Scalar(element), Ok(rank @ 2..)) => Ty::Table { element, rank },
        (element, _) => (0..dimensions).fold(element, |ty, _| ty.array()),
    }
}

/// The type of the variable that a declarator declares.
pub fn declared_type(base: Ty, declarator: &ast::Declarator) -> Ty {
    match declarator.sizes().count() {
        0 => declarator.dims.iter().fold(base, |ty, _| ty.array()),
        dimensions => table(base, dimensions),
    }
}

pub fn element_type(array: &Type) -> Type {
    match array {
        Type::Array(element) => (**element).clone(),
        Type::Table { element, .. } => Type::Scalar(*element),
        // Only after an error.
        Type::Void | Type::Scalar(_) | Type::Class(_) => array.clone(),
    }
}

impl<'a> Checker<'a> {
    pub(super) fn indexed(
        &mut self,
        array: &'a ast::Expr,
        index: &'a ast::Expr,
    ) -> Option<Meaning> {
        let (value, mut indices) = match self.meaning(array) {
            Meaning::Row(table, indices) => (table, indices),
            meaning => (self.read(meaning, array.span), Vec::new()),
        };
        indices.push(match (&without_parens(index).kind, self.frame.this_pe) {
            (Form::Name(name), Some(pe)) if name.text == "NPE" => self.frame.get(pe, index.span),
            _ => self.expect(index, &Ty::INT),
        });
        let element = match self.upper_bound(&value.ty) {
            Ty::Table { rank, .. } if indices.len() < rank.into() => {
                return Some(Meaning::Row(value, indices));
            }
            Ty::Table { element, .. } => Ty::Scalar(element),
            Ty::Array(element) => (*element).clone(),
            Ty::Error => return None,
            _ => {
                self.report(array.span, Problem::NotAnArray { found: self.show(&value.ty) });
                return None;
            }
        };
        Some(Meaning::Element(self.erased(value), indices, element))
    }

    /// `w[i].length`. Every row has the same, so the indices are only checked.
    pub(super) fn row_length(&mut self, table: Value, indices: Vec<Expr>) -> Expr {
        let (mut stmts, dimension) = (Vec::new(), indices.len() as u8);
        let table = self.erased(table);
        let table = self.frame.keep(table, &mut stmts);
        for (dimension, index) in (0..).zip(indices) {
            let (span, extent) = (index.span, emit::extent(table.clone(), dimension));
            let check = self.library_call("jubi.Runtime", "checkIndex", vec![index, extent], span);
            stmts.push(emit::evaluate(check));
        }
        emit::sequence(stmts, emit::extent(table, dimension))
    }

    pub(super) fn new_array(
        &mut self,
        written: &ast::Type,
        sizes: &'a [ast::Expr],
        init: Option<&'a ast::Expr>,
        span: Span,
    ) -> Value {
        let ty = self.local_type(written);
        self.check_reifiable(&ty, written.span);
        let expr = match init {
            Some(init) => self.expect(init, &ty),
            None => {
                let sizes = sizes.iter().map(|size| self.expect(size, &Ty::INT)).collect();
                Expr { kind: ExprKind::NewArray(sizes), ty: self.erase(&ty), span }
            }
        };
        Value { expr, ty }
    }

    fn check_reifiable(&mut self, array: &Ty, span: Span) {
        match array {
            Ty::Array(element) => self.check_reifiable(element, span),
            Ty::Class(_, args) if args.iter().all(|arg| matches!(arg, Ty::Wildcard(..))) => {}
            Ty::Class(..) | Ty::Var(_) => {
                self.report(span, Problem::Erased { ty: self.show(array) })
            }
            _ => {}
        }
    }

    /// `{a, b}`, as a value of type `ty`.
    pub(super) fn array_of(&mut self, elements: &'a [ast::Expr], ty: &Ty, span: Span) -> Value {
        let element = match ty {
            Ty::Array(element) => element,
            Ty::Error => &Ty::Error,
            Ty::Table { .. } => {
                let remedy = "give the table's extents: `int w[2][3] = {…}`";
                return self.fail(span, Problem::Misplaced { what: "an initialiser", remedy });
            }
            _ => return self.fail(span, Problem::NotAnArray { found: self.show(ty) }),
        };
        let elements = elements.iter().map(|it| self.expect(it, element)).collect();
        let expr = Expr { kind: ExprKind::ArrayOf(elements), ty: self.erase(ty), span };
        Value { expr, ty: ty.clone() }
    }

    /// The initial value of a field or local of type `ty`, if its declarator gives one.
    pub(super) fn initial_value(
        &mut self,
        declarator: &'a ast::Declarator,
        ty: &Ty,
    ) -> Option<Expr> {
        let sizes: Vec<_> = declarator.sizes().map(|size| self.expect(size, &Ty::INT)).collect();
        let init = declarator.init.as_ref();
        if !sizes.is_empty() || matches!(init.map(|init| &init.kind), Some(Form::ArrayInit(_))) {
            self.check_reifiable(ty, declarator.name.span);
        }
        if sizes.is_empty() {
            return init.map(|init| self.expect(init, ty));
        }
        let is_sound = init.is_none_or(|init| self.matches_extents(init, &sizes));
        let zeroed =
            Expr { kind: ExprKind::NewArray(sizes), ty: self.erase(ty), span: declarator.span };
        Some(match (init.filter(|_| is_sound), ty) {
            (None, _) => zeroed,
            (Some(init), &Ty::Table { element, rank }) => {
                let mut stmts = Vec::new();
                let table = self.frame.keep(zeroed, &mut stmts);
                self.fill_table(&table, (Ty::Scalar(element), rank), Vec::new(), init, &mut stmts);
                emit::sequence(stmts, table)
            }
            (Some(init), _) => self.expect(init, ty),
        })
    }

    fn matches_extents(&mut self, init: &ast::Expr, sizes: &[Expr]) -> bool {
        let Some((size, inner)) = sizes.split_first() else { return true };
        let problem = match (&init.kind, emit::int_of(size)) {
            (Form::ArrayInit(elements), Some(extent))
                if i32::try_from(elements.len()) == Ok(extent) =>
            {
                return elements.iter().all(|element| self.matches_extents(element, inner));
            }
            (Form::ArrayInit(elements), Some(extent)) => {
                Problem::InitialiserLength { extent, found: elements.len() }
            }
            (Form::ArrayInit(_), None) if size.ty != emit::INT => return false,
            _ => Problem::SizedInitialiser {},
        };
        self.report_with(init.span, problem, size.span, "the extent");
        false
    }

    fn fill_table(
        &mut self,
        table: &Expr,
        (element, rank): (Ty, u8),
        indices: Vec<Expr>,
        init: &'a ast::Expr,
        out: &mut Vec<Stmt>,
    ) {
        match &init.kind {
            Form::ArrayInit(parts) if indices.len() < rank.into() => {
                for (index, part) in (0..).zip(parts) {
                    let indices = [&indices[..], &[emit::int(index, part.span)]].concat();
                    self.fill_table(table, (element.clone(), rank), indices, part, out);
                }
            }
            _ => {
                let value = self.expect(init, &element);
                out.push(emit::assign(Place::Element(table.clone().into(), indices), value));
            }
        }
    }

    /// `array.clone()`.
    pub(super) fn clone_array(&mut self, array: Value, span: Span) -> Value {
        let (ty, mut stmts) = (array.ty.clone(), Vec::new());
        let original = self.frame.keep(self.erased(array), &mut stmts);
        let length = emit::extent(original.clone(), 0);
        // An array of references may be of a narrower class than its type says.
        if !matches!(element_type(&original.ty), Type::Scalar(_)) {
            let copy =
                self.library_call("java.lang.Object", "duplicate", vec![original, length], span);
            return Value { expr: emit::sequence(stmts, self.cast(copy, self.erase(&ty))), ty };
        }
        let kind = ExprKind::NewArray(vec![length]);
        let copy = self.frame.keep(Expr { kind, ty: original.ty.clone(), span }, &mut stmts);
        let label = self.frame.labels.push(());
        self.each_element(original, label, &mut stmts, |_, index, element| {
            vec![emit::assign(Place::Element(copy.clone().into(), vec![index]), element)]
        });
        Value { expr: emit::sequence(stmts, copy), ty }
    }
}
