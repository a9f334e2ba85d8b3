//! Seeded random kernels, with which each target is compared against the interpreter.
//!
//! Every kernel is well formed, ends, and has independent iterations.

mod expression;
mod statement;

use cranelift_entity::PrimaryMap;
use fastrand::Rng;

use crate::passes::{self, Checks};
use crate::{
    Buffer, BufferId, Builder, Const, Data, Kernel, KernelOp, Label, Operand, Range, Reduce,
    Scalar, Span, Total, Type, Uniform, Var,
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
