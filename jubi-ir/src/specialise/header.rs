//! Java evaluates a loop's bound and step each time round, and a `parallelfor` does so once. The two
//! agree if those only read, and the body writes nothing that they read.
//!
//! The header is inlined like the body, so that calls and aliases are seen through, and then its
//! code is dropped. A kernel stores no references, so only the primitives that it reads matter.

use super::inline::{Inliner, Item};
use super::problem::Problem;
use super::references::Reference;
use super::{ObjectId, World};
use crate::host::{FieldId, Place, SiteId, StaticId};
use crate::{Span, Storage};

/// What the headers of the loops that are being inlined read, and where.
#[derive(Default)]
pub(super) struct Headers {
    reads: Vec<(Spot, Span)>,
    /// While a header is being inlined, how many objects had been made before it.
    earlier_locals: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Spot {
    Static(StaticId),
    Field(Owner, FieldId),
    Elements(Owner, Storage),
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Outer(ObjectId),
    Local(usize),
    /// Found through an array of references, so it may be any object outside.
    Any,
}

impl Owner {
    fn may_be(self, other: Owner) -> bool {
        self == other
            || matches!(
                (self, other),
                (Owner::Any, Owner::Outer(_)) | (Owner::Outer(_), Owner::Any)
            )
    }
}

impl Spot {
    fn overlaps(self, other: Spot) -> bool {
        match (self, other) {
            (Spot::Field(a, field), Spot::Field(b, other)) => field == other && a.may_be(b),
            (Spot::Elements(a, kind), Spot::Elements(b, other)) => kind == other && a.may_be(b),
            _ => self == other,
        }
    }
}

impl Headers {
    /// What a problem means where it is met. A header runs on the host, so it may name a string or
    /// an array that a kernel could not.
    pub fn judge(&self, problem: Problem) -> Option<Problem> {
        match problem {
            _ if self.earlier_locals.is_none() => Some(problem),
            Problem::Text | Problem::DeepMember => None,
            _ => Some(Problem::HeaderVaries),
        }
    }
}

impl<W: World> Inliner<'_, W> {
    /// Inlines one iteration of a site.
    pub fn iteration(&mut self, site: SiteId, envelope: Item, number: Item) {
        let (site, outer_reads) = (&self.program.sites[site], self.headers.reads.len());
        if let Some(header) = site.header {
            let (code, mut resources) = (self.code.clone(), self.resources.clone());
            let outer = self.headers.earlier_locals.replace(self.locals.len());
            self.call(header, vec![envelope.clone()]);
            self.headers.earlier_locals = outer;
            // Each launch must still find the same aliases and classes.
            resources.binding.reads = std::mem::take(&mut self.resources.binding.reads);
            resources.binding.classes = std::mem::take(&mut self.resources.binding.classes);
            (self.code, self.resources) = (code, resources);
        }
        self.call(site.function, vec![envelope, number]);
        if self.headers.earlier_locals.is_none() {
            self.headers.reads.truncate(outer_reads);
        }
    }

    pub fn note_load(&mut self, place: &Place) {
        if self.headers.earlier_locals.is_some() {
            self.headers.reads.extend(self.spot(place).map(|spot| (spot, self.code.span)));
        }
    }

    pub fn note_store(&mut self, place: &Place) {
        let Some(spot) = self.spot(place) else { return };
        if let Some(earlier) = self.headers.earlier_locals {
            if !matches!(spot, Spot::Field(Owner::Local(id), _) | Spot::Elements(Owner::Local(id), _) if id >= earlier)
            {
                self.report(Problem::HeaderVaries);
            }
        } else if let Some(&(_, read)) = self.headers.reads.iter().find(|it| it.0.overlaps(spot)) {
            self.report(Problem::ChangesHeader { read });
        }
    }

    fn spot(&self, place: &Place) -> Option<Spot> {
        let owner = |object| match self.reference(object) {
            Reference::Outer(outer) => Some(Owner::Outer(outer.id)),
            Reference::Local { id, .. } => Some(Owner::Local(id)),
            Reference::Member(_) | Reference::Chosen(_) => Some(Owner::Any),
            // In the body it follows from a problem, or from a guess that a launch will replace.
            Reference::Unknown => self.headers.earlier_locals.map(|_| Owner::Any),
            // An operation on one of several is made for each of them.
            Reference::Null | Reference::Values(..) | Reference::OneOf(_) => None,
        };
        match *place {
            Place::Slot(_) => None,
            Place::Static(id) => Some(Spot::Static(id)),
            Place::Field(object, field) => Some(Spot::Field(owner(object)?, field)),
            Place::Element { array, storage, .. } => Some(Spot::Elements(owner(array)?, storage)),
        }
    }
}
