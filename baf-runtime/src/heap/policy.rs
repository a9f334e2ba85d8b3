//! When to collect, how much, and when to give up.

use std::fs;

use crate::run::Options;

/// What may be allocated between collections: at least this, which stays in the cache,
const LEAST_ALLOWANCE: usize = 8 << 20;
/// and, up to this or the size of the heap, so many times the last one's overhead.
const MOST_ALLOWANCE: usize = 64 << 20;
const ALLOWANCE_PER_OVERHEAD: usize = 32;
/// A full collection is due when the old objects have doubled, and have reached this size.
const LEAST_OLD: usize = 32 << 20;
/// What may be allocated past the limit, to make and handle an `OutOfMemoryError`.
const GRACE: usize = 256 << 10;
/// Under stress, one collection in this many is a full one.
const STRESS_PERIOD: u64 = 3;
/// Assumed where the system does not say.
const USUAL_MEMORY: usize = 16 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Frees only objects made since the last collection.
    Young,
    Full,
}

pub(crate) struct Policy {
    limit: usize,
    /// The bytes that the last collection kept, and how many call for a full one.
    old: usize,
    most_old: usize,
    /// The bytes to allocate between collections, and how many of them are left.
    allowance: usize,
    left: usize,
    stress: Option<usize>,
    allocations: usize,
    pub collections: u64,
}

impl Policy {
    pub(super) fn new(options: &Options) -> Policy {
        let limit = options.heap_limit.unwrap_or_else(default_limit);
        // Ranks on unlike machines must collect at the same moments. A loss is met again later.
        let agreed = options.ranks.as_ref().and_then(|it| it.agree_on_word(|| limit as u64).ok());
        let limit = agreed.map_or(limit, |limit| limit as usize);
        Policy {
            limit,
            old: 0,
            most_old: LEAST_OLD,
            allowance: LEAST_ALLOWANCE,
            left: LEAST_ALLOWANCE.min(limit),
            stress: options.collect_every,
            allocations: 0,
            collections: 0,
        }
    }

    /// The collection to make before allocating so many bytes, if any.
    pub fn due(&mut self, bytes: usize) -> Option<Scope> {
        self.allocations += 1;
        let full = match self.stress {
            Some(every) if self.allocations >= every => {
                self.collections.is_multiple_of(STRESS_PERIOD)
            }
            _ if bytes > self.left => self.old + bytes > self.most_old,
            _ => return None,
        };
        Some(if full { Scope::Full } else { Scope::Young })
    }

    /// Renews the allowance after a collection, if the bytes fit. They do not while a little room
    /// is left, since a heap that is nearly full would collect all the time.
    pub fn make_room(&mut self, bytes: usize) -> bool {
        let room = self.limit.checked_sub(self.old + bytes).filter(|&room| room > self.limit / 32);
        self.left = room.map_or(GRACE, |room| bytes + self.allowance.min(room));
        room.is_some()
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        self.left = self.left.saturating_sub(bytes);
    }

    pub(super) fn collected(&mut self, scope: Scope, overhead: usize, kept: usize) {
        match scope {
            Scope::Full => self.most_old = LEAST_OLD.max(2 * kept),
            Scope::Young => {
                // One collection says little about the next, so the allowance changes by degrees.
                let (least, most) = (self.allowance - self.allowance / 4, 2 * self.allowance);
                let wanted = (overhead * ALLOWANCE_PER_OVERHEAD).clamp(least, most);
                // Sweeping reads a mark for every line, so a larger heap is swept less often.
                let wanted = wanted.max(kept / 8);
                self.allowance = wanted.clamp(LEAST_ALLOWANCE, MOST_ALLOWANCE.max(kept));
            }
        }
        (self.old, self.allocations) = (kept, 0);
        self.collections += 1;
    }

    /// The free memory that is likely to be used again soon.
    pub(super) fn spare_bytes(&self) -> usize {
        self.allowance + LEAST_OLD
    }

    pub(super) fn is_stressed(&self) -> bool {
        self.stress.is_some()
    }
}

/// Half of the memory that the machine, or its container, has.
fn default_limit() -> usize {
    let installed = first_number("/proc/meminfo").map_or(USUAL_MEMORY, |kilobytes| kilobytes << 10);
    let allowed = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    allowed.into_iter().filter_map(first_number).fold(installed, usize::min) / 2
}

fn first_number(path: &str) -> Option<usize> {
    fs::read_to_string(path).ok()?.split_whitespace().find_map(|word| word.parse().ok())
}
