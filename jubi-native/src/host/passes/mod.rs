//! Transformations of host code, one to a file.

mod escape;
mod hoist;
mod inline;
mod resume;
mod suspend;

use cranelift_entity::PrimaryMap;

use jubi_ir::host::{FuncId, Function, HostOp};
use jubi_ir::{Block, Const, Exit, Nest, Operand, Span, Stmt, StmtKind, Value};
pub(super) use suspend::{Suspensions, add_suspension};

use super::Machine;
use super::stack::{Origin, Position};

const NULL: Operand = Operand::Const(Const::Null);

/// The function as it is compiled. Each span in it stands for an [`Origin`], and each slot is
/// stored to before anything else names it.
pub(super) fn optimise(
    machine: &Machine,
    id: FuncId,
    origins: &mut PrimaryMap<Origin, Position>,
) -> Function {
    let resumed = machine.suspensions.get(&id).map(|point| point.resumption(&machine.program));
    let source = resumed.as_ref().unwrap_or(&machine.program.functions[id]);
    let mut function = inline::inline(machine, id, source, origins);
    escape::replace_local_objects(&machine.program, &mut function);
    hoist::hoist_loads(machine, &mut function.body);
    function
}

fn op(result: Option<Value>, op: HostOp, span: Span) -> Stmt<HostOp> {
    Stmt { kind: StmtKind::Op(result, op), span }
}

fn empty_block(exit: Exit) -> Block<HostOp> {
    Block { stmts: Vec::new(), exit }
}

/// Whether a block is there to throw: it runs straight to a `throw`, or to a load that only checks.
pub(super) fn is_rare(block: &Block<HostOp>) -> bool {
    let last = block.stmts.last().map(|stmt| &stmt.kind);
    matches!(last, Some(StmtKind::Op(None, HostOp::Throw(_) | HostOp::Load(_))))
        && block.stmts.iter().all(|stmt| stmt.blocks().next().is_none())
}

pub(super) fn is_loop(stmt: &Stmt<HostOp>) -> bool {
    matches!(stmt.kind, StmtKind::Nest { nest: Nest::Loop { .. }, .. })
}
