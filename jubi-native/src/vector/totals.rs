//! Totals: each is gathered in one register for as long as the function runs. So is an
//! updated element whose indices are constants.

use cranelift_entity::EntityRef;
use jubi_ir::{Element, KernelOp, Operand, Scalar, Total, TotalId, Unary};

use super::abi::Parameter;
use super::emitter::*;
use super::group::Vectoriser;
use super::simd::Pack;
use super::update::gathering_lane;

impl Vectoriser<'_> {
    fn identity(&self, total: &Total) -> Pack {
        self.pack(total.reduce.identity(total.scalar).into(), gathering_lane(total.scalar))
    }

    pub fn start_totals(&mut self) {
        let (emitter, kernel) = (self.emitter, &self.plan.kernel);
        let start = |total| emitter.variable(self.identity(total).regs[0]);
        self.totals = kernel.totals.values().map(start).collect();
        kernel.body.root.walk_ops(&mut |op| {
            if let KernelOp::Update(element, reduce, _) = op
                && self.is_fixed(element)
            {
                let scalar = self.buffer(element).element;
                let (lane, bits) = (gathering_lane(scalar), reduce.identity(scalar).bits());
                let start = || emitter.variable(emitter.vector(lane, &|_| bits));
                self.tallies.entry(element.clone()).or_insert_with(start);
            }
        });
    }

    /// Whether its indices are constants, and in bounds.
    fn is_fixed(&self, element: &Element) -> bool {
        element.indices.iter().zip(&self.buffer(element).extents).all(|(index, &extent)| {
            index.as_const().is_some_and(|k| (0..self.range(extent).min).contains(&k.bits()))
        })
    }

    pub fn accumulate(&self, id: TotalId, operand: Operand) {
        let total = &self.plan.kernel.totals[id];
        let terms = self.where_active(self.pack(operand, gathering_lane(total.scalar)), || {
            self.identity(total)
        });
        self.gather_into(self.totals[id], total.reduce, terms);
    }

    /// Combines the lanes, and writes each total as a `long` whose low bits are its value.
    pub fn finish_totals(&self) {
        let emitter = self.emitter;
        for (id, total) in self.plan.kernel.totals.iter() {
            let result = self.across(
                total.reduce,
                gathering_lane(total.scalar),
                emitter.get(self.totals[id]),
            );
            let address = Address(Parameter::Totals.get(emitter), 8 * id.index() as i32);
            emitter.store(
                Scalar::Long,
                address,
                emitter.unary(Unary::Convert(Scalar::Long), result),
            );
        }
        for (element, &gathered) in &self.tallies {
            let reduce = self.plan.usage[element.buffer].updates.expect("it is updated");
            let scalar = self.buffer(element).element;
            let result = self.across(reduce, gathering_lane(scalar), emitter.get(gathered));
            let address = self.uniform_address(element, self.clamped_position(element));
            self.combine_into(address, scalar, reduce, result);
        }
    }
}
