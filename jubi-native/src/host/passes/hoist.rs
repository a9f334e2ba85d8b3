//! Loads a static, a field, a length or a row once, before a loop that cannot change it.
//!
//! ```text
//! loop { … o.f … }        becomes        v = o instanceof C ? o.f : 0; loop { … check o; v … }
//! ```
//!
//! The test makes the early load safe wherever in the loop the original was, and the check that
//! stays behind throws when the original would have.

use cranelift_entity::PrimaryMap;
use jubi_ir::host::{FieldId, HostOp, Place, StaticId};
use jubi_ir::{Arith, Binary, Block, Body, Compare, Const, Exit, Label, Nest, Operand, Span};
use jubi_ir::{Stmt, StmtKind, Storage, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{NULL, empty_block, is_rare, may_change_anything, op};
use crate::host::Machine;

pub(super) fn hoist_loads(machine: &Machine, body: &mut Body<HostOp>) {
    let Body { types, labels, root, .. } = body;
    let renamed = FxHashMap::default();
    let mut hoister = Hoister { machine, types, labels, renamed, span: Span::default() };
    hoister.block(root);
    root.visit_operands_mut(&mut |operand| hoister.rename(operand));
}

struct Hoister<'a> {
    machine: &'a Machine,
    types: &'a mut PrimaryMap<Value, Type>,
    labels: &'a mut PrimaryMap<Label, ()>,
    renamed: FxHashMap<Value, Operand>,
    /// Given to each statement that is added.
    span: Span,
}

/// What may be the same in every round.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Arith(Arith),
    Static(StaticId),
    Field(Operand, FieldId),
    /// An array of references, and an index.
    Row(Operand, Operand),
    /// An array, and what its elements are.
    Length(Operand, Storage),
}

type Stmts = Vec<Stmt<HostOp>>;

/// What one loop does, and what has been taken out of it.
#[derive(Default)]
struct Loop {
    calls: bool,
    /// Whether it calls on the way to a `throw`, which matters only if the loop may go on.
    calls_to_throw: bool,
    catches: bool,
    defined: FxHashSet<Value>,
    /// References that may not be of the type that the loop uses them as.
    tested: FxHashSet<Operand>,
    stored_statics: FxHashSet<StaticId>,
    stored_fields: FxHashSet<FieldId>,
    stores_rows: bool,
    hoisted: FxHashMap<Source, Operand>,
    before: Stmts,
}

impl Loop {
    fn of(stmt: &Stmt<HostOp>) -> Loop {
        let mut this = Loop::default();
        this.note(stmt, false);
        this.calls |= this.calls_to_throw && this.catches;
        this
    }

    fn note(&mut self, stmt: &Stmt<HostOp>, rare: bool) {
        for block in stmt.blocks() {
            let rare = is_rare(block);
            block.stmts.iter().for_each(|inner| self.note(inner, rare));
        }
        self.defined.extend(stmt.results());
        match &stmt.kind {
            StmtKind::Op(_, op) => match *op {
                HostOp::Store(Place::Static(id), _) => self.stored_statics.extend([id]),
                HostOp::Store(Place::Field(_, id), _) => self.stored_fields.extend([id]),
                HostOp::Store(Place::Element { storage: Storage::Ref, .. }, _) => {
                    self.stores_rows = true
                }
                _ if rare => self.calls_to_throw |= may_change_anything(op),
                _ => self.calls |= may_change_anything(op),
            },
            StmtKind::Nest { nest: Nest::Loop { params, .. }, .. } => self.defined.extend(params),
            StmtKind::Nest { nest: Nest::Try { caught, .. }, .. } => {
                self.defined.insert(*caught);
                self.catches = true;
            }
            StmtKind::Nest { .. } | StmtKind::Arith(..) => {}
        }
    }

    fn invariant(&self, stmt: &Stmt<HostOp>, ty: Type) -> Option<Source> {
        let source = match stmt.kind {
            StmtKind::Arith(_, arith) if arith.risky_divisor(ty).is_none() => Source::Arith(arith),
            StmtKind::Op(_, HostOp::Load(ref place)) => match *place {
                Place::Static(id) if !self.stored_statics.contains(&id) => Source::Static(id),
                Place::Field(object, id) if !self.stored_fields.contains(&id) => {
                    Source::Field(object, id)
                }
                Place::Element { array, storage: Storage::Ref, ref indices }
                    if !self.stores_rows && !self.tested.contains(&array) =>
                {
                    Source::Row(array, indices[0])
                }
                _ => return None,
            },
            StmtKind::Op(_, HostOp::Extent { array, element, rank: 1, .. })
                if !self.tested.contains(&array) =>
            {
                Source::Length(array, element)
            }
            _ => return None,
        };
        let mut values = stmt.operands().into_iter().filter_map(Operand::as_value);
        values.all(|value| !self.defined.contains(&value)).then_some(source)
    }
}

impl Hoister<'_> {
    /// Outer loops go first, so that a load moves as far as it can in one step.
    fn block(&mut self, block: &mut Block<HostOp>) {
        for mut stmt in std::mem::take(&mut block.stmts) {
            if stmt.is_loop() {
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
        if is_rare(block) {
            return;
        }
        for mut stmt in std::mem::take(&mut block.stmts) {
            stmt.visit_operands_mut(&mut |operand| self.rename(operand));
            stmt.blocks_mut().for_each(|inner| self.empty_out(inner, this));
            if let StmtKind::Op(_, HostOp::CheckCast(object, _) | HostOp::InstanceOf(object, _)) =
                stmt.kind
            {
                this.tested.insert(object);
            }
            let result = stmt.results().first().map(|&result| (result, self.types[result]));
            let Some(((result, ty), source)) =
                result.and_then(|it| Some((it, this.invariant(&stmt, it.1)?)))
            else {
                block.stmts.push(stmt);
                continue;
            };
            self.span = stmt.span;
            let Loop { hoisted, before, .. } = this;
            let value = *hoisted.entry(source).or_insert_with(|| self.compute(source, ty, before));
            self.renamed.insert(result, value);
            self.leave_check(source, value, &mut block.stmts);
        }
    }

    fn compute(&mut self, source: Source, ty: Type, out: &mut Stmts) -> Operand {
        match source {
            Source::Arith(arith) => self.arith(arith, ty, out),
            Source::Static(id) => self.op(HostOp::Load(Place::Static(id)), ty, out),
            Source::Field(object, field) => {
                let owner = self.machine.summary.owners[field].expect("a field is in a class");
                let test = self.op(HostOp::InstanceOf(object, owner), Type::Bool, out);
                let load = HostOp::Load(Place::Field(object, field));
                self.if_else_zero(test, ty, out, |this, out| this.op(load, ty, out))
            }
            Source::Length(array, element) => {
                let exists = self.compare(Compare::Ne, array, NULL, out);
                let extent = HostOp::Extent { array, element, rank: 1, dimension: 0 };
                self.if_else_zero(exists, ty, out, |this, out| this.op(extent, ty, out))
            }
            Source::Row(array, index) => {
                let length = self.compute(Source::Length(array, Storage::Ref), Type::I32, out);
                let below = self.compare(Compare::Lt, index, length, out);
                let above = self.compare(Compare::Ge, index, Operand::int(0), out);
                let within = self.arith(Arith::Binary(Binary::And, below, above), Type::Bool, out);
                self.if_else_zero(within, ty, out, |this, out| this.op(row(array, index), ty, out))
            }
        }
    }

    fn leave_check(&mut self, source: Source, value: Operand, out: &mut Stmts) {
        match source {
            Source::Arith(_) | Source::Static(_) => {}
            Source::Field(object, _) | Source::Length(object, _) => {
                out.push(op(None, HostOp::NullCheck(object), self.span))
            }
            // A null may stand for a failed test, so the load is then made for its checks.
            Source::Row(array, index) => {
                let missing = self.compare(Compare::Eq, value, NULL, out);
                let label = self.labels.push(());
                let [mut then, otherwise] =
                    [(); 2].map(|()| empty_block(Exit::Break(label, Vec::new())));
                then.stmts.push(op(None, row(array, index), self.span));
                let nest = Nest::If { test: missing, then, otherwise };
                out.push(Stmt {
                    kind: StmtKind::Nest { label, results: Vec::new(), nest },
                    span: self.span,
                });
            }
        }
    }

    fn if_else_zero(
        &mut self,
        test: Operand,
        ty: Type,
        out: &mut Stmts,
        compute: impl FnOnce(&mut Self, &mut Stmts) -> Operand,
    ) -> Operand {
        let (label, result, mut stmts) = (self.labels.push(()), self.types.push(ty), Vec::new());
        let exit = Exit::Break(label, vec![compute(self, &mut stmts)]);
        let otherwise = empty_block(Exit::Break(label, vec![Const::zero(ty).into()]));
        let nest = Nest::If { test, then: Block { stmts, exit }, otherwise };
        out.push(Stmt {
            kind: StmtKind::Nest { label, results: vec![result], nest },
            span: self.span,
        });
        result.into()
    }

    fn op(&mut self, what: HostOp, ty: Type, out: &mut Stmts) -> Operand {
        let result = self.types.push(ty);
        out.push(op(Some(result), what, self.span));
        result.into()
    }

    fn arith(&mut self, arith: Arith, ty: Type, out: &mut Stmts) -> Operand {
        let result = self.types.push(ty);
        out.push(Stmt { kind: StmtKind::Arith(result, arith), span: self.span });
        result.into()
    }

    fn compare(&mut self, how: Compare, a: Operand, b: Operand, out: &mut Stmts) -> Operand {
        self.arith(Arith::Compare(how, a, b), Type::Bool, out)
    }

    fn rename(&self, operand: &mut Operand) {
        while let Some(&renamed) = operand.as_value().and_then(|value| self.renamed.get(&value)) {
            *operand = renamed;
        }
    }
}

fn row(array: Operand, index: Operand) -> HostOp {
    HostOp::Load(Place::Element { array, storage: Storage::Ref, indices: vec![index] })
}
