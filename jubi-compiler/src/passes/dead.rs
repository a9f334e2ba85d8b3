//! Removes instructions on which no effect depends. Lowering relies on this: it makes words and
//! booleans freely, without knowing which will be used.

use super::liveness;
use crate::code::Code;

pub fn remove_dead_code(code: &mut Code) {
    let mut dead = vec![false; code.lines.len()];
    liveness::visit(code, |position, inst, live| dead[position] = !live.needs(inst));
    code.remove_marked(&dead);
}
