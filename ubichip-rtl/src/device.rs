//! A Verilated chip at work in a process of its own. `driver.cpp` is the other end.

use std::io::{BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use ubi_asm::{Chip, Instruction};
use ubichip_sim::{Executable, ListenerTable, Machine};

use crate::port::{self, Access};
use crate::{Capacity, Error, Model, Result, state};

/// The SRAM is searched for the host's changes in pieces of this many words.
const PIECE: usize = 512;

#[derive(Clone, Copy)]
enum Request {
    Write,
    Read,
    Step,
    Run,
    Reset,
    PeekLocal,
    PeekMarks,
}

/// A memory that the host's port does not show.
#[derive(Clone, Copy)]
pub(crate) enum Hidden {
    LocalMemory,
    Marks,
}

/// What one instruction did.
pub(crate) struct Step {
    /// Its cycles, unless it went on past the limit.
    pub cycles: Option<u32>,
    pub writes: Vec<Access>,
    pub state: Vec<u16>,
}

pub struct Device {
    process: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    pub(crate) chip: Chip,
    capacity: Capacity,
    /// What its memories are known to hold, so that a launch sends only what has changed.
    pub(crate) code: Vec<Instruction>,
    listeners: ListenerTable,
    sram: Vec<u16>,
}

impl Device {
    /// A chip that has just been switched on.
    pub fn new(model: &Model) -> Result<Device> {
        let Model { program, chip, capacity } = model.clone();
        let started = Command::new(&program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = started.map_err(Error::file(&program))?;
        let requests = process.stdin.take().expect("it is a pipe");
        let answers =
            BufReader::with_capacity(1 << 16, process.stdout.take().expect("it is a pipe"));
        let (code, listeners) = Default::default();
        let sram = vec![0; chip.sram_words() as usize];
        Ok(Device { process, requests, answers, chip, capacity, code, listeners, sram })
    }

    /// Gives it the program, and the machine's SRAM and listeners, through the host's port.
    /// Then starts the launch, and stops the clock.
    pub fn start(&mut self, executable: &Executable, machine: &Machine) -> Result<()> {
        let mut accesses = self.sram_changes(machine);
        let code = executable.code();
        if code != self.code {
            self.capacity.check_code(code.len())?;
            accesses.extend(port::code(&code));
            self.code = code;
        }
        if !machine.listeners().is(&self.listeners) {
            let (old, new) = (self.listeners.as_slice(), machine.listeners().as_slice());
            self.capacity.check_sources(new)?;
            accesses.extend(port::listeners(&self.chip, old, new));
            self.listeners = machine.listeners().clone();
        }
        self.write(accesses.into_iter().chain(port::start(executable.image().pes())))
    }

    fn sram_changes(&mut self, machine: &Machine) -> Vec<Access> {
        let mut changes = Vec::new();
        let pieces = self.sram.chunks_mut(PIECE).zip(machine.memory().chunks(PIECE));
        for (number, (old, new)) in pieces.enumerate().filter(|(_, (old, new))| old != new) {
            let changed = (0..PIECE).filter(|&at| old[at] != new[at]);
            changes.extend(changed.map(|at| port::sram(machine, (number * PIECE + at) as u32)));
            old.copy_from_slice(new);
        }
        changes
    }

    /// Lets the launch run freely for up to `limit` cycles, and waits for that.
    pub fn run(&mut self, limit: u32) -> Result<()> {
        self.send(Request::Run, [limit])?;
        self.receive(1, u32::from_ne_bytes).map(drop)
    }

    /// Whether the launch took as many cycles as the machine has run, and left the same variables.
    /// A free run's writes are not followed, so this is the last use of the device.
    pub fn has_results_of(mut self, executable: &Executable, machine: &Machine) -> Result<bool> {
        let variables = port::variables(executable).map(|address| port::sram(machine, address));
        let expected = Vec::from_iter(variables.chain(port::cycles(machine.counters().cycles)));
        Ok(self.first_misread(&expected)?.is_none())
    }

    pub(crate) fn write(&mut self, accesses: impl Iterator<Item = Access>) -> Result<()> {
        self.send(Request::Write, accesses.flat_map(|it| [it.address, it.word.into()]))
    }

    /// Reads through the host's port. Returns the first word that is not as expected, and what it is.
    pub(crate) fn first_misread(&mut self, expected: &[Access]) -> Result<Option<(Access, u16)>> {
        self.send(Request::Read, expected.iter().map(|access| access.address))?;
        let found = self.receive(expected.len(), u16::from_ne_bytes)?;
        Ok(expected.iter().copied().zip(found).find(|(expected, found)| expected.word != *found))
    }

    /// Ends a launch, and lets the last writes arrive.
    pub(crate) fn reset(&mut self) -> Result<()> {
        self.send(Request::Reset, [1])
    }

    /// Asks for an instruction for each limit on its cycles. [`Device::next_step`] must take them all.
    pub(crate) fn request_steps(&mut self, limits: impl Iterator<Item = u32>) -> Result<()> {
        self.send(Request::Step, limits)
    }

    pub(crate) fn next_step(&mut self) -> Result<Step> {
        let head = self.receive(2, u32::from_ne_bytes)?;
        let pairs = self.receive(2 * head[1] as usize, u32::from_ne_bytes)?;
        let writes = pairs.chunks(2).map(|pair| Access { address: pair[0], word: pair[1] as u16 });
        let writes = Vec::from_iter(writes);
        for Access { address, word } in &writes {
            self.sram.get_mut(*address as usize).into_iter().for_each(|known| *known = *word);
        }
        let state = self.receive(state::length(&self.chip), u16::from_ne_bytes)?;
        Ok(Step { cycles: Some(head[0]).filter(|&cycles| cycles > 0), writes, state })
    }

    /// The first rows of a memory, each with a word for every PE.
    pub(crate) fn peek(&mut self, memory: Hidden, rows: u32) -> Result<Vec<u16>> {
        let request = match memory {
            Hidden::LocalMemory => Request::PeekLocal,
            Hidden::Marks => Request::PeekMarks,
        };
        self.send(request, 0..rows)?;
        self.receive(rows as usize * self.chip.pes as usize, u16::from_ne_bytes)
    }

    fn send(&mut self, request: Request, arguments: impl IntoIterator<Item = u32>) -> Result<()> {
        let arguments = Vec::from_iter(arguments);
        let numbers = [request as u32, arguments.len() as u32].into_iter().chain(arguments);
        Ok(self.requests.write_all(&Vec::from_iter(numbers.flat_map(u32::to_ne_bytes)))?)
    }

    fn receive<T, const N: usize>(
        &mut self,
        count: usize,
        decode: impl Fn([u8; N]) -> T,
    ) -> Result<Vec<T>> {
        let mut bytes = vec![[0; N]; count];
        self.answers.read_exact(bytes.as_flattened_mut())?;
        Ok(bytes.into_iter().map(decode).collect())
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // It may have ended already, which is all that is wanted.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
