//! How large the heap may grow, so that a runaway program gets an error before the system kills it.

use std::fs;

/// Assumed where the system does not say.
const USUAL_MEMORY: usize = 16 << 30;

/// Half of the memory that the machine, or its container, has.
pub(super) fn default_limit() -> usize {
    let installed = first_number("/proc/meminfo").map_or(USUAL_MEMORY, |kilobytes| kilobytes << 10);
    let allowed = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    allowed.into_iter().filter_map(first_number).fold(installed, usize::min) / 2
}

fn first_number(path: &str) -> Option<usize> {
    fs::read_to_string(path).ok()?.split_whitespace().find_map(|word| word.parse().ok())
}
