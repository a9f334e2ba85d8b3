//! All that a paused run is: its record, its objects, the roots that reach them, and its parked agents.

use std::io::{self, Write};

use jubi_ir::host::{ClassId, FuncId, StaticId, TextId};
use jubi_ir::{Span, Storage};
use jubi_native::host::{Machine, Object};

use super::Code;
use super::graph::{Arrived, Graph};
use super::outputs::Outputs;
use super::vet::Holder;
use super::wire::{Checked, Reader, Wire, record, require};
use crate::run::Failure;
use crate::vm::Vm;

pub(crate) const MAX_UBIDULES: usize = 1 << 20;

/// What is neither an object nor a static.
struct Record {
    has_failed: bool,
    identities: u32,
    places: Vec<Vec<(FuncId, Span)>>,
    outputs: Outputs,
}

record! {
    Record { has_failed, identities, places, outputs }
}

impl<'a> Vm<'a> {
    /// Everything that the run can still reach, given the frames of its paused call.
    pub(super) fn graph(&self, frames: Option<Object>) -> Graph<'a> {
        let mut roots = Vec::from_iter(frames.into_iter().chain(self.literals().map(|it| it.1)));
        self.machine.visit_statics(&mut |object| roots.push(object));
        Graph::of(self.machine, roots)
    }

    pub(super) fn write_state(
        &self,
        code: &Code,
        (graph, frames): (&Graph, Option<Object>),
        outputs: Outputs,
        to: &mut dyn Write,
    ) -> io::Result<()> {
        let mut out = Vec::new();
        let own = |call: &&(FuncId, Span)| code.program.functions.is_valid(call.0);
        let places = self.places.calls.iter().map(|it| it.iter().filter(own).copied().collect());
        let (has_failed, identities) = (self.outcome.is_err(), self.heap.identities);
        Record { has_failed, identities, places: places.collect(), outputs }.put(&mut out);
        to.write_all(&out)?;
        graph.write(to)?;

        out.clear();
        graph.put_reference(frames, &mut out);
        self.literals().count().put(&mut out);
        for (text, string) in self.literals() {
            text.put(&mut out);
            graph.put_reference(Some(string), &mut out);
        }
        let ubidules = self.machine.ubidules();
        ubidules.put(&mut out);
        for_each_bank(self.machine, code, ubidules, |statics, classes| {
            classes.iter().for_each(|&class| self.machine.begun(class).get().put(&mut out));
            for &id in statics {
                let at = self.machine.static_address(id);
                // SAFETY: the static holds one such value.
                unsafe { graph.put_cells(storage(code, id), at, 1, &mut out) };
            }
            Ok::<(), io::Error>(())
        })?;
        to.write_all(&out)?;
        self.shelf.write(to)
    }

    /// Returns the frames to go on with, or `None` if the run had not begun. It writes no result file.
    pub(super) fn read_state(
        &mut self,
        code: &Code,
        bytes: &[u8],
    ) -> Checked<(Option<Object>, Outputs)> {
        let (machine, mut from) = (self.machine, code.reader(bytes));
        let Record { has_failed, identities, places, outputs } = from.take()?;
        self.outcome = if has_failed { Err(Failure::Uncaught) } else { Ok(()) };
        (self.heap.identities, self.places.calls) = (identities, places);
        let graph = Arrived::read(&mut from, machine, &code.typing, &mut self.heap, &[])?;

        let frames = graph.frames(&mut from)?;
        let strings = code.program.strings.class;
        for _ in 0..from.length()? {
            let text: TextId = from.take()?;
            let string = graph.reference(&mut from, Holder::Element(strings))?;
            let string = string.filter(|it| it.class() == strings);
            self.set_literal(text, string.ok_or("a literal is not a string")?);
        }
        let (running, count): (usize, usize) = from.take()?;
        require(running < count.max(1) && count <= MAX_UBIDULES, "it has no such Ubidule")?;
        for_each_bank(machine, code, (running, count), |statics, classes| {
            classes
                .iter()
                .try_for_each(|&it| from.take().map(|begun| machine.begun(it).set(begun)))?;
            statics.iter().try_for_each(|&id| {
                let (cell, at) =
                    ((storage(code, id), Holder::Static(id)), machine.static_address(id));
                // SAFETY: the static holds one such value.
                unsafe { graph.take_cells(&mut from, cell, at, 1) }
            })
        })?;
        self.launcher.accelerators.select(running);
        if self.packer.is_some() {
            self.shelf.read(&mut from)?;
        }
        from.finish().map(|()| (frames, outputs))
    }

    fn literals(&self) -> impl Iterator<Item = (TextId, Object)> {
        self.texts.iter().filter_map(|(text, string)| Some((text, (*string)?)))
    }
}

/// Visits each Ubidule's own statics and classes while they are in place, and then all of them.
fn for_each_bank<E>(
    machine: &Machine,
    code: &Code,
    (running, count): (usize, usize),
    mut visit: impl FnMut(&[StaticId], &[ClassId]) -> Result<(), E>,
) -> Result<(), E> {
    let (program, own) = (&code.program, &code.program.per_ubidule);
    let (statics, classes) =
        (Vec::from_iter(own.statics.clone()), Vec::from_iter(own.classes.clone()));
    for ubidule in (0..count).filter(|&ubidule| ubidule != running) {
        machine.switch_statics(ubidule);
        visit(&statics, &classes)?;
    }
    if count > 0 {
        machine.switch_statics(running);
    }
    let statics = program.statics.iter().filter(|(_, it)| !it.fixed).map(|(id, _)| id);
    let classes =
        program.classes.iter().filter(|(_, it)| it.initialiser.is_some()).map(|(id, _)| id);
    visit(&Vec::from_iter(statics), &Vec::from_iter(classes))
}

fn storage(code: &Code, id: StaticId) -> Storage {
    code.program.statics[id].field.storage
}
