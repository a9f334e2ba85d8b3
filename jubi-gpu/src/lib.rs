//! Compiles kernels to CUDA and runs them on an NVIDIA GPU.
//!
//! [`cuda`] makes text and needs nothing. The driver and NVRTC are loaded when they are first
//! wanted, so that one binary also runs where there is neither.

mod cache;
pub mod cuda;
mod device;
mod error;
mod nvrtc;
mod primitives;

pub use device::{Address, Counters, Device, FunctionId, Grid, Memory, Timing};
pub use error::Error;
pub use nvrtc::Nvrtc;
pub use primitives::{Items, Primitives};
