//! Where the operands of each exit go.

use cranelift_entity::SecondaryMap;

use crate::{Block, Exit, Label, Nest, StmtKind, Value};

pub struct Joins {
    results: SecondaryMap<Label, Vec<Value>>,
    params: SecondaryMap<Label, Vec<Value>>,
}

impl Joins {
    pub fn of<O>(root: &Block<O>) -> Joins {
        let mut joins = Joins { results: SecondaryMap::new(), params: SecondaryMap::new() };
        root.walk(&mut |stmt| {
            if let StmtKind::Nest { label, results, nest } = &stmt.kind {
                joins.results[*label].clone_from(results);
                if let Nest::Loop { params, .. } = nest {
                    joins.params[*label].clone_from(params);
                }
            }
        });
        joins
    }

    /// The results or loop parameters that receive the exit's operands, in order.
    pub fn fed_by(&self, exit: &Exit) -> &[Value] {
        match exit {
            Exit::Break(label, _) => &self.results[*label],
            Exit::Continue(label, _) => &self.params[*label],
            Exit::Return(_) | Exit::Unreachable => &[],
        }
    }
}
