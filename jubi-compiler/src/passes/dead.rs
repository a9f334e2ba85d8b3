//! Removes instructions on which no effect depends. Lowering relies on this: it makes words and
//! booleans freely, without knowing which will be used.

use super::{crowd, liveness};
use crate::code::Code;

pub fn remove_dead_code(code: &mut Code) {
    let (mut dead, apart) = (vec![false; code.lines.len()], &crowd::set_apart(code));
    liveness::visit(code, apart, |position, inst, live| dead[position] = !live.needs(inst, apart));
    code.remove_marked(&dead);
}
