//! Writes the objects that some roots reach, and reads them into another run of the same program.
//!
//! | Part | Holds |
//! | --- | --- |
//! | kinds | each [`Kind`] of object that follows |
//! | heads | each object's kind, identity and extents |
//! | contents | each object's fields in the order declared, or its elements row by row |
//!
//! A primitive is its little-endian bytes, and a reference is its object's place from 1, or 0.
//! Nothing depends on how this release lays out objects, tables or frames.

mod read;
mod write;

use std::ops::Range;

use jubi_ir::host::{ClassId, FieldId, FuncId, Program};
use jubi_native::host::{Point, Variable};
use jubi_native::table;
pub(crate) use read::Arrived;
pub(crate) use write::Graph;

use super::wire::{Checked, Reader, Wire, variants};

#[cfg(target_endian = "big")]
compile_error!("primitives are copied as they lie in memory");

enum Kind {
    Class(ClassId),
    /// Its contents are these variables, and then the frame of the call.
    Frame {
        function: FuncId,
        point: Point,
        saved: Vec<Variable>,
    },
    /// The end of a chain of frames.
    Innermost,
    /// The next of the objects that the reader is given. It has no contents.
    Outside,
}

variants! {
    Kind { 0 => Class(class), 1 => Frame { function, point, saved }, 2 => Innermost, 3 => Outside }
}

/// Inherited ones first.
fn fields_of(program: &Program, class: ClassId) -> Vec<FieldId> {
    let lineage: Vec<_> =
        std::iter::successors(Some(class), |&class| program.classes[class].parent).collect();
    lineage.iter().rev().flat_map(|&class| &program.classes[class].fields).copied().collect()
}

/// Where an array's elements lie, row by row, in runs of at most `longest`.
fn runs(extents: &[u32], longest: usize) -> Box<dyn Iterator<Item = Range<usize>>> {
    let rows = extents[0] as usize;
    if extents.len() == 1 {
        return Box::new((0..rows).step_by(longest).map(move |at| at..rows.min(at + longest)));
    }
    let row_length = element_count(&extents[1..]);
    let row = move |row| (0..row_length).map(move |at| table::position(rows, row_length, row, at));
    Box::new((0..rows).take_while(move |_| row_length > 0).flat_map(row).map(|at| at..at + 1))
}

fn element_count(extents: &[u32]) -> usize {
    extents.iter().fold(1, |count, &extent| count.saturating_mul(extent as usize))
}
