//! Statements that a pass is writing, whose results are `int`s.

use cranelift_entity::PrimaryMap;

use crate::{Arith, Binary, Element, KernelOp, Operand, Span, Stmt, StmtKind, Type, Value};

pub(super) struct Out<'a> {
    pub types: &'a mut PrimaryMap<Value, Type>,
    pub stmts: Vec<Stmt<KernelOp>>,
    pub span: Span,
}

impl Out<'_> {
    pub(super) fn new(types: &mut PrimaryMap<Value, Type>) -> Out<'_> {
        Out { types, stmts: Vec::new(), span: Span::default() }
    }

    pub(super) fn push(&mut self, kind: StmtKind<KernelOp>) {
        self.stmts.push(Stmt { kind, span: self.span });
    }

    pub(super) fn arith(&mut self, arith: Arith) -> Operand {
        let value = self.types.push(Type::I32);
        self.push(StmtKind::Arith(value, arith));
        value.into()
    }

    pub(super) fn binary(&mut self, op: Binary, a: Operand, b: i32) -> Operand {
        self.arith(Arith::Binary(op, a, Operand::int(b)))
    }

    pub(super) fn load(&mut self, element: &Element) -> Operand {
        let value = self.types.push(Type::I32);
        self.push(StmtKind::Op(Some(value), KernelOp::Load(element.clone())));
        value.into()
    }
}
