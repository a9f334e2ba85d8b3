//! The one trait that a mode implements: load a kernel, move an array, launch.
//!
//! The runtime keeps track of which side may touch each array. For a [`Memory::Separate`]
//! accelerator an array is in one of three states:
//!
//! | State | Entered by | The host may |
//! | --- | --- | --- |
//! | on the host | allocation, or [`Accelerator::forget`] | read and write |
//! | on both sides | a launch that only reads it, or [`Accelerator::fetch`] | read |
//! | on the accelerator | a launch that writes it | do neither |
//!
//! So an accelerator copies in each array of a launch that it has no copy of, and may trust that
//! copy until it is told to forget it.

use std::collections::BTreeMap;
use std::ops::Range;

use jubi_ir::{Const, Diagnostic, Fault, Kernel};
use serde::Serialize;

use crate::array::{Array, ArrayId};
use crate::primitives::Primitives;

pub trait Accelerator: Send {
    fn memory(&self) -> Memory;

    /// If it is one of several processes that all run the host code, how many they are. It then gets
    /// every kernel, has run it when `send` returns, and is called alike in each of them, except
    /// to forget an array.
    fn nodes(&self) -> Option<usize> {
        None
    }

    /// Says which Ubidule the launches that follow come from.
    fn select(&mut self, _ubidule: usize) {}

    /// Compiles a kernel as the specialiser made it, or says why this target cannot run it.
    fn load(&mut self, kernel: &Kernel) -> Result<KernelId, Vec<Diagnostic>>;

    /// Starts a launch, to run after those already sent. A failure may be reported here or by the
    /// next [`Accelerator::receive`]; the earliest launch's comes first, and it ends the run.
    fn send(&mut self, launch: Launch<'_>) -> Result<(), LaunchError>;

    /// Its own primitives. Without them, their arrays come back for the host's cores to do them.
    fn primitives(&mut self) -> Option<&mut dyn Primitives> {
        None
    }

    /// What else it can do with its copies. Without this, those arrays come back to the host.
    fn resident(&mut self) -> Option<&mut dyn Resident> {
        None
    }

    /// Waits for every launch sent. `totals` is empty, or gets the totals of the last launch.
    /// It follows at once on a launch with totals, and may be called with nothing to wait for.
    fn receive(&mut self, totals: &mut [Const]) -> Result<(), LaunchError>;

    /// Brings the host's data up to date with what launches wrote, and keeps the accelerator's
    /// copy. No launch is in flight.
    fn fetch(&mut self, array: &Array) -> Result<(), LaunchError>;

    /// The same for one row, if that is likely to save time. Returns whether it has.
    fn fetch_row(&mut self, _: &Array, _row: usize) -> Result<bool, LaunchError> {
        Ok(false)
    }

    /// Drops any copy of an array that the host is about to write, or that the collector has
    /// freed. No launch is in flight. The same id may later name another array.
    fn forget(&mut self, array: ArrayId);

    fn statistics(&self) -> Statistics;
}

/// Work that spares the host a wait and a transfer. It follows the rules of [`Accelerator::send`].
pub trait Resident {
    /// A launch whose count is `counts[index]`, or 0 if that is negative. Its uniform for the count
    /// is `i32::MAX`, and it does not write `counts`.
    fn send_counted(
        &mut self,
        launch: Launch<'_>,
        counts: &Array,
        index: usize,
    ) -> Result<(), LaunchError>;

    /// Copies between two arrays of one type, within their bounds. They are not the same array.
    fn copy(
        &mut self,
        from: &Array,
        elements: Range<usize>,
        to: &Array,
        start: usize,
    ) -> Result<(), LaunchError>;
}

/// Where an accelerator keeps the arrays that it works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// It works in the host's arrays, and has done so when `send` returns. It is never asked to
    /// fetch or forget.
    Shared,
    /// It keeps copies. The host's data stays valid, and in place, until an array is forgotten.
    Separate,
}

/// An accelerator's own name for a kernel that it has loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelId(pub usize);

/// A kernel's arguments, each list in the kernel's own order.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    pub kernel: KernelId,
    pub uniforms: &'a [Const],
    /// No two are the same array.
    pub arrays: &'a [Array],
    /// Their values before the launch.
    pub totals: &'a [Const],
}

#[derive(Clone, Debug, PartialEq)]
pub enum LaunchError {
    Fault(Fault),
    /// The target cannot run this launch: its data does not fit, say.
    Refused(Vec<Diagnostic>),
}

/// Figures by their names in the statistics file, such as `chip.cycles`.
pub type Statistics = BTreeMap<&'static str, Figure>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Figure {
    Count(u64),
    Measure(f64),
}

impl From<Fault> for LaunchError {
    fn from(fault: Fault) -> LaunchError {
        LaunchError::Fault(fault)
    }
}
