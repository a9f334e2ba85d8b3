//! Jubi's front end: parses, checks, and splits host code from kernels.

pub mod syntax;
pub mod typed;
