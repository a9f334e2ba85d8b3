//! Keeps every node's route to a key alive.
//!
//! A zenoh router tells a new neighbour of the keys that it knows, but not one that takes the place of
//! a lost neighbour within 100 ms, as a restarted node does. Such a node would never reach those keys.
//! A fresh declaration does reach it, so each key's owner makes one now and then, under the same
//! wildcard. These hear nothing: they only draw the traffic to the session that does.

use std::thread;
use std::time::Duration;

use zenoh::{Session, Wait};

const PERIOD: Duration = Duration::from_secs(1);

/// What to declare and to send to, for a key that has a beacon.
pub(super) fn covering(key: &str) -> String {
    format!("{key}/*")
}

/// It shines for as long as the process runs.
pub(super) fn light(session: &Session, key: String) {
    let session = session.clone();
    thread::spawn(move || {
        // Each is declared before the last is dropped, so the key is never seen to be down.
        let mut _lit = None;
        for side in [0, 1].into_iter().cycle() {
            let key = format!("{key}/{side}");
            let subscriber = session.declare_subscriber(&key).callback(drop).wait();
            _lit = Some((subscriber, session.declare_queryable(&key).callback(drop).wait()));
            thread::sleep(PERIOD);
        }
    });
}
