//! The other nodes, and what is said to them.
//!
//! Nodes talk only when data must move. A kernel's fault waits for the next exchange, whatever that
//! is for, and then ends the run on all of them at once.

use std::ops::Range;
use std::time::{Duration, Instant};

use jubi_ir::footprint::Set;
use jubi_ir::table::TILE_ROWS;
use jubi_ir::{Diagnostic, Fault, FaultKind, Span};

use crate::accelerator::LaunchError;
use crate::exchange::Exchange;

pub(super) type Agreed<T> = Result<T, LaunchError>;

pub(super) struct Peers {
    exchange: Box<dyn Exchange>,
    /// Counts launches and primitives. It is the same on all nodes at each exchange.
    pub step: u64,
    /// This node's first fault, and its step.
    fault: Option<(u64, Fault)>,
    /// Whether some node may have a fault that the others do not know of.
    is_unsettled: bool,
    pub exchanges: u64,
    pub sent_bytes: u64,
    pub waiting: Duration,
}

impl Peers {
    pub fn new(exchange: Box<dyn Exchange>) -> Peers {
        let (step, exchanges, sent_bytes, waiting) = Default::default();
        Peers { exchange, step, fault: None, is_unsettled: false, exchanges, sent_bytes, waiting }
    }

    pub fn own(&self) -> usize {
        self.exchange.rank()
    }

    pub fn count(&self) -> usize {
        self.exchange.ranks()
    }

    pub fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let own = self.own();
        (0..self.count()).filter(move |&node| node != own)
    }

    /// A node's share of so many items. Shares are whole tiles, as `jubi.Shares` has them too.
    pub fn share(&self, node: usize, items: usize) -> Range<usize> {
        let length = items.div_ceil(self.count()).next_multiple_of(TILE_ROWS);
        (node * length).min(items)..((node + 1) * length).min(items)
    }

    pub fn has_faulted(&self) -> bool {
        self.fault.is_some()
    }

    /// Takes the outcome of this node's iterations.
    pub fn note(&mut self, outcome: Result<(), Fault>, differs_by_node: bool) -> Agreed<()> {
        self.fault = self.fault.or(outcome.err().map(|fault| (self.step, fault)));
        self.is_unsettled |= differs_by_node;
        match self.fault {
            Some((_, fault)) if !self.is_unsettled => Err(fault.into()),
            _ => Ok(()),
        }
    }

    /// Returns once it is known that no node has faulted.
    pub fn settle(&mut self) -> Agreed<()> {
        if self.is_unsettled { self.tell_all(Message::default()).map(drop) } else { Ok(()) }
    }

    pub fn blank_messages(&self) -> Vec<Message> {
        vec![Message::default(); self.count()]
    }

    pub fn tell_all(&mut self, message: Message) -> Agreed<Vec<Message>> {
        self.exchange(vec![message; self.count()])
    }

    /// Sends each node its message, and returns each node's message for this one.
    pub fn exchange(&mut self, mut outgoing: Vec<Message>) -> Agreed<Vec<Message>> {
        let (start, trailer) = (Instant::now(), self.trailer());
        outgoing.iter_mut().for_each(|message| message.put_all(trailer));
        self.exchanges += 1;
        self.sent_bytes += self.others().map(|node| outgoing[node].bytes.len() as u64).sum::<u64>();
        self.is_unsettled = false;
        let incoming = self.exchange.exchange(outgoing.into_iter().map(|it| it.bytes).collect());
        self.waiting += start.elapsed();
        let incoming = incoming.map_err(|lost| refusal("J0540", lost.to_string()))?;
        let mut faults = Vec::new();
        for (node, bytes) in incoming.iter().enumerate() {
            let trailer =
                Message { bytes: bytes[bytes.len() - size_of::<Trailer>()..].into(), read: 0 };
            let (step, fault) = read_trailer(trailer);
            if step != self.step {
                let own = self.own();
                return Err(refusal(
                    "J0541",
                    format!("nodes {own} and {node} have gone different ways"),
                ));
            }
            faults.extend(fault);
        }
        match faults.into_iter().min_by_key(|&(step, fault)| (step, fault.iteration)) {
            Some((_, fault)) => Err(fault.into()),
            None => Ok(incoming.into_iter().map(|bytes| Message { bytes, read: 0 }).collect()),
        }
    }

    fn trailer(&self) -> Trailer {
        let now = self.step as i64;
        let Some((step, Fault { iteration, span, kind })) = self.fault else {
            return [now, 0, 0, 0, 0, 0, 0, 0, 0];
        };
        let (kind, index, extent) = match kind {
            FaultKind::OutOfBounds { index, extent } => (1, index.into(), extent.into()),
            FaultKind::DivisionByZero => (2, 0, 0),
            FaultKind::Null => (3, 0, 0),
        };
        let [iteration, file, start, end] =
            [iteration, span.file, span.start, span.end].map(i64::from);
        [now, kind, index, extent, step as i64, iteration, file, start, end]
    }
}

/// The sender's step, and its fault if it has one.
type Trailer = [i64; 9];

fn read_trailer(mut trailer: Message) -> (u64, Option<(u64, Fault)>) {
    let [now, kind, index, extent, step, iteration, file, start, end]: Trailer =
        std::array::from_fn(|_| trailer.take());
    let kind = match kind {
        1 => FaultKind::OutOfBounds { index: index as i32, extent: extent as i32 },
        2 => FaultKind::DivisionByZero,
        3 => FaultKind::Null,
        _ => return (now as u64, None),
    };
    let span = Span { file: file as u32, start: start as u32, end: end as u32 };
    (now as u64, Some((step as u64, Fault { iteration: iteration as u32, span, kind })))
}

fn refusal(code: &str, message: String) -> LaunchError {
    LaunchError::Refused(vec![Diagnostic::error().with_code(code).with_message(message)])
}

/// Words and bytes, taken in the order that they were put. Nodes are one binary and trust each other.
#[derive(Clone, Default)]
pub(super) struct Message {
    bytes: Vec<u8>,
    read: usize,
}

impl Message {
    pub fn put(&mut self, word: i64) {
        self.put_bytes(&word.to_ne_bytes());
    }

    pub fn put_all(&mut self, words: impl IntoIterator<Item = i64>) {
        words.into_iter().for_each(|word| self.put(word));
    }

    pub fn put_bytes(&mut self, bytes: &[u8]) {
        // With room for the trailer, a large message is not copied again to add it.
        self.bytes.reserve(bytes.len() + size_of::<Trailer>());
        self.bytes.extend_from_slice(bytes);
    }

    pub fn put_ints(&mut self, ints: &[i32]) {
        self.put(ints.len() as i64);
        self.bytes.extend(ints.iter().flat_map(|int| int.to_ne_bytes()));
    }

    pub fn put_set(&mut self, set: &Set) {
        self.put(set.pieces().len() as i64);
        self.put_all(set.pieces().iter().flat_map(|piece| [piece.min, piece.max]));
    }

    pub fn take(&mut self) -> i64 {
        i64::from_ne_bytes(self.take_bytes(size_of::<i64>()).try_into().expect("it is a word"))
    }

    pub fn take_bytes(&mut self, length: usize) -> &[u8] {
        self.read += length;
        &self.bytes[self.read - length..self.read]
    }

    pub fn take_ints(&mut self) -> Vec<i32> {
        let length = self.take() as usize * size_of::<i32>();
        self.take_bytes(length).as_chunks().0.iter().copied().map(i32::from_ne_bytes).collect()
    }

    pub fn take_set(&mut self) -> Set {
        (0..self.take()).map(|_| jubi_ir::Range { min: self.take(), max: self.take() }).collect()
    }
}
