//! Reorders straight code so that what the accumulator holds is used before it is replaced, and a
//! word is loaded only when it can go straight there.
//!
//! ```text
//! x = a + 1; y = b + 2; z = x ^ 3; store y; store z    becomes
//! x = a + 1; z = x ^ 3; y = b + 2; store y; store z
//! ```

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::liveness;
use crate::code::{Code, Inst, Line, Reg, Word, commutes, variable};

/// A bit for each step of a run.
type Steps = u64;

/// Instructions that stay together, since flags pass between them or they shift one word.
struct Step<'c> {
    lines: &'c [Line],
    /// All the steps that must come before it.
    needs: Steps,
}

/// What two steps may conflict over.
#[derive(PartialEq, Eq, Hash)]
enum Cell<'c> {
    Register(Reg),
    Variable(Option<&'c str>),
}

pub fn schedule(code: &mut Code) {
    let (reads, bundles) = (code.reads(), bundles(code));
    let bundles: Vec<&[Line]> = bundles.into_iter().map(|range| &code.lines[range]).collect();
    let is_fixed = |bundle: &&[Line]| {
        !bundle.iter().all(|line| line.inst.is_pure() || matches!(line.inst, Inst::Store { .. }))
    };
    let mut lines = Vec::with_capacity(code.lines.len());
    for run in bundles.split_inclusive(is_fixed).flat_map(|run| run.chunks(Steps::BITS as usize)) {
        let (free, end) = run.split_at(run.len() - usize::from(is_fixed(&run[run.len() - 1])));
        let orders = [run.to_vec(), [&reorder(&steps(free)), end].concat()];
        let best = orders.into_iter().min_by_key(|order| count_moves(order, &reads));
        lines.extend(best.into_iter().flatten().flatten().cloned());
    }
    code.lines = lines;
}

fn bundles(code: &Code) -> Vec<Range<usize>> {
    let flags = liveness::flags_after(code);
    let mut bundles: Vec<Range<usize>> = Vec::new();
    for (position, inst) in code.insts().enumerate() {
        let goes_on = |before: usize| {
            let shifts = |reg| code.lines[before].inst.written() == Some(reg);
            flags[before] || matches!(*inst, Inst::Shift { reg, .. } if shifts(reg))
        };
        match bundles.last_mut() {
            Some(last) if goes_on(position - 1) => last.end += 1,
            _ => bundles.push(position..position + 1),
        }
    }
    bundles
}

fn steps<'c>(bundles: &[&'c [Line]]) -> Vec<Step<'c>> {
    // The steps that have touched each cell, with all that those need.
    let (mut readers, mut writers) = (FxHashMap::default(), FxHashMap::default());
    let steps = bundles.iter().enumerate().map(|(position, &lines)| {
        let (mut read, mut written) = (Vec::new(), Vec::new());
        for Line { inst, .. } in lines {
            read.extend(inst.read().map(Cell::Register));
            written.extend(inst.changed().map(Cell::Register));
            match inst {
                Inst::Load { address, .. } => read.push(Cell::Variable(variable(address))),
                Inst::Store { address, .. } => written.push(Cell::Variable(variable(address))),
                _ => {}
            }
        }
        let before = read.iter().chain(&written).filter_map(|place| writers.get(place));
        let before = before.chain(written.iter().filter_map(|place| readers.get(place)));
        let needs = before.fold(0, |all: Steps, &steps: &Steps| all | steps);
        for (users, places) in [(&mut readers, read), (&mut writers, written)] {
            places
                .into_iter()
                .for_each(|it| *users.entry(it).or_default() |= needs | 1 << position);
        }
        Step { lines, needs }
    });
    steps.collect()
}

impl Step<'_> {
    /// Whether it may wait until something wants its word.
    fn is_lazy(&self) -> bool {
        matches!(self.lines, [Line { inst: Inst::Load { .. } | Inst::PeNumber { .. }, .. }])
    }

    /// What it leaves in the accumulator, if it uses that.
    fn leaves(&self) -> Option<Word> {
        self.lines.iter().rev().find_map(|line| left_by(&line.inst))
    }

    fn starts_from(&self, held: Word) -> bool {
        match self.lines[0].inst {
            Inst::Move { from, .. } | Inst::Store { from, .. } | Inst::Test(from) => from == held,
            ref inst => fetched_by(inst).contains(&Some(held)),
        }
    }
}

fn reorder<'c>(steps: &[Step<'c>]) -> Vec<&'c [Line]> {
    let members = |set: Steps| (0..steps.len()).filter(move |at| set >> at & 1 == 1);
    let set_of = |test: fn(&Step) -> bool| {
        (0..steps.len()).filter(|&at| test(&steps[at])).fold(0, |set: Steps, at| set | 1 << at)
    };
    let (mut pending, eager) = (set_of(|_| true), set_of(|step| !step.is_lazy()));
    let (mut order, mut held) = (Vec::new(), None);
    while let Some(first) = members(pending & eager).chain(members(pending)).next() {
        let ready = members(pending & eager).filter(|&at| steps[at].needs & pending & eager == 0);
        let following = ready.filter(|&at| held.is_some_and(|held| steps[at].starts_from(held)));
        let next = following.min_by_key(|&at| steps[at].leaves().is_some()).unwrap_or(first);
        let taken = steps[next].needs & pending | 1 << next;
        order.extend(members(taken).map(|at| steps[at].lines));
        (pending, held) = (pending & !taken, steps[next].leaves().or(held));
    }
    order
}

/// The words of which one must be in the accumulator.
fn fetched_by(inst: &Inst) -> [Option<Word>; 2] {
    match *inst {
        Inst::Alu { op, a, b, .. } => [Some(a), commutes(op).then_some(b)],
        Inst::Where { reg, .. } => [Some(Word::Reg(reg)), None],
        Inst::Order { low, high, .. } => [low, high].map(|reg| Some(Word::Reg(reg))),
        _ => [None; 2],
    }
}

fn left_by(inst: &Inst) -> Option<Word> {
    match *inst {
        Inst::Alu { to, a, .. } => Some(to.map_or(a, Word::Reg)),
        Inst::Where { reg, .. } | Inst::Shift { reg, .. } => Some(Word::Reg(reg)),
        _ => None,
    }
}

/// Roughly how many `mova`s and `movr`s the code would take in this order.
fn count_moves(order: &[&[Line]], reads: &SecondaryMap<Reg, u32>) -> usize {
    let mut seen: FxHashMap<Reg, u32> = FxHashMap::default();
    // The words that may be in the accumulator, each with whether it is nowhere else.
    let mut held: Vec<(Word, bool)> = Vec::new();
    let mut moves = 0;
    for Line { inst, .. } in order.iter().copied().flatten() {
        inst.read().for_each(|reg| *seen.entry(reg).or_default() += 1);
        let is_wanted = |word: Word| {
            word.reg().is_some_and(|reg| seen.get(&reg).copied().unwrap_or(0) < reads[reg])
        };
        let fetched = fetched_by(inst);
        match *inst {
            Inst::Load { to, .. } | Inst::PeNumber { to } | Inst::Get { to, .. } => {
                held.push((Word::Reg(to), false))
            }
            Inst::Move { to, from } if !is_wanted(from) => {
                held.iter_mut().filter(|it| it.0 == from).for_each(|it| it.0 = Word::Reg(to))
            }
            _ if fetched[0].is_some() => {
                moves += usize::from(!held.iter().any(|it| fetched.contains(&Some(it.0))));
                moves += held.drain(..).filter(|&(word, only)| only && is_wanted(word)).count();
                held.extend(left_by(inst).map(|word| (word, inst.written().is_some())));
            }
            _ => {}
        }
    }
    moves
}
