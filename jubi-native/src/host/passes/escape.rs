//! Turns an object that is only ever used through its own fields into slots.
//!
//! ```text
//! p = new Point; p.x = a; … p.x        becomes        s = 0; s = a; … s
//! ```

use std::collections::BTreeMap;

use jubi_ir::host::{ClassId, FieldId, Function, HostOp, Place, Program, Slot};
use jubi_ir::{Const, Operand, Stmt, StmtKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::op;

pub(super) fn replace_local_objects(program: &Program, function: &mut Function) {
    let mut local = local_objects(program, function);
    if local.is_empty() {
        return;
    }
    let Function { slots, body, .. } = function;
    // A statement that names a field comes after its object's `new`, but may be in an inner block.
    body.root.walk_blocks_mut(&mut |block| {
        for stmt in &mut block.stmts {
            if let StmtKind::Op(_, HostOp::Load(place) | HostOp::Store(place, _)) = &mut stmt.kind
                && let Place::Field(Operand::Value(object), field) = *place
                && let Some(fields) = local.get_mut(&object)
            {
                let ty = program.fields[field].storage.value_type();
                *place = Place::Slot(*fields.entry(field).or_insert_with(|| slots.push(ty)));
            }
        }
        for stmt in std::mem::take(&mut block.stmts) {
            let Some(fields) = subject(&stmt).and_then(|object| local.get(&object)) else {
                block.stmts.push(stmt);
                continue;
            };
            if let StmtKind::Op(_, HostOp::New(_)) = stmt.kind {
                let zero =
                    |&slot| HostOp::Store(Place::Slot(slot), Const::zero(slots[slot]).into());
                block.stmts.extend(fields.values().map(|slot| op(None, zero(slot), stmt.span)));
            }
        }
    });
}

/// The object that a statement makes or checks.
fn subject(stmt: &Stmt<HostOp>) -> Option<Value> {
    match stmt.kind {
        StmtKind::Op(result, HostOp::New(_)) => result,
        StmtKind::Op(_, HostOp::NullCheck(object) | HostOp::CheckCast(object, _)) => {
            object.as_value()
        }
        _ => None,
    }
}

fn local_objects(
    program: &Program,
    function: &Function,
) -> FxHashMap<Value, BTreeMap<FieldId, Slot>> {
    let mut made: FxHashMap<Value, ClassId> = FxHashMap::default();
    let mut escaping: FxHashSet<Operand> = FxHashSet::default();
    function.body.root.walk(&mut |stmt| match stmt.kind {
        StmtKind::Op(Some(object), HostOp::New(class)) => {
            made.insert(object, class);
        }
        StmtKind::Op(_, HostOp::Load(Place::Field(..)) | HostOp::NullCheck(_)) => {}
        StmtKind::Op(_, HostOp::Store(Place::Field(..), value)) => {
            escaping.insert(value);
        }
        StmtKind::Op(_, HostOp::CheckCast(Operand::Value(object), to))
            if made.get(&object).is_some_and(|&class| program.is_instance(class, to)) => {}
        _ => escaping.extend(stmt.operands()),
    });
    function.body.root.walk_blocks(&mut |block| escaping.extend(block.exit.operands()));
    let local = made.into_keys().filter(|&object| !escaping.contains(&object.into()));
    local.map(|object| (object, BTreeMap::new())).collect()
}
