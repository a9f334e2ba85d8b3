//! Replaces a load by its element, where the buffer's contents are known and the index is constant.
//!
//! ```text
//! taps[2] * x, with taps = {1, 3, 8}    becomes    8 * x
//! ```

use rustc_hash::FxHashMap;

use crate::{BufferId, Const, Element, Kernel, KernelOp, Operand, StmtKind};

/// Returns the buffers whose elements the kernel now relies on.
pub(crate) fn fold_known_elements<'e>(
    kernel: &mut Kernel,
    elements: impl Fn(BufferId) -> Option<&'e [i64]>,
) -> Vec<BufferId> {
    let (mut constants, mut used) = (FxHashMap::default(), Vec::new());
    kernel.body.root.walk(&mut |stmt| {
        if let StmtKind::Op(Some(value), KernelOp::Load(element)) = &stmt.kind
            && let Some(elements) = elements(element.buffer)
            && let Some(&bits) = position(kernel, element).and_then(|at| elements.get(at))
        {
            let constant = Const::from_element(kernel.buffers[element.buffer].element, bits);
            constants.insert(*value, Operand::Const(constant));
            used.push(element.buffer);
        }
    });
    kernel.body.root.substitute(&constants);
    used
}

fn position(kernel: &Kernel, element: &Element) -> Option<usize> {
    let constant = |operand: Operand| usize::try_from(operand.as_const()?.bits()).ok();
    let mut later = element.indices.iter().zip(&kernel.buffers[element.buffer].extents).skip(1);
    later.try_fold(constant(element.indices[0])?, |row, (&index, &extent)| {
        row.checked_mul(constant(extent)?)?.checked_add(constant(index)?)
    })
}
