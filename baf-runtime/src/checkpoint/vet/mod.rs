//! Checks a program that comes from a file rather than from the front end.
//!
//! Its [form](form) must be one that the compilers take. The IR does not say which class a
//! reference has, so that is worked out from how objects [flow](flow), and wherever one could
//! reach an operation that it does not suit, a cast is put in. The same [`Typing`] then tells
//! which objects may be [read](super::graph) into each field and variable.

mod declared;
mod flow;
mod form;
mod sets;

use std::collections::BTreeMap;

pub(crate) use flow::{Holder, Typing};
use jubi_ir::host::{Class, ClassId, ClassKind, HostOp, Program};
use jubi_ir::{Block, Stmt, StmtKind, Value};
use rustc_hash::FxHashMap;
use sets::Fit;

use super::wire::{Checked, require};

pub(super) fn vet(program: &mut Program) -> Checked<Typing> {
    form::check(program)?;
    let natives = declared::natives(program)?;
    let (typing, doubts) = Typing::of(program, &natives)?;

    let mut interfaces = FxHashMap::default();
    let mut casts: FxHashMap<_, Casts> = FxHashMap::default();
    for doubt in doubts {
        require(doubt.fit != Fit::Frames, "it resumes what may not be a frame")?;
        let class = *interfaces.entry(doubt.fit).or_insert_with(|| interface(program, doubt.fit));
        let of_function = casts.entry(doubt.function).or_default();
        of_function.entry(doubt.statement).or_default().push((doubt.value, class));
    }
    for (function, casts) in casts {
        insert(&mut program.functions[function].body.root, &casts, &mut 0);
    }
    form::check_dispatch_order(program)?;
    Ok(typing)
}

/// By the number of the statement that they go before.
type Casts = BTreeMap<u32, Vec<(Value, ClassId)>>;

/// A new supertype of just the classes that fit.
fn interface(program: &mut Program, fit: Fit) -> ClassId {
    let new = program.classes.next_key();
    for class in program.classes.keys() {
        if fit.admits(program, class) {
            program.classes[class].supertypes.push(new);
        }
    }
    program.classes.push(Class {
        name: "<what its use needs>".into(),
        kind: ClassKind::Object,
        parent: None,
        supertypes: Vec::new(),
        fields: Vec::new(),
        methods: BTreeMap::new(),
        initialiser: None,
    })
}

fn insert(block: &mut Block<HostOp>, casts: &Casts, next: &mut u32) {
    for mut stmt in std::mem::take(&mut block.stmts) {
        for &(value, class) in casts.get(next).into_iter().flatten() {
            let kind = StmtKind::Op(None, HostOp::CheckCast(value.into(), class));
            block.stmts.push(Stmt { kind, span: stmt.span });
        }
        *next += 1;
        stmt.blocks_mut().for_each(|inner| insert(inner, casts, next));
        block.stmts.push(stmt);
    }
}
