//! The chip written plainly from the manual: one PE at a time, wide integers, and a real stack.

use std::collections::HashSet;

use ubi_asm::{Chip, Cost, Instruction, Listener, Op, Operand};
use ubichip_sim::FaultKind;

pub type Stop = (FaultKind, Option<u32>);

#[derive(Clone, Default)]
pub struct Pe {
    pub r: Vec<u16>,
    pub h: Vec<u16>,
    pub c: bool,
    pub z: bool,
    pub local: Vec<u16>,
    marks: HashSet<u32>,
    /// Whether each level, from the outermost in, lets the PE run.
    levels: Vec<bool>,
}

#[derive(Default)]
pub struct Model {
    pub chip: Chip,
    pub pes: Vec<Pe>,
    pub s: [u32; 16],
    pub sram: Vec<u16>,
    pub listeners: Vec<Listener>,
    pub cycles: u64,
    pub position: usize,
    in_use: usize,
    depth: u32,
    returns: Vec<usize>,
}

impl Pe {
    fn active(&self) -> bool {
        self.levels.iter().all(|&runs| runs)
    }

    /// Whether it meets the condition that an instruction's name ends with.
    fn meets(&self, op: Op) -> bool {
        match op.info().name {
            name if name.ends_with("nc") => !self.c,
            name if name.ends_with("nz") => !self.z,
            name if name.ends_with('c') => self.c,
            name if name.ends_with('z') => self.z,
            _ => op != Op::Enter,
        }
    }

    /// The instructions that touch only this PE, and only while it is active.
    fn compute(&mut self, op: Op, r: usize, word: u16) {
        use Op::*;
        let chained = matches!(op, AddC | SubC | CmpC | CmpSC | ShlC | ShrC);
        let c = i64::from(chained && self.c);
        let (a, b) = (i64::from(self.r[r]), i64::from(word));
        let (signed_a, signed_b) = (i64::from(a as i16), i64::from(b as i16));
        let (result, carry) = match op {
            Add | AddC => (a + b + c, a + b + c > 0xffff),
            Sub | SubC | Cmp | CmpC => (a - b - c, a < b + c),
            CmpS | CmpSC => (a - b - c, signed_a < signed_b + c),
            And => (a & b, self.c),
            Or => (a | b, self.c),
            Xor => (a ^ b, self.c),
            Test => (b, signed_b < 0),
            Shl | ShlC => (2 * a + c, signed_a < 0),
            Shr | ShrC => (a / 2 + c * 0x8000, a % 2 == 1),
            Sar => (signed_a >> 1, a % 2 == 1),
            _ => {
                self.r[r] = match op {
                    Mova | Mov => b,
                    Movr => self.r[0].into(),
                    GetC | GetNc | GetZ | GetNz => self.meets(op).into(),
                    Mul => a * b,
                    MulH => (a * b) >> 16,
                    MulHS => (signed_a * signed_b) >> 16,
                    MulR => (signed_a * signed_b + 16384) >> 15,
                    ShlN => a << (b % 16),
                    ShrN => a >> (b % 16),
                    SarN => signed_a >> (b % 16),
                    AddSat => (signed_a + signed_b).clamp(-32768, 32767),
                    SubSat => (signed_a - signed_b).clamp(-32768, 32767),
                    _ => panic!("the model lacks {op:?}"),
                } as u16;
                return;
            }
        };
        (self.c, self.z) = (carry, result as u16 == 0 && (self.z || !chained));
        if !matches!(op, Cmp | CmpC | CmpS | CmpSC | Test) {
            self.r[r] = result as u16;
        }
    }
}

impl Model {
    pub fn new(chip: &Chip) -> Model {
        let zeros = |count: u32| vec![0; count as usize];
        let (r, h) = (zeros(chip.registers), zeros(chip.shadow_registers));
        let pe = Pe { r, h, local: zeros(chip.local_words), ..Pe::default() };
        let (pes, sram) = (vec![pe; chip.pes as usize], zeros(chip.sram_words()));
        Model { chip: chip.clone(), pes, sram, ..Model::default() }
    }

    pub fn start(&mut self, pes: u32) {
        (self.position, self.returns) = (0, Vec::new());
        self.use_first(pes);
    }

    fn use_first(&mut self, pes: u32) {
        (self.in_use, self.depth) = (pes.min(self.chip.pes) as usize, 0);
        self.pes.iter_mut().for_each(|pe| pe.levels = vec![true]);
    }

    fn active(&self) -> Vec<usize> {
        (0..self.in_use).filter(|&pe| self.pes[pe].active()).collect()
    }

    fn read(&self, operand: Option<&Operand>, pe: usize) -> u32 {
        match operand.copied().unwrap_or(Operand::Value(0)) {
            Operand::Reg(r) => self.pes[pe].r[r as usize].into(),
            Operand::Shadow(h) => h.into(),
            Operand::Seq(s) => self.s[s as usize],
            Operand::Low(s) => self.s[s as usize] % 65536,
            Operand::High(s) => self.s[s as usize] / 65536,
            Operand::Value(value) => value,
            Operand::Indexed(value, s) => value.wrapping_add(self.s[s as usize]),
        }
    }

    pub fn step(&mut self, Instruction { op, operands }: &Instruction) -> Result<(), Stop> {
        let (op, info) = (*op, op.info());
        let target = match (info.operands.first().map(|kind| kind.name()), operands.first()) {
            (Some("r" | "s"), Some(&(Operand::Reg(number) | Operand::Seq(number)))) => {
                number as usize
            }
            _ => 0,
        };
        let value = self.read(operands.last(), 0);
        self.position += 1;
        self.cycles += u64::from(info.cost.cycles(&self.chip, self.in_use as u32));
        match info.group {
            "Conditions" => self.condition(op, target, value).map_err(|kind| (kind, None)),
            "Control" => self.control(op, target, value),
            "Sequencer" => self.sequence(op, target, value).map_err(|kind| (kind, None)),
            "Spike bus" => self.spike(op, value),
            _ if info.cost == Cost::Tree => {
                let words = self.active().into_iter().map(|pe| self.read(operands.last(), pe));
                self.s[target] = reduce(op, words.collect());
                Ok(())
            }
            _ => {
                let outcomes = self.active().into_iter().map(|pe| {
                    let value = self.read(operands.last(), pe);
                    self.in_pe(op, pe, target, value).map_err(|kind| (kind, Some(pe as u32)))
                });
                Vec::from_iter(outcomes).into_iter().collect()
            }
        }
    }

    fn in_pe(&mut self, op: Op, number: usize, r: usize, value: u32) -> Result<(), FaultKind> {
        let pe = &mut self.pes[number];
        let word = match op {
            Op::Load | Op::Store => {
                let address = value.wrapping_add(number as u32);
                self.sram.get_mut(address as usize).ok_or(FaultKind::OutsideSram { address })?
            }
            Op::LoadL | Op::StoreL | Op::LoadX | Op::StoreX => {
                let indexed = matches!(op, Op::LoadX | Op::StoreX);
                let address = value.wrapping_add(if indexed { pe.r[0].into() } else { 0 });
                pe.local
                    .get_mut(address as usize)
                    .ok_or(FaultKind::OutsideLocalMemory { address })?
            }
            Op::Save | Op::Restore | Op::Swap => &mut pe.h[value as usize],
            Op::Index => &mut (number as u16),
            _ => {
                pe.compute(op, r, value as u16);
                return Ok(());
            }
        };
        match op {
            Op::Store | Op::StoreL | Op::StoreX | Op::Save => *word = pe.r[r],
            Op::Swap => std::mem::swap(word, &mut pe.r[r]),
            _ => pe.r[r] = *word,
        }
        Ok(())
    }

    fn condition(&mut self, op: Op, r: usize, value: u32) -> Result<(), FaultKind> {
        let opens = op == Op::Enter || op.info().name.starts_with("freeze");
        let leaves = op.info().name.starts_with("leave");
        let needs = if leaves { value } else { matches!(op, Op::Else | Op::Unfreeze).into() };
        if opens && self.depth == self.chip.freeze_depth {
            return Err(FaultKind::FreezeOverflow);
        } else if self.depth < needs {
            return Err(FaultKind::FreezeUnderflow);
        } else if op == Op::Use {
            self.use_first(value);
            return Ok(());
        }
        let top = self.depth as usize;
        self.depth = self.depth + u32::from(opens) - u32::from(op == Op::Unfreeze);
        for pe in &mut self.pes[..self.in_use] {
            let (active, meets) = (pe.active(), pe.meets(op));
            match op {
                _ if opens => pe.levels.push(!(active && meets)),
                _ if leaves && active && meets => pe.levels[top + 1 - value as usize] = false,
                Op::Else if !pe.levels[..top].contains(&false) => pe.levels[top] ^= true,
                Op::Unfreeze => _ = pe.levels.pop(),
                Op::GetActive => pe.r[r] = active.into(),
                Op::SetActive if pe.r[r] != 0 => pe.levels.fill(true),
                Op::SetActive if active => pe.levels[top] = false,
                _ => {}
            }
        }
        Ok(())
    }

    fn control(&mut self, op: Op, s: usize, value: u32) -> Result<(), Stop> {
        let jumps = match op {
            Op::Nop | Op::HaltFaulted => false,
            Op::Jump => true,
            Op::JumpAny => !self.active().is_empty(),
            Op::JumpNone => self.active().is_empty(),
            Op::JumpZero => self.s[s] == 0,
            Op::JumpNonZero => self.s[s] != 0,
            Op::JumpPositive => (1..1 << 31).contains(&self.s[s]),
            Op::Loop => {
                self.s[s] = self.s[s].wrapping_sub(1);
                self.s[s] != 0
            }
            Op::Call if self.returns.len() == self.chip.call_depth as usize => {
                return Err((FaultKind::CallOverflow, None));
            }
            Op::Call => {
                self.returns.push(self.position);
                true
            }
            Op::Ret | Op::Halt => {
                let next = if op == Op::Halt { Some(usize::MAX) } else { self.returns.pop() };
                self.position = next.ok_or((FaultKind::CallUnderflow, None))?;
                false
            }
            _ => match self.active().into_iter().find(|&pe| self.pes[pe].meets(op)) {
                Some(pe) => return Err((FaultKind::Raised { code: value }, Some(pe as u32))),
                None => false,
            },
        };
        self.position = if jumps { value as usize } else { self.position };
        Ok(())
    }

    fn sequence(&mut self, op: Op, s: usize, value: u32) -> Result<(), FaultKind> {
        let (a, b) = (i64::from(self.s[s]), i64::from(value));
        let (signed_a, signed_b) = (i64::from(a as i32), i64::from(b as i32));
        let cell =
            self.sram.get_mut(value as usize).ok_or(FaultKind::OutsideSram { address: value });
        self.s[s] = match op {
            Op::SMov => b,
            Op::SAdd => a + b,
            Op::SSub => a - b,
            Op::SMul => signed_a * signed_b,
            Op::SAnd => a & b,
            Op::SOr => a | b,
            Op::SXor => a ^ b,
            Op::SShl => a << (b % 32),
            Op::SShr => a >> (b % 32),
            Op::SSar => signed_a >> (b % 32),
            Op::SLess => (signed_a < signed_b).into(),
            Op::SLessU => (a < b).into(),
            Op::SMin => signed_a.min(signed_b),
            Op::SMax => signed_a.max(signed_b),
            Op::SUsed => self.in_use as i64,
            Op::SLoad => (*cell?).into(),
            Op::SLoadS => (*cell? as i16).into(),
            Op::SLoadH => a % 65536 + i64::from(*cell?) * 65536,
            _ => {
                *cell? = if op == Op::SStoreH { a / 65536 } else { a } as u16;
                a
            }
        } as u32;
        Ok(())
    }

    fn spike(&mut self, op: Op, value: u32) -> Result<(), Stop> {
        let (active, rows) = (self.active(), self.chip.mark_rows());
        match op {
            Op::Spike => active.into_iter().for_each(|pe| self.send(value.wrapping_add(pe as u32))),
            Op::SSpike => self.send(value),
            // A chip by itself has none to wait for or to hear.
            Op::Sync | Op::Listen => {}
            Op::Unmark if value > rows => {
                return Err((FaultKind::OutsideMarks { row: value - 1 }, None));
            }
            Op::Unmark => {
                self.cycles += u64::from(value);
                self.pes.iter_mut().for_each(|pe| pe.marks.retain(|&row| row >= value));
            }
            _ => {
                for number in active {
                    if value >= rows {
                        return Err((FaultKind::OutsideMarks { row: value }, Some(number as u32)));
                    }
                    let pe = &mut self.pes[number];
                    (pe.c, pe.z) = (pe.marks.contains(&value), !pe.marks.contains(&value));
                }
                if op == Op::TakeMark {
                    self.pes.iter_mut().for_each(|pe| _ = pe.marks.remove(&value));
                }
            }
        }
        Ok(())
    }

    fn send(&mut self, source: u32) {
        self.cycles += 1;
        for listener in self.listeners.iter().filter(|listener| listener.source == source) {
            self.cycles += 1;
            self.pes[listener.pe as usize].marks.insert(listener.row);
        }
    }
}

fn reduce(op: Op, words: Vec<u32>) -> u32 {
    let (mut unsigned, signed) =
        (words.iter().copied(), words.iter().map(|&word| i32::from(word as i16)));
    match op {
        Op::RSum => unsigned.sum(),
        Op::RSumS => signed.sum::<i32>() as u32,
        Op::RMin => unsigned.min().unwrap_or(65535),
        Op::RMinS => signed.min().unwrap_or(32767) as u32,
        Op::RMax => unsigned.max().unwrap_or(0),
        Op::RMaxS => signed.max().unwrap_or(-32768) as u32,
        Op::RAnd => unsigned.fold(65535, |all, word| all & word),
        Op::ROr => unsigned.fold(0, |all, word| all | word),
        Op::RXor => unsigned.fold(0, |all, word| all ^ word),
        _ => unsigned.next().unwrap_or(0),
    }
}
