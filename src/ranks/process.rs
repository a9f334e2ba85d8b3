//! What Linux says about a rank's process, and the signals that it takes.

use std::fs;
use std::time::Duration;

use baf_net::ranks::PATIENCE;

/// The time between looks at another process.
pub const TICK: Duration = Duration::from_millis(100);

/// Equal for processes that may use the same cores of the same machine.
pub fn cores() -> String {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    host + &status("self", "Cpus_allowed:").unwrap_or_default()
}

/// Tells when a process has been stopped for too long. It counts the watcher's own ticks, so that
/// a job which is suspended as a whole, by Ctrl-Z, goes on afterwards.
#[derive(Default)]
pub struct Stillness(Duration);

impl Stillness {
    pub fn is_too_long(&mut self, process: u32) -> bool {
        let state = status(&process.to_string(), "State:");
        let is_stopped = state.is_some_and(|state| state.starts_with('T'));
        self.0 = if is_stopped { self.0 + TICK } else { Duration::ZERO };
        self.0 >= PATIENCE
    }
}

/// Ctrl-C and Slurm signal every rank, and the first may want the others for one more checkpoint.
pub fn leave_signals_to_first() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: ignoring a signal installs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

pub fn hung(rank: usize) -> String {
    format!("node {rank} was lost: it has not answered for {} s", PATIENCE.as_secs())
}

fn status(process: &str, key: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(status.lines().find_map(|line| line.strip_prefix(key))?.trim().to_owned())
}
