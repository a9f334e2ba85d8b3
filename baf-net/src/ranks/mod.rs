//! What carries a lock-step run's [`Exchange`](baf_runtime::Exchange).

mod cores;
mod inbox;
#[cfg(feature = "mpi")]
pub mod mpi;
mod peers;

use std::time::Duration;

pub use cores::keep_to_own_cores;
pub use peers::{Peers, use_one_thread};

/// How long a rank may show no sign of life. One that is computing still shows them.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// At least one piece of at most `size` bytes, and whether each is the last.
fn pieces(message: &[u8], size: usize) -> impl Iterator<Item = (&[u8], bool)> {
    let (most, last) = message.split_at(message.len().saturating_sub(1) / size * size);
    most.chunks(size).map(|piece| (piece, false)).chain([(last, true)])
}
