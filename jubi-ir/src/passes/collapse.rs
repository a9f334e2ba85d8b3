//! Makes each round of a kernel's last loop an iteration, for a target that wants very many.
//!
//! ```text
//! for y in 0..h { p; for x in a..a + n { q } }    becomes    for i in 0..h * n { y = i / n; x = a + i % n; p; q }
//! ```

use rustc_hash::FxHashMap;

use super::{Checks, simplify_kernel};
use crate::{Arith, Binary, Compare, Counted, Exit, Kernel, KernelOp, Nest, Operand, Stmt};
use crate::{StmtKind, Type, independence};

/// With fewer rounds, repeating what comes before the loop would cost more than it gains.
const FEWEST_ROUNDS: i64 = 16;
const MOST_ITERATIONS: i64 = 1 << 30;

impl Kernel {
    /// The same work in the same order, and how many of its iterations make one of this kernel's.
    /// The count and the loop's bounds must be constants, and the rounds independent.
    pub fn collapsed(&self) -> Option<(Kernel, u32)> {
        let mut kernel = self.clone();
        simplify_kernel(&mut kernel.body, Checks::Implicit);
        let (count, span, iteration) =
            (kernel.count.as_const()?.bits(), kernel.span, kernel.iteration);
        let StmtKind::Nest { label, nest, .. } = kernel.body.root.stmts.pop()?.kind else {
            return None;
        };
        let counted = Counted::of(label, &nest)?;
        let rounds = rounds(&counted).filter(|rounds| count * rounds <= MOST_ITERATIONS)?;
        let Nest::Loop { params, mut body, .. } = nest else { return None };
        body.stmts.drain(..Counted::HEADER);
        let leaves = |exit: &Exit| exit.breaks_to(label) || matches!(exit, Exit::Return(_));
        let (root, types) = (&mut kernel.body.root, &mut kernel.body.types);
        if params.len() > 1 || body.has_inner_exit(&leaves) || !root.stmts.iter().all(is_repeatable)
        {
            return None;
        }

        root.stmts.extend(body.stmts);
        let [outer, round] = [(); 2].map(|()| types.push(Type::I32));
        root.substitute(&FxHashMap::from_iter([(iteration, outer.into())]));
        let opening = [
            (outer, Binary::Div, iteration.into(), Operand::int(rounds as i32)),
            (round, Binary::Rem, iteration.into(), Operand::int(rounds as i32)),
            (counted.counter, Binary::Add, round.into(), counted.start),
        ];
        let define = |(value, op, a, b)| Stmt {
            kind: StmtKind::Arith(value, Arith::Binary(op, a, b)),
            span,
        };
        root.stmts.splice(..0, opening.map(define));
        kernel.count = Operand::int((count * rounds) as i32);
        independence::check_launch(&kernel, &[]).ok()?;
        Some((kernel, rounds as u32))
    }
}

fn rounds(counted: &Counted) -> Option<i64> {
    let (start, bound) = (counted.start.as_const()?.bits(), counted.bound.as_const()?.bits());
    let end = match counted.test {
        _ if counted.step() != Some(1) => return None,
        Compare::Lt => bound,
        Compare::Le if bound < i32::MAX.into() => bound + 1,
        _ => return None,
    };
    Some(end - start).filter(|rounds| (FEWEST_ROUNDS..=MOST_ITERATIONS).contains(rounds))
}

/// Whether it is cheap, and has the same effect however often it runs.
fn is_repeatable(stmt: &Stmt<KernelOp>) -> bool {
    match &stmt.kind {
        StmtKind::Arith(..) | StmtKind::Op(_, KernelOp::Load(_) | KernelOp::Check(_)) => true,
        StmtKind::Op(..) | StmtKind::Nest { nest: Nest::Loop { .. }, .. } => false,
        StmtKind::Nest { .. } => stmt.blocks().flat_map(|block| &block.stmts).all(is_repeatable),
    }
}
