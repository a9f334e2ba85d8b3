//! Copies between a table, which lies in [tiles](jubi_native::table), and rows that lie plainly.

use std::array::from_fn;

use jubi_native::host::Access;
use jubi_native::table::{self, TILE_ROWS};

use crate::array::Array;

/// Squares of this side are turned over in registers.
const SQUARE: usize = 4;
/// So many columns of a tile stay in the first cache while its rows are copied.
const STRIP: usize = 64;

/// Where a row is outside the table, and how many of its elements are to be copied.
#[derive(Clone, Copy, Default)]
pub(crate) struct PlainRow {
    pub start: *mut u8,
    pub length: usize,
}

/// Calls a generic function with the unsigned type of an array's element size.
macro_rules! by_size {
    ($array:expr, $($function:ident).+($($argument:expr),*)) => {
        match $array.element().bytes() {
            1 => $($function).+::<u8>($($argument),*),
            2 => $($function).+::<u16>($($argument),*),
            4 => $($function).+::<u32>($($argument),*),
            _ => $($function).+::<u64>($($argument),*),
        }
    };
}
pub(crate) use by_size;

/// Reading copies from the plain rows into the table, and writing copies back.
///
/// # Safety
/// Each plain row has that many elements of the table's type, outside it, and permits the access.
pub(crate) unsafe fn exchange(table: &Array, access: Access, row: impl Fn(usize) -> PlainRow) {
    let (rows, width) = table.shape();
    let height = 1 << table::tile_shift(rows);
    let mut plain = [PlainRow::default(); TILE_ROWS];
    for first in (0..rows).step_by(height) {
        let plain = &mut plain[..height.min(rows - first)];
        for (place, number) in plain.iter_mut().zip(first..) {
            *place = row(number);
            place.length = place.length.min(width);
        }
        let offset = table::position(rows, width, first, 0) * table.element().bytes();
        let tile = Tile { start: table.data().wrapping_add(offset), height, width, access };
        // SAFETY: the tile is the table's, and the caller answers for the rows.
        unsafe { by_size!(table, tile.exchange(plain)) }
    }
}

#[derive(Clone, Copy)]
struct Tile {
    start: *mut u8,
    height: usize,
    width: usize,
    access: Access,
}

impl Tile {
    /// # Safety
    /// As for [`exchange`], with elements of `T`, and with no more rows or columns than the tile has.
    unsafe fn exchange<T: Copy>(self, rows: &[PlainRow]) {
        for strip in (0..self.width).step_by(STRIP) {
            for (band, top) in rows.chunks(SQUARE).zip((0..).step_by(SQUARE)) {
                let tiled =
                    |column| self.start.cast::<T>().wrapping_add(column * self.height + top);
                let own = |row: &PlainRow, column| row.start.cast::<T>().wrapping_add(column);
                let end = |row: &PlainRow| row.length.min(strip + STRIP);
                let mut done = strip;
                if let Ok(band) = <[PlainRow; SQUARE]>::try_from(band) {
                    let common = band.iter().map(end).fold(usize::MAX, usize::min);
                    while done + SQUARE <= common {
                        let sides = (band.map(|row| own(&row, done)), from_fn(|k| tiled(done + k)));
                        // SAFETY: all four rows, and so the tile, have these four columns.
                        unsafe { turn_over(directed(self.access, sides)) };
                        done += SQUARE;
                    }
                }
                for (k, row) in band.iter().enumerate() {
                    for column in done..end(row) {
                        let sides = (own(row, column), tiled(column).wrapping_add(k));
                        let (from, to) = directed(self.access, sides);
                        // SAFETY: the row and the tile have this column.
                        unsafe { to.write_unaligned(from.read_unaligned()) };
                    }
                }
            }
        }
    }
}

/// Where a copy is from and to, given the outer side and the inner.
pub(crate) fn directed<P>(access: Access, (outer, inner): (P, P)) -> (P, P) {
    match access {
        Access::Read => (outer, inner),
        Access::Write => (inner, outer),
    }
}

/// # Safety
/// Each pointer is to a side's worth of elements.
#[inline(always)]
unsafe fn turn_over<T: Copy>((from, to): ([*mut T; SQUARE], [*mut T; SQUARE])) {
    // SAFETY: as the caller promises.
    let square = from.map(|line| unsafe { line.cast::<[T; SQUARE]>().read_unaligned() });
    for (k, line) in to.into_iter().enumerate() {
        // SAFETY: as above.
        unsafe { line.cast::<[T; SQUARE]>().write_unaligned(square.map(|line| line[k])) };
    }
}

#[cfg(test)]
mod tests {
    use jubi_ir::Scalar;

    use crate::array::OwnedArrays;

    #[test]
    fn packing_agrees_with_each_elements_position() {
        let scalars = [Scalar::Byte, Scalar::Short, Scalar::Int, Scalar::Long];
        let shapes = [[0, 3], [3, 0], [7, 9], [8, 4], [33, 1], [38, 131]];
        for (scalar, shape) in scalars.into_iter().flat_map(|it| shapes.map(|shape| (it, shape))) {
            let table = &OwnedArrays::new([(scalar, shape.to_vec())])[0];
            let values: Vec<i64> = (0..shape[0] * shape[1]).map(|k| i64::from(k % 127)).collect();
            let bytes =
                values.iter().flat_map(|it| it.to_le_bytes().into_iter().take(scalar.bytes()));
            let bytes: Vec<u8> = bytes.collect();
            table.unpack(&bytes);
            assert_eq!(table.read(), values, "{scalar:?} {shape:?}");
            // SAFETY: nothing writes the table.
            assert_eq!(unsafe { table.packed() }, bytes, "{scalar:?} {shape:?}");
        }
    }
}
