//! Guesses which arms are hardly ever taken: those that deal with NaN, infinity and huge floats.

use jubi_ir::{Arith, Binary, Const, KernelOp, Nest, Operand, Scalar, Unary};

use super::plan::Plan;

/// A test of a float's size against this or more is taken to guard against an extreme.
const HUGE: f64 = 512.0;
/// How many levels of `&`, `|` and `!` are looked into.
const DEEPEST_TEST: u32 = 4;

impl Plan {
    /// The position of an `if`'s rare arm, if it has one.
    pub fn rare_arm(&self, nest: &Nest<KernelOp>) -> Option<usize> {
        let Nest::If { test, .. } = nest else { return None };
        self.usual_outcome(*test, DEEPEST_TEST).map(usize::from)
    }

    fn usual_outcome(&self, test: Operand, depth: u32) -> Option<bool> {
        let of = |inner| self.usual_outcome(inner, depth.checked_sub(1)?);
        match self.definition(test)? {
            Arith::Unary(Unary::Not, a) => of(a).map(|outcome| !outcome),
            Arith::Binary(op @ (Binary::And | Binary::Or), a, b) => {
                let decisive = op == Binary::Or;
                let [a, b] = [a, b].map(of);
                if [a, b].contains(&Some(decisive)) { Some(decisive) } else { a.and(b) }
            }
            Arith::Compare(op, a, b) if self.type_of(a).is_float() => {
                let is_size = matches!(self.definition(a), Some(Arith::Unary(Unary::Abs, _)));
                let bound = |limit: Const| Unary::Convert(Scalar::Double).eval(limit).bits();
                match b.as_const().map(|limit| f64::from_bits(bound(limit) as u64)) {
                    _ if a == b => Some(op.eval(Const::I32(0), Const::I32(0))),
                    Some(limit) if limit.is_infinite() || is_size && limit >= HUGE => {
                        Some(op.eval(Const::double(0.0), Const::double(limit)))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
