//! Chooses the loops at whose top a program can [pause](super::pause).

use std::collections::BTreeSet;

use cranelift_entity::EntitySet;
use jubi_ir::host::{FuncId, HostOp, Place, Program};
use jubi_ir::{Arith, Binary, Block, Exit, Label, Nest, Operand, StmtKind, Value};

use super::passes::{Callee, LEAVE, TAKE, leading_to};

pub type SafePoints = BTreeSet<(FuncId, Label)>;

/// The natives that end an agent's turn, and that sleep.
const SLOW_NATIVES: [&str; 2] = [TAKE, "Clock.pause"];

/// Every loop that launches kernels, gives turns or sleeps. Also the rest of the user's, except
/// the innermost ones that walk an array: they soon end, and a test would keep them out of vectors.
pub fn safe_points(program: &Program) -> SafePoints {
    let calls = |op: &HostOp, names: &[&str]| match *op {
        HostOp::CallNative(native, _) => names.contains(&&*program.natives[native].name),
        _ => false,
    };
    let is_slow = |op: &HostOp| matches!(op, HostOp::Launch { .. }) || calls(op, &SLOW_NATIVES);
    let slow = program.functions.iter().filter(|(_, it)| has_op(&it.body.root, is_slow));
    let slow = leading_to(program, slow.map(|(id, _)| id), None);
    let takes_long =
        |op: &HostOp| is_slow(op) || Callee::of(program, op).is_some_and(|it| slow.contains(&it));

    let looping = program.functions.iter().filter(|(_, it)| it.body.root.has_loop());
    let looping = leading_to(program, looping.map(|(id, _)| id), None);
    let calls_a_loop = |op: &HostOp| {
        !matches!(op, HostOp::Initialise(_))
            && Callee::of(program, op).is_some_and(|it| looping.contains(&it))
    };
    let is_innermost = |body: &Block<HostOp>| !body.has_loop() && !has_op(body, calls_a_loop);

    let mut points = SafePoints::new();
    for (id, function) in &program.functions {
        // The loop that hands a pause on must not start another.
        if has_op(&function.body.root, |op| calls(op, &[LEAVE])) {
            continue;
        }
        function.body.root.walk(&mut |stmt| {
            if let StmtKind::Nest { label, nest: Nest::Loop { params, body, .. }, .. } = &stmt.kind
                && (has_op(body, takes_long)
                    || !(function.in_library
                        || is_innermost(body) && walks_an_array(*label, params, body)))
            {
                points.insert((id, *label));
            }
        });
    }
    points
}

fn has_op(block: &Block<HostOp>, test: impl Fn(&HostOp) -> bool) -> bool {
    let mut found = false;
    block.walk_ops(&mut |op| found |= test(op));
    found
}

/// Whether the loop has an index that moves with its counter.
fn walks_an_array(label: Label, params: &[Value], body: &Block<HostOp>) -> bool {
    let is_next = |position: usize, value: Value| {
        body.has_exit(&|exit| {
            matches!(exit, Exit::Continue(to, next) if *to == label && next[position] == value.into())
        })
    };
    let mut moving = EntitySet::new();
    body.walk(&mut |stmt| {
        if let StmtKind::Arith(next, Arith::Binary(Binary::Add | Binary::Sub, from, _)) = stmt.kind
            && let Some(position) = params.iter().position(|&param| from == param.into())
            && is_next(position, next)
        {
            moving.insert(params[position]);
        }
    });
    let moves = |moving: &EntitySet<Value>, operand: Operand| {
        operand.as_value().is_some_and(|value| moving.contains(value))
    };
    body.walk(&mut |stmt| {
        if let StmtKind::Arith(sum, Arith::Binary(Binary::Add | Binary::Sub | Binary::Mul, a, b)) =
            stmt.kind
            && (moves(&moving, a) || moves(&moving, b))
        {
            moving.insert(sum);
        }
    });
    has_op(body, |op| match op {
        HostOp::Load(Place::Element { indices, .. })
        | HostOp::Store(Place::Element { indices, .. }, _) => {
            indices.iter().any(|&index| moves(&moving, index))
        }
        _ => false,
    })
}
