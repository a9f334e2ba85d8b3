//! Keeps the process of a job's site going. A fault in it leaves the node and its other jobs alone.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use baf_net::nodes::{Name, Stream};

use super::folder::JobFolder;

const TICK: Duration = Duration::from_millis(50);
const BEFORE_RESTART: Duration = Duration::from_millis(500);
/// Somebody else sends these. Any other signal is the process's own fault, and would come again.
const OUTSIDE_SIGNALS: [i32; 4] = [libc::SIGKILL, libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

pub struct Supervisor {
    wanted: Sender<()>,
    thread: JoinHandle<()>,
}

impl Supervisor {
    pub fn start(job: Name, folder: JobFolder) -> Supervisor {
        let (wanted, dismissal) = mpsc::channel();
        let thread = thread::spawn(move || {
            if let Err(error) = supervise(&job, &folder, &dismissal) {
                eprintln!("error: cannot run the job `{job}`: {error}");
                _ = end(&folder, &format!("cannot run the job: {error}"));
            }
        });
        Supervisor { wanted, thread }
    }

    /// Returns once the process has gone.
    pub fn stop(self) {
        drop(self.wanted);
        _ = self.thread.join();
    }
}

fn supervise(job: &Name, folder: &JobFolder, dismissal: &Receiver<()>) -> io::Result<()> {
    let is_wanted = |time| dismissal.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    while folder.ending().is_none() {
        let Some(status) = wait(spawn(job, folder)?, || is_wanted(TICK))? else { break };
        match (status.code(), status.signal()) {
            (Some(code), _) => folder.record_ending(code as u8)?,
            (_, Some(signal)) if !OUTSIDE_SIGNALS.contains(&signal) => {
                end(folder, &format!("the job's process ended with {status}"))?;
            }
            _ if is_wanted(BEFORE_RESTART) => eprintln!("restarting the job `{job}`: {status}"),
            _ => break,
        }
    }
    Ok(())
}

/// It has the node's own options, and ends when its standard input does.
fn spawn(job: &Name, folder: &JobFolder) -> io::Result<Child> {
    let mut arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let subcommand = arguments.iter().position(|argument| argument == "start");
    arguments.insert(subcommand.map_or(0, |at| at + 1), format!("--site-of={job}").into());
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null());
    command.stderr(folder.stream(Stream::Stderr)?).spawn()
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
