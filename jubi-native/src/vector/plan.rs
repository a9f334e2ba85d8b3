//! What the vectoriser decides about values before it emits anything: which of them differ from
//! lane to lane, how wide their lanes must be, and so how many iterations make a group.

use std::collections::BTreeMap;

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use jubi_ir::*;

use super::Width;
use super::emitter::Lane;
use super::foresight::Foresight;
use super::idioms::Idioms;
use super::rows::lanes_for_rows;
use super::shape::Shapes;
use crate::table;

/// A mask's bits fit an `int`, and a group's rows a table's tile.
const MOST_LANES: usize = 32;
const _: () = assert!(MOST_LANES <= table::TILE_ROWS);
/// Two registers a value give the processor independent work without running out of them.
const INTERLEAVE: usize = 2;
/// How many rounds a loop is taken to run.
pub const ROUNDS: u64 = 16;

pub struct Plan {
    pub kernel: Kernel,
    pub facts: Facts,
    pub width: Width,
    pub usage: PrimaryMap<BufferId, Usage>,
    pub idioms: Idioms,
    pub shapes: Shapes,
    pub foresight: Foresight,
    /// How many iterations run at once. A power of two.
    pub lanes: usize,
    /// The lane of iteration 0. In a loop from 1, rows then still line up with a table's tiles.
    pub phase: usize,
    /// If it is given, groups end at its multiples, and may start anywhere.
    pub row_length: Option<usize>,
    /// The integer lane of the width that most of the work has.
    pub usual: Lane,
    definitions: SecondaryMap<Value, Option<Arith>>,
    /// The buffers that are not owned.
    shared: EntitySet<BufferId>,
    uses: SecondaryMap<Value, u32>,
    /// The varying values that depend on a varying load.
    data: EntitySet<Value>,
}

impl Plan {
    pub fn new(Prepared { kernel, facts }: Prepared, width: Width) -> Plan {
        let (root, mut loads) = (&kernel.body.root, Vec::new());
        root.walk(&mut |stmt| {
            if let StmtKind::Op(Some(value), _) = stmt.kind
                && facts.spread(value.into()) != Spread::Uniform
            {
                loads.push(value);
            }
        });
        let mut plan = Plan {
            usage: kernel.usage(),
            idioms: Idioms::default(),
            shapes: Shapes::default(),
            foresight: Foresight::default(),
            lanes: 0,
            phase: 0,
            row_length: None,
            usual: Lane::I32,
            shared: EntitySet::new(),
            definitions: root.definitions(),
            uses: root.count_uses(),
            data: root.derived_from(loads),
            kernel,
            facts,
            width,
        };
        plan.shared = plan.find_shared();
        plan.choose_groups();
        plan.idioms = Idioms::find(&plan);
        plan.shapes = Shapes::of(&plan);
        plan.foresight = Foresight::of(&plan);
        plan
    }

    fn choose_groups(&mut self) {
        let row_length = self.find_row_length();
        row_length.into_iter().for_each(|length| self.facts.align(&self.kernel, length as u32));
        self.idioms = Idioms::find(self);
        self.usual = self.median_lane();
        let most = self.choose_lanes();
        self.lanes = row_length.map_or(most, |length| lanes_for_rows(length, most));
        self.phase = self.choose_phase();
        self.row_length = row_length.filter(|length| !length.is_multiple_of(self.lanes));
        if self.phase == 0 && self.row_length.is_none() {
            self.facts.align(&self.kernel, self.lanes as u32);
        }
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        self.kernel.body.type_of(operand)
    }

    /// The lane that holds any value of a number's type.
    pub fn full_lane(&self, operand: Operand) -> Lane {
        Lane::of(self.type_of(operand).scalar().expect("a kernel has no references"))
    }

    /// The narrowest lane that keeps all that matters of a number.
    pub fn needed_lane(&self, value: Value) -> Lane {
        let full = self.full_lane(value.into());
        if full.is_float() {
            return full;
        }
        let by_range = Lane::holding(self.facts.range(value.into()));
        full.min(by_range).min(Lane::with_bits(self.facts.demanded(value)))
    }

    pub fn is_varying(&self, operand: Operand) -> bool {
        self.facts.spread(operand) != Spread::Uniform
    }

    /// Whether an index is computed from the iteration's number alone, as `(i + 1) % n` is.
    pub fn follows_iteration(&self, operand: Operand) -> bool {
        operand.as_value().is_some_and(|value| !self.data.contains(value))
    }

    pub fn definition(&self, operand: Operand) -> Option<Arith> {
        self.definitions[operand.as_value()?]
    }

    /// If a sum has one uniform term: the other, and that.
    pub fn uniform_term(&self, sum: Operand) -> Option<(Operand, Operand)> {
        let Arith::Binary(Binary::Add, a, b) = self.definition(sum)? else { return None };
        [(a, b), (b, a)]
            .into_iter()
            .find(|&(rest, term)| self.is_varying(rest) && !self.is_varying(term))
    }

    /// The lane in which masks are kept. With mask registers one is better than two, since there are few.
    pub fn mask_lane(&self) -> Lane {
        if self.width.has_mask_registers() { self.usual.min(Lane::I32) } else { self.usual }
    }

    /// The values that some blocks use and that are used elsewhere too.
    pub fn shared_inputs(&self, blocks: &[&Block<KernelOp>]) -> Vec<Value> {
        let mut inside: BTreeMap<Value, u32> = BTreeMap::new();
        for block in blocks {
            block.walk_uses(&mut |value| *inside.entry(value).or_default() += 1);
        }
        let shared = inside.into_iter().filter(|&(value, uses)| uses < self.uses[value]);
        shared.map(|(value, _)| value).collect()
    }

    /// `offset`, if an index is `iteration + offset` for a constant or one of the uniforms.
    pub fn offset(&self, index: Operand) -> Option<Operand> {
        let iteration = Operand::from(self.kernel.iteration);
        let offset = match self.definition(index) {
            _ if index == iteration => Operand::int(0),
            Some(Arith::Binary(Binary::Add, a, b)) if a == iteration => b,
            Some(Arith::Binary(Binary::Add, a, b)) if b == iteration => a,
            Some(Arith::Binary(Binary::Sub, a, Operand::Const(b))) if a == iteration => {
                Unary::Neg.eval(b).into()
            }
            _ => return None,
        };
        let is_uniform = |value| self.kernel.uniforms.iter().any(|uniform| uniform.value == value);
        offset.as_value().is_none_or(is_uniform).then_some(offset)
    }

    /// Whether an index is a multiple of the number of lanes in lane 0, and counts up from there.
    pub fn is_aligned(&self, index: Operand) -> bool {
        self.phase_of(index) == Some(self.phase)
    }

    fn phase_of(&self, index: Operand) -> Option<usize> {
        Some(self.offset(index)?.as_const()?.bits() as usize & (self.lanes - 1))
    }

    /// Only a store to a table must be aligned to be a vector store.
    fn choose_phase(&self) -> usize {
        let mut phase = None;
        self.kernel.body.root.walk_ops(&mut |op| {
            if let KernelOp::Store(Element { indices, .. }, _) = op
                && indices.len() > 1
            {
                phase = phase.or(self.phase_of(indices[0]));
            }
        });
        phase.unwrap_or(0)
    }

    /// Whether each row of a buffer is touched by one iteration, whichever way branches go. A
    /// group may then write an inactive lane's element back, since no other thread has it.
    pub fn is_owned(&self, buffer: BufferId) -> bool {
        !self.shared.contains(buffer) && self.row_length.is_none()
    }

    fn find_shared(&self) -> EntitySet<BufferId> {
        let (mut shared, mut offsets) = (EntitySet::new(), BTreeMap::new());
        self.kernel.body.root.walk_ops(&mut |op| {
            let Some(&Element { buffer, ref indices }) = op.element() else { return };
            let offset = self.offset(indices[0]);
            if offset.is_none() || *offsets.entry(buffer).or_insert(offset) != offset {
                shared.insert(buffer);
            }
        });
        shared
    }

    /// Whether an iteration that has done this can no longer be run again from its start.
    pub fn is_irreversible(&self, op: &KernelOp) -> bool {
        match op {
            KernelOp::Load(_) | KernelOp::Check(_) => false,
            KernelOp::Store(element, _) => self.usage[element.buffer].loads,
            KernelOp::Update(..) | KernelOp::Accumulate(..) => true,
        }
    }

    /// The lane in which a statement does its work, unless that is scalar, on masks alone, or
    /// nothing.
    pub fn working_lane(&self, stmt: &Stmt<KernelOp>) -> Option<Lane> {
        let element_lane =
            |element: &Element| Lane::of(self.kernel.buffers[element.buffer].element);
        match &stmt.kind {
            _ if !stmt.operands().into_iter().any(|operand| self.is_varying(operand)) => None,
            StmtKind::Arith(value, _) if self.idioms.is_step(*value) => None,
            StmtKind::Arith(value, Arith::Unary(Unary::Convert(_), Operand::Value(a)))
                if self.needed_lane(*value) == self.needed_lane(*a) =>
            {
                None
            }
            StmtKind::Arith(_, Arith::Compare(_, a, b)) if self.type_of(*a).is_integer() => {
                Some(Lane::holding(self.facts.range(*a).union(self.facts.range(*b))))
            }
            StmtKind::Arith(_, Arith::Compare(_, a, _)) => Some(self.full_lane(*a).integer()),
            StmtKind::Arith(value, _) if self.type_of((*value).into()) == Type::Bool => None,
            // An index like this stays a scalar.
            StmtKind::Arith(value, _) if self.offset((*value).into()).is_some() => None,
            StmtKind::Arith(value, _) => Some(self.needed_lane(*value).integer()),
            StmtKind::Op(_, op) => op.element().map(|element| element_lane(element).integer()),
            StmtKind::Nest { .. } => None,
        }
    }

    fn median_lane(&self) -> Lane {
        let mut work = [0; Lane::INTEGERS.len()];
        self.weigh(&self.kernel.body.root, 1, &mut work);
        let total: u64 = work.iter().sum();
        let mut narrower = 0;
        let median = Lane::INTEGERS.into_iter().find(|&lane| {
            narrower += work[lane as usize];
            narrower * 2 > total
        });
        median.unwrap_or(Lane::I32)
    }

    fn weigh(&self, block: &Block<KernelOp>, weight: u64, work: &mut [u64]) {
        for stmt in &block.stmts {
            if let Some(lane) = self.working_lane(stmt) {
                work[lane as usize] += weight;
            }
            let weight = if stmt.is_loop() { (weight * ROUNDS).min(1 << 32) } else { weight };
            let rare = if let StmtKind::Nest { nest, .. } = &stmt.kind {
                self.rare_arm(nest)
            } else {
                None
            };
            let usual = stmt.blocks().enumerate().filter(|&(arm, _)| Some(arm) != rare);
            usual.for_each(|(_, block)| self.weigh(block, weight, work));
        }
    }

    fn choose_lanes(&self) -> usize {
        let has_table = self.kernel.buffers.values().any(|buffer| buffer.extents.len() > 1);
        // Rows of a table are worked on in loops, where a second register of `int`s gains nothing.
        let most = if has_table && self.usual > Lane::I16 { MOST_LANES / 2 } else { MOST_LANES };
        let count = self.kernel.count.as_const().map_or(most, |count| count.bits() as usize);
        (INTERLEAVE * self.width.bytes() / self.usual.bytes())
            .min(count.next_power_of_two())
            .clamp(2, most)
    }
}
