//! The interpreter's loop, and what each instruction means.

use fearless_simd::prelude::*;
use ubi_asm::{Cost, Op};

use crate::array::{LANES, Row};
use crate::executable::{Flags, Step};
use crate::fault::Stop;
use crate::lanes::Chain::{First, Next};
use crate::lanes::{Lanes, Writes};
use crate::memory::Transfer;
use crate::sequencer::HALTED;
use crate::{Counters, FaultKind, Machine};

const SIGN: u16 = 0x8000;

/// What changes at every instruction, kept apart from the machine so that it stays in registers.
struct Progress {
    next: usize,
    cycles: u64,
    /// The loop is left once the cycles have passed this.
    pause: u64,
    /// What a `load` or a `store` takes with the PEs now in use.
    row_cycles: u32,
}

impl Progress {
    #[inline(always)]
    fn jump_if(&mut self, condition: bool, target: u32) {
        if condition {
            // Keeps this a branch: with a conditional move the host could not fetch ahead.
            std::hint::cold_path();
            self.next = target as usize;
        }
    }
}

impl Machine {
    /// Runs to the end, to a fault and its position, or until the cycles have passed `pause`.
    #[inline(always)]
    pub(crate) fn interpret<S: Simd>(
        &mut self,
        simd: S,
        steps: &[Step],
        pause: u64,
    ) -> Result<(), (usize, Stop)> {
        if self.is_unrolled::<S>() {
            self.interpret_as::<S, true>(simd, steps, pause)
        } else {
            self.interpret_as::<S, false>(simd, steps, pause)
        }
    }

    /// Narrower vectors have so much to do for each block that a loop's cost does not show.
    #[inline(always)]
    fn is_unrolled<S: Simd>(&self) -> bool {
        S::u16s::LEN >= 16 && self.array.fills_unrolled_loop()
    }

    /// Also pauses when the other kind of loop is wanted.
    #[inline(always)]
    fn interpret_as<S: Simd, const UNROLLED: bool>(
        &mut self,
        simd: S,
        steps: &[Step],
        pause: u64,
    ) -> Result<(), (usize, Stop)> {
        let Counters { cycles, mut instructions, .. } = self.counters;
        let (next, pause) = (self.sequencer.next, pause.min(self.cycle_limit));
        let mut progress = Progress { next, cycles, pause, row_cycles: self.row_cycles() };
        let outcome = loop {
            let position = progress.next;
            let Some(step) = steps.get(position) else { break Ok(()) };
            instructions += u64::from(step.length);
            progress.next += usize::from(step.length);
            progress.cycles += u64::from(step.cycles);
            if let Err(stop) = self.execute::<S, UNROLLED>(simd, step, &mut progress) {
                break Err((position, stop));
            }
            if progress.cycles > progress.pause {
                if progress.cycles <= self.cycle_limit {
                    break Ok(());
                }
                break Err((position, FaultKind::CycleLimit.into()));
            }
        };
        (self.counters.cycles, self.counters.instructions) = (progress.cycles, instructions);
        self.sequencer.next = progress.next;
        outcome
    }

    fn row_cycles(&self) -> u32 {
        Cost::Row.cycles(&self.chip, self.array.in_use())
    }

    #[inline(always)]
    fn count_memory(&mut self, cycles: u32, progress: &mut Progress) {
        progress.cycles += u64::from(cycles);
        self.counters.memory_cycles += u64::from(cycles);
    }

    #[inline(always)]
    fn cell(&mut self, address: u32, progress: &mut Progress) -> Result<&mut u16, FaultKind> {
        self.count_memory(Cost::Cell.cycles(&self.chip, 0), progress);
        self.sram.cell(address)
    }

    /// One arm for each row of the instruction table, in the same order and with the same names.
    #[inline(always)]
    fn execute<S: Simd, const UNROLLED: bool>(
        &mut self,
        simd: S,
        step: &Step,
        progress: &mut Progress,
    ) -> Result<(), Stop> {
        let (r, s) = (step.target, step.register);
        let value = step.value(&self.sequencer);

        // These are macros because a closure would not inherit the host's vector instructions.
        macro_rules! each {
            (|$pe:ident| $body:expr) => {
                each!(Writes::ALL, |$pe| $body)
            };
            ($writes:expr, |$pe:ident| $body:expr) => {{
                let (step, blocks) = (*step, self.array.blocks_in_use::<UNROLLED>());
                for number in 0..blocks.len() {
                    #[allow(unused_mut)]
                    let mut $pe =
                        Lanes::new(simd, &mut blocks[number], number, step, value, $writes);
                    $body;
                }
            }};
            (in $items:expr, |$pe:ident, $item:ident| $body:expr) => {{
                let items = &mut $items[..self.array.blocks_in_use::<UNROLLED>().len()];
                each!(|$pe| {
                    let $item = &mut items[$pe.first / LANES];
                    $body
                })
            }};
        }
        // The commonest instructions get a loop for each choice of what to write.
        macro_rules! moving {
            (|$pe:ident| $body:expr) => {
                moving!(true, true, |$pe| $body)
            };
            ($carry:expr, $zero:expr, |$pe:ident| $body:expr) => {
                if UNROLLED && self.array.is_all_active() {
                    each!(Writes { carry: $carry, zero: $zero, masked: false }, |$pe| $body)
                } else {
                    each!(Writes { carry: $carry, zero: $zero, masked: true }, |$pe| $body)
                }
            };
        }
        macro_rules! flagging {
            (|$pe:ident| $body:expr) => {
                match step.flags {
                    Flags::Neither => moving!(false, false, |$pe| $body),
                    Flags::Carry if UNROLLED => moving!(true, false, |$pe| $body),
                    Flags::Carry | Flags::Both => moving!(|$pe| $body),
                }
            };
        }
        macro_rules! lowest {
            (|$pe:ident| $condition:expr) => {
                'search: {
                    each!(|$pe| if let found @ Some(_) = $pe.lowest($condition) {
                        break 'search found;
                    });
                    None
                }
            };
        }
        macro_rules! freeze {
            ($level:expr, |$pe:ident| $condition:expr) => {{
                let level = $level?;
                each!(|$pe| $pe.freeze($condition, level));
            }};
        }
        macro_rules! fault {
            (|$pe:ident| $condition:expr) => {
                if let Some(pe) = lowest!(|$pe| $condition) {
                    return Err(FaultKind::Raised { code: value }.on(pe));
                }
            };
        }
        macro_rules! reduce {
            ($type:ty, $identity:expr, $combine:expr) => {{
                let mut total = $identity as i32;
                each!(|pe| for word in *pe.active.select(pe.word, pe.splat($identity as u16)) {
                    total = $combine(total, word as $type as i32);
                });
                self.sequencer[s] = total as u32;
            }};
        }
        macro_rules! update {
            (|$old:ident| $new:expr) => {{
                let $old = self.sequencer[s];
                self.sequencer[s] = $new as u32;
            }};
        }

        match step.op {
            Op::Load => {
                self.count_memory(progress.row_cycles, progress);
                match self.sram.row(value, self.array.in_use()) {
                    Some(row) => each!(in row, |pe, words| pe.load(r, words)),
                    None => {
                        self.sram.transfer_at_edge(Transfer::Load, &mut self.array, r, value)?
                    }
                }
            }
            Op::Store => {
                self.count_memory(progress.row_cycles, progress);
                match self.sram.row(value, self.array.in_use()) {
                    Some(row) => each!(in row, |pe, words| pe.store(r, words)),
                    None => {
                        self.sram.transfer_at_edge(Transfer::Store, &mut self.array, r, value)?
                    }
                }
            }
            Op::Mova | Op::Movr | Op::Mov | Op::Save | Op::Restore | Op::Index => {
                moving!(|pe| pe.set(r, pe.word))
            }
            Op::Swap => each!(|pe| pe.swap(r, step.row)),
            Op::GetC => each!(|pe| pe.set(r, pe.bit(pe.c()))),
            Op::GetNc => each!(|pe| pe.set(r, pe.bit(!pe.c()))),
            Op::GetZ => each!(|pe| pe.set(r, pe.bit(pe.z()))),
            Op::GetNz => each!(|pe| pe.set(r, pe.bit(!pe.z()))),

            Op::Add => flagging!(|pe| pe.add(First)),
            Op::AddC => flagging!(|pe| pe.add(Next)),
            Op::Sub => flagging!(|pe| pe.subtract(First)),
            Op::SubC => flagging!(|pe| pe.subtract(Next)),
            Op::Cmp => flagging!(|pe| pe.compare(First, 0)),
            Op::CmpC => flagging!(|pe| pe.compare(Next, 0)),
            Op::CmpS => flagging!(|pe| pe.compare(First, SIGN)),
            Op::CmpSC => flagging!(|pe| pe.compare(Next, SIGN)),
            Op::And => flagging!(|pe| pe.logic(pe.source() & pe.word)),
            Op::Or => flagging!(|pe| pe.logic(pe.source() | pe.word)),
            Op::Xor => flagging!(|pe| pe.logic(pe.source() ^ pe.word)),
            Op::Test => flagging!(|pe| pe.set_flags(pe.word, pe.word, First)),
            Op::Shl => flagging!(|pe| pe.shift_left(First)),
            Op::ShlC => flagging!(|pe| pe.shift_left(Next)),
            Op::Shr => flagging!(|pe| pe.shift_right(pe.splat(0), First)),
            Op::ShrC => flagging!(|pe| pe.shift_right(pe.carry_in(Next), Next)),
            Op::Sar => flagging!(|pe| pe.shift_right(pe.source() & SIGN, First)),

            Op::Enter => _ = self.array.open_level()?,
            Op::FreezeC => freeze!(self.array.open_level(), |pe| pe.c()),
            Op::FreezeNc => freeze!(self.array.open_level(), |pe| !pe.c()),
            Op::FreezeZ => freeze!(self.array.open_level(), |pe| pe.z()),
            Op::FreezeNz => freeze!(self.array.open_level(), |pe| !pe.z()),
            Op::Else => {
                let level = self.array.level(1)?;
                each!(|pe| {
                    pe.wake(pe.frozen_at(level));
                    pe.freeze(pe.active, level);
                });
            }
            Op::Unfreeze => {
                let level = self.array.close_level()?;
                each!(|pe| pe.wake(pe.frozen_at(level)));
            }
            Op::Leave => freeze!(self.array.level(value), |pe| pe.active),
            Op::LeaveC => freeze!(self.array.level(value), |pe| pe.c()),
            Op::LeaveNc => freeze!(self.array.level(value), |pe| !pe.c()),
            Op::LeaveZ => freeze!(self.array.level(value), |pe| pe.z()),
            Op::LeaveNz => freeze!(self.array.level(value), |pe| !pe.z()),
            Op::GetActive => each!(|pe| pe.set_where(pe.in_use(), r, pe.bit(pe.active))),
            Op::SetActive => {
                let level = self.array.level_for_any_mask();
                each!(|pe| {
                    pe.wake(pe.in_use() & !pe.get(r).simd_eq(0));
                    pe.freeze(pe.get(r).simd_eq(0), level);
                });
            }
            Op::Use => {
                self.array.use_first(value.min(self.chip.pes));
                progress.row_cycles = self.row_cycles();
                if self.is_unrolled::<S>() != UNROLLED {
                    progress.pause = 0;
                }
            }

            Op::Halt => progress.next = HALTED as usize,
            Op::Nop => {}
            Op::Jump => progress.next = step.constant as usize,
            Op::JumpAny => progress.jump_if(lowest!(|pe| pe.active).is_some(), step.constant),
            Op::JumpNone => progress.jump_if(lowest!(|pe| pe.active).is_none(), step.constant),
            Op::JumpZero => progress.jump_if(self.sequencer[s] == 0, step.constant),
            Op::JumpNonZero => progress.jump_if(self.sequencer[s] != 0, step.constant),
            Op::JumpPositive => progress.jump_if(self.sequencer[s] as i32 > 0, step.constant),
            Op::Loop => {
                update!(|old| old.wrapping_sub(1));
                progress.jump_if(self.sequencer[s] != 0, step.constant);
            }
            Op::Call => {
                self.sequencer.push_return(progress.next)?;
                progress.next = step.constant as usize;
            }
            Op::Ret => progress.next = self.sequencer.pop_return()?,
            Op::Fault => fault!(|pe| pe.active),
            Op::FaultC => fault!(|pe| pe.c()),
            Op::FaultNc => fault!(|pe| !pe.c()),
            Op::FaultZ => fault!(|pe| pe.z()),
            Op::FaultNz => fault!(|pe| !pe.z()),
            Op::HaltFaulted => progress.jump_if(self.sequencer.resumed, HALTED),

            Op::SMov => self.sequencer[s] = value,
            Op::SAdd => update!(|old| old.wrapping_add(value)),
            Op::SSub => update!(|old| old.wrapping_sub(value)),
            Op::SMul => update!(|old| old.wrapping_mul(value)),
            Op::SAnd => self.sequencer[s] &= value,
            Op::SOr => self.sequencer[s] |= value,
            Op::SXor => self.sequencer[s] ^= value,
            Op::SShl => update!(|old| old.wrapping_shl(value)),
            Op::SShr => update!(|old| old.wrapping_shr(value)),
            Op::SSar => update!(|old| (old as i32).wrapping_shr(value)),
            Op::SLess => update!(|old| (old as i32) < value as i32),
            Op::SLessU => update!(|old| old < value),
            Op::SMin => update!(|old| (old as i32).min(value as i32)),
            Op::SMax => update!(|old| (old as i32).max(value as i32)),
            Op::SUsed => self.sequencer[s] = self.array.in_use(),
            Op::SLoad => self.sequencer[s] = *self.cell(value, progress)? as u32,
            Op::SLoadS => self.sequencer[s] = *self.cell(value, progress)? as i16 as u32,
            Op::SLoadH => update!(|old| old & 0xffff | (*self.cell(value, progress)? as u32) << 16),
            Op::SStore => *self.cell(value, progress)? = self.sequencer[s] as u16,
            Op::SStoreH => *self.cell(value, progress)? = (self.sequencer[s] >> 16) as u16,

            Op::RSum => reduce!(u16, 0u16, i32::wrapping_add),
            Op::RSumS => reduce!(i16, 0i16, i32::wrapping_add),
            Op::RMin => reduce!(u16, u16::MAX, i32::min),
            Op::RMinS => reduce!(i16, i16::MAX, i32::min),
            Op::RMax => reduce!(u16, u16::MIN, i32::max),
            Op::RMaxS => reduce!(i16, i16::MIN, i32::max),
            Op::RAnd => reduce!(u16, u16::MAX, std::ops::BitAnd::bitand),
            Op::ROr => reduce!(u16, 0u16, std::ops::BitOr::bitor),
            Op::RXor => reduce!(u16, 0u16, std::ops::BitXor::bitxor),
            Op::RFirst => {
                let word =
                    lowest!(|pe| pe.active).map(|pe| self.array.get(pe, step.row) | value as u16);
                self.sequencer[s] = word.unwrap_or(0).into();
            }

            Op::Spike => each!(|pe| {
                let first = value.wrapping_add(pe.first as u32);
                progress.cycles += self.spikes.send_each(first, pe.active.to_bitmask());
            }),
            Op::SSpike => progress.cycles += self.spikes.send(value),
            Op::Mark | Op::TakeMark => {
                if let Some(row) = self.spikes.row(value) {
                    each!(in row, |pe, bits| pe.read_marks(*bits));
                    if step.op == Op::TakeMark {
                        row.fill(0);
                    }
                } else if let Some(pe) = lowest!(|pe| pe.active) {
                    return Err(FaultKind::OutsideMarks { row: value }.on(pe));
                }
            }
            Op::Unmark => {
                let missing = FaultKind::OutsideMarks { row: value.wrapping_sub(1) };
                self.spikes.first_rows(value).ok_or(missing)?.fill(0);
                progress.cycles += u64::from(value);
            }
            Op::Sync if self.spikes.port.is_alone() => {}
            Op::Sync => {
                self.sequencer.waiting_at = Some(progress.next);
                progress.next = HALTED as usize;
            }
            Op::Listen => progress.cycles += self.spikes.listen(),

            Op::Mul => each!(|pe| pe.set(r, pe.source() * pe.word)),
            Op::MulH => each!(|pe| pe.combine(|a, b| ((a as u32 * b as u32) >> 16) as u16)),
            Op::MulHS => each!(|pe| pe.combine(|a, b| (signed_product(a, b) >> 16) as u16)),
            Op::MulR => {
                each!(|pe| pe.combine(|a, b| ((signed_product(a, b) + 16384) >> 15) as u16))
            }
            Op::ShlN => each!(|pe| pe.combine(|a, b| a << (b & 15))),
            Op::ShrN => each!(|pe| pe.combine(|a, b| a >> (b & 15))),
            Op::SarN => each!(|pe| pe.combine(|a, b| (a as i16 >> (b & 15)) as u16)),
            Op::AddSat => each!(|pe| pe.combine(|a, b| (a as i16).saturating_add(b as i16) as u16)),
            Op::SubSat => each!(|pe| pe.combine(|a, b| (a as i16).saturating_sub(b as i16) as u16)),
            Op::LoadL => match self.local.row(value) {
                Some(row) => each!(in row, |pe, words| pe.load(r, words)),
                None => self.local.transfer_each(
                    Transfer::Load,
                    &mut self.array,
                    r,
                    value,
                    Row::ZERO,
                )?,
            },
            Op::StoreL => match self.local.row(value) {
                Some(row) => each!(in row, |pe, words| pe.store(r, words)),
                None => self.local.transfer_each(
                    Transfer::Store,
                    &mut self.array,
                    r,
                    value,
                    Row::ZERO,
                )?,
            },
            Op::LoadX => {
                self.local.transfer_each(Transfer::Load, &mut self.array, r, value, Row::R0)?
            }
            Op::StoreX => {
                self.local.transfer_each(Transfer::Store, &mut self.array, r, value, Row::R0)?
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn signed_product(a: u16, b: u16) -> i32 {
    i32::from(a as i16) * i32::from(b as i16)
}
