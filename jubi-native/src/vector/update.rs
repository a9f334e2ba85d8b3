//! Updates of elements that other iterations may update too. A thread has its own copy of such a
//! buffer, so a group may write back what its inactive lanes have left unchanged.

use jubi_ir::{Element, Operand, Range, Reduce, Scalar};

use super::emitter::*;
use super::group::Vectoriser;
use super::simd::Pack;

impl Vectoriser<'_> {
    pub fn update(&self, element: &Element, reduce: Reduce, value: Operand) {
        let (simd, scalar) = (self.simd, self.buffer(element).element);
        let identity = || simd.constant(Lane::of(scalar), reduce.identity(scalar).bits());
        let terms = || self.where_active(self.elements(element, value), identity);
        let widened = || {
            let range = Range::of_scalar(number_type(scalar));
            simd.resize(&terms().holding(range), gathering_lane(scalar))
        };
        let into_one = |address| {
            let terms = widened();
            let folded = simd.fold(lane_operation(reduce), &terms);
            self.combine_into(address, scalar, reduce, self.across(reduce, terms.lane, folded));
        };
        if let Some(&gathered) = self.tallies.get(element) {
            return self.gather_into(gathered, reduce, widened());
        } else if !element.indices.iter().any(|&index| self.plan.is_varying(index)) {
            return self.emitter.when(self.any_alive(), TargetKind::Forward, || {
                into_one(self.uniform_address(element, self.clamped_position(element)));
            });
        }
        let mut runs = self.runs_to_write(element, 0);
        runs.retain(|run| matches!(run.stride, 0 | 1) && run.seam.is_none());
        self.by_first_run(&runs, |run| match run {
            Some(run) if run.stride == 0 => into_one(run.address),
            Some(run) => {
                let op = match (reduce, scalar) {
                    (Reduce::Min, Scalar::Char) => LaneBinary::MinUnsigned,
                    (Reduce::Max, Scalar::Char) => LaneBinary::MaxUnsigned,
                    _ => lane_operation(reduce),
                };
                let old = simd.load(Lane::of(scalar), run.address, Memory::Mutable);
                simd.store(run.address, &simd.binary(op, &terms(), &old));
            }
            None => self.scatter(element, Some(reduce), value),
        });
    }

    pub fn combine_into(&self, address: Reg, element: Scalar, reduce: Reduce, value: Reg) {
        self.emitter.update(number_type(element), Address(address, 0), reduce.binary(), value);
    }

    /// Combines a register's lanes into a scalar.
    pub fn across(&self, reduce: Reduce, lane: Lane, vector: Reg) -> Reg {
        let emitter = self.emitter;
        let terms = (0..self.simd.per_register(lane)).map(|k| emitter.extract(lane, vector, k));
        terms.reduce(|a, b| emitter.binary(reduce.binary(), a, b)).expect("there are lanes")
    }

    /// Combines terms into a variable of one register.
    pub fn gather_into(&self, gathered: Variable, reduce: Reduce, mut terms: Pack) {
        terms.regs.push(self.emitter.get(gathered));
        self.emitter.set(gathered, self.simd.fold(lane_operation(reduce), &terms));
    }
}

/// A boolean in memory is a byte.
pub fn number_type(element: Scalar) -> Scalar {
    if element == Scalar::Boolean { Scalar::Byte } else { element }
}

/// The lane in which many terms are combined.
pub fn gathering_lane(element: Scalar) -> Lane {
    Lane::of(element).max(Lane::I32)
}

fn lane_operation(reduce: Reduce) -> LaneBinary {
    LaneBinary::of(reduce.binary()).expect("a reduction has a vector form")
}
