//! Says when a checkpoint is due: after a period, and on SIGINT or SIGTERM.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(10);
/// A second signal after this ends the process at once. `timeout` sends two together.
const GRACE: Duration = Duration::from_secs(1);

static SIGNAL: AtomicI32 = AtomicI32::new(0);

pub struct Alarm {
    pub due: Arc<AtomicBool>,
    period: Duration,
    /// `None` from when it rings until the checkpoint has been written.
    since: Mutex<Option<Instant>>,
}

/// The signal that has asked the run to stop.
pub fn signal() -> Option<i32> {
    Some(SIGNAL.load(Ordering::Relaxed)).filter(|&signal| signal != 0)
}

impl Alarm {
    pub fn new(period: Duration) -> Alarm {
        Alarm { due: Arc::default(), period, since: Mutex::new(Some(Instant::now())) }
    }

    /// The time that a checkpoint takes is not counted, so a slow disk cannot starve the program.
    pub fn restart(&self) {
        *self.since.lock().expect("it does not panic") = Some(Instant::now());
    }

    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        handle_signals(note as *const () as libc::sighandler_t);
        let (running, finished) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut asked = None;
                while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    let mut since = self.since.lock().expect("it does not panic");
                    if since
                        .take_if(|it| it.elapsed() >= self.period || signal().is_some())
                        .is_some()
                    {
                        self.due.store(true, Ordering::Relaxed);
                    }
                    if signal().is_some()
                        && asked.get_or_insert_with(Instant::now).elapsed() > GRACE
                    {
                        handle_signals(libc::SIG_DFL);
                    }
                }
            });
            let _running = running;
            work()
        })
    }
}

extern "C" fn note(signal: libc::c_int) {
    SIGNAL.store(signal, Ordering::Relaxed);
}

fn handle_signals(handler: libc::sighandler_t) {
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler is the default, or only stores to an atomic.
        unsafe { libc::signal(signal, handler) };
    }
}
