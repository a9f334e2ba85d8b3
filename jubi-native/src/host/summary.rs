//! Facts about the whole program, gathered once, that make each function's code better.

use cranelift_entity::{EntitySet, SecondaryMap};
use jubi_ir::host::{ClassId, FieldId, FuncId, HostOp, Place, Program, Selector, StaticId};
use jubi_ir::{Block, Nest, StmtKind};

#[derive(Default)]
pub(super) struct Summary {
    pub instantiated: EntitySet<ClassId>,
    /// What a virtual call runs for each class that can receive it, subclasses first.
    pub receivers: SecondaryMap<Selector, Vec<(ClassId, FuncId)>>,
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
        let mut initialisers = EntitySet::new();
        initialisers.extend(program.classes.values().filter_map(|class| class.initialiser));
        for (id, function) in &program.functions {
            summary.scan(&function.body.root, initialisers.contains(id));
        }
        let mut classes: Vec<_> = program.classes.iter().collect();
        classes.sort_by_key(|(_, class)| std::cmp::Reverse(class.supertypes.len()));
        for (id, class) in classes {
            class.fields.iter().for_each(|&field| summary.owners[field] = Some(id));
            for (&selector, &method) in &class.methods {
                summary.receivers[selector].push((id, method));
                summary.methods.insert(method);
            }
        }
        summary
    }

    fn scan(&mut self, block: &Block<HostOp>, runs_once: bool) {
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
                StmtKind::Nest { nest, .. } => {
                    let runs_once = runs_once && !matches!(nest, Nest::Loop { .. });
                    nest.blocks().for_each(|block| self.scan(block, runs_once));
                }
                StmtKind::Op(..) | StmtKind::Arith(..) => {}
            }
        }
    }
}
