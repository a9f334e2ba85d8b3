//! Works out what an index will be in a later group, so that its element can be asked for early.
//!
//! The later iteration's branches and checks are ignored, so the answer is only a guess. Each load
//! on the way is clamped to its array, and is of one that the kernel does not write.

use cranelift_entity::SecondaryMap;
use jubi_ir::{
    Arith, Binary, Compare, Element, Exit, KernelOp, Label, Nest, Op, Operand, Stmt, StmtKind,
    Type, Value,
};

use super::emitter::{Address, Memory, Reg};
use super::group::{Held, Vectoriser};
use super::plan::Plan;

/// The most operations that a guess may take, counting a shared one at each use.
const MOST_STEPS: u32 = 96;

/// How a value changes from one group to the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Drift {
    Still,
    /// By arithmetic on the iteration's number.
    Steady,
    /// By what is loaded, which the processor cannot predict.
    Erratic,
}

#[derive(Clone)]
enum Source {
    Given,
    Arith(Arith),
    Load(Element),
    /// A loop's counter, with its initial value.
    Counter(Operand),
}

#[derive(Clone)]
struct Recipe {
    source: Source,
    drift: Drift,
    steps: u32,
}

/// A recipe for each value that can be foreseen.
#[derive(Default)]
pub struct Foresight(SecondaryMap<Value, Option<Recipe>>);

impl Foresight {
    pub fn of(plan: &Plan) -> Foresight {
        let (kernel, mut this) = (&plan.kernel, Foresight::default());
        let given = |drift| Some(Recipe { source: Source::Given, drift, steps: 0 });
        kernel.uniforms.iter().for_each(|uniform| this.0[uniform.value] = given(Drift::Still));
        this.0[kernel.iteration] = given(Drift::Steady);
        kernel.body.root.walk(&mut |stmt| this.learn(plan, stmt));
        this
    }

    /// Whether a value can be foreseen here, though not by the processor.
    pub fn is_erratic(&self, operand: Operand) -> bool {
        self.recipe(operand).is_some_and(|recipe| recipe.drift == Drift::Erratic)
    }

    /// The element that a value is loaded from.
    pub fn origin(&self, operand: Operand) -> Option<&Element> {
        let Source::Load(element) = &self.recipe(operand)?.source else { return None };
        Some(element)
    }

    fn recipe(&self, operand: Operand) -> Option<&Recipe> {
        self.0[operand.as_value()?].as_ref()
    }

    fn learn(&mut self, plan: &Plan, stmt: &Stmt<KernelOp>) {
        match &stmt.kind {
            StmtKind::Arith(value, arith) => {
                self.0[*value] = self.combine(Source::Arith(*arith), &arith.operands());
            }
            StmtKind::Op(Some(value), KernelOp::Load(element))
                if element.indices.len() == 1 && !plan.usage[element.buffer].writes() =>
            {
                self.0[*value] = self.combine(Source::Load(element.clone()), &element.indices);
            }
            StmtKind::Nest { label, nest: nest @ Nest::Loop { params, initial, .. }, .. } => {
                for (k, (&param, &initial)) in params.iter().zip(initial).enumerate() {
                    if !plan.is_varying(param.into()) && counts(plan, *label, nest, (k, param)) {
                        self.0[param] = self.combine(Source::Counter(initial), &[initial]);
                    }
                }
            }
            StmtKind::Op(..) | StmtKind::Nest { .. } => {}
        }
    }

    fn combine(&self, source: Source, inputs: &[Operand]) -> Option<Recipe> {
        let (mut drift, mut steps) = (Drift::Still, 1);
        for &input in inputs.iter().filter(|input| input.as_const().is_none()) {
            let recipe = self.recipe(input)?;
            (drift, steps) = (drift.max(recipe.drift), steps + recipe.steps);
        }
        if matches!(source, Source::Load(_)) && drift == Drift::Steady {
            drift = Drift::Erratic;
        }
        (steps <= MOST_STEPS).then_some(Recipe { source, drift, steps })
    }
}

/// Whether a loop's parameter at some position is an `int` that each round adds to.
fn counts(plan: &Plan, label: Label, nest: &Nest<KernelOp>, (k, param): (usize, Value)) -> bool {
    let mut counts = plan.type_of(param.into()) == Type::I32;
    for body in nest.blocks() {
        body.walk_blocks(&mut |block| match &block.exit {
            Exit::Continue(target, next) if *target == label => {
                counts &= matches!(plan.definition(next[k]),
                    Some(Arith::Binary(Binary::Add, a, b)) if [a, b].contains(&param.into()));
            }
            _ => {}
        });
    }
    counts
}

impl Vectoriser<'_> {
    /// Lane 0's iteration some groups on, or in this group if the launch ends before then.
    pub fn later_iteration(&self, groups: usize) -> Reg {
        let emitter = self.emitter;
        let distance = emitter.int((groups * self.simd.lanes) as i32);
        let left = emitter.binary(Binary::Sub, self.uniform(self.plan.kernel.count), self.first);
        let later = emitter.binary(Binary::Add, self.first, distance);
        emitter.select(emitter.compare(Compare::Lt, distance, left), later, self.first)
    }

    /// What a value will be in an iteration, when each loop is in the round that it is in now.
    pub fn foresee(&self, operand: Operand, iteration: Reg) -> Reg {
        let emitter = self.emitter;
        let Some(recipe) = self.plan.foresight.recipe(operand) else {
            return self.uniform(operand);
        };
        if let (Drift::Still, Held::Uniform(now)) = (recipe.drift, self.held(operand)) {
            return now;
        }
        match &recipe.source {
            Source::Given => iteration,
            Source::Arith(arith) => self.on_scalars(*arith, |input| self.foresee(input, iteration)),
            Source::Load(element) => self.foresee_load(element, iteration, 0),
            Source::Counter(initial) => {
                let [now, start] = [operand, *initial].map(|count| self.uniform(count));
                let leap = emitter.binary(Binary::Sub, self.foresee(*initial, iteration), start);
                emitter.binary(Binary::Add, now, leap)
            }
        }
    }

    /// The element `lane` places after the one that an iteration will load. It is at worst among the
    /// [`super::OVERREAD`] bytes.
    pub fn foresee_load(&self, element: &Element, iteration: Reg, lane: usize) -> Reg {
        let buffer = self.buffer(element);
        let index = self.foresee(element.indices[0], iteration);
        let address = self.address(element, self.clamp_scalar(index, buffer.extents[0]));
        let offset = (lane * buffer.element.bytes()) as i32;
        self.emitter.load(buffer.element, Address(address, offset), Memory::Constant)
    }
}
