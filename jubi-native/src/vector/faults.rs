//! Checks, and making sure that the fault reported is the one that a plain loop would meet first.

// Note [Faults in a group]
//
// When a check fails, the lowest lane that fails it is recorded, and it and all higher lanes die.
// The lower lanes go on, since one of them may yet fault and replace the record. Dead lanes stay in
// the masks, which spares the common case any cost: they compute rubbish like inactive lanes, and
// may store it in their own elements. Only what could matter looks at the bits that say who is
// alive: checks, scattered stores, and the tests that keep a loop going.
//
// An iteration that a plain loop would never have reached may loop for ever. So a loop that has run
// for very long looks up: it gives in if another thread has found a fault in a lower iteration, and
// if lower lanes of its own group are waiting for it, it has them run first, by themselves. That
// takes running the group again, and so is only possible until it has changed its own inputs.

use std::mem::offset_of;

use jubi_ir::*;

use super::abi::{Outcome, Parameter, Report, Site};
use super::emitter::*;
use super::group::{Held, Vectoriser};
use super::runs::LONGEST_STRIDE;
use super::simd::Mask;

/// About how many instructions a loop runs between looking up.
const PATIENCE: u64 = 1 << 26;

impl Vectoriser<'_> {
    pub fn check(&mut self, check: Check, span: Span) {
        let (emitter, simd) = (self.emitter, self.simd);
        let site = emitter.int(self.sites.len() as i32);
        self.sites.push(Site { check, span });
        let (Check::InBounds { index: subject, .. }
        | Check::NonZero(subject)
        | Check::NonNull(subject)) = check;
        let varies = KernelOp::Check(check).operands().into_iter().any(|x| self.plan.is_varying(x));

        if !varies {
            let fails = self.fails(check, self.uniform(subject));
            emitter.when(fails, TargetKind::Cold, || self.fail(self.active_bits(), check, site));
        } else {
            let failing = self.active_and(&self.failing(check));
            let suspect = match (check, self.held(subject)) {
                (Check::InBounds { extent, .. }, Held::Linear { first, stride })
                    if !self.plan.is_varying(extent) && stride.unsigned_abs() <= LONGEST_STRIDE =>
                {
                    let fits = self.progression_fits(first, stride, simd.lanes, extent);
                    emitter.unary(Unary::Not, fits)
                }
                _ => simd.any(&failing),
            };
            emitter.when(suspect, TargetKind::Cold, || self.fail(simd.bits(&failing), check, site));
        }
        // Otherwise the lowest lane has failed too, and the function has returned.
        self.may_have_faulted |= varies || !self.active.together;
    }

    fn fails(&self, check: Check, subject: Reg) -> Reg {
        let emitter = self.emitter;
        match check {
            Check::InBounds { extent, .. } => {
                emitter.unary(Unary::Not, emitter.below(subject, self.uniform(extent)))
            }
            Check::NonZero(operand) | Check::NonNull(operand) => {
                let zero = emitter.constant(Const::zero(self.plan.type_of(operand)));
                emitter.compare(Compare::Eq, subject, zero)
            }
        }
    }

    fn failing(&self, check: Check) -> Mask {
        let simd = self.simd;
        match check {
            Check::InBounds { index, extent } => {
                // As unsigned numbers, negative indices are above any extent that fits as signed.
                let both = self.range(index).union(self.range(extent));
                let needed = Lane::holding(both);
                let lane = self.working_lane(needed, &[index, extent]);
                let [index, extent] = [index, extent].map(|operand| self.pack(operand, lane));
                simd.at_least_unsigned(&index, &extent)
            }
            Check::NonZero(divisor) => {
                let zero = Const::zero(self.plan.type_of(divisor));
                self.compare(Compare::Eq, divisor, zero.into())
            }
            Check::NonNull(present) => self.mask(present).not(),
        }
    }

    /// Records the lowest of the failing lanes that is alive, if any is.
    fn fail(&self, failing: Reg, check: Check, site: Reg) {
        let emitter = self.emitter;
        let failing = emitter.binary(Binary::And, failing, self.alive());
        emitter.when(self.is_nonzero(failing), TargetKind::Cold, || {
            let lane = emitter.trailing_zeros(failing);
            self.report(offset_of!(Report, site), site);
            self.report_iteration(lane);
            if let Check::InBounds { index, extent } = check {
                self.report(offset_of!(Report, index), self.in_lane(index, lane));
                self.report(offset_of!(Report, extent), self.in_lane(extent, lane));
            }
            let survivors = self.alive_below(lane);
            self.set_alive(survivors);
            self.return_if(
                emitter.compare(Compare::Eq, survivors, emitter.int(0)),
                Outcome::Faulted,
            );
        });
    }

    fn in_lane(&self, int: Operand, lane: Reg) -> Reg {
        match self.plan.is_varying(int) {
            true => self.simd.spill(&self.pack(int, Lane::I32), Scalar::Int)(lane),
            false => self.uniform(int),
        }
    }

    /// The count of rounds left to a loop that is about to start, if any iteration can fault.
    pub fn patience(&self, label: Label) -> Option<Variable> {
        (self.plan.shapes.checks > 0).then(|| self.emitter.variable(self.patient_rounds(label)))
    }

    fn patient_rounds(&self, label: Label) -> Reg {
        self.emitter.int(PATIENCE.div_ceil(self.plan.shapes[label].costs[0][0].max(16)) as i32)
    }

    /// Counts a round. See Note [Faults in a group].
    pub fn watch(&self, label: Label, patience: Option<Variable>) {
        let (emitter, Some(patience)) = (self.emitter, patience) else { return };
        let left = emitter.binary(Binary::Sub, emitter.get(patience), emitter.int(1));
        emitter.set(patience, left);
        emitter.when(emitter.compare(Compare::Eq, left, emitter.int(0)), TargetKind::Cold, || {
            emitter.set(patience, self.patient_rounds(label));
            let lowest_fault = emitter.load_shared(Parameter::LowestFault.get(emitter));
            self.return_if(
                emitter.compare(Compare::Lt, lowest_fault, self.first),
                Outcome::Overtaken,
            );
            let shapes = &self.plan.shapes;
            let check_follows =
                self.in_checked_loop || self.sites.len() + shapes[label].checks < shapes.checks;
            if self.active.together || self.is_committed || !check_follows {
                return;
            }
            let lane = emitter.trailing_zeros(self.live_bits());
            let is_awaited = self.is_nonzero(self.alive_below(lane));
            emitter.when(is_awaited, TargetKind::Cold, || self.report_iteration(lane));
            self.return_if(is_awaited, Outcome::Stalled);
        });
    }

    /// Whether some lane is both active and alive.
    pub fn any_alive(&self) -> Reg {
        match self.may_have_faulted {
            true => self.is_nonzero(self.live_bits()),
            false => self.simd.any(&self.active_mask()),
        }
    }

    /// A bit for each lane that is both active and alive.
    pub fn live_bits(&self) -> Reg {
        match self.may_have_faulted {
            true => self.emitter.binary(Binary::And, self.active_bits(), self.alive()),
            false => self.active_bits(),
        }
    }

    /// A bit for each iteration of the group that is below any that has faulted.
    pub fn alive(&self) -> Reg {
        self.emitter.load(Scalar::Int, Address(self.alive, 0), Memory::Mutable)
    }

    pub fn none_has_faulted(&self) -> Reg {
        self.emitter.compare(Compare::Eq, self.alive(), self.everyone)
    }

    pub fn set_alive(&self, bits: Reg) {
        self.emitter.store(Scalar::Int, Address(self.alive, 0), bits);
    }

    fn alive_below(&self, lane: Reg) -> Reg {
        let emitter = self.emitter;
        let from_lane = emitter.binary(Binary::Shl, emitter.int(-1), lane);
        emitter.binary(Binary::And, self.alive(), emitter.unary(Unary::Not, from_lane))
    }

    pub fn is_nonzero(&self, int: Reg) -> Reg {
        self.emitter.compare(Compare::Ne, int, self.emitter.int(0))
    }

    fn report_iteration(&self, lane: Reg) {
        let iteration = self.emitter.binary(Binary::Add, self.first, lane);
        self.report(offset_of!(Report, iteration), iteration);
        self.report(offset_of!(Report, first), self.first);
    }

    fn report(&self, offset: usize, int: Reg) {
        let field = Address(Parameter::Report.get(self.emitter), offset as i32);
        self.emitter.store(Scalar::Int, field, int);
    }
}
