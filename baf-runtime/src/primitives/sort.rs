//! A stable counting sort on the host's cores.
//!
//! Each thread takes a band of the keys, and so a part of both outputs. It skips the blocks of items
//! that have no key in its band: agents that were sorted a step ago are then read about once in all.

use std::ops::Range;

use crate::pool::Pool;

const BLOCK: usize = 1024;
/// The fewest items that are worth handing to a thread.
const SHARE: usize = 16 * BLOCK;

#[derive(Clone, Copy)]
pub(crate) struct Items<'a> {
    pub keys: &'a [i32],
    pub ties: Option<&'a [i32]>,
}

/// Consecutive keys, and their part of `starts`.
struct Band<'a> {
    keys: Range<i32>,
    starts: &'a mut [i32],
    items: usize,
}

impl Items<'_> {
    pub fn sort(self, starts: &mut [i32], mut order: &mut [i32], pool: &mut Pool, threads: usize) {
        let (end, starts) = starts.split_last_mut().expect("there is a start after the last key");
        let threads = threads.min(self.keys.len() / SHARE).max(1);
        let mut spans = vec![(0, 0); self.keys.len().div_ceil(BLOCK)];
        let shares = self.keys.chunks(SHARE).zip(spans.chunks_mut(SHARE / BLOCK));
        pool.for_each(threads, shares, |(keys, spans)| {
            keys.chunks(BLOCK).zip(spans).for_each(|(keys, span)| *span = least_and_most(keys));
        });

        let width = starts.len().div_ceil(threads).max(1);
        let mut bands: Vec<Band> = (starts.chunks_mut(width).zip((0..).step_by(width)))
            .map(|(starts, first)| Band {
                keys: first as i32..(first + starts.len()) as i32,
                starts,
                items: 0,
            })
            .collect();
        pool.for_each(threads, bands.iter_mut(), |band| self.count(band, &spans));

        *end = 0;
        let parts = bands.into_iter().map(|band| {
            let part = order.split_off_mut(..band.items).expect("the order is long enough");
            (std::mem::replace(end, *end + band.items as i32), band, part)
        });
        pool.for_each(threads, parts, |(before, mut band, part)| {
            self.place(&mut band, &spans, before, part);
            self.order_ties(part);
        });
    }

    fn count(self, band: &mut Band, spans: &[(i32, i32)]) {
        let Band { keys, starts, items } = band;
        starts.fill(0);
        self.visit_backwards(keys, spans, |_, slot| starts[slot] += 1);
        *items = starts.iter().sum::<i32>() as usize;
    }

    /// Turns each key's count into its end, which placing its items then moves back to its start.
    fn place(self, band: &mut Band, spans: &[(i32, i32)], before: i32, part: &mut [i32]) {
        let Band { keys, starts, .. } = band;
        starts.iter_mut().fold(before, |end, count| {
            *count += end;
            *count
        });
        self.visit_backwards(keys, spans, |item, slot| {
            starts[slot] -= 1;
            part[(starts[slot] - before) as usize] = item as i32;
        });
    }

    /// Visits each item whose key is in the band, with the key's place there.
    fn visit_backwards(
        self,
        band: &Range<i32>,
        spans: &[(i32, i32)],
        mut visit: impl FnMut(usize, usize),
    ) {
        let slot = |key: i32| key.wrapping_sub(band.start) as u32 as usize;
        for (number, (keys, (least, most))) in self.keys.chunks(BLOCK).zip(spans).enumerate().rev()
        {
            let mut visit = |at: usize| visit(number * BLOCK + at, slot(keys[at]));
            if band.contains(least) && band.contains(most) {
                (0..keys.len()).rev().for_each(visit);
            } else if *least < band.end && *most >= band.start {
                // Shuffled keys would make a branch here unpredictable.
                let (mut chosen, mut length) = ([0u16; BLOCK], 0);
                for (at, &key) in keys.iter().enumerate() {
                    chosen[length] = at as u16;
                    length += usize::from(slot(key) < band.len());
                }
                chosen[..length].iter().rev().for_each(|&at| visit(at.into()));
            }
        }
    }

    /// Sorts each run of equal keys whose ties are not in order already.
    fn order_ties(self, order: &mut [i32]) {
        let Some(ties) = self.ties else { return };
        let (key, tie) = (|item: i32| self.keys[item as usize], |item: i32| ties[item as usize]);
        let mut at = 1;
        while at < order.len() {
            let (previous, item) = (order[at - 1], order[at]);
            if (key(previous) == key(item)) & (tie(previous) > tie(item)) {
                let is_equal = |other: &&i32| key(**other) == key(item);
                let start = at - order[..at].iter().rev().take_while(is_equal).count();
                at += order[at..].iter().take_while(is_equal).count();
                order[start..at].sort_by_key(|&item| tie(item));
            }
            at += 1;
        }
    }
}

fn least_and_most(keys: &[i32]) -> (i32, i32) {
    keys.iter().fold((i32::MAX, i32::MIN), |(least, most), &key| (least.min(key), most.max(key)))
}
