//! Takes values across a construct's exits.
//!
//! A reference must be the same on every path, unless it is an enum's constant.

use super::World;
use super::enums::{Chosen, NULL_ORDINAL};
use super::inline::{Inliner, Item};
use super::memory::Reference;
use super::problem::Problem;
use crate::{Type, Var};

pub(super) struct Carrier {
    /// Holds a scalar, or a constant's ordinal.
    pub variable: Var,
    cargo: Cargo,
}

enum Cargo {
    Scalar,
    /// What the exits so far have given.
    Result(Option<Reference>),
    /// What a loop's body has been told that it is.
    Param(Reference),
}

impl<W: World> Inliner<'_, W> {
    pub fn carriers(&mut self, types: impl IntoIterator<Item = Type>) -> Vec<Carrier> {
        let carrier = |ty| match ty {
            Type::Ref => {
                Carrier { variable: self.code.declare_as(NULL_ORDINAL), cargo: Cargo::Result(None) }
            }
            _ => Carrier { variable: self.code.declare(ty), cargo: Cargo::Scalar },
        };
        types.into_iter().map(carrier).collect()
    }

    pub fn loop_carriers(&mut self, initial: Vec<Item>) -> Vec<Carrier> {
        let carrier = |item| {
            let (start, cargo) = match item {
                Item::Scalar(start) => (start, Cargo::Scalar),
                Item::Reference(start) => match self.as_chosen(&start) {
                    Some(chosen) => (chosen.ordinal, Cargo::Param(Reference::Chosen(chosen))),
                    None => (NULL_ORDINAL, Cargo::Param(start)),
                },
            };
            Carrier { variable: self.code.declare_as(start), cargo }
        };
        initial.into_iter().map(carrier).collect()
    }

    pub fn carry(&mut self, carriers: &mut [Carrier], items: Vec<Item>, depth: usize) {
        for (Carrier { variable, cargo }, item) in carriers.iter_mut().zip(items) {
            match (cargo, item) {
                (Cargo::Scalar, Item::Scalar(value)) => self.code.set(*variable, value),
                (Cargo::Result(earlier), Item::Reference(reference)) => {
                    let earlier = earlier.get_or_insert(reference.clone());
                    if *earlier != reference {
                        self.allow_choice(earlier, &reference);
                    }
                    self.merge(*variable, earlier, &reference, depth);
                }
                (Cargo::Param(earlier), Item::Reference(reference)) => {
                    self.merge(*variable, earlier, &reference, depth)
                }
                _ => panic!("an exit's operands have the types of what they feed"),
            }
        }
    }

    pub fn carried(&self, carriers: &[Carrier]) -> Vec<Item> {
        let item = |Carrier { variable, cargo }: &Carrier| match cargo {
            Cargo::Scalar => Item::Scalar(self.code.get(*variable)),
            Cargo::Result(None) => Item::Reference(Reference::Unknown),
            Cargo::Result(Some(Reference::Chosen(chosen)))
            | Cargo::Param(Reference::Chosen(chosen)) => {
                let ordinal = self.code.get(*variable);
                Item::Reference(Reference::Chosen(Chosen { ordinal, ..chosen.clone() }))
            }
            Cargo::Result(Some(reference)) | Cargo::Param(reference) => {
                Item::Reference(reference.clone())
            }
        };
        carriers.iter().map(item).collect()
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
            *earlier = Reference::Unknown;
            self.report(Problem::ChoosesReference);
        }
    }
}
