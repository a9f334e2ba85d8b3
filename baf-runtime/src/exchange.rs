//! How the ranks of a lock-step run talk, whatever carries the bytes.

use std::fmt;

/// One rank's end of a run in which every rank makes the same calls in the same order.
pub trait Exchange: Send {
    fn rank(&self) -> usize;

    fn ranks(&self) -> usize;

    /// Sends `outgoing[r]`, which may be empty or huge, to each rank `r`, and returns what each
    /// rank sent to this one. This rank's own entry comes straight back.
    fn exchange(&mut self, outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, RankLost>;
}

/// A rank ended, or stopped answering, while the others needed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RankLost {
    pub rank: usize,
}

impl fmt::Display for RankLost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "node {} was lost", self.rank)
    }
}
