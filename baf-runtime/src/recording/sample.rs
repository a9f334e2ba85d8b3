//! An even sample of a sequence whose length is not known beforehand.

use serde::{Deserialize, Serialize};

/// Keeps one run of `RUN` consecutive items in every two to the power of `halvings` runs.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sample<T, const RUN: u64 = 1> {
    pub calls: u64,
    halvings: u32,
    /// Each with the number of its call.
    kept: Vec<(u64, T)>,
}

impl<T, const RUN: u64> Default for Sample<T, RUN> {
    fn default() -> Self {
        Sample { calls: 0, halvings: 0, kept: Vec::new() }
    }
}

impl<T, const RUN: u64> Sample<T, RUN> {
    /// Returns whether this call's item is wanted, so that the others need never be made.
    pub fn count_call(&mut self) -> bool {
        self.calls = self.calls.saturating_add(1);
        Self::keeps(self.latest_call(), self.halvings)
    }

    pub fn latest_call(&self) -> u64 {
        self.calls.saturating_sub(1)
    }

    /// Adds the latest call's item.
    pub fn push(&mut self, item: T) {
        self.kept.push((self.latest_call(), item));
    }

    /// Returns whether that could be done. The first run always stays.
    pub fn halve(&mut self) -> bool {
        if self.halvings >= u64::BITS {
            return false;
        }
        self.halvings += 1;
        self.kept.retain(|&(call, _)| Self::keeps(call, self.halvings));
        true
    }

    pub fn len(&self) -> usize {
        self.kept.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.kept.iter().map(|(_, item)| item)
    }

    fn keeps(call: u64, halvings: u32) -> bool {
        (call / RUN).trailing_zeros() >= halvings
    }
}
