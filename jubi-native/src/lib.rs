//! Compiles IR to machine code, and vectorises kernels.

pub mod host;
pub mod jit;
pub mod scalar;
pub mod vector;

pub use jubi_ir::table;
