//! Cuts messages into the pieces that zenoh carries, and puts arriving pieces together.
//!
//! A piece is some bytes, one that says what follows, and one with the sender's rank. An inbox takes
//! whatever arrives, so ranks that all send at once cannot block each other. No rank gets more than
//! two messages ahead.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// The low-latency transport does not fragment, so a piece and its headers must fit in 64 KiB.
const PIECE: usize = 63 << 10;

const MORE: u8 = 0;
const LAST: u8 = 1;

pub(super) fn pieces(sender: usize, message: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let sender = u8::try_from(sender).expect("one machine has at most 256 ranks");
    super::pieces(message, PIECE)
        .map(move |(bytes, last)| [bytes, &[if last { LAST } else { MORE }, sender]].concat())
}

/// The inboxes are by sender.
pub(super) fn deliver(inboxes: &[Arc<Inbox>], piece: &[u8]) {
    if let Some((&sender, piece)) = piece.split_last()
        && let Some(inbox) = inboxes.get(usize::from(sender))
    {
        inbox.add(piece);
    }
}

/// What has come from one other rank.
#[derive(Default)]
pub(super) struct Inbox {
    contents: Mutex<Contents>,
    changed: Condvar,
    /// The whole messages, and one more once it is closed. A spinning reader takes no lock.
    news: AtomicUsize,
}

#[derive(Default)]
struct Contents {
    partial: Vec<u8>,
    whole: VecDeque<Vec<u8>>,
    is_closed: bool,
}

impl Inbox {
    fn add(&self, piece: &[u8]) {
        match piece.split_last() {
            Some((&MORE, bytes)) => self.contents().partial.extend_from_slice(bytes),
            Some((&LAST, bytes)) => self.announce(|contents| {
                contents.partial.extend_from_slice(bytes);
                contents.whole.push_back(mem::take(&mut contents.partial));
            }),
            _ => self.close(),
        }
    }

    pub fn close(&self) {
        self.announce(|contents| contents.is_closed = true);
    }

    /// The next message, or `None` if there will be none. It stays awake for `spin` at first.
    pub fn take(&self, spin: Duration) -> Option<Vec<u8>> {
        let start = Instant::now();
        while self.news.load(Ordering::Acquire) == 0 && start.elapsed() < spin {
            // The thread that delivers may need this core.
            std::thread::yield_now();
        }
        let is_empty = |contents: &mut Contents| contents.whole.is_empty() && !contents.is_closed;
        let contents = self.changed.wait_while(self.contents(), is_empty);
        let message = contents.expect("delivering does not panic").whole.pop_front()?;
        self.news.fetch_sub(1, Ordering::Relaxed);
        Some(message)
    }

    fn announce(&self, change: impl FnOnce(&mut Contents)) {
        change(&mut self.contents());
        self.news.fetch_add(1, Ordering::Release);
        self.changed.notify_one();
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().expect("delivering does not panic")
    }
}
