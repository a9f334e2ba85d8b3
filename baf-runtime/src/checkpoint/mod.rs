//! Checkpoints: a run pauses, is written to a file, and can go on from there in another process.

mod code;
pub(crate) mod commons;
mod file;
mod graph;
mod outputs;
pub(crate) mod parcel;
mod shelf;
mod state;
mod vet;
mod wire;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use code::Code;
pub use file::{Checkpoint, CheckpointFile};
use jubi_native::host::{Access, Object, Pauses, Stop};
pub(crate) use outputs::Ledger;
use outputs::{Outputs, cut_back, settled_length};
pub(crate) use shelf::Shelf;
pub(crate) use state::MAX_UBIDULES;
pub(crate) use vet::Typing;

use crate::run::{Devices, Failure, Options, Report, run_with};
use crate::vm::Vm;

/// Given each checkpoint. It breaks to end the run, with the run's failure.
pub type Keeper<'a> = dyn FnMut(&mut State) -> ControlFlow<Failure> + Send + 'a;

/// A run that takes checkpoints: one as it starts afresh, and one whenever that is due.
pub struct Kept<'a> {
    pub code: &'a Code,
    /// A [`Checkpoint`]'s state, to go on from.
    pub state: Option<Vec<u8>>,
    /// Any thread, or a signal's handler, may set it.
    pub due: Arc<AtomicBool>,
    pub keeper: &'a mut Keeper<'a>,
}

/// A paused run, for [`CheckpointFile::replace`].
pub struct State<'a> {
    code: &'a Code,
    write: &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>,
}

impl Kept<'_> {
    pub fn run(self, options: &Options, devices: Devices<'_>) -> Report {
        let Code { program, sources, typing, .. } = self.code;
        let typing = parcel::packs_agents(program).then_some(typing);
        run_with((program, typing), sources, options, devices, Some(self))
    }

    pub(crate) fn pauses(&self) -> Pauses<'_> {
        Pauses { points: &self.code.safe_points, due: self.due.clone() }
    }
}

impl Vm<'_> {
    /// Returns the frames of the paused call, if the run has begun before.
    pub(crate) fn begin(&mut self, kept: &mut Kept) -> Result<Option<Object>, Stop> {
        let Some(state) = kept.state.take() else {
            let found = self.options.own_out().map(Outputs::found_in).transpose();
            let found = found.map_err(|error| self.cannot("use the output folder", error))?;
            self.ledger = Some(Ledger::new(found.unwrap_or_default()));
            return self.keep(kept, None).map(|()| None);
        };
        let read = self.read_state(kept.code, &state);
        let (frames, outputs) = read.map_err(|fault| self.halt(Failure::Damaged(fault)))?;
        self.reopen_trace(outputs.trace_length).map_err(|it| self.cannot("write the trace", it))?;
        self.options.out.iter().for_each(|folder| outputs.adopt(folder, &self.options.touched));
        self.ledger = Some(Ledger::new(outputs));
        Ok(frames)
    }

    /// All that the program has printed and written goes out first.
    pub(crate) fn keep(&mut self, kept: &mut Kept, frames: Option<Object>) -> Result<(), Stop> {
        self.wait()?;
        self.flush_trace()?;
        self.console.flush().map_err(|error| self.output_failed(error))?;
        let ledger = self.ledger.as_mut().expect("the run has begun");
        self.options.own_out().iter().for_each(|folder| ledger.settle(folder));
        ledger.outputs.trace_length =
            self.trace.as_ref().map_or(0, |it| settled_length(it.get_ref()));
        let outputs = ledger.outputs.clone();

        let graph = self.graph(frames);
        graph.arrays().try_for_each(|array| self.claim(array, Access::Read))?;
        let (code, paused) = (kept.code, (&graph, frames));
        let write = &mut |to: &mut dyn Write| self.write_state(code, paused, outputs.clone(), to);
        match (kept.keeper)(&mut State { code, write }) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(failure) => Err(self.halt(failure)),
        }
    }

    /// A file may be short only because the killed run had replaced it, which this one will too.
    /// So that is known only at the end.
    pub(crate) fn report_incomplete_files(&self) {
        for name in self.ledger.iter().flat_map(|ledger| &ledger.outputs.incomplete) {
            self.warn_incomplete(&format!("`{name}`"));
        }
    }

    fn warn_incomplete(&self, file: &str) {
        let text =
            format!("warning: {file} lacks some of what was written before the checkpoint\n");
        _ = self.console.print_error(&Vec::from_iter(text.encode_utf16()));
    }

    fn reopen_trace(&mut self, length: u64) -> io::Result<()> {
        let Some(path) = self.options.own_trace() else { return Ok(()) };
        if !cut_back(path, length)? {
            self.warn_incomplete("the trace");
        }
        self.trace = Some(BufWriter::new(File::options().create(true).append(true).open(path)?));
        Ok(())
    }

    fn cannot(&mut self, deed: &str, error: io::Error) -> Stop {
        self.halt(Failure::Io(format!("cannot {deed}: {error}")))
    }
}
