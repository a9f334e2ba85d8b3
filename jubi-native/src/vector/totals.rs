//! Totals: each is gathered in one register for as long as the function runs.

use cranelift_entity::EntityRef;
use jubi_ir::{Operand, Scalar, Total, TotalId, Unary};

use super::abi::Parameter;
use super::emitter::*;
use super::group::Vectoriser;
use super::simd::Pack;

/// A boolean is gathered as all ones or all zeros.
fn lane_of(total: &Total) -> Lane {
    Lane::of(total.scalar).max(Lane::I32)
}

impl Vectoriser<'_> {
    fn identity(&self, total: &Total) -> Pack {
        self.pack(total.reduce.identity(total.scalar).into(), lane_of(total))
    }

    pub fn start_totals(&mut self) {
        let start = |total| self.emitter.variable(self.identity(total).regs[0]);
        self.totals = self.plan.kernel.totals.values().map(start).collect();
    }

    pub fn accumulate(&self, id: TotalId, operand: Operand) {
        let total = &self.plan.kernel.totals[id];
        let mut terms =
            self.where_active(self.pack(operand, lane_of(total)), || self.identity(total));
        terms.regs.push(self.emitter.get(self.totals[id]));
        let op = LaneBinary::of(total.reduce.binary()).expect("a reduction has a vector form");
        self.emitter.set(self.totals[id], self.simd.fold(op, &terms));
    }

    /// Combines the lanes, and writes each total as a `long` whose low bits are its value.
    pub fn finish_totals(&self) {
        let emitter = self.emitter;
        for (id, total) in self.plan.kernel.totals.iter() {
            let (lane, gathered) = (lane_of(total), emitter.get(self.totals[id]));
            let terms =
                (0..self.simd.per_register(lane)).map(|k| emitter.extract(lane, gathered, k));
            let result = terms.reduce(|a, b| emitter.binary(total.reduce.binary(), a, b));
            let result =
                emitter.unary(Unary::Convert(Scalar::Long), result.expect("there are lanes"));
            let address = Address(Parameter::Totals.get(emitter), 8 * id.index() as i32);
            emitter.store(Scalar::Long, address, result);
        }
    }
}
