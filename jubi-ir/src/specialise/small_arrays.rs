//! The arrays that an iteration makes, whose elements become variables.

use super::World;
use super::inline::Inliner;
use super::problem::{MAX_ELEMENTS, Problem};
use super::references::Reference;
use crate::host::{ClassId, ClassKind};
use crate::{Arith, Binary, Check, Compare, Const, KernelOp, Operand, Scalar, Var};

impl<W: World> Inliner<'_, W> {
    /// Elements that `contents` lacks are zero. The library's arrays are for the host's work.
    pub fn new_array(
        &mut self,
        class: ClassId,
        length: Operand,
        contents: &[Const],
    ) -> Option<Reference> {
        let (
            ClassKind::Scalars { element, rank: 1 },
            Some(Const::I32(length @ 0..=MAX_ELEMENTS)),
            false,
        ) = (self.program.classes[class].kind, length.as_const(), self.is_in_library())
        else {
            return self.refuse(Problem::Allocation);
        };
        let zeros = std::iter::repeat(Const::zero(element.value_type()));
        let values = contents.iter().copied().chain(zeros).take(length as usize);
        let array = self.new_local(class);
        let elements = values.map(|value| self.code.declare_as(value.into())).collect();
        self.locals.last_mut().expect("it has just been made").elements = elements;
        Some(array)
    }

    pub fn length_of_local(&self, id: usize) -> Operand {
        Operand::int(self.locals[id].elements.len() as i32)
    }

    pub fn load_element(&mut self, id: usize, index: Operand, scalar: Scalar) -> Operand {
        let mut candidates = self.candidates(id, index).into_iter();
        let zero = Const::zero(scalar.value_type()).into();
        let mut found = candidates.next().map_or(zero, |(_, first)| self.code.get(first));
        for (is_meant, variable) in candidates {
            found = self.code.arith(Arith::Select(is_meant, self.code.get(variable), found));
        }
        found
    }

    pub fn store_element(&mut self, id: usize, index: Operand, value: Operand) {
        for (is_meant, variable) in self.candidates(id, index) {
            let next = self.code.arith(Arith::Select(is_meant, value, self.code.get(variable)));
            self.code.set(variable, next);
        }
    }

    /// By Batcher's merge exchange, which has no branch. What a median does not need is dropped later.
    pub fn sort_elements(&mut self, id: usize) {
        let elements = self.locals[id].elements.clone();
        let (length, mut run) = (elements.len(), 1);
        while run < length {
            for gap in (0..=run.ilog2()).rev().map(|power| 1 << power) {
                let firsts = (gap % run..length - gap).step_by(2 * gap);
                for low in firsts.flat_map(|first| first..(first + gap).min(length - gap)) {
                    if low / (2 * run) == (low + gap) / (2 * run) {
                        self.order(elements[low], elements[low + gap]);
                    }
                }
            }
            run *= 2;
        }
    }

    /// NaN goes last, as in Java.
    fn order(&mut self, low: Var, high: Var) {
        let (a, b) = (self.code.get(low), self.code.get(high));
        let [mut least, most] = [Binary::Min, Binary::Max].map(|op| self.code.binary(op, a, b));
        if self.code.type_of(a).is_float() {
            for (value, other) in [(a, b), (b, a)] {
                let is_number = self.code.compare(Compare::Eq, value, value);
                least = self.code.arith(Arith::Select(is_number, least, other));
            }
        }
        self.code.set(low, least);
        self.code.set(high, most);
    }

    /// Checks the index, and gives each element with whether it is the one.
    fn candidates(&mut self, id: usize, index: Operand) -> Vec<(Operand, Var)> {
        let extent = self.length_of_local(id);
        let places = 0..self.locals[id].elements.len() as i32;
        if !matches!(index.as_const(), Some(Const::I32(known)) if places.contains(&known)) {
            self.code.effect(KernelOp::Check(Check::InBounds { index, extent }));
        }
        let test =
            |(k, &variable)| (self.code.compare(Compare::Eq, index, Operand::int(k)), variable);
        places.zip(&self.locals[id].elements).map(test).collect()
    }
}
