//! Compiles kernel IR to UbiChip assembly.
