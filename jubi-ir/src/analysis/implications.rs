//! What the outcome of a test says about the integers that went into it.

use cranelift_entity::SecondaryMap;

use crate::{
    Arith, Binary, Block, Compare, Const, Exit, Kernel, KernelOp, Nest, Operand, Stmt, StmtKind,
    Type, Unary, Value,
};

/// How many parts of a test are followed. Tests share parts, so there may be very many.
const MOST_PARTS: usize = 64;

pub(crate) struct Implications(SecondaryMap<Value, Option<Implication>>);

/// What a boolean's value says about other values.
#[derive(Clone, Copy)]
enum Implication {
    Compare(Compare, Operand, Operand),
    Not(Operand),
    /// When the boolean is `when`, each operand has the value beside it: `&&`, `||`, `&`, `|`.
    Both {
        when: bool,
        parts: [(Operand, bool); 2],
    },
}

impl Implications {
    pub fn of(kernel: &Kernel) -> Implications {
        let mut noted = SecondaryMap::new();
        kernel.body.root.walk(&mut |stmt| note_implications(kernel, stmt, &mut noted));
        Implications(noted)
    }

    /// Reports comparisons that hold if the test has this outcome. A boolean's is `Eq`.
    pub fn follow(
        &self,
        test: Operand,
        holds: bool,
        mut report: impl FnMut(Compare, Operand, Operand),
    ) {
        let mut pending = vec![(test, holds)];
        for _ in 0..MOST_PARTS {
            let Some((test, holds)) = pending.pop() else { return };
            report(Compare::Eq, test, Const::Bool(holds).into());
            match test.as_value().and_then(|value| self.0[value]) {
                Some(Implication::Compare(op, a, b)) => {
                    report(if holds { op } else { op.negated() }, a, b)
                }
                Some(Implication::Not(opposite)) => pending.push((opposite, !holds)),
                Some(Implication::Both { when, parts }) if when == holds => {
                    pending.extend(parts.into_iter().rev())
                }
                Some(Implication::Both { .. }) | None => {}
            }
        }
    }
}

fn note_implications(
    kernel: &Kernel,
    stmt: &Stmt<KernelOp>,
    noted: &mut SecondaryMap<Value, Option<Implication>>,
) {
    let type_of = |operand| kernel.body.type_of(operand);
    match &stmt.kind {
        StmtKind::Arith(result, arith) if kernel.body.types[*result] == Type::Bool => {
            noted[*result] = match *arith {
                Arith::Compare(op, a, b) if type_of(a).is_integer() => {
                    Some(Implication::Compare(op, a, b))
                }
                Arith::Unary(Unary::Not, a) => Some(Implication::Not(a)),
                Arith::Binary(op @ (Binary::And | Binary::Or), a, b) => {
                    let when = op == Binary::And;
                    Some(Implication::Both { when, parts: [(a, when), (b, when)] })
                }
                _ => None,
            };
        }
        StmtKind::Nest { label, results, nest: nest @ Nest::If { test, then, otherwise } } => {
            let rejoins = |exit: &Exit| exit.breaks_to(*label);
            let is_plain =
                |arm: &Block<KernelOp>| rejoins(&arm.exit) && !arm.has_inner_exit(&rejoins);
            let gives_boolean = results.iter().any(|&it| kernel.body.types[it] == Type::Bool);
            if !gives_boolean || !nest.blocks().all(is_plain) {
                return;
            }
            for ((&result, &a), &b) in
                results.iter().zip(then.exit.operands()).zip(otherwise.exit.operands())
            {
                // A result that differs from one arm's constant came from the other arm.
                let (constant, other, took_then) =
                    if b.as_const().is_some() { (b, a, true) } else { (a, b, false) };
                if let Operand::Const(Const::Bool(constant)) = constant {
                    let when = !constant;
                    noted[result] = Some(Implication::Both {
                        when,
                        parts: [(*test, took_then), (other, when)],
                    });
                }
            }
        }
        StmtKind::Arith(..) | StmtKind::Op(..) | StmtKind::Nest { .. } => {}
    }
}
