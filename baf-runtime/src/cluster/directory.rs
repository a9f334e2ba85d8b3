//! Which nodes hold the present value of each byte. Every node keeps the same directory.
//!
//! An array has its whole length in each node's address space, but the pages that a node does not
//! hold are never touched, or are given back to the system.

use jubi_ir::footprint::Set;
use jubi_ir::table;
use rustc_hash::FxHashMap;

use super::peers::{Agreed, Peers};
use crate::accelerator::KernelId;
use crate::array::{Array, ArrayId};
use crate::heap::release_pages;

/// Less than this is not worth the page faults if it is wanted again.
const LEAST_RELEASED: usize = 1 << 20;

/// A set of an array's bytes for each node.
pub(super) type Parts = [Set];

#[derive(Default)]
pub(super) struct Directory {
    arrays: FxHashMap<ArrayId, Holdings>,
    versions: u64,
}

pub(super) struct Holdings {
    /// Together they have all of it.
    held: Vec<Set>,
    /// No other array, and no other contents of this one, have had the same.
    pub version: u64,
    /// The kernels that have read this version.
    pub readers: Vec<KernelId>,
    /// What the host's looks at this version have cost, as bytes that could have moved instead.
    pub peeked: usize,
    losses: u32,
}

impl Holdings {
    pub fn missing(&self, wanted: &Parts) -> usize {
        let lacking = wanted.iter().zip(&self.held).filter(|(wanted, held)| !held.includes(wanted));
        lacking.map(|(wanted, held)| wanted.len() - wanted.intersection(held).len()).sum()
    }
}

impl Directory {
    /// An array that is new here comes from the host, and so is whole on every node.
    pub fn entry(&mut self, peers: &Peers, array: &Array) -> &mut Holdings {
        self.arrays.entry(array.id()).or_insert_with(|| {
            self.versions += 1;
            let (held, version) = (vec![whole(array); peers.count()], self.versions);
            Holdings { held, version, readers: Vec::new(), peeked: 0, losses: 0 }
        })
    }

    pub fn forget(&mut self, array: ArrayId) {
        self.arrays.remove(&array);
    }

    /// Brings each node the bytes that it wants and lacks, in one exchange or none.
    pub fn supply<'a>(
        &mut self,
        peers: &mut Peers,
        wants: impl IntoIterator<Item = (&'a Array, &'a Parts)>,
    ) -> Agreed<()> {
        let (own, nodes) = (peers.own(), peers.count());
        let (mut outgoing, mut expected) = (None, Vec::new());
        for (array, wanted) in wants {
            let holdings = self.entry(peers, array);
            if holdings.missing(wanted) == 0 {
                continue;
            }
            let outgoing = outgoing.get_or_insert_with(|| peers.blank_messages());
            for (to, wanted) in wanted.iter().enumerate() {
                let mut lacking = wanted.without(&holdings.held[to]);
                // Starting from the next node spreads the work where several hold the same.
                for from in (to + 1..nodes).chain(0..to) {
                    let part = lacking.intersection(&holdings.held[from]);
                    lacking = lacking.without(&part);
                    if from == own {
                        // SAFETY: no kernel is running.
                        let bytes = unsafe { array.bytes() };
                        part.spans().for_each(|span| outgoing[to].put_bytes(&bytes[span]));
                    } else if to == own && !part.is_empty() {
                        expected.push((from, array, part));
                    }
                }
            }
            holdings.held.iter_mut().zip(wanted).for_each(|(held, wanted)| held.insert(wanted));
        }
        let Some(outgoing) = outgoing else { return Ok(()) };
        let mut incoming = peers.exchange(outgoing)?;
        for (from, array, part) in expected {
            // SAFETY: no kernel is running.
            let bytes = unsafe { array.bytes() };
            for span in part.spans() {
                bytes[span.clone()].copy_from_slice(incoming[from].take_bytes(span.len()));
            }
        }
        Ok(())
    }

    pub fn supply_to_all(&mut self, peers: &mut Peers, array: &Array, bytes: Set) -> Agreed<()> {
        self.supply(peers, [(array, &vec![bytes; peers.count()][..])])
    }

    /// Records that these bytes have changed, and that only the nodes that wrote them hold them.
    pub fn note_written(&mut self, peers: &Peers, array: &Array, written: &Parts) {
        self.versions += 1;
        let version = self.versions;
        let holdings = self.entry(peers, array);
        (holdings.version, holdings.peeked) = (version, 0);
        holdings.readers.clear();
        if holdings.held == written {
            return;
        }
        let changed: Set = written.iter().collect();
        for (node, (held, written)) in holdings.held.iter_mut().zip(written).enumerate() {
            let lost = held.intersection(&changed).without(written);
            *held = held.without(&lost);
            held.insert(written);
            if node == peers.own() && lost.len() >= LEAST_RELEASED {
                // Ever more seldom, in case the same bytes come back at each step.
                holdings.losses += 1;
                for span in lost.spans().filter(|_| holdings.losses.is_power_of_two()) {
                    // SAFETY: no kernel is running.
                    release_pages(unsafe { &mut array.bytes()[span] });
                }
            }
        }
    }

    pub fn note_written_by_all(&mut self, peers: &Peers, array: &Array, bytes: Set) {
        self.note_written(peers, array, &vec![bytes; peers.count()]);
    }
}

pub(super) fn whole(array: &Array) -> Set {
    bytes_of(array, &Set::from(0..array.extents()[0] as usize))
}

/// Those of the rows that the array has.
pub(super) fn within(array: &Array, rows: &Set) -> Set {
    rows.intersection(&Set::from(0..array.extents()[0] as usize))
}

/// Where some rows lie: in a table, the tiles that they are in.
pub(super) fn bytes_of(array: &Array, rows: &Set) -> Set {
    let (length, row_length) = array.shape();
    let tile = if array.extents().len() > 1 { 1 << table::tile_shift(length) } else { 1 };
    let offset = |row: usize| row * row_length * array.element().bytes();
    let tiles = |rows: std::ops::Range<usize>| {
        offset(rows.start / tile * tile)..offset(rows.end.next_multiple_of(tile))
    };
    within(array, rows).spans().map(tiles).collect()
}
