//! Scan, compaction and sort, as `jubi.Parallel` defines them, and copying. The host never waits.

use crate::{Address, Device, Error, FunctionId, Grid, Memory};

const SCAN: &str = concat!(include_str!("scan.cuh"), include_str!("scan.cu"));
const SORT: &str = concat!(include_str!("scan.cuh"), include_str!("sort.cu"));
const COPY: &str = include_str!("copy.cu");

/// As in `scan.cuh`, where each thread of a scan has `RUN` items.
const THREADS: u32 = 256;
const RUN: usize = 16;

/// The first `*count` elements of an array, or as many as it has.
#[derive(Clone, Copy)]
pub struct Items {
    pub array: Address,
    pub length: usize,
    pub count: Address,
}

/// Each source is compiled, and each piece of working memory is made, when it is first wanted.
#[derive(Default)]
pub struct Primitives {
    scans: Option<[FunctionId; 2]>,
    sort: Option<[FunctionId; 5]>,
    copy: Option<[FunctionId; 1]>,
    chain: Scratch,
    tallies: Scratch,
    items: Scratch,
}

/// Zero when it is made. It only grows.
#[derive(Default)]
struct Scratch(Option<Memory>);

impl Scratch {
    fn reserve(&mut self, device: &mut Device, bytes: usize) -> Result<Address, Error> {
        if self.0.as_ref().is_some_and(|memory| memory.bytes() < bytes) {
            device.flush()?;
            self.0 = None;
        }
        match &self.0 {
            Some(memory) => Ok(memory.address),
            None => Ok(self.0.insert(device.allocate_zeroed(bytes)?).address),
        }
    }
}

/// Each operation takes its memory before its first launch, so one that fails has done nothing.
///
/// # Safety
/// The addresses are those of whole arrays, of the types and lengths that `jubi.Parallel` asks for.
#[expect(clippy::missing_safety_doc, reason = "it is the same for all")]
impl Primitives {
    pub const SOURCES: [&str; 3] = [SCAN, SORT, COPY];

    /// No launch is in flight.
    pub fn free_memory(&mut self) {
        (self.chain, self.tallies, self.items) = Default::default();
    }

    pub unsafe fn scan(
        &mut self,
        device: &mut Device,
        values: Items,
        [sums, total]: [Address; 2],
    ) -> Result<(), Error> {
        let [scan, _] = self.scans(device);
        // SAFETY: as the caller promises.
        unsafe { self.chained(device, scan, values, [sums, total]) }
    }

    pub unsafe fn compact(
        &mut self,
        device: &mut Device,
        keep: Items,
        [kept, kept_count]: [Address; 2],
    ) -> Result<(), Error> {
        let [_, compact] = self.scans(device);
        // SAFETY: as the caller promises.
        unsafe { self.chained(device, compact, keep, [kept, kept_count]) }
    }

    /// `starts` has an element for each of the `bins` keys, and one more.
    pub unsafe fn sort(
        &mut self,
        device: &mut Device,
        Items { array: keys, length, count }: Items,
        ties: Option<Address>,
        bins: usize,
        [starts, order]: [Address; 2],
    ) -> Result<(), Error> {
        let names = ["sort_count", "sort_starts", "sort_group", "sort_rank", "sort_merge"];
        let [tally, start, group, rank, merge] =
            *self.sort.get_or_insert_with(|| device.define(SORT.to_owned(), names));
        let (chain, each_tile) = self.chain(device, bins)?;
        let tallies = self.tallies.reserve(device, 4 * bins)?;
        let merging = self.items.reserve(device, 16 + 20 * length)?;
        let [items, runs, ints] = [0, 8, 16].map(|before| merging + (16 + before * length) as u64);

        let each_item = Grid::covering(length, THREADS);
        let some = Grid::covering(length.min(device.width / 2), THREADS);
        let (length, bins, ties) = (length as u64, bins as u64, ties.unwrap_or(0));
        // SAFETY: the working memory has these sizes, and the caller vouches for the rest.
        unsafe {
            device.launch(
                tally,
                each_item,
                &[keys, count, length, bins, tallies, ints, merging],
            )?;
            device.launch(start, each_tile, &[chain, tallies, bins, starts, merging])?;
            device.launch(
                group,
                each_item,
                &[keys, count, length, bins, ties, starts, ints, items],
            )?;
            device.launch(
                rank,
                each_item,
                &[keys, bins, starts, items, order, runs, ints, merging],
            )?;
            device.launch(merge, some, &[bins, starts, ints, runs, items, order, merging])
        }
    }

    /// The two ranges are apart, and may start anywhere in their arrays.
    pub unsafe fn copy(
        &mut self,
        device: &mut Device,
        [from, to]: [Address; 2],
        bytes: u64,
    ) -> Result<(), Error> {
        let [copy] = *self.copy.get_or_insert_with(|| device.define(COPY.to_owned(), ["copy"]));
        let unit =
            [16, 4].into_iter().find(|&unit| (from | to | bytes).is_multiple_of(unit)).unwrap_or(1);
        let grid = Grid::covering((bytes / unit) as usize, THREADS);
        // SAFETY: as the caller promises.
        unsafe { device.launch(copy, grid, &[from, to, bytes / unit, unit]) }
    }

    fn scans(&mut self, device: &mut Device) -> [FunctionId; 2] {
        *self.scans.get_or_insert_with(|| device.define(SCAN.to_owned(), ["scan", "compact"]))
    }

    unsafe fn chained(
        &mut self,
        device: &mut Device,
        function: FunctionId,
        Items { array, length, count }: Items,
        [results, total]: [Address; 2],
    ) -> Result<(), Error> {
        let (chain, grid) = self.chain(device, length)?;
        // SAFETY: the chain has a link for each block, and the caller vouches for the rest.
        unsafe {
            device.launch(function, grid, &[chain, array, count, length as u64, results, total])
        }
    }

    fn chain(&mut self, device: &mut Device, items: usize) -> Result<(Address, Grid), Error> {
        let grid = Grid::covering(items.div_ceil(RUN), THREADS);
        Ok((self.chain.reserve(device, 8 * (1 + grid.blocks as usize))?, grid))
    }
}
