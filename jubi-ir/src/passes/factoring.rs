//! Multiplies a loop's total once, instead of each of its terms.
//!
//! ```text
//! loop { s += c ? 7 : x * 215 }    becomes    loop { if c { s += 7 } else { t += x } }; s += t * 215
//! ```
//!
//! Each value on the total's way round the loop gets a companion, and stands for itself plus the
//! factor times that. This is exact even where the arithmetic wraps.
//!
//! Where it wraps, every constant is a multiple of an odd factor. So a total that fits a word needs
//! only the companion's low word: `t += c ? 7 / 215 : x`.

use std::mem;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::analysis::Ranges;
use crate::{Arith, Binary, Block, Body, Const, Exit, Kernel, KernelOp, Label, Nest, Operand};
use crate::{Range, Scalar, Span, Stmt, StmtKind, Type, Unary, Value};

/// Each try copies the loop, so only this many of its parameters get one.
const MOST_TRIES: usize = 8;

const ZERO: Operand = Operand::int(0);

pub(crate) fn factor_totals(kernel: &mut Kernel) {
    let uses = kernel.body.root.count_uses();
    let products = products(&kernel.body.root, &uses);
    if products.is_empty() {
        return;
    }
    let ranges = Ranges::closely(kernel, &mut |_, _| {});
    let Body { types, root, .. } = &mut kernel.body;
    root.walk_blocks_mut(&mut |block| {
        for stmt in mem::take(&mut block.stmts) {
            let factored = (0..MOST_TRIES).find_map(|position| {
                let (companions, inner) = (FxHashMap::default(), Vec::new());
                let (uses, products, (factor, is_narrow)) = (&uses, &products, (None, false));
                Factoring { types, uses, products, companions, inner, factor, is_narrow }
                    .rewrite(&stmt, position, &ranges)
            });
            block.stmts.extend(factored.unwrap_or_else(|| vec![stmt]));
        }
    });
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
    /// Whether the total fits a `short`.
    is_narrow: bool,
}

impl Factoring<'_> {
    /// What replaces a loop, if the parameter at `position` is only added to, and by a product.
    fn rewrite(
        mut self,
        stmt: &Stmt<KernelOp>,
        position: usize,
        ranges: &Ranges,
    ) -> Option<Vec<Stmt<KernelOp>>> {
        let StmtKind::Nest { label, results, nest } = &stmt.kind else { return None };
        let total = *nest.params().get(position).filter(|&&it| self.types[it] == Type::I32)?;
        let is_narrow = |it: Value| ranges.of(it.into()).is_within(Range::of_scalar(Scalar::Short));
        self.is_narrow = is_narrow(total);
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
            let [product, sum] = [(); 2].map(|()| self.types.push(Type::I32));
            let cast = Unary::Convert(if is_narrow(whole) { Scalar::Short } else { Scalar::Int });
            after.push(binary(product, Binary::Mul, [companion, factor], stmt.span));
            after.push(binary(sum, Binary::Add, [product.into(), (*result).into()], stmt.span));
            let kind = StmtKind::Arith(whole, Arith::Unary(cast, sum.into()));
            after.push(Stmt { kind, span: stmt.span });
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
        let mut divided = None;
        while let Some(mut stmt) = pending.next() {
            let product = divided.take();
            divided = pending.peek().and_then(|next| self.divide_arms(&mut stmt, next));
            pending
                .next_if(|next| divided.is_none() && self.add_in_arms(&mut stmt, next).is_some());
            if let Some((sum, total, term)) = self.as_addition(&stmt) {
                let mut companion = self.companion(total);
                if let Some((x, by)) = product.or(self.products.get(&term).copied())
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

    /// Whether the statement is an `if` that only picks the term of the addition after it, and may
    /// pick a product.
    fn picks_product(&self, stmt: &Stmt<KernelOp>, term: Operand) -> bool {
        let StmtKind::Nest { label, results, nest: nest @ Nest::If { .. } } = &stmt.kind else {
            return false;
        };
        let rejoins = |exit: &Exit| exit.breaks_to(*label);
        matches!(results[..], [result] if term == result.into() && self.uses[result] == 1)
            && nest.blocks().all(|arm| rejoins(&arm.exit) && !arm.has_inner_exit(&rejoins))
            && nest.blocks().any(|arm| self.products.contains_key(&arm.exit.operands()[0]))
    }

    /// Makes an `if` that picks a product or a constant pick their quotients by the factor. Returns
    /// its result and that factor.
    fn divide_arms(
        &mut self,
        stmt: &mut Stmt<KernelOp>,
        next: &Stmt<KernelOp>,
    ) -> Option<(Operand, i32)> {
        let (.., term) = self.as_addition(next).filter(|it| self.picks_product(stmt, it.2))?;
        let mut given: Vec<_> =
            stmt.blocks_mut().map(|it| &mut it.exit.operands_mut()[0]).collect();
        given.sort_by_key(|operand| operand.as_const().is_some());
        let (&(x, by), constant) = (self.products.get(given[0])?, given[1].as_const()?);
        (self.is_narrow && by % 2 != 0 && *self.factor.get_or_insert(by) == by).then(|| {
            // Each of Newton's steps doubles the number of bits that are right.
            let step = |it: i32, _| it.wrapping_mul(2i32.wrapping_sub(by.wrapping_mul(it)));
            let inverse = (0..4).fold(by, step);
            *given[0] = x;
            *given[1] = Operand::int((constant.bits() as i32).wrapping_mul(inverse));
            (term, by)
        })
    }

    /// Moves an addition into the construct before it, if that may give it a product.
    fn add_in_arms(&mut self, stmt: &mut Stmt<KernelOp>, next: &Stmt<KernelOp>) -> Option<()> {
        let (sum, total, _) = self.as_addition(next).filter(|it| self.picks_product(stmt, it.2))?;
        let StmtKind::Nest { results, nest, .. } = &mut stmt.kind else { return None };
        results[0] = sum;
        for arm in nest.blocks_mut() {
            let partial = self.types.push(Type::I32);
            let term = mem::replace(&mut arm.exit.operands_mut()[0], partial.into());
            arm.stmts.push(binary(partial, Binary::Add, [total, term], next.span));
        }
        Some(())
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
