//! The state of one run, and its answers to compiled code.

use std::fs::File;
use std::io::{self, BufWriter};
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use jubi_ir::host::{ClassId, NativeId, SiteId, TextId};
use jubi_ir::{Diagnostic, Sources, Type};
use jubi_native::host::{Access, Machine, Object, Outcome, Runtime, Stop, Trips, data_offset};
use rustc_hash::FxHashMap;

use crate::checkpoint::parcel::Packer;
use crate::checkpoint::{Kept, Ledger, Shelf};
use crate::console::Print;
use crate::data::Heading;
use crate::heap::{Footprint, Heap, Scope};
use crate::launch::Launcher;
use crate::natives::{self, Arguments, Copier, Native, Places};
use crate::primitives::Primitive;
use crate::ranks::Ballot;
use crate::run::{Failure, Options};

pub(crate) struct Vm<'a> {
    pub machine: &'a Machine,
    pub sources: &'a Sources,
    pub options: &'a Options,
    pub heap: Heap<'a>,
    pub launcher: Launcher<'a>,
    pub console: &'a dyn Print,
    pub progress: &'a mut (dyn FnMut(u64, u64) + Send),
    pub copier: Copier,
    pub places: Places,
    /// By the `byte[]` that holds the sheet, until that is collected.
    pub sheet_headings: FxHashMap<Object, Heading>,
    /// Only in a run that takes checkpoints.
    pub ledger: Option<Ledger>,
    /// Only in a lock-step run that takes checkpoints.
    pub ballot: Option<Ballot>,
    /// Only in a run whose agents can move.
    pub packer: Option<Rc<Packer<'a>>>,
    pub shelf: Shelf,
    pub trace: Option<BufWriter<File>>,
    /// How the run will end, as far as is known.
    pub outcome: Result<(), Failure>,
    natives: PrimaryMap<NativeId, Native>,
    pub texts: SecondaryMap<TextId, Option<Object>>,
    /// The reverse of `texts`.
    literals: FxHashMap<Object, TextId>,
}

impl<'a> Vm<'a> {
    pub fn new(
        machine: &'a Machine,
        sources: &'a Sources,
        options: &'a Options,
        launcher: Launcher<'a>,
        console: &'a dyn Print,
        progress: &'a mut (dyn FnMut(u64, u64) + Send),
    ) -> Vm<'a> {
        Vm {
            machine,
            sources,
            options,
            heap: Heap::new(machine, options),
            launcher,
            console,
            progress,
            copier: Copier::default(),
            places: Places::default(),
            sheet_headings: FxHashMap::default(),
            ledger: None,
            ballot: None,
            packer: None,
            shelf: Shelf::default(),
            trace: None,
            outcome: Ok(()),
            natives: machine
                .program()
                .natives
                .values()
                .map(|it| natives::named(&it.name))
                .collect(),
            texts: SecondaryMap::new(),
            literals: FxHashMap::default(),
        }
    }

    /// # Safety
    /// The thread has the stack that [`Machine::call`] needs.
    pub unsafe fn run_entry(&mut self, mut kept: Option<Kept>) -> Result<(), Failure> {
        let frames = match &mut kept {
            Some(kept) => self.begin(kept),
            None => self.flush_trace().map(|()| None),
        };
        let Ok(frames) = frames else { return self.outcome.clone() };
        // SAFETY: as the caller promises.
        unsafe { self.run_from(frames, kept) };
        // Each of these records its failure as the outcome.
        _ = self.wait();
        _ = self.flush_trace();
        _ = self.console.flush().map_err(|error| self.output_failed(error));
        self.outcome.clone()
    }

    /// Starts at the entry, unless there are frames to go on with.
    ///
    /// # Safety
    /// As for [`Vm::run_entry`].
    unsafe fn run_from(&mut self, frames: Option<Object>, mut kept: Option<Kept>) {
        let (machine, program) = (self.machine, self.machine.program());
        let carry_on = |frames| (machine.carry_on(), Some(frames));
        let mut next = frames.map(carry_on).or(program.entry.map(|entry| (entry, None)));
        let mut has_thrown = false;
        while let Some((function, argument)) = next.take() {
            // SAFETY: each function takes its argument, and this is the machine's runtime.
            match (unsafe { machine.call(function, argument, self) }, machine.paused(), &mut kept) {
                (Outcome::Returned, Some(frames), Some(kept)) => {
                    if self.keep(kept, Some(frames)).is_err() {
                        return;
                    }
                    next = Some(carry_on(frames));
                }
                (Outcome::Threw(exception), ..) if !has_thrown => {
                    (self.outcome, has_thrown) = (Err(Failure::Uncaught), true);
                    next = Some((program.exports["uncaught"], Some(exception)));
                }
                (Outcome::CannotRaise, ..) => {
                    _ = self.halt(Failure::Damaged("its program cannot make an exception".into()));
                }
                (Outcome::Returned | Outcome::Threw(_) | Outcome::Halted, ..) => {}
            }
        }
        self.report_incomplete_files();
    }

    /// Waits for the accelerator, so that a kernel's fault comes before anything that can be seen.
    pub fn wait(&mut self) -> Result<(), Stop> {
        self.launcher.accelerators.wait().map_err(|diagnostics| self.refuse(diagnostics))
    }

    pub fn apply(&mut self, primitive: Primitive<Object>) -> Result<(), Stop> {
        if !primitive.is_well_formed() {
            return Err(self.misused("Parallel"));
        }
        self.launcher.accelerators.apply(primitive).map_err(|diagnostics| self.refuse(diagnostics))
    }

    /// Lets the host touch all of an array in this way.
    pub fn claim(&mut self, array: Object, access: Access) -> Result<(), Stop> {
        self.launcher
            .accelerators
            .claim(array, access)
            .map_err(|diagnostics| self.refuse(diagnostics))
    }

    pub fn halt(&mut self, failure: Failure) -> Stop {
        self.outcome = Err(failure);
        Stop::Halt
    }

    /// For arguments that no library would give a native. A changed checkpoint's may.
    pub fn misused(&mut self, native: &str) -> Stop {
        self.halt(Failure::Damaged(format!("its program misuses `{native}`")))
    }

    pub fn refuse(&mut self, diagnostics: Vec<Diagnostic>) -> Stop {
        self.halt(Failure::Invalid(diagnostics))
    }

    /// A reader that has gone away, as `head` does, has had all that it wants.
    pub fn output_failed(&mut self, error: io::Error) -> Stop {
        if error.kind() != io::ErrorKind::BrokenPipe && self.outcome.is_ok() {
            self.outcome = Err(Failure::Io(format!("cannot write to standard output: {error}")));
        }
        Stop::Halt
    }

    /// Returns whether there is then room for the object.
    fn collect(&mut self, scope: Scope, next: Footprint) -> bool {
        self.heap.mark(scope, |visit| {
            self.machine.visit_roots(visit);
            self.texts.values().flatten().for_each(|&text| visit(text));
        });
        self.launcher.forget_unless(|array| self.heap.is_marked(array));
        self.sheet_headings.retain(|&sheet, _| self.heap.is_marked(sheet));
        self.heap.sweep(scope);
        self.heap.policy.make_room(next.bytes)
            || scope == Scope::Young && self.collect(Scope::Full, next)
    }

    pub fn set_literal(&mut self, id: TextId, string: Object) {
        self.texts[id] = Some(string);
        self.literals.insert(string, id);
    }

    pub fn literal_of(&self, object: Object) -> Option<TextId> {
        let is_string = object.class() == self.machine.program().strings.class;
        is_string.then(|| self.literals.get(&object).copied()).flatten()
    }

    fn literal(&mut self, class: ClassId, extents: &[u32]) -> Object {
        let footprint = Footprint::of(&self.machine.layout().shapes[class], extents);
        let object = footprint.and_then(|footprint| self.heap.create(footprint, class, extents));
        object.expect("there is memory for a literal")
    }
}

impl Runtime for Vm<'_> {
    fn allocate(&mut self, class: ClassId, extents: &[u32]) -> Option<Object> {
        let footprint = Footprint::of(&self.machine.layout().shapes[class], extents)?;
        let due = self.heap.policy.due(footprint.bytes);
        if due.is_some_and(|scope| !self.collect(scope, footprint)) {
            return None;
        }
        self.heap.create(footprint, class, extents)
    }

    fn remember(&mut self, object: Object) {
        self.heap.remember(object);
    }

    fn text(&mut self, id: TextId) -> Object {
        if let Some(string) = self.texts[id] {
            return string;
        }
        let program = self.machine.program();
        let (text, strings) = (&program.texts[id], program.strings);
        let chars = self.literal(strings.chars_class, &[text.len() as u32]);
        let string = self.literal(strings.class, &[]);
        let field = string.at(self.machine.layout().offsets[strings.chars]);
        // SAFETY: the array has the text's length, and the field holds a reference.
        unsafe {
            chars.at(data_offset(1)).cast::<u16>().copy_from(text.as_ptr(), text.len());
            field.cast::<u64>().write(chars.word());
        }
        self.set_literal(id, string);
        string
    }

    fn native(&mut self, native: NativeId, arguments: &[u64]) -> Result<u64, Stop> {
        let declared = &self.machine.program().natives[native];
        let is_null = |(&ty, &word): (&Type, &u64)| ty == Type::Ref && word == 0;
        if declared.params.iter().zip(arguments).any(is_null) {
            return Err(self.misused(&declared.name));
        }
        self.natives[native](self, Arguments(arguments))
    }

    fn launch(&mut self, site: SiteId, envelope: Object, trips: Trips) -> Result<(), Stop> {
        self.ask_about_checkpoint()?;
        self.launcher.launch(site, envelope, trips).map_err(|diagnostics| self.refuse(diagnostics))
    }

    fn claim_row(&mut self, array: Object, row: usize, access: Access) -> Result<(), Stop> {
        let claimed = self.launcher.accelerators.claim_row(array, row, access);
        claimed.map_err(|diagnostics| self.refuse(diagnostics))
    }
}
