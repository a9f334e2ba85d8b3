//! Transformations of host code, one to a file.

mod callers;
mod escape;
mod hoist;
mod inline;
mod outline;
mod resume;
mod reuse;
mod suspend;
mod thread;

pub(super) use callers::{Callee, leading_to};
use cranelift_entity::PrimaryMap;
use jubi_ir::host::{Class, ClassKind, Field, FuncId, Function, HostOp};
use jubi_ir::{Block, Const, Exit, Operand, Span, Stmt, StmtKind, Storage, Type, Value};
pub use outline::outline_large_methods;
pub(super) use suspend::{LEAVE, Suspensions, TAKE, add_suspension};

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
    reuse::reuse_values(&mut function.body);
    hoist::hoist_loads(machine, &mut function.body);
    thread::thread_conditions(&mut function.body);
    function
}

fn op(result: Option<Value>, op: HostOp, span: Span) -> Stmt<HostOp> {
    Stmt { kind: StmtKind::Op(result, op), span }
}

fn empty_block(exit: Exit) -> Block<HostOp> {
    Block { stmts: Vec::new(), exit }
}

/// A class that no source declares, with nothing in it yet.
fn hidden_class(name: String) -> Class {
    Class {
        name,
        kind: ClassKind::Object,
        parent: None,
        supertypes: Vec::new(),
        fields: Vec::new(),
        methods: Default::default(),
        initialiser: None,
    }
}

fn field(name: &str, ty: Type) -> Field {
    let storage = ty.scalar().map_or(Storage::Ref, Storage::Scalar);
    let (name, span) = (name.into(), Span::default());
    Field { name, storage, direction: None, is_transient: false, role: None, span }
}

/// Whether a block is there to throw: it runs straight to a `throw`, or to a load that only checks.
pub(super) fn is_rare(block: &Block<HostOp>) -> bool {
    let last = block.stmts.last().map(|stmt| &stmt.kind);
    matches!(last, Some(StmtKind::Op(None, HostOp::Throw(_) | HostOp::Load(_))))
        && block.stmts.iter().all(|stmt| stmt.blocks().next().is_none())
}

/// Whether an operation runs code that is not in sight.
pub(super) fn may_change_anything(op: &HostOp) -> bool {
    matches!(
        op,
        HostOp::Call(..)
            | HostOp::CallVirtual(..)
            | HostOp::CallNative(..)
            | HostOp::Initialise(_)
            | HostOp::Launch { .. }
    )
}

/// How many statements a block has, at any depth.
pub(super) fn statements(block: &Block<HostOp>) -> usize {
    let mut count = 0;
    block.walk(&mut |_| count += 1);
    count
}
