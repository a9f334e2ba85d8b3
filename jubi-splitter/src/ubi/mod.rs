//! The `.ubi` file: one kernel by itself, as declarations and then one PE's statements.
//!
//! Reading what was written gives the same IR, but for its numbering and spans.

mod read;
#[cfg(test)]
mod tests;
mod write;

pub use read::read;
pub use write::write;
pub(crate) use write::{Names, statements};

/// The number of PEs.
pub(crate) const NPE: &str = "NPE";

/// This PE's index.
const PE: &str = "pe";

/// `checkIndex(index, length);` and `checkPresent(test);` are what is left of an array of objects'
/// bounds and null checks.
const CHECK_INDEX: &str = "checkIndex";
const CHECK_PRESENT: &str = "checkPresent";
