//! The last step in making a [`Program`]: what can be done only once all of it is known.

use std::collections::BTreeSet;

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::host::{ClassId, FuncId, HostOp, Place, Program, SiteId};
use crate::passes::{self, Checks};
use crate::{Operand, Stmt, StmtKind};

pub fn link(program: &mut Program) {
    debug_assert_eq!(program.verify(), Ok(()));
    fold_fixed_statics(program);
    for function in program.functions.values_mut() {
        passes::simplify(&mut function.body, Checks::Implicit);
    }
    initialise_before_launches(program);
    note_constant_counts(program);
    debug_assert_eq!(program.verify(), Ok(()));
}

/// A static that nothing assigns is a constant. That is how an `@Param` reaches kernels as one.
fn fold_fixed_statics(program: &mut Program) {
    program.statics.values_mut().for_each(|variable| variable.fixed = true);
    for function in program.functions.values() {
        function.body.root.walk_ops(&mut |op| {
            if let HostOp::Store(Place::Static(id), _) = op {
                program.statics[*id].fixed = false;
            }
        });
    }
    for function in program.functions.values_mut() {
        let mut constants = FxHashMap::default();
        function.body.root.walk(&mut |stmt| {
            if let StmtKind::Op(Some(result), HostOp::Load(Place::Static(id))) = stmt.kind
                && program.statics[id].fixed
            {
                constants.insert(result, Operand::Const(program.statics[id].initial));
            }
        });
        function.body.root.substitute(&constants);
    }
}

/// A kernel cannot run a class's initialiser, so the host runs those that it might need first.
fn initialise_before_launches(program: &mut Program) {
    let mut needed: SecondaryMap<SiteId, BTreeSet<ClassId>> = SecondaryMap::new();
    for (id, site) in &program.sites {
        program.walk_reachable_ops([site.function], &mut |op| {
            if let HostOp::Initialise(class) = op {
                needed[id].insert(*class);
            }
        });
    }
    for function in program.functions.values_mut() {
        function.body.root.walk_blocks_mut(&mut |block| {
            for stmt in std::mem::take(&mut block.stmts) {
                if let StmtKind::Op(_, HostOp::Launch { site, .. }) = stmt.kind {
                    let kinds = needed[site]
                        .iter()
                        .map(|&class| StmtKind::Op(None, HostOp::Initialise(class)));
                    block.stmts.extend(kinds.map(|kind| Stmt { kind, span: stmt.span }));
                }
                block.stmts.push(stmt);
            }
        });
    }
}

fn note_constant_counts(program: &mut Program) {
    // A site is launched from several places when it stands in a `finally` or a field initialiser.
    let mut counts: FxHashMap<SiteId, Option<i32>> = FxHashMap::default();
    for function in program.functions.values() {
        function.body.root.walk_ops(&mut |op| {
            if let HostOp::Launch { site, count, counts: Operand::NULL, .. } = op {
                let count = count.as_const().map(|count| count.bits() as i32);
                counts
                    .entry(*site)
                    .and_modify(|known| *known = count.filter(|_| *known == count))
                    .or_insert(count);
            }
        });
    }
    counts.into_iter().for_each(|(site, count)| program.sites[site].count = count);
}

impl Program {
    /// Visits the operations of some functions and of all that they may call, initialisers aside.
    /// Returns them all.
    pub fn walk_reachable_ops(
        &self,
        from: impl IntoIterator<Item = FuncId>,
        visit: &mut impl FnMut(&HostOp),
    ) -> EntitySet<FuncId> {
        let (mut seen, mut pending) = (EntitySet::new(), Vec::from_iter(from));
        while let Some(function) = pending.pop() {
            if seen.insert(function) {
                self.functions[function].body.root.walk_ops(&mut |op| {
                    visit(op);
                    if !matches!(op, HostOp::Initialise(_)) {
                        pending.extend(self.callees(op));
                    }
                });
            }
        }
        seen
    }
}
