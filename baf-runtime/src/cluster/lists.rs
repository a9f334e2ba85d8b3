//! Compaction over the nodes: how spikes travel.
//!
//! Each node lists its own flags at once. The lists are joined only when one is needed, so that the
//! spikes of all groups, and of all the steps of a delay, share one exchange.

use jubi_ir::footprint::Set;

use super::directory::{Directory, bytes_of};
use super::peers::{Agreed, Message, Peers};
use crate::array::{Array, ArrayId};
use crate::primitives::compact;

/// A list of more than one in this many of a node's flags stays there until another node wants it.
const SPARSE: usize = 8;

#[derive(Default)]
pub(super) struct Lists {
    waiting: Vec<List>,
    /// Kept between compactions only for its memory.
    spare: Vec<i32>,
}

// SAFETY: the views are of arrays that stay in place until they are forgotten, on any thread.
unsafe impl Send for Lists {}

struct List {
    own: Vec<i32>,
    is_sparse: bool,
    /// Each is `None` once the collector has freed it.
    kept: Option<Array>,
    kept_count: Option<Array>,
}

impl Lists {
    /// `flags` are this node's, of which the first has the index `first`.
    pub fn add(&mut self, flags: &[u8], first: usize, kept: &Array, kept_count: &Array) {
        if self.spare.len() < flags.len() {
            self.spare = vec![0; flags.len()];
        }
        let listed = compact(flags, &mut self.spare);
        self.waiting.push(List {
            own: self.spare[..listed].iter().map(|index| index + first as i32).collect(),
            is_sparse: listed <= flags.len() / SPARSE + SPARSE,
            kept: Some(kept.alias()),
            kept_count: Some(kept_count.alias()),
        });
    }

    pub fn forget(&mut self, array: ArrayId) {
        for output in self.waiting.iter_mut().flat_map(|it| [&mut it.kept, &mut it.kept_count]) {
            output.take_if(|output| output.id() == array);
        }
    }

    /// Joins all the lists, if one of them is to go in these arrays.
    pub fn join_for<'a>(
        &mut self,
        peers: &mut Peers,
        directory: &mut Directory,
        arrays: impl IntoIterator<Item = &'a Array>,
    ) -> Agreed<()> {
        let outputs = || self.waiting.iter().flat_map(|it| [&it.kept, &it.kept_count]).flatten();
        if !arrays.into_iter().any(|array| outputs().any(|output| output.id() == array.id())) {
            return Ok(());
        }
        let (lists, mut message) = (std::mem::take(&mut self.waiting), Message::default());
        for list in &lists {
            message.put(list.own.len() as i64);
            message.put_ints(if list.is_sparse { &list.own } else { &[] });
        }
        let mut incoming = peers.tell_all(message)?;
        lists.into_iter().for_each(|list| list.join(peers, directory, &mut incoming));
        Ok(())
    }
}

impl List {
    fn join(self, peers: &Peers, directory: &mut Directory, incoming: &mut [Message]) {
        let (mut total, mut common, mut places) = (0, Set::default(), Vec::new());
        for (node, message) in incoming.iter_mut().enumerate() {
            let place = total..total + message.take() as usize;
            let sent = message.take_ints();
            total = place.end;
            let Some(kept) = &self.kept else { continue };
            let known = if node == peers.own() { &self.own } else { &sent };
            // SAFETY: it is an `int[]`, and no kernel is running.
            unsafe { kept.as_mut_slice()[place.start..][..known.len()].copy_from_slice(known) };
            let bytes = bytes_of(kept, &place.into());
            if !sent.is_empty() {
                common.insert(&bytes);
            }
            places.push(bytes);
        }
        if let Some(kept) = &self.kept {
            places.iter_mut().for_each(|place| place.insert(&common));
            directory.note_written(peers, kept, &places);
        }
        if let Some(kept_count) = &self.kept_count {
            super::primitives::set_count(peers, directory, kept_count, total as i32);
        }
    }
}
