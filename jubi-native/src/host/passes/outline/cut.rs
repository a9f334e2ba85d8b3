//! Cuts runs of statements out of a method, and puts calls in their place.
//!
//! Every statement of a heavy block goes into some part, and so does the block's exit. A value
//! that a part takes from elsewhere is therefore ready when the part begins.

use cranelift_entity::EntityRef;
use jubi_ir::host::{FuncId, Function, HostOp, Place, Slot};
use jubi_ir::{Arith, Block, Compare, Exit, Label, Nest, Operand, Span, Stmt, StmtKind};
use jubi_ir::{Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{LOOP, PART, Scales, Weight};
use crate::host::passes::{empty_block, op};

/// What a part returns if the code after it is to run. Other numbers stand for exits.
const GO_ON: Operand = Operand::int(0);

/// What is left of a method, and its parts, which still use its values, labels and slots.
pub(super) struct Pieces {
    pub method: Function,
    pub parts: Vec<Block<HostOp>>,
    /// Stands for the object of locals, which every part is given.
    pub locals: Value,
}

pub(super) fn cut(scales: &Scales, mut method: Function, first_part: FuncId) -> Pieces {
    let mut root = std::mem::replace(&mut method.body.root, empty_block(Exit::Unreachable));
    let locals = method.body.types.push(Type::Ref);
    let pieces = Pieces { method, parts: Vec::new(), locals };
    let mut cutter = Cutter { scales, pieces, first_part, carriers: FxHashMap::default() };
    cutter.block(&mut root);
    cutter.pieces.method.body.root = root;
    cutter.pieces
}

struct Cutter<'a> {
    scales: &'a Scales<'a>,
    pieces: Pieces,
    first_part: FuncId,
    /// The slots in which an exit's operands leave a part.
    carriers: FxHashMap<Way, Vec<Slot>>,
}

/// Where an exit goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Way {
    Break(Label),
    Continue(Label),
    Return,
}

/// Statements that stay together.
#[derive(Default)]
struct Run {
    stmts: Vec<Stmt<HostOp>>,
    weight: Weight,
}

impl Run {
    fn join(mut self, next: Run) -> Run {
        self.stmts.extend(next.stmts);
        Run { stmts: self.stmts, weight: self.weight.plus(next.weight) }
    }
}

impl Cutter<'_> {
    /// Returns what the block then weighs.
    fn block(&mut self, block: &mut Block<HostOp>) -> Weight {
        let stmts = std::mem::take(&mut block.stmts).into_iter();
        let mut runs: Vec<Run> = stmts.map(|stmt| self.stmt(stmt)).collect();
        while runs.iter().map(|run| run.weight.total).sum::<usize>() > PART {
            runs = self.outline_all(runs, std::mem::replace(&mut block.exit, Exit::Unreachable));
        }
        let Run { stmts, weight } = runs.into_iter().fold(Run::default(), Run::join);
        block.stmts = stmts;
        weight
    }

    fn stmt(&mut self, mut stmt: Stmt<HostOp>) -> Run {
        let as_loop = stmt.is_loop().then(|| self.scales.weigh(std::slice::from_ref(&stmt)));
        let weight = as_loop.filter(|weight| weight.total <= LOOP).unwrap_or_else(|| {
            let own = self.scales.weigh_alone(&stmt);
            stmt.blocks_mut().fold(own, |sum, inner| sum.plus(self.block(inner)))
        });
        Run { stmts: vec![stmt], weight }
    }

    fn outline_all(&mut self, runs: Vec<Run>, exit: Exit) -> Vec<Run> {
        let (mut calls, mut open) = (Vec::new(), Run::default());
        for run in runs {
            if open.weight.total >= PART {
                calls.push(self.outline(std::mem::take(&mut open), None));
            }
            open = open.join(run);
        }
        calls.push(self.outline(open, Some(exit)));
        calls
    }

    /// Returns the code that calls the part and takes its exits.
    fn outline(&mut self, Run { stmts, weight }: Run, exit: Option<Exit>) -> Run {
        let goes_on = exit.is_none();
        let mut part = Block { stmts, exit: exit.unwrap_or(Exit::Unreachable) };
        let ways = self.return_instead(&mut part);
        if goes_on {
            part.exit = Exit::Return(Some(GO_ON));
        }
        let id = FuncId::new(self.first_part.index() + self.pieces.parts.len());
        self.pieces.parts.push(part);
        let (outcome, call) =
            (self.value(Type::I32), HostOp::Call(id, vec![self.pieces.locals.into()]));
        let mut stmts = vec![op(Some(outcome), call, Span::default())];
        for (number, way) in (1..).zip(ways) {
            stmts.extend(self.take_exit(outcome, number, way));
        }
        Run { stmts, weight: Weight::of_statement(weight.blocks) }
    }

    /// Makes each exit from the part return a number, counted from 1. Returns where they went.
    fn return_instead(&mut self, part: &mut Block<HostOp>) -> Vec<Way> {
        let (mut inside, mut ways) = (FxHashSet::default(), Vec::new());
        part.walk(&mut |stmt| {
            if let StmtKind::Nest { label, .. } = stmt.kind {
                inside.insert(label);
            }
        });
        part.walk_blocks_mut(&mut |Block { stmts, exit }| {
            let way = match *exit {
                Exit::Break(label, _) if !inside.contains(&label) => Way::Break(label),
                Exit::Continue(label, _) if !inside.contains(&label) => Way::Continue(label),
                Exit::Return(_) => Way::Return,
                Exit::Break(..) | Exit::Continue(..) | Exit::Unreachable => return,
            };
            let Function { slots, body, .. } = &mut self.pieces.method;
            let carriers = self.carriers.entry(way).or_insert_with(|| {
                exit.operands().iter().map(|&operand| slots.push(body.type_of(operand))).collect()
            });
            for (&slot, &operand) in carriers.iter().zip(exit.operands()) {
                stmts.push(op(None, HostOp::Store(Place::Slot(slot), operand), Span::default()));
            }
            let position = ways.iter().position(|&known| known == way).unwrap_or_else(|| {
                ways.push(way);
                ways.len() - 1
            });
            *exit = Exit::Return(Some(Operand::int(position as i32 + 1)));
        });
        ways
    }

    /// `if outcome == number { exit }`
    fn take_exit(&mut self, outcome: Value, number: i32, way: Way) -> [Stmt<HostOp>; 2] {
        let (mut stmts, mut operands) = (Vec::new(), Vec::new());
        for slot in self.carriers[&way].clone() {
            let value = self.value(self.pieces.method.slots[slot]);
            stmts.push(op(Some(value), HostOp::Load(Place::Slot(slot)), Span::default()));
            operands.push(value.into());
        }
        let exit = match way {
            Way::Break(label) => Exit::Break(label, operands),
            Way::Continue(label) => Exit::Continue(label, operands),
            Way::Return => Exit::Return(operands.pop()),
        };
        let (test, label) = (self.value(Type::Bool), self.pieces.method.body.labels.push(()));
        let otherwise = empty_block(Exit::Break(label, Vec::new()));
        let nest = Nest::If { test: test.into(), then: Block { stmts, exit }, otherwise };
        let kinds = [
            StmtKind::Arith(
                test,
                Arith::Compare(Compare::Eq, outcome.into(), Operand::int(number)),
            ),
            StmtKind::Nest { label, results: Vec::new(), nest },
        ];
        kinds.map(|kind| Stmt { kind, span: Span::default() })
    }

    fn value(&mut self, ty: Type) -> Value {
        self.pieces.method.body.types.push(ty)
    }
}
