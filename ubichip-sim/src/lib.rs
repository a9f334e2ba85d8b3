//! Runs any valid UbiChip binary and counts its cycles.
