//! Sets of classes, and the least ones that meet a list of inclusions.

use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap, entity_impl};
use jubi_ir::Storage;
use jubi_ir::host::{ClassId, ClassKind, FuncId, Program, Selector};
use rustc_hash::FxHashMap;

use crate::checkpoint::wire::{Checked, require};

const MAX_WORDS: usize = 1 << 26;
const BITS: usize = u64::BITS as usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Set(u32);
entity_impl!(Set);

/// A test that a class passes or fails.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Fit {
    Any,
    Exactly(ClassId),
    Instance(ClassId),
    /// Its objects have this class's fields.
    Extends(ClassId),
    /// With this rank.
    Array(Storage, u8),
    Receives(Selector),
    Runs(Selector, FuncId),
    /// The frames of a blocked call, whose classes are not the program's.
    Frames,
}

impl Fit {
    pub fn admits(self, program: &Program, id: ClassId) -> bool {
        let class = &program.classes[id];
        match self {
            Fit::Any => true,
            Fit::Exactly(wanted) => id == wanted,
            Fit::Instance(of) => program.is_instance(id, of),
            Fit::Extends(ancestor) => {
                let mut lineage = std::iter::successors(Some(id), |&id| program.classes[id].parent);
                class.kind == ClassKind::Object && lineage.any(|id| id == ancestor)
            }
            Fit::Array(storage, dimensions) => match class.kind {
                ClassKind::Object => false,
                ClassKind::Scalars { element, rank } => {
                    (Storage::Scalar(element), rank) == (storage, dimensions)
                }
                ClassKind::Refs { .. } => (Storage::Ref, 1) == (storage, dimensions),
            },
            Fit::Receives(selector) => class.methods.contains_key(&selector),
            Fit::Runs(selector, method) => class.methods.get(&selector) == Some(&method),
            Fit::Frames => false,
        }
    }
}

/// What one set passes to another.
#[derive(Clone, Copy)]
pub(super) enum Passing {
    All,
    Within(Set),
    /// What its arrays can hold.
    Elements,
}

#[derive(Default)]
pub(super) struct Inclusions {
    edges: PrimaryMap<Set, Vec<(Passing, Set)>>,
    fixed: FxHashMap<Fit, Set>,
}

/// Each has a bit for every class, and a last one for frames.
pub(super) struct Sets {
    pub classes: usize,
    words: Vec<u64>,
}

impl Inclusions {
    pub fn add(&mut self) -> Set {
        self.edges.push(Vec::new())
    }

    /// The set of the classes that fit and have objects.
    pub fn fitting(&mut self, fit: Fit) -> Set {
        *self.fixed.entry(fit).or_insert_with(|| self.edges.push(Vec::new()))
    }

    pub fn pass(&mut self, from: Set, passing: Passing, to: Set) {
        self.edges[from].push((passing, to));
    }

    pub fn solve(mut self, program: &Program, made: &EntitySet<ClassId>) -> Checked<Sets> {
        let mut elements: SecondaryMap<ClassId, Option<Set>> = SecondaryMap::new();
        for class in made.iter() {
            if let ClassKind::Refs { element } = program.classes[class].kind {
                elements[class] = Some(self.fitting(Fit::Instance(element)));
            }
        }
        let mut sets = Sets { classes: program.classes.len(), words: Vec::new() };
        let size = sets.width() * self.edges.len();
        require(size <= MAX_WORDS, "its program is too large to check")?;
        sets.words = vec![0; size];
        for (&fit, &set) in &self.fixed {
            let classes = made.iter().filter(|&class| fit.admits(program, class));
            let frames = matches!(fit, Fit::Any | Fit::Frames).then_some(sets.classes);
            classes.map(ClassId::index).chain(frames).for_each(|bit| sets.insert(set, bit));
        }

        let mut pending: std::collections::VecDeque<Set> = self.fixed.values().copied().collect();
        let mut is_pending = EntitySet::new();
        while let Some(from) = pending.pop_front() {
            is_pending.remove(from);
            for &(passing, to) in &self.edges[from] {
                let has_grown = match passing {
                    Passing::All => sets.unite(to, from, from),
                    Passing::Within(mask) => sets.unite(to, from, mask),
                    Passing::Elements => {
                        let held: Vec<_> =
                            sets.members(from).filter_map(|it| elements[it]).collect();
                        held.into_iter().filter(|&held| sets.unite(to, held, held)).count() > 0
                    }
                };
                if has_grown && is_pending.insert(to) {
                    pending.push_back(to);
                }
            }
        }
        Ok(sets)
    }
}

impl Sets {
    /// `None` asks about frames.
    pub fn contains(&self, set: Set, class: Option<ClassId>) -> bool {
        let bit = class.map_or(self.classes, ClassId::index);
        self.of(set)[bit / BITS] >> (bit % BITS) & 1 != 0
    }

    pub fn is_within(&self, set: Set, other: Set) -> bool {
        self.of(set).iter().zip(self.of(other)).all(|(own, other)| own & !other == 0)
    }

    fn members(&self, set: Set) -> impl Iterator<Item = ClassId> {
        let words = self.of(set).iter().enumerate().filter(|(_, word)| **word != 0);
        words.flat_map(|(at, &word)| {
            let rests =
                std::iter::successors(Some(word), |it| Some(it & (it - 1)).filter(|&it| it != 0));
            rests.map(move |rest| ClassId::new(at * BITS + rest.trailing_zeros() as usize))
        })
    }

    fn width(&self) -> usize {
        self.classes / BITS + 1
    }

    fn of(&self, set: Set) -> &[u64] {
        &self.words[set.index() * self.width()..][..self.width()]
    }

    fn insert(&mut self, set: Set, bit: usize) {
        let at = set.index() * self.width() + bit / BITS;
        self.words[at] |= 1 << (bit % BITS);
    }

    /// Adds what is in both `from` and `mask`, and returns whether any of it is new.
    fn unite(&mut self, to: Set, from: Set, mask: Set) -> bool {
        let [to, from, mask] = [to, from, mask].map(|set| set.index() * self.width());
        let mut new = 0;
        for at in 0..self.width() {
            let added = self.words[from + at] & self.words[mask + at] & !self.words[to + at];
            self.words[to + at] |= added;
            new |= added;
        }
        new != 0
    }
}
