//! Footprints: the rows of each buffer that some of a kernel's iterations may touch.
//!
//! They let a node hold only its part of an array. The more that is given, the smaller they are:
//!
//! | Index | Needs | Footprint of iterations 100 to 199 |
//! | --- | --- | --- |
//! | `a[i]` | nothing | 100 to 199 |
//! | `a[(i + 1) % n]` | the uniform `n`, say 200 | 0, and 101 to 199 |
//! | `a[order[i]]` | what `order` holds from 100 to 199 | those values |
//!
//! A footprint is never too small, whatever is given, so one that is too large costs only time.

mod arith;
mod causes;
mod set;
mod sweep;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

pub use arith::{key, middle};
use causes::Causes;
pub use set::Set;
use sweep::Sweep;

use crate::analysis::Implications;
use crate::{BufferId, Const, Joins, Kernel, Nest, Op, StmtKind, Type, Value};

/// A kernel, readied for finding its footprints.
pub struct Survey {
    kernel: Kernel,
    joins: Joins,
    implications: Implications,
    causes: Causes,
    /// The values that can bear on an index. The others are left as anything.
    matters: EntitySet<Value>,
    /// The loops' parameters among those, each with what it may be a copy of.
    params: Vec<(Value, Vec<Value>)>,
}

/// What is known of a launch.
pub struct Given {
    pub iterations: std::ops::Range<usize>,
    pub uniforms: Vec<Option<Const>>,
    /// The [`key`] of all that some of the loads can yield.
    pub loads: FxHashMap<Value, Set>,
}

/// First indices, which may be out of bounds.
#[derive(Default)]
pub struct Footprints {
    pub touched: SecondaryMap<BufferId, Set>,
    pub written: SecondaryMap<BufferId, Set>,
    pub loaded: SecondaryMap<Value, Set>,
}

/// What might make a buffer's footprint smaller if it were given.
pub struct Clues {
    /// Their positions.
    pub uniforms: Vec<usize>,
    pub loads: Vec<Load>,
}

/// A load that can only yield what its buffer held before the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Load {
    pub value: Value,
    pub buffer: BufferId,
    /// In a table of two dimensions, if it is always the same.
    pub column: Option<usize>,
}

impl Survey {
    pub fn of(kernel: &Kernel) -> Survey {
        let kernel = crate::independence::numbered(kernel);
        let joins = Joins::of(&kernel.body.root);
        let causes = Causes::of(&kernel, &joins);
        let mut matters = causes.of_buffers(kernel.buffers.keys());
        let tests = kernel.body.types.iter().filter(|&(_, &ty)| ty == Type::Bool);
        tests.for_each(|(test, _)| _ = matters.insert(test));
        let mut params = Vec::new();
        kernel.body.root.walk(&mut |stmt| match &stmt.kind {
            StmtKind::Nest { nest: Nest::Loop { params: own, .. }, .. } => {
                let own = own.iter().filter(|&&param| matters.contains(param));
                params.extend(own.map(|&param| (param, causes.copied_by(param))));
            }
            // It costs no further look at data, and may decide a test, as `high - low < bins`.
            StmtKind::Arith(result, arith) if kernel.body.types[*result].is_integer() => {
                let operands = arith.operands();
                if operands.iter().filter_map(|it| it.as_value()).all(|it| matters.contains(it)) {
                    matters.insert(*result);
                }
            }
            StmtKind::Nest { .. } | StmtKind::Arith(..) | StmtKind::Op(..) => {}
        });
        Survey { implications: Implications::of(&kernel), kernel, joins, causes, matters, params }
    }

    pub fn footprints(&self, given: &Given) -> Footprints {
        Sweep::settle(self, given)
    }

    pub fn clues(&self, buffer: BufferId) -> Clues {
        let causes = self.causes.of_buffers([buffer].into_iter());
        let uniforms = self.kernel.uniforms.iter().enumerate();
        let uniforms = uniforms.filter(|(_, uniform)| causes.contains(uniform.value));
        let loads = self.causes.loads.iter().filter(|(value, _)| causes.contains(*value));
        let loads = loads.map(|&(value, ref element)| {
            let column = match element.indices[..] {
                [_, column] => column.as_const().and_then(|it| it.bits().try_into().ok()),
                _ => None,
            };
            Load { value, buffer: element.buffer, column }
        });
        Clues { uniforms: uniforms.map(|(position, _)| position).collect(), loads: loads.collect() }
    }

    /// Takes out the loads to look at next: those whose places the others have no say in, or if
    /// there are none, the first.
    pub fn next_wave(&self, pending: &mut Vec<Load>) -> Vec<Load> {
        let waits = |load: &Load| {
            let causes = self.causes.of_load(load.value);
            pending.iter().any(|other| other != load && causes.contains(other.value))
        };
        let (waiting, ready): (Vec<Load>, Vec<Load>) = pending.iter().partition(|it| waits(it));
        *pending = waiting;
        if ready.is_empty() { vec![pending.remove(0)] } else { ready }
    }
}
