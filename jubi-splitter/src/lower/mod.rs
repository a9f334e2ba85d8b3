//! From the typed tree to the host's IR.
//!
//! Only what can run is lowered. Naming a method queues it, and a virtual call reaches only the
//! classes that some lowered code instantiates (rapid type analysis). The roots are the entry, the
//! library's `@Export` methods, and the user's methods that hold a `parallelfor`.

mod calls;
mod classes;
mod code;
mod entry;
mod exceptions;
mod expr;
mod initialise;
mod methods;
mod parallel;
mod params;
mod platform;
mod stmt;
mod switch;

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use cranelift_entity::{EntityRef, PrimaryMap};
use jubi_ir::host;
pub use params::names_parameter;
use platform::Generated;
use rustc_hash::FxHashMap;

use crate::check::Checker;
use crate::typed::{self, ClassId, FieldId, MethodId, MethodKind, Type, Uses};
use crate::{Failure, Options, Template};

pub fn lower(
    checker: Checker,
    options: &Options,
    choices: &[(String, String)],
) -> Result<Template, Failure> {
    let mut lowering = Lowering::new(checker);
    lowering.declare_strings();
    let text_params = lowering.set_params(&options.params)?;
    let choices = choices.iter().map(|it| Ok((it.clone(), lowering.choice(it)?)));
    let choices = choices.collect::<Result<_, Failure>>()?;
    let start = lowering.choose_start(&options.agents)?;
    lowering.queue_roots()?;
    lowering.may_have_ubidules = options.on_nodes || lowering.names_library("baf.");
    lowering.may_resume_elsewhere = options.on_nodes || lowering.names_library("baf.octopus.");
    let first_class = start.as_ref().map(|start| start.first_class(lowering.typed()));
    lowering.first_class = first_class.filter(|_| !lowering.may_have_ubidules);
    if let Some(start) = start {
        lowering.program.entry = Some(lowering.entry(&start, &text_params, options.on_nodes)?);
    }
    lowering.lower_queued()?;
    if let Some(method) = lowering.lowered_last {
        lowering.lower_method(method)?;
        lowering.lower_queued()?;
    }
    lowering.relate_arrays();
    lowering.program.per_ubidule = lowering.per_ubidule();
    Ok(Template { unlinked: lowering.program, choices })
}

pub fn parameters(checker: Checker, options: &Options) -> Result<Vec<[String; 3]>, Failure> {
    Lowering::new(checker).list_params(&options.params)
}

/// The program so far, and what each typed thing has become in it.
struct Lowering<'a> {
    checker: Checker<'a>,
    program: host::Program,
    classes: FxHashMap<Type, host::ClassId>,
    fields: FxHashMap<FieldId, host::FieldId>,
    statics: FxHashMap<FieldId, host::StaticId>,
    texts: FxHashMap<Rc<[u16]>, host::TextId>,
    functions: FxHashMap<MethodId, host::FuncId>,
    natives: FxHashMap<MethodId, host::NativeId>,
    selectors: BTreeMap<MethodId, host::Selector>,
    /// Each class that has objects, with the class whose methods they run: `Object` for an array.
    instantiated: BTreeMap<host::ClassId, ClassId>,
    /// By class or interface: the instantiated classes below it, and its methods that have selectors.
    dispatch: FxHashMap<ClassId, (Vec<host::ClassId>, Vec<MethodId>)>,
    queue: VecDeque<MethodId>,
    /// Each with the last number that was added to it to make another.
    site_names: FxHashMap<String, u32>,
    /// A generated method that depends on all the rest.
    lowered_last: Option<MethodId>,
    /// Its initialisation begins before any other code runs.
    first_class: Option<ClassId>,
    /// If so, an object may come to a Ubidule that has not initialised its class.
    may_have_ubidules: bool,
    /// If so, a method may block on one Ubidule and carry on in another.
    may_resume_elsewhere: bool,
}

impl<'a> Lowering<'a> {
    fn new(checker: Checker<'a>) -> Self {
        let (class, chars) = (host::ClassId::new(0), host::FieldId::new(0));
        let program = host::Program {
            classes: PrimaryMap::new(),
            fields: PrimaryMap::new(),
            statics: PrimaryMap::new(),
            functions: PrimaryMap::new(),
            natives: PrimaryMap::new(),
            selectors: PrimaryMap::new(),
            texts: PrimaryMap::new(),
            sites: PrimaryMap::new(),
            strings: host::StringClass { class, chars, chars_class: class },
            exports: BTreeMap::new(),
            entry: None,
            per_ubidule: host::PerUbidule::default(),
        };
        Lowering {
            checker,
            program,
            classes: FxHashMap::default(),
            fields: FxHashMap::default(),
            statics: FxHashMap::default(),
            texts: FxHashMap::default(),
            functions: FxHashMap::default(),
            natives: FxHashMap::default(),
            selectors: BTreeMap::new(),
            instantiated: BTreeMap::new(),
            dispatch: FxHashMap::default(),
            queue: VecDeque::new(),
            site_names: FxHashMap::default(),
            lowered_last: None,
            first_class: None,
            may_have_ubidules: false,
            may_resume_elsewhere: false,
        }
    }

    fn typed(&self) -> &typed::Program {
        self.checker.program()
    }

    fn library_class(&mut self, name: &str) -> ClassId {
        self.checker.class_named(name).unwrap_or_else(|| panic!("the library lacks {name}"))
    }

    /// Methods with kernels go first and in source order, which their sites' names then follow.
    fn queue_roots(&mut self) -> Result<(), Failure> {
        let typed = self.typed();
        let mut written: Vec<_> = (typed.methods.iter())
            .filter(|(_, method)| method.kind == MethodKind::Code)
            .filter(|(_, method)| !typed.classes[method.owner].in_library)
            .map(|(id, method)| (method.span, id))
            .collect();
        written.sort();
        for (_, method) in written {
            let body = self.checker.body(method)?;
            if Uses::of(&body.stmts).has_parallel {
                self.function(method);
            }
        }
        for method in self.checker.exports() {
            let function = self.function(method);
            self.program.exports.insert(self.typed().methods[method].name.clone(), function);
        }
        Ok(())
    }

    fn lower_queued(&mut self) -> Result<(), Failure> {
        while let Some(method) = self.queue.pop_front() {
            match self.generated(method) {
                Some(Generated::InitialiseOwner) => self.lowered_last = Some(method),
                Some(Generated::ConstructByName | Generated::KnowsName) | None => {
                    self.lower_method(method)?
                }
            }
        }
        Ok(())
    }
}

/// The IR type of a value, which is never `void`.
fn value_type(ty: &Type) -> jubi_ir::Type {
    storage(ty).value_type()
}

fn storage(ty: &Type) -> jubi_ir::Storage {
    ty.storage().expect("no variable is void")
}

/// A class's name without its package.
fn unqualified(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
