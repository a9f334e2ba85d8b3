//! What can be wrong with a `.ubi` file beyond its syntax and types, and the wording.

use jubi_ir::{Diagnostic, Span, error};

pub enum Problem {
    NoCount,
    BadCount,
    NotPrimitive,
    NotPerPe,
    SharedScalar,
    UniformArray,
    MissingSizes,
    NotConstant,
    NoElements,
    ReservedName,
    OtherPe { name: String },
    NotAResult,
    AfterResults,
}

impl Problem {
    pub fn at(self, span: Span) -> Diagnostic {
        let say = |code, message: &str, remedy: &str| error(code, message, span, remedy);
        match self {
            Problem::NoCount => say(
                "J0601",
                "this kernel does not say how many PEs it has",
                "start the file with `final int NPE = 4;`, or pass `--npe 4`",
            ),
            Problem::BadCount => say(
                "J0601",
                "`NPE` must be a constant `int` that is not negative",
                "declare it like `final int NPE = 4;`",
            ),
            Problem::NotPrimitive => say(
                "J0602",
                "a kernel's variables hold primitive values",
                "declare it like `int x;` or `short w[NPE][8];`",
            ),
            Problem::NotPerPe => say(
                "J0602",
                "the first size of a per-PE array must be `NPE`",
                "put `[NPE]` first to give each PE its own, or mark it `shared` to give them one in common",
            ),
            Problem::SharedScalar => say(
                "J0602",
                "only an array can be `shared`",
                "mark a scalar that all PEs see `uniform`",
            ),
            Problem::UniformArray => say(
                "J0602",
                "an array cannot be `uniform`",
                "mark an array that all PEs see `shared`",
            ),
            Problem::MissingSizes => {
                say("J0602", "this array has no size", "declare it like `shared int map[16];`")
            }
            Problem::NotConstant => say(
                "J0603",
                "a size or an initial value must be a constant",
                "use literals and `final` constants here, and compute the rest in a statement",
            ),
            Problem::NoElements => {
                say("J0603", "this array has no elements", "make each size 1 or more")
            }
            Problem::ReservedName => say("J0604", "`pe` is this PE's index", "choose another name"),
            Problem::OtherPe { name } => say(
                "J0605",
                &format!("each PE sees only its own `{name}`"),
                &format!("write plain `{name}`, or mark it `shared` to index it freely"),
            ),
            Problem::NotAResult => say(
                "J0606",
                "`return` here must name one of the kernel's variables",
                "assign the value to a variable, and return that",
            ),
            Problem::AfterResults => say(
                "J0606",
                "this statement follows a `return`",
                "put each `return` at the end of the file",
            ),
        }
    }
}
