//! Makes one iteration of several that follow each other, and folds their arrays into tables. What
//! were neighbours' elements are then mostly the iteration's own, and need loading only once.
//!
//! ```text
//! i < 8: b[i] = a[i] + a[i + 1]    becomes
//! i < 4: b[i][0] = a[i][0] + a[i][1]; b[i][1] = a[i][1] + a[i + 1][0]
//! ```

use std::mem;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Out;
use super::unroll::{renamed, size_of};
use crate::{Arith, Binary, Block, Body, BufferId, Compare, Const, Element, Exit, Facts, Kernel};
use crate::{KernelOp, Nest, Operand, Spread, StmtKind, Type};

const WIDEST: usize = 16;
/// The most statements that the kernel may grow to.
const BUDGET: usize = 1600;
/// Code must be sent too. A load that is saved pays for this much of it in some ten launches.
const STATEMENTS_PER_LOAD: usize = 32;

/// `iteration + offset`, which may be wrapped round a ring of some length.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Neighbour {
    offset: i32,
    ring: Option<i32>,
}

/// What blocking has made of a kernel.
pub(crate) struct Blocked {
    /// The arrays that are now tables, whose last rows may be only partly there.
    pub folded: Vec<BufferId>,
    /// The first indices of their accesses.
    pub rows: FxHashSet<Operand>,
}

/// Leaves an iteration for each of the `lanes`, or a few. `gains` says whether an array would gain
/// by being a table even where no neighbour is read.
pub(crate) fn block_iterations(
    kernel: &mut Kernel,
    facts: &Facts,
    lanes: usize,
    gains: impl Fn(BufferId) -> bool,
) -> Option<Blocked> {
    let count = kernel.count.as_const()?.bits() as usize;
    let reach = Reach::of(kernel, facts)?;
    let size = size_of(&kernel.body.root).max(1);
    let widest = WIDEST.min(BUDGET / size);
    let passes = count.div_ceil(lanes);
    let even = passes.div_ceil(passes.div_ceil(widest.max(1)).max(1));
    // A ring must close on a whole row.
    let neighbours = || reach.folded.values().flatten();
    let closes = |width| neighbours().all(|it| it.ring.is_none_or(|ring| ring % width == 0));
    let width = (2..=even as i32).rev().find(|&width| closes(width))?;
    let folded = reach.folded.iter().filter(|(_, accesses)| !accesses.is_empty());
    let folded: Vec<BufferId> = folded.map(|(id, _)| id).collect();
    let saved =
        |&id: &BufferId| FxHashSet::from_iter(&reach.folded[id]).len() - 1 + usize::from(gains(id));
    if folded.iter().map(saved).sum::<usize>() * STATEMENTS_PER_LOAD < size {
        return None;
    }
    let rows_of = |length: i64| Operand::int((length as u32).div_ceil(width as u32) as i32);
    for &id in &folded {
        let extents = &mut kernel.buffers[id].extents;
        *extents = vec![rows_of(extents[0].as_const()?.bits()), Operand::int(width)];
    }
    kernel.count = rows_of(count as i64);
    Some(Blocked { folded, rows: reach.repeat_work(kernel, count as i32, width) })
}

/// The elements that an iteration touches.
struct Reach {
    neighbours: FxHashMap<Operand, Neighbour>,
    folded: SecondaryMap<BufferId, Vec<Neighbour>>,
}

impl Reach {
    /// `None` unless each buffer is read alike by all iterations, or is touched only at neighbours.
    /// Nor may the kernel fault, since that names the iteration.
    fn of(kernel: &Kernel, facts: &Facts) -> Option<Reach> {
        let own = (kernel.iteration.into(), Neighbour { offset: 0, ring: None });
        let mut reach =
            Reach { neighbours: FxHashMap::from_iter([own]), folded: SecondaryMap::new() };
        let (mut is_regular, mut common) =
            (kernel.body.root.exit == Exit::Return(None), Vec::new());
        kernel.body.root.walk(&mut |stmt| match &stmt.kind {
            &StmtKind::Arith(value, Arith::Binary(op, a, b)) => {
                let neighbour = reach.follow(op, a, b, facts);
                reach.neighbours.extend(neighbour.map(|neighbour| (value.into(), neighbour)));
            }
            StmtKind::Op(_, KernelOp::Load(Element { buffer, indices }))
                if indices.iter().all(|&index| facts.spread(index) == Spread::Uniform) =>
            {
                common.push(*buffer)
            }
            StmtKind::Op(_, op @ (KernelOp::Load(element) | KernelOp::Store(element, _)))
                if let [Operand::Const(_)] = kernel.buffers[element.buffer].extents[..]
                    && let Some(&neighbour) = reach.neighbours.get(&element.indices[0])
                    && (neighbour.ring.is_none() || matches!(op, KernelOp::Load(_))) =>
            {
                reach.folded[element.buffer].push(neighbour)
            }
            StmtKind::Op(_, op) => is_regular &= matches!(op, KernelOp::Accumulate(..)),
            StmtKind::Arith(..) | StmtKind::Nest { .. } => {}
        });
        (is_regular && common.iter().all(|&id| reach.folded[id].is_empty())).then_some(reach)
    }

    fn follow(&self, op: Binary, a: Operand, b: Operand, facts: &Facts) -> Option<Neighbour> {
        let (a, b) = if op == Binary::Add && a.as_const().is_some() { (b, a) } else { (a, b) };
        let (&Neighbour { offset, ring: None }, Const::I32(b)) =
            (self.neighbours.get(&a)?, b.as_const()?)
        else {
            return None;
        };
        // Far from the limits of an `int`, nothing here can wrap.
        let moved = |by: Option<i32>| by.filter(|by| by.unsigned_abs() < 1 << 28);
        let (offset, ring) = match op {
            Binary::Add => (moved(offset.checked_add(b))?, None),
            Binary::Sub => (moved(offset.checked_sub(b))?, None),
            Binary::Rem if b > 0 && offset >= 0 && facts.range(a).min >= 0 => (offset, Some(b)),
            _ => return None,
        };
        Some(Neighbour { offset, ring })
    }

    /// Writes the work out `width` times. Returns the rows that it touches.
    fn repeat_work(&self, kernel: &mut Kernel, count: i32, width: i32) -> FxHashSet<Operand> {
        let Kernel { body: Body { root, types, labels, .. }, iteration, span, .. } = kernel;
        let work = mem::replace(root, Body::default().root);
        // It stands for the new iteration while the old one is replaced.
        let block = types.push(Type::I32);
        let mut out = Out { types, stmts: Vec::new(), span: *span };
        let first = out.binary(Binary::Mul, (*iteration).into(), width);
        let (mut rows, mut copies) = (FxHashMap::default(), Vec::new());
        for column in 0..width {
            let mut copy = work.clone();
            copy.walk_blocks_mut(&mut |inner| {
                for element in
                    inner.stmts.iter_mut().filter_map(|it| self.folded_element(&mut it.kind))
                {
                    let Neighbour { offset, ring } = self.neighbours[&element.indices[0]];
                    let (step, ring) =
                        ((offset + column).div_euclid(width), ring.map(|it| it / width));
                    // A whole turn leads back to the iteration's own row.
                    let is_own = ring.is_some_and(|ring| step % ring == 0 && count <= ring * width);
                    let (step, ring) = if is_own { (0, None) } else { (step, ring) };
                    let row = *rows
                        .entry((step, ring))
                        .or_insert_with(|| row_of(&mut out, (*iteration).into(), step, ring));
                    let row = if row == (*iteration).into() { block.into() } else { row };
                    element.indices = vec![row, Operand::int((offset + column).rem_euclid(width))];
                }
            });
            let mut own = Out { types: out.types, stmts: Vec::new(), span: *span };
            let given = [own.binary(Binary::Add, first, column), (*iteration).into()];
            own.stmts.extend(renamed(copy, &[*iteration, block], &given, own.types, labels).stmts);
            copies.push(own.stmts);
        }
        // The last iteration may have only the first few columns.
        let whole = if count % width == 0 { width } else { count % width };
        let rest = copies.split_off(whole as usize).concat();
        out.stmts.extend(copies.concat());
        let (has_rest, label) = (out.types.push(Type::Bool), labels.push(()));
        let test = Arith::Compare(Compare::Lt, (*iteration).into(), Operand::int(count / width));
        let [then, otherwise] =
            [rest, Vec::new()].map(|stmts| Block { stmts, exit: Exit::Break(label, Vec::new()) });
        out.push(StmtKind::Arith(has_rest, test));
        let nest = Nest::If { test: has_rest.into(), then, otherwise };
        out.push(StmtKind::Nest { label, results: Vec::new(), nest });
        root.stmts = out.stmts;
        rows.into_values().collect()
    }

    fn folded_element<'k>(&self, kind: &'k mut StmtKind<KernelOp>) -> Option<&'k mut Element> {
        let StmtKind::Op(_, KernelOp::Load(element) | KernelOp::Store(element, _)) = kind else {
            return None;
        };
        (!self.folded[element.buffer].is_empty()).then_some(element)
    }
}

fn row_of(out: &mut Out, own: Operand, step: i32, ring: Option<i32>) -> Operand {
    let row = if step == 0 { own } else { out.binary(Binary::Add, own, step) };
    ring.map_or(row, |ring| out.binary(Binary::Rem, row, ring))
}
