//! What can be known of an inner loop before it starts: that it ends, and that its indices will be
//! in bounds. A loop with no checks has one way out, so NVRTC unrolls it and overlaps its loads.

use jubi_ir::{Arith, Binary, Block, Check, Compare, Counted, Facts, KernelOp, Label, Nest};
use jubi_ir::{Operand, Range, Stmt, StmtKind, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::Names;

/// A loop that constants end within this many rounds is known to end.
const MOST_ROUNDS_FOLLOWED: usize = 64;
/// A longer body is not worth having twice.
const LONGEST_COPIED: usize = 400;

/// Whether the loop's counter passes its bound before it can wrap round.
pub(super) fn ends(label: Label, nest: &Nest<KernelOp>, facts: &Facts) -> bool {
    let Some(counted) = Counted::of(label, nest) else { return false };
    let (bound, ints) = (facts.range(counted.bound), Range::of_type(Type::I32));
    let passes = |step: i64| match counted.test {
        Compare::Lt => step > 0 && ints.contains(bound.max - 1 + step),
        Compare::Le => step > 0 && ints.contains(bound.max + step),
        Compare::Gt => step < 0 && ints.contains(bound.min + 1 + step),
        Compare::Ge => step < 0 && ints.contains(bound.min + step),
        Compare::Eq | Compare::Ne => false,
    };
    counted.step().is_some_and(|step| passes(step.into()))
        || counted.rounds(MOST_ROUNDS_FOLLOWED).is_some()
}

/// A test before a loop, and what it proves of every round.
#[derive(Default)]
pub(super) struct Guard {
    pub test: String,
    pub checks: FxHashSet<Check>,
    /// Sums and differences that cannot overflow.
    pub exact: FxHashSet<Value>,
}

impl Guard {
    /// It covers the checks that each round makes of something fixed, or of the counter plus that.
    /// A loop that holds a guarded loop has no guard, so that no code is there more than twice.
    pub fn of(label: Label, nest: &Nest<KernelOp>, facts: &Facts, names: &Names) -> Option<Guard> {
        let Nest::Loop { params, body, .. } = nest else { return None };
        let counted = Counted::of(label, nest).filter(|_| ends(label, nest, facts))?;
        let last = match counted.test {
            _ if counted.step()? <= 0 || holds_checked_loop(body) => return None,
            Compare::Lt => format!("{} - 1LL", names.operand(counted.bound)),
            Compare::Le => names.operand(counted.bound),
            Compare::Gt | Compare::Ge | Compare::Eq | Compare::Ne => return None,
        };
        let sums = Sums::of(counted.counter, params, body, names)?;
        let first = names.operand(counted.start);
        let (mut guard, mut tests) = (Guard::default(), Vec::new());
        for stmt in &body.stmts {
            let StmtKind::Op(_, KernelOp::Check(check)) = stmt.kind else { continue };
            let Check::InBounds { index, extent } = check else { continue };
            let length = names.operand(extent);
            match sums.offset(index) {
                _ if !sums.is_fixed(extent) => continue,
                Some((offset, is_one_step)) => {
                    tests.push(format!("covers({length}, {first}, {last}, 0LL{offset})"));
                    guard.exact.extend(index.as_value().filter(|_| is_one_step));
                }
                None if sums.is_fixed(index) => {
                    tests.push(format!("!is_outside({}, {length})", names.operand(index)))
                }
                None => continue,
            }
            guard.checks.insert(check);
        }
        guard.test = format!("{first} > {last} || {}", tests.join(" && "));
        (!tests.is_empty()).then_some(guard)
    }
}

fn holds_checked_loop(block: &Block<KernelOp>) -> bool {
    let is_check = |stmt: &Stmt<_>| matches!(stmt.kind, StmtKind::Op(_, KernelOp::Check(_)));
    block.stmts.iter().any(|stmt| {
        let StmtKind::Nest { label, nest, .. } = &stmt.kind else { return false };
        let is_counted = Counted::of(*label, nest).is_some();
        nest.blocks()
            .any(|body| is_counted && body.stmts.iter().any(is_check) || holds_checked_loop(body))
    })
}

/// The values of a loop that are its counter plus terms from outside.
struct Sums {
    inner: FxHashSet<Operand>,
    /// The terms, each with its sign, and whether they are added to the counter itself.
    offsets: FxHashMap<Operand, (String, bool)>,
}

impl Sums {
    fn of(counter: Value, params: &[Value], body: &Block<KernelOp>, names: &Names) -> Option<Sums> {
        let mut inner: FxHashSet<Operand> = params.iter().map(|&param| param.into()).collect();
        let mut length = 0;
        body.walk(&mut |stmt| {
            inner.extend(stmt.results().iter().map(|&result| Operand::Value(result)));
            length += 1;
        });
        let offsets = FxHashMap::from_iter([(counter.into(), (String::new(), false))]);
        let mut sums = Sums { inner, offsets };
        for stmt in &body.stmts {
            let StmtKind::Arith(result, Arith::Binary(op, a, b)) = stmt.kind else { continue };
            let (moving, sign, term) = match op {
                Binary::Add if sums.is_fixed(a) => (b, '+', a),
                Binary::Add => (a, '+', b),
                Binary::Sub => (a, '-', b),
                _ => continue,
            };
            if let Some((offset, _)) = sums.offset(moving).filter(|_| sums.is_fixed(term)) {
                let offset = format!("{offset} {sign} {}", names.operand(term));
                sums.offsets.insert(result.into(), (offset, moving == counter.into()));
            }
        }
        (length <= LONGEST_COPIED).then_some(sums)
    }

    fn is_fixed(&self, operand: Operand) -> bool {
        !self.inner.contains(&operand)
    }

    fn offset(&self, index: Operand) -> Option<(&str, bool)> {
        self.offsets.get(&index).map(|(offset, is_one_step)| (offset.as_str(), *is_one_step))
    }
}
