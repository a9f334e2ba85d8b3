//! Runs Jubi programs: the heap, agents, accelerators and the Jubi library.

mod accelerator;
mod array;
mod software;

pub use accelerator::*;
pub use array::{Array, ArrayId, OVERREAD, OwnedArrays};
pub use software::Software;
