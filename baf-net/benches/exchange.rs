//! Times the lock-step exchange between processes, for each size of message.
//!
//! `cargo bench -p baf-net` runs it on zenoh. Built with `--features mpi` and started by Open MPI's
//! `mpirun`, it runs on MPI.

use std::env;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use baf_net::ranks::{Peers, keep_to_own_cores, use_one_thread};
use baf_net::session::PrivateFolder;
use baf_runtime::Exchange;

/// The bytes that each rank sends to each other, and how many times.
const CASES: [(usize, usize); 4] = [(8, 2000), (64 << 10, 500), (1 << 20, 50), (32 << 20, 3)];

fn main() {
    #[cfg(feature = "mpi")]
    if env::var_os("OMPI_COMM_WORLD_SIZE").is_some() {
        let world = baf_net::ranks::mpi::World::join(|lost| eprintln!("{lost}")).unwrap();
        measure(&mut world.member());
        return world.close(0);
    }
    // SAFETY: there is no other thread yet.
    unsafe { use_one_thread() };
    match &Vec::from_iter(env::args().skip(1))[..] {
        [folder, rank, ranks] => {
            on_zenoh(folder.as_ref(), rank.parse().unwrap(), ranks.parse().unwrap())
        }
        _ => [2, 4].into_iter().for_each(launch),
    }
}

fn launch(ranks: usize) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("sockets");
    let start = |rank: usize| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg(&folder).args([rank, ranks].map(|it| it.to_string())).spawn().unwrap()
    };
    for mut rank in Vec::from_iter((0..ranks).map(start)) {
        assert!(rank.wait().unwrap().success());
    }
}

fn on_zenoh(folder: &Path, rank: usize, ranks: usize) {
    measure(&mut Peers::join(&PrivateFolder::create(folder).unwrap(), rank, ranks).unwrap());
}

fn measure(exchange: &mut impl Exchange) {
    let ranks = exchange.ranks();
    keep_to_own_cores(exchange.rank(), ranks, 1);
    for (bytes, repeats) in CASES {
        let mut times = Vec::from_iter((0..repeats).map(|_| {
            let outgoing = vec![vec![1; bytes]; ranks];
            let start = Instant::now();
            exchange.exchange(outgoing).unwrap();
            start.elapsed()
        }));
        times.sort();
        let [median, mean] = [times[repeats / 2], times.iter().sum::<Duration>() / repeats as u32];
        let rate = (bytes * (ranks - 1)) as f64 / median.as_secs_f64() / 1e9;
        if exchange.rank() == 0 {
            println!(
                "{ranks} ranks, {bytes:>8} bytes: median {median:>8.1?}, mean {mean:>8.1?}, {rate:.2} GB/s from each"
            );
        }
    }
}
