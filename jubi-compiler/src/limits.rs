//! The kernels that the chip cannot run, and what to tell their authors.

use cranelift_entity::EntityRef;
use jubi_ir::{Diagnostic, Kernel, Operand, error};
use ubi_asm::Chip;

use crate::layout::Layout;

const USE_INTEGERS: &str = "keep the numbers in fixed point, as `short` or `int`, with the \
                            class `Fixed`, or take `#jubi` off the loop so that it runs on the host";

/// Refuses a kernel that no launch could run, before its sizes are known.
pub fn check_integers_only(kernel: &Kernel) -> Result<(), Vec<Diagnostic>> {
    let refuse = |what: String, span| {
        let message = format!("the UbiChip has no floating point, and {what}");
        error("J0401", message, span, USE_INTEGERS)
    };
    let floats = kernel.buffers.values().filter(|buffer| buffer.element.value_type().is_float());
    let mut problems: Vec<Diagnostic> = floats
        .map(|buffer| refuse(format!("`{}` holds `{}`s", buffer.name, buffer.element), buffer.span))
        .collect();
    // One float spreads to all that uses it, so only the first is worth showing.
    let mut first = None;
    kernel.body.root.walk(&mut |stmt| {
        let operands = stmt.results().iter().map(|&value| Operand::Value(value));
        let mut types = operands.chain(stmt.operands()).map(|value| kernel.body.type_of(value));
        first = first.or_else(|| types.find(|ty| ty.is_float()).map(|ty| (ty, stmt.span)));
    });
    if let Some((ty, span)) = first.filter(|_| problems.is_empty()) {
        problems.push(refuse(format!("this kernel computes with a `{ty}`"), span));
    }
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

pub fn check_fit(kernel: &Kernel, layout: &Layout, chip: &Chip) -> Result<(), Vec<Diagnostic>> {
    if layout.words() <= chip.sram_words().into() {
        return Ok(());
    }
    let kib = |words: u64| words.div_ceil(512);
    let (needed, present) = (kib(layout.words()), chip.sram_kib);
    let message = format!("this kernel needs {needed} KiB of SRAM, and the chip has {present} KiB");
    let remedy = "make the arrays smaller or their elements narrower, or raise `sram_kib` in a chip \
                  description and pass it with `--chip`";
    let words = |buffer: jubi_ir::BufferId| layout.variables[buffer.index()].shape.words();
    let largest = kernel.buffers.iter().max_by_key(|&(buffer, _)| words(buffer));
    let label = largest.map(|(id, buffer)| {
        buffer.span.label(format!("`{}` takes {} KiB", buffer.name, kib(words(id))))
    });
    Err(vec![error("J0402", message, kernel.span, remedy).with_labels_iter(label)])
}
