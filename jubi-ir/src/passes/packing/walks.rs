//! Packs a table where one loop walks along each row. A round then does the work of several, with
//! one load for them all.
//!
//! ```text
//! for (k < 30) use(t[i][k])    becomes    for (k < 15) { w = t[i][k]; use(w & 255); use(w >> 8) }
//! ```

use std::mem;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Field, Fields, Packable, Packing, index_tables, with_column};
use crate::analysis::Ranges;
use crate::passes::unroll::{copy_round, size_of};
use crate::passes::{Out, defined_by, is_in_bounds};
use crate::{Arith, Binary, Block, Body, BufferId, Compare, Const, Counted, Element, Kernel};
use crate::{KernelOp, Nest, Operand, Scalar, Stmt, StmtKind, Value};

/// The most statements that a loop's body may grow to.
const BUDGET: usize = 640;

/// A store must load its word first, so it should be rare: under this many conditions.
const RARE: usize = 2;

pub(crate) fn pack_walks(kernel: &mut Kernel, packable: &Packable) -> Packing {
    let (ranges, barred) = (Ranges::of_kernel(kernel), index_tables(&kernel.body.root));
    let mut accesses: SecondaryMap<BufferId, usize> = SecondaryMap::new();
    kernel
        .body
        .root
        .walk_ops(&mut |op| op.element().iter().for_each(|at| accesses[at.buffer] += 1));
    let mut packing = Packing::new();
    let mut root = mem::replace(&mut kernel.body.root, Body::default().root);
    root.walk_blocks_mut(&mut |block| {
        for stmt in &mut block.stmts {
            let StmtKind::Nest { label, nest, .. } = &stmt.kind else { continue };
            let Some(counted) = Counted::of(*label, nest) else { continue };
            let (Operand::Const(Const::I32(rounds @ 1..)), Compare::Lt, Some(1), true) =
                (counted.bound, counted.test, counted.step(), counted.start == Operand::int(0))
            else {
                continue;
            };
            let mut tables = walked(stmt, counted.counter, &accesses);
            // Any other row would be gathered by the host.
            tables.retain(|table| {
                let last = with_column(table, Operand::int(rounds - 1));
                table.indices[0] == kernel.iteration.into()
                    && !barred.contains(table.buffer)
                    && is_in_bounds(kernel, &ranges, &last)
            });
            let tables = choose_fields(kernel, stmt, rounds, &tables, packable);
            if !tables.is_empty() {
                widen_rounds(kernel, stmt, counted.counter, rounds, &tables);
                tables.iter().for_each(|(table, fields)| packing[table.buffer] = Some(*fields));
            }
        }
    });
    kernel.body.root = root;
    for (id, buffer) in &mut kernel.buffers {
        packing[id].into_iter().for_each(|fields| fields.apply(buffer));
    }
    packing
}

/// The tables of which the whole kernel touches only `[row][counter]` in this loop, with one load
/// and then perhaps some rare stores.
fn walked(
    repeat: &Stmt<KernelOp>,
    counter: Value,
    accesses: &SecondaryMap<BufferId, usize>,
) -> Vec<Element> {
    let (inner, mut found) = (defined_by(repeat), Vec::new());
    repeat.blocks().for_each(|body| list_accesses(body, 0, &mut found));
    let is_walked = |at: usize, element: &Element| {
        let rare = found[at..].iter().filter(|(op, depth)| {
            matches!(op, KernelOp::Store(stored, _) if stored == element) && *depth >= RARE
        });
        matches!(element.indices[..], [row, column] if !inner.contains(&row) && column == counter.into())
            && accesses[element.buffer] == 1 + rare.count()
    };
    let loads = found.iter().enumerate().filter_map(|(at, (op, _))| match op {
        KernelOp::Load(element) if is_walked(at, element) => Some(element),
        _ => None,
    });
    loads.cloned().collect()
}

/// Lists operations in order, with how many `if`s are around each. It keeps out of inner loops.
fn list_accesses<'k>(
    block: &'k Block<KernelOp>,
    depth: usize,
    found: &mut Vec<(&'k KernelOp, usize)>,
) {
    for stmt in &block.stmts {
        match &stmt.kind {
            StmtKind::Op(_, op) => found.push((op, depth)),
            StmtKind::Nest { nest: Nest::Loop { .. }, .. } | StmtKind::Arith(..) => {}
            StmtKind::Nest { nest, .. } => {
                let depth = depth + usize::from(matches!(nest, Nest::If { .. }));
                nest.blocks().for_each(|inner| list_accesses(inner, depth, found));
            }
        }
    }
}

/// Finds the number of elements to a word that saves the most loads, and the tables that it suits.
fn choose_fields(
    kernel: &Kernel,
    repeat: &Stmt<KernelOp>,
    rounds: i32,
    tables: &[Element],
    packable: &Packable,
) -> Vec<(Element, Fields)> {
    let size: usize = repeat.blocks().map(size_of).sum();
    let suited = |count: u32| {
        let fields = tables.iter().filter_map(|table| {
            let mut options =
                Fields::options(&kernel.buffers[table.buffer], packable[table.buffer]);
            Some((table.clone(), options.find(|fields| fields.count == count)?))
        });
        (count, Vec::from_iter(fields))
    };
    let counts = (2..=16).filter(|&count| rounds % count as i32 == 0);
    let options = counts.filter(|&count| size * count as usize <= BUDGET).map(suited);
    let best = options.max_by_key(|(count, tables)| tables.len() as u32 * (256 - 256 / count));
    best.map(|(_, tables)| tables).unwrap_or_default()
}

/// Makes the loop count words, with a copy of its work for each element of one.
fn widen_rounds(
    kernel: &mut Kernel,
    repeat: &mut Stmt<KernelOp>,
    counter: Value,
    rounds: i32,
    tables: &[(Element, Fields)],
) {
    let StmtKind::Nest { nest: Nest::Loop { params, body, .. }, .. } = &mut repeat.kind else {
        unreachable!("a counted loop is a loop")
    };
    let Kernel { body: Body { types, labels, .. }, buffers, .. } = kernel;
    let count = tables[0].1.count as i32;
    let position = params.iter().position(|&param| param == counter).expect("it is a parameter");
    let mut out = Out { types, stmts: body.stmts[..Counted::HEADER].to_vec(), span: repeat.span };
    let test = Arith::Compare(Compare::Lt, counter.into(), Operand::int(rounds / count));
    out.stmts[0].kind = StmtKind::Arith(out.stmts[0].results()[0], test);
    let at_end = FxHashMap::from_iter([(counter, Operand::int(rounds))]);
    out.stmts[1].blocks_mut().for_each(|arm| arm.substitute(&at_end));

    let words = tables.iter().map(|(table, fields)| {
        let is_flag = buffers[table.buffer].element == Scalar::Boolean;
        let field = Field { word: table.clone(), fields: *fields, position: 0, is_flag };
        Cursor { field, rest: out.load(table), dropped: 0 }
    });
    let mut cursors: Vec<Cursor> = words.collect();
    let first = out.binary(Binary::Mul, counter.into(), count);
    let mut current: Vec<Operand> = params.iter().map(|&param| param.into()).collect();
    for field in 0..count {
        current[position] = out.binary(Binary::Add, first, field);
        let mut round = copy_round(body, params, &current, out.types, labels);
        round.walk_blocks_mut(&mut |block| {
            let mut out = Out::new(out.types);
            mem::take(&mut block.stmts).into_iter().for_each(|it| rewrite(&mut out, it, &cursors));
            block.stmts = out.stmts;
        });
        current = round.exit.operands().to_vec();
        out.stmts.extend(round.stmts);
        cursors.iter_mut().for_each(|cursor| cursor.advance(&mut out));
    }
    current[position] = out.binary(Binary::Add, counter.into(), 1);
    body.exit.operands_mut().copy_from_slice(&current);
    body.stmts = out.stmts;
}

/// The field that a round works on, and what is left of its word.
struct Cursor {
    field: Field,
    rest: Operand,
    dropped: i32,
}

impl Cursor {
    /// Several numbers share their shifts. A last one's are better left to where it is wanted.
    fn advance(&mut self, out: &mut Out) {
        self.field.position += 1;
        if !self.field.is_flag && self.field.position + 1 < self.field.fields.count {
            self.rest = out.binary(Binary::Shr, self.rest, self.field.bit() - self.dropped);
            self.dropped = self.field.bit();
        }
    }
}

fn rewrite(out: &mut Out, stmt: Stmt<KernelOp>, cursors: &[Cursor]) {
    out.span = stmt.span;
    let StmtKind::Op(result, op) = &stmt.kind else { return out.stmts.push(stmt) };
    let buffer = op.element().map(|element| element.buffer);
    match (cursors.iter().find(|cursor| Some(cursor.field.word.buffer) == buffer), op, *result) {
        (Some(cursor), &KernelOp::Store(_, value), _) => cursor.field.write(out, value),
        (Some(cursor), _, Some(result)) => {
            cursor.field.read(out, result, cursor.rest, cursor.dropped)
        }
        (Some(_), _, None) => {}
        (None, ..) => out.stmts.push(stmt),
    }
}
