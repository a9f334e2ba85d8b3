//! Many runs at once, for `explore` and `sweep`.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::STACK_BYTES;
use crate::progress::Progress;

/// Starts the jobs in order, under a progress bar, and returns their results in that order.
pub fn in_parallel<J: Sync, T: Send>(
    jobs: &[J],
    threads: usize,
    run: impl Fn(&J) -> T + Sync,
) -> Vec<T> {
    let progress = Progress::default();
    let (next, finished) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
    let work = || {
        while let at = next.fetch_add(1, Ordering::Relaxed)
            && let Some(job) = jobs.get(at)
        {
            let result = run(job);
            let mut finished = finished.lock().expect("no job has panicked");
            finished.insert(at, result);
            progress.report(finished.len() as u64, jobs.len() as u64);
        }
    };
    progress.during(|| {
        thread::scope(|scope| {
            for _ in 0..threads.min(jobs.len()) {
                let builder = thread::Builder::new().stack_size(STACK_BYTES);
                builder.spawn_scoped(scope, work).expect("a thread can be started");
            }
        });
    });
    finished.into_inner().expect("no job has panicked").into_values().collect()
}
