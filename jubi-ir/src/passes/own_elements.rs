//! Keeps an element that an iteration stores in several places, or in a loop, in SSA values.
//!
//! ```text
//! loop { if c { a[i] += 1 } }    becomes    x = a[i]; loop { if c { x += 1 } }; a[i] = x
//! ```
//!
//! Loads and stores are what the chip pays most for, and under a mask they cost the host a blend.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{defined_by, is_in_bounds, is_left};
use crate::analysis::Ranges;
use crate::{
    Arith, Binary, Block, BufferId, Element, Exit, Kernel, KernelOp, Nest, Operand, Stmt, StmtKind,
    Type, Value,
};

/// More elements than this would not stay in registers.
const MOST_OF_A_BUFFER: usize = 16;
/// Each takes a search of the whole kernel.
const MOST_IN_ALL: usize = 256;

pub(crate) fn promote_own_elements(kernel: &mut Kernel) {
    let ranges = Ranges::of_kernel(kernel);
    let distinct = distinct_values(kernel);
    for element in sole_elements(kernel).into_iter().take(MOST_IN_ALL) {
        // The load and the store may now happen where the source has none. That is harmless if
        // they are in bounds, and if no other iteration would choose the same element.
        if element.indices.iter().any(|index| distinct.contains(index)) {
            let in_bounds = is_in_bounds(kernel, &ranges, &element);
            let ty = kernel.buffers[element.buffer].element.value_type();
            let mut promote = Promote { element, in_bounds, ty, types: &mut kernel.body.types };
            promote.find_region(&mut kernel.body.root);
        }
    }
}

/// Indices that no two iterations share: the iteration, plus or minus a constant.
fn distinct_values(kernel: &Kernel) -> FxHashSet<Operand> {
    let mut distinct = FxHashSet::from_iter([Operand::Value(kernel.iteration)]);
    kernel.body.root.walk(&mut |stmt| {
        if let StmtKind::Arith(result, Arith::Binary(Binary::Add | Binary::Sub, a, b)) = stmt.kind
            && [(a, b), (b, a)].iter().any(|(a, b)| distinct.contains(a) && b.as_const().is_some())
        {
            distinct.insert(result.into());
        }
    });
    distinct
}

/// The elements that are stored, and that no other access of the kernel can mean.
fn sole_elements(kernel: &Kernel) -> Vec<Element> {
    let mut touched: SecondaryMap<BufferId, Vec<&Element>> = SecondaryMap::new();
    let mut stored = FxHashSet::default();
    kernel.body.root.walk_ops(&mut |op| {
        let Some(element) = op.element() else { return };
        let known = &mut touched[element.buffer];
        if known.len() <= MOST_OF_A_BUFFER && !known.contains(&element) {
            known.push(element);
        }
        if let KernelOp::Store(..) = op {
            stored.insert(element);
        }
    });
    let are_apart = |a: &Element, b: &Element| {
        let mut pairs = a.indices.iter().zip(&b.indices);
        pairs.any(|(a, b)| a != b && a.as_const().and(b.as_const()).is_some())
    };
    let mut sole = Vec::new();
    for elements in touched.values().filter(|elements| elements.len() <= MOST_OF_A_BUFFER) {
        let is_sole = |a: &&Element| elements.iter().all(|b| a == b || are_apart(a, b));
        sole.extend(elements.iter().copied().filter(|a| stored.contains(a) && is_sole(a)).cloned());
    }
    sole
}

struct Promote<'a> {
    element: Element,
    in_bounds: bool,
    ty: Type,
    types: &'a mut PrimaryMap<Value, Type>,
}

impl Promote<'_> {
    /// Promotes within the outermost block where the element's indices are known.
    fn find_region(&mut self, block: &mut Block<KernelOp>) {
        let touching: Vec<usize> = (0..block.stmts.len())
            .filter(|&at| self.count_accesses(&block.stmts[at]) > 0)
            .collect();
        let (Some(&first), Some(&last)) = (touching.first(), touching.last()) else { return };
        let region = &block.stmts[first..=last];
        let accesses: usize = region.iter().map(|stmt| self.count_accesses(stmt)).sum();
        let stores = region.iter().map(|stmt| self.count_stores(stmt)).sum::<usize>();
        let worthwhile =
            accesses > 2 || stores > 1 || region.iter().any(|stmt| self.touches_in_loop(stmt));
        let touches =
            |block: &&Block<KernelOp>| block.stmts.iter().any(|stmt| self.count_accesses(stmt) > 0);
        let nested =
            first == last && region[0].blocks().filter(touches).count() < 2 && !region[0].is_loop();
        let is_safe = self.in_bounds || matches!(region[0].kind, StmtKind::Op(..));
        if worthwhile && is_safe && !nested && self.is_closed(region) {
            let span = region[0].span;
            let loaded = self.types.push(self.ty);
            let mut stmts: Vec<_> = block.stmts.drain(first..=last).collect();
            let mut replacements = FxHashMap::default();
            let last_value = self.thread(&mut stmts, loaded.into(), &mut replacements);
            let load = StmtKind::Op(Some(loaded), KernelOp::Load(self.element.clone()));
            let store = StmtKind::Op(None, KernelOp::Store(self.element.clone(), last_value));
            stmts.insert(0, Stmt { kind: load, span });
            stmts.push(Stmt { kind: store, span });
            block.stmts.splice(first..first, stmts);
            block.substitute(&replacements);
        } else {
            block
                .stmts
                .iter_mut()
                .flat_map(Stmt::blocks_mut)
                .for_each(|inner| self.find_region(inner));
        }
    }

    /// Whether the statements leave only by their end, and the indices come from before them.
    fn is_closed(&self, region: &[Stmt<KernelOp>]) -> bool {
        let defined: FxHashSet<Operand> = region.iter().flat_map(defined_by).collect();
        !is_left(region) && !self.element.indices.iter().any(|index| defined.contains(index))
    }

    /// Rewrites the statements for an element that holds `current`, and returns what it holds after.
    fn thread(
        &mut self,
        stmts: &mut Vec<Stmt<KernelOp>>,
        mut current: Operand,
        replacements: &mut FxHashMap<Value, Operand>,
    ) -> Operand {
        stmts.retain_mut(|stmt| match &mut stmt.kind {
            StmtKind::Op(Some(result), KernelOp::Load(element)) if *element == self.element => {
                replacements.insert(*result, current);
                false
            }
            StmtKind::Op(_, KernelOp::Store(element, value)) if *element == self.element => {
                current = *value;
                false
            }
            StmtKind::Nest { results, nest, .. } => {
                if let Nest::Loop { params, initial, .. } = nest {
                    let param = self.types.push(self.ty);
                    params.push(param);
                    initial.push(std::mem::replace(&mut current, param.into()));
                }
                for block in nest.blocks_mut() {
                    let at_exit = self.thread(&mut block.stmts, current, replacements);
                    if let Exit::Break(_, operands) | Exit::Continue(_, operands) = &mut block.exit
                    {
                        operands.push(at_exit);
                    }
                }
                let result = self.types.push(self.ty);
                results.push(result);
                current = result.into();
                true
            }
            StmtKind::Arith(..) | StmtKind::Op(..) => true,
        });
        current
    }

    fn count_accesses(&self, stmt: &Stmt<KernelOp>) -> usize {
        self.count(stmt, |_| true)
    }

    fn count_stores(&self, stmt: &Stmt<KernelOp>) -> usize {
        self.count(stmt, |op| matches!(op, KernelOp::Store(..)))
    }

    fn count(&self, stmt: &Stmt<KernelOp>, kind: fn(&KernelOp) -> bool) -> usize {
        let mut count = 0;
        stmt.walk(&mut |stmt| {
            count += usize::from(
                matches!(&stmt.kind, StmtKind::Op(_, op) if kind(op) && op.element() == Some(&self.element)),
            );
        });
        count
    }

    fn touches_in_loop(&self, stmt: &Stmt<KernelOp>) -> bool {
        match &stmt.kind {
            StmtKind::Nest { nest: Nest::Loop { .. }, .. } => self.count_accesses(stmt) > 0,
            _ => stmt
                .blocks()
                .flat_map(|block| &block.stmts)
                .any(|inner| self.touches_in_loop(inner)),
        }
    }
}
