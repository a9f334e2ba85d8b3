//! References that differ as the kernel runs. What uses one gets a branch for each thing that it may be.
//!
//! ```text
//! f = c ? a : b; f[i] = 1    becomes    which = c ? 0 : 1; if which == 0 { a[i] = 1 } else { b[i] = 1 }
//! ```
//!
//! As with [copies](super::copies), a walk that finds a new option notes it, and is made again.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::copies::Crossing;
use super::inline::{Inliner, Item};
use super::problem::Problem;
use super::references::{Member, Reference};
use super::{Column, World};
use crate::host::{ClassId, FuncId, HostOp, Place, Selector};
use crate::{Arith, Compare, Operand, Scalar, Stmt, StmtKind, Type, Var};

/// The most objects that a reference may be, and the most methods that a call may reach.
const MAX_OPTIONS: usize = 32;

/// What each crossing has been given: nulls, outer objects, and members at index 0.
pub(super) type Options = FxHashMap<Crossing, Vec<Reference>>;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct OneOf {
    pub options: Vec<Reference>,
    pub which: Operand,
}

/// Where such a reference is kept on its way across.
pub(super) struct Selection {
    pub crossing: Crossing,
    options: Vec<Reference>,
    pub which: Var,
    /// Of the option that is meant, if that is a member.
    index: Var,
}

impl Reference {
    pub fn alternatives(&self) -> &[Reference] {
        if let Reference::OneOf(one) = self { &one.options } else { std::slice::from_ref(self) }
    }

    /// What it may be, if that is nothing that the iteration made.
    fn options(&self) -> Option<Vec<Reference>> {
        let option = |it: &Reference| {
            let is_outside =
                matches!(it, Reference::Null | Reference::Outer(_) | Reference::Member(_));
            is_outside.then(|| it.at(Operand::int(0), 0))
        };
        self.alternatives().iter().map(option).collect()
    }

    fn at(&self, index: Operand, depth: usize) -> Reference {
        match self {
            Reference::Member(member) => {
                Reference::Member(Member { index, depth, ..member.clone() })
            }
            other => other.clone(),
        }
    }
}

impl<W: World> Inliner<'_, W> {
    /// Has the next walk choose between these here, if it can.
    pub fn note_options(&mut self, crossing: &Crossing, references: &[&Reference]) -> bool {
        let found: Option<Vec<_>> = references.iter().map(|it| it.options()).collect();
        let Some(found) = found else { return false };
        let known = self.options.entry(crossing.clone()).or_default();
        for option in found.concat() {
            if !known.contains(&option) && known.len() < MAX_OPTIONS {
                known.push(option);
            }
        }
        true
    }

    /// If an earlier walk found that there is a choice here.
    pub fn selection(&mut self, crossing: &Crossing) -> Option<Selection> {
        let options = self.options.get(crossing)?.clone();
        let [which, index] = [(); 2].map(|()| self.code.declare(Type::I32));
        Some(Selection { crossing: crossing.clone(), options, which, index })
    }

    /// Returns whether the reference is among the options.
    pub fn select(&mut self, selection: &Selection, reference: &Reference) -> bool {
        let position = |option: &Reference| selection.options.iter().position(|it| it == option);
        let places = reference.options().and_then(|it| it.iter().map(position).collect());
        let Some(places): Option<Vec<usize>> = places else { return false };
        let mut which = Operand::int(places[0] as i32);
        if let Reference::OneOf(one) = reference {
            for (k, &place) in places.iter().enumerate().skip(1) {
                let is_meant = self.is_option(one, k);
                which = self.code.arith(Arith::Select(is_meant, Operand::int(place as i32), which));
            }
        }
        self.code.set(selection.which, which);
        for option in reference.alternatives() {
            if let Reference::Member(member) = option {
                self.code.set(selection.index, member.index);
            }
        }
        true
    }

    pub fn selected(&self, selection: &Selection) -> Reference {
        let index = self.code.get(selection.index);
        match &selection.options[..] {
            [only] => only.at(index, self.depth),
            options => Reference::OneOf(OneOf {
                options: options.iter().map(|option| option.at(index, self.depth)).collect(),
                which: self.code.get(selection.which),
            }),
        }
    }

    fn is_option(&mut self, one: &OneOf, k: usize) -> Operand {
        self.code.compare(Compare::Eq, one.which, Operand::int(k as i32))
    }

    /// Whether the option that is meant passes a test.
    pub fn test_options(
        &mut self,
        one: &OneOf,
        test: impl Fn(&mut Self, &Reference) -> Option<Operand>,
    ) -> Option<Operand> {
        let mut items = self.fork_on(one, &[Type::Bool], |this, option| {
            vec![test(this, option).map_or(Item::unknown(Type::Bool), Item::Scalar)]
        });
        if let Item::Scalar(passes) = items.pop()? { Some(passes) } else { None }
    }

    pub fn fork_on(
        &mut self,
        one: &OneOf,
        types: &[Type],
        mut arm: impl FnMut(&mut Self, &Reference) -> Vec<Item>,
    ) -> Vec<Item> {
        let tests: Vec<_> = (0..one.options.len() - 1).map(|k| self.is_option(one, k)).collect();
        self.fork(&tests, types, |this, k| arm(this, &one.options[k]))
    }

    /// If the first statement uses a reference that is one of several, walks it once for each.
    /// Returns how many statements that took.
    pub fn fork_stmts(&mut self, stmts: &[Stmt<HostOp>]) -> Option<usize> {
        let StmtKind::Op(_, op) = &stmts[0].kind else { return None };
        let subject = subject_of(op)?.as_value()?;
        let Item::Reference(Reference::OneOf(one)) = self.item(subject.into()) else { return None };
        let stmts = &stmts[..self.length_of_update(stmts).unwrap_or(1)];
        let results: Vec<_> = stmts.iter().flat_map(Stmt::results).copied().collect();
        let types: Vec<_> = results.iter().map(|&result| self.type_of(result)).collect();
        self.enter(&stmts[0]);
        let items = self.fork_on(&one, &types, |this, option| {
            this.define(&[subject], [Item::Reference(option.clone())]);
            this.run(stmts);
            let is_defined = this.code.is_reachable();
            results.iter().filter(|_| is_defined).map(|&result| this.item(result.into())).collect()
        });
        self.define(&[subject], [Item::Reference(Reference::OneOf(one))]);
        self.define(&results, items);
        Some(stmts.len())
    }

    /// From a load to the store that follows in `counts[k]++`, which is a reduction only in one piece.
    fn length_of_update(&self, stmts: &[Stmt<HostOp>]) -> Option<usize> {
        let StmtKind::Op(_, HostOp::Load(loaded)) = &stmts[0].kind else { return None };
        let is_plain =
            |stmt: &&Stmt<HostOp>| stmt.results().iter().all(|&it| self.type_of(it) != Type::Ref);
        let ends = |stmt: &Stmt<HostOp>| matches!(&stmt.kind, StmtKind::Op(_, HostOp::Store(place, _)) if place == loaded);
        Some(stmts.iter().take_while(is_plain).position(ends)? + 1)
    }

    /// Calls whichever method the class of an array's element, or of an enum's constant, has.
    pub fn dispatch(
        &mut self,
        receiver: &Member,
        selector: Selector,
        arguments: &[Operand],
    ) -> Option<Item> {
        let mut definers = self.definers(selector);
        if definers.len() > MAX_OPTIONS {
            return self.refuse(Problem::MemberClass);
        }
        let (_, otherwise) = definers.pop()?;
        let is_instance = |&(class, _): &(ClassId, FuncId)| {
            self.load_column(receiver, Column::Instance(class), Scalar::Boolean)
        };
        let tests: Vec<_> = definers.iter().map(is_instance).collect();
        let result = self.program.selectors[selector].result;
        let mut items = self.fork(&tests, result.as_slice(), |this, k| {
            let item = this.call_direct(definers.get(k).map_or(otherwise, |it| it.1), arguments);
            Vec::from_iter(result.map(|ty| item.unwrap_or(Item::unknown(ty))))
        });
        items.pop()
    }

    /// The classes whose method is not their parent's, with subclasses first.
    fn definers(&self, selector: Selector) -> Vec<(ClassId, FuncId)> {
        let classes = &self.program.classes;
        let method = |class: ClassId| classes[class].methods.get(&selector).copied();
        let own = classes.keys().filter_map(|class| Some((class, method(class)?)));
        let mut own: Vec<_> =
            own.filter(|&(class, it)| classes[class].parent.and_then(method) != Some(it)).collect();
        let ancestors = |class| std::iter::successors(Some(class), |&it| classes[it].parent);
        own.sort_by_key(|&(class, _)| Reverse(ancestors(class).count()));
        own
    }

    /// Runs the arm of the first test that holds, or else one more.
    fn fork(
        &mut self,
        tests: &[Operand],
        types: &[Type],
        mut arm: impl FnMut(&mut Self, usize) -> Vec<Item>,
    ) -> Vec<Item> {
        let (mut results, depth) = (self.carriers(types.iter().copied()), self.depth);
        let label = self.code.begin_scope();
        self.depth += 2;
        for k in 0..=tests.len() {
            self.code.begin_if(tests.get(k).copied().unwrap_or(Operand::TRUE));
            let items = arm(self, k);
            self.carry(&mut results, items, depth);
            self.code.break_to(label);
            self.code.end();
        }
        self.code.unreachable();
        self.depth = depth;
        self.end_construct(&results, &[])
    }
}

/// The object that an operation looks into.
fn subject_of(op: &HostOp) -> Option<Operand> {
    match op {
        HostOp::Load(Place::Field(object, _) | Place::Element { array: object, .. })
        | HostOp::Store(Place::Field(object, _) | Place::Element { array: object, .. }, _)
        | HostOp::Extent { array: object, .. }
        | HostOp::InstanceOf(object, _)
        | HostOp::CheckCast(object, _) => Some(*object),
        HostOp::Call(_, arguments) | HostOp::CallVirtual(_, arguments) => {
            arguments.first().copied()
        }
        _ => None,
    }
}
