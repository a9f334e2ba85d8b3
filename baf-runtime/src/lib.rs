//! Runs Jubi programs: the heap, agents, accelerators and the Jubi library.

mod accelerator;
mod array;
pub mod checkpoint;
pub mod checksums;
mod cluster;
mod console;
pub mod data;
mod exchange;
mod gpu;
mod heap;
pub mod input;
mod launch;
mod natives;
pub mod output;
mod pool;
pub mod port;
mod primitives;
mod ranks;
pub mod recording;
mod run;
mod software;
mod tiles;
mod ubicom;
mod vm;

pub use accelerator::*;
pub use array::{Array, ArrayId, OVERREAD, OwnedArrays};
pub use cluster::Cluster;
pub use exchange::{Exchange, RankLost};
pub use gpu::{Gpu, Timing};
pub use jubi_native::SharedCode;
pub use primitives::{Primitive, Primitives};
pub use ranks::Ranks;
pub use recording::Lines;
pub use run::{Devices, Failure, Options, Report, run};
pub use software::Software;
pub use ubicom::{
    Chips, Fleet, SharedWatcher, Ubicom, Watched, Watcher, chip_statistics, raised_fault,
};

/// The Jubi library: each file's path, such as `java/lang/String.jubi`, and its text.
pub static LIBRARY: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/library.rs"));
