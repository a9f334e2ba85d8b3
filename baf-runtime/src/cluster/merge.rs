//! Reconciles the bytes that several nodes may have written in one launch.
//!
//! Each keeps a twin of them from before the launch, and tells the others what it has changed. An
//! element that is stored has one writer, so changes combine by exclusive or. One that is updated
//! combines by its reduction, which is free of order.

use std::ops::Range;

use jubi_ir::footprint::Set;
use jubi_ir::{Const, Reduce, Scalar};

use super::peers::{Agreed, Message, Peers};
use super::plan::Use;
use crate::array::Array;

/// The unit that is sent if any of it has changed.
const LINE: usize = 128;

pub(super) struct Contest<'a> {
    array: &'a Array,
    written: &'a [Set],
    reduce: Reduce,
    /// Each stretch that this node and another may write, and what it held.
    twins: Vec<(Range<usize>, Vec<u8>)>,
}

impl<'a> Contest<'a> {
    pub fn before_launch(
        peers: &Peers,
        array: &'a Array,
        used: &'a Use,
        reduce: Option<Reduce>,
    ) -> Self {
        // SAFETY: no kernel is running.
        let bytes = unsafe { array.bytes() };
        let own = used.contested.intersection(&used.written[peers.own()]);
        let twins = own.spans().map(|span| (span.clone(), bytes[span].to_vec())).collect();
        Contest { array, written: &used.written, reduce: reduce.unwrap_or(Reduce::Xor), twins }
    }

    /// The lines that two nodes may both have written.
    fn lines(&self, own: usize, other: usize) -> Vec<Range<usize>> {
        let shared = self.written[own].intersection(&self.written[other]);
        let lines = |span: Range<usize>| {
            span.clone().step_by(LINE).map(move |at| at..span.end.min(at + LINE))
        };
        shared.spans().flat_map(lines).collect()
    }

    fn twin(&self, line: &Range<usize>) -> &[u8] {
        let (span, twin) = &self.twins[self.twins.partition_point(|(it, _)| it.end <= line.start)];
        &twin[line.start - span.start..line.end - span.start]
    }

    fn put_changes(&self, own: usize, other: usize, message: &mut Message) {
        // SAFETY: no kernel is running.
        let (bytes, scalar) = (unsafe { self.array.bytes() }, self.array.element());
        for line in self.lines(own, other) {
            let (before, now) = (self.twin(&line), &bytes[line]);
            message.put_bytes(&[u8::from(before != now)]);
            if before != now {
                let change = &mut [0; LINE][..now.len()];
                change.copy_from_slice(now);
                match self.reduce {
                    Reduce::Xor => combine(Reduce::Xor, scalar, change, before),
                    Reduce::Add => elementwise(scalar, change, before, i64::wrapping_sub),
                    // To apply what was there before once more changes nothing.
                    Reduce::And | Reduce::Or | Reduce::Min | Reduce::Max => {}
                }
                message.put_bytes(change);
            }
        }
    }

    fn take_changes(&self, own: usize, other: usize, message: &mut Message) {
        // SAFETY: no kernel is running.
        let (bytes, scalar) = (unsafe { self.array.bytes() }, self.array.element());
        for line in self.lines(own, other) {
            if message.take_bytes(1) != [0] {
                combine(
                    self.reduce,
                    scalar,
                    &mut bytes[line.clone()],
                    message.take_bytes(line.len()),
                );
            }
        }
    }
}

pub(super) fn reconcile(peers: &mut Peers, contests: &[Contest]) -> Agreed<()> {
    let (own, mut outgoing) = (peers.own(), peers.blank_messages());
    for other in peers.others() {
        contests.iter().for_each(|contest| contest.put_changes(own, other, &mut outgoing[other]));
    }
    let mut incoming = peers.exchange(outgoing)?;
    for other in peers.others() {
        contests.iter().for_each(|contest| contest.take_changes(own, other, &mut incoming[other]));
    }
    Ok(())
}

fn combine(reduce: Reduce, scalar: Scalar, elements: &mut [u8], terms: &[u8]) {
    let value = |bits| Const::from_element(scalar, bits);
    match reduce {
        Reduce::Xor => elements.iter_mut().zip(terms).for_each(|(byte, term)| *byte ^= term),
        Reduce::Add | Reduce::And | Reduce::Or | Reduce::Min | Reduce::Max => {
            elementwise(scalar, elements, terms, |a, b| {
                reduce.combine(scalar, value(a), value(b)).bits()
            })
        }
    }
}

fn elementwise(scalar: Scalar, elements: &mut [u8], terms: &[u8], op: impl Fn(i64, i64) -> i64) {
    let bits = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | i64::from(low));
    for (element, term) in elements.chunks_mut(scalar.bytes()).zip(terms.chunks(scalar.bytes())) {
        let result = op(bits(element), bits(term)).to_le_bytes();
        element.copy_from_slice(&result[..term.len()]);
    }
}
