//! Inference of type arguments (JLS 18).
//!
//! Each type parameter of a call becomes an unknown. Asking whether types with unknowns are
//! related records bounds on those, and each new bound is checked against the old. Once the call's
//! context and arguments have had their say, an unknown is solved from its bounds.

use cranelift_entity::{PrimaryMap, entity_impl};

use super::Checker;
use super::ty::{Substitution, Ty, VarId};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct UnknownId(u32);
entity_impl!(UnknownId, "unknown");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Same,
    /// Is a subtype of.
    Below,
    Above,
}

#[derive(Default)]
pub struct Unknowns {
    all: PrimaryMap<UnknownId, Unknown>,
    /// Which unknown each bound went to, in order, so that a failed attempt can be undone.
    trail: Vec<UnknownId>,
    depth: usize,
    steps: usize,
}

struct Unknown {
    param: VarId,
    bounds: Vec<(Relation, Ty)>,
    solution: Option<Ty>,
}

/// Java's subtyping is undecidable. A question that needs more than this is answered "no".
const MAX_DEPTH: usize = 200;
const MAX_STEPS: usize = 100_000;

impl Unknowns {
    fn bounds(&self, unknown: UnknownId, relation: Relation) -> impl Iterator<Item = &Ty> {
        self.all[unknown].bounds.iter().filter(move |it| it.0 == relation).map(|(_, ty)| ty)
    }

    /// The type with what is settled about its unknowns filled in.
    pub fn fill(&self, ty: &Ty) -> Ty {
        ty.replace(&mut |leaf| {
            let Ty::Unknown(unknown) = *leaf else { return None };
            let exact = || self.bounds(unknown, Relation::Same).find(|ty| is_proper(ty));
            self.all[unknown].solution.as_ref().or_else(exact).cloned()
        })
    }

    /// Whether nothing is known to be of this type.
    pub fn is_free(&self, unknown: UnknownId) -> bool {
        self.all[unknown].bounds.iter().all(|(relation, _)| *relation == Relation::Below)
    }

    fn proper_bounds(&self, unknown: UnknownId, relation: Relation) -> Vec<Ty> {
        self.bounds(unknown, relation).map(|ty| self.fill(ty)).filter(is_proper).collect()
    }

    fn undo_to(&mut self, mark: usize) {
        for unknown in self.trail.drain(mark..) {
            self.all[unknown].bounds.pop();
        }
    }
}

/// Whether it mentions no unknown.
pub fn is_proper(ty: &Ty) -> bool {
    !ty.any(&|it| matches!(it, Ty::Unknown(_)))
}

impl Checker<'_> {
    /// Adds an unknown for each of `params` to `with`, which holds any variables that their
    /// bounds mention.
    pub(super) fn add_unknowns(&mut self, params: &[VarId], with: &mut Substitution) {
        let first = with.len();
        for &param in params {
            let unknown = Unknown { param, bounds: Vec::new(), solution: None };
            with.push((param, Ty::Unknown(self.unknowns.all.push(unknown))));
        }
        for (param, unknown) in &with[first..] {
            self.is_subtype(unknown, &self.type_vars[*param].upper.substitute(with));
        }
    }

    /// Keeps the bounds that `test` adds only if it holds.
    pub(super) fn attempt(&mut self, test: impl FnOnce(&mut Self) -> bool) -> bool {
        let mark = self.unknowns.trail.len();
        let holds = test(self);
        if !holds {
            self.unknowns.undo_to(mark);
        }
        holds
    }

    /// Keeps none of the bounds that `test` adds.
    pub(super) fn suppose(&mut self, test: impl FnOnce(&mut Self) -> bool) -> bool {
        let mark = self.unknowns.trail.len();
        let holds = test(self);
        self.unknowns.undo_to(mark);
        holds
    }

    pub(super) fn bounded_search(&mut self, search: impl FnOnce(&mut Self) -> bool) -> bool {
        let unknowns = &mut self.unknowns;
        unknowns.steps = if unknowns.depth == 0 { 0 } else { unknowns.steps + 1 };
        if unknowns.depth > MAX_DEPTH || unknowns.steps > MAX_STEPS {
            return false;
        }
        unknowns.depth += 1;
        let found = search(self);
        self.unknowns.depth -= 1;
        found
    }

    /// Records a relation between two types, of which one at least is an unknown.
    pub(super) fn relate(&mut self, a: &Ty, relation: Relation, b: &Ty) -> bool {
        let converse = match relation {
            Relation::Same => Relation::Same,
            Relation::Below => Relation::Above,
            Relation::Above => Relation::Below,
        };
        self.bounded_search(|this| this.add_bound(a, relation, b) && this.add_bound(b, converse, a))
    }

    fn add_bound(&mut self, subject: &Ty, relation: Relation, ty: &Ty) -> bool {
        let Ty::Unknown(unknown) = *subject else { return true };
        let (new, old) = ((relation, ty.clone()), self.unknowns.all[unknown].bounds.clone());
        if old.contains(&new) {
            return true;
        }
        self.unknowns.all[unknown].bounds.push(new);
        self.unknowns.trail.push(unknown);
        old.iter().all(|(old_relation, old)| match (relation, old_relation) {
            (Relation::Same, Relation::Same) => self.is_same(ty, old),
            (Relation::Below, Relation::Below) => self.agree_on_arguments(ty, old),
            (Relation::Above, Relation::Above) => true,
            (Relation::Above, _) | (_, Relation::Below) => self.is_subtype(ty, old),
            (Relation::Below, _) | (_, Relation::Above) => self.is_subtype(old, ty),
        })
    }

    /// JLS 18.3.1: two upper bounds that are uses of one generic class have the same arguments.
    fn agree_on_arguments(&mut self, a: &Ty, b: &Ty) -> bool {
        [(a, b), (b, a)].into_iter().all(|(a, b)| {
            let Some(a) = b.class().and_then(|class| self.as_super(a, class)) else { return true };
            a.arguments().iter().zip(b.arguments()).all(|pair| match pair {
                (Ty::Wildcard(..), _) | (_, Ty::Wildcard(..)) => true,
                (a, b) => self.is_same(a, b),
            })
        })
    }

    /// Decides each unknown in the type, for good.
    pub(super) fn solve(&mut self, ty: &Ty) -> Ty {
        ty.replace(&mut |leaf| {
            let Ty::Unknown(unknown) = *leaf else { return None };
            Some(self.solve_unknown(unknown))
        })
    }

    fn solve_unknown(&mut self, unknown: UnknownId) -> Ty {
        if let Some(solution) = &self.unknowns.all[unknown].solution {
            return solution.clone();
        }
        // A bound may lead back here; it then sees what is known so far.
        let solution = self.proper_solution(unknown);
        self.unknowns.all[unknown].solution = Some(solution.clone());
        let bounds = self.unknowns.all[unknown].bounds.clone();
        self.unknowns.all[unknown].solution = None;
        let built_from_others = bounds.iter().find(|(relation, ty)| {
            *relation != Relation::Below && !matches!(ty, Ty::Unknown(_)) && !is_proper(ty)
        });
        let solution = match built_from_others {
            Some((_, bound)) if self.unknowns.proper_bounds(unknown, Relation::Same).is_empty() => {
                self.unknowns.all[unknown].solution = Some(solution);
                let bound = self.solve(bound);
                self.add_bound(&Ty::Unknown(unknown), Relation::Above, &bound);
                self.proper_solution(unknown)
            }
            _ => solution,
        };
        self.attempt(|this| this.is_same(&Ty::Unknown(unknown), &solution));
        self.unknowns.all[unknown].solution = Some(solution.clone());
        solution
    }

    /// JLS 18.4.
    fn proper_solution(&mut self, unknown: UnknownId) -> Ty {
        if let Some(exact) = self.unknowns.proper_bounds(unknown, Relation::Same).pop() {
            return exact;
        }
        let lower = self.unknowns.proper_bounds(unknown, Relation::Above);
        lower.into_iter().reduce(|a, b| self.least_upper_bound(&a, &b)).unwrap_or_else(|| {
            let upper = self.unknowns.bounds(unknown, Relation::Below);
            let upper = upper.map(|ty| self.unknowns.fill(ty));
            let upper = upper.map(|ty| if is_proper(&ty) { ty } else { self.raw(&ty) });
            self.greatest_lower_bound(upper.collect())
        })
    }

    /// What an unknown looks like so far, for diagnostics and for unboxing.
    pub(super) fn best_guess(&self, unknown: UnknownId) -> Ty {
        let found = |relation| self.unknowns.proper_bounds(unknown, relation).into_iter().next();
        let guess = found(Relation::Same).or_else(|| found(Relation::Above));
        guess.unwrap_or(Ty::Var(self.unknowns.all[unknown].param))
    }
}
