//! Random values and indices.

use super::{Generator, Role};
use crate::{
    Arith, Binary, BufferId, Compare, Const, Element, KernelOp, Operand, Scalar, Type, Unary,
};

impl Generator<'_> {
    pub(super) fn element(&mut self, buffer: BufferId, depth: u32) -> Element {
        let iteration = Operand::Value(self.kernel.iteration);
        let extents = self.kernel.buffers[buffer].extents.clone();
        let row = match self.roles[buffer] {
            Role::Own { stride, offset } => {
                let scaled = self.code.binary(Binary::Mul, iteration, Operand::int(stride));
                self.code.binary(Binary::Add, scaled, Operand::int(offset))
            }
            Role::Input if self.rng.u8(..4) == 0 => self.index(extents[0], depth),
            Role::Input | Role::IndicesOf(_) => iteration,
            Role::Shared if self.rng.bool() => {
                let sources = self.buffer_where(|role| role == Role::IndicesOf(buffer));
                self.load(sources, 0)
            }
            Role::Shared | Role::Updated(_) => self.index(extents[0], depth),
        };
        let columns = extents[1..].iter().map(|&extent| self.index(extent, depth));
        Element { buffer, indices: std::iter::once(row).chain(columns).collect() }
    }

    /// An index below `extent`, unless the kernel is one that may fault.
    fn index(&mut self, extent: Operand, depth: u32) -> Operand {
        let size = self.kernel.size(extent, &self.data.uniforms) as i32;
        let any = match (self.rng.u8(..5), self.rng.choice(self.counters.clone())) {
            (0, _) => return Operand::int(self.rng.i32(0..size)),
            (1 | 2, Some(counter)) if size > 6 || self.faulty => return counter,
            (1 | 2, Some(counter)) => counter,
            (3, _) => self.code.binary(
                Binary::Add,
                self.kernel.iteration.into(),
                Operand::int(self.rng.i32(-2..3)),
            ),
            _ if depth == 0 => self.kernel.iteration.into(),
            _ => self.expr(Type::I32, depth - 1),
        };
        if self.faulty && self.rng.u8(..4) == 0 {
            return any;
        }
        if self.rng.bool() {
            return self.code.binary(Binary::And, any, Operand::int((1 << size.ilog2()) - 1));
        }
        let last = self.code.binary(Binary::Sub, extent, Operand::int(1));
        let capped = self.code.binary(Binary::Min, any, last);
        self.code.binary(Binary::Max, capped, Operand::int(0))
    }

    fn load(&mut self, buffer: BufferId, depth: u32) -> Operand {
        let element = self.element(buffer, depth);
        self.next_span();
        self.code.value(KernelOp::Load(element), self.kernel.buffers[buffer].element.value_type())
    }

    pub(super) fn expr(&mut self, ty: Type, depth: u32) -> Operand {
        let scalar = ty.scalar().expect("kernels have no references");
        if depth == 0 || self.rng.u8(..6) == 0 {
            let leaf = self.leaf(scalar, depth);
            return self.cast(leaf, scalar);
        }
        let a = self.expr(ty, depth - 1);
        match self.rng.u8(..12) {
            0 => self.choice(a, depth),
            1..9 if ty == Type::Bool => {
                let compared = self.pick(&[
                    Scalar::Int,
                    Scalar::Int,
                    Scalar::Short,
                    Scalar::Long,
                    Scalar::Float,
                ]);
                let compared =
                    if compared == Scalar::Float { self.any_type() } else { compared.value_type() };
                let ops =
                    [Compare::Eq, Compare::Ne, Compare::Lt, Compare::Le, Compare::Gt, Compare::Ge];
                let op = self.pick(&ops[..if compared == Type::Bool { 2 } else { 6 }]);
                let (a, b) = (self.expr(compared, depth - 1), self.expr(compared, depth - 1));
                self.code.compare(op, a, b)
            }
            1 | 2 => {
                let through = self.any_scalar();
                let narrowed = self.cast(a, through);
                self.cast(narrowed, scalar)
            }
            3 | 9 => self.unary(a, ty),
            _ => self.binary(a, ty, depth),
        }
    }

    fn leaf(&mut self, scalar: Scalar, depth: u32) -> Operand {
        let found = match self.rng.u8(..10) {
            0 => Some(self.kernel.iteration.into()),
            1 => self.rng.choice(&self.kernel.uniforms).map(|uniform| uniform.value.into()),
            2 => self.rng.choice(self.counters.clone()),
            3 | 4 => self.rng.choice(&self.vars).map(|&var| self.code.get(var)),
            5..9 => {
                let buffer = self.buffer_where(|role| !matches!(role, Role::Updated(_)));
                Some(self.load(buffer, depth))
            }
            _ => None,
        };
        found.unwrap_or_else(|| self.constant(scalar).into())
    }

    /// `test ? other : a`.
    fn choice(&mut self, a: Operand, depth: u32) -> Operand {
        let test = self.expr(Type::Bool, depth - 1);
        let result = self.code.declare_as(a);
        self.code.begin_if(test);
        let other = self.expr(self.code.type_of(a), depth - 1);
        self.code.set(result, other);
        self.code.end();
        self.code.take(result)
    }

    fn unary(&mut self, a: Operand, ty: Type) -> Operand {
        use Unary::*;
        let op = match ty {
            Type::F32 | Type::F64 => self.pick(&[Neg, Abs, Sqrt, Floor, Ceil, Rint, ToBits]),
            Type::I32 | Type::I64 => self.pick(&[Neg, Not, Abs]),
            Type::Bool | Type::Ref => Not,
        };
        let result = self.code.unary(op, a);
        if op == ToBits { self.code.unary(FromBits, result) } else { result }
    }

    fn binary(&mut self, a: Operand, ty: Type, depth: u32) -> Operand {
        use Binary::*;
        let op = match ty {
            Type::F32 | Type::F64 => self.pick(&[Add, Add, Sub, Mul, Mul, Div, Rem, Min, Max]),
            Type::I32 | Type::I64 => self.pick(&[
                Add, Add, Add, Sub, Sub, Mul, Mul, Div, Rem, And, And, Or, Xor, Shl, Shr, Ushr,
                Min, Max,
            ]),
            Type::Bool | Type::Ref => self.pick(&[And, Or, Xor]),
        };
        let other = if op.is_shift() { Type::I32 } else { ty };
        let depth = self.pick(&[0, depth - 1]);
        let mut b = self.expr(other, depth);
        if ty.is_integer() && self.rng.u8(..3) == 0 {
            b = Const::from_bits(other, self.rng.i64(1..34)).into();
        }
        if ty.is_integer()
            && matches!(op, Div | Rem)
            && !self.faulty
            && b.as_const().is_none_or(|b| b.bits() == 0)
        {
            b = self.code.binary(Or, b, Const::from_bits(ty, 1 << self.rng.u8(..3)).into());
        }
        if ty.is_float() && op == Mul && self.rng.u8(..4) == 0 {
            let c = self.expr(ty, 0);
            return self.code.arith(Arith::Fma(a, b, c));
        }
        self.next_span();
        self.code.binary(op, a, b)
    }

    pub(super) fn cast(&mut self, value: Operand, to: Scalar) -> Operand {
        let from = self.code.type_of(value);
        match (from, to) {
            (Type::Bool, Scalar::Boolean) => value,
            (_, Scalar::Boolean) => self.code.compare(Compare::Gt, value, Const::zero(from).into()),
            (Type::Bool, _) => {
                let result = self.code.declare(to.value_type());
                self.code.begin_if(value);
                let one = self.cast(Operand::int(1), to);
                self.code.set(result, one);
                self.code.end();
                self.code.take(result)
            }
            _ => self.code.unary(Unary::Convert(to), value),
        }
    }

    /// Mostly small numbers and those at the edge of some width, where mistakes show.
    pub(super) fn constant(&mut self, scalar: Scalar) -> Const {
        let bits = match self.rng.u8(..4) {
            0 => self.rng.i64(-4..12),
            1 => self.rng.i64(-300..300),
            2 => (self.pick(&[1i64, -1]) << self.pick(&[7, 8, 15, 16, 31, 32, 63]))
                .wrapping_add(self.rng.i64(-1..2)),
            _ => self.rng.i64(..),
        };
        if !scalar.value_type().is_float() {
            return Const::from_element(scalar, bits);
        }
        let special = self.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1e-40, 1e-310]);
        let value = if self.rng.u8(..12) == 0 {
            special
        } else {
            bits as f64 / self.pick(&[1.0, 2.0, 7.0])
        };
        Unary::Convert(scalar).eval(Const::double(value))
    }
}
