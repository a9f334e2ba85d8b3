//! The buffers, uniforms and totals of a kernel that is being specialised.
//!
//! At first a scalar field is a buffer with no extents, so that the independence check treats it
//! like any other element. It ends as a uniform if it is only read, and as a total otherwise.

use std::collections::BTreeSet;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{Binding, Cell, Input, Origin};
use crate::{
    Buffer, BufferId, Builder, Diagnostic, Kernel, KernelOp, Operand, Scalar, StmtKind, Total,
    Type, Uniform, Usage,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Cell(Cell),
    Buffer(Origin),
}

#[derive(Clone, Default)]
pub(super) struct Resources {
    pub binding: Binding,
    pub uniforms: Vec<Uniform>,
    pub buffers: PrimaryMap<BufferId, Buffer>,
    /// The buffers that are [`crate::host::Role::Columns`].
    pub columns: EntitySet<BufferId>,
    sources: PrimaryMap<BufferId, Source>,
    aliases: BTreeSet<(String, String)>,
}

impl Resources {
    /// The `int` uniform for a count or an extent.
    pub fn size(&mut self, code: &mut Builder<KernelOp>, input: Input, name: String) -> Operand {
        let known = self.binding.uniforms.iter().position(|other| *other == input);
        let position = known.unwrap_or_else(|| {
            self.uniforms.push(Uniform { name, scalar: Scalar::Int, value: code.param(Type::I32) });
            self.binding.uniforms.push(input);
            self.uniforms.len() - 1
        });
        self.uniforms[position].value.into()
    }

    pub fn buffer(&mut self, source: Source, buffer: Buffer) -> BufferId {
        let known = self.sources.iter().find(|(_, other)| **other == source).map(|(id, _)| id);
        let Some(known) = known else {
            self.sources.push(source);
            return self.buffers.push(buffer);
        };
        if self.buffers[known].name != buffer.name {
            self.aliases.insert((self.buffers[known].name.clone(), buffer.name));
        }
        known
    }

    pub fn vouched(&self) -> Vec<BufferId> {
        let is_vouched = |source: &Source| matches!(source, Source::Buffer(origin) if self.binding.is_vouched(origin));
        self.sources.iter().filter(|(_, source)| is_vouched(source)).map(|(id, _)| id).collect()
    }

    /// Says which names stand for one array, as the likely cause of a race that the source hides.
    pub fn note_aliases(&self, race: Diagnostic) -> Diagnostic {
        let notes = self.aliases.iter().map(|(first, second)| {
            format!("note: at this launch `{first}` and `{second}` are the same array")
        });
        race.with_notes_iter(notes)
    }

    pub fn turn_unwritten_cells_into_uniforms(&mut self, kernel: &mut Kernel) {
        let mut uniforms: SecondaryMap<BufferId, Option<Operand>> = SecondaryMap::new();
        for (id, usage) in kernel.usage() {
            if let (Source::Cell(cell), false) = (&self.sources[id], usage.stores) {
                let Buffer { name, element: scalar, .. } = kernel.buffers[id].clone();
                let value = kernel.body.types.push(scalar.value_type());
                kernel.body.params.push(value);
                kernel.uniforms.push(Uniform { name, scalar, value });
                self.binding.uniforms.push(Input::Cell(*cell));
                uniforms[id] = Some(value.into());
            }
        }
        let mut replacements = FxHashMap::default();
        kernel.body.root.walk_blocks_mut(&mut |block| {
            block.stmts.retain(|stmt| {
                let StmtKind::Op(Some(result), KernelOp::Load(element)) = &stmt.kind else {
                    return true;
                };
                replacements.extend(uniforms[element.buffer].map(|uniform| (*result, uniform)));
                uniforms[element.buffer].is_none()
            });
        });
        kernel.body.root.substitute(&replacements);
    }

    /// Turns the cells that are updated into totals, and numbers the real buffers afresh.
    pub fn into_binding(self, kernel: &mut Kernel) -> Binding {
        let Resources { mut binding, sources, columns, .. } = self;
        let usage = kernel.usage();
        let (mut buffers, mut totals) = (SecondaryMap::new(), SecondaryMap::new());
        for (id, buffer) in std::mem::take(&mut kernel.buffers) {
            match (&sources[id], usage[id].updates) {
                _ if columns.contains(id) && usage[id] == Usage::default() => {}
                (Source::Buffer(origin), _) => {
                    binding.buffers.push(origin.clone());
                    buffers[id] = Some(kernel.buffers.push(buffer));
                }
                (Source::Cell(cell), Some(reduce)) => {
                    binding.totals.push(*cell);
                    totals[id] = Some(kernel.totals.push(Total {
                        name: buffer.name,
                        scalar: buffer.element,
                        reduce,
                    }));
                }
                (Source::Cell(_), None) => {}
            }
        }
        kernel.body.root.walk_blocks_mut(&mut |block| {
            for stmt in &mut block.stmts {
                let StmtKind::Op(_, op) = &mut stmt.kind else { continue };
                match op {
                    KernelOp::Update(element, _, value)
                        if let Some(total) = totals[element.buffer] =>
                    {
                        *op = KernelOp::Accumulate(total, *value);
                    }
                    KernelOp::Load(element)
                    | KernelOp::Store(element, _)
                    | KernelOp::Update(element, ..) => {
                        element.buffer = buffers[element.buffer].expect("cells are gone by now");
                    }
                    KernelOp::Accumulate(..) | KernelOp::Check(_) => {}
                }
            }
        });
        binding
    }
}
