//! A run as a value change dump, which waveform viewers open.
//!
//! An instruction shows from its first cycle, and its results from the end of its last.

use std::io;
use std::path::Path;

use indicatif::HumanCount;
use ubi_asm::{Chip, SEQUENCER_REGISTERS};
use ubichip_sim::{Executable, Machine, PeState};
use vcd::{IdCode, SimulationCommand, TimescaleUnit, Value, VarType, Writer};

use crate::Result;
use crate::files::Files;

/// The dump stops at the first of these limits, and the run goes on.
const MOST_CYCLES: u64 = 100_000;
const MOST_BYTES: usize = 64 << 20;

const IN_MEMORY: &str = "memory can be written";

pub struct Waveform<'a> {
    executable: &'a Executable,
    /// Each instruction's bits, and its text with no spaces.
    code: Vec<(u64, String)>,
    writer: Writer<Vec<u8>>,
    clock: IdCode,
    instruction: IdCode,
    sequencer: Vec<Signal>,
    pes: Vec<Vec<Signal>>,
    /// How many PEs were in use at the last sample. No other has changed since, unless it is now.
    in_use: u32,
    /// The cycle of the last sample.
    cycle: Option<u64>,
    is_cut_short: bool,
}

struct Signal {
    id: IdCode,
    bits: u32,
    value: Option<u64>,
}

impl<'a> Waveform<'a> {
    pub fn new(executable: &'a Executable) -> Waveform<'a> {
        Waveform::declare(executable).expect(IN_MEMORY)
    }

    /// Records the machine as it is between two instructions.
    pub fn sample(&mut self, machine: &Machine) {
        if !self.is_cut_short {
            self.advance(machine).expect(IN_MEMORY);
        }
    }

    pub fn save(mut self, files: &Files, path: &Path) -> Result<()> {
        files.write(path, self.writer.writer())?;
        let cycles = HumanCount(self.cycle.unwrap_or(0));
        let extent = if self.is_cut_short { "which stops at its limit, after" } else { "with" };
        eprintln!("wrote {}, {extent} {cycles} cycles", path.display());
        Ok(())
    }

    fn declare(executable: &'a Executable) -> io::Result<Waveform<'a>> {
        let (image, mut writer) = (executable.image(), Writer::new(Vec::new()));
        writer.version(concat!("jubic ", env!("CARGO_PKG_VERSION")))?;
        writer.timescale(1, TimescaleUnit::PS)?;
        writer.add_module("ubichip")?;
        let clock = writer.add_wire(1, "clock")?;
        let instruction = writer.add_var(VarType::String, 1, "instruction", None)?;
        let sequencer = scope(&mut writer, "sequencer", sequencer_signals())?;
        let pes = (0..image.chip().pes)
            .map(|pe| scope(&mut writer, &format!("pe{pe}"), pe_signals(image.chip())));
        let pes = pes.collect::<io::Result<_>>()?;
        writer.upscope()?;
        writer.enddefinitions()?;

        let code = executable.code().into_iter().zip(image.named_code());
        let code =
            code.map(|(linked, named)| (linked.encode(), named.to_string().replace(' ', "_")));
        let (code, in_use) = (code.collect(), image.chip().pes);
        Ok(Waveform {
            executable,
            code,
            writer,
            clock,
            instruction,
            sequencer,
            pes,
            in_use,
            cycle: None,
            is_cut_short: false,
        })
    }

    fn advance(&mut self, machine: &Machine) -> io::Result<()> {
        let now = machine.counters().cycles;
        let Some(mut cycle) = self.cycle else {
            self.cycle = Some(now);
            self.writer.timestamp(0)?;
            self.writer.begin(SimulationCommand::Dumpvars)?;
            self.writer.change_scalar(self.clock, true)?;
            self.write_changes(machine)?;
            return self.writer.end();
        };
        while cycle < now {
            self.is_cut_short = cycle == MOST_CYCLES || self.writer.writer().len() >= MOST_BYTES;
            if self.is_cut_short {
                return Ok(());
            }
            cycle += 1;
            self.cycle = Some(cycle);
            for (half_cycles, level) in [(2 * cycle - 1, false), (2 * cycle, true)] {
                let picoseconds = machine.chip().seconds(half_cycles) * 0.5e12;
                self.writer.timestamp(picoseconds.round() as u64)?;
                self.writer.change_scalar(self.clock, level)?;
            }
        }
        self.write_changes(machine)
    }

    fn write_changes(&mut self, machine: &Machine) -> io::Result<()> {
        let position = machine.position(self.executable).unwrap_or(self.code.len());
        let (bits, text) =
            self.code.get(position).map_or((0, "(ended)"), |(bits, text)| (*bits, text));
        self.writer.change_string(self.instruction, text)?;
        let line = self.executable.image().source(position).map_or(0, |(_, line)| line);
        let values = sequencer_values(machine, [position as u64, bits, line.into()]);
        update(&mut self.writer, &mut self.sequencer, values)?;
        let changed = std::mem::replace(&mut self.in_use, machine.pes_in_use()).max(self.in_use);
        for (pe, signals) in (0..changed).zip(&mut self.pes) {
            update(&mut self.writer, signals, pe_values(machine, pe))?;
        }
        Ok(())
    }
}

fn sequencer_signals() -> impl Iterator<Item = (String, u32)> {
    let fixed = [("pc", 32), ("bits", 64), ("line", 32), ("pes_in_use", 13), ("freeze_depth", 7)];
    named(fixed).chain(bank('s', SEQUENCER_REGISTERS, 32))
}

fn sequencer_values(machine: &Machine, instruction: [u64; 3]) -> impl Iterator<Item = u64> {
    let array = [machine.pes_in_use().into(), machine.freeze_depth().into()];
    let registers = (0..SEQUENCER_REGISTERS as u8).map(|number| machine.sequencer(number).into());
    instruction.into_iter().chain(array).chain(registers)
}

fn pe_signals(chip: &Chip) -> impl Iterator<Item = (String, u32)> {
    let registers = bank('r', chip.registers, 16).chain(bank('h', chip.shadow_registers, 16));
    named([("active", 1), ("frozen_at", 7), ("c", 1), ("z", 1)]).chain(registers)
}

fn pe_values(machine: &Machine, pe: u32) -> impl Iterator<Item = u64> {
    let (active, level) = match machine.state(pe) {
        PeState::Active => (1, 0),
        PeState::Frozen(level) => (0, level),
        PeState::Off => (0, 0),
    };
    let registers =
        (0..machine.chip().registers as u8).map(move |number| machine.register(pe, number));
    let shadows =
        (0..machine.chip().shadow_registers as u8).map(move |number| machine.shadow(pe, number));
    let flags = [active, level, machine.carry(pe).into(), machine.zero(pe).into()];
    flags.into_iter().chain(registers).chain(shadows).map(u64::from)
}

fn named<const N: usize>(signals: [(&str, u32); N]) -> impl Iterator<Item = (String, u32)> {
    signals.into_iter().map(|(name, bits)| (name.to_owned(), bits))
}

fn bank(letter: char, count: u32, bits: u32) -> impl Iterator<Item = (String, u32)> {
    (0..count).map(move |number| (format!("{letter}{number}"), bits))
}

fn scope(
    writer: &mut Writer<Vec<u8>>,
    name: &str,
    signals: impl Iterator<Item = (String, u32)>,
) -> io::Result<Vec<Signal>> {
    writer.add_module(name)?;
    let signals = signals
        .map(|(name, bits)| Ok(Signal { id: writer.add_wire(bits, &name)?, bits, value: None }));
    let signals = signals.collect();
    writer.upscope()?;
    signals
}

fn update(
    writer: &mut Writer<Vec<u8>>,
    signals: &mut [Signal],
    values: impl Iterator<Item = u64>,
) -> io::Result<()> {
    for (signal, value) in signals.iter_mut().zip(values) {
        if signal.value.replace(value) == Some(value) {
            continue;
        }
        if signal.bits == 1 {
            writer.change_scalar(signal.id, value == 1)?;
        } else {
            // A reader supplies the leading zeros.
            let digits = (0..=value.checked_ilog2().unwrap_or(0)).rev();
            writer
                .change_vector(signal.id, digits.map(|bit| Value::from(value >> bit & 1 == 1)))?;
        }
    }
    Ok(())
}
