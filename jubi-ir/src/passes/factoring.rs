//! Multiplies a loop's total once, instead of each of its terms.
//!
//! ```text
//! loop { s += c ? 7 : x * 215 }    becomes    loop { if c { s += 7 } else { t += x } }; s += t * 215
//! ```
//!
//! Each value on the total's way round the loop gets a companion, and stands for itself plus the
//! factor times that. This is exact even where the arithmetic wraps.

use std::mem;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::{Arith, Binary, Block, Body, Const, Exit, Kernel, KernelOp, Label, Nest, Operand};
use crate::{Span, Stmt, StmtKind, Type, Value};

/// Each try copies the loop, so only this many of its parameters get one.
const MOST_TRIES: usize = 8;

const ZERO: Operand = Operand::int(0);

pub(crate) fn factor_totals(kernel: &mut Kernel) {
    let Body { types, root, .. } = &mut kernel.body;
    let uses = count_uses(root);
    let products = products(root, &uses);
    if products.is_empty() {
        return;
    }
    root.walk_blocks_mut(&mut |block| {
        for stmt in mem::take(&mut block.stmts) {
            let factored = (0..MOST_TRIES).find_map(|position| {
                let (companions, inner) = (FxHashMap::default(), Vec::new());
                let (uses, products) = (&uses, &products);
                Factoring { types, uses, products, companions, inner, factor: None }
                    .rewrite(&stmt, position)
            });
            block.stmts.extend(factored.unwrap_or_else(|| vec![stmt]));
        }
    });
}

fn count_uses(root: &Block<KernelOp>) -> SecondaryMap<Value, u32> {
    let mut uses = SecondaryMap::new();
    root.walk_blocks(&mut |block| {
        let read = block.stmts.iter().flat_map(Stmt::operands);
        let read = read.chain(block.exit.operands().iter().copied());
        read.filter_map(Operand::as_value).for_each(|value| uses[value] += 1);
    });
    uses
}

/// The products that have one use, and a constant factor that takes more than shifts.
fn products(root: &Block<KernelOp>, uses: &SecondaryMap<Value, u32>) -> Products {
    let mut products = Products::default();
    root.walk(&mut |stmt| {
        if let StmtKind::Arith(result, Arith::Binary(Binary::Mul, a, b)) = stmt.kind
            && let (x, Operand::Const(Const::I32(by))) | (Operand::Const(Const::I32(by)), x) =
                (a, b)
            && by.count_ones() > 1
            && uses[result] == 1
        {
            products.insert(result.into(), (x, by));
        }
    });
    products
}

type Products = FxHashMap<Operand, (Operand, i32)>;

struct Factoring<'a> {
    types: &'a mut PrimaryMap<Value, Type>,
    uses: &'a SecondaryMap<Value, u32>,
    products: &'a Products,
    companions: FxHashMap<Operand, Operand>,
    /// The loop, and the constructs in it that have been entered.
    inner: Vec<Label>,
    factor: Option<i32>,
}

impl Factoring<'_> {
    /// What replaces a loop, if the parameter at `position` is only added to, and by a product.
    fn rewrite(mut self, stmt: &Stmt<KernelOp>, position: usize) -> Option<Vec<Stmt<KernelOp>>> {
        let StmtKind::Nest { label, results, nest } = &stmt.kind else { return None };
        let total = *nest.params().get(position).filter(|&&it| self.types[it] == Type::I32)?;
        let (label, mut results, mut nest) = (*label, results.clone(), nest.clone());
        let Nest::Loop { params, initial, body } = &mut nest else { return None };
        let companion = self.types.push(Type::I32);
        params.push(companion);
        initial.push(ZERO);
        self.companions.insert(total.into(), companion.into());
        self.inner.push(label);
        self.block(body)?;
        let factor = Operand::int(self.factor?);
        for operands in nest.continues_to(label) {
            let is_stray = |(at, &operand)| at != position && self.is_total(operand);
            if operands.iter().enumerate().any(is_stray) {
                return None;
            }
            operands.push(self.companion(operands[position]));
        }
        self.join(label, &mut results, &mut nest);

        let mut after = Vec::new();
        for result in &mut results {
            let Some(&companion) = self.companions.get(&(*result).into()) else { continue };
            let whole = mem::replace(result, self.types.push(Type::I32));
            let product = self.types.push(Type::I32);
            after.push(binary(product, Binary::Mul, [companion, factor], stmt.span));
            after.push(binary(whole, Binary::Add, [product.into(), (*result).into()], stmt.span));
        }
        after.insert(0, Stmt { kind: StmtKind::Nest { label, results, nest }, span: stmt.span });
        Some(after)
    }

    fn is_total(&self, operand: Operand) -> bool {
        self.companions.contains_key(&operand)
    }

    fn companion(&self, operand: Operand) -> Operand {
        self.companions.get(&operand).copied().unwrap_or(ZERO)
    }

    /// Fails if anything needs the total's true value.
    fn block(&mut self, block: &mut Block<KernelOp>) -> Option<()> {
        let mut pending = mem::take(&mut block.stmts).into_iter().peekable();
        while let Some(mut stmt) = pending.next() {
            pending.next_if(|next| self.add_in_arms(&mut stmt, next).is_some());
            if let Some((sum, total, term)) = self.as_addition(&stmt) {
                let mut companion = self.companion(total);
                if let Some(&(x, by)) = self.products.get(&term)
                    && *self.factor.get_or_insert(by) == by
                {
                    let next = self.types.push(Type::I32);
                    block.stmts.push(binary(next, Binary::Add, [companion, x], stmt.span));
                    stmt = binary(sum, Binary::Add, [total, ZERO], stmt.span);
                    companion = next.into();
                }
                self.companions.insert(sum.into(), companion);
            } else if stmt.operands().into_iter().any(|operand| self.is_total(operand)) {
                return None;
            } else if let StmtKind::Nest { label, results, nest } = &mut stmt.kind {
                self.inner.push(*label);
                nest.blocks_mut().try_for_each(|inner| self.block(inner))?;
                self.join(*label, results, nest);
            }
            block.stmts.push(stmt);
        }
        let is_followed = match &block.exit {
            Exit::Break(label, _) => self.inner.contains(label),
            Exit::Continue(label, _) => *label == self.inner[0],
            Exit::Return(_) | Exit::Unreachable => false,
        };
        (is_followed || !block.exit.operands().iter().any(|&it| self.is_total(it))).then_some(())
    }

    /// The sum, the total and the term.
    fn as_addition(&self, stmt: &Stmt<KernelOp>) -> Option<(Value, Operand, Operand)> {
        let StmtKind::Arith(sum, Arith::Binary(Binary::Add, a, b)) = stmt.kind else { return None };
        let (total, term) = if self.is_total(a) { (a, b) } else { (b, a) };
        (self.is_total(total) && !self.is_total(term)).then_some((sum, total, term))
    }

    /// Moves an addition into the construct before it, if that may give it a product.
    fn add_in_arms(&mut self, stmt: &mut Stmt<KernelOp>, next: &Stmt<KernelOp>) -> Option<()> {
        let (sum, total, term) = self.as_addition(next)?;
        let StmtKind::Nest { label, results, nest: nest @ Nest::If { .. } } = &mut stmt.kind else {
            return None;
        };
        let [result] = &mut results[..] else { return None };
        let rejoins = |exit: &Exit| exit.breaks_to(*label);
        let is_product = |arm: &Block<_>| self.products.contains_key(&arm.exit.operands()[0]);
        let is_plain = nest.blocks().all(|arm| rejoins(&arm.exit) && !arm.has_inner_exit(&rejoins));
        let is_only_use = term == (*result).into() && self.uses[*result] == 1;
        (is_only_use && is_plain && nest.blocks().any(is_product)).then(|| {
            *result = sum;
            for arm in nest.blocks_mut() {
                let partial = self.types.push(Type::I32);
                let term = mem::replace(&mut arm.exit.operands_mut()[0], partial.into());
                arm.stmts.push(binary(partial, Binary::Add, [total, term], next.span));
            }
        })
    }

    /// Gives a companion to each result that the total may reach.
    fn join(&mut self, label: Label, results: &mut Vec<Value>, nest: &mut Nest<KernelOp>) {
        let mut breaks = nest.breaks_to(label);
        for position in 0..results.len() {
            if breaks.iter().any(|operands| self.is_total(operands[position])) {
                breaks.iter_mut().for_each(|given| given.push(self.companion(given[position])));
                let companion = self.types.push(Type::I32);
                self.companions.insert(results[position].into(), companion.into());
                results.push(companion);
            }
        }
    }
}

fn binary(result: Value, op: Binary, [a, b]: [Operand; 2], span: Span) -> Stmt<KernelOp> {
    Stmt { kind: StmtKind::Arith(result, Arith::Binary(op, a, b)), span }
}
