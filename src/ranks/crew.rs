//! The processes of `--nodes`. The first rank starts the others and watches them, and they watch it.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::str::FromStr;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use baf_net::nodes::Platform;
use baf_net::ranks::{Peers, use_one_thread};
use baf_net::session::{Address, PrivateFolder};
use baf_runtime::Ranks;
use tempfile::TempDir;

use super::MOST_LOCAL;
use super::process::{self, Stillness, TICK};
use crate::files::Files;
use crate::offspring::{self, quit};
use crate::{Failure, Result};

/// After a loss, the time that the program has to come upon it and end tidily.
const GRACE: Duration = Duration::from_secs(1);

/// A rank's place in a run, and the folder of the run's sockets.
#[derive(Clone)]
pub struct Seat {
    rank: usize,
    ranks: usize,
    folder: PathBuf,
}

/// The ranks that this process has started.
pub struct Crew {
    own: Seat,
    running: Sender<()>,
    watcher: JoinHandle<Result<()>>,
}

/// Dropping it ends the process.
struct Member {
    rank: usize,
    child: Child,
    stillness: Stillness,
}

impl Crew {
    pub fn start(ranks: usize) -> Result<Crew> {
        let cannot = |error| Failure::plain(format!("cannot start the nodes: {error}"));
        let folder = socket_folder().map_err(cannot)?;
        let seat = |rank| Seat { rank, ranks, folder: folder.path().to_owned() };
        let members = (1..ranks).map(|rank| Member::start(&seat(rank)));
        let (own, members) = (seat(0), members.collect::<io::Result<_>>().map_err(cannot)?);
        let (running, ended) = mpsc::channel();
        Ok(Crew { own, running, watcher: thread::spawn(move || watch(members, folder, &ended)) })
    }

    pub fn join(&self) -> Result<(Ranks, Platform)> {
        self.own.join()
    }

    /// Ends the others, which have nothing of their own to finish. Fails if one was lost.
    pub fn dismiss(self) -> Result<()> {
        drop(self.running);
        self.watcher.join().expect("watching does not panic")
    }
}

/// In `TMPDIR`, unless that is too deep for a socket.
fn socket_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("jubic-").permissions(Permissions::from_mode(0o700));
    let has_room = |folder: &TempDir| {
        let folder = PrivateFolder::open(folder.path());
        folder.and_then(|folder| Address::local(&folder, &MOST_LOCAL.to_string())).is_ok()
    };
    builder.tempdir().ok().filter(has_room).map_or_else(|| builder.tempdir_in("/tmp"), Ok)
}

fn watch(mut members: Vec<Member>, folder: TempDir, ended: &Receiver<()>) -> Result<()> {
    let is_running = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    let loss = loop {
        let goes_on = is_running(TICK);
        match members.iter_mut().find_map(Member::loss) {
            Some(loss) => break Failure::plain(loss),
            None if goes_on => {}
            None => return Ok(()),
        }
    };
    drop((members, folder));
    // The program may have an hour of host code to run before its next exchange.
    if is_running(GRACE) { quit(loss.report(&Files::default())) } else { Err(loss) }
}

impl Member {
    fn start(seat: &Seat) -> io::Result<Member> {
        let mut command = offspring::command("run", seat.argument())?;
        // SAFETY: the closure makes only system calls, which are safe after a fork.
        unsafe { command.pre_exec(end_with_first) };
        Ok(Member { rank: seat.rank, child: command.spawn()?, stillness: Stillness::default() })
    }

    fn loss(&mut self) -> Option<String> {
        match self.child.try_wait().ok()? {
            Some(status) if status.success() => None,
            Some(status) => Some(format!("node {} was lost: it ended with {status}", self.rank)),
            None => self.stillness.is_too_long(self.child.id()).then(|| process::hung(self.rank)),
        }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn end_with_first() -> io::Result<()> {
    process::leave_signals_to_first();
    // A stopped rank must wake to see that the first has gone.
    #[cfg(target_os = "linux")]
    // SAFETY: this request takes a signal's number.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGCONT as libc::c_ulong)
    };
    Ok(())
}

impl Seat {
    pub const OPTION: &str = "--seat=";

    /// Joins the run, and sees to it that this process does not outlive the first rank's.
    pub fn take(&self) -> Result<(Ranks, Platform)> {
        let (folder, rank, first) = (self.folder.clone(), self.rank, parent_id());
        offspring::end_with_parent(move || remove_sockets(&folder));
        thread::spawn(move || {
            let mut stillness = Stillness::default();
            while !stillness.is_too_long(first) {
                thread::sleep(TICK);
            }
            // One of them speaks for all, and its end tells the first rank if that ever goes on.
            let complain = || Failure::plain(process::hung(0)).report(&Files::default());
            quit(if rank == 1 { complain() } else { 0 });
        });
        self.join()
    }

    /// The folder goes as soon as the sockets are connected, so that no kind of end can leave it.
    fn join(&self) -> Result<(Ranks, Platform)> {
        let folder = PrivateFolder::open(&self.folder)?;
        // SAFETY: the other threads only wait and watch, and use no environment variable.
        unsafe { use_one_thread() };
        let peers = Peers::join(&folder, self.rank, self.ranks);
        remove_sockets(&self.folder);
        let peers = peers?;
        let platform = peers.platform();
        Ok((Ranks::new(peers), platform))
    }

    fn argument(&self) -> OsString {
        let mut argument = OsString::from(format!("{}{}/{}:", Self::OPTION, self.rank, self.ranks));
        argument.push(&self.folder);
        argument
    }
}

impl FromStr for Seat {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Seat, Self::Err> {
        let parse = || {
            let (place, folder) = text.split_once(':')?;
            let (rank, ranks) = place.split_once('/')?;
            Some(Seat {
                rank: rank.parse().ok()?,
                ranks: ranks.parse().ok()?,
                folder: folder.into(),
            })
        };
        let is_valid =
            |seat: &Seat| (1..seat.ranks).contains(&seat.rank) && seat.ranks <= MOST_LOCAL as usize;
        parse()
            .filter(is_valid)
            .ok_or("`--nodes` gives this option to the processes that it starts")
    }
}

/// Takes only what zenoh has put there, since the folder's name came from a command line.
fn remove_sockets(folder: &Path) {
    for rank in 0..MOST_LOCAL {
        let socket = folder.join(rank.to_string());
        if fs::remove_file(socket.with_extension("lock")).is_ok() {
            _ = fs::remove_file(socket);
        }
    }
    _ = fs::remove_dir(folder);
}
