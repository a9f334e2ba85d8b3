//! Pauses a whole program, so that all of its state is in statics and on the heap.
//!
//! When a pause is due, the next [safe point](super::safe_points) blocks, as an agent does, and
//! every method out to the entry [saves its frame](super::passes). A machine that cannot pause has
//! none of this in its code.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jubi_ir::Label;
use jubi_ir::host::{ClassId, FieldId, FuncId, StaticId};

use super::{Machine, Object, SafePoints, Variable};

/// Where and when a program pauses.
pub struct Pauses<'a> {
    pub points: &'a SafePoints,
    /// Any thread may set it. The safe point that obeys it clears it.
    pub due: Arc<AtomicBool>,
}

/// What the program has been given so that it can pause.
#[derive(Clone, Copy)]
pub(super) struct Hooks {
    /// Stands for [`Pauses::due`].
    pub due: StaticId,
    pub frames: StaticId,
    pub pause: FuncId,
    pub carry_on: FuncId,
    pub innermost: ClassId,
}

/// Where a function is blocked, in terms of the program as the machine was given it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Point {
    /// Counts the operations for which [`Point::counts`] holds, from 0 in the order written.
    Call(u32),
    /// The top of a loop.
    Safe(Label),
}

/// A class of frames.
pub struct FrameClass {
    pub class: ClassId,
    pub function: FuncId,
    pub point: Point,
    pub saved: Vec<(Variable, FieldId)>,
    /// Holds the frame of the call.
    pub callee: FieldId,
}

impl Point {
    pub fn counts(op: &jubi_ir::host::HostOp) -> bool {
        use jubi_ir::host::HostOp::{Call, CallNative, CallVirtual, Initialise};
        matches!(op, Call(..) | CallVirtual(..) | CallNative(..) | Initialise(_))
    }
}

impl Machine {
    /// After a call has returned, its outermost frame if it has only paused.
    pub fn paused(&self) -> Option<Object> {
        // SAFETY: the static holds a reference.
        unsafe { Object::from_word(self.statics[self.hooks?.frames].get()) }
    }

    /// The function that takes the outermost frame of a paused call, and goes on with it.
    pub fn carry_on(&self) -> FuncId {
        self.hooks.expect("the machine can pause").carry_on
    }

    /// The class of the frame that ends each chain. It has no fields.
    pub fn innermost_frame(&self) -> ClassId {
        self.hooks.expect("the machine can pause").innermost
    }

    pub fn frame_classes(&self) -> impl Iterator<Item = &FrameClass> {
        self.suspensions.values().map(|suspension| &suspension.frame)
    }
}
