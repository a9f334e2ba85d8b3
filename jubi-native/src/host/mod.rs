//! Runs a program's host code, compiling each function at its first call.
//!
//! Compiled code allocates, checks and calls by itself. For all else it makes a
//! [request](requests), which the [`Machine`] answers or hands to the [`Runtime`]. The runtime never
//! calls back, so compiled frames form one unbroken [stack](stack).

mod backend;
mod banks;
mod blocked;
mod compiler;
mod emit;
mod layout;
mod liveness;
mod loops;
mod object;
mod passes;
mod pause;
mod requests;
mod safe_points;
mod stack;
mod stubs;
mod summary;
mod tables;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

pub(crate) use backend::Stencil;
use banks::Banks;
pub use blocked::{Blocked, Looping};
use compiler::Compiler;
use cranelift_entity::{EntityRef, PrimaryMap};
use jubi_ir::host::{ClassId, FuncId, NativeId, Program, SiteId, StaticId, TextId};
use jubi_ir::{Const, Storage};
pub use layout::{Layout, Shape, storage_bytes};
pub use liveness::Variable;
pub use object::{ALIGNMENT, Access, DATA_ALIGNMENT, FIELDS, Object, WATCHED, data_offset};
use passes::Suspensions;
pub use passes::outline_large_methods;
use pause::Hooks;
pub use pause::{FrameClass, Pauses, Point};
use requests::{Exchange, Session};
use rustc_hash::FxHashSet;
pub use safe_points::{SafePoints, safe_points};
pub use stack::Origin;
use summary::{Stores, Summary};

use crate::SharedCode;

/// The stack that [`Machine::call`] needs its thread to have. What is not for the program is for
/// raising a `StackOverflowError`, which may mean compiling.
pub const THREAD_STACK: usize = PROGRAM_STACK + (96 << 20);
const PROGRAM_STACK: usize = 32 << 20;

/// What compiled code cannot do by itself.
pub trait Runtime {
    /// A zeroed object, or with extents an array, unless there is no room. It may collect.
    fn allocate(&mut self, class: ClassId, extents: &[u32]) -> Option<Object>;

    /// A [`WATCHED`] object is about to have a reference stored in it. It may not collect.
    fn remember(&mut self, object: Object);

    /// A string literal, which is never freed. It may not collect.
    fn text(&mut self, text: TextId) -> Object;

    /// Each argument, like the result, is in the low bytes of its word. It may collect.
    fn native(&mut self, native: NativeId, arguments: &[u64]) -> Result<u64, Stop>;

    /// It may not collect.
    fn launch(&mut self, site: SiteId, envelope: Object, trips: Trips) -> Result<(), Stop>;

    /// Gets at least a row back from the accelerator, for one access. It may not collect.
    fn claim_row(&mut self, array: Object, row: usize, access: Access) -> Result<(), Stop>;
}

/// How many iterations a launch has.
#[derive(Clone, Copy)]
pub enum Trips {
    Known(i32),
    /// As many as this element of an `int[]` says, and none if it is negative.
    In(Object, usize),
}

/// Why the runtime did not do what it was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Throw an `OutOfMemoryError`.
    OutOfMemory,
    /// End the call at once, and run no handlers.
    Halt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Returned,
    /// Nothing roots the exception.
    Threw(Object),
    Halted,
    /// The library's code for making an exception went on failing itself.
    CannotRaise,
}

/// Whether an accelerator may take arrays away. If not, a failed bounds check never comes back,
/// which makes for better loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrays {
    Stay,
    MayLeave,
}

/// The zeroed memory that compiled code allocates from, by advancing `cursor`.
#[derive(Default)]
pub struct Buffer {
    pub cursor: Cell<usize>,
    pub limit: Cell<usize>,
}

pub struct Machine {
    program: Program,
    suspensions: Suspensions,
    hooks: Option<Hooks>,
    due: Arc<AtomicBool>,
    summary: Summary,
    layout: Layout,
    arrays: Arrays,
    /// Each value is in the low bytes of its word.
    statics: PrimaryMap<StaticId, Cell<u64>>,
    begun: PrimaryMap<ClassId, Cell<bool>>,
    banks: RefCell<Banks>,
    /// The objects whose addresses are in compiled code.
    embedded: RefCell<FxHashSet<Object>>,
    exchange: Box<Exchange>,
    compiler: RefCell<Compiler>,
}

/// The value of a static that will not change again.
enum Settled {
    Const(Const),
    Object(Object),
}

impl Machine {
    pub fn new(
        program: &Program,
        arrays: Arrays,
        pauses: Option<Pauses>,
        shared: Option<SharedCode>,
    ) -> Machine {
        let mut program = program.clone();
        let points = pauses.as_ref().map(|pauses| pauses.points);
        let (suspensions, hooks) = passes::add_suspension(&mut program, points);
        let summary = Summary::of(&program);
        let exchange = Box::new(Exchange::new());
        Machine {
            layout: Layout::of(&program),
            statics: program.statics.values().map(|s| Cell::new(s.initial.bits() as u64)).collect(),
            begun: program.classes.keys().map(|_| Cell::new(false)).collect(),
            banks: RefCell::default(),
            embedded: RefCell::default(),
            hooks,
            due: pauses.map(|pauses| pauses.due).unwrap_or_default(),
            compiler: RefCell::new(Compiler::new(&program, &summary, &exchange, shared)),
            program,
            suspensions,
            summary,
            arrays,
            exchange,
        }
    }

    /// Calls a function that takes a reference or nothing, and returns nothing.
    ///
    /// # Safety
    /// The program is well typed, the runtime keeps its side of [`Runtime`] and of [`Buffer`], and
    /// the thread has [`THREAD_STACK`] bytes of stack left.
    pub unsafe fn call(
        &self,
        function: FuncId,
        argument: Option<Object>,
        runtime: &mut dyn Runtime,
    ) -> Outcome {
        let code = self.compiler.borrow_mut().code(self, function, runtime);
        let enter = self.compiler.borrow().stubs.enter;
        let mut session = Session { machine: self, runtime, stack_limit: 0 };
        session.stack_limit = (&raw const session).addr().saturating_sub(PROGRAM_STACK);
        // SAFETY: the caller answers for the program, whose code this is.
        unsafe { session.run(enter, code, argument) }
    }

    /// The program as it runs, with the classes that hold suspended frames.
    pub fn program(&self) -> &Program {
        &self.program
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn buffer(&self) -> &Buffer {
        &self.exchange.buffer
    }

    pub fn static_address(&self, id: StaticId) -> *mut u8 {
        match self.hooks {
            Some(hooks) if hooks.due == id => self.due.as_ptr().cast(),
            _ => self.statics[id].as_ptr().cast(),
        }
    }

    /// Whether the class's initialiser has been started.
    pub fn begun(&self, class: ClassId) -> &Cell<bool> {
        &self.begun[class]
    }

    pub fn compile_time(&self) -> Duration {
        self.compiler.borrow().time
    }

    /// Every reference in a static, in code or on the stack. For the runtime, when it may collect.
    pub fn visit_roots(&self, visit: &mut dyn FnMut(Object)) {
        self.visit_statics(visit);
        self.embedded.borrow().iter().copied().for_each(&mut *visit);
        let code = &self.compiler.borrow().map;
        let words = code.frames(&self.exchange).flat_map(|frame| frame.roots());
        // SAFETY: a root holds a reference.
        words.filter_map(|word| unsafe { Object::from_word(word) }).for_each(visit);
    }

    /// Every reference in a static of any Ubidule.
    pub fn visit_statics(&self, visit: &mut dyn FnMut(Object)) {
        let mut visit_word = |word| {
            // SAFETY: only words that hold a reference are visited.
            unsafe { Object::from_word(word) }.into_iter().for_each(&mut *visit);
        };
        for (id, declaration) in &self.program.statics {
            if declaration.field.storage == Storage::Ref {
                visit_word(self.statics[id].get());
            }
        }
        self.visit_banked_references(&mut visit_word);
    }

    /// Where the innermost frames are. For the runtime, in a native.
    pub fn stack_trace(&self, most: usize) -> Vec<Origin> {
        let code = &self.compiler.borrow().map;
        code.frames(&self.exchange).filter_map(|frame| frame.origin()).take(most).collect()
    }

    /// The functions and places that one frame stands for, innermost first.
    pub fn explain(&self, origin: Origin) -> Vec<(FuncId, jubi_ir::Span)> {
        let origins = &self.compiler.borrow().origins;
        let known = (origin.index() < origins.len()).then_some(origin);
        let chain = std::iter::successors(known, |&origin| origins[origin].caller);
        let written = |id| self.suspensions.get(&id).map_or(id, |it| it.frame.function);
        let calls = chain.map(|origin| (written(origins[origin].function), origins[origin].span));
        calls.filter(|&(_, span)| span != jubi_ir::Span::default()).collect()
    }

    fn needs_no_initialising(&self, class: ClassId) -> bool {
        self.program.classes[class].initialiser.is_none()
            || self.begun[class].get() && !self.program.per_ubidule.classes.contains(&class)
    }

    fn settled(&self, id: StaticId) -> Option<Settled> {
        let (declaration, word) = (&self.program.statics[id], self.statics[id].get());
        let value = match declaration.field.storage {
            Storage::Scalar(scalar) => Settled::Const(Const::from_element(scalar, word as i64)),
            // SAFETY: the static holds a reference.
            Storage::Ref => match unsafe { Object::from_word(word) } {
                Some(object) => Settled::Object(object),
                None => Settled::Const(Const::Null),
            },
        };
        let is_settled = match self.summary.stores[id] {
            Stores::Never => true,
            Stores::Once if self.program.per_ubidule.statics.contains(&id) => false,
            Stores::Once => word != declaration.initial.bits() as u64,
            Stores::Often => false,
        };
        if is_settled && let Settled::Object(object) = value {
            self.embedded.borrow_mut().insert(object);
        }
        is_settled.then_some(value)
    }
}
