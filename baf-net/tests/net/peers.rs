//! The lock-step exchange on zenoh, with a thread for each rank.

use std::thread;

use baf_net::ranks::Peers;
use baf_net::session::PrivateFolder;
use baf_runtime::{Exchange, RankLost};

fn on_ranks(ranks: usize, work: impl Fn(&mut Peers) + Sync) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = PrivateFolder::create(&scratch.path().join("sockets")).unwrap();
    thread::scope(|scope| {
        for rank in 0..ranks {
            let (folder, work) = (&folder, &work);
            scope.spawn(move || work(&mut Peers::join(folder, rank, ranks).unwrap()));
        }
    });
}

/// Its period is prime, so a piece out of place shows.
fn message(from: usize, to: usize, length: usize) -> Vec<u8> {
    let period = Vec::from_iter((0..251).map(|at| (at + 16 * from + to) as u8));
    let mut bytes = period.repeat(length.div_ceil(period.len()));
    bytes.truncate(length);
    bytes
}

#[test]
fn all_ranks_send_messages_of_any_size_at_once() {
    const PIECE: usize = 63 << 10;
    on_ranks(3, |peers| {
        let own = peers.rank();
        for length in [0, 1, PIECE - 1, PIECE, 0, 2 * PIECE, 40 << 20].into_iter().chain(0..200) {
            let sent = (0..3).map(|to| message(own, to, length + to % 2)).collect();
            let expected = Vec::from_iter((0..3).map(|from| message(from, own, length + own % 2)));
            assert!(peers.exchange(sent) == Ok(expected), "{length} bytes");
        }
    });
}

#[test]
fn many_ranks_each_get_their_own_messages() {
    on_ranks(12, |peers| {
        let own = peers.rank();
        let expected = Vec::from_iter((0..12).map(|from| message(from, own, 3)));
        assert_eq!(peers.exchange((0..12).map(|to| message(own, to, 3)).collect()), Ok(expected));
    });
}

#[test]
fn a_rank_that_leaves_is_lost_after_its_last_message() {
    on_ranks(2, |peers| {
        let own = peers.rank();
        let received = peers.exchange(vec![message(own, 0, 1 << 20); 2]).unwrap();
        assert!(received[1 - own] == message(1 - own, 0, 1 << 20));
        if own == 0 {
            assert_eq!(peers.exchange(vec![vec![0; 1 << 20]; 2]), Err(RankLost { rank: 1 }));
        }
    });
}
