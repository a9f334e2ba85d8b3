//! Keeps the process of a job's site going. A fault in it leaves the node and its other jobs alone.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use baf_net::nodes::{Name, Stream};

use super::folder::JobFolder;
use crate::offspring;

const TICK: Duration = Duration::from_millis(50);
const BEFORE_RESTART: Duration = Duration::from_millis(500);
const AFTER_FAULT: Duration = Duration::from_secs(10);
/// Somebody else sends these. Any other signal is the process's own fault, and would come again.
const OUTSIDE_SIGNALS: [i32; 4] = [libc::SIGKILL, libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

pub struct Supervisor {
    wanted: Sender<()>,
    thread: JoinHandle<()>,
}

impl Supervisor {
    pub fn start(job: Name, folder: JobFolder) -> Supervisor {
        let (wanted, dismissal) = mpsc::channel();
        let thread = thread::spawn(move || supervise(&job, &folder, &dismissal));
        Supervisor { wanted, thread }
    }

    /// Returns once the process has gone.
    pub fn stop(self) {
        drop(self.wanted);
        _ = self.thread.join();
    }
}

fn supervise(job: &Name, folder: &JobFolder, dismissal: &Receiver<()>) {
    let is_wanted = |time| dismissal.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    while folder.ending().is_none() && is_wanted(Duration::ZERO) {
        match run_once(job, folder, || is_wanted(TICK)) {
            Ok(()) => _ = is_wanted(BEFORE_RESTART),
            // A job that has begun is not given up for a fault of the node's.
            Err(error) => {
                eprintln!("error: cannot run the job `{job}`: {error}");
                if !folder.journal().exists() {
                    _ = end(folder, &format!("cannot start the job's process: {error}"));
                }
                is_wanted(AFTER_FAULT);
            }
        }
    }
}

/// The process has the node's own options.
fn run_once(job: &Name, folder: &JobFolder, is_wanted: impl Fn() -> bool) -> io::Result<()> {
    let mut command = offspring::command("start", format!("--site-of={job}").into())?;
    let child = command.stdout(Stdio::null()).stderr(folder.stream(Stream::Stderr)?).spawn()?;
    let Some(status) = wait(child, is_wanted)? else { return Ok(()) };
    match (status.code(), status.signal()) {
        (Some(code), _) => folder.record_ending(code as u8),
        (_, Some(signal)) if OUTSIDE_SIGNALS.contains(&signal) => {
            eprintln!("restarting the job `{job}`, which ended with {status}");
            Ok(())
        }
        _ => end(folder, &format!("the job's process ended with {status}")),
    }
}

/// Gives `None` if the process was no longer wanted, and has been ended.
fn wait(mut child: Child, is_wanted: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    while is_wanted() {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
    }
    child.kill()?;
    child.wait().map(|_| None)
}

fn end(folder: &JobFolder, why: &str) -> io::Result<()> {
    writeln!(folder.stream(Stream::Stderr)?, "error: {why}")?;
    folder.record_ending(1)
}
