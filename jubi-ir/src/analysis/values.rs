//! Where each value is defined, and which others are computed from it.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::{Arith, Block, Joins, KernelOp, Nest, Operand, StmtKind, Value};

impl Block<KernelOp> {
    /// For each value that is the result of arithmetic, that.
    pub fn definitions(&self) -> SecondaryMap<Value, Option<Arith>> {
        let mut definitions = SecondaryMap::new();
        self.walk(&mut |stmt| {
            if let StmtKind::Arith(result, arith) = stmt.kind {
                definitions[result] = Some(arith);
            }
        });
        definitions
    }

    /// The values that may change from one round of a loop to the next.
    pub fn defined_in_loops(&self) -> EntitySet<Value> {
        let mut defined = EntitySet::new();
        self.walk(&mut |stmt| {
            if let StmtKind::Nest { nest: Nest::Loop { params, body, .. }, .. } = &stmt.kind {
                defined.extend(params.iter().copied());
                body.walk(&mut |stmt| defined.extend(stmt.results().iter().copied()));
            }
        });
        defined
    }

    /// For each value, those that are computed straight from it or that it is passed to.
    pub fn users(&self) -> SecondaryMap<Value, Vec<Value>> {
        let (mut users, joins) = (SecondaryMap::<_, Vec<_>>::new(), Joins::of(self));
        let mut feed = |(&user, operand): (&Value, &Operand)| {
            operand.as_value().into_iter().for_each(|value| users[value].push(user))
        };
        self.walk_blocks(&mut |Block { stmts, exit }| {
            joins.fed_by(exit).iter().zip(exit.operands()).for_each(&mut feed);
            for stmt in stmts {
                let operands = stmt.operands();
                match &stmt.kind {
                    StmtKind::Nest { nest, .. } => {
                        nest.params().iter().zip(&operands).for_each(&mut feed)
                    }
                    StmtKind::Arith(result, _) | StmtKind::Op(Some(result), _) => {
                        operands.iter().for_each(|operand| feed((result, operand)))
                    }
                    StmtKind::Op(None, _) => {}
                }
            }
        });
        users
    }

    /// Some values, their [users](Block::users), and so on.
    pub fn derived_from(&self, mut pending: Vec<Value>) -> EntitySet<Value> {
        let (users, mut derived) = (self.users(), EntitySet::new());
        while let Some(value) = pending.pop() {
            if derived.insert(value) {
                pending.extend(&users[value]);
            }
        }
        derived
    }
}

/// The values among `pending`, their sources, and so on.
pub(crate) fn reached<T: Copy + Into<Operand>>(
    mut pending: Vec<T>,
    sources: &SecondaryMap<Value, Vec<T>>,
) -> EntitySet<Value> {
    let mut reached = EntitySet::new();
    while let Some(next) = pending.pop() {
        if let Operand::Value(value) = next.into()
            && reached.insert(value)
        {
            pending.extend(&sources[value]);
        }
    }
    reached
}
