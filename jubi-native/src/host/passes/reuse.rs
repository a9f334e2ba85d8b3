//! Computes or loads each thing once, while nothing can have changed it.
//!
//! ```text
//! o.f = x; y = o.f + a[i] + a[i]        becomes        o.f = x; t = a[i]; y = x + t + t
//! ```
//!
//! Cranelift would share many of the loads, but not the checks that go with them.

use jubi_ir::host::{FieldId, HostOp, Place, StaticId};
use jubi_ir::{Arith, Block, Body, Nest, Operand, Stmt, StmtKind, Storage, Value};
use rustc_hash::FxHashMap;

use super::may_change_anything;

pub(super) fn reuse_values(body: &mut Body<HostOp>) {
    Reuser::default().block(&mut body.root);
}

/// The places that one store may change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Family {
    Static(StaticId),
    Field(FieldId),
    Elements(Storage),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Arith(Arith),
    Extent(Operand, u8),
    /// With any object, and any index.
    Place(Family, Option<Operand>, Option<Operand>),
}

#[derive(Default)]
struct Reuser {
    /// Each with the time at which it was true.
    known: FxHashMap<Key, (Operand, u32)>,
    renamed: FxHashMap<Value, Operand>,
    /// The time, which each change advances, and that of the latest store or call.
    now: u32,
    stored: FxHashMap<Family, u32>,
    called: u32,
    /// How many `try` blocks are open.
    tries: usize,
}

impl Reuser {
    fn block(&mut self, block: &mut Block<HostOp>) {
        let (called, mut learnt) = (self.called, Vec::new());
        block.stmts.retain_mut(|stmt| self.stmt(stmt, &mut learnt));
        block.exit.operands_mut().iter_mut().for_each(|operand| self.rename(operand));
        learnt.iter().for_each(|key| _ = self.known.remove(key));
        if self.ends_function(block) {
            self.called = called;
        }
    }

    /// Returns whether the statement stays.
    fn stmt(&mut self, stmt: &mut Stmt<HostOp>, learnt: &mut Vec<Key>) -> bool {
        stmt.visit_operands_mut(&mut |operand| self.rename(operand));
        let (key, value) = match stmt.kind {
            StmtKind::Arith(result, arith) => (Some(Key::Arith(arith)), result.into()),
            StmtKind::Op(Some(result), HostOp::Extent { array, dimension, .. }) => {
                (Some(Key::Extent(array, dimension)), result.into())
            }
            StmtKind::Op(Some(result), HostOp::Load(ref place)) => (key(place), result.into()),
            StmtKind::Op(_, ref op) => {
                self.note_changes(op);
                let HostOp::Store(place, value) = op else { return true };
                (key(place), *value)
            }
            StmtKind::Nest { ref mut nest, .. } => {
                self.nest(nest);
                return true;
            }
        };
        let Some(key) = key else { return true };
        if let ([result], Some(earlier)) = (stmt.results(), self.look_up(key)) {
            self.renamed.insert(*result, earlier);
            return false;
        }
        self.known.insert(key, (value, self.now));
        learnt.push(key);
        true
    }

    fn nest(&mut self, nest: &mut Nest<HostOp>) {
        if let Nest::Loop { body, .. } = nest {
            self.foresee(body);
        }
        let tries = usize::from(matches!(nest, Nest::Try { .. }));
        self.tries += tries;
        nest.blocks_mut().for_each(|block| self.block(block));
        self.tries -= tries;
    }

    /// Notes what a loop's earlier rounds may have changed.
    fn foresee(&mut self, block: &Block<HostOp>) {
        for stmt in &block.stmts {
            match &stmt.kind {
                StmtKind::Op(_, op) => self.note_changes(op),
                StmtKind::Nest { nest: Nest::Try { .. }, .. } => {
                    stmt.blocks().for_each(|inner| inner.walk_ops(&mut |op| self.note_changes(op)));
                }
                StmtKind::Nest { .. } | StmtKind::Arith(..) => {
                    for inner in stmt.blocks() {
                        if !self.ends_function(inner) {
                            self.foresee(inner);
                        }
                    }
                }
            }
        }
    }

    /// Whether no later statement can follow the block.
    fn ends_function(&self, block: &Block<HostOp>) -> bool {
        self.tries == 0 && !block.has_exit(&|exit| exit.label().is_some())
    }

    fn note_changes(&mut self, op: &HostOp) {
        self.now += 1;
        if let HostOp::Store(place, _) = op {
            self.stored.extend(family(place).map(|family| (family, self.now)));
        } else if may_change_anything(op) {
            self.called = self.now;
        }
    }

    fn look_up(&self, key: Key) -> Option<Operand> {
        let &(value, time) = self.known.get(&key)?;
        let changed = match key {
            Key::Arith(_) | Key::Extent(..) => 0,
            Key::Place(family, ..) => self.called.max(*self.stored.get(&family).unwrap_or(&0)),
        };
        (time >= changed).then_some(value)
    }

    fn rename(&self, operand: &mut Operand) {
        *operand =
            *operand.as_value().and_then(|value| self.renamed.get(&value)).unwrap_or(operand);
    }
}

fn family(place: &Place) -> Option<Family> {
    match *place {
        Place::Slot(_) => None,
        Place::Static(id) => Some(Family::Static(id)),
        Place::Field(_, id) => Some(Family::Field(id)),
        Place::Element { storage, .. } => Some(Family::Elements(storage)),
    }
}

fn key(place: &Place) -> Option<Key> {
    let (object, index) = match *place {
        Place::Slot(_) | Place::Static(_) => (None, None),
        Place::Field(object, _) => (Some(object), None),
        Place::Element { array, ref indices, .. } if indices.len() == 1 => {
            (Some(array), Some(indices[0]))
        }
        Place::Element { .. } => return None,
    };
    Some(Key::Place(family(place)?, object, index))
}
