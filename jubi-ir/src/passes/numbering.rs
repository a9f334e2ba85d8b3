//! Computes, loads and checks each thing once, and forwards a stored value to later loads.
//!
//! ```text
//! a[i] = x; y = a[i] + b[i] + b[i]    becomes    a[i] = x; t = b[i]; y = x + t + t
//! ```

use cranelift_entity::{EntitySet, PrimaryMap};
use rustc_hash::FxHashMap;

use crate::{
    Arith, Block, BufferId, Check, Element, Kernel, KernelOp, Nest, Operand, StmtKind, Value,
};

pub(crate) fn number_values(kernel: &mut Kernel) {
    number(kernel, EntitySet::new(), true);
}

/// Leaves the arithmetic, whose results would take more registers than the words that it starts from.
pub(crate) fn number_loads(kernel: &mut Kernel) {
    number(kernel, EntitySet::new(), false);
}

/// Leaves every access to a buffer that is stored, for a kernel not yet known to be free of races.
pub(crate) fn number_pure_values(kernel: &mut Kernel) {
    let stored = kernel.usage().into_iter().filter(|(_, usage)| usage.stores);
    let mut untouched = EntitySet::new();
    untouched.extend(stored.map(|(buffer, _)| buffer));
    number(kernel, untouched, true);
}

fn number(kernel: &mut Kernel, untouched: EntitySet<BufferId>, with_arithmetic: bool) {
    let mut pass = Numbering {
        untouched,
        with_arithmetic,
        versions: kernel.buffers.keys().map(|_| 0).collect(),
        stores: 0,
        available: FxHashMap::default(),
        replacements: FxHashMap::default(),
    };
    pass.block(&mut kernel.body.root);
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Arith(Arith),
    Load(Element, u32),
    Check(Check),
}

struct Numbering {
    untouched: EntitySet<BufferId>,
    with_arithmetic: bool,
    /// The number of the last store to each buffer, which hides what was loaded before it.
    versions: PrimaryMap<BufferId, u32>,
    stores: u32,
    available: FxHashMap<Key, Operand>,
    replacements: FxHashMap<Value, Operand>,
}

impl Numbering {
    fn block(&mut self, block: &mut Block<KernelOp>) {
        let mut added = Vec::new();
        for mut stmt in std::mem::take(&mut block.stmts) {
            stmt.visit_operands_mut(&mut |operand| self.resolve(operand));
            let known = match &mut stmt.kind {
                StmtKind::Op(_, op)
                    if op.element().is_some_and(|at| self.untouched.contains(at.buffer)) =>
                {
                    None
                }
                StmtKind::Arith(result, arith) => {
                    self.with_arithmetic.then(|| (Key::Arith(ordered(*arith)), (*result).into()))
                }
                StmtKind::Op(Some(result), KernelOp::Load(element)) => {
                    Some((self.key(element), (*result).into()))
                }
                StmtKind::Op(_, KernelOp::Check(check)) => {
                    Some((Key::Check(*check), Operand::TRUE))
                }
                StmtKind::Op(_, KernelOp::Store(element, value)) => {
                    self.outdate(element.buffer);
                    Some((self.key(element), *value))
                }
                StmtKind::Op(..) => None,
                StmtKind::Nest { nest, .. } => {
                    self.nest(nest);
                    None
                }
            };
            if let Some((key, operand)) = known {
                if let Some(&earlier) = self.available.get(&key) {
                    self.replacements
                        .extend(stmt.results().iter().map(|&result| (result, earlier)));
                    continue;
                }
                self.available.insert(key.clone(), operand);
                added.push(key);
            }
            block.stmts.push(stmt);
        }
        block.exit.operands_mut().iter_mut().for_each(|operand| self.resolve(operand));
        for key in added {
            self.available.remove(&key);
        }
    }

    fn nest(&mut self, nest: &mut Nest<KernelOp>) {
        if let Nest::Loop { body, .. } = nest {
            // A later round sees the stores of an earlier one.
            body.walk_ops(&mut |op| {
                if let KernelOp::Store(element, _) = op {
                    self.outdate(element.buffer);
                }
            });
        }
        let Nest::If { then, otherwise, .. } = nest else {
            return nest.blocks_mut().for_each(|block| self.block(block));
        };
        // One arm does not see the other's stores.
        let before = self.versions.clone();
        self.block(then);
        let after_then = std::mem::replace(&mut self.versions, before);
        self.block(otherwise);
        for (buffer, &version) in &after_then {
            if self.versions[buffer] != version {
                self.outdate(buffer);
            }
        }
    }

    fn outdate(&mut self, buffer: BufferId) {
        self.stores += 1;
        self.versions[buffer] = self.stores;
    }

    fn key(&self, element: &Element) -> Key {
        Key::Load(element.clone(), self.versions[element.buffer])
    }

    fn resolve(&self, operand: &mut Operand) {
        if let Some(&earlier) = operand.as_value().and_then(|value| self.replacements.get(&value)) {
            *operand = earlier;
        }
    }
}

/// One spelling for `a + b` and `b + a`.
fn ordered(arith: Arith) -> Arith {
    match arith {
        Arith::Binary(op, a, b) if op.is_commutative() && a.as_value() < b.as_value() => {
            Arith::Binary(op, b, a)
        }
        other => other,
    }
}
