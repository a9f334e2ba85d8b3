//! The code for one kernel: first for any uniforms, and once it has done much work, for those that
//! have never changed. Constants spare it checks and divisions, and let it be scheduled well.
//!
//! Compiling takes as long as thousands of small launches, so the general code is kept, and is
//! what runs when a guess turns out wrong.

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use jubi_gpu::cuda::{self, Emitted};
use jubi_gpu::{Device, FunctionId};
use jubi_ir::{Const, Kernel, KernelOp, Nest, Operand, OptLevel, StmtKind};
use jubi_native::host::Access;

use crate::accelerator::Launch;
use crate::launch::accesses;

/// A kernel is specialised after this many iterations or stored elements.
const WORK: u64 = 1 << 22;
/// These are enough to show what changes.
const LAUNCHES: u64 = 3;
/// A first launch this large is specialised at once.
const AT_ONCE: u64 = 1 << 28;
/// Each time, the next specialisation waits for this many times more launches.
const CAUTION: u64 = 16;

pub(super) struct Variants {
    pub kernel: Kernel,
    pub accesses: Vec<Access>,
    /// The length of an array that is indexed by the iteration itself.
    bound: Option<Operand>,
    /// The positions of the arrays that its inner loops store to.
    filled: BTreeSet<usize>,
    /// The uniforms that all launches have shared.
    steady: Vec<Option<Const>>,
    launches: u64,
    work: u64,
    /// How many launches the next specialisation waits for.
    due: u64,
    made: Vec<(Emitted, FunctionId)>,
    general: Option<usize>,
    /// It suits `steady`.
    special: Option<usize>,
}

impl Variants {
    pub fn new(kernel: &Kernel) -> Variants {
        let mut bound = None;
        kernel.body.root.walk_ops(&mut |op| {
            let own = op.element().filter(|it| it.indices[0] == kernel.iteration.into());
            bound = bound.or(own.map(|element| kernel.buffers[element.buffer].extents[0]));
        });
        Variants {
            kernel: kernel.clone(),
            accesses: accesses(kernel).collect(),
            bound,
            filled: stored_in_loops(kernel),
            steady: Vec::new(),
            launches: 0,
            work: 0,
            due: LAUNCHES,
            made: Vec::new(),
            general: None,
            special: None,
        }
    }

    /// A guess at how large a count that only the GPU knows may be.
    pub fn likely_most(&self, uniforms: &[Const]) -> usize {
        self.bound.map_or(usize::MAX, |bound| self.kernel.size(bound, uniforms))
    }

    /// Takes note of a launch, and returns whether there is code for it.
    pub fn observe(&mut self, launch: Launch<'_>, iterations: usize, is_counted: bool) -> bool {
        let Launch { uniforms, arrays, .. } = launch;
        if self.launches == 0 {
            self.steady = uniforms.iter().copied().map(Some).collect();
        }
        self.launches += 1;
        // A few iterations with inner loops may fill a whole grid.
        let elements = |&at: &usize| arrays[at].extents().iter().map(|&it| u64::from(it)).product();
        let filled = self.filled.iter().filter(|_| !is_counted).map(elements);
        self.work += filled.fold(iterations as u64, u64::max);
        for ((steady, now), uniform) in
            self.steady.iter_mut().zip(uniforms).zip(&self.kernel.uniforms)
        {
            let is_unknown = is_counted && self.kernel.count == uniform.value.into();
            if steady.take_if(|steady| steady != now || is_unknown).is_some()
                && self.special.take().is_some()
            {
                self.due = self.launches * CAUTION;
            }
        }
        self.special.is_some() || self.general.is_some() && !self.is_hot()
    }

    /// Makes the code that the latest launch lacked.
    pub fn add(&mut self, device: &mut Device, level: OptLevel) {
        let emitted = if self.is_hot() {
            self.special = Some(self.made.len());
            cuda::emit(&self.kernel.pinned(&self.steady), level)
        } else {
            self.general = Some(self.made.len());
            cuda::emit(&self.kernel, level)
        };
        let [function] = device.define(cuda::prelude() + &emitted.text, [&emitted.name]);
        self.made.push((emitted, function));
    }

    pub fn current(&self) -> (&Emitted, FunctionId) {
        let (emitted, function) = &self.made[self.special.or(self.general).expect("it was added")];
        (emitted, *function)
    }

    pub fn named(&self, function: FunctionId) -> Option<&Emitted> {
        self.made.iter().find(|(_, other)| *other == function).map(|(emitted, _)| emitted)
    }

    fn is_hot(&self) -> bool {
        (self.launches >= self.due || self.launches == 1 && self.work >= AT_ONCE)
            && self.work >= WORK
            && self.steady.iter().any(Option::is_some)
    }
}

fn stored_in_loops(kernel: &Kernel) -> BTreeSet<usize> {
    let mut stored = BTreeSet::new();
    kernel.body.root.walk(&mut |stmt| {
        let StmtKind::Nest { nest: Nest::Loop { body, .. }, .. } = &stmt.kind else { return };
        body.walk_ops(&mut |op| {
            if let KernelOp::Store(element, _) = op {
                stored.insert(element.buffer.index());
            }
        });
    });
    stored
}
