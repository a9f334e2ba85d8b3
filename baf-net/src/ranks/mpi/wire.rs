//! An exchange as MPI's messages between pairs of ranks.
//!
//! A collective would need the sizes sent first, and could not tell a rank that has ended. Nothing
//! here blocks inside MPI, since the pulse must go on.

use std::time::{Duration, Instant};
use std::{mem, thread};

use baf_runtime::RankLost;
use mpi::request::{Request, Scope, scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Equivalence, Source};
use mpi::{Rank, Tag};

use super::pulse::Pulse;

/// MPI counts in 32 bits.
const PIECE: usize = 64 << 20;
/// A wait that lasts longer sleeps between polls, to leave the core to others.
const SPIN: Duration = Duration::from_millis(5);
const NAP: Duration = Duration::from_micros(50);

const MORE: Tag = 0;
const LAST: Tag = 1;
const FAREWELL: Tag = 2;

pub(super) struct Wire {
    pub rank: usize,
    pub pulse: Pulse,
    /// By rank: whether its farewell has come.
    has_left: Vec<bool>,
    /// When to stop waiting and abort, and with what status.
    limit: Option<(Instant, u8)>,
}

impl Wire {
    pub fn new(complain: fn(RankLost)) -> Wire {
        let world = SimpleCommunicator::world();
        let (rank, has_left) = (world.rank() as usize, vec![false; world.size() as usize]);
        Wire { rank, pulse: Pulse::new(complain), has_left, limit: None }
    }

    pub fn ranks(&self) -> usize {
        self.has_left.len()
    }

    pub fn exchange(&mut self, mut outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, RankLost> {
        self.check()?;
        let mut incoming = vec![Vec::new(); self.ranks()];
        incoming[self.rank] = mem::take(&mut outgoing[self.rank]);
        let all = self.others().flat_map(|rank| pieces(&outgoing[rank]).map(move |it| (rank, it)));
        self.while_sending(all, |wire| {
            for rank in wire.others() {
                while wire.receive(rank, &mut incoming[rank]) == MORE {}
            }
        });
        self.check().map(|()| incoming)
    }

    /// Says farewell, and discards what the others send until they have too.
    pub fn close(&mut self, limit: Option<(Instant, u8)>) {
        self.limit = limit;
        self.while_sending(self.others().map(|rank| (rank, (&[][..], FAREWELL))), |wire| {
            for rank in wire.others() {
                while !wire.has_left[rank] {
                    wire.receive(rank, &mut Vec::new());
                }
            }
        });
        self.pulse.stop();
    }

    fn check(&self) -> Result<(), RankLost> {
        self.has_left.iter().position(|&left| left).map_or(Ok(()), |rank| Err(RankLost { rank }))
    }

    fn others(&self) -> impl Iterator<Item = usize> + use<> {
        let (rank, ranks) = (self.rank, self.ranks());
        (1..ranks).map(move |step| (rank + step) % ranks)
    }

    fn while_sending<'a>(
        &mut self,
        pieces: impl Iterator<Item = (usize, (&'a [u8], Tag))>,
        work: impl FnOnce(&mut Wire),
    ) {
        let world = SimpleCommunicator::world();
        scope(|scope| {
            let sends = Vec::from_iter(pieces.map(|(rank, (bytes, tag))| {
                world.process_at_rank(rank as Rank).immediate_send_with_tag(scope, bytes, tag)
            }));
            work(self);
            sends.into_iter().for_each(|send| self.complete(send));
        });
    }

    /// Appends one piece.
    fn receive(&mut self, rank: usize, message: &mut Vec<u8>) -> Tag {
        let world = SimpleCommunicator::world();
        let sender = world.process_at_rank(rank as Rank);
        let (piece, status) = self.poll(|| sender.immediate_matched_probe());
        let start = message.len();
        message.resize(start + status.count(u8::equivalent_datatype()) as usize, 0);
        let room = &mut message[start..];
        scope(|scope| self.complete(piece.immediate_matched_receive_into(scope, room)));
        self.has_left[rank] = status.tag() == FAREWELL;
        status.tag()
    }

    fn complete<'a>(&mut self, request: Request<'a, [u8], impl Scope<'a>>) {
        let mut pending = Some(request);
        self.poll(|| {
            pending = pending.take()?.test().err();
            pending.is_none().then_some(())
        });
    }

    fn poll<T>(&mut self, mut attempt: impl FnMut() -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            self.pulse.keep();
            if let Some(done) = attempt() {
                return done;
            }
            if let Some((_, status)) = self.limit.filter(|&(limit, _)| Instant::now() > limit) {
                SimpleCommunicator::world().abort(status.into());
            }
            if start.elapsed() < SPIN { thread::yield_now() } else { thread::sleep(NAP) }
        }
    }
}

fn pieces(message: &[u8]) -> impl Iterator<Item = (&[u8], Tag)> {
    crate::ranks::pieces(message, PIECE)
        .map(|(bytes, last)| (bytes, if last { LAST } else { MORE }))
}
