//! Finds the kernels that walk along the rows of tables, as in `t[i / width][i % width]`.
//!
//! A table is stored in tiles, column by column. A warp that takes consecutive iterations would
//! then touch 32 cache lines, where one that takes 32 rows of a column touches one.

use cranelift_entity::SecondaryMap;
use jubi_ir::{Arith, Binary, Kernel, Operand, StmtKind, Value};

/// What a value is computed from: the iteration's quotient, its remainder, or with both itself.
type Sources = u8;
const QUOTIENT: Sources = 1;
const REMAINDER: Sources = 2;

/// The width, if warps that go down columns touch fewer lines than those that go along rows.
pub(super) fn width_to_go_down(kernel: &Kernel) -> Option<usize> {
    let mut width = None;
    kernel.body.root.walk(&mut |stmt| {
        if let StmtKind::Arith(_, arith) = stmt.kind {
            width = width.or(part_of_iteration(kernel, arith).map(|(_, width)| width));
        }
    });
    let sources = sources(kernel, width?);
    let has = |index: &Operand, part| index.as_value().is_some_and(|it| sources[it] & part != 0);
    let mut gain = 0;
    kernel.body.root.walk_ops(&mut |op| {
        let Some((first, rest)) = op.element().and_then(|it| it.indices.split_first()) else {
            return;
        };
        let is_spread_by = |part| rest.iter().any(|index| has(index, part));
        // An index that mixes the two parts, as `y * width + x` does, is taken to follow the rows.
        let follows_rows = has(first, QUOTIENT) && has(first, REMAINDER);
        gain +=
            i32::from(is_spread_by(REMAINDER)) - i32::from(is_spread_by(QUOTIENT) || follows_rows);
    });
    width.filter(|_| gain > 0)
}

fn part_of_iteration(kernel: &Kernel, arith: Arith) -> Option<(Sources, usize)> {
    let Arith::Binary(op, dividend, Operand::Const(by)) = arith else { return None };
    let by = usize::try_from(by.bits()).ok().filter(|_| dividend == kernel.iteration.into())?;
    let (part, width) = match op {
        Binary::Div => (QUOTIENT, by),
        Binary::Rem => (REMAINDER, by),
        Binary::Shr | Binary::Ushr => (QUOTIENT, 1 << (by % 32)),
        Binary::And if (by + 1).is_power_of_two() => (REMAINDER, by + 1),
        _ => return None,
    };
    (width > 1).then_some((part, width))
}

fn sources(kernel: &Kernel, width: usize) -> SecondaryMap<Value, Sources> {
    let (mut sources, mut users) = (SecondaryMap::new(), kernel.body.root.users());
    kernel.body.root.walk(&mut |stmt| {
        if let StmtKind::Arith(result, arith) = stmt.kind
            && let Some((part, _)) = part_of_iteration(kernel, arith).filter(|it| it.1 == width)
        {
            sources[result] = part;
        }
    });
    users[kernel.iteration].retain(|&user| sources[user] == 0);
    sources[kernel.iteration] = QUOTIENT | REMAINDER;
    let mut pending: Vec<Value> = sources.keys().filter(|&value| sources[value] != 0).collect();
    while let Some(value) = pending.pop() {
        for &user in &users[value] {
            if sources[value] & !sources[user] != 0 {
                sources[user] |= sources[value];
                pending.push(user);
            }
        }
    }
    sources
}
