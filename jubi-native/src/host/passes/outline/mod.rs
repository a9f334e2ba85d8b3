//! Moves the code of a very large method into parts, each a function of its own.
//!
//! Cranelift's time grows with a function's size times its live values, and a method is compiled
//! afresh from each call at which it blocks. Parts keep both small.
//!
//! ```text
//! x = …; …; if c { return x }; …      becomes      l = new Locals; if part1(l) == 1 { return l.r }
//!                                                  part2(l); …
//! ```
//!
//! A part has its method's name. A call of one has no span, and so is in no stack trace.

mod cut;
mod rename;

use std::borrow::Cow;

use cranelift_entity::EntitySet;
use jubi_ir::host::{FuncId, HostOp, Program};
use jubi_ir::{Stmt, StmtKind};
use rustc_hash::FxHashSet;

use super::suspend::SUSPEND;
use super::{Callee, leading_to};

/// The most that a method weighs and is left whole. A statement weighs one.
const METHOD: usize = 4000;
/// The same for a loop in a heavier method, since that is where time is spent.
const LOOP: usize = 8000;
const PART: usize = 500;
const BLOCKING_CALL: usize = 60;

/// The program as it should run. Frames are stored by their function, so this comes before the
/// program is put in a checkpoint.
pub fn outline_large_methods(program: &Program) -> Cow<'_, Program> {
    let blocking = blocking(program);
    let scales = Scales { program, blocking: &blocking };
    let is_large = |&id: &FuncId| {
        let function = &program.functions[id];
        !function.in_library && scales.weigh(&function.body.root.stmts).total > METHOD
    };
    let large: Vec<FuncId> = program.functions.keys().filter(is_large).collect();
    let mut outlined = Cow::Borrowed(program);
    if large.is_empty() {
        return outlined;
    }
    let in_kernels = called_by_kernels(program);
    for id in large.into_iter().filter(|&id| !in_kernels.contains(id)) {
        let outlined = outlined.to_mut();
        let pieces =
            cut::cut(&scales, program.functions[id].clone(), outlined.functions.next_key());
        rename::make_functions(outlined, id, pieces);
    }
    outlined
}

struct Scales<'a> {
    program: &'a Program,
    blocking: &'a FxHashSet<Callee>,
}

#[derive(Clone, Copy, Default)]
struct Weight {
    total: usize,
    blocks: bool,
}

impl Weight {
    fn of_statement(blocks: bool) -> Weight {
        Weight { total: if blocks { BLOCKING_CALL } else { 1 }, blocks }
    }

    fn plus(self, other: Weight) -> Weight {
        Weight { total: self.total + other.total, blocks: self.blocks || other.blocks }
    }
}

impl Scales<'_> {
    fn weigh(&self, stmts: &[Stmt<HostOp>]) -> Weight {
        let mut weight = Weight::default();
        let mut add = |stmt| weight = weight.plus(self.weigh_alone(stmt));
        stmts.iter().for_each(|stmt| stmt.walk(&mut add));
        weight
    }

    fn weigh_alone(&self, stmt: &Stmt<HostOp>) -> Weight {
        let StmtKind::Op(_, op) = &stmt.kind else { return Weight::of_statement(false) };
        let callee = Callee::of(self.program, op);
        Weight::of_statement(callee.is_some_and(|callee| self.blocking.contains(&callee)))
    }
}

fn blocking(program: &Program) -> FxHashSet<Callee> {
    let Some((suspend, _)) = program.natives.iter().find(|(_, it)| it.name == SUSPEND) else {
        return FxHashSet::default();
    };
    let mut ends = Vec::new();
    for (id, function) in &program.functions {
        function.body.root.walk_ops(&mut |op| {
            ends.extend(matches!(op, HostOp::CallNative(it, _) if *it == suspend).then_some(id));
        });
    }
    leading_to(program, ends, None)
}

/// A kernel inlines these, and could not follow a reference through the object of locals.
fn called_by_kernels(program: &Program) -> EntitySet<FuncId> {
    let roots =
        program.sites.values().flat_map(|site| site.header.into_iter().chain([site.function]));
    program.walk_reachable_ops(roots, &mut |_| {})
}
