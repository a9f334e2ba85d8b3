//! Facts about the whole program, gathered once, that make each function's code better.

use cranelift_entity::{EntitySet, SecondaryMap};
use jubi_ir::host::{ClassId, FieldId, FuncId, HostOp, Place, Program, Selector, StaticId};
use jubi_ir::{Block, Nest, StmtKind};

#[derive(Default)]
pub(super) struct Summary {
    pub instantiated: EntitySet<ClassId>,
    /// Those of them that are instances of each class.
    pub instances: SecondaryMap<ClassId, Vec<ClassId>>,
    /// What a virtual call runs for each class that can receive it, subclasses first.
    pub receivers: SecondaryMap<Selector, Vec<(ClassId, FuncId)>>,
    /// The selectors for which that is not always the same.
    pub overridden: EntitySet<Selector>,
    /// Functions whose first parameter is a receiver, and so is not null.
    pub methods: EntitySet<FuncId>,
    pub owners: SecondaryMap<FieldId, Option<ClassId>>,
    pub stores: SecondaryMap<StaticId, Stores>,
}

/// How often a static can be stored to in a run.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stores {
    #[default]
    Never,
    Once,
    Often,
}

impl Summary {
    pub fn of(program: &Program) -> Summary {
        let mut summary = Summary::default();
        summary.instantiated.extend([program.strings.class, program.strings.chars_class]);
        let mut once = Vec::from_iter(program.classes.values().filter_map(|it| it.initialiser));
        let mut scanned = EntitySet::new();
        while let Some(id) = once.pop() {
            let (function, mut callees) = (&program.functions[id], Vec::new());
            if scanned.insert(id) {
                summary.scan(&function.body.root, true, &mut callees);
            }
            // Only its own parts have an initialiser's name.
            callees.retain(|&it| program.functions[it].signature.name == function.signature.name);
            once.extend(callees);
        }
        for (_, function) in program.functions.iter().filter(|&(id, _)| !scanned.contains(id)) {
            summary.scan(&function.body.root, false, &mut Vec::new());
        }
        for class in summary.instantiated.iter() {
            let supertypes = program.classes[class].supertypes.iter();
            supertypes.chain([&class]).for_each(|&above| summary.instances[above].push(class));
        }
        let mut classes: Vec<_> = program.classes.iter().collect();
        classes.sort_by_key(|(_, class)| std::cmp::Reverse(class.supertypes.len()));
        for (id, class) in classes {
            class.fields.iter().for_each(|&field| summary.owners[field] = Some(id));
            for (&selector, &method) in &class.methods {
                let receivers = &mut summary.receivers[selector];
                receivers.push((id, method));
                summary.overridden.extend((receivers[0].1 != method).then_some(selector));
                summary.methods.insert(method);
            }
        }
        summary
    }

    fn scan(&mut self, block: &Block<HostOp>, runs_once: bool, called_once: &mut Vec<FuncId>) {
        for stmt in &block.stmts {
            match &stmt.kind {
                StmtKind::Op(
                    _,
                    HostOp::New(class)
                    | HostOp::NewArray(class, _)
                    | HostOp::ArrayLiteral(class, _),
                ) => {
                    self.instantiated.insert(*class);
                }
                StmtKind::Op(_, HostOp::Store(Place::Static(id), _)) => {
                    let only = runs_once && self.stores[*id] == Stores::Never;
                    self.stores[*id] = if only { Stores::Once } else { Stores::Often };
                }
                StmtKind::Op(_, HostOp::Call(callee, _)) if runs_once => called_once.push(*callee),
                StmtKind::Nest { nest, .. } => {
                    let runs_once = runs_once && !matches!(nest, Nest::Loop { .. });
                    nest.blocks().for_each(|block| self.scan(block, runs_once, called_once));
                }
                StmtKind::Op(..) | StmtKind::Arith(..) => {}
            }
        }
    }
}
