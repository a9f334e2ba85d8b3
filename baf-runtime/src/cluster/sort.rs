//! A stable sort over the nodes: how agents are handed from one region to the next.
//!
//! A sample of the keys divides them into a band for each node. Items whose keys are in another's
//! band are sent there, which are few if they were sorted a step ago, and each node sorts its band.

use std::ops::Range;

use jubi_ir::footprint::Set;

use super::directory::{Directory, bytes_of};
use super::peers::{Agreed, Message, Peers};
use crate::array::Array;
use crate::primitives::Items;
use crate::software::Software;

const SAMPLES_PER_NODE: usize = 256;

/// This node's items and those that it was sent, in the order of their indices. Keys count from the
/// start of its band. It is kept between sorts only for its memory.
#[derive(Default)]
pub(super) struct Sorting {
    indices: Vec<i32>,
    keys: Vec<i32>,
    /// Empty if the sort has none.
    ties: Vec<i32>,
}

/// Where each node's keys and sorted items start, and where the last node's end.
pub(super) struct Bands {
    own: usize,
    keys: Vec<usize>,
    places: Vec<usize>,
}

impl Sorting {
    pub fn hand_over(
        &mut self,
        peers: &mut Peers,
        items: usize,
        (keys, ties): (&Array, Option<&Array>),
        starts: &Array,
    ) -> Agreed<Bands> {
        let (own, share) = (peers.own(), peers.share(peers.own(), items));
        // SAFETY: they are `int[]`s, and no kernel is running.
        let (keys, ties) = unsafe { (keys.as_slice::<i32>(), ties.map(|it| it.as_slice::<i32>())) };
        let bounds = divide(peers, &keys[share.clone()], starts.shape().0 - 1)?;
        let (leaving, counts) = leaving(keys, share.clone(), &bounds, own);
        let messages = leaving.iter().map(|indices| {
            let pick =
                |from: &[i32]| indices.iter().map(|&it| from[it as usize]).collect::<Vec<_>>();
            let mut message = Message::default();
            message.put_all(counts.iter().map(|&count| count as i64));
            for column in [indices, &pick(keys), &ties.map(pick).unwrap_or_default()] {
                message.put_ints(column);
            }
            message
        });

        let mut places = vec![0; bounds.len()];
        [&mut self.indices, &mut self.keys, &mut self.ties].into_iter().for_each(Vec::clear);
        let relative = |key: &i32| key.wrapping_sub(bounds[own] as i32);
        for (node, mut message) in peers.exchange(messages.collect())?.into_iter().enumerate() {
            let mut below = 0;
            for end in &mut places[1..] {
                below += message.take() as usize;
                *end += below;
            }
            if node == own {
                // Those that have left are out of range, and so are left out.
                self.indices.extend(share.start as i32..share.end as i32);
                self.keys.extend(keys[share.clone()].iter().map(relative));
                self.ties.extend(ties.map_or(&[][..], |ties| &ties[share.clone()]));
            } else {
                self.indices.extend(message.take_ints());
                self.keys.extend(message.take_ints().iter().map(relative));
                self.ties.extend(message.take_ints());
            }
        }
        Ok(Bands { own, keys: bounds, places })
    }

    pub fn sort(&self, cores: &mut Software, bands: &Bands, starts: &Array, order: &Array) {
        let (keys, places) = (&bands.keys[bands.own..], &bands.places[bands.own..]);
        // SAFETY: they are two `int[]`s, and no kernel is running.
        let (starts, order) = unsafe {
            (
                &mut starts.as_mut_slice()[keys[0]..=keys[1]],
                &mut order.as_mut_slice()[places[0]..places[1]],
            )
        };
        let ties = Some(&self.ties[..]).filter(|ties| !ties.is_empty());
        cores.sort(Items { keys: &self.keys, ties }, starts, order);
        starts.iter_mut().filter(|_| places[0] > 0).for_each(|start| *start += places[0] as i32);
        order.iter_mut().for_each(|item| *item = self.indices[*item as usize]);
    }
}

impl Bands {
    pub fn note_written(
        &self,
        peers: &Peers,
        directory: &mut Directory,
        starts: &Array,
        order: &Array,
    ) {
        // A band's last start is the next one's first, and both nodes have it.
        for (array, bounds, extra) in [(starts, &self.keys, 1), (order, &self.places, 0)] {
            let parts =
                bounds.windows(2).map(|it| bytes_of(array, &Set::from(it[0]..it[1] + extra)));
            directory.note_written(peers, array, &parts.collect::<Vec<_>>());
        }
    }
}

/// Bounds from 0 to `key_count` that give each node about as many items.
fn divide(peers: &mut Peers, keys: &[i32], key_count: usize) -> Agreed<Vec<usize>> {
    let spaced = keys.iter().step_by(keys.len().div_ceil(SAMPLES_PER_NODE).max(1));
    let own: Vec<i32> = spaced.copied().filter(|key| (0..key_count as i32).contains(key)).collect();
    let mut message = Message::default();
    message.put_ints(&own);
    let mut samples: Vec<i32> =
        peers.tell_all(message)?.iter_mut().flat_map(Message::take_ints).collect();
    samples.sort_unstable();
    let inner = (1..peers.count()).map(|node| samples.get(node * samples.len() / peers.count()));
    let inner = inner.map(|key| key.map_or(0, |&key| key as usize));
    Ok([0].into_iter().chain(inner).chain([key_count]).collect())
}

/// The indices that go to each other node, and how many of the items are in each band.
fn leaving(
    keys: &[i32],
    share: Range<usize>,
    bounds: &[usize],
    own: usize,
) -> (Vec<Vec<i32>>, Vec<usize>) {
    const BLOCK: usize = 256;
    let (first, width) = (bounds[own] as i32, (bounds[own + 1] - bounds[own]) as u32);
    let stays = |key: &i32| (key.wrapping_sub(first) as u32) < width;
    let (mut leaving, mut staying) = (vec![Vec::new(); bounds.len() - 1], 0);
    for (start, block) in share.clone().step_by(BLOCK).zip(keys[share].chunks(BLOCK)) {
        let stayers: u32 = block.iter().map(|key| u32::from(stays(key))).sum();
        staying += stayers as usize;
        if stayers as usize == block.len() {
            continue;
        }
        for (index, &key) in
            (start as i32..).zip(block).filter(|(_, key)| **key >= 0 && !stays(key))
        {
            let band = bounds.partition_point(|&bound| bound <= key as usize) - 1;
            leaving.get_mut(band).into_iter().for_each(|indices| indices.push(index));
        }
    }
    let mut counts: Vec<usize> = leaving.iter().map(Vec::len).collect();
    counts[own] = staying;
    (leaving, counts)
}
