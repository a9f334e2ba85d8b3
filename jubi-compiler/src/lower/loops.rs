//! Loops: their counters and pointers on the sequencer, and how they know when to stop.

use jubi_ir::{Block, Compare, Counted, Exit, KernelOp, Label, Operand, Value, is_left};
use ubi_asm::{Op, SEQUENCER_REGISTERS};

use super::Lowering;
use super::control::Join;
use crate::code::{Branch, Inst, Seq};
use crate::survey::Linear;

/// Sequencer registers that go up by a constant in each round.
#[derive(Default)]
pub(super) struct OpenLoop {
    counters: Vec<(Seq, i32)>,
    pointers: Vec<Pointer>,
}

struct Pointer {
    register: Seq,
    terms: Vec<(Seq, i32)>,
    step: i32,
}

/// A loop whose rounds the sequencer knows at its entry, and counts down instead of testing.
pub(super) struct Countdown {
    register: Seq,
    rounds: Linear,
    results: Vec<Operand>,
}

impl Lowering<'_> {
    pub(super) fn countdown(&mut self, counted: Counted) -> Option<Countdown> {
        let (_, step) = self.counter(counted.counter).filter(|_| self.out.optimising)?;
        let (near, far, extra) = match (counted.test, step.signum()) {
            (Compare::Lt, 1) => (counted.start, counted.bound, 0),
            (Compare::Le, 1) => (counted.start, counted.bound, 1),
            (Compare::Gt, -1) => (counted.bound, counted.start, 0),
            (Compare::Ge, -1) => (counted.bound, counted.start, 1),
            _ => return None,
        };
        // Neither the counter nor the distance that it goes may wrap.
        let [low, high, bound] = [near, far, counted.bound].map(|it| self.survey.facts.range(it));
        let overshoot = i64::from(step) + (extra - 1) * i64::from(step.signum());
        let ends = [high.max - low.min + extra, high.min - low.max];
        let mut ends = ends.into_iter().chain([bound.min + overshoot, bound.max + overshoot]);
        ends.try_for_each(|end| i32::try_from(end).map(drop)).ok()?;

        let distance = (self.survey.on_sequencer(far)?)
            .plus(&self.survey.on_sequencer(near)?, -1)
            .plus(&Linear::constant(extra as i32), 1);
        let rounds = match distance.as_constant() {
            Some(distance) => {
                Linear::constant((distance.max(0) as u32).div_ceil(step.unsigned_abs()) as i32)
            }
            None => Some(distance).filter(|_| step.unsigned_abs() == 1)?,
        };
        Some(Countdown { register: self.spare_register()?, rounds, results: counted.results })
    }

    /// One that is free until the outermost loop ends.
    fn spare_register(&mut self) -> Option<Seq> {
        let register = Some(self.next_pointer).filter(|&at| u32::from(at) < SEQUENCER_REGISTERS)?;
        self.next_pointer += 1;
        Some(Seq(register))
    }

    pub(super) fn repeat(
        &mut self,
        label: Label,
        params: &[Value],
        initial: &[Operand],
        body: &Block<KernelOp>,
        countdown: Option<Countdown>,
    ) {
        let span = self.out.span;
        let registers = self.declare(params);
        self.pass(&registers, initial);
        let (mut counters, mut starts) = (Vec::new(), Vec::new());
        for (&param, &start) in params.iter().zip(initial) {
            if let Some((register, step)) = self.counter(param) {
                let start = self.survey.on_sequencer(start).expect("a counter starts there");
                self.out.sum_terms(register, &start.terms, start.constant);
                counters.push((register, step));
                starts.push((register, start));
            }
        }
        self.loops.push(OpenLoop { counters, pointers: Vec::new() });

        let entry = self.out.code.lines.len();
        let [top, end] = [(); 2].map(|()| self.out.code.target());
        if let Some(Countdown { register, rounds, .. }) = &countdown {
            self.out.sum_terms(*register, &rounds.terms, rounds.constant);
            if rounds.as_constant().is_none_or(|rounds| rounds == 0) {
                self.out.jump(Branch::Positive(*register), top);
                self.out.jump(Branch::Always, end);
            }
        }
        self.out.push(Inst::Label(top));
        let level = self.out.open(None);
        self.continues.insert(label, Join { level, registers });
        let header = if countdown.is_some() { Counted::HEADER } else { 0 };
        self.statements(&body.stmts[header..], &body.exit);
        self.out.span = span;
        self.out.push(Inst::Close(level));

        let OpenLoop { counters, pointers } = self.loops.pop().expect("this loop is open");
        let steps = pointers.iter().map(|pointer| (pointer.register, pointer.step));
        for (register, step) in counters.into_iter().chain(steps) {
            self.out.sequencer_constant(Op::SAdd, register, step);
        }
        match countdown {
            Some(Countdown { register, results, .. }) => {
                if is_left(&body.stmts[Counted::HEADER..]) {
                    self.out.jump(Branch::NoneActive, end);
                }
                self.out.jump(Branch::Countdown(register), top);
                self.out.push(Inst::Label(end));
                self.statements(&[], &Exit::Break(label, results));
            }
            None => self.out.jump(Branch::AnyActive, top),
        }
        self.start_pointers(entry, &pointers, &starts);
    }

    /// Puts their first values at a loop's entry, now that its body has shown which it needs.
    fn start_pointers(&mut self, entry: usize, pointers: &[Pointer], starts: &[(Seq, Linear)]) {
        let rest = self.out.code.lines.split_off(entry);
        for pointer in pointers {
            let mut first = Linear { terms: pointer.terms.clone(), ..Linear::default() };
            for (counter, start) in starts.iter().filter(|_| self.out.optimising) {
                let factor = first.factor(*counter);
                first = first
                    .plus(&Linear::register(*counter), factor.wrapping_neg())
                    .plus(start, factor);
            }
            self.out.sum_terms(pointer.register, &first.terms, first.constant);
        }
        self.out.code.lines.extend(rest);
        if self.loops.is_empty() {
            self.next_pointer = self.survey.first_unused;
        }
    }

    /// A sequencer register that holds the sum of the terms, if there are any.
    pub(super) fn pointer(&mut self, terms: &[(Seq, i32)]) -> Option<Seq> {
        if let [] | [(_, 1)] = terms {
            return terms.first().map(|&(register, _)| register);
        }
        self.running_pointer(terms).or_else(|| {
            self.out.sum_terms(Seq::POINTER, terms, 0);
            Some(Seq::POINTER)
        })
    }

    /// A register that keeps up with the innermost counter among the terms by one addition a round.
    fn running_pointer(&mut self, terms: &[(Seq, i32)]) -> Option<Seq> {
        let sum = Linear { terms: terms.to_vec(), ..Linear::default() };
        let step_in = |open: &OpenLoop| {
            let steps =
                open.counters.iter().map(|&(counter, by)| sum.factor(counter).wrapping_mul(by));
            steps.fold(0, i32::wrapping_add)
        };
        let counts = |open: &OpenLoop| open.counters.iter().any(|&(seq, _)| sum.factor(seq) != 0);
        let at = self.loops.iter().rposition(counts)?;
        let open = &self.loops[at];
        if let Some(known) = open.pointers.iter().find(|pointer| pointer.terms == terms) {
            return Some(known.register);
        }
        let (step, register) = (step_in(open), self.spare_register()?);
        self.loops[at].pointers.push(Pointer { register, terms: sum.terms, step });
        Some(register)
    }
}
