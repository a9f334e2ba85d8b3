//! An `int` as a sum of multiples of other values. Like the program's own arithmetic, it wraps.

use std::collections::BTreeMap;

use jubi_ir::{Arith, Binary, Const, Operand, Unary, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::host) struct Linear {
    pub terms: BTreeMap<Value, i32>,
    pub constant: i32,
}

impl Linear {
    pub fn constant(constant: i32) -> Linear {
        Linear { terms: BTreeMap::new(), constant }
    }

    pub fn value(value: Value) -> Linear {
        Linear { terms: BTreeMap::from([(value, 1)]), constant: 0 }
    }

    /// The result of an operation on `int`s, from those of its operands.
    pub fn of(arith: Arith, form: impl Fn(Operand) -> Option<Linear>) -> Option<Linear> {
        let scaled = |operand, by| Some(Linear::default().plus(&form(operand)?, by));
        match arith {
            Arith::Binary(Binary::Add, a, b) => Some(form(a)?.plus(&form(b)?, 1)),
            Arith::Binary(Binary::Sub, a, b) => Some(form(a)?.plus(&form(b)?, -1)),
            Arith::Binary(Binary::Mul, a, Operand::Const(Const::I32(by)))
            | Arith::Binary(Binary::Mul, Operand::Const(Const::I32(by)), a) => scaled(a, by),
            Arith::Binary(Binary::Shl, a, Operand::Const(Const::I32(by))) => {
                scaled(a, 1i32.wrapping_shl(by as u32))
            }
            Arith::Unary(Unary::Neg, a) => scaled(a, -1),
            _ => None,
        }
    }

    fn plus(mut self, other: &Linear, times: i32) -> Linear {
        let add = |sum: &mut i32, more: i32| *sum = sum.wrapping_add(more.wrapping_mul(times));
        add(&mut self.constant, other.constant);
        for (&value, &factor) in &other.terms {
            add(self.terms.entry(value).or_default(), factor);
        }
        self.terms.retain(|_, factor| *factor != 0);
        self
    }
}
