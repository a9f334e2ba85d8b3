//! What a kernel may not do, and how each is explained.

use crate::{Diagnostic, Span, error};

/// The most statements that a kernel may have once its calls are inlined.
pub(super) const MAX_STATEMENTS: usize = 200_000;
/// The longest array that a kernel may make.
pub(super) const MAX_ELEMENTS: i32 = 64;
/// The fault, and its remedy, where an element of an array is cast.
pub(super) const FAILED_CAST: &str =
    "this object is null or not of the class that it is cast to; test with `instanceof` first";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Problem {
    /// Calls this method, which needs the runtime.
    Effect(String),
    /// Calls this method of the library, which may throw.
    Throws(String),
    /// Reaches the library's `throw new Misuse("problem; remedy")`.
    Misuse(String),
    WritesInput {
        name: String,
        declared: Span,
    },
    Recursion(String),
    Allocation,
    Text,
    Exception,
    StoresReference,
    ChoosesReference,
    /// Does what would tell a chosen object from a copy of its primitive fields.
    UsesCopy,
    /// Asks whether a read-only copy of an agent is another object, which it never is.
    ComparesMessage,
    SharedRandom,
    /// Needs the class of an array's element, or compares it with an object from elsewhere.
    MemberClass,
    /// Indexes an array of references, or a table, that was itself an element.
    DeepMember,
    BadCast(String),
    TooLarge,
    /// The bound or the step does more than read.
    HeaderVaries,
    ChangesHeader {
        read: Span,
    },
}

impl Problem {
    pub fn to_diagnostic(&self, span: Span, kernel: Span) -> Diagnostic {
        let (code, message, remedy): (_, String, _) = match self {
            Problem::Effect(method) => (
                "J0301",
                format!("a kernel cannot call `{method}`"),
                "iterations run in no order, so they do no input, output or messaging: store the result in an array and use it after the loop",
            ),
            Problem::Throws(method) => (
                "J0305",
                format!("a kernel cannot call `{method}`, which may throw an exception"),
                "before the loop, copy what the kernel needs into an array of primitives",
            ),
            Problem::Misuse(text) => {
                let (problem, remedy) = text.split_once("; ").unwrap_or((text, ""));
                ("J0313", problem.to_owned(), remedy)
            }
            Problem::WritesInput { name, .. } => (
                "J0302",
                format!("a kernel writes `{name}`, which is declared `in`"),
                "remove `in` from the declaration, or write to another array",
            ),
            Problem::Recursion(method) => (
                "J0303",
                format!("a kernel cannot call `{method}` recursively"),
                "write the recursion as a loop",
            ),
            Problem::Allocation => (
                "J0304",
                format!(
                    "a kernel can only allocate an array of primitives whose length is a constant, up to {MAX_ELEMENTS}"
                ),
                "declare a table before the loop, with a row for each iteration: `int scratch[n][size];`",
            ),
            Problem::Text => (
                "J0304",
                "a kernel cannot make strings".into(),
                "compare strings before the kernel, compute numbers in it, and turn them into text after it",
            ),
            Problem::Exception => (
                "J0305",
                "a kernel cannot throw or catch an exception".into(),
                "record the failure with a reduction such as `failed |= x < 0`, and throw after the loop",
            ),
            Problem::StoresReference => (
                "J0306",
                "a kernel cannot store a reference here".into(),
                "store an index instead; an object made in a kernel takes its references in its constructor",
            ),
            Problem::ChoosesReference => (
                "J0306",
                "a kernel cannot choose between these as it runs".into(),
                "it chooses among up to 32 arrays or objects from before the loop, or among objects of one class that it makes; use each in its own branch",
            ),
            Problem::UsesCopy => (
                "J0306",
                "a kernel can only read the primitive fields of objects that it chooses between"
                    .into(),
                "make a new object in place of changing one, or use each in its own branch; for one of a query's messages, use `leastBy`",
            ),
            Problem::ComparesMessage => (
                "J0313",
                "a message is a copy, so it is never the same object as an agent".into(),
                "compare their `id()`s, or use a query that leaves the agent out, such as `others(agent)` or `near(agent)`",
            ),
            Problem::SharedRandom => (
                "J0311",
                "iterations of this kernel would race to draw from one random generator".into(),
                "use an agent's own `uniform()`, or `jubi.Random.uniform(i, step, draw)`",
            ),
            Problem::MemberClass => (
                "J0307",
                "a kernel cannot tell which object an element of an array is".into(),
                "compare it only with elements of the same array, or give the elements a field that tells them apart",
            ),
            Problem::DeepMember => (
                "J0307",
                "a kernel cannot yet index arrays that are nested this deeply".into(),
                "use a rectangular table: `int cube[n][rows][columns];`",
            ),
            Problem::BadCast(class) => (
                "J0308",
                format!("this cast to `{class}` fails for the object that the kernel is given"),
                "test with `instanceof` first",
            ),
            Problem::HeaderVaries => (
                "J0320",
                "the bound or step of a `parallelfor` might differ each time it is evaluated"
                    .into(),
                "compute it into a variable before the loop",
            ),
            Problem::ChangesHeader { .. } => (
                "J0320",
                "this may change the bound or step of its `parallelfor`".into(),
                "copy that to another variable before the loop",
            ),
            Problem::TooLarge => (
                "J0309",
                format!(
                    "this kernel has over {MAX_STATEMENTS} operations once its calls are inlined"
                ),
                "split it into several kernels, or turn repeated calls into a loop",
            ),
        };
        let context = match self {
            Problem::WritesInput { declared, .. } => Some(declared.label("declared `in` here")),
            Problem::ChangesHeader { read } => Some(read.label("read here")),
            _ => {
                (!kernel.contains(span)).then(|| kernel.opening().label("reached from this kernel"))
            }
        };
        error(code, message, span, remedy).with_labels_iter(context)
    }
}
