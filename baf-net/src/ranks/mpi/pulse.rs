//! Notices a rank that hangs, which MPI does not. Each rank beats to the next, round a ring.

use std::time::{Duration, Instant};

use baf_runtime::RankLost;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use mpi::{Rank, Tag};

use crate::ranks::PATIENCE;

pub(super) const PERIOD: Duration = Duration::from_millis(250);

const BEAT: Tag = 0;
const LAST: Tag = 1;
const NOTHING: &[u8] = &[];

pub(super) struct Pulse {
    /// Keeps beats apart from messages. `None` once it has stopped.
    ring: Option<SimpleCommunicator>,
    last_beat: Instant,
    /// Counted in this rank's own beats, so that a job can be suspended as a whole.
    silence: Duration,
    complain: fn(RankLost),
}

// SAFETY: MPI was started for serialised calls from any thread, and a lock serialises them.
unsafe impl Send for Pulse {}

impl Pulse {
    pub fn new(complain: fn(RankLost)) -> Pulse {
        let ring = Some(SimpleCommunicator::world().duplicate());
        Pulse { ring, last_beat: Instant::now(), silence: Duration::ZERO, complain }
    }

    /// Beats and listens, if it is time to.
    pub fn keep(&mut self) {
        let Some(ring) = self.ring.as_ref().filter(|_| self.last_beat.elapsed() >= PERIOD) else {
            return;
        };
        let [previous, next] = neighbours(ring).map(|rank| ring.process_at_rank(rank));
        next.send_with_tag(NOTHING, BEAT);
        self.silence += PERIOD;
        while let Some((beat, _)) = previous.immediate_matched_probe_with_tag(BEAT) {
            beat.matched_receive_into::<[u8]>(&mut []);
            self.silence = Duration::ZERO;
        }
        if self.silence >= PATIENCE {
            (self.complain)(RankLost { rank: previous.rank() as usize });
            ring.abort(1);
        }
        self.last_beat = Instant::now();
    }

    /// MPI ends only with every message received.
    pub fn stop(&mut self) {
        let Some(ring) = self.ring.take() else { return };
        let [previous, next] = neighbours(&ring).map(|rank| ring.process_at_rank(rank));
        mpi::request::scope(|scope| {
            let last = next.immediate_send_with_tag(scope, NOTHING, LAST);
            while previous.receive_into::<[u8]>(&mut []).tag() != LAST {}
            last.wait();
        });
    }
}

fn neighbours(ring: &SimpleCommunicator) -> [Rank; 2] {
    [-1, 1].map(|step| (ring.rank() + step).rem_euclid(ring.size()))
}
