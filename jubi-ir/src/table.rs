//! How a table lies in memory: in tiles of consecutive rows, each tile stored column by column.
//!
//! The first index is the iteration, so `w[i][s]`, `w[i + 1][s]`, … sit side by side for a vector
//! load, and a loop over `s` still walks forward through memory.

/// How many rows make a tile.
pub const TILE_ROWS: usize = 32;
/// The fewest rows that are laid out in tiles.
pub const FEWEST_TILED_ROWS: usize = TILE_ROWS / 4;

/// The base-2 logarithm of the rows in a tile. A table with few rows is plain row by row, so
/// padding the last tile makes a table four times as large at most.
pub fn tile_shift(rows: usize) -> u32 {
    if rows < FEWEST_TILED_ROWS { 0 } else { TILE_ROWS.ilog2() }
}

/// How many elements a table takes, with its last tile padded. A row has `row_length` elements.
pub fn capacity(rows: usize, row_length: usize) -> usize {
    rows.next_multiple_of(1 << tile_shift(rows)) * row_length
}

/// Where an element lies. With more than two dimensions, `column` runs over the later ones in order.
pub fn position(rows: usize, row_length: usize, row: usize, column: usize) -> usize {
    let shift = tile_shift(rows);
    (((row >> shift) * row_length + column) << shift) + (row & ((1 << shift) - 1))
}
