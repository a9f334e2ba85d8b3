//! Finds the calls that may lead to certain functions.

use jubi_ir::host::{FuncId, HostOp, Program, Selector};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::host) enum Callee {
    Function(FuncId),
    Virtual(Selector),
}

impl Callee {
    pub fn of(program: &Program, op: &HostOp) -> Option<Callee> {
        match *op {
            HostOp::Call(function, _) => Some(Callee::Function(function)),
            HostOp::CallVirtual(selector, _) => Some(Callee::Virtual(selector)),
            HostOp::Initialise(class) => program.classes[class].initialiser.map(Callee::Function),
            _ => None,
        }
    }
}

/// The `ends` and all that may call them, but not by way of a function that calls `barrier`.
pub(in crate::host) fn leading_to(
    program: &Program,
    ends: impl IntoIterator<Item = FuncId>,
    barrier: Option<FuncId>,
) -> FxHashSet<Callee> {
    let mut callers: FxHashMap<Callee, Vec<Callee>> = FxHashMap::default();
    for (id, function) in &program.functions {
        let mut callees = Vec::new();
        function.body.root.walk_ops(&mut |op| callees.extend(Callee::of(program, op)));
        if !barrier.is_some_and(|barrier| callees.contains(&Callee::Function(barrier))) {
            for callee in callees {
                callers.entry(callee).or_default().push(Callee::Function(id));
            }
        }
    }
    for (&selector, &method) in program.classes.values().flat_map(|class| &class.methods) {
        callers.entry(Callee::Function(method)).or_default().push(Callee::Virtual(selector));
    }
    let mut found = FxHashSet::default();
    let mut pending: Vec<_> = ends.into_iter().map(Callee::Function).collect();
    while let Some(callee) = pending.pop() {
        found.insert(callee);
        pending.extend(callers.remove(&callee).unwrap_or_default());
    }
    found
}
