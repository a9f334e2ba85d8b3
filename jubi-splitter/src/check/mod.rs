//! Names and types, by the Java 17 specification (JLS): from syntax trees to [`crate::typed`].
//!
//! All of the user's code is checked at once. The library is checked on demand, so that it costs
//! a small program nothing: a file is parsed when one of its classes is named, a member's types
//! are resolved when it is looked up, and a body is checked when lowering asks for it.
//!
//! The checker reasons with generic types ([`ty::Ty`]) and emits erased code as it goes. What
//! fails to check gets the type `Ty::Error`, which fits everywhere and so causes no second error.

mod absent;
mod arrays;
mod assign;
mod bodies;
mod calls;
mod convert;
mod create;
mod declare;
mod definite;
mod each;
mod emit;
mod enums;
mod exceptions;
mod expr;
mod flow;
mod frame;
mod header;
mod individuals;
mod infer;
mod inherit;
mod jumps;
mod lambda;
mod library;
mod locals;
mod loops;
mod members;
mod method_ref;
mod names;
mod operators;
mod overload;
mod overrides;
mod parallel;
mod poly;
mod problem;
pub mod query;
mod rehearse;
mod relations;
mod resources;
mod scope;
mod stmt;
mod strings;
mod switch;
#[cfg(test)]
pub(crate) mod tests;
mod ty;
mod type_names;
mod unknown;
mod validate;

use cranelift_entity::PrimaryMap;
use jubi_ir::{Diagnostic, Sources, Span};
use rustc_hash::FxHashMap;

use crate::syntax::ast;
use crate::typed::{Body, ClassId, FieldId, MethodId, Program};
use declare::{ClassInfo, Unit};
pub(crate) use each::ARRAY;
use frame::{Frame, Variable, VariableId};
use infer::Unknowns;
pub use library::Library;
use members::{FieldInfo, MethodInfo};
use problem::Problem;
pub use problem::did_you_mean;
use scope::UnitId;
use ty::{Ty, TypeVar, VarId};
pub(crate) use type_names::IMPLICIT_PACKAGES;
pub(crate) use validate::LIBRARY_ANNOTATIONS;

/// A checked program, from which lowering draws the code that it reaches.
pub struct Checker<'a> {
    program: Program,
    library: &'a Library<'a>,
    sources: &'a mut Sources,
    diagnostics: Vec<Diagnostic>,
    units: PrimaryMap<UnitId, Unit<'a>>,
    /// Top-level and member classes, by [`crate::typed::Class::name`].
    by_name: FxHashMap<String, ClassId>,
    /// These three add, to the entries of `program`, what erasure and lowering leave out.
    classes: PrimaryMap<ClassId, ClassInfo<'a>>,
    fields: PrimaryMap<FieldId, FieldInfo<'a>>,
    methods: PrimaryMap<MethodId, MethodInfo<'a>>,
    type_vars: PrimaryMap<VarId, TypeVar>,
    unknowns: Unknowns,
    /// Written types whose arguments are yet to be compared with their bounds.
    unchecked_bounds: Vec<(Ty, Span)>,
    variables: PrimaryMap<VariableId, Variable<'a>>,
    /// `None` while the body is being checked.
    bodies: FxHashMap<MethodId, Option<Body>>,
    /// What each lambda that decided between overloads returns, by the types of its parameters.
    rehearsed: FxHashMap<(Span, Vec<Ty>), Vec<Ty>>,
    /// By the method that is called and the one that it forwards to.
    bridges: FxHashMap<(MethodId, MethodId), MethodId>,
    /// Where each `parallelfor` over a population starts.
    sweeps: Vec<Span>,
    /// An editor's question.
    probe: Option<query::Probe>,
    frame: Frame<'a>,
    object: ClassId,
    string: ClassId,
}

impl<'a> Checker<'a> {
    /// Checks the user's files. Library files are added to `sources` as they are needed.
    pub fn new(
        units: &'a [ast::CompilationUnit],
        library: &'a Library<'a>,
        sources: &'a mut Sources,
    ) -> Result<Self, Vec<Diagnostic>> {
        let mut checker = Checker::start(library, sources)?;
        let classes: Vec<_> =
            units.iter().flat_map(|unit| checker.declare_unit(unit, false)).collect();
        checker.check_classes(&classes);
        checker.take_diagnostics()?;
        Ok(checker)
    }

    /// Checks the whole library as strictly as a user's code.
    pub fn check_library(library: &'a Library<'a>, sources: &'a mut Sources) -> Vec<Diagnostic> {
        let checked = Checker::start(library, sources).and_then(|mut checker| {
            library.class_names().for_each(|name| _ = checker.top_level_class(&name));
            checker.check_classes(&checker.classes.keys().collect::<Vec<_>>());
            checker.take_diagnostics()
        });
        checked.err().unwrap_or_default()
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The code of a [`crate::typed::MethodKind::Code`] method. It fails only on a fault in the
    /// library.
    pub fn body(&mut self, method: MethodId) -> Result<Body, Vec<Diagnostic>> {
        let body = self.checked_body(method).cloned();
        self.take_diagnostics()?;
        Ok(body.expect("the method has code"))
    }

    /// The user's or the library's class with this [`crate::typed::Class::name`].
    pub fn class_named(&mut self, name: &str) -> Option<ClassId> {
        self.top_level_class(name.split('$').next()?);
        self.by_name.get(name).copied()
    }

    /// The user's top-level and member classes, in the order written.
    pub fn user_classes(&self) -> Vec<ClassId> {
        let mut classes: Vec<_> = self.by_name.values().copied().collect();
        classes.retain(|&class| !self.program.classes[class].in_library);
        classes.sort();
        classes
    }

    /// The keyword of each `parallelfor` over a population.
    pub fn sweeps(&self) -> &[Span] {
        &self.sweeps
    }

    /// The user's `@Param` fields.
    pub fn params(&self) -> Vec<FieldId> {
        let fields = self.program.fields.iter();
        fields
            .filter(|(_, field)| field.param.is_some() && !self.in_library(field.owner))
            .map(|(id, _)| id)
            .collect()
    }

    fn start(library: &'a Library<'a>, sources: &'a mut Sources) -> Result<Self, Vec<Diagnostic>> {
        // `Object` is loaded first, so it is the first class.
        let object = ClassId::from_u32(0);
        let mut checker = Checker {
            program: Program::default(),
            library,
            sources,
            diagnostics: Vec::new(),
            units: PrimaryMap::new(),
            by_name: FxHashMap::default(),
            classes: PrimaryMap::new(),
            fields: PrimaryMap::new(),
            methods: PrimaryMap::new(),
            type_vars: PrimaryMap::new(),
            unknowns: Unknowns::default(),
            unchecked_bounds: Vec::new(),
            variables: PrimaryMap::new(),
            bodies: FxHashMap::default(),
            rehearsed: FxHashMap::default(),
            bridges: FxHashMap::default(),
            sweeps: Vec::new(),
            probe: None,
            frame: Frame::new(object, scope::Scope::default()),
            object,
            string: object,
        };
        checker.library_class("java.lang.Object", Span::default());
        checker.take_diagnostics()?;
        checker.string =
            checker.library_class("java.lang.String", Span::default()).unwrap_or(object);
        checker.take_diagnostics()?;
        Ok(checker)
    }

    /// Checks every declaration and body of classes that have been declared together.
    fn check_classes(&mut self, classes: &[ClassId]) {
        classes.iter().for_each(|&class| self.resolve_header(class));
        classes.iter().for_each(|&class| self.validate_class(class));
        classes.iter().for_each(|&class| self.check_bodies(class));
        self.validate_bounds();
    }

    fn take_diagnostics(&mut self) -> Result<(), Vec<Diagnostic>> {
        let mut diagnostics = std::mem::take(&mut self.diagnostics);
        diagnostics.sort_by_key(|it| it.labels.first().map(|at| (at.file_id, at.range.start)));
        diagnostics.dedup();
        if diagnostics.is_empty() { Ok(()) } else { Err(diagnostics) }
    }

    fn report(&mut self, span: Span, problem: Problem) {
        self.frame.is_flawed = true;
        self.diagnostics.push(problem.at(span));
    }

    /// Reports a problem that has a second place to point at.
    fn report_with(&mut self, span: Span, problem: Problem, other: Span, label: &str) {
        self.diagnostics.push(problem.at(span).with_label(other.label(label)));
    }

    fn in_library(&self, class: ClassId) -> bool {
        self.program.classes[class].in_library
    }
}
