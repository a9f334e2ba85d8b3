//! Range analysis: an interval for each integer, narrowed by the tests that lead to its uses.
//!
//! The whole body is swept until what flows round loops and through memory stops growing, with
//! jumps to the limits of Java's types to get there quickly. Further sweeps then take back what the
//! jumps gave away, so that the counter of `for (s = 0; s < 300; s++)` ends up as `0..=300`.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::decay::Decay;
use super::implications::Implications;
use super::totals::bound_totals;
use crate::{
    Arith, Block, BufferId, Check, Compare, Const, Exit, Joins, Kernel, KernelOp, Label, Nest,
    Operand, Range, Scalar, Stmt, StmtKind, Unary, Value,
};

const NARROWING_SWEEPS: usize = 2;

pub(crate) struct Ranges {
    values: PrimaryMap<Value, Range>,
    contents: PrimaryMap<BufferId, Range>,
}

/// What is known at one point of the body.
pub(crate) struct Known {
    ranges: PrimaryMap<Value, Range>,
    /// The ranges that the tests on the way here replaced, to be restored on the way out.
    replaced: Vec<(Value, Range)>,
    /// The integer comparisons that hold here, each `Lt`, `Le` or `Ne`.
    pub relations: Vec<(Compare, Operand, Operand)>,
}

type Observer<'a, 'k> = &'a mut dyn FnMut(&'k Stmt<KernelOp>, &Known);

impl Ranges {
    pub fn of_kernel(kernel: &Kernel) -> Ranges {
        Ranges::observing(kernel, &mut |_, _| {})
    }

    /// Shows the observer each statement, in the order written, with what is known before it.
    pub fn observing<'k>(kernel: &'k Kernel, observer: Observer<'_, 'k>) -> Ranges {
        Ranges::settle(Sweep::new(kernel), observer)
    }

    /// As [`Ranges::observing`], but also follows decays and totals, which takes twice as long.
    pub fn closely<'k>(kernel: &'k Kernel, observer: Observer<'_, 'k>) -> Ranges {
        let sweep = |totals| Sweep {
            decays: Decay::all_in(&kernel.body.root),
            totals,
            ..Sweep::new(kernel)
        };
        let first = Ranges::settle(sweep(FxHashMap::default()), &mut |_, _| {});
        Ranges::settle(sweep(bound_totals(kernel, &first)), observer)
    }

    fn settle<'k>(mut sweep: Sweep<'k>, observer: Observer<'_, 'k>) -> Ranges {
        loop {
            sweep.run(&mut |_, _| {});
            if !sweep.fed_back.widen(&sweep.found) {
                break;
            }
        }
        for _ in 0..NARROWING_SWEEPS {
            sweep.fed_back = sweep.found.clone();
            sweep.run(&mut |_, _| {});
        }
        sweep.run(observer);
        let contents = sweep.kernel.buffers.keys().map(|buffer| sweep.contents(buffer)).collect();
        Ranges { values: sweep.known.ranges, contents }
    }

    pub fn of(&self, operand: Operand) -> Range {
        range_in(&self.values, operand)
    }

    pub fn contents(&self, buffer: BufferId) -> Range {
        self.contents[buffer]
    }
}

fn range_in(ranges: &PrimaryMap<Value, Range>, operand: Operand) -> Range {
    match operand {
        Operand::Value(value) => ranges[value],
        Operand::Const(constant) => Range::of_const(constant),
    }
}

impl Known {
    pub fn range(&self, operand: Operand) -> Range {
        range_in(&self.ranges, operand)
    }

    pub fn proves(&self, check: Check) -> bool {
        let holds = |op, a, b| {
            self.range(a).decide(op, self.range(b)) == Some(true)
                || self.relations.contains(&(op, a, b))
        };
        match check {
            Check::InBounds { index, extent } => {
                self.range(index).min >= 0 && holds(Compare::Lt, index, extent)
            }
            Check::NonZero(divisor) => [Const::I32(0), Const::I64(0)]
                .iter()
                .any(|&zero| holds(Compare::Ne, divisor, zero.into())),
            Check::NonNull(present) => self.range(present).min == 1,
        }
    }

    fn relate(&mut self, op: Compare, a: Operand, b: Operand) {
        self.narrow(a, self.range(a).satisfying(op, self.range(b)));
        self.narrow(b, self.range(b).satisfying(op.swapped(), self.range(a)));
        match op {
            Compare::Lt | Compare::Le | Compare::Ne => self.relations.push((op, a, b)),
            Compare::Gt | Compare::Ge => self.relations.push((op.swapped(), b, a)),
            Compare::Eq => {}
        }
    }

    /// An empty range means that the code is unreachable, where the old range is as true as any.
    fn narrow(&mut self, operand: Operand, range: Option<Range>) {
        if let (Operand::Value(value), Some(range)) = (operand, range) {
            self.replaced.push((value, std::mem::replace(&mut self.ranges[value], range)));
        }
    }
}

/// What flows against the order of the text: to loop parameters, and into buffers.
#[derive(Clone, Default)]
struct Feedback {
    params: SecondaryMap<Value, Option<Range>>,
    stored: SecondaryMap<BufferId, Option<Range>>,
}

impl Feedback {
    /// Grows to include `found`, and returns whether it had to.
    fn widen(&mut self, found: &Feedback) -> bool {
        let mut grew = false;
        let mut widen = |old: &mut Option<Range>, found: Option<Range>| {
            let Some(found) = found.filter(|found| old.is_none_or(|old| !found.is_within(old)))
            else {
                return;
            };
            *old = Some(old.map_or(found, |old| old.widened_to(found)));
            grew = true;
        };
        found.params.iter().for_each(|(param, &range)| widen(&mut self.params[param], range));
        found.stored.iter().for_each(|(buffer, &range)| widen(&mut self.stored[buffer], range));
        grew
    }
}

fn include(joined: &mut Option<Range>, range: Range) {
    *joined = Some(joined.map_or(range, |joined| joined.union(range)));
}

struct Sweep<'k> {
    kernel: &'k Kernel,
    joins: Joins,
    implications: Implications,
    decays: SecondaryMap<Value, Option<Decay>>,
    /// Bounds that some loop parameters are known to keep.
    totals: FxHashMap<Value, Range>,
    known: Known,
    results: SecondaryMap<Value, Option<Range>>,
    fed_back: Feedback,
    found: Feedback,
}

impl<'k> Sweep<'k> {
    fn new(kernel: &'k Kernel) -> Sweep<'k> {
        let mut ranges: PrimaryMap<Value, Range> =
            kernel.body.types.values().map(|&ty| Range::of_type(ty)).collect();
        for uniform in &kernel.uniforms {
            ranges[uniform.value] = Range::of_scalar(uniform.scalar);
        }
        kernel.sizes().filter_map(Operand::as_value).for_each(|size| ranges[size].min = 0);
        ranges[kernel.iteration] =
            Range { min: 0, max: (range_in(&ranges, kernel.count).max - 1).max(0) };
        let relations = vec![(Compare::Lt, kernel.iteration.into(), kernel.count)];
        Sweep {
            kernel,
            joins: Joins::of(&kernel.body.root),
            implications: Implications::of(kernel),
            decays: SecondaryMap::new(),
            totals: FxHashMap::default(),
            known: Known { ranges, replaced: Vec::new(), relations },
            results: SecondaryMap::new(),
            fed_back: Feedback::default(),
            found: Feedback::default(),
        }
    }

    fn run(&mut self, observer: Observer<'_, 'k>) {
        self.found = Feedback::default();
        self.results.clear();
        self.block(&self.kernel.body.root, None, observer);
    }

    fn block(
        &mut self,
        block: &'k Block<KernelOp>,
        given: Option<(Operand, bool)>,
        observer: Observer<'_, 'k>,
    ) {
        let (replaced, relations) = (self.known.replaced.len(), self.known.relations.len());
        if let Some((test, holds)) = given {
            self.assume(test, holds);
        }
        for stmt in &block.stmts {
            observer(stmt, &self.known);
            match &stmt.kind {
                StmtKind::Arith(result, arith) => {
                    self.known.ranges[*result] = self.arith(*arith, *result)
                }
                StmtKind::Op(result, op) => self.op(*result, op),
                StmtKind::Nest { label, results, nest } => {
                    self.nest(*label, results, nest, observer)
                }
            }
        }
        let joined = if let Exit::Continue(..) = block.exit {
            &mut self.found.params
        } else {
            &mut self.results
        };
        for (&value, &operand) in self.joins.fed_by(&block.exit).iter().zip(block.exit.operands()) {
            include(&mut joined[value], self.known.range(operand));
        }
        for (value, range) in self.known.replaced.drain(replaced..).rev() {
            self.known.ranges[value] = range;
        }
        self.known.relations.truncate(relations);
    }

    fn nest(
        &mut self,
        label: Label,
        results: &[Value],
        nest: &'k Nest<KernelOp>,
        observer: Observer<'_, 'k>,
    ) {
        match nest {
            Nest::If { test, then, otherwise } => {
                self.block(then, Some((*test, true)), observer);
                self.block(otherwise, Some((*test, false)), observer);
                let rejoins = |arm: &Block<KernelOp>| arm.has_exit(&|exit| exit.breaks_to(label));
                if rejoins(then) != rejoins(otherwise) {
                    self.assume(*test, rejoins(then));
                }
            }
            Nest::Loop { params, initial, body } => {
                for (&param, &start) in params.iter().zip(initial) {
                    let start = self.known.range(start);
                    let all = self.fed_back.params[param].map_or(start, |next| next.union(start));
                    let bounded = self.totals.get(&param).and_then(|bound| bound.intersection(all));
                    self.define(param, bounded.unwrap_or(all));
                }
                self.block(body, None, observer);
            }
            Nest::Scope(_) | Nest::Try { .. } => {
                nest.blocks().for_each(|block| self.block(block, None, observer))
            }
        }
        for &result in results {
            self.define(result, self.results[result].unwrap_or(Range::ANY));
        }
    }

    fn define(&mut self, value: Value, range: Range) {
        let whole = Range::of_type(self.kernel.body.types[value]);
        self.known.ranges[value] = range.intersection(whole).unwrap_or(whole);
    }

    fn op(&mut self, result: Option<Value>, op: &KernelOp) {
        match op {
            KernelOp::Load(element) => result
                .into_iter()
                .for_each(|result| self.define(result, self.contents(element.buffer))),
            KernelOp::Store(element, value) => {
                include(&mut self.found.stored[element.buffer], self.known.range(*value))
            }
            KernelOp::Update(element, ..) => self.found.stored[element.buffer] = Some(Range::ANY),
            KernelOp::Accumulate(..) => {}
            KernelOp::Check(Check::InBounds { index, extent }) => {
                self.known.relate(Compare::Ge, *index, Operand::int(0));
                self.known.relate(Compare::Lt, *index, *extent);
            }
            KernelOp::Check(Check::NonZero(divisor)) => {
                self.known.relate(Compare::Ne, *divisor, Operand::int(0))
            }
            KernelOp::Check(Check::NonNull(present)) => self.assume(*present, true),
        }
    }

    fn contents(&self, buffer: BufferId) -> Range {
        let declared = &self.kernel.buffers[buffer];
        let whole = Range::of_scalar(declared.element);
        let initial = declared
            .initial_range
            .filter(|_| !declared.element.value_type().is_float())
            .unwrap_or(whole);
        let all = self.fed_back.stored[buffer].map_or(initial, |stored| stored.union(initial));
        all.intersection(whole).unwrap_or(whole)
    }

    fn arith(&self, arith: Arith, result: Value) -> Range {
        let ty = self.kernel.body.types[result];
        let range = |operand| self.known.range(operand);
        let is_float = |operand| self.kernel.body.type_of(operand).is_float();
        match arith {
            _ if ty.is_float() => Range::ANY,
            Arith::Unary(Unary::Convert(to), a) => range(a).wrapped_to(to),
            Arith::Unary(Unary::Neg, a) => range(a).negated(ty),
            Arith::Unary(Unary::Not, a) => range(a).inverted(ty),
            Arith::Unary(Unary::Abs, a) => range(a).absolute(ty),
            Arith::Binary(op, a, b) => (self.decays[result].and_then(|decay| decay.over(range(a))))
                .unwrap_or_else(|| range(a).binary(op, range(b), ty)),
            Arith::Compare(op, a, b) if !is_float(a) => match range(a).decide(op, range(b)) {
                Some(holds) => Range::exactly(holds.into()),
                None => Range::of_scalar(Scalar::Boolean),
            },
            Arith::Select(_, a, b) => range(a).union(range(b)),
            Arith::Unary(..) | Arith::Compare(..) | Arith::Fma(..) => Range::of_type(ty),
        }
    }

    fn assume(&mut self, test: Operand, holds: bool) {
        self.implications.follow(test, holds, |op, a, b| self.known.relate(op, a, b));
    }
}
