//! Takes values across a construct's exits.
//!
//! A reference must be the same on every path, unless it is an enum's constant or can be
//! [copied](super::copies).

use super::World;
use super::copies::{Contents, Crossing, Hold};
use super::enums::{Chosen, NULL_ORDINAL};
use super::inline::{Inliner, Item};
use super::memory::Reference;
use super::problem::Problem;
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
            let crossing = Crossing { path: self.path(), is_param: false, position };
            self.copier(&crossing, &Reference::Null).unwrap_or_else(|| Carrier {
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
                    let crossing = Crossing { path: self.path(), is_param: true, position };
                    if let Some(copier) = self.copier(&crossing, &start) {
                        return copier;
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

    /// The carrier, if an earlier walk found that a copy is needed here.
    fn copier(&mut self, crossing: &Crossing, start: &Reference) -> Option<Carrier> {
        let hold = self.hold(*self.copies.get(crossing)?);
        self.pack(&hold, start, self.depth);
        Some(Carrier { variable: hold.is_present, cargo: Cargo::Copy(hold) })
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
            let class = self.class_to_copy(reference).or_else(|| self.class_to_copy(earlier));
            self.copies.extend(class.map(|class| (crossing.clone(), class)));
            *earlier = Reference::Unknown;
            self.report(Problem::ChoosesReference);
        }
    }
}
