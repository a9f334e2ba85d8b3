//! The UbiChip as synthesisable Verilog, and the means to hold it to the simulator.
//!
//! The modules are the files under `verilog/`, the same for every chip. A [`Design`] adds their
//! parameters and the opcodes. A [`Model`] is a design built by Verilator, which a [`Lockstep`]
//! runs beside the simulator. [`Synthesis`] maps a design to an FPGA, and [`AreaModel`] predicts that.

mod area;
mod design;
mod device;
mod error;
mod headers;
mod lockstep;
mod port;
mod state;
mod synthesis;
mod test_bench;
mod tool;
mod verilator;

pub use area::{AreaError, AreaModel, AreaRun};
pub use design::{Capacity, Design, File};
pub use device::Device;
pub use error::{Difference, Error, Result};
pub use lockstep::{Compared, Lockstep};
pub use synthesis::{Cells, Fpga, Placement, Synthesis};
pub use test_bench::test_bench;
pub use tool::Tool;
pub use verilator::{Effort, Model};
