//! What a compiled kernel may take for granted about the contents of its arrays.
//!
//! It is compiled for the ranges that they have, with some room, and for all that it may itself
//! store there. A range that fails is widened twice and then given up. The elements of a short
//! array are given up when they first change.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use jubi_ir::{BufferId, Kernel, Range, Scalar, Usage};

use super::array_of;
use super::residency::Residency;
use crate::accelerator::Launch;

const MOST_WIDENINGS: u32 = 2;

/// Bounds on the elements of some buffers.
pub type Ranges = SecondaryMap<BufferId, Option<Range>>;

/// What a kernel's arrays have held.
pub struct Contents {
    usage: PrimaryMap<BufferId, Usage>,
    seen: SecondaryMap<BufferId, Seen>,
}

#[derive(Clone, Default)]
struct Seen {
    range: Option<Range>,
    widenings: u32,
    elements: Option<Arc<[i64]>>,
    has_changed: bool,
}

impl Contents {
    pub fn new(kernel: &Kernel) -> Contents {
        Contents { usage: kernel.usage(), seen: SecondaryMap::new() }
    }

    /// The ranges of a launch's arrays that are known, and that the code may gain by.
    pub fn ranges(&self, launch: &Launch, residency: &mut Residency) -> Ranges {
        let ranges = self.usage.iter().filter_map(|(id, usage)| {
            let array = array_of(launch, id);
            // A range may leave a wide element fewer words, which makes another layout.
            let is_constant = !usage.writes() && !residency.is_written(array.id());
            let is_usable = match array.element() {
                Scalar::Boolean | Scalar::Float | Scalar::Double => false,
                Scalar::Byte | Scalar::Short | Scalar::Char => usage.loads,
                Scalar::Int | Scalar::Long => is_constant || residency.is_private(array.id()),
            };
            // What a kernel feeds back to itself by swapping arrays would widen at every launch.
            let is_swapped = residency.is_unshared(array.id()) && !residency.is_private(array.id());
            let is_wanted = is_usable && !is_swapped && self.seen[id].widenings <= MOST_WIDENINGS;
            is_wanted.then(|| (id, residency.range(array.id())))
        });
        ranges.collect()
    }

    /// The elements of the short arrays that are only read, and have been the same at each launch.
    pub fn elements(
        &mut self,
        launch: &Launch,
        residency: &mut Residency,
    ) -> Vec<(BufferId, Arc<[i64]>)> {
        let read = self.usage.iter().filter(|(_, usage)| !usage.writes());
        let steady = read.filter_map(|(id, _)| {
            let (seen, array) = (&mut self.seen[id], array_of(launch, id).id());
            seen.has_changed |= residency.is_written(array);
            let now = (!seen.has_changed).then(|| residency.elements(array))??;
            seen.has_changed = *seen.elements.get_or_insert_with(|| Arc::clone(&now)) != now;
            (!seen.has_changed).then_some((id, now))
        });
        steady.collect()
    }

    /// Widens the ranges that a launch has, and writes them into the kernel that is to be compiled.
    /// Returns them, and bounds on what that kernel stores.
    pub fn widen(&mut self, kernel: &mut Kernel, observed: &Ranges) -> [Ranges; 2] {
        let mut assumed: Ranges = observed
            .iter()
            .map(|(id, now)| (id, now.and_then(|it| self.seen[id].widen(it))))
            .collect();
        let mut stored = self.stored(kernel, &assumed);
        let mut has_grown = false;
        for (id, range) in assumed.iter_mut() {
            let Some(first) = *range else { continue };
            let lasting = stored[id].map_or(first, |stored| stored.union(first));
            self.seen[id].range = Some(lasting);
            has_grown |= lasting != first;
            let whole = Range::of_scalar(kernel.buffers[id].element);
            *range = Some(lasting).filter(|&lasting| !whole.is_within(lasting));
        }
        if has_grown {
            stored = self.stored(kernel, &assumed);
        }
        assume(kernel, &assumed);
        [assumed, stored]
    }

    /// Bounds on what a launch stores, if its arrays start within some ranges.
    fn stored(&self, kernel: &Kernel, before: &Ranges) -> Ranges {
        let mut kernel = kernel.clone();
        assume(&mut kernel, before);
        for (id, _) in self.usage.iter().filter(|(_, usage)| !usage.loads) {
            kernel.buffers[id].initial_range = Some(Range::exactly(0));
        }
        let contents = jubi_ir::contents(&kernel).into_iter();
        contents.map(|(id, range)| (id, self.usage[id].writes().then_some(range))).collect()
    }
}

impl Seen {
    /// A range that holds this one and the earlier ones, unless those have grown too often.
    fn widen(&mut self, now: Range) -> Option<Range> {
        let known = self.range.unwrap_or(with_room(now));
        if now.is_within(known) {
            return Some(known);
        }
        self.widenings += 1;
        (self.widenings <= MOST_WIDENINGS).then(|| with_room(now.union(known)))
    }
}

/// Whether each of the `assumed` ranges holds the `observed` one.
pub fn admit(assumed: &Ranges, observed: &Ranges) -> bool {
    let admits = |id, ours| observed[id].is_some_and(|theirs: Range| theirs.is_within(ours));
    assumed.iter().all(|(id, range)| range.is_none_or(|ours| admits(id, ours)))
}

fn assume(kernel: &mut Kernel, ranges: &Ranges) {
    for (id, buffer) in &mut kernel.buffers {
        let both = ranges[id].zip(buffer.initial_range).and_then(|(a, b)| a.intersection(b));
        buffer.initial_range = both.or(ranges[id]).or(buffer.initial_range);
    }
}

/// From zero out to a power of two on each side, which takes no more bits than the range itself.
fn with_room(range: Range) -> Range {
    let ones = |magnitude: i64| i64::MAX >> (magnitude.max(1).leading_zeros() - 1);
    let min = match range.min {
        0.. => 0,
        -1 => -1,
        min => !ones(!min),
    };
    Range { min, max: ones(range.max) }
}
