//! Threads that help with a job if they get to it in time.
//!
//! The caller works too, and waits only for helpers that have joined, so one that is asleep or has
//! no core costs it nothing. Between jobs a helper stays awake for a moment: waking a thread takes
//! longer than many launches do.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, RwLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const STAY_AWAKE: Duration = Duration::from_micros(500);
/// How often a waiting thread looks before it offers its core to others.
const SPINS: u32 = 200;
/// The largest kernel may keep every one of its values on the stack, as a vector.
const STACK_BYTES: usize = 64 << 20;

type Job<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
pub struct Pool {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    /// How many jobs have been posted.
    posted: AtomicUsize,
    /// The job and its number. A helper holds the lock for as long as it works.
    job: RwLock<Option<(usize, Job<'static>)>>,
    closing: AtomicBool,
}

impl Pool {
    /// Calls `job(0)`, and meanwhile at most once each `job(1)`, `job(2)` and so on, on other
    /// threads. Those below `threads` are certain to start if `job(0)` lasts long enough.
    pub fn run(&mut self, threads: usize, job: Job<'_>) {
        self.grow(threads - 1);
        // SAFETY: the job is withdrawn, and its helpers have left, before this call ends.
        let lasting = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(job) };
        let number = self.shared.posted.load(Relaxed) + 1;
        let _posting = Posting(&self.shared);
        self.shared.set_job(Some((number, lasting)));
        self.shared.posted.store(number, Release);
        self.helpers.iter().take(threads - 1).for_each(|helper| helper.thread().unpark());
        job(0);
    }

    /// Does each piece of work once, on whichever thread comes to it first.
    pub fn for_each<T>(
        &mut self,
        threads: usize,
        pieces: impl Iterator<Item = T> + Send,
        work: impl Fn(T) + Sync,
    ) {
        if threads == 1 {
            return pieces.for_each(work);
        }
        let pieces = Mutex::new(pieces);
        let next = || pieces.lock().expect("no thread panics").next();
        self.run(threads, &|_| std::iter::from_fn(next).for_each(&work));
    }

    /// Starts as many of the missing helpers as the system allows.
    fn grow(&mut self, helpers: usize) {
        let spawned = (self.helpers.len()..helpers).map_while(|k| {
            let shared = Arc::clone(&self.shared);
            let builder = thread::Builder::new().name("kernel".into()).stack_size(STACK_BYTES);
            builder.spawn(move || shared.help(k + 1)).ok()
        });
        self.helpers.extend(spawned);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.closing.store(true, Release);
        self.helpers.iter().for_each(|helper| helper.thread().unpark());
        self.helpers.drain(..).for_each(|helper| _ = helper.join());
    }
}

/// Withdraws the job, even if the caller's part of it panics.
struct Posting<'a>(&'a Shared);

impl Drop for Posting<'_> {
    fn drop(&mut self) {
        self.0.set_job(None);
    }
}

impl Shared {
    fn set_job(&self, job: Option<(usize, Job<'static>)>) {
        let lock = watch_for(|| self.job.try_write().ok());
        *lock.unwrap_or_else(|| self.job.write().expect("no writer panics")) = job;
    }

    fn help(&self, thread: usize) {
        let mut seen = 0;
        while !self.closing.load(Acquire) {
            let news = || Some(self.posted.load(Acquire)).filter(|&posted| posted > seen);
            let Some(posted) = watch_for(news) else {
                thread::park();
                continue;
            };
            seen = posted;
            if let Some((number, job)) = *self.job.read().expect("no writer panics") {
                seen = number;
                job(thread);
            }
        }
    }
}

/// Keeps looking for something for a moment, without sleeping.
fn watch_for<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    let mut deadline = None;
    loop {
        for _ in 0..SPINS {
            if let Some(found) = look() {
                return Some(found);
            }
            std::hint::spin_loop();
        }
        let now = Instant::now();
        if now > *deadline.get_or_insert(now + STAY_AWAKE) {
            return None;
        }
        thread::yield_now();
    }
}
