//! Typed SSA with structured control flow, and the analyses and passes that every target shares.

mod analysis;
mod arith;
mod body;
mod builder;
pub mod host;
mod kernel;
mod passes;
mod source;
mod types;

pub use analysis::*;
pub use arith::*;
pub use body::*;
pub use builder::*;
pub use kernel::*;
pub use source::*;
pub use types::*;
