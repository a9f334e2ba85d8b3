//! Ranks on one machine, as zenoh peers with a Unix socket between each pair.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{mem, thread};

use baf_runtime::{Exchange, RankLost};
use serde_json::json;
use zenoh::pubsub::Publisher;
use zenoh::qos::CongestionControl;
use zenoh::{Session, Wait};

use super::inbox::{self, Inbox};
use crate::Error;
use crate::nodes::Platform;
use crate::session::{self, Address, PrivateFolder, Role};

/// The time that the others have to start.
const GATHERING: Duration = Duration::from_secs(60);
/// Waking a thread costs more than most waits for a neighbour last.
const SPIN: Duration = Duration::from_millis(2);
/// A lease runs out while a whole job is suspended, so it is for the launcher to notice a hang.
const LEASE: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// The others lose this rank when it is dropped or its process ends, after all that it has sent.
pub struct Peers {
    rank: usize,
    /// Each other rank, starting with the next, so that all do not send to the same one first.
    others: Vec<Peer>,
    spin: Duration,
    session: Session,
}

struct Peer {
    rank: usize,
    publisher: Publisher<'static>,
    inbox: Arc<Inbox>,
}

/// Has zenoh do all its work on one thread. With its five pools, each message wakes two.
///
/// # Safety
/// No other thread uses the environment, which is zenoh's only way to be told.
pub unsafe fn use_one_thread() {
    let pools = "(app: (worker_threads: 1), acc: (handover: app), net: (handover: app), \
                 rx: (handover: app), tx: (handover: app))";
    // SAFETY: as the caller promises.
    unsafe { std::env::set_var("ZENOH_RUNTIME", pools) };
}

impl Peers {
    /// Returns once every rank has joined, after which the folder is not needed.
    pub fn join(folder: &PrivateFolder, rank: usize, ranks: usize) -> Result<Peers, Error> {
        let session = open(folder, rank)?;
        let inboxes = Vec::from_iter((0..ranks).map(|_| Arc::<Inbox>::default()));
        let filled = inboxes.clone();
        // Every peer hears of every subscriber, so one for each pair would make joining cubic.
        (session.declare_subscriber(key(rank)))
            .callback(move |sample| inbox::deliver(&filled, &sample.payload().to_bytes()))
            .background()
            .wait()?;
        let others = (1..ranks).map(|step| (rank + step) % ranks);
        let others = others.map(|other| Peer::new(&session, other, inboxes[other].clone()));
        let others = others.collect::<Result<Vec<_>, _>>()?;
        let deadline = Instant::now() + GATHERING;
        others.iter().try_for_each(|peer| peer.meet(deadline))?;
        let has_core = thread::available_parallelism().is_ok_and(|cores| cores.get() >= ranks);
        let spin = if has_core { SPIN } else { Duration::ZERO };
        let mut peers = Peers { rank, others, spin, session };
        peers.exchange(vec![Vec::new(); ranks]).map_err(|lost| Error::Absent(lost.rank))?;
        Ok(peers)
    }

    /// The same sockets, for sites that run freely.
    pub fn platform(&self) -> Platform {
        Platform(self.session.clone())
    }
}

fn key(receiver: usize) -> String {
    format!("ranks/{receiver}")
}

/// Each rank dials those before it.
fn open(folder: &PrivateFolder, rank: usize) -> Result<Session, Error> {
    let addresses = (0..=rank).map(|rank| Address::local(folder, &rank.to_string()));
    let addresses = addresses.collect::<Result<Vec<_>, _>>()?;
    let mut settings = session::settings(Role::Peer, &addresses[rank..], &addresses[..rank])?;
    settings["connect"]["retry"]["period_init_ms"] = json!(2);
    // This transport has no queues: the sender's own thread writes, and waits if it must.
    settings["transport"]["unicast"] = json!({ "lowlatency": true, "qos": { "enabled": false } });
    settings["transport"]["link"]["tx"] = json!({ "lease": LEASE.as_millis() as u64 });
    session::start(&settings)
}

impl Peer {
    fn new(session: &Session, rank: usize, inbox: Arc<Inbox>) -> Result<Peer, Error> {
        let publisher = (session.declare_publisher(key(rank)))
            .congestion_control(CongestionControl::Block)
            .wait()?;
        let closed = inbox.clone();
        (publisher.matching_listener())
            .callback(move |status| {
                if !status.matching() {
                    closed.close();
                }
            })
            .background()
            .wait()?;
        Ok(Peer { rank, publisher, inbox })
    }

    /// What is put before the other has subscribed goes nowhere.
    fn meet(&self, deadline: Instant) -> Result<(), Error> {
        while !self.publisher.matching_status().wait()?.matching() {
            if Instant::now() > deadline {
                return Err(Error::Absent(self.rank));
            }
            thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }
}

impl Exchange for Peers {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.others.len() + 1
    }

    fn exchange(&mut self, mut messages: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, RankLost> {
        for &Peer { rank, ref publisher, .. } in &self.others {
            for piece in inbox::pieces(self.rank, &mem::take(&mut messages[rank])) {
                publisher.put(piece).wait().map_err(|_| RankLost { rank })?;
            }
        }
        for &Peer { rank, ref inbox, .. } in &self.others {
            messages[rank] = inbox.take(self.spin).ok_or(RankLost { rank })?;
        }
        Ok(messages)
    }
}
