//! Gives each rank cores of its own.
//!
//! Ranks wake each other at every step, so Linux is apt to leave two of them on one core.

/// Keeps this process to the `place`th of `sharers` parts of its cores, if that has room for
/// `threads`. A refusal costs only speed.
#[cfg(target_os = "linux")]
pub fn keep_to_own_cores(place: usize, sharers: usize, threads: usize) {
    const SIZE: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: all zeros is the empty set.
    let [mut allowed, mut own] = unsafe { std::mem::zeroed::<[libc::cpu_set_t; 2]>() };
    // SAFETY: the set has that size. After a failure it is still empty.
    unsafe { libc::sched_getaffinity(0, SIZE, &mut allowed) };
    // SAFETY: the set has a bit for each of these.
    let is_allowed = |&core: &usize| unsafe { libc::CPU_ISSET(core, &allowed) };
    let cores = Vec::from_iter((0..8 * SIZE).filter(is_allowed));
    if cores.len() / sharers < threads {
        return;
    }
    let [start, end] = [place, place + 1].map(|place| place * cores.len() / sharers);
    // SAFETY: they came from such a set.
    cores[start..end].iter().for_each(|&core| unsafe { libc::CPU_SET(core, &mut own) });
    let tasks = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    for thread in tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()) {
        // SAFETY: the set has that size.
        unsafe { libc::sched_setaffinity(thread, SIZE, &own) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn keep_to_own_cores(_place: usize, _sharers: usize, _threads: usize) {}
