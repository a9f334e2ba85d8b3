//! The frame of a launch: uniforms are read, spikes sent, and the iterations run in passes.

use cranelift_entity::EntityRef;
use jubi_ir::{BufferId, Operand};
use ubi_asm::{Op, Type};

use super::Lowering;
use super::access::{Spot, indexed};
use crate::code::{Address, Branch, Flag, Inst, Reg, Seq, Word, constant};
use crate::envelope::VariableId;
use crate::survey::Origin;

/// A buffer of flags of which each PE has sent its iteration's own, and so still has it.
pub(super) struct Sent {
    pub buffer: BufferId,
    pub flag: Reg,
    /// All ones where the flag is true.
    pub mask: Reg,
}

impl Lowering<'_> {
    pub(super) fn launch(&mut self, count: Operand) {
        let envelope = &self.layout.envelope;
        if envelope.iterations == 0 {
            return;
        }
        for (register, variable) in self.survey.uniform_registers.iter().zip(&envelope.uniforms) {
            if let (Some(register), Some(variable)) = (*register, *variable) {
                self.read_int(register, variable);
            }
        }
        self.fill_local_memory();
        let sends_spikes = self.layout.mark_rows > 0;
        let is_fixed = count.as_const().is_some() && !envelope.has_passes();
        // Where each PE has one source of each kind, the PEs in use never change.
        let is_one_each = |(buffer, _): (BufferId, u32)| {
            self.shape(buffer.index()).extents[0] == envelope.iterations
        };
        let sends_at_once = self.out.optimising
            && is_fixed
            && self.layout.spike_sources().into_iter().all(is_one_each);
        if sends_spikes {
            self.out.plain(Op::Unmark, [constant(self.layout.mark_rows)]);
            for (buffer, first_event) in self.layout.spike_sources() {
                if sends_at_once {
                    let sent = self.send_row(buffer, first_event, None);
                    self.sent.push(sent);
                } else {
                    self.send_in_passes(buffer, first_event);
                }
            }
            if envelope.sharing.chips > 1 {
                self.out.plain(Op::Sync, []);
                self.out.plain(Op::Listen, []);
            }
        }
        match count.as_value().and_then(|count| self.survey.origin(count)) {
            Some(Origin::Uniform(position)) => {
                self.read_int(Seq::LEFT, envelope.uniforms[position].expect("the count is needed"))
            }
            _ if envelope.has_passes() || sends_spikes && !sends_at_once => {
                self.out.sequencer(Op::SMov, Seq::LEFT, constant(envelope.iterations))
            }
            _ => return self.one_pass(),
        }
        if !envelope.has_passes() {
            self.out.plain(Op::Use, [Address::Seq(Seq::LEFT.0)]);
            return self.one_pass();
        }
        if sends_spikes {
            self.out.sequencer_constant(Op::SMov, Seq::PASS, 0);
        }
        self.in_passes(|this| {
            this.one_pass();
            if !this.sites.is_empty() {
                this.out.plain(Op::HaltFaulted, []);
            }
            if sends_spikes {
                this.out.sequencer_constant(Op::SAdd, Seq::PASS, 1);
            }
        });
    }

    fn one_pass(&mut self) {
        self.start_subtotals();
        self.block(&self.survey.kernel.body.root);
        self.out.span = self.survey.kernel.span;
        self.finish_subtotals();
    }

    /// Runs `body` for as many elements as [`Seq::LEFT`] says, a chipful at a time.
    fn in_passes(&mut self, body: impl FnOnce(&mut Self)) {
        self.out.sequencer_constant(Op::SMov, Seq::BASE, 0);
        let top = self.out.label();
        self.out.plain(Op::Use, [Address::Seq(Seq::LEFT.0)]);
        body(self);
        self.out.sequencer(Op::SAdd, Seq::BASE, constant(self.out.chip.pes));
        self.out.sequencer(Op::SSub, Seq::LEFT, constant(self.out.chip.pes));
        self.out.jump(Branch::Positive(Seq::LEFT), top);
    }

    fn send_in_passes(&mut self, buffer: BufferId, first_event: u32) {
        self.out.sequencer(Op::SMov, Seq::LEFT, constant(self.shape(buffer.index()).extents[0]));
        self.in_passes(|this| _ = this.send_row(buffer, first_event, Some(Seq::BASE)));
    }

    fn send_row(&mut self, buffer: BufferId, first_event: u32, pointer: Option<Seq>) -> Sent {
        let flag = self.out.code.reg();
        self.read_row(&Spot { variable: buffer.index(), offset: 0, pointer }, &[flag]);
        self.out.push(Inst::Test(Word::Reg(flag)));
        let mask = self.out.copy(Word::Reg(flag));
        self.out.only_where(Flag::NonZero, |out| {
            out.plain(Op::Spike, [indexed(i64::from(first_event).into(), pointer)]);
            out.assign(&[mask], &[Word::ONES]);
        });
        Sent { buffer, flag, mask }
    }

    fn read_int(&mut self, register: Seq, variable: VariableId) {
        let (spot, ty) = (self.scalar(variable), self.shape(variable).element);
        let op = if ty == Type::I16 { Op::SLoadS } else { Op::SLoad };
        self.out.sequencer(op, register, self.address(&spot, 0));
        if ty.words() > 1 {
            self.out.sequencer(Op::SLoadH, register, self.address(&spot, 1));
        }
    }
}
