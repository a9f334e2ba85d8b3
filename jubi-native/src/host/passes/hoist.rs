//! Loads a field or static once, before a loop that cannot change it.
//!
//! ```text
//! loop { … o.f … }        becomes        v = o instanceof C ? o.f : 0; loop { … check o; v … }
//! ```
//!
//! The test makes the early load safe wherever in the loop the original was, and the null check
//! that stays behind throws when the original would have.

use cranelift_entity::PrimaryMap;
use jubi_ir::host::{FieldId, HostOp, Place, StaticId};
use jubi_ir::{Block, Body, Const, Exit, Label, Nest, Operand, Span, Stmt, StmtKind, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{empty_block, op};
use crate::host::Machine;

pub(super) fn hoist_loads(machine: &Machine, body: &mut Body<HostOp>) {
    let Body { types, labels, root, .. } = body;
    let mut hoister = Hoister { machine, types, labels, renamed: FxHashMap::default() };
    hoister.block(root);
    root.visit_operands_mut(&mut |operand| *operand = hoister.current(*operand));
}

struct Hoister<'a> {
    machine: &'a Machine,
    types: &'a mut PrimaryMap<Value, Type>,
    labels: &'a mut PrimaryMap<Label, ()>,
    renamed: FxHashMap<Value, Value>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Static(StaticId),
    Field(Value, FieldId),
}

/// What one loop does, and what has been taken out of it.
#[derive(Default)]
struct Loop {
    calls: bool,
    defined: FxHashSet<Value>,
    stored_statics: FxHashSet<StaticId>,
    stored_fields: FxHashSet<FieldId>,
    hoisted: FxHashMap<Source, Value>,
    before: Vec<Stmt<HostOp>>,
}

impl Loop {
    fn of(stmt: &Stmt<HostOp>) -> Loop {
        let mut this = Loop::default();
        this.note(stmt);
        stmt.blocks().for_each(|body| body.walk(&mut |stmt| this.note(stmt)));
        this
    }

    fn note(&mut self, stmt: &Stmt<HostOp>) {
        self.defined.extend(stmt.results());
        match &stmt.kind {
            StmtKind::Op(_, HostOp::Store(Place::Static(id), _)) => {
                self.stored_statics.extend([id])
            }
            StmtKind::Op(_, HostOp::Store(Place::Field(_, id), _)) => {
                self.stored_fields.extend([id])
            }
            StmtKind::Op(
                _,
                HostOp::Call(..) | HostOp::CallVirtual(..) | HostOp::CallNative(..),
            )
            | StmtKind::Op(_, HostOp::Initialise(_) | HostOp::Launch { .. })
            | StmtKind::Nest { nest: Nest::Try { .. }, .. } => self.calls = true,
            StmtKind::Nest { nest: Nest::Loop { params, .. }, .. } => self.defined.extend(params),
            _ => {}
        }
    }
}

impl Hoister<'_> {
    /// Outer loops go first, so that a load moves as far as it can in one step.
    fn block(&mut self, block: &mut Block<HostOp>) {
        for mut stmt in std::mem::take(&mut block.stmts) {
            if let StmtKind::Nest { nest: Nest::Loop { .. }, .. } = stmt.kind {
                let mut this = Loop::of(&stmt);
                if !this.calls {
                    stmt.blocks_mut().for_each(|body| self.empty_out(body, &mut this));
                    block.stmts.append(&mut this.before);
                }
            }
            stmt.blocks_mut().for_each(|inner| self.block(inner));
            block.stmts.push(stmt);
        }
    }

    fn empty_out(&mut self, block: &mut Block<HostOp>, this: &mut Loop) {
        block.stmts.retain_mut(|stmt| {
            stmt.blocks_mut().for_each(|inner| self.empty_out(inner, this));
            let StmtKind::Op(Some(result), HostOp::Load(place)) = &stmt.kind else { return true };
            let Some(source) = self.invariant(place, this) else { return true };
            let Loop { hoisted, before, .. } = this;
            let ty = self.types[*result];
            let value =
                hoisted.entry(source).or_insert_with(|| self.load(source, ty, stmt.span, before));
            self.renamed.insert(*result, *value);
            let Source::Field(object, _) = source else { return false };
            stmt.kind = StmtKind::Op(None, HostOp::NullCheck(object.into()));
            true
        });
    }

    fn invariant(&self, place: &Place, this: &Loop) -> Option<Source> {
        match *place {
            Place::Static(id) => (!this.stored_statics.contains(&id)).then_some(Source::Static(id)),
            Place::Field(object, field) => {
                let object = self.current(object).as_value()?;
                let varies = this.defined.contains(&object) || this.stored_fields.contains(&field);
                (!varies).then_some(Source::Field(object, field))
            }
            Place::Slot(_) | Place::Element { .. } => None,
        }
    }

    fn load(&mut self, source: Source, ty: Type, span: Span, out: &mut Vec<Stmt<HostOp>>) -> Value {
        let loaded = self.types.push(ty);
        let (object, field) = match source {
            Source::Static(id) => {
                out.push(op(Some(loaded), HostOp::Load(Place::Static(id)), span));
                return loaded;
            }
            Source::Field(object, field) => (object.into(), field),
        };
        let owner = self.machine.summary.owners[field].expect("a field is in a class");
        let (test, result) = (self.types.push(Type::Bool), self.types.push(ty));
        let label = self.labels.push(());
        let load = op(Some(loaded), HostOp::Load(Place::Field(object, field)), span);
        let nest = Nest::If {
            test: test.into(),
            then: Block { stmts: vec![load], exit: Exit::Break(label, vec![loaded.into()]) },
            otherwise: empty_block(Exit::Break(label, vec![Const::zero(ty).into()])),
        };
        out.push(op(Some(test), HostOp::InstanceOf(object, owner), span));
        out.push(Stmt { kind: StmtKind::Nest { label, results: vec![result], nest }, span });
        result
    }

    fn current(&self, operand: Operand) -> Operand {
        let renamed = operand.as_value().and_then(|value| self.renamed.get(&value));
        renamed.map_or(operand, |&value| value.into())
    }
}
