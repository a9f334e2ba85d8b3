//! Compiles IR to machine code through Cranelift, and vectorises kernels.

pub mod table;
