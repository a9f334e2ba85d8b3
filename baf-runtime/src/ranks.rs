//! Keeps host code the same on every rank of a lock-step run.
//!
//! Only the first rank deals with the world: it reads files and the clock and tells the others, and
//! it alone writes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fmt, mem};

use jubi_native::host::Stop;

use crate::exchange::{Exchange, RankLost};
use crate::run::Failure;
use crate::vm::Vm;

/// The first rank holds a copy of this much for each of the others.
const LARGEST_ROUND: usize = 1 << 20;

/// An exchange that the command line, the runtime and the accelerator share.
#[derive(Clone)]
pub struct Ranks {
    rank: usize,
    count: usize,
    exchange: Arc<Mutex<dyn Exchange>>,
}

impl Ranks {
    pub fn new(exchange: impl Exchange + 'static) -> Ranks {
        let (rank, count) = (exchange.rank(), exchange.ranks());
        Ranks { rank, count, exchange: Arc::new(Mutex::new(exchange)) }
    }

    /// Every rank's bytes, by rank.
    pub fn gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>, RankLost> {
        self.clone().exchange(vec![own.to_vec(); self.count])
    }

    /// What `find` gives on the first rank, which alone calls it.
    pub fn agree(&self, find: impl FnOnce() -> Vec<u8>) -> Result<Vec<u8>, RankLost> {
        let own = if self.rank == 0 { find() } else { Vec::new() };
        let (mut rounds, mut agreed) = (own.chunks(LARGEST_ROUND), Vec::new());
        loop {
            let round = self.gather(rounds.next().unwrap_or_default())?.swap_remove(0);
            agreed.extend_from_slice(&round);
            if round.len() < LARGEST_ROUND {
                return Ok(agreed);
            }
        }
    }

    pub(crate) fn agree_on_word(&self, find: impl FnOnce() -> u64) -> Result<u64, RankLost> {
        let bytes = self.agree(|| find().to_le_bytes().to_vec())?;
        bytes.try_into().map(u64::from_le_bytes).map_err(|_| RankLost { rank: 0 })
    }
}

impl Exchange for Ranks {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.count
    }

    fn exchange(&mut self, outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, RankLost> {
        self.exchange.lock().expect("no exchange has panicked").exchange(outgoing)
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "rank {} of {}", self.rank, self.count)
    }
}

/// Makes a checkpoint fall due at the same place on every rank: they ask the first, every so many
/// launches.
pub(crate) struct Ballot {
    /// Set at any moment, on the first rank.
    wanted: Arc<AtomicBool>,
    /// What safe points test.
    due: Arc<AtomicBool>,
    stride: u64,
    left: u64,
    asked: Instant,
}

impl Ballot {
    const PERIOD: Duration = Duration::from_millis(20);
    /// Launches may become slow at any time, and a signal then waits for this many.
    const LONGEST_STRIDE: u64 = 64;

    /// Puts itself between `due` and whoever sets it.
    pub fn new(due: &mut Arc<AtomicBool>) -> Ballot {
        let wanted = mem::take(due);
        Ballot { wanted, due: due.clone(), stride: 1, left: 1, asked: Instant::now() }
    }

    fn tick(&mut self, ranks: &Ranks) -> Result<(), RankLost> {
        self.left -= 1;
        if self.left > 0 {
            return Ok(());
        }
        let answer = ranks.agree_on_word(|| {
            let is_quick = self.asked.elapsed() < Self::PERIOD;
            let stride = if is_quick { (2 * self.stride).min(Self::LONGEST_STRIDE) } else { 1 };
            stride << 1 | u64::from(self.wanted.swap(false, Ordering::Relaxed))
        })?;
        (self.stride, self.left, self.asked) = (answer >> 1, answer >> 1, Instant::now());
        self.due.fetch_or(answer & 1 == 1, Ordering::Relaxed);
        Ok(())
    }
}

impl Vm<'_> {
    /// A file's contents, or why there are none, as the first rank finds.
    pub fn agreed(
        &mut self,
        find: impl FnOnce() -> Result<Vec<u8>, String>,
    ) -> Result<Result<Vec<u8>, String>, Stop> {
        let Some(ranks) = &self.options.ranks else { return Ok(find()) };
        let marked = ranks.agree(|| {
            let (mut bytes, is_found) = find().map_or_else(|why| (why.into(), 0), |it| (it, 1));
            bytes.push(is_found);
            bytes
        });
        let mut bytes = marked.map_err(|lost| self.lose(lost))?;
        let is_found = bytes.pop() == Some(1);
        Ok(if is_found { Ok(bytes) } else { Err(String::from_utf8_lossy(&bytes).into_owned()) })
    }

    pub fn agreed_word(&mut self, find: impl FnOnce() -> u64) -> Result<u64, Stop> {
        let Some(ranks) = &self.options.ranks else { return Ok(find()) };
        ranks.agree_on_word(find).map_err(|lost| self.lose(lost))
    }

    pub fn ask_about_checkpoint(&mut self) -> Result<(), Stop> {
        let Some((ballot, ranks)) = self.ballot.as_mut().zip(self.options.ranks.as_ref()) else {
            return Ok(());
        };
        ballot.tick(ranks).map_err(|lost| self.lose(lost))
    }

    fn lose(&mut self, lost: RankLost) -> Stop {
        self.halt(Failure::Io(lost.to_string()))
    }
}
