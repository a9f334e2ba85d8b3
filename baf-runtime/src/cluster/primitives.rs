//! Scans, compactions and sorts over the nodes, each of which takes a share of the items.

use jubi_ir::footprint::Set;

use super::Cluster;
use super::directory::{Directory, bytes_of};
use super::peers::{Agreed, Message, Peers};
use crate::array::Array;
use crate::primitives::{Primitive, Primitives, scan};

impl Primitives for Cluster {
    fn apply(&mut self, primitive: &Primitive<Array>) -> Agreed<()> {
        self.peers.step += 1;
        primitive.try_map(|array, _| self.ready([array]))?;
        match primitive {
            Primitive::Scan { values, count, sums, total } => {
                let items = self.share_out(count, &[values])?;
                self.scan(items, values, sums, total)
            }
            Primitive::Compact { keep, count, kept, kept_count } => {
                let items = self.share_out(count, &[keep])?;
                let own = self.peers.share(self.peers.own(), items);
                // SAFETY: it is a `boolean[]`, and no kernel is running.
                let flags = unsafe { &keep.as_slice()[own.clone()] };
                self.lists.add(flags, own.start, kept, kept_count);
                Ok(())
            }
            Primitive::Sort { keys, ties, count, starts, order } => {
                let ties = ties.as_ref();
                let items = self.share_out(count, &[keys, ties.unwrap_or(keys)])?;
                let Cluster { peers, directory, cores, sorting, .. } = self;
                let bands = sorting.hand_over(peers, items, (keys, ties), starts)?;
                sorting.sort(cores, &bands, starts, order);
                bands.note_written(peers, directory, starts, order);
                Ok(())
            }
        }
    }
}

impl Cluster {
    /// Brings each node its share of the inputs, and returns how many items there are.
    fn share_out(&mut self, count: &Array, inputs: &[&Array]) -> Agreed<usize> {
        let items = (self.read_int(count, 0)?.max(0) as usize).min(inputs[0].shape().0);
        let shares = shares(&self.peers, inputs[0], items);
        self.directory.supply(&mut self.peers, inputs.iter().map(|&input| (input, &shares[..])))?;
        Ok(items)
    }

    fn scan(&mut self, items: usize, values: &Array, sums: &Array, total: &Array) -> Agreed<()> {
        let Cluster { peers, directory, .. } = self;
        let own = peers.share(peers.own(), items);
        // SAFETY: they are two `int[]`s, and no kernel is running.
        let (values, own_sums) =
            unsafe { (&values.as_slice()[own.clone()], &mut sums.as_mut_slice()[own]) };
        let mut message = Message::default();
        message.put(scan(values, own_sums).into());
        let parts: Vec<i32> =
            peers.tell_all(message)?.iter_mut().map(|it| it.take() as i32).collect();
        let sum = |parts: &[i32]| parts.iter().fold(0, |sum: i32, &part| sum.wrapping_add(part));
        let before = sum(&parts[..peers.own()]);
        own_sums.iter_mut().for_each(|own| *own = own.wrapping_add(before));
        directory.note_written(peers, sums, &shares(peers, sums, items));
        set_count(peers, directory, total, sum(&parts));
        Ok(())
    }
}

fn shares(peers: &Peers, array: &Array, items: usize) -> Vec<Set> {
    (0..peers.count()).map(|node| bytes_of(array, &peers.share(node, items).into())).collect()
}

/// Every node sets the first element of an `int[]`.
pub(super) fn set_count(peers: &Peers, directory: &mut Directory, array: &Array, count: i32) {
    // SAFETY: it is an `int[]`, and no kernel is running.
    unsafe { array.as_mut_slice()[0] = count };
    directory.note_written_by_all(peers, array, bytes_of(array, &(0..1).into()));
}
