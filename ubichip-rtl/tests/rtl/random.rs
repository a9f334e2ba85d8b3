//! Random instruction streams in lock step, on chips of many shapes.

use std::collections::HashSet;
use std::mem::discriminant;

use fastrand::Rng;
use ubi_asm::{Chip, Kind, Listener, Op};
use ubichip_rtl::{Capacity, Compared, Lockstep, Result, Tool, test_bench};
use ubichip_sim::{Executable, FaultKind, ListenerTable, Machine};

use crate::tools::run_bench;
use crate::{build, chip, design, has, is_full_run, least_chip, model, odd_chip};

const LENGTH: usize = 80;
/// A stream that loops for ever is stopped after this many instructions.
const FUEL: usize = 400;

fn chips() -> Vec<Chip> {
    let mut chips = vec![
        odd_chip(),
        least_chip(),
        chip("pes = 11, bus_bits = 64, sram_kib = 1, listeners = 64, barrel_shifter = true"),
    ];
    if is_full_run() {
        chips.extend([
            Chip::default(),
            chip("pes = 16, bus_bits = 65536, local_words = 256, multiplier = true, sram_kib = 64"),
            chip(
                "pes = 33, bus_bits = 16, registers = 64, shadow_registers = 64, freeze_depth = 64, \
                 call_depth = 64, local_words = 65536, saturating_add = true, listeners = 100",
            ),
            chip("pes = 1, listeners = 1, local_words = 1, shadow_registers = 1, sram_kib = 1"),
            chip("pes = 2, listeners = 7, freeze_depth = 2, call_depth = 2, sram_kib = 2"),
        ]);
    }
    chips
}

struct Generator<'a> {
    rng: Rng,
    chip: &'a Chip,
}

impl Generator<'_> {
    fn word(&mut self) -> u16 {
        let edge = self.rng.choice([0, 1, 2, 0x4000, 0x7fff, 0x8000, 0xfffe, 0xffff]);
        edge.filter(|_| self.rng.bool()).unwrap_or(self.rng.u16(..))
    }

    /// Mostly one of the first few, so that instructions depend on each other.
    fn below(&mut self, count: u32) -> u32 {
        let few = if self.rng.u8(..4) == 0 { count } else { count.min(3) };
        self.rng.u32(..few)
    }

    /// Mostly inside a memory of this size, but now and then across either of its ends.
    fn address(&mut self, size: u32) -> i64 {
        let reach = i64::from(self.chip.pes) + 1;
        match self.rng.u8(..40) {
            0 => i64::from(size) + self.rng.i64(-reach..2),
            1 => self.rng.i64(-reach..0),
            2 => self.rng.i32(..).into(),
            _ => self.below(size.min(300)).into(),
        }
    }

    fn operand(&mut self, op: Op, kind: Kind, position: usize) -> String {
        let (chip, s) = (self.chip, self.below(16));
        let size = match op {
            Op::Mark | Op::TakeMark | Op::Unmark => chip.mark_rows(),
            Op::Spike | Op::SSpike => Capacity::of(chip).sources,
            Op::LoadL | Op::StoreL | Op::LoadX | Op::StoreX => chip.local_words,
            _ => chip.sram_words(),
        };
        match (kind, self.rng.u8(..16)) {
            (Kind::Reg, _) | (Kind::Word, 0..10) => format!("r{}", self.below(chip.registers)),
            (Kind::Shadow, _) => format!("h{}", self.below(chip.shadow_registers)),
            (Kind::Word, 10) => format!("s{s}.lo"),
            (Kind::Word, 11) => format!("s{s}.hi"),
            (Kind::Word, _) => self.word().to_string(),
            (Kind::Long, 1..) if op == Op::Unmark => self.address(size).to_string(),
            (Kind::Long, 2..) if op == Op::Use => self.rng.u32(..chip.pes + 3).to_string(),
            (Kind::Seq, _) | (Kind::Long, 0..6) => format!("s{s}"),
            (Kind::Long, 6..10) => self.rng.u8(..40).to_string(),
            (Kind::Long | Kind::Code, _) => format!("{} << 16 ^ {}", self.word(), self.word()),
            (Kind::Address, 0..4) => format!("{}[s15]", self.address(size) - 1),
            (Kind::Address, _) => self.address(size).to_string(),
            (Kind::Label, 0..2) => format!("at{}", self.rng.usize(..=position)),
            (Kind::Label, _) => format!("at{}", LENGTH.min(position + self.rng.usize(1..4))),
            (Kind::Levels, _) => (1 + self.below(chip.freeze_depth)).to_string(),
        }
    }

    /// Those that end a launch or idle the PEs are rare, so that most of a stream does work.
    fn op(&mut self) -> Op {
        loop {
            let op = Op::ALL[self.rng.usize(..Op::ALL.len())];
            let info = op.info();
            let is_rare = ["fault", "leave", "freeze"].iter().any(|it| info.name.starts_with(it))
                || matches!(op, Op::Halt | Op::Ret | Op::Enter | Op::Else | Op::Unfreeze);
            let lacks_shadows =
                self.chip.shadow_registers == 0 && info.operands.contains(&Kind::Shadow);
            if op.fit(self.chip).is_ok() && !lacks_shadows && (!is_rare || self.rng.u8(..3) == 0) {
                return op;
            }
        }
    }

    fn stream(&mut self) -> String {
        let pes = if self.rng.bool() { self.chip.pes } else { self.rng.u32(..=self.chip.pes) };
        let mut text = format!(".pes {pes} | load r0,0 | load r1,77 | load r2,151 | smov s15,1");
        text += &" | enter".repeat(self.rng.usize(..=self.chip.freeze_depth.min(4) as usize));
        for position in 0..LENGTH {
            let op = self.op();
            let kinds = op.info().operands.iter();
            let operands = Vec::from_iter(kinds.map(|&kind| self.operand(op, kind, position)));
            let is_indexed = matches!(op, Op::LoadX | Op::StoreX) && self.rng.u8(..8) > 0;
            let narrow = if is_indexed { "and 7 | " } else { "" };
            text += &format!(" | at{position}: {narrow}{} {}", op.info().name, operands.join(","));
        }
        text + &format!(" | at{LENGTH}:")
    }

    /// What a host does between launches.
    fn change_data(&mut self, machine: &mut Machine) {
        let (chip, size) = (self.chip, machine.memory().len());
        for address in (0..256).chain(size - 16..size) {
            machine.memory_mut()[address] = self.word();
        }
        let sources = Capacity::of(chip).sources;
        let listeners = (0..self.rng.u32(..=chip.listeners.min(4 * chip.pes))).map(|_| Listener {
            source: if self.rng.u8(..8) == 0 { sources - 1 } else { self.rng.u32(..chip.pes) },
            pe: self.rng.u32(..chip.pes),
            row: self.below(chip.mark_rows()),
        });
        machine.load_listeners(&ListenerTable::new(chip, &Vec::from_iter(listeners)).unwrap());
    }
}

/// Resumes after each raised fault, as a host does. Returns the faults.
pub fn launch(
    lockstep: &mut Lockstep,
    machine: &mut Machine,
    executable: &Executable,
) -> Result<Vec<FaultKind>> {
    let mut faults = Vec::new();
    machine.start(executable).unwrap();
    lockstep.start(executable, machine)?;
    for _ in 0..FUEL {
        let Some((executed, _)) = machine.step(executable) else { return Ok(faults) };
        lockstep.follow(executable, machine, &executed)?;
        if let Some((kind, pe)) = executed.fault {
            faults.push(kind);
            machine.restart_below(pe.unwrap_or(0));
        }
    }
    lockstep.stop(machine).map(|()| faults)
}

#[test]
fn random_streams_agree_and_cover_every_opcode_and_fault() {
    if !has(Tool::Verilator) {
        return;
    }
    let (mut all, mut faults) = (Compared::default(), HashSet::new());
    let (chips, streams) = (chips(), if is_full_run() { 1000 } else { 300 });
    for (seed, chip) in (0..).zip(&chips) {
        let mut generator = Generator { rng: Rng::with_seed(seed), chip };
        let mut lockstep = Lockstep::new(&model(&design(chip))).unwrap();
        let mut machine = Machine::new(chip);
        for number in 0..streams {
            if number % 4 == 0 {
                generator.change_data(&mut machine);
            }
            let text = generator.stream();
            let outcome = launch(&mut lockstep, &mut machine, &build(chip, &text));
            let seen = outcome.unwrap_or_else(|error| panic!("{error}\n{chip:?}\n{text}"));
            faults.extend(seen.iter().map(discriminant));
        }
        assert_eq!(lockstep.compared().cycles, machine.counters().cycles);
        all.add(lockstep.compared());
    }
    let Compared { launches, instructions, cycles, ops } = all;
    println!(
        "{launches} streams on {} chips: {instructions} instructions, {cycles} cycles",
        chips.len()
    );
    assert!(instructions > launches * LENGTH as u64 / 2, "only {instructions} instructions ran");
    assert_eq!(Vec::from_iter(Op::ALL.iter().filter(|op| !ops.contains(op))), [&Op::Nop; 0]);
    assert_eq!(faults.len(), 8, "the chip has eight kinds of fault");
}

/// Unlike Verilator, Icarus knows when a bit is undefined.
#[test]
fn random_streams_pass_their_test_benches() {
    if !has(Tool::Icarus) {
        return;
    }
    let design = design(&odd_chip());
    let mut generator = Generator { rng: Rng::with_seed(0), chip: &design.chip };
    let benches = std::iter::repeat_with(|| {
        let (text, mut machine) = (generator.stream(), Machine::new(&design.chip));
        generator.change_data(&mut machine);
        machine.set_cycle_limit(FUEL as u64);
        let text = format!(".data | all: hidden u16[{}] | .code | {text}", machine.memory().len());
        Some((test_bench(&build(&design.chip, &text), machine).ok()?, text))
    });
    for (bench, text) in benches.flatten().take(if is_full_run() { 100 } else { 10 }) {
        let (passed, printed) = run_bench(&design, &bench);
        assert!(passed, "{printed}\n{text}");
    }
}
