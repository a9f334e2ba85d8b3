//! Slides a window along an array: a round loads only the element that the last one has not seen.
//!
//! ```text
//! for (k …) use(a[k], a[k + 1])    becomes    x = a[0]; for (k …) { y = a[k + 1]; use(x, y); x = y }
//! ```

use std::mem;

use rustc_hash::FxHashMap;

use super::{defined_by, is_in_bounds, stored_by};
use crate::analysis::Ranges;
use crate::{Arith, Binary, Body, Compare, Const, Counted, Element, Exit, Kernel, KernelOp, Nest};
use crate::{Operand, Stmt, StmtKind, Type, Value};

/// Each element of a window takes a register.
const WIDEST: i32 = 8;

/// Loads that differ only in what they add to the counter in one index.
struct Window {
    /// With zero for that index.
    element: Element,
    axis: usize,
    loads: Vec<(Value, i32)>,
}

pub(crate) fn slide_windows(kernel: &mut Kernel) {
    let ranges = Ranges::of_kernel(kernel);
    let mut root = mem::replace(&mut kernel.body.root, Body::default().root);
    root.walk_blocks_mut(&mut |block| {
        for mut stmt in mem::take(&mut block.stmts) {
            if let StmtKind::Nest { label, nest, .. } = &stmt.kind
                && let Some(counted) = Counted::of(*label, nest)
                && let (Some(1), Some(Const::I32(start))) =
                    (counted.step(), counted.start.as_const())
                && let Compare::Lt | Compare::Le = counted.test
            {
                let last = ranges.of(counted.bound).max - i64::from(counted.test == Compare::Lt);
                for window in windows(&stmt, counted.counter) {
                    let (low, high) = window.ends();
                    let fits = |index: i64| {
                        let at = i32::try_from(index).map(|index| window.at(Operand::int(index)));
                        at.is_ok_and(|element| is_in_bounds(kernel, &ranges, &element))
                    };
                    if (1..WIDEST.into()).contains(&(i64::from(high) - i64::from(low)))
                        && fits(i64::from(start) + i64::from(low))
                        && fits(last.max(start.into()) + i64::from(high))
                    {
                        window.slide(kernel, &mut stmt, (counted.counter, start), &mut block.stmts);
                    }
                }
            }
            block.stmts.push(stmt);
        }
    });
    kernel.body.root = root;
}

fn windows(repeat: &Stmt<KernelOp>, counter: Value) -> Vec<Window> {
    let (inner, stored) = (defined_by(repeat), stored_by(repeat));
    let mut offsets = FxHashMap::from_iter([(Operand::Value(counter), 0i32)]);
    let mut windows: Vec<Window> = Vec::new();
    repeat.walk(&mut |stmt| match &stmt.kind {
        &StmtKind::Arith(
            value,
            Arith::Binary(op @ (Binary::Add | Binary::Sub), a, Operand::Const(Const::I32(b))),
        ) if let Some(&offset) = offsets.get(&a) => {
            let b = if op == Binary::Add { b } else { b.wrapping_neg() };
            offsets.insert(value.into(), offset.wrapping_add(b));
        }
        StmtKind::Op(Some(value), KernelOp::Load(element)) if !stored.contains(element.buffer) => {
            let Some(axis) = element.indices.iter().position(|at| offsets.contains_key(at)) else {
                return;
            };
            let mut element = element.clone();
            let load =
                (*value, offsets[&mem::replace(&mut element.indices[axis], Operand::int(0))]);
            if element.indices.iter().any(|index| inner.contains(index)) {
                return;
            }
            match windows.iter_mut().find(|known| known.element == element && known.axis == axis) {
                Some(known) => known.loads.push(load),
                None => windows.push(Window { element, axis, loads: vec![load] }),
            }
        }
        _ => {}
    });
    windows
}

impl Window {
    fn ends(&self) -> (i32, i32) {
        let offsets = self.loads.iter().map(|&(_, offset)| offset);
        offsets.fold((i32::MAX, i32::MIN), |(low, high), at| (low.min(at), high.max(at)))
    }

    fn at(&self, index: Operand) -> Element {
        let mut element = self.element.clone();
        element.indices[self.axis] = index;
        element
    }

    fn slide(
        &self,
        kernel: &mut Kernel,
        repeat: &mut Stmt<KernelOp>,
        (counter, start): (Value, i32),
        before: &mut Vec<Stmt<KernelOp>>,
    ) {
        let StmtKind::Nest { nest: Nest::Loop { params, initial, body }, .. } = &mut repeat.kind
        else {
            unreachable!("a counted loop is a loop")
        };
        let (span, (low, high)) = (repeat.span, self.ends());
        let ty = kernel.buffers[self.element.buffer].element.value_type();
        let load = |value, index| Stmt {
            kind: StmtKind::Op(Some(value), KernelOp::Load(self.at(index))),
            span,
        };
        let mut held = Vec::new();
        for offset in low..high {
            let [first, param] = [(); 2].map(|()| kernel.body.types.push(ty));
            before.push(load(first, Operand::int(start + offset)));
            initial.push(first.into());
            params.push(param);
            held.push(Operand::Value(param));
        }
        let [index, newest] = [Type::I32, ty].map(|ty| kernel.body.types.push(ty));
        held.push(newest.into());
        let kind =
            StmtKind::Arith(index, Arith::Binary(Binary::Add, counter.into(), Operand::int(high)));
        let leading = [Stmt { kind, span }, load(newest, index.into())];
        body.stmts.splice(Counted::HEADER..Counted::HEADER, leading);
        if let Exit::Continue(_, next) = &mut body.exit {
            next.extend(&held[1..]);
        }
        let replaced = self.loads.iter().map(|&(value, at)| (value, held[(at - low) as usize]));
        body.substitute(&replaced.collect());
    }
}
