//! Gives a word of the frame to each reference that must outlast a collection.
//!
//! Objects do not move, so a reference is stored there once, and is never read back.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_codegen::ir::{self, InstBuilder, StackSlotData, StackSlotKind, types::I64};
use cranelift_frontend::FunctionBuilder;
use jubi_ir::Type;
use jubi_ir::host::Function;
use rustc_hash::FxHashMap;

use super::Emitter;
use super::memory::Region;
use crate::host::liveness::{Liveness, Variable};
use crate::host::stack::{FrameMap, Point, Root};

const WORD: u32 = 8;

pub(super) struct Roots {
    offsets: FxHashMap<Variable, u32>,
    roots: Vec<Root>,
    area: Option<ir::StackSlot>,
}

impl Roots {
    pub fn of(function: &Function, code: &mut FunctionBuilder) -> Roots {
        let liveness = Liveness::of(&function.body, &|variable| match variable {
            Variable::Value(value) => function.body.types[value] == Type::Ref,
            Variable::Slot(slot) => function.slots[slot] == Type::Ref,
        });
        let mut lives: Vec<_> =
            liveness.ranges().filter(|(_, range)| liveness.has_safepoint(range)).collect();
        lives.sort_by_key(|(_, range)| range.start);

        let (mut offsets, mut roots) = (FxHashMap::default(), Vec::new());
        // Each word, with the statement from which it is free again.
        let mut words: BinaryHeap<Reverse<(u32, u32)>> = BinaryHeap::new();
        for (variable, statements) in lives {
            let is_free = words.peek().is_some_and(|Reverse((from, _))| *from <= statements.start);
            let reused = is_free.then(|| words.pop()).flatten().map(|Reverse((_, offset))| offset);
            let offset = reused.unwrap_or(words.len() as u32 * WORD);
            words.push(Reverse((statements.end, offset)));
            offsets.insert(variable, offset);
            roots.push(Root { statements, offset });
        }
        let size = words.len() as u32 * WORD;
        let area = StackSlotData::new(StackSlotKind::ExplicitSlot, size, WORD.ilog2() as u8);
        Roots { offsets, roots, area: (size > 0).then(|| code.create_sized_stack_slot(area)) }
    }

    pub fn into_map(self, points: Vec<Point>) -> FrameMap {
        FrameMap { points, roots: self.roots, area: self.area }
    }
}

impl Emitter<'_, '_> {
    /// Shows the collector a variable's new value, if it needs to see it.
    pub(super) fn root(&mut self, variable: Variable, value: ir::Value) {
        if let (Some(&offset), Some(area)) = (self.roots.offsets.get(&variable), self.roots.area) {
            let word = self.code.ins().stack_addr(I64, area, offset as i32);
            self.store(Region::Roots.at(word, 0), value);
        }
    }
}
