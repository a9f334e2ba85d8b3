//! The part of a kernel that works out an index, cut out so that the envelope can run it.

use cranelift_entity::EntityRef;
use jubi_ir::{Arith, BufferId, Const, Element, Operand, Range, Scalar, Value};

use super::{Origin, Survey};
use crate::code::Seq;

/// A longer index is left to the chip, since the envelope runs it for one element at a time.
const MOST_STEPS: usize = 200;

/// Finds the element that one load reads, for any iteration and any round of the loops around it.
/// Its values are numbered by their steps, so equal indices have equal slices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slice {
    steps: Vec<Step>,
    read: Read,
    pub(crate) axes: Vec<Axis>,
}

/// A loop counter that the index depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub register: Seq,
    pub range: Range,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Iteration,
    Uniform(usize),
    Counter(usize),
    Arith(Arith),
    Load(Read, Scalar),
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Read {
    buffer: BufferId,
    /// Each index, with the extent that it counts in.
    indices: Vec<(Operand, u32)>,
}

impl Axis {
    pub fn len(self) -> u64 {
        self.range.max.abs_diff(self.range.min) + 1
    }
}

impl Slice {
    /// `None` unless all that the indices depend on is known before the launch.
    pub(crate) fn cut(survey: &Survey, element: &Element) -> Option<Slice> {
        let (seen, steps, axes) = Default::default();
        let mut cutter = Cutter { survey, seen, steps, axes, optional: false };
        let read = cutter.read(element)?;
        Some(Slice { steps: cutter.steps, read, axes: cutter.axes })
    }

    pub fn source(&self) -> BufferId {
        self.read.buffer
    }

    /// How many elements it finds for each iteration.
    pub fn columns(&self) -> u64 {
        self.axes.iter().fold(1, |columns, axis| columns.saturating_mul(axis.len()))
    }

    /// The buffers that indices come from.
    pub fn tables(&self) -> impl Iterator<Item = BufferId> {
        self.steps.iter().filter_map(|step| match step {
            Step::Load(read, _) => Some(read.buffer),
            _ => None,
        })
    }

    /// The positions, among the kernel's uniforms, of those that indices come from.
    pub fn uniforms(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().filter_map(|step| match step {
            Step::Uniform(position) => Some(*position),
            _ => None,
        })
    }

    /// Each iteration's row of positions in the source. Where the kernel would fault before the
    /// load or never reach it, the position is missing or means nothing.
    pub fn positions<'t>(
        &self,
        iterations: u32,
        uniforms: &[Const],
        table: impl Fn(BufferId) -> &'t [i64],
    ) -> Vec<Option<u32>> {
        let mut values: Vec<Option<Const>> = Vec::with_capacity(self.steps.len());
        let mut position = |iteration: u32, column: u64| {
            values.clear();
            for step in &self.steps {
                values.push(match step {
                    Step::Iteration => Some(Const::I32(iteration as i32)),
                    Step::Uniform(position) => Some(uniforms[*position]),
                    Step::Counter(axis) => Some(Const::I32(self.counter(*axis, column))),
                    Step::Arith(arith) => evaluate(*arith, &values),
                    Step::Load(read, scalar) => read
                        .position(&values)
                        .and_then(|position| table(read.buffer).get(position as usize))
                        .map(|&bits| Const::from_element(*scalar, bits)),
                });
            }
            self.read.position(&values)
        };
        let columns = self.columns();
        let points = (0..iterations).flat_map(|row| (0..columns).map(move |column| (row, column)));
        points.map(|(iteration, column)| position(iteration, column)).collect()
    }

    /// The last axis changes fastest.
    fn counter(&self, axis: usize, column: u64) -> i32 {
        let later: u64 = self.axes[axis + 1..].iter().map(|axis| axis.len()).product();
        let axis = self.axes[axis];
        (axis.range.min + (column / later % axis.len()) as i64) as i32
    }
}

impl Read {
    fn position(&self, values: &[Option<Const>]) -> Option<u32> {
        self.indices.iter().try_fold(0u32, |position, &(index, extent)| {
            let index = u32::try_from(value_of(index, values)?.bits()).ok()?;
            (index < extent).then(|| position.wrapping_mul(extent).wrapping_add(index))
        })
    }
}

fn value_of(operand: Operand, values: &[Option<Const>]) -> Option<Const> {
    operand.as_value().map_or(operand.as_const(), |value| values[value.index()])
}

/// Both arms of an `if` have been run, so a failure counts only in the one that is picked.
fn evaluate(arith: Arith, values: &[Option<Const>]) -> Option<Const> {
    if let Arith::Select(test, a, b) = arith {
        return value_of(if value_of(test, values)? == Const::Bool(true) { a } else { b }, values);
    }
    arith.eval_known(|operand| value_of(operand, values))
}

struct Cutter<'a, 'k> {
    survey: &'a Survey<'k>,
    /// The values met so far, each with its step once it has one.
    seen: Vec<(Value, Option<Value>)>,
    steps: Vec<Step>,
    axes: Vec<Axis>,
    /// Whether the kernel may skip what is being cut, since it is under a select.
    optional: bool,
}

impl Cutter<'_, '_> {
    fn read(&mut self, element: &Element) -> Option<Read> {
        if self.survey.usage[element.buffer].writes() {
            return None;
        }
        let extents = &self.survey.extents[element.buffer];
        let mut indices = Vec::new();
        for (&index, &extent) in element.indices.iter().zip(extents) {
            let index = self.operand(index)?;
            self.confine(index, extent);
            indices.push((index, extent));
        }
        Some(Read { buffer: element.buffer, indices })
    }

    /// A counter that is itself an index is in bounds wherever the load is reached.
    fn confine(&mut self, index: Operand, extent: u32) {
        let step = index.as_value().map(|value| &self.steps[value.index()]);
        if let Some(&Step::Counter(axis)) = step.filter(|_| !self.optional) {
            let range = &mut self.axes[axis].range;
            let bounds = Range { min: 0, max: i64::from(extent) - 1 };
            *range = range.intersection(bounds).unwrap_or(Range::exactly(0));
        }
    }

    fn arith(&mut self, mut arith: Arith) -> Option<Arith> {
        let outer = self.optional;
        self.optional |= matches!(arith, Arith::Select(..));
        let mut complete = true;
        arith.visit_operands_mut(&mut |operand| match self.operand(*operand) {
            Some(step) => *operand = step,
            None => complete = false,
        });
        self.optional = outer;
        complete.then_some(arith)
    }

    fn operand(&mut self, operand: Operand) -> Option<Operand> {
        let Operand::Value(value) = operand else { return Some(operand) };
        if let Some(&(_, step)) = self.seen.iter().find(|(known, _)| *known == value) {
            return step.map(Operand::Value);
        }
        let at = self.seen.len();
        self.seen.push((value, None));
        let step = match self.survey.origin(value).filter(|_| at < MOST_STEPS)? {
            Origin::Iteration => Step::Iteration,
            Origin::Uniform(position) => Step::Uniform(position),
            Origin::Counter { register, .. } => {
                self.axes.push(Axis { register, range: self.survey.facts.range(operand) });
                Step::Counter(self.axes.len() - 1)
            }
            Origin::Arith(arith) => Step::Arith(self.arith(arith)?),
            Origin::Load(element) => {
                Step::Load(self.read(element)?, self.survey.kernel.buffers[element.buffer].element)
            }
        };
        self.steps.push(step);
        self.seen[at].1 = Some(Value::new(self.steps.len() - 1));
        self.seen[at].1.map(Operand::Value)
    }
}
