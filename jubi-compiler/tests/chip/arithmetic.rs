//! Every operator on operands at the edges of one, two and four words, which is where a value's
//! range decides how it is held.

use fastrand::Rng;
use jubi_ir::{Arith, Binary, Buffer, Builder, Compare, Const, Data, Element, Kernel, KernelOp};
use jubi_ir::{Operand, Range, Scalar, Span, Type, Unary};
use ubi_asm::Chip;

use crate::{LEVELS, check};

const ELEMENTS: usize = 48;

const BINARY: [Binary; 13] = {
    use Binary::*;
    [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Ushr, Min, Max]
};
const COMPARE: [Compare; 6] = {
    use Compare::*;
    [Eq, Ne, Lt, Le, Gt, Ge]
};
const UNARY: [Unary; 7] = {
    use {Scalar::*, Unary::*};
    [Neg, Not, Abs, Convert(Byte), Convert(Short), Convert(Char), Convert(Long)]
};

/// A number next to a power of two, and most often next to the edge of a word.
fn edge(rng: &mut Rng, ty: Type) -> i64 {
    let edges = [0, 1, 3, 7, 8, 14, 15, 16, 17, 30, 31, 32, 47, 48, 62, 63];
    let power = if rng.u8(..4) == 0 { rng.u32(..64) } else { edges[rng.usize(..edges.len())] };
    let near = (1i64 << power).wrapping_add(rng.i64(-1..=1));
    let bits = if rng.u8(..8) == 0 { rng.i64(..) >> power } else { near };
    Const::from_bits(ty, if rng.bool() { bits } else { bits.wrapping_neg() }).bits()
}

struct Case {
    rng: Rng,
    code: Builder<KernelOp>,
    kernel: Kernel,
    data: Data,
}

impl Case {
    fn new(seed: u64) -> Case {
        let mut code = Builder::new(Span::default());
        let kernel = Kernel {
            name: format!("case{seed}"),
            span: Span::default(),
            iteration: code.param(Type::I32),
            count: Operand::int(ELEMENTS as i32),
            uniforms: Vec::new(),
            buffers: Default::default(),
            totals: Default::default(),
            body: Default::default(),
        };
        Case { rng: Rng::with_seed(seed), code, kernel, data: Data::default() }
    }

    fn element(&mut self, element: Scalar, range: Range, values: Vec<i64>) -> Element {
        self.data.buffers.push(values);
        let (name, extents) = (format!("b{}", self.data.buffers.len()), vec![self.kernel.count]);
        let span = Span::default();
        let buffer = Buffer { name, span, element, extents, initial_range: Some(range) };
        let buffer = self.kernel.buffers.push(buffer);
        Element { buffer, indices: vec![self.kernel.iteration.into()] }
    }

    /// A constant, or an array that holds both ends of its range and edges between them.
    fn operand(&mut self, ty: Type) -> Operand {
        let rng = &mut self.rng;
        let ends = [edge(rng, ty), if rng.u8(..3) == 0 { 0 } else { edge(rng, ty) }];
        if rng.u8(..4) == 0 {
            return Const::from_bits(ty, ends[0]).into();
        }
        let range = Range::exactly(ends[0]).union(Range::exactly(ends[1]));
        let values = (0..ELEMENTS).map(|_| match rng.bool() {
            true => edge(rng, ty).clamp(range.min, range.max),
            false => rng.i64(range.min..=range.max),
        });
        let values = values.collect();
        let element = self.element(ty.scalar().unwrap(), range, values);
        self.code.value(KernelOp::Load(element), ty)
    }

    /// Stores the result in any type that takes it, so that any number of its bits are demanded.
    fn keep(&mut self, arith: Arith) {
        let mut result = self.code.arith(arith);
        let mut scalar = self.code.type_of(result).scalar().unwrap();
        if scalar != Scalar::Boolean && self.rng.bool() {
            scalar = [Scalar::Byte, Scalar::Short, Scalar::Char, Scalar::Int][self.rng.usize(..4)];
            result = self.code.unary(Unary::Convert(scalar), result);
        }
        let element = self.element(scalar, Range::exactly(0), vec![0; ELEMENTS]);
        self.code.effect(KernelOp::Store(element, result));
    }

    fn all_operators(mut self) -> (Kernel, Data) {
        let ty = if self.rng.bool() { Type::I32 } else { Type::I64 };
        let (a, b, count) = (self.operand(ty), self.operand(ty), self.operand(Type::I32));
        UNARY.into_iter().for_each(|op| self.keep(Arith::Unary(op, a)));
        COMPARE.into_iter().for_each(|op| self.keep(Arith::Compare(op, a, b)));
        let can_divide = self.code.compare(Compare::Ne, b, Const::zero(ty).into());
        for op in BINARY {
            let divides = matches!(op, Binary::Div | Binary::Rem);
            self.code.begin_if(if divides { can_divide } else { Operand::TRUE });
            self.keep(Arith::Binary(op, a, if op.is_shift() { count } else { b }));
            self.code.end();
        }
        (Kernel { body: self.code.finish(), ..self.kernel }, self.data)
    }
}

#[test]
fn operators_are_right_at_the_edges_of_words() {
    for seed in crate::random::seeds() {
        let (kernel, data) = Case::new(seed).all_operators();
        let chip = Chip { pes: 100, ..crate::random::chip(seed) };
        check(&kernel, &data, &chip, LEVELS[usize::from(seed % 4 != 0)]);
    }
}
