//! What is declared around a place in the source.

use std::cell::RefCell;
use std::rc::Rc;

use cranelift_entity::entity_impl;
use rustc_hash::FxHashMap;

use super::frame::VariableId;
use super::ty::Ty;
use crate::typed::ClassId;

/// One source file.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct UnitId(u32);
entity_impl!(UnitId, "unit");

/// A list that shares its tail, so that a class can keep the scope that it was declared in.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    pub unit: UnitId,
    innermost: Option<Rc<Link<'a>>>,
}

struct Link<'a> {
    entry: Entry<'a>,
    next: Option<Rc<Link<'a>>>,
}

pub enum Entry<'a> {
    /// The members of a class, inherited ones included.
    Members(ClassId),
    /// Code in here has no use of the instances, type variables and locals further out.
    Static,
    /// The arguments of `this(…)` or `super(…)`, which may not use the object being made.
    Prologue,
    /// A type parameter or a local class.
    Type(&'a str, Ty),
    /// Those of one block, which grow as its statements are checked.
    Variables(RefCell<FxHashMap<&'a str, VariableId>>),
}

impl<'a> Scope<'a> {
    pub fn of_file(unit: UnitId) -> Self {
        Scope { unit, innermost: None }
    }

    pub fn push(&mut self, entry: Entry<'a>) {
        self.innermost = Some(Rc::new(Link { entry, next: self.innermost.take() }));
    }

    pub fn open_block(&mut self) {
        self.push(Entry::Variables(RefCell::default()));
    }

    /// Adds a variable to the innermost block.
    pub fn declare(&self, name: &'a str, variable: VariableId) {
        if let Some(Entry::Variables(block)) =
            self.in_method().find(|it| matches!(it, Entry::Variables(_)))
        {
            block.borrow_mut().insert(name, variable);
        }
    }

    /// From the inside out, each with whether what it declares for instances is out of reach.
    pub fn entries(&self) -> impl Iterator<Item = (&Entry<'a>, bool)> {
        let links = std::iter::successors(self.innermost.as_deref(), |link| link.next.as_deref());
        let (mut is_static, mut in_prologue) = (false, false);
        links.map(move |link| {
            let unreachable = match link.entry {
                Entry::Members(_) => std::mem::take(&mut in_prologue) || is_static,
                Entry::Static | Entry::Prologue | Entry::Type(..) | Entry::Variables(_) => {
                    is_static
                }
            };
            is_static |= matches!(link.entry, Entry::Static);
            in_prologue |= matches!(link.entry, Entry::Prologue);
            (&link.entry, unreachable)
        })
    }

    /// What the innermost method has declared, and so may not declare again.
    pub fn in_method(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries().map(|(entry, _)| entry).take_while(|it| !matches!(it, Entry::Members(_)))
    }

    /// The enclosing classes from the inside out, each with whether its `this` is out of reach.
    pub fn classes(&self) -> impl Iterator<Item = (ClassId, bool)> {
        self.entries().filter_map(|(entry, is_static)| match entry {
            Entry::Members(class) => Some((*class, is_static)),
            _ => None,
        })
    }
}

impl Entry<'_> {
    pub fn variable(&self, name: &str) -> Option<VariableId> {
        if let Entry::Variables(block) = self { block.borrow().get(name).copied() } else { None }
    }
}
