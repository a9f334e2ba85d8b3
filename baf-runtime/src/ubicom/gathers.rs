//! The envelope's reads on a kernel's behalf. Each is done again only when what it depends on has
//! changed.

use jubi_compiler::{Compiled, Gather, Route, Slice};
use jubi_ir::Const;
use rustc_hash::FxHashMap;
use ubichip_sim::{ListenerTable, Machine};

use super::array_of;
use super::residency::{FrameId, Residency, Version};
use crate::accelerator::Launch;

/// What one compiled kernel's gathers came to at its last launch.
#[derive(Default)]
pub struct Gathers {
    found: Vec<Found>,
    listeners: Option<ListenerTable>,
}

#[derive(Default)]
struct Found {
    /// The tables and uniforms from which `positions` were worked out.
    inputs: Option<(Vec<Version>, Vec<Const>)>,
    positions: Vec<Option<u32>>,
    /// The source that was sent to the SRAM, and the frame that it went into.
    sent: Option<[Version; 2]>,
}

impl Gathers {
    pub fn refresh(
        &mut self,
        machine: &mut Machine,
        residency: &mut Residency,
        frame: FrameId,
        compiled: &Compiled,
        launch: &Launch,
        addresses: &[u32],
    ) {
        let envelope = &compiled.envelope;
        self.found.resize_with(envelope.gathers.len(), Found::default);
        let mut has_spikes = false;
        for (Gather { slice, route }, found) in envelope.gathers.iter().zip(&mut self.found) {
            let has_moved = found.locate(machine, residency, slice, launch, envelope.iterations);
            let Route::Link(table) = *route else {
                has_spikes = true;
                self.listeners.take_if(|_| has_moved);
                continue;
            };
            let source = array_of(launch, slice.source()).id();
            let sent = Some([residency.version(source), residency.frame_version(frame)]);
            if std::mem::replace(&mut found.sent, sent) != sent || has_moved {
                let source = residency.read(machine, source);
                let elements = Gather::elements(&found.positions, &source);
                machine.write(addresses[table], &compiled.variables[table].shape, elements);
            }
        }
        if has_spikes {
            let table = self.listeners.get_or_insert_with(|| {
                let listeners = envelope.listeners(self.found.iter().map(|found| &found.positions));
                residency.listener_table(machine.chip(), listeners)
            });
            machine.load_listeners(table);
        }
    }
}

impl Found {
    /// Brings the positions up to date, and returns whether they are others than before.
    fn locate(
        &mut self,
        machine: &mut Machine,
        residency: &mut Residency,
        slice: &Slice,
        launch: &Launch,
        iterations: u32,
    ) -> bool {
        let id = |table| array_of(launch, table).id();
        let versions = slice.tables().map(|table| residency.version(id(table))).collect();
        let inputs = Some((versions, slice.uniforms().map(|at| launch.uniforms[at]).collect()));
        if self.inputs == inputs {
            return false;
        }
        let tables: FxHashMap<_, _> =
            slice.tables().map(|table| (table, residency.read(machine, id(table)))).collect();
        let positions = slice.positions(iterations, launch.uniforms, |table| &tables[&table]);
        self.inputs = inputs;
        std::mem::replace(&mut self.positions, positions) != self.positions
    }
}
