//! Makes a function of each piece of a method, with values and labels of its own.
//!
//! Each slot, and each value that a piece other than its own uses, is a field of one object.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use jubi_ir::host::{Class, FieldId, FuncId, Function, HostOp, Place, Program, Signature, Slot};
use jubi_ir::{Block, Body, Exit, Label, Nest, Operand, Span, Stmt, StmtKind, Type, Value};
use rustc_hash::FxHashMap;

use super::cut::Pieces;
use crate::host::passes::{field, hidden_class, op};

/// The library's classes need not be marked as serialisable.
const LOCALS: &str = "jubi.Locals";

type Stmts = Vec<Stmt<HostOp>>;

/// Replaces the method, and adds its parts after all other functions.
pub(super) fn make_functions(program: &mut Program, id: FuncId, mut pieces: Pieces) {
    let fields = Fields::add(program, &mut pieces);
    let Pieces { method, parts, locals } = pieces;
    let Function { signature, span, in_library, body, .. } = method;
    let function =
        |signature, body| Function { signature, span, in_library, slots: PrimaryMap::new(), body };
    for part in parts {
        let mut renamer = Renamer::new(&fields, &body.types, locals);
        renamer.body.params.push(renamer.locals);
        let (name, params) = (signature.name.clone(), vec![Type::Ref]);
        let signature = Signature { name, params, result: Some(Type::I32) };
        program.functions.push(function(signature, renamer.finish(part, Vec::new())));
    }
    let all = fields.of_values.values().flatten().chain(fields.of_slots.values());
    let class = Class { fields: all.copied().collect(), ..hidden_class(LOCALS.to_owned()) };
    let mut renamer = Renamer::new(&fields, &body.types, locals);
    let mut opening =
        vec![op(Some(renamer.locals), HostOp::New(program.classes.push(class)), span)];
    let mut params = body.params;
    renamer.define(&mut params, &mut opening);
    renamer.body.params = params;
    program.functions[id] = function(signature, renamer.finish(body.root, opening));
}

struct Fields {
    of_values: SecondaryMap<Value, Option<FieldId>>,
    of_slots: PrimaryMap<Slot, FieldId>,
}

impl Fields {
    fn add(program: &mut Program, Pieces { method, parts, locals }: &mut Pieces) -> Fields {
        let Body { types, root, .. } = &mut method.body;
        let mut homes: SecondaryMap<Value, usize> = SecondaryMap::new();
        for (number, part) in (1..).zip(&*parts) {
            part.walk(&mut |stmt| stmt.defined().for_each(|value| homes[value] = number));
        }
        let mut add = |ty| program.fields.push(field("local", ty));
        let mut of_values: SecondaryMap<Value, Option<FieldId>> = SecondaryMap::new();
        for (number, piece) in std::iter::once(root).chain(parts).enumerate() {
            piece.visit_operands_mut(&mut |operand| {
                let is_foreign = |&value: &Value| homes[value] != number && value != *locals;
                if let Some(value) = operand.as_value().filter(is_foreign) {
                    of_values[value].get_or_insert_with(|| add(types[value]));
                }
            });
        }
        Fields { of_values, of_slots: method.slots.values().map(|&ty| add(ty)).collect() }
    }
}

struct Renamer<'a> {
    fields: &'a Fields,
    types: &'a PrimaryMap<Value, Type>,
    body: Body<HostOp>,
    locals: Value,
    values: FxHashMap<Value, Value>,
    labels: FxHashMap<Label, Label>,
    /// They go before the current statement of the root block, and so outside any loop.
    loads: Stmts,
}

impl<'a> Renamer<'a> {
    fn new(fields: &'a Fields, types: &'a PrimaryMap<Value, Type>, old_locals: Value) -> Self {
        let mut body = Body::default();
        let locals = body.types.push(Type::Ref);
        let (values, labels) = (FxHashMap::from_iter([(old_locals, locals)]), FxHashMap::default());
        Renamer { fields, types, body, locals, values, labels, loads: Vec::new() }
    }

    fn finish(mut self, mut root: Block<HostOp>, mut stmts: Stmts) -> Body<HostOp> {
        for stmt in root.stmts {
            let renamed = self.stmt(stmt);
            stmts.extend(self.loads.drain(..).chain(renamed));
        }
        self.exit(&mut root.exit);
        Body { root: Block { stmts, exit: root.exit }, ..self.body }
    }

    /// Returns the statement, and then the stores of what it defines for other pieces.
    fn stmt(&mut self, mut stmt: Stmt<HostOp>) -> Stmts {
        stmt.visit_operands_mut(&mut |operand| self.read(operand));
        let mut stmts = Vec::new();
        match &mut stmt.kind {
            StmtKind::Arith(result, _) => self.define(std::slice::from_mut(result), &mut stmts),
            StmtKind::Op(result, op) => {
                if let HostOp::Load(place) | HostOp::Store(place, _) = op
                    && let Place::Slot(slot) = *place
                {
                    *place = Place::Field(self.locals.into(), self.fields.of_slots[slot]);
                }
                self.define(result.as_mut_slice(), &mut stmts);
            }
            StmtKind::Nest { label, results, nest } => {
                *label = *self.labels.entry(*label).or_insert(self.body.labels.push(()));
                self.nest(nest);
                self.define(results, &mut stmts);
            }
        }
        stmts.insert(0, stmt);
        stmts
    }

    fn nest(&mut self, nest: &mut Nest<HostOp>) {
        match nest {
            Nest::Loop { params, body, .. } => self.block(body, params),
            Nest::Try { body, caught, handler } => {
                self.block(body, &mut []);
                self.block(handler, std::slice::from_mut(caught));
            }
            Nest::Scope(_) | Nest::If { .. } => {
                nest.blocks_mut().for_each(|block| self.block(block, &mut []));
            }
        }
    }

    fn block(&mut self, block: &mut Block<HostOp>, params: &mut [Value]) {
        let old = std::mem::take(&mut block.stmts);
        self.define(params, &mut block.stmts);
        block.stmts.extend(old.into_iter().flat_map(|stmt| self.stmt(stmt)));
        self.exit(&mut block.exit);
    }

    fn exit(&mut self, exit: &mut Exit) {
        exit.operands_mut().iter_mut().for_each(|operand| self.read(operand));
        if let Exit::Break(label, _) | Exit::Continue(label, _) = exit {
            *label = self.labels[label];
        }
    }

    fn define(&mut self, values: &mut [Value], stores: &mut Stmts) {
        for value in values {
            let place = self.place(*value);
            *value = self.rename(*value);
            let store = |place| op(None, HostOp::Store(place, (*value).into()), Span::default());
            stores.extend(place.map(store));
        }
    }

    fn read(&mut self, operand: &mut Operand) {
        let Operand::Value(value) = operand else { return };
        *value = self.values.get(value).copied().unwrap_or_else(|| {
            let (place, new) = (self.place(*value).expect("it is shared"), self.rename(*value));
            self.loads.push(op(Some(new), HostOp::Load(place), Span::default()));
            new
        });
    }

    fn place(&self, old: Value) -> Option<Place> {
        Some(Place::Field(self.locals.into(), self.fields.of_values[old]?))
    }

    fn rename(&mut self, old: Value) -> Value {
        let new = self.body.types.push(self.types[old]);
        self.values.insert(old, new);
        new
    }
}
