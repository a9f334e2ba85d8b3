//! A whole program as the host runs it: classes, and functions that work on a heap.
//!
//! Java's surface is gone by now. Inner classes are classes with a field for the outer object,
//! `this` is parameter 0, and a `parallelfor` is a function of its own that [`HostOp::Launch`] runs.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Body, Const, Op, Operand, Scalar, Span, Storage, Type};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident = $prefix:literal;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )+};
}

ids! {
    ClassId = "class";
    FieldId = "field";
    StaticId = "static";
    FuncId = "fn";
    NativeId = "native";
    /// A virtual method: one for all the declarations that override each other.
    Selector = "selector";
    /// A string literal.
    TextId = "text";
    /// A `parallelfor` of the source.
    SiteId = "site";
    /// A variable in a function's frame.
    Slot = "slot";
}

#[derive(Clone, Debug)]
pub struct Program {
    pub classes: PrimaryMap<ClassId, Class>,
    pub fields: PrimaryMap<FieldId, Field>,
    pub statics: PrimaryMap<StaticId, Static>,
    pub functions: PrimaryMap<FuncId, Function>,
    pub natives: PrimaryMap<NativeId, Native>,
    pub selectors: PrimaryMap<Selector, Signature>,
    pub texts: PrimaryMap<TextId, Vec<u16>>,
    pub sites: PrimaryMap<SiteId, Site>,
    pub strings: StringClass,
    /// The library's `@Export` methods, by which the runtime raises exceptions and runs agents.
    pub exports: BTreeMap<String, FuncId>,
    /// Takes and returns nothing. `None` if there is neither a `main` nor an agent to start.
    pub entry: Option<FuncId>,
    pub per_ubidule: PerUbidule,
}

/// What each Ubidule has its own of. Nothing, in a program that can have only one.
#[derive(Clone, Debug, Default)]
pub struct PerUbidule {
    pub statics: BTreeSet<StaticId>,
    /// Those whose initialiser runs on each Ubidule that uses them.
    pub classes: BTreeSet<ClassId>,
}

#[derive(Clone, Debug)]
pub struct Class {
    /// As `Class.getName` spells it: `java.lang.String`, `Outer$Inner`, `[I`.
    pub name: String,
    pub kind: ClassKind,
    pub parent: Option<ClassId>,
    /// Every class and interface that an instance of it is also an instance of.
    pub supertypes: Vec<ClassId>,
    /// Its own fields; an object also has those of its parent.
    pub fields: Vec<FieldId>,
    /// What each virtual call runs, inherited methods included. Empty if it is never instantiated.
    pub methods: BTreeMap<Selector, FuncId>,
    /// Run by the first [`HostOp::Initialise`]; it initialises its parent itself.
    pub initialiser: Option<FuncId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    /// A class or an interface.
    Object,
    /// One of Jubi's rectangular tables, or with rank 1 an array of primitives.
    Scalars { element: Scalar, rank: u8 },
    /// An array of references.
    Refs { element: ClassId },
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub storage: Storage,
    pub direction: Option<Direction>,
    /// A copy for another agent leaves it out.
    pub is_transient: bool,
    pub role: Option<Role>,
    pub span: Span,
}

/// What the library promises about a field, so that kernels can do less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `@Columns`: a table of agents. No load from it faults, and nothing is stored to an element
    /// between the load that a value came from and the store that puts it back.
    Columns,
    /// `@Sticky`: a `boolean` that kernels only set, and that may be set when it need not be. A
    /// kernel that has code to set it does so whether or not that code runs.
    Sticky,
}

#[derive(Clone, Debug)]
pub struct Static {
    pub field: Field,
    /// Its value from the start. An `@Param` has its `--set` value here.
    pub initial: Const,
    /// Nothing ever stores to it, so it is `initial` for good. [`crate::link`] fills it in.
    pub fixed: bool,
}

/// What a declaration promises about kernels that use the array under that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub name: String,
    pub params: Vec<Type>,
    pub result: Option<Type>,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// Named as in a stack trace: `Outer$Inner.action`.
    pub signature: Signature,
    pub span: Span,
    /// Part of the Jubi library: diagnostics point at the user's call rather than into it.
    pub in_library: bool,
    /// Holds the variables that a `try` assigns, since its handler cannot see its SSA values.
    pub slots: PrimaryMap<Slot, Type>,
    pub body: Body<HostOp>,
}

/// A library method declared `native`, which the runtime supplies. Named `Class.method`.
pub type Native = Signature;

/// How the runtime makes a string literal: an object of `class` with its `char[]` in `chars`.
#[derive(Clone, Copy, Debug)]
pub struct StringClass {
    pub class: ClassId,
    pub chars: FieldId,
    pub chars_class: ClassId,
}

/// A `parallelfor`, before it is specialised for the objects that it is launched with.
#[derive(Clone, Debug)]
pub struct Site {
    /// Unique in the program, and fit to name a file: `Example_action`, `Example_action_2`.
    pub name: String,
    pub span: Span,
    /// Marked `#jubi`: it runs on the mode's accelerator rather than the host's cores.
    pub accelerated: bool,
    /// `(envelope: ref, iteration: int)`. The envelope is an object with a field for each
    /// variable that the loop takes from the code around it, `this` included.
    pub function: FuncId,
    /// `(envelope: ref)`. It evaluates the loop's bound and step, and is only ever analysed: Java
    /// would evaluate them again after each iteration. `None` if they are constants.
    pub header: Option<FuncId>,
    /// The trip count, where it is a constant. [`crate::link`] fills it in.
    pub count: Option<i32>,
}

/// Where a value lives, outside SSA.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Slot(Slot),
    Static(StaticId),
    Field(Operand, FieldId),
    /// An array has one index, and a table one for each dimension.
    Element {
        array: Operand,
        storage: Storage,
        indices: Vec<Operand>,
    },
}

/// Operations check for null, bounds, negative sizes and casts as Java does, and throw its
/// exceptions. A value stored in a narrow place is already in that place's range.
#[derive(Clone, Debug)]
pub enum HostOp {
    Load(Place),
    Store(Place, Operand),
    /// A zeroed object; its constructor is an ordinary call.
    New(ClassId),
    /// A zeroed array or table, with one extent for each of the class's dimensions.
    NewArray(ClassId, Vec<Operand>),
    /// An array of primitives with constant contents.
    ArrayLiteral(ClassId, Vec<Const>),
    /// An array's length, or a table's extent in one dimension.
    Extent {
        array: Operand,
        element: Storage,
        rank: u8,
        dimension: u8,
    },
    /// Always the same object for the same text.
    Text(TextId),
    /// The receiver of an instance method is checked by a [`HostOp::NullCheck`] before.
    Call(FuncId, Vec<Operand>),
    /// The first argument is the receiver.
    CallVirtual(Selector, Vec<Operand>),
    CallNative(NativeId, Vec<Operand>),
    NullCheck(Operand),
    /// Throws unless `0 <= index < extent`.
    CheckIndex {
        index: Operand,
        extent: Operand,
    },
    InstanceOf(Operand, ClassId),
    /// Throws unless the operand is null or an instance of the class.
    CheckCast(Operand, ClassId),
    /// Runs the class's initialiser, unless that has begun already.
    Initialise(ClassId),
    /// The last statement of a block that ends in [`crate::Exit::Unreachable`].
    Throw(Operand),
    /// Runs iterations `0..count` of a `parallelfor`, where `count` is not negative.
    Launch {
        site: SiteId,
        envelope: Operand,
        count: Operand,
        /// Null, or an `int[]` that holds the loop's bound, which an accelerator may then read for
        /// itself. `count` is then the bound's index there, and is in bounds.
        counts: Operand,
    },
}

impl Program {
    pub fn is_instance(&self, class: ClassId, of: ClassId) -> bool {
        class == of || self.classes[class].supertypes.contains(&of)
    }

    /// The functions that an operation may call, without those that raise exceptions.
    pub fn callees(&self, op: &HostOp) -> Vec<FuncId> {
        match op {
            HostOp::Call(function, _) => vec![*function],
            HostOp::CallVirtual(selector, _) => self
                .classes
                .values()
                .filter_map(|class| class.methods.get(selector).copied())
                .collect(),
            HostOp::Initialise(class) => self.classes[*class].initialiser.into_iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl Place {
    fn visit_operands_mut(&mut self, visit: &mut dyn FnMut(&mut Operand)) {
        match self {
            Place::Slot(_) | Place::Static(_) => {}
            Place::Field(object, _) => visit(object),
            Place::Element { array, indices, .. } => {
                visit(array);
                indices.iter_mut().for_each(visit);
            }
        }
    }
}

impl Op for HostOp {
    fn visit_operands_mut(&mut self, visit: &mut dyn FnMut(&mut Operand)) {
        match self {
            HostOp::New(_) | HostOp::ArrayLiteral(..) | HostOp::Text(_) | HostOp::Initialise(_) => {
            }
            HostOp::Load(place) => place.visit_operands_mut(visit),
            HostOp::Store(place, value) => {
                place.visit_operands_mut(visit);
                visit(value);
            }
            HostOp::NewArray(_, operands)
            | HostOp::Call(_, operands)
            | HostOp::CallVirtual(_, operands)
            | HostOp::CallNative(_, operands) => operands.iter_mut().for_each(visit),
            HostOp::Extent { array: operand, .. }
            | HostOp::NullCheck(operand)
            | HostOp::InstanceOf(operand, _)
            | HostOp::CheckCast(operand, _)
            | HostOp::Throw(operand) => visit(operand),
            HostOp::CheckIndex { index, extent } => {
                visit(index);
                visit(extent);
            }
            HostOp::Launch { envelope, count, counts, .. } => {
                [envelope, count, counts].into_iter().for_each(visit)
            }
        }
    }

    fn has_effect(&self) -> bool {
        !matches!(
            self,
            HostOp::Load(Place::Slot(_) | Place::Static(_))
                | HostOp::New(_)
                | HostOp::ArrayLiteral(..)
                | HostOp::Text(_)
                | HostOp::InstanceOf(..)
        )
    }
}
