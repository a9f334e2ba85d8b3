//! Runs any valid UbiChip binary and counts its cycles.
//!
//! ```
//! use ubi_asm::{Chip, assemble};
//! use ubichip_sim::{Executable, Machine};
//!
//! let chip = Chip::default();
//! let text = ".data\n v: i16[3] = 1,2,3\n .code\n load r0,v\n add r0\n store r0,v";
//! let executable = Executable::new(assemble(0, "double.asm", text, &chip).unwrap());
//! let mut machine = Machine::new(&chip);
//! machine.initialise(&executable);
//! machine.launch(&executable).unwrap();
//! assert_eq!(machine.show(&executable), "v = 2 4 6\n");
//! assert_eq!(machine.counters().cycles, 7);
//! ```

mod array;
mod board;
mod executable;
mod execute;
mod fault;
mod fuse;
mod lanes;
mod machine;
mod memory;
mod observe;
mod sequencer;
mod spikes;

pub use board::Board;
pub use executable::Executable;
pub use fault::{Fault, FaultKind};
pub use fearless_simd::Level;
pub use machine::{Counters, Machine, host_levels};
pub use observe::{Executed, Observer, PeState};
pub use spikes::ListenerTable;
pub use ubi_asm::Listener;
