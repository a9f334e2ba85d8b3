//! Recognises a value less a fraction of itself, whose range is far narrower than its parts' say.
//!
//! ```text
//! m - (m * factor + addend >> shift)
//! ```

use cranelift_entity::SecondaryMap;

use crate::{Arith, Binary, Block, Const, KernelOp, Operand, Range, Scalar, Unary, Value};

/// The factor is from 0 to `1 << shift`, so the result never falls as `m` rises.
#[derive(Clone, Copy)]
pub struct Decay {
    pub factor: i64,
    pub addend: i64,
    pub shift: i64,
    /// What the fraction is cast to before it is subtracted.
    cast: Scalar,
}

type Definitions = SecondaryMap<Value, Option<Arith>>;

impl Decay {
    /// Each subtraction that is one, by its result.
    pub fn all_in(root: &Block<KernelOp>) -> SecondaryMap<Value, Option<Decay>> {
        let definitions = root.definitions();
        let decay = |arith: Option<Arith>| Decay::of(arith?, &definitions);
        definitions.iter().map(|(result, &arith)| (result, decay(arith))).collect()
    }

    fn of(arith: Arith, definitions: &Definitions) -> Option<Decay> {
        let Arith::Binary(Binary::Sub, whole, fraction) = arith else { return None };
        let definition = |operand: Operand| definitions[operand.as_value()?];
        let with_constant = |operand, wanted: Binary| match definition(operand)? {
            Arith::Binary(op, a, Operand::Const(Const::I32(b))) if op == wanted => {
                Some((a, i64::from(b)))
            }
            Arith::Binary(op, Operand::Const(Const::I32(a)), b) if op == wanted => {
                op.is_commutative().then_some((b, i64::from(a)))
            }
            _ => None,
        };
        let (fraction, cast) = match definition(fraction)? {
            Arith::Unary(Unary::Convert(cast), inner) => (inner, cast),
            _ => (fraction, Scalar::Int),
        };
        let (sum, shift) = with_constant(fraction, Binary::Shr)?;
        let (product, addend) = with_constant(sum, Binary::Add).unwrap_or((sum, 0));
        let (scaled, factor) = with_constant(product, Binary::Mul).unwrap_or((product, 1));
        (scaled == whole && (0..32).contains(&shift) && (0..=1 << shift).contains(&factor))
            .then_some(Decay { factor, addend, shift, cast })
    }

    /// The results for each `m` in a range, unless a step on the way may wrap.
    pub fn over(self, m: Range) -> Option<Range> {
        let int = Range::of_scalar(Scalar::Int);
        let at = |m: i64| {
            let sum = m.checked_mul(self.factor)?.checked_add(self.addend)?;
            let fraction = sum >> self.shift;
            let is_exact = int.contains(sum) && Range::of_scalar(self.cast).contains(fraction);
            m.checked_sub(fraction).filter(|&rest| is_exact && int.contains(rest))
        };
        Some(Range { min: at(m.min)?, max: at(m.max)? })
    }
}
