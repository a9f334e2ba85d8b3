//! What compiled code asks of Rust, all through one door that preserves its registers.

use std::cell::Cell;

use jubi_ir::host::{ClassId, FuncId, NativeId, SiteId};

use super::layout::{Shape, storage_bytes};
use super::object::{self, Access, Object};
use super::stack::{self, Catch};
use super::{Buffer, Machine, Outcome, Runtime, Stop, Trips};

/// A request's arguments are words in the [`Exchange`], each with its value in the low bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Request {
    /// Answers with the code for the call that returns to the first word; the second is its receiver.
    Resolve,
    /// Throws the first word.
    Throw,
    Raise(Failure),
    /// An array or null, and an index that failed its check against this dimension.
    Index {
        dimension: u8,
        access: Access,
    },
    Initialise(ClassId),
    /// Answers with a new object. An array's extents are the arguments.
    Allocate(ClassId),
    /// Sets the elements of the array in the first word to those that the second points at.
    Fill,
    /// A watched object.
    Remember,
    /// Answers with the result for the arguments.
    Native(NativeId),
    /// An envelope, and a count and null, or an index and an array of counts.
    Launch(SiteId),
}

/// An exception that the language throws by itself, through a library method that takes the words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Failure {
    NullPointer,
    DivisionByZero,
    OutOfBounds,
    NegativeSize,
    /// The object's class, and the class that it is not.
    BadCast,
    /// The class of what an array cannot hold.
    BadStore,
    StackOverflow,
    OutOfMemory,
}

impl Failure {
    fn export(self) -> &'static str {
        match self {
            Failure::NullPointer => "nullPointer",
            Failure::DivisionByZero => "divisionByZero",
            Failure::OutOfBounds => "outOfBounds",
            Failure::NegativeSize => "negativeSize",
            Failure::BadCast => "badCast",
            Failure::BadStore => "badStore",
            Failure::StackOverflow => "stackOverflow",
            Failure::OutOfMemory => "outOfMemory",
        }
    }
}

/// Java allows no more parameters, and the IR no more dimensions.
const MAX_ARGUMENTS: usize = 256;

/// The memory that compiled code and Rust share.
pub(super) struct Exchange {
    pub buffer: Buffer,
    pub stack_limit: Cell<usize>,
    /// The [`Session`] that is running.
    pub session: Cell<usize>,
    /// The frame pointer of the latest request.
    pub frame: Cell<usize>,
    pub answer: Cell<u64>,
    pub arguments: [Cell<u64>; MAX_ARGUMENTS],
}

impl Exchange {
    pub fn new() -> Exchange {
        Exchange {
            buffer: Buffer::default(),
            stack_limit: Cell::new(0),
            session: Cell::new(0),
            frame: Cell::new(0),
            answer: Cell::new(0),
            arguments: [const { Cell::new(0) }; MAX_ARGUMENTS],
        }
    }
}

/// One call from Rust into compiled code.
pub(super) struct Session<'a> {
    pub machine: &'a Machine,
    pub runtime: &'a mut dyn Runtime,
    pub stack_limit: usize,
}

/// Calls code with an argument, and returns zero or what was thrown.
pub(super) type Enter = unsafe extern "C" fn(code: usize, argument: u64) -> u64;

/// What is thrown to halt. No object is at an odd address.
const HALT: u64 = 1;
const GIVE_UP: u64 = 3;

/// The stack that making an exception may take, beyond the program's own.
const RAISING_STACK: usize = 8 << 20;

/// What happens once Rust has done its part of a request.
enum Next {
    Return,
    /// Compiled code calls this with two `int`s, so that no Rust frame lies between.
    Call(FuncId, [u64; 2]),
    Unwind(Catch, u64),
}

/// Returns zero, or code to call with the first two arguments.
pub(super) extern "C" fn serve(session: &mut Session, request: u32) -> usize {
    let machine = session.machine;
    let request = machine.compiler.borrow().tables.requests[request as usize];
    let next = session.answer(request).unwrap_or_else(|stop| match stop {
        Stop::OutOfMemory => session.raise(Failure::OutOfMemory, [0; 2]),
        Stop::Halt => Next::Unwind(Catch::Outermost, HALT),
    });
    match next {
        Next::Return => 0,
        Next::Call(function, arguments) => {
            machine.exchange.arguments.iter().zip(arguments).for_each(|(to, word)| to.set(word));
            machine.compiler.borrow_mut().code(machine, function, session.runtime)
        }
        Next::Unwind(catch, thrown) => {
            machine.exchange.stack_limit.set(session.stack_limit);
            let landing = machine.compiler.borrow().map.landing(&machine.exchange, catch);
            // SAFETY: the landing is on this stack, and this frame has nothing left to drop.
            unsafe { stack::land(landing, thrown) }
        }
    }
}

impl Session<'_> {
    /// # Safety
    /// As for [`Machine::call`].
    pub unsafe fn run(mut self, enter: Enter, code: usize, argument: Option<Object>) -> Outcome {
        let exchange = &self.machine.exchange;
        exchange.stack_limit.set(self.stack_limit);
        exchange.session.set(&raw mut self as usize);
        // SAFETY: the code takes a reference or nothing, and only references and these two are thrown.
        unsafe {
            match enter(code, argument.map_or(0, Object::word)) {
                HALT => Outcome::Halted,
                GIVE_UP => Outcome::CannotRaise,
                thrown => Object::from_word(thrown).map_or(Outcome::Returned, Outcome::Threw),
            }
        }
    }

    fn answer(&mut self, request: Request) -> Result<Next, Stop> {
        let machine = self.machine;
        let [a, b] = [0, 1].map(|position| machine.exchange.arguments[position].get());
        // SAFETY: it is used only for the requests that have a checked reference in their first word.
        let object = || unsafe { Object::from_word(a) }.expect("the reference has been checked");
        let answer = match request {
            Request::Resolve => {
                machine.compiler.borrow_mut().resolve(machine, a as usize, b, self.runtime) as u64
            }
            Request::Throw => return Ok(Next::Unwind(Catch::Innermost, a)),
            Request::Raise(failure) => return Ok(self.raise(failure, [a, b])),
            Request::Index { .. } if a == 0 => return Ok(self.raise(Failure::NullPointer, [0; 2])),
            Request::Index { dimension, access } => {
                return self.index(object(), b as u32, dimension, access);
            }
            Request::Initialise(class) => {
                machine.begun[class].set(true);
                let initialiser = machine.program.classes[class].initialiser;
                return Ok(
                    initialiser.map_or(Next::Return, |function| Next::Call(function, [0; 2]))
                );
            }
            Request::Allocate(class) => return self.allocate(class),
            Request::Fill => self.fill(object(), b as *const u8),
            Request::Remember => {
                self.runtime.remember(object());
                return Ok(Next::Return);
            }
            Request::Native(native) => {
                let arguments = self.arguments(machine.program.natives[native].params.len());
                self.runtime.native(native, arguments)?
            }
            Request::Launch(site) => {
                // SAFETY: the third argument is a reference.
                let counts = unsafe { Object::from_word(self.arguments(3)[2]) };
                let trips = counts
                    .map_or(Trips::Known(b as i32), |counts| Trips::In(counts, b as u32 as usize));
                self.runtime.launch(site, object(), trips).map(|()| 0)?
            }
        };
        machine.exchange.answer.set(answer);
        Ok(Next::Return)
    }

    fn raise(&self, failure: Failure, arguments: [u64; 2]) -> Next {
        // Making the exception takes some stack. Throwing it puts the limit back.
        let limit = self.stack_limit.saturating_sub(RAISING_STACK);
        if (&raw const limit).addr() <= limit {
            return Next::Unwind(Catch::Outermost, GIVE_UP);
        }
        self.machine.exchange.stack_limit.set(limit);
        let function = self.machine.program.exports.get(failure.export());
        Next::Call(
            *function.expect("the library raises each of the language's exceptions"),
            arguments,
        )
    }

    fn index(
        &mut self,
        array: Object,
        index: u32,
        dimension: u8,
        access: Access,
    ) -> Result<Next, Stop> {
        let extent = array.extent(dimension);
        if index >= extent {
            return Ok(self.raise(Failure::OutOfBounds, [index.into(), extent.into()]));
        }
        self.runtime.claim_row(array, index as usize, access).map(|()| Next::Return)
    }

    fn allocate(&mut self, class: ClassId) -> Result<Next, Stop> {
        let rank = match self.machine.layout.shapes[class] {
            Shape::Object { .. } => 0,
            Shape::Array { rank, .. } => rank.into(),
        };
        let extents: Vec<u32> = self.arguments(rank).iter().map(|&word| word as u32).collect();
        if let Some(&negative) = extents.iter().find(|&&extent| (extent as i32) < 0) {
            return Ok(self.raise(Failure::NegativeSize, [negative.into(), 0]));
        }
        let object = self.runtime.allocate(class, &extents).ok_or(Stop::OutOfMemory)?;
        self.machine.exchange.answer.set(object.word());
        Ok(Next::Return)
    }

    fn fill(&self, array: Object, elements: *const u8) -> u64 {
        let Shape::Array { element, rank } = self.machine.layout.shapes[array.class()] else {
            unreachable!("a literal is an array")
        };
        let bytes = array.length() as usize * storage_bytes(element);
        // SAFETY: the array was made with the length of this literal.
        unsafe { array.at(object::data_offset(rank)).copy_from_nonoverlapping(elements, bytes) };
        array.word()
    }
}

impl<'a> Session<'a> {
    fn arguments(&self, count: usize) -> &'a [u64] {
        let cells = &self.machine.exchange.arguments[..count];
        // SAFETY: a cell has its value's layout, and none is set until the request is answered.
        unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), count) }
    }
}
