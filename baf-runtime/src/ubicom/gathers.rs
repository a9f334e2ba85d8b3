//! The envelope's reads on a kernel's behalf. Each is done again only when what it depends on has
//! changed.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use jubi_compiler::{Compiled, Envelope, Gather, Route, Slice, Window};
use jubi_ir::{BufferId, Const};
use rustc_hash::FxHashMap;
use ubichip_sim::{Board, ListenerTable};

use super::residency::{FrameId, Residency, Version};
use crate::array::Array;

/// A launch in the compiled kernel's terms.
pub struct Arguments<'a> {
    /// One for each buffer.
    pub arrays: Vec<&'a Array>,
    /// A list for each chip.
    pub uniforms: Vec<Vec<Const>>,
}

/// What one compiled kernel's gathers came to at its last launch.
#[derive(Default)]
pub struct Gathers {
    found: Vec<Found>,
    /// A table for each chip.
    listeners: Option<Vec<ListenerTable>>,
}

#[derive(Default)]
struct Found {
    /// The tables and uniforms from which `positions` were worked out.
    inputs: Option<(Vec<Version>, Vec<Const>)>,
    /// A list for each chip.
    positions: Vec<Vec<Option<u32>>>,
    /// The source that was sent to the SRAM, and the frame that it went into.
    sent: Option<[Version; 2]>,
}

/// An array's elements on the host, and which of them a buffer stands for.
struct Contents {
    elements: Vec<i64>,
    length: usize,
    window: Option<Window>,
}

impl Gathers {
    pub fn refresh(
        &mut self,
        board: &mut Board,
        residency: &mut Residency,
        frame: FrameId,
        compiled: &Compiled,
        arguments: &Arguments,
        addresses: &[u32],
    ) {
        let envelope = &compiled.envelope;
        self.found.resize_with(envelope.gathers.len(), Found::default);
        let mut has_spikes = false;
        for (Gather { slice, route }, found) in envelope.gathers.iter().zip(&mut self.found) {
            let has_moved = found.locate(board, residency, slice, arguments, envelope);
            let Route::Link(table) = *route else {
                has_spikes = true;
                self.listeners.take_if(|_| has_moved);
                continue;
            };
            let source = arguments.array(slice.source()).id();
            let sent = Some([residency.version(source), residency.frame_version(frame)]);
            if std::mem::replace(&mut found.sent, sent) != sent || has_moved {
                let source = Contents::of(board, residency, arguments, envelope, slice.source());
                for (chip, machine) in board.chips_mut().iter_mut().enumerate() {
                    let source = source.on(chip);
                    let elements = Gather::elements(&found.positions[chip], &source);
                    machine.write(addresses[table], &compiled.variables[table].shape, elements);
                }
            }
        }
        if has_spikes {
            let tables = self.listeners.get_or_insert_with(|| {
                let on = |chip: usize| {
                    envelope.listeners(self.found.iter().map(|found| &found.positions[chip]))
                };
                residency.listener_tables(board, (0..board.chips().len()).map(on))
            });
            board
                .chips_mut()
                .iter_mut()
                .zip(tables)
                .for_each(|(chip, table)| chip.load_listeners(table));
        }
    }
}

impl<'a> Arguments<'a> {
    fn array(&self, buffer: BufferId) -> &'a Array {
        self.arrays[buffer.index()]
    }
}

impl Found {
    /// Brings the positions up to date, and returns whether they are others than before.
    fn locate(
        &mut self,
        board: &mut Board,
        residency: &mut Residency,
        slice: &Slice,
        arguments: &Arguments,
        envelope: &Envelope,
    ) -> bool {
        let versions = slice.tables().map(|table| residency.version(arguments.array(table).id()));
        let uniforms = arguments.uniforms.iter().flat_map(|all| slice.uniforms().map(|at| all[at]));
        let inputs = Some((versions.collect(), uniforms.collect()));
        if self.inputs == inputs {
            return false;
        }
        let read = |table| (table, Contents::of(board, residency, arguments, envelope, table));
        let tables: Vec<_> = slice.tables().map(read).collect();
        let positions = arguments.uniforms.iter().enumerate().map(|(chip, uniforms)| {
            let tables: FxHashMap<_, _> =
                tables.iter().map(|(id, table)| (*id, table.on(chip))).collect();
            slice.positions(envelope.iterations, uniforms, |table| &tables[&table])
        });
        self.inputs = inputs;
        std::mem::replace(&mut self.positions, positions.collect()) != self.positions
    }
}

impl Contents {
    fn of(
        board: &mut Board,
        residency: &mut Residency,
        arguments: &Arguments,
        envelope: &Envelope,
        buffer: BufferId,
    ) -> Contents {
        let (array, window) = (arguments.array(buffer), envelope.sharing.holdings[buffer].window);
        residency.fetch(board, array.id());
        Contents { elements: array.read(), length: array.extents()[0] as usize, window }
    }

    /// The buffer's elements on one chip, up to the array's last.
    fn on(&self, chip: usize) -> Cow<'_, [i64]> {
        let Some(window) = self.window else { return Cow::from(&self.elements) };
        let (rows, offset) = window.on(chip, self.length);
        let columns = self.elements.len() / self.length.max(1);
        let held = &self.elements[rows.start * columns..rows.end * columns];
        if offset == 0 { held.into() } else { [&vec![0; offset * columns], held].concat().into() }
    }
}
