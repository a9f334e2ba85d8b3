//! Compiles IR to machine code, and vectorises kernels.

pub mod host;
pub mod jit;
mod memo;
pub mod scalar;
pub mod vector;

pub use jubi_ir::table;
pub use memo::SharedCode;
