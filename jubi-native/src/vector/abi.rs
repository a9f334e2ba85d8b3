//! What a compiled kernel and its caller say to each other.

use std::sync::atomic::AtomicU32;

use jubi_ir::{Check, Span};

use super::emitter::{Emitter, Reg};

/// The parameters are those of [`Parameter`], in order.
pub type Entry = unsafe extern "C" fn(
    *const i64,
    *mut i64,
    *mut Report,
    *const AtomicU32,
    usize,
    usize,
) -> Outcome;

#[derive(Clone, Copy)]
pub enum Parameter {
    /// Each uniform's bits, and then each buffer's address.
    Arguments,
    /// Gets the totals of the iterations that ran.
    Totals,
    Report,
    /// The lowest iteration that any thread has seen fault.
    LowestFault,
    Start,
    End,
}

impl Parameter {
    pub const COUNT: usize = Parameter::End as usize + 1;

    pub fn get(self, emitter: &dyn Emitter) -> Reg {
        emitter.parameter(self as usize)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub enum Outcome {
    Done,
    /// As the report says.
    Faulted,
    /// The report's iteration has looped for very long while lower lanes waited. Their group has
    /// changed nothing that matters, and is to be run again in two parts.
    Stalled,
    /// It gave in, because a lower iteration has faulted.
    Overtaken,
}

#[derive(Default)]
#[repr(C)]
pub struct Report {
    pub iteration: u32,
    /// The iteration in lane 0 of its group.
    pub first: i32,
    /// The position of the failed check among the [`Site`]s.
    pub site: u32,
    pub index: i32,
    pub extent: i32,
}

pub struct Site {
    pub check: Check,
    pub span: Span,
}
