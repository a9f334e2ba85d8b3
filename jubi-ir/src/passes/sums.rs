//! Lets the products in a sum share their shifts, for a target that multiplies by shifting.
//!
//! ```text
//! 9 * a + 12 * b    becomes    (((b << 1) + a << 1) - b << 2) + a
//! ```

use std::cmp::Reverse;
use std::mem;

use rustc_hash::FxHashMap;

use super::Out;
use crate::{Arith, Binary, Body, Const, Kernel, Operand, StmtKind, Type, Value};

/// The terms must all be in registers at once.
const MOST_TERMS: usize = 9;

/// Operands, each with its factor.
type Terms = Vec<(Operand, i32)>;

/// Returns whether it found any such sum.
pub(crate) fn share_shifts(kernel: &mut Kernel) -> bool {
    let uses = kernel.body.root.count_uses();
    let Body { types, root, .. } = &mut kernel.body;
    let before = types.len();
    root.walk_blocks_mut(&mut |block| {
        // The sums and products that no larger one has taken in.
        let mut sums: FxHashMap<Value, Terms> = FxHashMap::default();
        for stmt in &block.stmts {
            if let StmtKind::Arith(result, Arith::Binary(op, a, b)) = stmt.kind
                && types[result] == Type::I32
                && let Some(parts) = parts(op, a, b)
            {
                let mut terms = Terms::new();
                for (part, factor) in parts {
                    // A factor is not spread over a sum, which would take more additions.
                    let may_join = |inner: &Terms| {
                        terms.len() + inner.len() < MOST_TERMS
                            && (inner.len() == 1 || op != Binary::Mul)
                    };
                    let inner = part
                        .as_value()
                        .filter(|it| uses[*it] == 1 && sums.get(it).is_some_and(may_join));
                    let inner = inner.and_then(|it| sums.remove(&it)).unwrap_or(vec![(part, 1)]);
                    terms.extend(inner.into_iter().map(|(x, by)| (x, by.wrapping_mul(factor))));
                }
                sums.insert(result, terms);
            }
        }
        let mut out = Out::new(types);
        for mut stmt in mem::take(&mut block.stmts) {
            out.span = stmt.span;
            if let StmtKind::Arith(result, arith) = &mut stmt.kind
                && let Some(terms) = sums.get(result)
                && terms.iter().filter(|(_, by)| by.unsigned_abs().count_ones() > 1).count() > 1
            {
                *arith = Arith::Binary(Binary::Add, horner(&mut out, terms), Operand::int(0));
            }
            out.stmts.push(stmt);
        }
        block.stmts = out.stmts;
    });
    types.len() > before
}

fn parts(op: Binary, a: Operand, b: Operand) -> Option<Terms> {
    match (op, a, b) {
        (Binary::Add, ..) => Some(vec![(a, 1), (b, 1)]),
        (Binary::Sub, ..) => Some(vec![(a, 1), (b, -1)]),
        (Binary::Mul, x, Operand::Const(Const::I32(by)))
        | (Binary::Mul, Operand::Const(Const::I32(by)), x) => Some(vec![(x, by)]),
        _ => None,
    }
}

/// Adds up the terms from the highest digit of any factor to the lowest.
fn horner(out: &mut Out, terms: &Terms) -> Operand {
    let digits = terms.iter().flat_map(|&(x, by)| {
        signed_digits(by.into(), 32).into_iter().map(move |(bit, subtracted)| (bit, subtracted, x))
    });
    let mut digits: Vec<(u32, bool, Operand)> = digits.collect();
    digits.sort_by_key(|&(bit, subtracted, _)| (Reverse(bit), subtracted));
    let (mut sum, mut weight) = (Operand::int(0), 31);
    for (bit, subtracted, x) in digits {
        let shifted = out.binary(Binary::Shl, sum, (weight - bit) as i32);
        let op = if subtracted { Binary::Sub } else { Binary::Add };
        (sum, weight) = (out.arith(Arith::Binary(op, shifted, x)), bit);
    }
    out.binary(Binary::Shl, sum, weight as i32)
}

/// The powers of two, lowest first and each with whether it is subtracted, that sum to `factor`
/// in its low `bits` bits. No two are neighbours, which makes them as few as they can be.
pub fn signed_digits(factor: i64, bits: u32) -> Vec<(u32, bool)> {
    let mut rest = factor;
    let mut digits = Vec::new();
    for position in 0..bits {
        if rest & 1 == 1 {
            let subtracted = rest & 2 != 0 && position + 1 < bits;
            rest = rest.wrapping_add(if subtracted { 1 } else { -1 });
            digits.push((position, subtracted));
        }
        rest >>= 1;
    }
    digits
}
