//! Why the Verilog could not be built or run, or how it differs from the simulator.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use crate::Tool;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} is not installed; `{}` installs it", .0.name(), .0.install_command())]
    Missing(Tool),
    #[error("{} failed:\n{output}", .tool.name())]
    Failed { tool: Tool, output: String },
    #[error("cannot use `{}`: {reason}", .path.display())]
    File { path: PathBuf, reason: io::Error },
    #[error("the Verilated chip has stopped: {0}")]
    Stopped(#[from] io::Error),
    #[error("this needs {needed} {what}, and the Verilog has room for {room}")]
    TooLarge { what: &'static str, needed: u64, room: u32 },
    #[error("{0}")]
    Differs(Box<Difference>),
}

impl Error {
    pub(crate) fn file(path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |reason| Error::File { path: path.to_owned(), reason }
    }
}

/// The first thing in which the Verilog is not the simulator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The simulator's count, at the end of the instruction.
    pub cycle: u64,
    /// The instruction after which it showed, counted from 0, and its text.
    pub position: usize,
    pub instruction: String,
    /// Such as `r3 of PE 7 is 0x0004, not 0x0005`.
    pub detail: String,
}

impl Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Difference { cycle, position, instruction, detail } = self;
        write!(
            f,
            "the Verilog differs from the simulator at cycle {cycle}, after instruction {position}, `{instruction}`: {detail}"
        )
    }
}
