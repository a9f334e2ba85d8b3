//! The ranks that `mpirun` or `srun` has started.
//!
//! The program's thread exchanges, and another keeps the [pulse](pulse) going while it computes.
//! A lock keeps all but one of them out of MPI.

mod pulse;
mod wire;

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use baf_runtime::{Exchange, RankLost};
use mpi::Threading;
use mpi::environment::Universe;
use wire::Wire;

use crate::Error;

/// How long a rank that has failed waits for the others to end.
const GRACE: Duration = Duration::from_secs(3);

/// This process's place in the job. It must be [closed](World::close).
pub struct World {
    member: Member,
    beating: (Sender<()>, JoinHandle<()>),
    universe: Universe,
}

/// The end of the exchange that any thread may use.
#[derive(Clone)]
pub struct Member(Arc<Mutex<Wire>>);

impl World {
    /// If another rank hangs, `complain` is told which, and then the job is aborted.
    pub fn join(complain: fn(RankLost)) -> Result<World, Error> {
        let started = mpi::initialize_with_threading(Threading::Serialized);
        let (universe, _) = started
            .filter(|&(_, threading)| threading >= Threading::Serialized)
            .ok_or(Error::MpiThreads)?;
        let member = Member(Arc::new(Mutex::new(Wire::new(complain))));
        let ((running, stopped), own) = (mpsc::channel(), member.clone());
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(pulse::PERIOD) == Err(RecvTimeoutError::Timeout) {
                own.wire().pulse.keep();
            }
        });
        Ok(World { member, beating: (running, thread), universe })
    }

    pub fn member(&self) -> Member {
        self.member.clone()
    }

    /// Waits for the others to end. After a failure, it soon aborts the job with that status.
    pub fn close(self, status: u8) {
        let World { member, beating: (running, thread), universe } = self;
        drop(running);
        _ = thread.join();
        let limit = (status != 0).then(|| (Instant::now() + GRACE, status));
        member.wire().close(limit);
        drop(universe);
    }
}

impl Member {
    fn wire(&self) -> MutexGuard<'_, Wire> {
        self.0.lock().expect("no call to MPI has panicked")
    }
}

impl Exchange for Member {
    fn rank(&self) -> usize {
        self.wire().rank
    }

    fn ranks(&self) -> usize {
        self.wire().ranks()
    }

    fn exchange(&mut self, outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, RankLost> {
        self.wire().exchange(outgoing)
    }
}
