//! A compiled kernel, and the assembly program that it prints as.

use cranelift_entity::EntityRef;
use jubi_ir::{Data, Diagnostic, Kernel, Sources, Span};
use ubi_asm::{Item, Program, Role, Variable};

use crate::envelope::{Envelope, Gather, Route, VariableId};
use crate::layout::Layout;

/// A variable of zeros is written out, as in the paper, up to this many words.
const SPELLED_ZEROS: usize = 8;

#[derive(Clone, Debug)]
pub struct Compiled {
    pub envelope: Envelope,
    /// With no initial data.
    pub variables: Vec<Variable>,
    /// About what costs the chip a great deal.
    pub warnings: Vec<Diagnostic>,
    source_names: Vec<(VariableId, String)>,
    code: Vec<(Item, Span)>,
}

impl Compiled {
    pub(crate) fn new(
        kernel: &Kernel,
        layout: Layout,
        code: Vec<(Item, Span)>,
        warnings: Vec<Diagnostic>,
    ) -> Compiled {
        let Layout { variables, envelope, .. } = layout;
        let buffers = kernel.buffers.iter().map(|(id, buffer)| (Some(id.index()), &buffer.name));
        let totals =
            kernel.totals.iter().map(|(id, total)| (Some(envelope.totals[id]), &total.name));
        let uniforms = envelope.uniforms.iter().zip(&kernel.uniforms);
        let named = buffers.chain(totals).chain(uniforms.map(|(&id, uniform)| (id, &uniform.name)));
        let source_names = named.filter_map(|(id, name)| Some((id?, name.clone()))).collect();
        Compiled { envelope, variables, warnings, source_names, code }
    }

    /// Each variable that is not hidden, in order, with its name in the source.
    pub fn source_names(&self) -> impl Iterator<Item = (String, &str)> {
        self.source_names.iter().map(|(id, name)| (self.variables[*id].name.clone(), name.as_str()))
    }

    /// With `data`, the envelope's work is done in advance and the program runs by itself. With
    /// `lines`, it says which source line each instruction comes from.
    pub fn assembly(&self, data: Option<&Data>, lines: Option<&Sources>) -> Program {
        let spread = self.variables.iter().filter(|variable| variable.role == Role::PerPe);
        let implied = spread.map(|variable| variable.shape.extents[0]).max();
        let mut program = Program {
            pes: Some(self.envelope.pes).filter(|&pes| Some(pes) != implied),
            variables: self.variables.clone(),
            listeners: Vec::new(),
            code: self.items(lines),
        };
        if let Some(data) = data {
            self.fill(&mut program, data);
        }
        program
    }

    /// Where each instruction comes from.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        let instructions =
            self.code.iter().filter(|(item, _)| matches!(item, Item::Instruction(_)));
        instructions.map(|&(_, span)| span)
    }

    fn items(&self, lines: Option<&Sources>) -> Vec<Item> {
        let mut items = Vec::with_capacity(self.code.len());
        let mut current = None;
        for (item, span) in &self.code {
            if let (Some(sources), Item::Instruction(_)) = (lines, item) {
                let (file, line) = span.locate(sources);
                if current.replace((file, line)) != Some((file, line)) {
                    items.push(Item::Line { file: file.into(), line });
                }
            }
            items.push(item.clone());
        }
        items
    }

    fn fill(&self, program: &mut Program, data: &Data) {
        let envelope = &self.envelope;
        let mut fill = |id: VariableId, values: &mut dyn Iterator<Item = i64>| {
            let filled = self.variables[id].clone().with_values(values);
            if filled.data.len() <= SPELLED_ZEROS || filled.data.iter().any(|&word| word != 0) {
                program.variables[id] = filled;
            }
        };
        for (buffer, values) in &data.buffers {
            fill(buffer.index(), &mut values.iter().copied());
        }
        let totals = envelope.totals.values().map(|&id| Some(id)).zip(data.totals.values());
        for (id, value) in totals.chain(envelope.uniforms.iter().copied().zip(&data.uniforms)) {
            id.into_iter().for_each(|id| fill(id, &mut [value.bits()].into_iter()));
        }
        let positions = envelope.gathers.iter().map(|Gather { slice, .. }| {
            slice.positions(envelope.iterations, &data.uniforms, |table| &data.buffers[table])
        });
        let positions: Vec<_> = positions.collect();
        for (Gather { slice, route }, positions) in envelope.gathers.iter().zip(&positions) {
            if let Route::Link(id) = *route {
                fill(id, &mut Gather::elements(positions, &data.buffers[slice.source()]));
            }
        }
        program.listeners = envelope.listeners(&positions);
        program.listeners.sort();
    }
}
