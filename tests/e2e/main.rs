//! Tests that run the `jubic` binary as a user does.

mod agents;
mod broken_input;
mod cases;
mod checkpoints;
mod chip_cycles;
mod cluster;
mod commands;
mod data;
mod debug;
mod explore;
mod field_models;
mod fields;
mod first_models;
mod fixed;
#[cfg(target_os = "linux")]
mod fuzz;
mod generator;
mod gpu;
mod harness;
mod jvm;
mod kernel_rules;
mod large_methods;
#[cfg(target_os = "linux")]
mod limits;
mod lsp;
#[cfg(target_os = "linux")]
mod manual;
#[cfg(target_os = "linux")]
mod memory;
#[cfg(target_os = "linux")]
mod nodes;
mod octopus;
mod pictures;
mod populations;
mod profile;
mod pruning;
mod random_kernels;
#[cfg(target_os = "linux")]
mod ranks;
mod report;
mod results;
mod robots;
mod rtl;
mod setup;
mod spiking;
mod split;
mod sums;
mod sweep;
