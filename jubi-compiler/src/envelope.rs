//! What the host must do around a launch: where the kernel's data goes, what is gathered for it,
//! and what a fault means.

use cranelift_entity::{EntityRef, PrimaryMap};
use jubi_ir::{BufferId, Fault, FaultKind, Packing, Span, TotalId, Usage};
use ubi_asm::Listener;

use crate::Leeway;
use crate::code::Seq;
use crate::share::Sharing;
use crate::survey::Slice;

/// A position in a program's list of variables.
pub type VariableId = usize;

#[derive(Clone, Debug, Default)]
pub struct Envelope {
    pub sharing: Sharing,
    /// The most iterations of a launch, on one chip.
    pub iterations: u32,
    /// The most iterations of a pass.
    pub pes: u32,
    /// Buffer `n` is variable `n`. This is what the chip itself does to it, which may be nothing.
    pub buffers: PrimaryMap<BufferId, Usage>,
    /// The buffers whose every element a launch writes and none reads, so they need not be sent.
    pub overwritten: Vec<BufferId>,
    /// The variable of each uniform that the chip reads.
    pub uniforms: Vec<Option<VariableId>>,
    /// A launch combines its iterations' values into what each of these holds.
    pub totals: PrimaryMap<TotalId, VariableId>,
    /// By the buffers of the kernel as it was given.
    pub packing: Packing,
    /// What the code relies on, of the leeway that it was given.
    pub taken: Leeway,
    pub gathers: Vec<Gather>,
    /// By the code with which the chip stops.
    pub(crate) sites: Vec<Site>,
}

/// Reads of other iterations' elements, at indices that are known before the launch.
#[derive(Clone, Debug)]
pub struct Gather {
    pub slice: Slice,
    pub route: Route,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The envelope fills this table with a row of elements for each iteration.
    Link(VariableId),
    /// The chip sends an event for each true element, and the envelope says who listens.
    Spikes { first_event: u32, first_row: u32 },
}

/// Somewhere that a stopped chip holds a word, for the PE that stopped it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(u8),
    Shadow(u8),
    /// The PE's word in a row that starts this far into a variable.
    Row(VariableId, u32),
    SequencerLow(u8),
    SequencerHigh(u8),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Evidence {
    Const(u16),
    At(Location),
}

#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub span: Span,
    pub failure: Failure,
    pub evidence: Vec<Evidence>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Failure {
    /// The evidence is the index's words, then as many of the extent's.
    OutOfBounds {
        signed: bool,
    },
    DivisionByZero,
    Null,
}

impl Gather {
    /// The table to send over the link, given [`Slice::positions`] and the source's elements.
    pub fn elements(positions: &[Option<u32>], source: &[i64]) -> impl Iterator<Item = i64> {
        let element = |position: &Option<u32>| source.get((*position)? as usize).copied();
        positions.iter().map(move |position| element(position).unwrap_or(0))
    }
}

impl Envelope {
    /// Whether a launch needs the variable in the SRAM. Only the envelope reads some buffers.
    pub fn uses(&self, variable: VariableId) -> bool {
        let usage = self.buffers.get(BufferId::new(variable));
        usage.is_none_or(|usage| usage.loads || usage.writes())
    }

    /// The spike bus's table, given each gather's [`Slice::positions`].
    pub fn listeners<'p>(
        &self,
        positions: impl IntoIterator<Item = &'p Vec<Option<u32>>>,
    ) -> Vec<Listener> {
        let mut listeners = Vec::new();
        for (Gather { slice, route }, positions) in self.gathers.iter().zip(positions) {
            let Route::Spikes { first_event, first_row } = *route else { continue };
            let columns = slice.columns() as u32;
            listeners.extend((0..).zip(positions).filter_map(|(point, &position)| {
                let (iteration, column) = (point / columns, point % columns);
                let row = first_row + iteration / self.pes * columns + column;
                let source = self.sharing.event(slice.source(), first_event, position?);
                Some(Listener { source, pe: iteration % self.pes, row })
            }));
        }
        listeners
    }

    /// The fault for which `pe` has just stopped the chip with `code`. A lower PE may yet fault
    /// too, so the launch is to be resumed without this one, and the last fault reported.
    pub fn fault(&self, code: u32, pe: u32, read: impl Fn(Location) -> u16) -> Fault {
        let Site { span, failure, evidence } = &self.sites[code as usize];
        let number = |words: &[Evidence], signed: bool| {
            let bits = words.iter().rev().fold(0, |bits, word| match *word {
                Evidence::Const(word) => bits << 16 | i32::from(word),
                Evidence::At(location) => bits << 16 | i32::from(read(location)),
            });
            if signed && words.len() == 1 { i32::from(bits as i16) } else { bits }
        };
        let kind = match *failure {
            Failure::OutOfBounds { signed } => {
                let (index, extent) = evidence.split_at(evidence.len() / 2);
                FaultKind::OutOfBounds {
                    index: number(index, signed),
                    extent: number(extent, false),
                }
            }
            Failure::DivisionByZero => FaultKind::DivisionByZero,
            Failure::Null => FaultKind::Null,
        };
        let base = [Location::SequencerLow(Seq::BASE.0), Location::SequencerHigh(Seq::BASE.0)];
        let passed = if self.has_passes() { number(&base.map(Evidence::At), false) } else { 0 };
        Fault { iteration: passed as u32 + pe, span: *span, kind }
    }

    pub(crate) fn has_passes(&self) -> bool {
        self.iterations > self.pes
    }
}
