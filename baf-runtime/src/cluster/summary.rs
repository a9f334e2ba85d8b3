//! Bounds on what some rows of an array hold, for a footprint that depends on them.

use fearless_simd::{Level, dispatch};
use jubi_ir::footprint::{Set, key, middle};
use jubi_ir::{Const, Range, Scalar, Type, table};

use crate::array::Array;

const BLOCK: usize = 1024;
const MOST_PIECES: usize = 8;

/// The rows are within the array, and this node holds them. No column means all of them.
pub(super) fn summarise(array: &Array, rows: &Set, column: Option<usize>) -> Set {
    dispatch!(Level::new(), _ => match array.element() {
        Scalar::Boolean | Scalar::Byte => scan(array, rows, column, |it: i8| it.into()),
        Scalar::Short => scan(array, rows, column, |it: i16| it.into()),
        Scalar::Char => scan(array, rows, column, |it: u16| it.into()),
        Scalar::Int => scan(array, rows, column, |it: i32| it.into()),
        Scalar::Long => scan(array, rows, column, |it: i64| it),
        Scalar::Float => scan(array, rows, column, |bits| key(Const::F32(bits))),
        Scalar::Double => scan(array, rows, column, |bits| key(Const::F64(bits))),
    })
}

/// `T` is an integer of the elements' size.
#[inline(always)]
fn scan<T: Copy>(array: &Array, rows: &Set, column: Option<usize>, key: impl Fn(T) -> i64) -> Set {
    // SAFETY: no kernel is running, and any bits are a `T`.
    let (_, elements, _) = unsafe { array.bytes().align_to::<T>() };
    let (length, row_length) = array.shape();
    let is_table = array.extents().len() > 1;
    let run = if is_table { 1 << table::tile_shift(length) } else { BLOCK };
    let columns = column.map_or(0..row_length, |it| it.min(row_length)..(it + 1).min(row_length));
    let (ty, mut found, mut keys) = (array.element().value_type(), Set::default(), Vec::new());
    for span in rows.spans() {
        let mut row = span.start;
        while row < span.end {
            let end = (row + 1).next_multiple_of(run).min(span.end);
            for column in columns.clone() {
                let start = table::position(length, row_length, row, column);
                let (values, kept) = (&elements[start..start + end - row], keys.len());
                keys.resize(kept + values.len(), 0);
                keys[kept..].iter_mut().zip(values).for_each(|(to, &value)| *to = key(value));
                if keys.len() >= BLOCK {
                    absorb(&mut found, &mut keys, ty);
                }
            }
            row = end;
        }
        absorb(&mut found, &mut keys, ty);
    }
    found
}

/// Looks for a gap in the middle of a block, as agents on both sides of a torus's seam leave.
#[inline(always)]
fn absorb(found: &mut Set, keys: &mut Vec<i64>, ty: Type) {
    let (mut min, mut max) = (i64::MAX, i64::MIN);
    for &key in &*keys {
        (min, max) = (min.min(key), max.max(key));
    }
    if min <= max && !found.covers(Range { min, max }) {
        let (middle, mut below, mut above) = (middle(ty, Range { min, max }), min, max);
        for &key in &*keys {
            below = below.max(if key <= middle { key } else { i64::MIN });
            above = above.min(if key > middle { key } else { i64::MAX });
        }
        let halves = [Range { min, max: below }, Range { min: above, max }];
        let all: Set = found.pieces().iter().copied().chain(halves).collect();
        *found = all.coarsened(MOST_PIECES);
    }
    keys.clear();
}
