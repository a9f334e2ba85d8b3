//! Seeded random kernels, with which each target is compared against the interpreter.
//!
//! Every kernel is well formed, ends, and has independent iterations.

use cranelift_entity::PrimaryMap;
use fastrand::Rng;

use crate::passes::{self, Checks};
use crate::{
    Arith, Binary, Buffer, BufferId, Builder, Compare, Const, Data, Element, Kernel, KernelOp,
    Label, Operand, Range, Reduce, Scalar, Span, Total, Type, Unary, Uniform, Var,
};

#[derive(Clone, Debug)]
pub struct Options {
    pub floats: bool,
    /// Whether some kernels may index out of bounds or divide by zero.
    pub faults: bool,
    /// The trip counts to choose from.
    pub counts: Vec<usize>,
    /// Whether sizes may be uniforms rather than constants.
    pub uniform_sizes: bool,
    /// The most statements that a kernel has.
    pub statements: usize,
}

impl Default for Options {
    fn default() -> Options {
        let counts = vec![0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 99, 100, 101, 203];
        Options { floats: false, faults: true, counts, uniform_sizes: false, statements: 14 }
    }
}

pub fn kernel(seed: u64, options: &Options) -> (Kernel, Data) {
    let mut generator = Generator::new(seed, options);
    generator.declare_data();
    for ty in [Type::I32, Type::I32, generator.any_type()] {
        generator.declare_var(ty);
    }
    while generator.fuel > 0 {
        generator.stmt();
    }
    for var in generator.vars.clone() {
        generator.store(generator.code.get(var));
    }
    let Generator { mut kernel, data, code, .. } = generator;
    kernel.body = code.finish();
    passes::simplify_kernel(&mut kernel.body, Checks::Implicit);
    (kernel, data)
}

/// How a buffer is used, which decides the indices that are safe.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Stored, with the iteration times `stride` plus `offset` as its first index.
    Own {
        stride: i32,
        offset: i32,
    },
    /// Only loaded, mostly by the iteration.
    Input,
    /// Only loaded, anywhere.
    Shared,
    /// A table of indices into the `Shared` buffer.
    IndicesOf(BufferId),
    Updated(Reduce),
}

struct Generator<'a> {
    rng: Rng,
    options: &'a Options,
    faulty: bool,
    fuel: usize,
    kernel: Kernel,
    data: Data,
    roles: PrimaryMap<BufferId, Role>,
    code: Builder<KernelOp>,
    vars: Vec<Var>,
    /// The counters of the enclosing loops, and the labels that a statement may leave by.
    counters: Vec<Operand>,
    exits: Vec<Exit>,
}

#[derive(Clone, Copy)]
enum Exit {
    Break(Label),
    Continue(Label),
}

impl<'a> Generator<'a> {
    fn new(seed: u64, options: &'a Options) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut code = Builder::new(Span::default());
        let kernel = Kernel {
            name: format!("random{seed}"),
            span: Span::default(),
            iteration: code.param(Type::I32),
            count: Operand::int(0),
            uniforms: Vec::new(),
            buffers: PrimaryMap::new(),
            totals: PrimaryMap::new(),
            body: Default::default(),
        };
        let (faulty, fuel) =
            (options.faults && rng.u8(..8) == 0, rng.usize(1..=options.statements));
        let (data, roles) = (Data::default(), PrimaryMap::new());
        Generator {
            rng,
            options,
            faulty,
            fuel,
            kernel,
            data,
            roles,
            code,
            vars: vec![],
            counters: vec![],
            exits: vec![],
        }
    }

    fn declare_data(&mut self) {
        let count = self.pick(&self.options.counts.clone());
        self.kernel.count = self.size(count);
        for _ in 0..self.rng.usize(..3) {
            let scalar = self.any_scalar();
            let value = self.constant(scalar);
            self.uniform(scalar, value);
        }
        for _ in 0..self.rng.usize(2..5) {
            let (stride, offset) =
                self.pick(&[(1, 0), (1, 0), (1, 0), (1, 0), (1, 0), (1, 0), (1, 1), (2, 1)]);
            let scalar = self.any_scalar();
            self.rows(
                Role::Own { stride, offset },
                scalar,
                count * stride as usize + offset as usize,
            );
        }
        for _ in 0..self.rng.usize(1..4) {
            let (scalar, spare) = (self.any_scalar(), self.pick(&[0, 0, 0, 2]));
            self.rows(Role::Input, scalar, count.max(1) + spare);
        }
        let (scalar, length) = (
            if self.rng.bool() { Scalar::Boolean } else { self.any_scalar() },
            self.rng.usize(1..40),
        );
        let shared = self.buffer(Role::Shared, scalar, &[length]);
        let sources = self.rows(Role::IndicesOf(shared), Scalar::Short, count.max(1));
        let beyond = i64::from(self.faulty);
        self.data.buffers[sources].fill_with(|| self.rng.i64(0..length as i64 + beyond));
        let ((scalar, reduce), length) = (self.reduction(), self.rng.usize(1..9));
        self.buffer(Role::Updated(reduce), scalar, &[length]);
        for number in 0..self.rng.usize(1..3) {
            let (scalar, reduce) = self.reduction();
            self.kernel.totals.push(Total { name: format!("t{number}"), scalar, reduce });
            let initial = self.constant(scalar);
            self.data.totals.push(initial);
        }
    }

    fn reduction(&mut self) -> (Scalar, Reduce) {
        match self.pick(&Scalar::ALL[..6]) {
            Scalar::Boolean => {
                (Scalar::Boolean, self.pick(&[Reduce::And, Reduce::Or, Reduce::Xor]))
            }
            scalar => (scalar, self.pick(&Reduce::ALL)),
        }
    }

    /// An array, or sometimes a table, with this many rows.
    fn rows(&mut self, role: Role, element: Scalar, rows: usize) -> BufferId {
        let extents = [rows, self.rng.usize(1..7), self.rng.usize(1..4)];
        let rank = self.pick(&[1, 1, 1, 1, 1, 2, 2, 2, 3]);
        self.buffer(role, element, &extents[..rank])
    }

    fn buffer(&mut self, role: Role, element: Scalar, sizes: &[usize]) -> BufferId {
        let small = !element.value_type().is_float() && self.rng.u8(..4) == 0;
        let contents: Vec<i64> = (0..sizes.iter().product())
            .map(|_| self.constant(element).bits() & if small { 0x3f } else { -1 })
            .collect();
        let known = small && !matches!(role, Role::IndicesOf(_));
        let initial_range =
            contents.iter().copied().map(Range::exactly).reduce(Range::union).filter(|_| known);
        let extents = sizes.iter().map(|&size| self.size(size)).collect();
        let name = format!("b{}", self.roles.len());
        self.roles.push(role);
        self.data.buffers.push(contents);
        self.kernel.buffers.push(Buffer {
            name,
            span: Span::default(),
            element,
            extents,
            initial_range,
        })
    }

    fn size(&mut self, size: usize) -> Operand {
        let size = Const::I32(size as i32);
        if self.options.uniform_sizes && self.rng.bool() {
            self.uniform(Scalar::Int, size)
        } else {
            size.into()
        }
    }

    fn uniform(&mut self, scalar: Scalar, constant: Const) -> Operand {
        let value = self.code.param(scalar.value_type());
        self.kernel.uniforms.push(Uniform {
            name: format!("u{}", self.data.uniforms.len()),
            scalar,
            value,
        });
        self.data.uniforms.push(constant);
        value.into()
    }

    fn declare_var(&mut self, ty: Type) {
        let initial = self.expr(ty, 2);
        self.vars.push(self.code.declare_as(initial));
    }

    fn block(&mut self) {
        let vars = self.vars.len();
        for _ in 0..self.rng.usize(1..4) {
            self.stmt();
        }
        self.vars.truncate(vars);
    }

    fn stmt(&mut self) {
        let choice = if self.fuel == 0 { self.rng.u8(..6) } else { self.rng.u8(..16) };
        self.fuel = self.fuel.saturating_sub(1);
        let ty = self.any_type();
        match choice {
            0..3 => {
                let var = self.pick(&self.vars.clone());
                let value = self.expr(self.code.type_of(self.code.get(var)), 3);
                self.code.set(var, value);
            }
            3..6 => {
                let value = self.expr(ty, 3);
                self.store(value);
            }
            6 => self.declare_var(ty),
            7 => self.reduce(),
            8..11 => self.conditional(),
            11..13 if self.counters.len() < 3 => self.counted_loop(),
            13 => {
                let label = self.code.begin_scope();
                self.block_left_by(&[Exit::Break(label)]);
            }
            _ => self.early_exit(),
        }
    }

    fn conditional(&mut self) {
        // Sometimes deeper than the chip's freeze stack.
        let depth = if self.rng.u8(..20) == 0 { self.rng.usize(2..12) } else { 1 };
        for _ in 0..depth {
            let test = self.expr(Type::Bool, 2);
            self.code.begin_if(test);
        }
        self.block();
        for _ in 0..depth {
            if self.rng.bool() {
                self.code.begin_else();
                self.block();
            }
            self.code.end();
        }
    }

    fn counted_loop(&mut self) {
        let limit = match self.rng.bool() {
            true => Operand::int(self.rng.i32(0..7)),
            false => {
                let any = self.expr(Type::I32, 1);
                self.code.binary(Binary::And, any, Operand::int(7))
            }
        };
        let counter = self.code.declare(Type::I32);
        let label = self.code.begin_loop();
        let now = self.code.get(counter);
        let more = self.code.compare(Compare::Lt, now, limit);
        self.code.break_unless(more, label);
        let next = self.code.binary(Binary::Add, now, Operand::int(1));
        self.code.set(counter, next);
        self.counters.push(now);
        self.block_left_by(&[Exit::Break(label), Exit::Continue(label)]);
        self.counters.pop();
    }

    /// Fills and ends the innermost construct.
    fn block_left_by(&mut self, exits: &[Exit]) {
        self.exits.extend(exits);
        self.block();
        self.exits.truncate(self.exits.len() - exits.len());
        self.code.end();
    }

    fn early_exit(&mut self) {
        let Some(exit) = self.rng.choice(self.exits.clone()) else { return self.reduce() };
        let test = self.expr(Type::Bool, 2);
        self.code.begin_if(test);
        if self.rng.bool() {
            self.block();
        }
        match exit {
            Exit::Break(label) => self.code.break_to(label),
            Exit::Continue(label) => self.code.continue_to(label),
        }
        self.code.end();
    }

    fn store(&mut self, value: Operand) {
        let buffer = self.buffer_where(|role| matches!(role, Role::Own { .. }));
        let value = self.cast(value, self.kernel.buffers[buffer].element);
        let element = self.element(buffer, 1);
        self.effect(KernelOp::Store(element, value));
    }

    fn reduce(&mut self) {
        let any = self.expr(Type::I32, 2);
        let buffer = self.buffer_where(|role| matches!(role, Role::Updated(_)));
        let op = match self.roles[buffer] {
            Role::Updated(reduce) if self.rng.bool() => KernelOp::Update(
                self.element(buffer, 1),
                reduce,
                self.cast(any, self.kernel.buffers[buffer].element),
            ),
            _ => {
                let total = self.pick(&self.kernel.totals.keys().collect::<Vec<_>>());
                KernelOp::Accumulate(total, self.cast(any, self.kernel.totals[total].scalar))
            }
        };
        self.effect(op);
    }

    fn element(&mut self, buffer: BufferId, depth: u32) -> Element {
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

    fn expr(&mut self, ty: Type, depth: u32) -> Operand {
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

    fn cast(&mut self, value: Operand, to: Scalar) -> Operand {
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
    fn constant(&mut self, scalar: Scalar) -> Const {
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

    fn any_scalar(&mut self) -> Scalar {
        let kinds = if self.options.floats { 8 } else { 6 };
        if self.rng.u8(..3) == 0 {
            self.pick(&[Scalar::Short, Scalar::Int])
        } else {
            self.pick(&Scalar::ALL[..kinds])
        }
    }

    fn any_type(&mut self) -> Type {
        self.any_scalar().value_type()
    }

    fn buffer_where(&mut self, wanted: impl Fn(Role) -> bool) -> BufferId {
        let fitting: Vec<BufferId> =
            self.roles.keys().filter(|&buffer| wanted(self.roles[buffer])).collect();
        self.pick(&fitting)
    }

    fn effect(&mut self, op: KernelOp) {
        self.next_span();
        self.code.effect(op);
    }

    /// Gives what may fault a span of its own, so that a fault's place can be compared.
    fn next_span(&mut self) {
        self.code.span.end += 1;
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }
}
