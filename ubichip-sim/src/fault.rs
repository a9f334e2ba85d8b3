//! Why a launch stopped early.

use std::fmt::{self, Display};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The machine's cycle count when it stopped.
    pub cycle: u64,
    /// The lowest PE at fault, unless the sequencer is.
    pub pe: Option<u32>,
    /// Which instruction, counted from 0.
    pub position: usize,
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    #[error("the program raised fault {code}")]
    Raised { code: u32 },
    #[error("the run passed its cycle limit")]
    CycleLimit,
    #[error("address {address} is outside the SRAM")]
    OutsideSram { address: u32 },
    #[error("address {address} is outside the local memory")]
    OutsideLocalMemory { address: u32 },
    #[error("there is no row {row} of spike marks")]
    OutsideMarks { row: u32 },
    #[error("the freeze stack overflowed")]
    FreezeOverflow,
    #[error("too few levels of the freeze stack are open")]
    FreezeUnderflow,
    #[error("the call stack overflowed")]
    CallOverflow,
    #[error("there is no call to return from")]
    CallUnderflow,
    #[error("the program was built for another chip")]
    WrongChip,
}

/// A fault, before the machine has added where and when.
pub(crate) struct Stop {
    pub kind: FaultKind,
    pub pe: Option<u32>,
}

impl FaultKind {
    pub(crate) fn on(self, pe: u32) -> Stop {
        Stop { kind: self, pe: Some(pe) }
    }
}

impl From<FaultKind> for Stop {
    fn from(kind: FaultKind) -> Stop {
        Stop { kind, pe: None }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Fault { kind, cycle, file, line, .. } = self;
        let place = self.pe.map_or("the sequencer".to_owned(), |pe| format!("PE {pe}"));
        write!(f, "{file}:{line}: {kind}, at cycle {cycle} in {place}")
    }
}

impl std::error::Error for Fault {}
