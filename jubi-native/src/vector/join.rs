//! Where lanes that have taken different exits meet again, each with its own values.

use jubi_ir::{Arith, Binary, Const, Operand, Range, Type, Value};

use super::emitter::{Lane, LaneBinary, Reg, Target, Variable};
use super::group::{Active, Held, Vectoriser};
use super::simd::{Mask, Pack};

/// A construct's end, or the start of a loop's next round.
#[derive(Clone)]
pub struct Join {
    carried: Vec<Carried>,
    /// Which lanes have arrived, unless that will be all that entered.
    pub arrived: Option<Slot>,
    /// Whether some lanes may have arrived by now.
    pub visited: bool,
    /// Made when it is first needed.
    pub target: Option<Target>,
}

#[derive(Clone)]
struct Carried {
    value: Value,
    slot: Slot,
    /// Which of an exit's operands it takes, unless the slot has its value already.
    operand: Option<usize>,
    /// The loop parameter that it follows, in lanes that must keep it after they leave the loop.
    keeps: Option<Value>,
}

/// A value that lasts across branches.
#[derive(Clone)]
pub struct Slot {
    /// `None` for a scalar.
    lane: Option<Lane>,
    variables: Vec<Variable>,
}

impl Join {
    /// Has a round carry a result that is always one of the loop's parameters, in the parameter's
    /// own registers unless that is a scalar. Registers are what a loop is shortest of.
    pub fn keep(&mut self, param: usize, end: &mut Join, result: usize) {
        let (followed, result) = (&mut self.carried[param], &mut end.carried[result]);
        let keeps = Some(followed.value);
        if followed.slot.lane.is_some() {
            (followed.keeps, result.slot) = (keeps, followed.slot.clone());
        } else {
            self.carried.push(Carried { operand: Some(param), keeps, ..result.clone() });
        }
        result.operand = None;
    }

    fn sources(&self, operands: &[Operand]) -> impl Iterator<Item = (&Carried, Operand)> {
        self.carried.iter().filter_map(|carried| Some((carried, operands[carried.operand?])))
    }
}

impl Vectoriser<'_> {
    pub fn open(&self, values: &[Value], tracks_lanes: bool) -> Join {
        let carried = values.iter().enumerate().map(|(position, &value)| Carried {
            value,
            slot: self.slot_for(value),
            operand: Some(position),
            keeps: None,
        });
        let arrived = tracks_lanes.then(|| self.mask_slot());
        Join { carried: carried.collect(), arrived, visited: false, target: None }
    }

    /// Gives a join's values to every lane.
    pub fn assign(&self, join: &Join, operands: &[Operand]) {
        for (Carried { slot, .. }, operand) in join.sources(operands) {
            match slot.lane {
                Some(lane) => self.set(slot, &self.pack(operand, lane).regs),
                None => self.set(slot, &[self.uniform(operand)]),
            }
        }
    }

    /// Brings the active lanes to a join, where others may be already. `cover` has the active
    /// lanes, and perhaps some that have yet to arrive. `others` is what every lane holds so far, or
    /// empty.
    pub fn arrive(
        &self,
        join: &Join,
        operands: &[Operand],
        cover: Option<&Mask>,
        others: &[Operand],
    ) {
        let (simd, active) = (self.simd, self.active_mask());
        match &join.arrived {
            Some(arrived) if join.visited => {
                self.set_mask(arrived, &simd.or(&self.get_mask(arrived), &active));
            }
            Some(arrived) => self.set_mask(arrived, &active),
            None => {}
        }
        let cover = cover.filter(|_| join.visited);
        for (Carried { slot, keeps, operand: position, .. }, operand) in join.sources(operands) {
            let Some(lane) = slot.lane else {
                let (new, old) = (self.uniform(operand), self.emitter.get(slot.variables[0]));
                let chosen = cover.map_or(new, |_| self.emitter.select(self.any_alive(), new, old));
                self.set(slot, &[chosen]);
                continue;
            };
            let pack = match (*keeps, cover) {
                (Some(param), _) => self.replace(&active, slot, Some(param.into()), operand),
                (None, Some(cover)) => {
                    let old = position.and_then(|position| others.get(position).copied());
                    self.replace(cover, slot, old, operand)
                }
                (None, None) => self.pack(operand, lane),
            };
            self.set(slot, &pack.regs);
        }
    }

    /// A slot's contents, with `new` in some lanes, where it may be known to hold `old` now.
    fn replace(&self, lanes: &Mask, slot: &Slot, old: Option<Operand>, new: Operand) -> Pack {
        let (simd, contents) = (self.simd, self.get(slot));
        // In `if (c) sum += term` it is cheaper to mask the term, which is often narrower.
        let (op, term) = match self
            .plan
            .definition(new)
            .filter(|_| self.plan.type_of(new).is_integer())
        {
            Some(Arith::Binary(Binary::Sub, a, term)) if Some(a) == old => (LaneBinary::Sub, term),
            Some(Arith::Binary(Binary::Add, a, term)) if Some(a) == old => (LaneBinary::Add, term),
            _ => return simd.blend(lanes, &self.pack(new, contents.lane), &contents),
        };
        if term.as_const().is_some_and(|term| term.bits() == 1) {
            let opposite = if op == LaneBinary::Add { LaneBinary::Sub } else { LaneBinary::Add };
            return simd.binary(opposite, &contents, &simd.mask_pack(lanes, contents.lane));
        }
        let lane = match self.held(term) {
            Held::Numbers(pack) => pack.lane.min(contents.lane),
            Held::Uniform(_) | Held::Linear { .. } | Held::Booleans(_) => contents.lane,
        };
        let term = self.pack(term, lane);
        let masked = simd.blend(lanes, &term, &simd.constant(lane, 0));
        let range = term.exact.map(|range| range.union(Range::exactly(0)));
        simd.binary(
            op,
            &contents,
            &simd.resize(&range.into_iter().fold(masked, Pack::holding), contents.lane),
        )
    }

    /// Goes on with the lanes and the values that have come to a join.
    pub fn read(&mut self, join: &Join, entry: Active) {
        for Carried { value, slot, .. } in &join.carried {
            self.values[*value] = Some(match slot.lane {
                Some(_) => self.result(*value, self.get(slot)),
                None => Held::Uniform(self.emitter.get(slot.variables[0])),
            });
        }
        self.active = join.arrived.as_ref().map_or(entry, |slot| Active::only(self.get_mask(slot)));
        for Carried { value, .. } in &join.carried {
            self.computed_in[*value] = self.active.mask.clone();
        }
    }

    fn slot_for(&self, value: Value) -> Slot {
        let (plan, ty) = (self.plan, self.plan.type_of(value.into()));
        if !plan.is_varying(value.into()) {
            let zero = self.emitter.constant(Const::zero(ty));
            Slot { lane: None, variables: vec![self.emitter.variable(zero)] }
        } else if ty == Type::Bool {
            self.mask_slot()
        } else {
            // Narrowing a mask register costs less than widening what will be cut short anyway.
            let least = match plan.width.has_mask_registers() && ty.is_integer() {
                true => plan.usual.min(Lane::with_bits(plan.facts.demanded(value))),
                false => plan.usual,
            };
            self.slot(plan.needed_lane(value).max(least.min(plan.full_lane(value.into()))))
        }
    }

    fn mask_slot(&self) -> Slot {
        let lane = self.simd.usual;
        let variables = (0..self.simd.registers(lane)).map(|_| self.emitter.mask_variable(lane));
        Slot { lane: Some(lane), variables: variables.collect() }
    }

    /// A slot that holds zeros.
    pub fn slot(&self, lane: Lane) -> Slot {
        let zeros = self.simd.constant(lane, 0).regs.into_iter();
        Slot {
            lane: Some(lane),
            variables: zeros.map(|zero| self.emitter.variable(zero)).collect(),
        }
    }

    pub fn get(&self, slot: &Slot) -> Pack {
        let regs = slot.variables.iter().map(|&variable| self.emitter.get(variable));
        Pack::new(slot.lane.expect("the slot holds vectors"), regs.collect())
    }

    pub fn set(&self, slot: &Slot, regs: &[Reg]) {
        for (&variable, &reg) in slot.variables.iter().zip(regs) {
            self.emitter.set(variable, reg);
        }
    }

    pub fn get_mask(&self, slot: &Slot) -> Mask {
        Mask::new(self.get(slot))
    }

    pub fn set_mask(&self, slot: &Slot, mask: &Mask) {
        self.set(slot, &self.simd.mask_pack(mask, self.simd.usual).regs);
    }
}
