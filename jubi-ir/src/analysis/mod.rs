//! What can be known of a kernel's values before it runs.

mod interval;

pub use interval::Range;
