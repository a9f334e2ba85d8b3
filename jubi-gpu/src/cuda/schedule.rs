//! How a kernel's iterations are dealt out to threads. `schedules.cuh` has the loops.

use jubi_ir::Kernel;

use super::order::width_to_go_down;
use super::reductions::Reductions;
use crate::Grid;

/// With fewer iterations, a thread for each is what fills the GPU.
const FEWEST_TO_GROUP: usize = 1 << 20;
/// A longer body has enough of its own to do while it waits for memory.
const LONGEST_TO_GROUP: usize = 120;
/// Starting a block takes about as long as a short iteration, so there are not too many.
const MOST_WAVES: usize = 64;
/// The last 32 rows are rounded up, which must not overflow.
const MOST_TO_GO_DOWN: usize = 1 << 30;

pub(super) struct Schedule {
    pub threads: u32,
    /// How many iterations a thread takes at a time.
    each: usize,
    /// The most threads, as a multiple of what the GPU holds at once.
    waves: usize,
    /// The width of the iterations' rows, if warps go down the columns.
    down: Option<usize>,
}

impl Schedule {
    pub fn of(kernel: &Kernel, reductions: &Reductions) -> Schedule {
        let (mut length, mut loops) = (0, false);
        kernel.body.root.walk(&mut |stmt| {
            length += 1;
            loops |= stmt.is_loop();
        });
        let count = kernel.count.as_const().map_or(0, |count| count.bits() as usize);
        let is_short = !loops && length <= LONGEST_TO_GROUP;
        Schedule {
            // A block holds its place until its slowest warp ends.
            threads: if loops { 128 } else { 256 },
            each: if is_short && count >= FEWEST_TO_GROUP { 4 } else { 1 },
            waves: if !reductions.are_gathered() {
                MOST_WAVES
            } else if is_short {
                1
            } else {
                8
            },
            down: width_to_go_down(kernel)
                .filter(|width| (32 * width..=MOST_TO_GO_DOWN).contains(&count)),
        }
    }

    /// The call that runs the iterations, up to the brace of its lambda.
    pub fn opening(&self, count: &str) -> String {
        let Schedule { threads, each, .. } = self;
        let order = match self.down {
            Some(width) => format!("for_each_down<{threads}, {each}, {width}>"),
            None => format!("for_each<{threads}, {each}>"),
        };
        format!("{order}({count}, {{status, launch}}, [&](int i) ITERATION")
    }

    pub fn grid(&self, count: usize, width: usize) -> Grid {
        let turns = count.next_multiple_of(self.down.map_or(1, |width| 32 * width));
        Grid::covering(turns.div_ceil(self.each).min(self.waves * width), self.threads)
    }
}
