//! Typed SSA with structured control flow, and the analyses and passes that every target shares.

mod analysis;
mod arith;
mod body;
mod builder;
mod constants;
pub mod footprint;
pub mod host;
mod independence;
mod interpret;
mod kernel;
mod link;
mod passes;
mod prepare;
mod print;
pub mod random;
mod source;
mod specialise;
pub mod table;
#[cfg(test)]
mod tests;
mod types;
mod verify;

pub use analysis::{Counted, Decay, Facts, Joins, Range, Spread};
pub use arith::*;
pub use body::*;
pub use builder::*;
pub use constants::check_constant_calls;
pub use interpret::{interpret, interpret_touching};
pub use kernel::*;
pub use link::link;
pub use passes::{Fields, Packable, Packing, is_left, signed_digits};
pub use prepare::*;
pub use source::*;
pub use specialise::*;
pub use types::*;
