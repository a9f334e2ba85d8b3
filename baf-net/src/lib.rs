//! Runs that span processes: nodes that agents move between, and ranks that step together.

pub mod certificates;
mod error;
pub mod nodes;
pub mod ranks;
pub mod session;

pub use error::Error;
