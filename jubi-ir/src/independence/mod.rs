//! The independence check: no iteration may touch what another writes.
//!
//! A buffer that is stored passes in one of two ways. Either each iteration keeps to elements of its
//! own ([`partition`]), or every access to it is part of an order-free update ([`reductions`]).
//! The library may also vouch for a buffer, with `jubi.Disjoint`, which is then left alone.

mod equations;
mod extremes;
mod partition;
mod polynomial;
mod reductions;

use crate::passes::{self, Checks};
use crate::{BufferId, Diagnostic, Kernel, error};
use partition::{Conflict, Partition, Strides};

/// Rewrites order-free updates as [`crate::KernelOp::Update`], and refuses anything else that could
/// race. Returns whether [`check_launch`] must finish the proof.
pub(crate) fn separate(kernel: &mut Kernel, vouched: &[BufferId]) -> Result<bool, Vec<Diagnostic>> {
    let mut numbered = numbered(kernel);
    let partition = Partition::of(&numbered, Strides::Trusted, vouched);
    for conflict in &partition.conflicts {
        if extremes::make_unconditional(&mut numbered, conflict.buffer) {
            passes::simplify(&mut numbered.body, Checks::Implicit);
            kernel.clone_from(&numbered);
        }
    }
    let racing: Vec<Diagnostic> = (partition.conflicts.iter())
        .filter_map(|conflict| {
            let rewritten = reductions::rewrite(kernel, &numbered, conflict.buffer);
            (!rewritten).then(|| explain(kernel, conflict, "J0311", remedy(kernel, conflict)))
        })
        .collect();
    if racing.is_empty() { Ok(partition.relies_on_strides) } else { Err(racing) }
}

/// Checks a kernel whose strides are pinned.
pub(crate) fn check_launch(kernel: &Kernel, vouched: &[BufferId]) -> Result<(), Vec<Diagnostic>> {
    let remedy = "with the sizes of this launch the iterations' ranges overlap: make the stride at least as large as what each iteration covers";
    let conflicts = Partition::of(&numbered(kernel), Strides::Known, vouched).conflicts;
    let racing: Vec<Diagnostic> =
        conflicts.iter().map(|conflict| explain(kernel, conflict, "J0312", remedy)).collect();
    if racing.is_empty() { Ok(()) } else { Err(racing) }
}

/// A copy in which an index that is computed twice is one value.
pub(crate) fn numbered(kernel: &Kernel) -> Kernel {
    let mut kernel = kernel.clone();
    passes::simplify(&mut kernel.body, Checks::Implicit);
    passes::number_pure_values(&mut kernel);
    kernel
}

fn explain(kernel: &Kernel, conflict: &Conflict, code: &str, remedy: &str) -> Diagnostic {
    let buffer = &kernel.buffers[conflict.buffer];
    let what = if buffer.extents.is_empty() { "it" } else { "the same element" };
    let verb = if conflict.other_stores { "write" } else { "read" };
    let mut diagnostic = error(
        code,
        format!("iterations of this kernel could race on `{}`", buffer.name),
        conflict.other,
        remedy,
    );
    if conflict.other == conflict.store {
        diagnostic.labels[0].message = format!("several iterations may write {what} here");
        return diagnostic;
    }
    diagnostic.labels[0].message = format!("another iteration may {verb} {what} here");
    diagnostic.with_label(conflict.store.label("one iteration writes here"))
}

fn remedy(kernel: &Kernel, conflict: &Conflict) -> &'static str {
    let buffer = &kernel.buffers[conflict.buffer];
    match (buffer.extents.is_empty(), buffer.element.value_type().is_float()) {
        (true, true) => {
            "floats are not reduced in a loop, where order could show: use `Parallel.sum(count, i -> term)` or `Parallel.max`, or sum in a `long` in fixed point"
        }
        (true, false) => {
            "declare it inside the loop, or only update it, with one of `+=`, `++`, `&=`, `|=`, `^=`, `x = Math.min(x, …)` and `x = Math.max(x, …)`"
        }
        (false, _) if !conflict.other_stores && !conflict.store_is_shared => {
            "read from one array and write to another, and swap them after the loop"
        }
        (false, true) => {
            "index it by the loop's counter, or add into an integer array in fixed point, which is free of order"
        }
        (false, false) => {
            "index it by the loop's counter, or only update it, with one of `+=`, `++`, `&=`, `|=`, `^=`, `Math.min` and `Math.max`"
        }
    }
}
