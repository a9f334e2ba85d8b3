//! Kernels that take a flat grid apart with `i / width` and `i % width`.
//!
//! If no group runs past the end of a row, the quotient is the same in all lanes and the remainder
//! counts up. Indices made from them are then scalars, and their elements runs.

use jubi_ir::{Arith, Binary, Compare, Const, Operand, StmtKind};

use super::emitter::{Emitter, Reg, Variable};
use super::plan::Plan;

/// In a shorter row, too many lanes would be idle.
const SHORTEST_ROW: i32 = 8;
/// In a row this long, sparing the division is reason enough.
const LONG_ROW: usize = 256;

impl Plan {
    /// The least constant that divides the iteration, if groups should end at its multiples.
    pub fn find_row_length(&self) -> Option<usize> {
        let (root, iteration) = (&self.kernel.body.root, self.kernel.iteration.into());
        let (mut divisions, mut indices, mut has_tiles) = (Vec::new(), Vec::new(), false);
        root.walk(&mut |stmt| match &stmt.kind {
            &StmtKind::Arith(result, Arith::Binary(Binary::Div | Binary::Rem, a, b)) => {
                if let Operand::Const(Const::I32(length @ SHORTEST_ROW..)) = b
                    && a == iteration
                {
                    divisions.push((length as usize, result));
                }
            }
            StmtKind::Op(_, op) => {
                let of_element = op.element().map_or(&[][..], |element| &element.indices);
                // Such groups must stay within a tile.
                has_tiles |= of_element.len() > 1 && self.offset(of_element[0]).is_some();
                indices.extend(of_element.iter().filter_map(|index| index.as_value()));
            }
            StmtKind::Arith(..) | StmtKind::Nest { .. } => {}
        });
        let least = divisions.iter().map(|&(length, _)| length).min().filter(|_| !has_tiles)?;
        let parts = divisions.iter().filter(|(length, _)| length.is_multiple_of(least));
        let derived = root.derived_from(parts.map(|&(_, result)| result).collect());
        (least >= LONG_ROW || indices.into_iter().any(|index| derived.contains(index)))
            .then_some(least)
    }
}

/// `most` lanes, or half as many if that leaves far fewer idle at the end of each row.
pub fn lanes_for_rows(length: usize, most: usize) -> usize {
    let occupied = |lanes: usize| length.next_multiple_of(lanes);
    if most > 2 && 5 * occupied(most / 2) <= 4 * occupied(most) { most / 2 } else { most }
}

/// Counts through the rows as a function runs.
pub struct RowCounter {
    length: i32,
    /// How many of the present row's iterations are still to run.
    left: Variable,
}

impl RowCounter {
    pub fn new(emitter: &dyn Emitter, length: usize, start: Reg) -> RowCounter {
        let whole = emitter.int(length as i32);
        let left = emitter.binary(Binary::Sub, whole, emitter.binary(Binary::Rem, start, whole));
        RowCounter { length: length as i32, left: emitter.variable(left) }
    }

    /// Takes the next group's iterations, up to `most`, and returns how many they are.
    pub fn take(&self, emitter: &dyn Emitter, most: Reg) -> Reg {
        let left = emitter.get(self.left);
        let count = emitter.binary(Binary::Min, left, most);
        let ends_row = emitter.compare(Compare::Eq, left, count);
        let rest = emitter.binary(Binary::Sub, left, count);
        emitter.set(self.left, emitter.select(ends_row, emitter.int(self.length), rest));
        count
    }
}
