mod arithmetic;
mod footprints;
mod independence;
mod passes;
mod random_kernels;
mod verifier;

use cranelift_entity::EntityRef;

use crate::{
    Buffer, BufferId, Builder, Element, Kernel, KernelOp, Operand, Scalar, Span, Type, Uniform,
};

/// Builds a kernel over `int` arrays named `a`, `b`, … and one `int` uniform.
struct Sketch {
    code: Builder<KernelOp>,
    i: Operand,
    uniform: Operand,
}

fn kernel(count: i32, lengths: &[i32], body: impl FnOnce(&mut Sketch)) -> Kernel {
    let mut code = Builder::new(Span::default());
    let (iteration, value) = (code.param(Type::I32), code.param(Type::I32));
    let mut sketch = Sketch { code, i: iteration.into(), uniform: value.into() };
    body(&mut sketch);
    let buffers = lengths.iter().zip('a'..).map(|(&length, name)| Buffer {
        name: name.to_string(),
        span: Span::default(),
        element: Scalar::Int,
        extents: vec![Operand::int(length)],
        initial_range: None,
    });
    Kernel {
        name: "sketch".to_owned(),
        span: Span::default(),
        iteration,
        count: Operand::int(count),
        uniforms: vec![Uniform { name: "u".to_owned(), scalar: Scalar::Int, value }],
        buffers: buffers.collect(),
        totals: Default::default(),
        body: sketch.code.finish(),
    }
}

impl Sketch {
    fn load(&mut self, buffer: usize, index: Operand) -> Operand {
        self.code.value(
            KernelOp::Load(Element { buffer: BufferId::new(buffer), indices: vec![index] }),
            Type::I32,
        )
    }

    fn store(&mut self, buffer: usize, index: Operand, value: Operand) {
        self.code.effect(KernelOp::Store(
            Element { buffer: BufferId::new(buffer), indices: vec![index] },
            value,
        ));
    }

    fn add(&mut self, a: Operand, b: Operand) -> Operand {
        self.code.binary(crate::Binary::Add, a, b)
    }

    /// `for (x = from; x < to; x++) body(x)`.
    fn count(&mut self, from: Operand, to: Operand, body: impl FnOnce(&mut Sketch, Operand)) {
        let counter = self.code.declare_as(from);
        let label = self.code.begin_loop();
        let now = self.code.get(counter);
        let more = self.code.compare(crate::Compare::Lt, now, to);
        self.code.break_unless(more, label);
        body(self, now);
        let next = self.add(now, Operand::int(1));
        self.code.set(counter, next);
        self.code.end();
    }
}
