//! Sums of multiples of the iteration and of sequencer registers, which wrap as an `int` does.

use crate::code::Seq;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    /// The iteration's factor.
    pub iteration: i32,
    /// In the order of their registers, and with no factor of zero.
    pub terms: Vec<(Seq, i32)>,
    pub constant: i32,
}

impl Linear {
    pub fn constant(constant: i32) -> Linear {
        Linear { constant, ..Linear::default() }
    }

    pub fn register(register: Seq) -> Linear {
        Linear { terms: vec![(register, 1)], ..Linear::default() }
    }

    pub fn as_constant(&self) -> Option<i32> {
        (self.iteration == 0 && self.terms.is_empty()).then_some(self.constant)
    }

    pub fn as_register(&self) -> Option<Seq> {
        let &(register, _) = self.terms.first()?;
        (*self == Linear::register(register)).then_some(register)
    }

    pub fn factor(&self, register: Seq) -> i32 {
        self.terms.iter().find(|term| term.0 == register).map_or(0, |term| term.1)
    }

    /// `self + other * factor`
    pub fn plus(mut self, other: &Linear, factor: i32) -> Linear {
        let add = |sum: &mut i32, addend: i32| *sum = sum.wrapping_add(addend.wrapping_mul(factor));
        add(&mut self.iteration, other.iteration);
        add(&mut self.constant, other.constant);
        for &(register, addend) in &other.terms {
            let at = self.terms.partition_point(|&(known, _)| known < register);
            if self.terms.get(at).is_none_or(|&(known, _)| known != register) {
                self.terms.insert(at, (register, 0));
            }
            add(&mut self.terms[at].1, addend);
        }
        self.terms.retain(|&(_, factor)| factor != 0);
        self
    }

    pub fn times(&self, factor: i32) -> Linear {
        Linear::default().plus(self, factor)
    }
}
