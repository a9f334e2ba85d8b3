//! One chip with its SRAM, as the host sees it.

use fearless_simd::{Level, dispatch};
use ubi_asm::{Chip, Role, Shape};

use crate::array::{Array, Row};
use crate::fault::Stop;
use crate::fuse::HORIZON;
use crate::memory::{LocalMemory, Sram};
use crate::sequencer::{HALTED, Sequencer};
use crate::spikes::SpikeBus;
use crate::{Executable, Fault, FaultKind, ListenerTable};

/// Totals over all launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub cycles: u64,
    pub instructions: u64,
    /// The part of `cycles` that went on instructions that use the SRAM.
    pub memory_cycles: u64,
    /// What the host link took, on top of `cycles`.
    pub link_cycles: u64,
    pub launches: u64,
}

/// Memories, marks, listeners, registers and flags all last from one launch to the next.
pub struct Machine {
    pub(crate) chip: Chip,
    pub(crate) array: Array,
    pub(crate) sequencer: Sequencer,
    pub(crate) sram: Sram,
    pub(crate) local: LocalMemory,
    pub(crate) spikes: SpikeBus,
    pub(crate) counters: Counters,
    pub(crate) cycle_limit: u64,
    level: Level,
}

impl Machine {
    pub fn new(chip: &Chip) -> Machine {
        Machine::with_level(chip, Level::new())
    }

    /// A machine that uses these vector instructions of the host's, rather than its best.
    pub fn with_level(chip: &Chip, level: Level) -> Machine {
        assert_eq!(chip.bad_settings(), [], "the chip description must be valid");
        Machine {
            chip: chip.clone(),
            array: Array::new(chip),
            sequencer: Sequencer::new(chip),
            sram: Sram::new(chip),
            local: LocalMemory::new(chip),
            spikes: SpikeBus::new(chip),
            counters: Counters::default(),
            cycle_limit: u64::MAX,
            level,
        }
    }

    pub fn chip(&self) -> &Chip {
        &self.chip
    }

    pub fn counters(&self) -> Counters {
        self.counters
    }

    /// Makes it a fault for [`Counters::cycles`] to pass `limit`.
    pub fn set_cycle_limit(&mut self, limit: u64) {
        self.cycle_limit = limit;
    }

    /// Gives a program's variables their initial contents and loads its listeners, if it has any.
    /// That is part of loading the program, so it takes no link cycles.
    pub fn initialise(&mut self, executable: &Executable) {
        for (variable, address) in executable.variables() {
            let words =
                &mut self.memory_mut()[address as usize..][..variable.shape.words() as usize];
            let (given, rest) = words.split_at_mut(variable.data.len());
            given.copy_from_slice(&variable.data);
            rest.fill(0);
        }
        let listeners = executable.image().listeners();
        if !listeners.is_empty() {
            self.spikes.table = ListenerTable::new(&self.chip, listeners).unwrap_or_default();
        }
    }

    /// A line such as `v03 = 5 5 4 6` for each variable that is not hidden.
    pub fn show(&self, executable: &Executable) -> String {
        executable
            .variables()
            .filter(|(variable, _)| variable.role != Role::Hidden)
            .map(|(variable, address)| variable.show(&self.memory()[address as usize..]) + "\n")
            .collect()
    }

    /// The SRAM. What the host moves through it is for [`Machine::count_transfer`] to count.
    pub fn memory(&self) -> &[u16] {
        self.sram.words()
    }

    pub fn memory_mut(&mut self) -> &mut [u16] {
        self.sram.words_mut()
    }

    /// Counts the cycles that the host link takes to move 16-bit words.
    pub fn count_transfer(&mut self, words: u64) {
        self.counters.link_cycles += self.chip.link_cycles(words);
    }

    /// Sends a variable's values, row by row, over the host link.
    pub fn write(&mut self, address: u32, shape: &Shape, values: impl IntoIterator<Item = i64>) {
        self.count_transfer(payload(shape));
        shape.write(&mut self.memory_mut()[address as usize..], values);
    }

    /// Fetches a variable's values, row by row, over the host link.
    pub fn read(&mut self, address: u32, shape: &Shape) -> Vec<i64> {
        self.count_transfer(payload(shape));
        shape.read(&self.memory()[address as usize..])
    }

    /// Sends a table made for this chip over the host link, unless it is the one already there.
    pub fn load_listeners(&mut self, table: &ListenerTable) {
        if !self.spikes.table.is(table) {
            self.count_transfer(table.words());
            self.spikes.table = table.clone();
        }
    }

    pub fn listeners(&self) -> &ListenerTable {
        &self.spikes.table
    }

    pub fn register(&self, pe: u32, number: u8) -> u16 {
        self.array.get(pe, Row::register(number))
    }

    pub fn shadow(&self, pe: u32, number: u8) -> u16 {
        self.array.get(pe, Row::shadow(number))
    }

    pub fn sequencer(&self, number: u8) -> u32 {
        self.sequencer[number]
    }

    /// Runs a program from its first instruction.
    pub fn launch(&mut self, executable: &Executable) -> Result<(), Fault> {
        self.start(executable)?;
        self.finish(executable)
    }

    /// Begins a launch, and stops before its first instruction.
    pub fn start(&mut self, executable: &Executable) -> Result<(), Fault> {
        self.begin(executable)?;
        self.counters.link_cycles += u64::from(self.chip.launch_cycles);
        Ok(())
    }

    pub(crate) fn begin(&mut self, executable: &Executable) -> Result<(), Fault> {
        self.sequencer.start();
        if *executable.image().chip() != self.chip {
            return Err(self.stop(executable, 0, FaultKind::WrongChip.into()));
        }
        self.counters.launches += 1;
        self.array.switch_on();
        self.array.use_first(executable.image().pes());
        Ok(())
    }

    /// Runs the rest of the launch.
    pub fn finish(&mut self, executable: &Executable) -> Result<(), Fault> {
        self.run_past(executable, u64::MAX)
    }

    /// Lets a launch go on after a [`FaultKind::Raised`], with PE `pe` and all above it off until
    /// the next. Does nothing if the launch has ended in another way, or if no PE would be left.
    pub fn restart_below(&mut self, pe: u32) {
        if let Some(position) = self.sequencer.paused_at.take().filter(|_| pe > 0) {
            (self.sequencer.next, self.sequencer.resumed) = (position, true);
            self.counters.link_cycles += u64::from(self.chip.launch_cycles);
            self.array.switch_off_from(pe);
        }
    }

    /// Calls `run` again after each [`FaultKind::Raised`], since a lower PE may yet fault. Returns
    /// the last fault and, if it was raised, what `explain` made of its code and its PE.
    pub fn run_to_lowest_fault<T>(
        &mut self,
        mut run: impl FnMut(&mut Machine) -> Result<(), Fault>,
        explain: impl Fn(&Machine, u32, u32) -> T,
    ) -> Option<(Fault, Option<T>)> {
        let mut lowest = None;
        while let Err(fault) = run(self) {
            let (FaultKind::Raised { code }, Some(pe)) = (fault.kind, fault.pe) else {
                return Some((fault, None));
            };
            lowest = Some((fault, Some(explain(self, code, pe))));
            self.restart_below(pe);
        }
        lowest
    }

    /// Runs until the launch ends, or an instruction takes the cycle count past `pause`.
    pub fn run_past(&mut self, executable: &Executable, pause: u64) -> Result<(), Fault> {
        // Wherever it stops, all that the fused steps left out has been overwritten by then.
        let exact_from = pause.min(self.cycle_limit).saturating_sub(HORIZON);
        while self.counters.cycles <= pause && self.position(executable).is_some() {
            let (steps, pause) = if self.counters.cycles < exact_from {
                (&executable.fused, exact_from)
            } else {
                (&executable.steps, pause)
            };
            dispatch!(self.level, simd => self.interpret(simd, steps, pause))
                .map_err(|(position, stop)| self.stop(executable, position, stop))?;
        }
        Ok(())
    }

    fn stop(&mut self, executable: &Executable, position: usize, Stop { kind, pe }: Stop) -> Fault {
        self.sequencer.next = HALTED as usize;
        if let FaultKind::Raised { .. } = kind {
            self.sequencer.paused_at = Some(position + 1);
        }
        let (file, line) = executable.image().source(position).unwrap_or_default();
        Fault { kind, cycle: self.counters.cycles, pe, position, file: file.to_owned(), line }
    }
}

/// A variable's words without its padding.
fn payload(shape: &Shape) -> u64 {
    shape.elements() * u64::from(shape.element.words())
}

/// The vector units that this host can simulate with, by name, from the best down.
pub fn host_levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let lesser = [
        best.as_avx2().map(|unit| ("avx2", Level::Avx2(unit))),
        best.as_sse4_2().map(|unit| ("sse4.2", Level::Sse4_2(unit))),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let lesser = [None];
    let ends = [("best", best), ("baseline", Level::baseline())].map(Some);
    [&ends[..1], &lesser, &ends[1..]].concat().into_iter().flatten().collect()
}
