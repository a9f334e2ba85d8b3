//! Expressions, evaluated from left to right.

use std::rc::Rc;

use jubi_ir::host::{self, HostOp};
use jubi_ir::{Arith, Binary, Compare, Const, Operand, Storage};

use super::code::Code;
use super::stmt::MAX_NESTED_CHAIN;
use super::{storage, value_type};
use crate::typed::{ClassId, Expr, ExprKind, Place, Type};

/// An arm of at most this many operations costs less to evaluate than to branch around.
const CHEAP_OPERATIONS: u32 = 4;

impl Code<'_, '_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Operand {
        self.expr(expr).expect("an operand is not void")
    }

    pub(super) fn values(&mut self, exprs: &[Expr]) -> Vec<Operand> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn expr(&mut self, expr: &Expr) -> Option<Operand> {
        self.at(expr.span, |code| code.expr_kind(&expr.kind, &expr.ty))
    }

    fn expr_kind(&mut self, expr: &ExprKind, ty: &Type) -> Option<Operand> {
        Some(match expr {
            ExprKind::Const(constant) => Operand::Const(*constant),
            ExprKind::Text(text) => self.text(text),
            ExprKind::Get(Place::Local(local)) => self.read(*local),
            ExprKind::Get(place) => {
                let source = self.heap_place(place);
                self.initialise_owner(place);
                self.builder.value(HostOp::Load(source), value_type(ty))
            }
            ExprKind::Unary(op, a) => {
                let a = self.value(a);
                self.builder.unary(*op, a)
            }
            ExprKind::Binary(op, a, b) => {
                let (a, b) = (self.value(a), self.value(b));
                self.builder.binary(*op, a, b)
            }
            ExprKind::Compare(op, a, b) => {
                let (a, b) = (self.value(a), self.value(b));
                self.builder.compare(*op, a, b)
            }
            ExprKind::Conditional(..) if choices(expr).nth(MAX_NESTED_CHAIN).is_some() => {
                self.choose_first(expr, ty)
            }
            ExprKind::Conditional(test, then, otherwise) => self.choose(test, then, otherwise),
            ExprKind::Sequence(stmts, result) => self.scoped(|code| {
                code.stmts(stmts);
                code.expr(result)
            })?,
            ExprKind::Call(dispatch, method, args) => self.invoke(*dispatch, *method, args)?,
            ExprKind::Allocate(class) => self.allocate(*class),
            ExprKind::NewArray(extents) => {
                let extents = self.values(extents);
                self.new_array(ty, &extents)
            }
            ExprKind::ArrayOf(elements) => self.array_of(ty, elements),
            &ExprKind::Extent(ref of, dimension) => {
                let (array, (element, rank)) = (self.value(of), shape(&of.ty));
                self.builder
                    .value(HostOp::Extent { array, element, rank, dimension }, jubi_ir::Type::I32)
            }
            ExprKind::InstanceOf(reference, of) => {
                let reference = self.value(reference);
                self.instance_of(reference, of)
            }
            ExprKind::Cast(reference) => {
                let reference = self.value(reference);
                self.builder.effect(HostOp::CheckCast(reference, self.lowering.class(ty)));
                reference
            }
        })
    }

    /// Evaluates the operands of a place that is not a local.
    pub(super) fn heap_place(&mut self, place: &Place) -> host::Place {
        match place {
            Place::Local(_) => unreachable!("a local has its own home"),
            Place::Static(field) => host::Place::Static(self.lowering.static_field(*field)),
            Place::Field(object, field) => {
                host::Place::Field(self.value(object), self.lowering.field(*field))
            }
            Place::Element(array, indices) => host::Place::Element {
                storage: shape(&array.ty).0,
                array: self.value(array),
                indices: self.values(indices),
            },
        }
    }

    pub(super) fn initialise_owner(&mut self, place: &Place) {
        if let Place::Static(field) = *place {
            self.initialise(self.lowering.typed().fields[field].owner);
        }
    }

    pub(super) fn text(&mut self, text: &Rc<[u16]>) -> Operand {
        let text = self.lowering.text(text);
        self.make(HostOp::Text(text))
    }

    pub(super) fn instance_of(&mut self, reference: Operand, of: &Type) -> Operand {
        let class = self.lowering.class(of);
        self.builder.value(HostOp::InstanceOf(reference, class), jubi_ir::Type::Bool)
    }

    fn choose(&mut self, test: &Expr, then: &Expr, otherwise: &Expr) -> Operand {
        let test = self.value(test);
        let is_cheap = |arm| spend(arm, CHEAP_OPERATIONS).is_some();
        if is_cheap(then) && is_cheap(otherwise) {
            let arith = match (self.value(then), self.value(otherwise)) {
                (then, Operand::FALSE) => Arith::Binary(Binary::And, test, then),
                (Operand::TRUE, otherwise) => Arith::Binary(Binary::Or, test, otherwise),
                (then, otherwise) => Arith::Select(test, then, otherwise),
            };
            return self.builder.arith(arith);
        }
        let result = self.builder.declare(value_type(&then.ty));
        let arm = |arm| {
            move |code: &mut Self| {
                let value = code.value(arm);
                code.builder.set(result, value);
            }
        };
        self.branch(test, arm(then), arm(otherwise));
        self.builder.take(result)
    }

    /// A chain of `?:`, whose arms each leave a scope around them all.
    fn choose_first(&mut self, chain: &ExprKind, ty: &Type) -> Operand {
        let result = self.builder.declare(value_type(ty));
        let end = self.builder.begin_scope();
        let give = |code: &mut Self, arm| {
            let value = code.value(arm);
            code.builder.set(result, value);
            code.builder.break_to(end);
        };
        self.scoped(|code| {
            let mut last = None;
            for (test, then, otherwise) in choices(chain) {
                let test = code.value(test);
                code.when(test, |code| give(code, then));
                last = Some(otherwise);
            }
            give(code, last.expect("a chain has links"));
        });
        self.builder.end();
        self.builder.take(result)
    }

    pub(super) fn allocate(&mut self, class: ClassId) -> Operand {
        self.initialise(class);
        let class = self.lowering.instantiate(&Type::Class(class));
        self.make(HostOp::New(class))
    }

    pub(super) fn new_array(&mut self, ty: &Type, extents: &[Operand]) -> Operand {
        let class = self.lowering.instantiate(ty);
        let (own, inner) = extents.split_at(shape(ty).1.into());
        let array = self.make(HostOp::NewArray(class, own.to_vec()));
        let (Type::Array(row), [_, ..]) = (ty, inner) else { return array };
        for &extent in inner {
            // A negative extent must throw even where no array of that level is made.
            let negative = self.builder.compare(Compare::Lt, extent, Operand::int(0));
            self.when(negative, |code| _ = code.make(HostOp::NewArray(class, vec![extent])));
        }
        let counter = self.builder.declare(jubi_ir::Type::I32);
        let label = self.builder.begin_loop_carrying(vec![counter]);
        let index = self.builder.get(counter);
        let more = self.builder.compare(Compare::Lt, index, own[0]);
        self.builder.break_unless(more, label);
        let row = self.new_array(row, inner);
        self.store_element(array, ty, index, row);
        let next = self.builder.binary(Binary::Add, index, Operand::int(1));
        self.builder.set(counter, next);
        self.builder.end();
        self.builder.take(counter);
        array
    }

    pub(super) fn array_of(&mut self, ty: &Type, elements: &[Expr]) -> Operand {
        let constant = |element: &Expr| match element.kind {
            ExprKind::Const(constant) if constant != Const::Null => Some(constant),
            _ => None,
        };
        if let Some(constants) = elements.iter().map(constant).collect::<Option<Vec<_>>>()
            && !constants.is_empty()
        {
            let class = self.lowering.instantiate(ty);
            return self.make(HostOp::ArrayLiteral(class, constants));
        }
        let array = self.new_array(ty, &[Operand::int(elements.len() as i32)]);
        for (index, element) in (0..).zip(elements) {
            let value = self.value(element);
            self.store_element(array, ty, Operand::int(index), value);
        }
        array
    }

    fn store_element(&mut self, array: Operand, ty: &Type, index: Operand, value: Operand) {
        let place = host::Place::Element { array, storage: shape(ty).0, indices: vec![index] };
        self.builder.effect(HostOp::Store(place, value));
    }
}

/// The operands of a `?:`, of the `?:` that is its last operand, and so on.
fn choices(first: &ExprKind) -> impl Iterator<Item = (&Expr, &Expr, &Expr)> {
    fn parts(expr: &ExprKind) -> Option<(&Expr, &Expr, &Expr)> {
        let ExprKind::Conditional(test, then, otherwise) = expr else { return None };
        Some((test, then, otherwise))
    }
    std::iter::successors(parts(first), |(.., otherwise)| parts(&otherwise.kind))
}

/// What an array or a table holds, and its rank.
pub(super) fn shape(ty: &Type) -> (Storage, u8) {
    match ty {
        Type::Array(element) => (storage(element), 1),
        &Type::Table { element, rank } => (Storage::Scalar(element), rank),
        Type::Void | Type::Scalar(_) | Type::Class(_) => unreachable!("{ty:?} has no elements"),
    }
}

/// What is left of a budget of operations after the expression, if it is plain arithmetic on
/// locals: nothing that could fault or be seen.
fn spend(expr: &Expr, budget: u32) -> Option<u32> {
    match &expr.kind {
        ExprKind::Const(_) | ExprKind::Get(Place::Local(_)) => {
            matches!(expr.ty, Type::Scalar(_)).then_some(budget)
        }
        ExprKind::Binary(Binary::Mul | Binary::Div | Binary::Rem, ..) => None,
        ExprKind::Unary(_, a) => spend(a, budget.checked_sub(1)?),
        ExprKind::Binary(_, a, b) | ExprKind::Compare(_, a, b) => {
            spend(b, spend(a, budget.checked_sub(1)?)?)
        }
        _ => None,
    }
}
