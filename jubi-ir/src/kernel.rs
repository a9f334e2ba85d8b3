//! A kernel: one `parallelfor` with its calls inlined and its objects gone.
//!
//! What is left is scalars and arrays of primitives. No two buffers are the same array, and no
//! iteration touches an element that another stores, so a target may run iterations in any order.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::{Binary, Body, Const, Diagnostic, Op, Operand, Range, Scalar, Span, Value, error};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(u32);
entity_impl!(BufferId, "buffer");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TotalId(u32);
entity_impl!(TotalId, "total");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub name: String,
    pub span: Span,
    /// Runs from 0 up to `count`. The body's parameters are this and then the uniforms' values.
    pub iteration: Value,
    /// A constant or a uniform, and never negative.
    pub count: Operand,
    pub uniforms: Vec<Uniform>,
    pub buffers: PrimaryMap<BufferId, Buffer>,
    pub totals: PrimaryMap<TotalId, Total>,
    /// Has no `try` and no references. Only its root block returns, with nothing.
    pub body: Body<KernelOp>,
}

/// A scalar that is the same for all iterations and is given at each launch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Uniform {
    pub name: String,
    pub scalar: Scalar,
    pub value: Value,
}

/// An array, or a table if it has several extents.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    pub name: String,
    pub span: Span,
    pub element: Scalar,
    /// Each is a constant or a uniform, and never negative.
    pub extents: Vec<Operand>,
    /// Bounds on what an integer buffer holds at the launch, where they are known: for a constant
    /// array of a `.ubi` file, or one that nothing has written yet.
    pub initial_range: Option<Range>,
}

/// A scalar outside the kernel that its iterations update in any order: a reduction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Total {
    pub name: String,
    /// An integer type, or `boolean`.
    pub scalar: Scalar,
    pub reduce: Reduce,
}

/// An order-free way to combine integers, or with `And`, `Or` and `Xor` booleans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduce {
    Add,
    And,
    Or,
    Xor,
    /// The operand is within the range of the type that it is combined into.
    Min,
    Max,
}

/// One element of a buffer, with an `int` index for each extent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    pub buffer: BufferId,
    pub indices: Vec<Operand>,
}

/// An index out of bounds faults, as does a division by zero. See [`crate::prepare`], after which
/// only a [`KernelOp::Check`] can. An update or a total of a narrow type keeps the low bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KernelOp {
    Load(Element),
    /// No other iteration touches the element. The value is within the element type's range.
    Store(Element, Operand),
    /// Combines a value into an element that other iterations may update too. A buffer that is
    /// updated is neither loaded nor stored, and has one `Reduce`.
    Update(Element, Reduce, Operand),
    /// Combines a value into a total.
    Accumulate(TotalId, Operand),
    Check(Check),
}

/// A condition that ends the iteration, and then the run, if it does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    /// `0 <= index && index < extent`, where `extent` is not negative.
    InBounds { index: Operand, extent: Operand },
    /// An `int` or `long` divisor is not zero.
    NonZero(Operand),
    /// A boolean that says that a reference is not null.
    NonNull(Operand),
}

/// The first failed check of the lowest iteration that has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub iteration: u32,
    pub span: Span,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    OutOfBounds { index: i32, extent: i32 },
    DivisionByZero,
    Null,
}

/// What a kernel is launched with, as plain values. Arrays hold [`Const::bits`], row by row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    pub uniforms: Vec<Const>,
    pub buffers: PrimaryMap<BufferId, Vec<i64>>,
    pub totals: PrimaryMap<TotalId, Const>,
}

/// What a kernel does to one buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub loads: bool,
    pub stores: bool,
    pub updates: Option<Reduce>,
}

impl Usage {
    pub fn writes(self) -> bool {
        self.stores || self.updates.is_some()
    }
}

impl Kernel {
    pub fn usage(&self) -> PrimaryMap<BufferId, Usage> {
        let mut usage: PrimaryMap<BufferId, Usage> =
            self.buffers.keys().map(|_| Usage::default()).collect();
        self.body.root.walk_ops(&mut |op| match op {
            KernelOp::Load(element) => usage[element.buffer].loads = true,
            KernelOp::Store(element, _) => usage[element.buffer].stores = true,
            KernelOp::Update(element, reduce, _) => usage[element.buffer].updates = Some(*reduce),
            KernelOp::Accumulate(..) | KernelOp::Check(_) => {}
        });
        usage
    }

    /// The count or an extent, for a launch with these uniforms.
    pub fn size(&self, size: Operand, uniforms: &[Const]) -> usize {
        let constant = size.as_const().unwrap_or_else(|| {
            let position = self.uniforms.iter().position(|uniform| size == uniform.value.into());
            uniforms[position.expect("a size is a constant or a uniform")]
        });
        constant.bits() as usize
    }

    /// The uniforms that give the count or an extent.
    pub fn is_size(&self, uniform: &Uniform) -> bool {
        self.sizes().any(|size| size == uniform.value.into())
    }

    pub(crate) fn sizes(&self) -> impl Iterator<Item = Operand> {
        let extents = self.buffers.values().flat_map(|buffer| &buffer.extents);
        std::iter::once(self.count).chain(extents.copied())
    }

    /// The kernel for launches in which some uniforms have known values, one entry for each.
    /// Those uniforms stay in the list, unused, so that both kernels take the same arguments.
    pub fn pinned(&self, known: &[Option<Const>]) -> Kernel {
        let mut kernel = self.clone();
        let mut pins = SecondaryMap::new();
        self.uniforms.iter().zip(known).for_each(|(uniform, &pin)| pins[uniform.value] = pin);
        let mut pin = |operand: &mut Operand| {
            if let Some(constant) = operand.as_value().and_then(|value| pins[value]) {
                *operand = constant.into();
            }
        };
        pin(&mut kernel.count);
        kernel.buffers.values_mut().flat_map(|buffer| &mut buffer.extents).for_each(&mut pin);
        kernel.body.root.visit_operands_mut(&mut pin);
        kernel
    }
}

impl Check {
    /// What its failure means. Only a check of bounds has an index and an extent.
    pub fn failure(self, index: i32, extent: i32) -> FaultKind {
        match self {
            Check::InBounds { .. } => FaultKind::OutOfBounds { index, extent },
            Check::NonZero(_) => FaultKind::DivisionByZero,
            Check::NonNull(_) => FaultKind::Null,
        }
    }
}

impl Fault {
    /// The report that ends the run, which is the same in every mode.
    pub fn to_diagnostic(self) -> Diagnostic {
        let (code, problem, remedy) = match self.kind {
            FaultKind::OutOfBounds { index, extent } => (
                "J0501",
                format!("index {index} out of bounds for length {extent}"),
                "test the index before using it",
            ),
            FaultKind::DivisionByZero => {
                ("J0502", "division by zero".to_owned(), "test the divisor before dividing")
            }
            FaultKind::Null => {
                ("J0503", "use of null".to_owned(), "give the reference a value before the kernel")
            }
        };
        let message = format!("{problem} in iteration {} of a kernel", self.iteration);
        error(code, message, self.span, format!("{remedy}; a kernel's fault cannot be caught"))
    }
}

impl Reduce {
    pub const ALL: [Reduce; 6] =
        [Reduce::Add, Reduce::And, Reduce::Or, Reduce::Xor, Reduce::Min, Reduce::Max];

    pub fn binary(self) -> Binary {
        match self {
            Reduce::Add => Binary::Add,
            Reduce::And => Binary::And,
            Reduce::Or => Binary::Or,
            Reduce::Xor => Binary::Xor,
            Reduce::Min => Binary::Min,
            Reduce::Max => Binary::Max,
        }
    }

    /// The value of `scalar` that changes nothing that it is combined with.
    pub fn identity(self, scalar: Scalar) -> Const {
        let range = Range::of_scalar(scalar);
        let bits = match self {
            Reduce::Add | Reduce::Or | Reduce::Xor => 0,
            Reduce::And => -1,
            Reduce::Min => range.max,
            Reduce::Max => range.min,
        };
        Const::from_element(scalar, bits)
    }

    pub fn combine(self, scalar: Scalar, a: Const, b: Const) -> Const {
        let result = self.binary().eval(a, b).expect("a reduction does not divide");
        Const::from_element(scalar, result.bits())
    }
}

impl KernelOp {
    pub fn element(&self) -> Option<&Element> {
        match self {
            KernelOp::Load(element)
            | KernelOp::Store(element, _)
            | KernelOp::Update(element, ..) => Some(element),
            KernelOp::Accumulate(..) | KernelOp::Check(_) => None,
        }
    }

    pub fn element_mut(&mut self) -> Option<&mut Element> {
        match self {
            KernelOp::Load(element)
            | KernelOp::Store(element, _)
            | KernelOp::Update(element, ..) => Some(element),
            KernelOp::Accumulate(..) | KernelOp::Check(_) => None,
        }
    }
}

impl Op for KernelOp {
    fn visit_operands_mut(&mut self, visit: &mut dyn FnMut(&mut Operand)) {
        match self {
            KernelOp::Load(element) => element.indices.iter_mut().for_each(visit),
            KernelOp::Store(element, value) | KernelOp::Update(element, _, value) => {
                element.indices.iter_mut().for_each(&mut *visit);
                visit(value);
            }
            KernelOp::Accumulate(_, operand)
            | KernelOp::Check(Check::NonZero(operand) | Check::NonNull(operand)) => visit(operand),
            KernelOp::Check(Check::InBounds { index, extent }) => {
                visit(index);
                visit(extent);
            }
        }
    }

    /// Even a load has one, since it may fault.
    fn has_effect(&self) -> bool {
        true
    }

    fn only_checks(&self) -> bool {
        matches!(self, KernelOp::Load(_))
    }
}
