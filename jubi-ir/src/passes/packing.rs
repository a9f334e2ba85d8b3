//! Packs a table of bytes or flags into 16-bit words, where one loop walks along each row. A round
//! then does the work of several, with one load for them all.
//!
//! ```text
//! for (k < 30) use(t[i][k])    becomes    for (k < 15) { w = t[i][k]; use((byte) w); use(w >> 8) }
//! ```

use std::mem;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::unroll::{copy_round, size_of};
use super::{defined_by, is_in_bounds};
use crate::analysis::Ranges;
use crate::{
    Arith, Binary, Block, Body, BufferId, Compare, Const, Counted, Element, Joins, Kernel,
};
use crate::{KernelOp, Nest, Operand, Scalar, Span, Stmt, StmtKind, Type, Unary, Value};

/// The most statements that a loop's body may grow to.
const BUDGET: usize = 400;

/// A store must load its word first, so it should be rare: under this many conditions.
const RARE: usize = 2;

/// For each packed buffer, how many elements share a word. They have equal parts of it, from the
/// lowest bits up.
pub type Packing = SecondaryMap<BufferId, Option<u32>>;

pub(crate) fn pack_tables(kernel: &mut Kernel, allowed: &[BufferId]) -> Packing {
    let (ranges, indices) = (Ranges::of_kernel(kernel), index_sources(&kernel.body.root));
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
            let mut tables = walked(stmt, counted.counter, &accesses, &indices);
            tables.retain(|table| {
                let last = with_column(table, Operand::int(rounds - 1));
                allowed.contains(&table.buffer) && is_in_bounds(kernel, &ranges, &last)
            });
            let Some(factor) = choose_factor(kernel, stmt, rounds, &mut tables) else { continue };
            widen_rounds(kernel, stmt, counted.counter, (rounds, factor), &tables);
            tables.iter().for_each(|table| packing[table.buffer] = Some(factor as u32));
        }
    });
    kernel.body.root = root;
    for (id, buffer) in &mut kernel.buffers {
        if let (Some(factor), [_, Operand::Const(columns)]) = (packing[id], &mut buffer.extents[..])
        {
            *columns = Const::I32(columns.bits() as i32 / factor as i32);
            (buffer.element, buffer.initial_range) = (Scalar::Short, None);
        }
    }
    packing
}

fn with_column(element: &Element, column: Operand) -> Element {
    Element { buffer: element.buffer, indices: vec![element.indices[0], column] }
}

/// The values that an index depends on. The host works out some indices from its own, plain, arrays.
fn index_sources(root: &Block<KernelOp>) -> EntitySet<Value> {
    let joins = Joins::of(root);
    let mut sources: SecondaryMap<Value, Vec<Operand>> = SecondaryMap::new();
    let mut pending = Vec::new();
    root.walk_ops(&mut |op| pending.extend(op.element().into_iter().flat_map(|at| &at.indices)));
    root.walk_blocks(&mut |block| {
        for (&value, &operand) in joins.fed_by(&block.exit).iter().zip(block.exit.operands()) {
            sources[value].push(operand);
        }
        for stmt in &block.stmts {
            stmt.results().iter().for_each(|&result| sources[result].extend(stmt.operands()));
        }
    });
    super::reached(pending, &sources)
}

/// The tables of which the whole kernel touches only `[row][counter]` in this loop, with one load
/// and then perhaps some rare stores.
fn walked(
    repeat: &Stmt<KernelOp>,
    counter: Value,
    accesses: &SecondaryMap<BufferId, usize>,
    indices: &EntitySet<Value>,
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
    let mut gives_index = EntitySet::new();
    repeat.walk(&mut |stmt| {
        if let StmtKind::Op(Some(value), KernelOp::Load(element)) = &stmt.kind
            && indices.contains(*value)
        {
            gives_index.insert(element.buffer);
        }
    });
    let loads = found.iter().enumerate().filter_map(|(at, (op, _))| match op {
        KernelOp::Load(element) if is_walked(at, element) => Some(element),
        _ => None,
    });
    loads.filter(|element| !gives_index.contains(element.buffer)).cloned().collect()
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

/// The number of elements to a word that saves the most loads. Keeps the tables that it suits.
fn choose_factor(
    kernel: &Kernel,
    repeat: &Stmt<KernelOp>,
    rounds: i32,
    tables: &mut Vec<Element>,
) -> Option<i32> {
    let suits = |table: &Element, factor: i32| {
        let buffer = &kernel.buffers[table.buffer];
        let fits =
            buffer.element == Scalar::Boolean || (buffer.element, factor) == (Scalar::Byte, 2);
        let columns = buffer.extents[1].as_const();
        // Any other row would be gathered by the host.
        fits && table.indices[0] == kernel.iteration.into()
            && columns.is_some_and(|columns| columns.bits() % i64::from(factor) == 0)
    };
    let size: usize = repeat.blocks().map(size_of).sum();
    let saving = |&factor: &i32| {
        tables.iter().filter(|table| suits(table, factor)).count() as i32 * (16 - 16 / factor)
    };
    let factors = [2, 4, 8, 16].into_iter();
    let possible =
        factors.filter(|&factor| rounds % factor == 0 && size * factor as usize <= BUDGET);
    let factor = possible.max_by_key(saving).filter(|factor| saving(factor) > 0)?;
    tables.retain(|table| suits(table, factor));
    Some(factor)
}

/// Makes the loop count words, with a copy of its work for each element of one.
fn widen_rounds(
    kernel: &mut Kernel,
    repeat: &mut Stmt<KernelOp>,
    counter: Value,
    (rounds, factor): (i32, i32),
    tables: &[Element],
) {
    let StmtKind::Nest { nest: Nest::Loop { params, body, .. }, .. } = &mut repeat.kind else {
        unreachable!("a counted loop is a loop")
    };
    let Kernel { body: Body { types, labels, .. }, buffers, .. } = kernel;
    let position = params.iter().position(|&param| param == counter).expect("it is a parameter");
    let mut out = Out { types, stmts: body.stmts[..Counted::HEADER].to_vec(), span: repeat.span };
    let test = Arith::Compare(Compare::Lt, counter.into(), Operand::int(rounds / factor));
    out.stmts[0].kind = StmtKind::Arith(out.stmts[0].results()[0], test);
    let at_end = FxHashMap::from_iter([(counter, Operand::int(rounds))]);
    out.stmts[1].blocks_mut().for_each(|arm| arm.substitute(&at_end));

    let words: Vec<_> = (tables.iter())
        .map(|table| (table.clone(), out.load(table), buffers[table.buffer].element))
        .collect();
    let first = out.binary(Binary::Mul, counter.into(), factor);
    let mut current: Vec<Operand> = params.iter().map(|&param| param.into()).collect();
    for field in 0..factor {
        current[position] = out.binary(Binary::Add, first, field);
        let mut round = copy_round(body, params, &current, out.types, labels);
        round.walk_blocks_mut(&mut |block| {
            let mut out = Out { types: out.types, stmts: Vec::new(), span: out.span };
            for stmt in mem::take(&mut block.stmts) {
                out.rewrite(stmt, &words, field * 16 / factor);
            }
            block.stmts = out.stmts;
        });
        current = round.exit.operands().to_vec();
        out.stmts.extend(round.stmts);
    }
    current[position] = out.binary(Binary::Add, counter.into(), 1);
    body.exit.operands_mut().copy_from_slice(&current);
    body.stmts = out.stmts;
}

struct Out<'a> {
    types: &'a mut PrimaryMap<Value, Type>,
    stmts: Vec<Stmt<KernelOp>>,
    span: Span,
}

impl Out<'_> {
    fn push(&mut self, kind: StmtKind<KernelOp>) {
        self.stmts.push(Stmt { kind, span: self.span });
    }

    fn arith(&mut self, arith: Arith) -> Operand {
        let value = self.types.push(Type::I32);
        self.push(StmtKind::Arith(value, arith));
        value.into()
    }

    fn binary(&mut self, op: Binary, a: Operand, b: i32) -> Operand {
        self.arith(Arith::Binary(op, a, Operand::int(b)))
    }

    fn load(&mut self, element: &Element) -> Operand {
        let value = self.types.push(Type::I32);
        self.push(StmtKind::Op(Some(value), KernelOp::Load(element.clone())));
        value.into()
    }

    /// Adds a statement, in which an element of one of the `words` is the field from `bit` up.
    fn rewrite(&mut self, stmt: Stmt<KernelOp>, words: &[(Element, Operand, Scalar)], bit: i32) {
        self.span = stmt.span;
        let StmtKind::Op(result, op) = &stmt.kind else { return self.stmts.push(stmt) };
        let buffer = op.element().map(|element| element.buffer);
        let Some((element, word, scalar)) = words.iter().find(|word| Some(word.0.buffer) == buffer)
        else {
            return self.stmts.push(stmt);
        };
        let is_flag = *scalar == Scalar::Boolean;
        if let KernelOp::Store(_, value) = *op {
            let field = match is_flag {
                true => self.arith(Arith::Select(value, Operand::int(1), Operand::int(0))),
                false => self.binary(Binary::And, value, 0xff),
            };
            let (field, old) = (self.binary(Binary::Shl, field, bit), self.load(element));
            let rest = self.binary(Binary::And, old, !(if is_flag { 1 } else { 0xff } << bit));
            let joined = self.arith(Arith::Binary(Binary::Or, rest, field));
            let new = self.arith(Arith::Unary(Unary::Convert(Scalar::Short), joined));
            self.push(StmtKind::Op(None, KernelOp::Store(element.clone(), new)));
        } else if let Some(result) = *result {
            let field = if is_flag {
                Arith::Compare(
                    Compare::Ne,
                    self.binary(Binary::And, *word, 1 << bit),
                    Operand::int(0),
                )
            } else {
                Arith::Unary(Unary::Convert(Scalar::Byte), self.binary(Binary::Shr, *word, bit))
            };
            self.push(StmtKind::Arith(result, field));
        }
    }
}
