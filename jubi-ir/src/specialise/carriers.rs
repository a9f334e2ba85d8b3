//! Takes values across a construct's exits.
//!
//! A reference must be the same on every path, unless it is an enum's constant, is
//! [one of a few](super::forks) or can be [copied](super::copies).

use super::World;
use super::copies::{Contents, Crossing, Hold, Slot};
use super::enums::{Chosen, NULL_ORDINAL};
use super::forks::Selection;
use super::inline::{Inliner, Item};
use super::problem::Problem;
use super::references::Reference;
use crate::{Type, Var};

pub(super) struct Carrier {
    /// Holds a scalar or a constant's ordinal, or is the first of a copy's.
    pub variable: Var,
    cargo: Cargo,
}

enum Cargo {
    Scalar,
    /// What the exits so far have given.
    Result(Option<Reference>, Crossing),
    /// What a loop's body has been told that it is.
    Param(Reference, Crossing),
    Copy(Hold),
    OneOf(Selection),
}

/// What a carrier has brought. It outlives the carrier's variables.
pub(super) enum Delivery {
    Item(Item),
    Copy(Contents),
}

impl<W: World> Inliner<'_, W> {
    pub fn carriers(&mut self, types: impl IntoIterator<Item = Type>) -> Vec<Carrier> {
        let carrier = |(position, ty)| {
            if ty != Type::Ref {
                return Carrier { variable: self.code.declare(ty), cargo: Cargo::Scalar };
            }
            let crossing = Crossing { path: self.path(), slot: Slot::Result(position) };
            self.foreseen(&crossing, None).unwrap_or_else(|| Carrier {
                variable: self.code.declare_as(NULL_ORDINAL),
                cargo: Cargo::Result(None, crossing),
            })
        };
        types.into_iter().enumerate().map(carrier).collect()
    }

    pub fn loop_carriers(&mut self, initial: Vec<Item>) -> Vec<Carrier> {
        let carrier = |(position, item)| {
            let (start, cargo) = match item {
                Item::Scalar(start) => (start, Cargo::Scalar),
                Item::Reference(start) => {
                    let crossing = Crossing { path: self.path(), slot: Slot::Param(position) };
                    if let Some(carrier) = self.foreseen(&crossing, Some(&start)) {
                        return carrier;
                    }
                    match self.as_chosen(&start) {
                        Some(chosen) => {
                            (chosen.ordinal, Cargo::Param(Reference::Chosen(chosen), crossing))
                        }
                        None => (NULL_ORDINAL, Cargo::Param(start, crossing)),
                    }
                }
            };
            Carrier { variable: self.code.declare_as(start), cargo }
        };
        initial.into_iter().enumerate().map(carrier).collect()
    }

    /// The carrier, if an earlier walk found that a copy or a choice is needed here.
    fn foreseen(&mut self, crossing: &Crossing, start: Option<&Reference>) -> Option<Carrier> {
        if let Some(&class) = self.copies.get(crossing) {
            let hold = self.hold(class);
            self.pack(&hold, start.unwrap_or(&Reference::Null), self.depth);
            return Some(Carrier { variable: hold.is_present, cargo: Cargo::Copy(hold) });
        }
        let selection = self.selection(crossing)?;
        start.inspect(|start| self.choose(&selection, start));
        Some(Carrier { variable: selection.which, cargo: Cargo::OneOf(selection) })
    }

    fn choose(&mut self, selection: &Selection, reference: &Reference) {
        if *reference != Reference::Unknown && !self.select(selection, reference) {
            self.note_need(&selection.crossing, &[reference]);
        }
    }

    /// These cannot cross yet. If the next walk can do better, the report is dropped.
    fn note_need(&mut self, crossing: &Crossing, references: &[&Reference]) {
        if !self.note_options(crossing, references) {
            let mut objects = references.iter().flat_map(|it| it.alternatives());
            let class = objects.find_map(|object| self.class_to_copy(object));
            self.copies.extend(class.map(|class| (crossing.clone(), class)));
        }
        self.report(Problem::ChoosesReference);
    }

    pub fn carry(&mut self, carriers: &mut [Carrier], items: Vec<Item>, depth: usize) {
        for (Carrier { variable, cargo }, item) in carriers.iter_mut().zip(items) {
            match (cargo, item) {
                (Cargo::Scalar, Item::Scalar(value)) => self.code.set(*variable, value),
                (Cargo::Result(earlier, crossing), Item::Reference(reference)) => {
                    let earlier = earlier.get_or_insert(reference.clone());
                    if *earlier != reference {
                        self.allow_choice(earlier, &reference);
                    }
                    self.merge(*variable, crossing, earlier, &reference, depth);
                }
                (Cargo::Param(earlier, crossing), Item::Reference(reference)) => {
                    self.merge(*variable, crossing, earlier, &reference, depth)
                }
                (Cargo::Copy(hold), Item::Reference(object)) => self.pack(hold, &object, depth),
                (Cargo::OneOf(selection), Item::Reference(object)) => {
                    self.choose(selection, &object)
                }
                _ => panic!("an exit's operands have the types of what they feed"),
            }
        }
    }

    pub fn carried(&self, carriers: &[Carrier]) -> Vec<Delivery> {
        let delivery = |Carrier { variable, cargo }: &Carrier| {
            Delivery::Item(match cargo {
                Cargo::Scalar => Item::Scalar(self.code.get(*variable)),
                Cargo::Result(None, _) => Item::Reference(Reference::Unknown),
                Cargo::Result(Some(Reference::Chosen(chosen)), _)
                | Cargo::Param(Reference::Chosen(chosen), _) => {
                    let ordinal = self.code.get(*variable);
                    Item::Reference(Reference::Chosen(Chosen { ordinal, ..chosen.clone() }))
                }
                Cargo::Result(Some(reference), _) | Cargo::Param(reference, _) => {
                    Item::Reference(reference.clone())
                }
                Cargo::OneOf(selection) => Item::Reference(self.selected(selection)),
                Cargo::Copy(hold) => return Delivery::Copy(self.contents(hold)),
            })
        };
        carriers.iter().map(delivery).collect()
    }

    pub fn receive(&mut self, deliveries: Vec<Delivery>) -> Vec<Item> {
        let item = |delivery| match delivery {
            Delivery::Item(item) => item,
            Delivery::Copy(contents) => Item::Reference(self.unpack(contents)),
        };
        deliveries.into_iter().map(item).collect()
    }

    /// Makes a result that has been one constant, or null, any constant of that enum.
    fn allow_choice(&mut self, earlier: &mut Reference, reference: &Reference) {
        let sample = if *earlier == Reference::Null { reference } else { &*earlier };
        if let Some(chosen) = self.as_chosen(sample) {
            *earlier = Reference::Chosen(chosen);
        }
    }

    fn merge(
        &mut self,
        variable: Var,
        crossing: &Crossing,
        earlier: &mut Reference,
        reference: &Reference,
        depth: usize,
    ) {
        let (ordinal, fits) = match &*earlier {
            Reference::Chosen(chosen) => {
                let ordinal = self.ordinal_among(&chosen.among, reference);
                (ordinal, ordinal.is_some())
            }
            _ => (self.ordinal_of(reference), earlier == reference && reference.depth() <= depth),
        };
        self.code.set(variable, ordinal.unwrap_or(NULL_ORDINAL));
        if *earlier == Reference::Unknown || *reference == Reference::Unknown {
            *earlier = Reference::Unknown;
        } else if !fits {
            self.note_need(crossing, &[reference, earlier]);
            *earlier = Reference::Unknown;
        }
    }
}
