//! Recognises order-free updates of shared integers.
//!
//! ```text
//! t = h[k]; h[k] = (short) (t + a - b)    becomes    h[k] += 0 + a - b
//! ```
//!
//! The load becomes the operation's identity, so that the same arithmetic yields what is added.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::Ranges;
use crate::{
    Arith, Binary, Block, BufferId, Element, Kernel, KernelOp, Op, Operand, Range, Reduce, Scalar,
    StmtKind, Unary, Value,
};

/// Rewrites the buffer's loads and stores if all of them pair up into one kind of update.
/// They are matched in `numbered`, a copy in which equal indices are the same value.
pub(super) fn rewrite(kernel: &mut Kernel, numbered: &Kernel, buffer: BufferId) -> bool {
    let scalar = kernel.buffers[buffer].element;
    let Some((reduce, amounts)) = Matcher::new(numbered, buffer).all_updates() else {
        return false;
    };
    let mut identities = FxHashMap::default();
    kernel.body.root.walk_blocks_mut(&mut |block| {
        block.stmts.retain_mut(|stmt| match &mut stmt.kind {
            StmtKind::Op(Some(result), KernelOp::Load(element)) if element.buffer == buffer => {
                identities.insert(*result, reduce.identity(scalar).into());
                false
            }
            StmtKind::Op(_, op) => {
                if let KernelOp::Store(element, value) = op
                    && element.buffer == buffer
                {
                    *op = KernelOp::Update(element.clone(), reduce, amounts[value]);
                }
                true
            }
            StmtKind::Arith(..) | StmtKind::Nest { .. } => true,
        });
    });
    kernel.body.root.substitute(&identities);
    true
}

struct Matcher<'a> {
    kernel: &'a Kernel,
    buffer: BufferId,
    scalar: Scalar,
    ranges: Ranges,
    definitions: SecondaryMap<Value, Option<&'a StmtKind<KernelOp>>>,
    uses: SecondaryMap<Value, u32>,
}

/// One update: the load's result, and what is stored.
type Pair = (Value, Operand);

impl<'a> Matcher<'a> {
    fn new(kernel: &'a Kernel, buffer: BufferId) -> Self {
        let (mut definitions, uses) = (SecondaryMap::new(), kernel.body.root.count_uses());
        kernel.body.root.walk(&mut |stmt| {
            stmt.results().iter().for_each(|&result| definitions[result] = Some(&stmt.kind))
        });

        Matcher {
            kernel,
            buffer,
            scalar: kernel.buffers[buffer].element,
            ranges: Ranges::of_kernel(kernel),
            definitions,
            uses,
        }
    }

    /// The one kind of update, and for each stored value the amount that its update combines.
    fn all_updates(&self) -> Option<(Reduce, FxHashMap<Operand, Operand>)> {
        if self.scalar.value_type().is_float() {
            return None;
        }
        let mut pairs = Vec::new();
        self.pair_up(&self.kernel.body.root, &mut pairs)?;
        let mut kinds = Vec::new();
        let mut amounts = FxHashMap::default();
        for (loaded, stored) in pairs {
            let amount = self.trace(stored, loaded, &mut kinds)?;
            amounts.insert(stored, amount.unwrap_or(stored));
        }
        // `total += 0` has been folded to a load and a store, which any kind of update describes.
        let reduce = kinds.first().copied().unwrap_or(Reduce::Xor);
        kinds.iter().all(|&kind| kind == reduce).then_some((reduce, amounts))
    }

    /// Each load must be followed in its block by a store to the same element, with no other
    /// access to the buffer between them.
    fn pair_up(&self, block: &Block<KernelOp>, pairs: &mut Vec<Pair>) -> Option<()> {
        let mut open: Option<(Value, &Element)> = None;
        for stmt in &block.stmts {
            match &stmt.kind {
                StmtKind::Op(Some(result), KernelOp::Load(element))
                    if element.buffer == self.buffer =>
                {
                    open.replace((*result, element)).is_none().then_some(())?;
                }
                StmtKind::Op(_, KernelOp::Store(element, value))
                    if element.buffer == self.buffer =>
                {
                    let (loaded, _) = open.take().filter(|(_, from)| *from == element)?;
                    pairs.push((loaded, *value));
                }
                _ => {
                    let before = pairs.len();
                    stmt.blocks().try_for_each(|inner| self.pair_up(inner, pairs))?;
                    (open.is_none() || pairs.len() == before).then_some(())?;
                }
            }
        }
        open.is_none().then_some(())
    }

    /// Follows `result` back to the load through one kind of operation, with nothing else seeing
    /// the values on the way. Returns a simpler form of the amount, if there is one.
    fn trace(
        &self,
        result: Operand,
        loaded: Value,
        kinds: &mut Vec<Reduce>,
    ) -> Option<Option<Operand>> {
        let value = result.as_value().filter(|&value| self.uses[value] == 1)?;
        if value == loaded {
            return Some(None);
        }
        let StmtKind::Arith(_, arith) = self.definitions[value]? else { return None };
        let ty = self.scalar.value_type();
        match *arith {
            Arith::Unary(Unary::Convert(to), from)
                if to.value_type().is_integer() && to.bytes() >= self.scalar.bytes() =>
            {
                let before = kinds.len();
                let amount = self.trace(from, loaded, kinds)?;
                let ordered =
                    kinds[before..].iter().any(|kind| matches!(kind, Reduce::Min | Reduce::Max));
                let exact = self.ranges.of(from).is_within(Range::of_scalar(to));
                let redundant = to == self.scalar && self.kernel.body.type_of(from) == ty;
                (exact || !ordered).then_some(redundant.then(|| amount.unwrap_or(from)))
            }
            Arith::Binary(op, a, b) if !self.kernel.body.types[value].is_float() => {
                let reduce = Reduce::ALL.into_iter().find(|reduce| {
                    reduce.binary() == op || (op, *reduce) == (Binary::Sub, Reduce::Add)
                })?;
                let sides =
                    [(a, b), (b, a)].into_iter().take(if op == Binary::Sub { 1 } else { 2 });
                let (running, other) =
                    sides.into_iter().find(|&(running, _)| self.leads_to(running, loaded))?;
                self.trace(running, loaded, kinds)?;
                kinds.push(reduce);
                let fits = !matches!(reduce, Reduce::Min | Reduce::Max)
                    || self.ranges.of(other).is_within(Range::of_scalar(self.scalar));
                Some((running == loaded.into() && op != Binary::Sub && fits).then_some(other))
            }
            _ => None,
        }
    }

    fn leads_to(&self, operand: Operand, loaded: Value) -> bool {
        let Some(value) = operand.as_value().filter(|&value| self.uses[value] == 1) else {
            return false;
        };
        value == loaded
            || matches!(self.definitions[value], Some(StmtKind::Arith(_, arith)) if arith.operands().into_iter().any(|operand| self.leads_to(operand, loaded)))
    }
}
