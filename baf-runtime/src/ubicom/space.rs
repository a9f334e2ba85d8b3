//! The free parts of the SRAM.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy)]
pub struct Block {
    pub start: u32,
    pub words: u32,
    /// The launch that used it last.
    pub used: u64,
}

/// Each gap is in both collections, and no two gaps touch.
pub struct Space {
    by_start: BTreeMap<u32, u32>,
    by_size: BTreeSet<(u32, u32)>,
    taken: u32,
    /// The most words that have been taken at once.
    pub peak: u32,
}

impl Space {
    pub fn new(words: u32) -> Space {
        let (by_start, by_size) = (BTreeMap::from([(0, words)]), BTreeSet::from([(words, 0)]));
        Space { by_start, by_size, taken: 0, peak: 0 }
    }

    /// Takes the words from the smallest gap that has them.
    pub fn take(&mut self, words: u32) -> Option<u32> {
        if words == 0 {
            return Some(0);
        }
        let (size, start) = *self.by_size.range((words, 0)..).next()?;
        self.remove(start);
        self.taken += size;
        self.give_back(start + words, size - words);
        self.peak = self.peak.max(self.taken);
        Some(start)
    }

    pub fn give_back(&mut self, mut start: u32, mut words: u32) {
        if words == 0 {
            return;
        }
        self.taken -= words;
        words += self.remove(start + words);
        if let Some((&before, &size)) = self.by_start.range(..start).next_back()
            && before + size == start
        {
            (start, words) = (before, words + self.remove(before));
        }
        self.by_start.insert(start, words);
        self.by_size.insert((words, start));
    }

    /// Removes the gap that starts here, if one does, and returns its size.
    fn remove(&mut self, start: u32) -> u32 {
        let size = self.by_start.remove(&start).unwrap_or(0);
        self.by_size.remove(&(size, start));
        size
    }
}

#[cfg(test)]
mod tests {
    use super::Space;

    #[test]
    fn neighbouring_gaps_join() {
        let mut space = Space::new(30);
        assert_eq!(
            [10, 10, 10, 2].map(|words| space.take(words)),
            [Some(0), Some(10), Some(20), None]
        );
        space.give_back(0, 10);
        space.give_back(20, 10);
        assert_eq!(space.take(12), None);
        space.give_back(10, 10);
        assert_eq!(space.take(30), Some(0));
    }
}
