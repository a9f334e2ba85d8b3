//! Sets of integers, as intervals. One interval cannot say that a stencil on a torus reads the first
//! rows and the last.

use smallvec::{SmallVec, smallvec};

use crate::Range;

/// The intervals are in order, and no two touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Set(SmallVec<[Range; 2]>);

impl Set {
    pub fn pieces(&self) -> &[Range] {
        &self.0
    }

    /// The pieces of a set that has no negative member.
    pub fn spans(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.0.iter().map(|piece| piece.min as usize..piece.max as usize + 1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// It saturates.
    pub fn len(&self) -> usize {
        let length = |piece: &Range| (piece.max.abs_diff(piece.min) as usize).saturating_add(1);
        self.0.iter().map(length).fold(0, usize::saturating_add)
    }

    pub fn hull(&self) -> Option<Range> {
        Some(self.0.first()?.union(*self.0.last()?))
    }

    pub fn as_single(&self) -> Option<i64> {
        self.hull()?.as_single()
    }

    pub fn covers(&self, range: Range) -> bool {
        let next = self.0.partition_point(|piece| piece.max < range.min);
        self.0.get(next).is_some_and(|&piece| range.is_within(piece))
    }

    pub fn includes(&self, other: &Set) -> bool {
        other.0.iter().all(|&piece| self.covers(piece))
    }

    pub fn insert(&mut self, other: &Set) {
        if !self.includes(other) {
            *self = self.0.iter().chain(&other.0).copied().collect();
        }
    }

    pub fn intersection(&self, other: &Set) -> Set {
        let mut overlaps = SmallVec::new();
        for &piece in &self.0 {
            let rest = &other.0[other.0.partition_point(|it| it.max < piece.min)..];
            overlaps.extend(rest.iter().map_while(|it| it.intersection(piece)));
        }
        Set(overlaps)
    }

    pub fn without(&self, other: &Set) -> Set {
        let starts = other.0.iter().map(|piece| piece.max.checked_add(1));
        let ends = other.0.iter().map(|piece| piece.min.checked_sub(1));
        let gaps = [Some(i64::MIN)].into_iter().chain(starts).zip(ends.chain([Some(i64::MAX)]));
        let gaps = gaps.filter_map(|(min, max)| Some(Range { min: min?, max: max? }));
        self.intersection(&Set(gaps.collect()))
    }

    /// Fills the narrowest gaps, to leave at most this many pieces.
    pub fn coarsened(mut self, most: usize) -> Set {
        if self.0.len() <= most {
            return self;
        }
        let gap = |before: &Range, after: &Range| after.min.abs_diff(before.max);
        let mut gaps: Vec<u64> = self.0.windows(2).map(|pair| gap(&pair[0], &pair[1])).collect();
        let widest = *gaps.select_nth_unstable(self.0.len() - most - 1).1;
        self.join(|before, after| gap(before, after) <= widest);
        self
    }

    fn join(&mut self, are_close: impl Fn(&Range, &Range) -> bool) {
        self.0.dedup_by(|after, before| {
            let joins = are_close(before, after);
            if joins {
                *before = before.union(*after);
            }
            joins
        });
    }
}

impl From<Range> for Set {
    fn from(range: Range) -> Set {
        Set(smallvec![range])
    }
}

impl From<std::ops::Range<usize>> for Set {
    fn from(span: std::ops::Range<usize>) -> Set {
        Set::from_iter([span])
    }
}

impl FromIterator<Range> for Set {
    fn from_iter<I: IntoIterator<Item = Range>>(ranges: I) -> Set {
        let mut set = Set(ranges.into_iter().collect());
        set.0.sort_unstable_by_key(|piece| piece.min);
        set.join(|before, after| after.min <= before.max.saturating_add(1));
        set
    }
}

impl FromIterator<std::ops::Range<usize>> for Set {
    fn from_iter<I: IntoIterator<Item = std::ops::Range<usize>>>(spans: I) -> Set {
        let spans = spans.into_iter().filter(|span| !span.is_empty());
        spans.map(|span| Range { min: span.start as i64, max: span.end as i64 - 1 }).collect()
    }
}

impl<'a> FromIterator<&'a Set> for Set {
    fn from_iter<I: IntoIterator<Item = &'a Set>>(sets: I) -> Set {
        sets.into_iter().flat_map(|set| set.0.iter().copied()).collect()
    }
}
