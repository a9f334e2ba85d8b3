//! Jubi's front end: parses, checks, and splits host code from kernels.

pub mod check;
pub mod syntax;
pub mod typed;
