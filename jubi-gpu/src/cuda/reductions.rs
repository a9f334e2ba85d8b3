//! Chooses where each reduction is gathered, since atomics on one place wait for each other.
//!
//! | What is updated | Gathered in |
//! | --- | --- |
//! | a total, or an element that is the same for all iterations | each thread's registers |
//! | a small array | each block's shared memory |
//! | anything else | the array itself |

use jubi_ir::{BufferId, Element, Facts, Kernel, KernelOp, Operand, Reduce, Scalar, Spread};

use super::names::Names;

const MOST_PLACES: usize = 16;
const MOST_BINS: usize = 2048;
/// For an array whose length only the launch knows.
const GUESSED_BINS: usize = 256;

#[derive(Default)]
pub(super) struct Reductions {
    has_totals: bool,
    places: Vec<(Element, Reduce)>,
    bins: Vec<(BufferId, Reduce, usize)>,
}

impl Reductions {
    pub fn of(kernel: &Kernel, facts: &Facts) -> Reductions {
        // Such a value may be the same for all iterations, and yet change between rounds.
        let in_loops = kernel.body.root.defined_in_loops();
        let is_fixed = |&index: &Operand| {
            facts.spread(index) == Spread::Uniform
                && !index.as_value().is_some_and(|index| in_loops.contains(index))
        };
        let mut all = Reductions { has_totals: !kernel.totals.is_empty(), ..Reductions::default() };
        let mut room = MOST_BINS;
        kernel.body.root.walk_ops(&mut |op| {
            let KernelOp::Update(element, reduce, _) = op else { return };
            if all.place(element).is_some() {
                return;
            }
            if element.indices.iter().all(is_fixed) && all.places.len() < MOST_PLACES {
                return all.places.push((element.clone(), *reduce));
            }
            let [length] = kernel.buffers[element.buffer].extents[..] else { return };
            let wanted = length.as_const().map_or(GUESSED_BINS, |length| length.bits() as usize);
            if (1..=room).contains(&wanted) && !all.has_bins(element.buffer) {
                room -= wanted;
                all.bins.push((element.buffer, *reduce, wanted));
            }
        });
        all
    }

    /// Whether each block has work to do when its iterations end.
    pub fn are_gathered(&self) -> bool {
        self.has_totals || !self.places.is_empty() || !self.bins.is_empty()
    }

    pub fn openings(&self, kernel: &Kernel, names: &Names) -> Vec<String> {
        let wide = |scalar| if scalar == Scalar::Long { "i64" } else { "int" };
        let of = |buffer| wide(kernel.buffers[buffer].element);
        let totals = kernel.totals.iter().map(|(id, total)| {
            format!("Partial<{:?}, {}> {};", total.reduce, wide(total.scalar), names.totals[id])
        });
        let places = self.places.iter().enumerate().flat_map(|(at, (element, reduce))| {
            let share = format!("Partial<{reduce:?}, {}> share{at};", of(element.buffer));
            [share, format!("Partial<Max, i64> place{at}{{0}};")]
        });
        let bins = self.bins.iter().flat_map(|&(buffer, reduce, room)| {
            let (ty, (array, length)) = (of(buffer), whole(kernel, names, buffer));
            [
                format!("__shared__ Bins<{reduce:?}, {ty}, {room}> {array}_bins;"),
                format!("{array}_bins.clear({length});"),
            ]
        });
        totals.chain(places).chain(bins).collect()
    }

    pub fn update(
        &self,
        kernel: &Kernel,
        names: &Names,
        element: &Element,
        reduce: Reduce,
        value: &str,
    ) -> String {
        let ((array, length), at) =
            (whole(kernel, names, element.buffer), names.position(kernel, element));
        match self.place(element) {
            Some(place) => format!("share{place}.take({value}), place{place}.take({at});"),
            None if self.has_bins(element.buffer) => {
                format!("{array}_bins.take({array}, {length}, {at}, {value});")
            }
            None => format!("update<{reduce:?}>(&{array}[{at}], {value});"),
        }
    }

    pub fn closings(&self, kernel: &Kernel, names: &Names) -> Vec<String> {
        let places = self.places.iter().enumerate().map(|(at, (element, _))| {
            format!("share{at}.flush(&{}[place{at}.of_block()]);", names.buffers[element.buffer])
        });
        let bins = self.bins.iter().map(|&(buffer, ..)| {
            let (array, length) = whole(kernel, names, buffer);
            format!("{array}_bins.flush({array}, {length});")
        });
        let totals = names.totals.values().enumerate();
        let totals = totals.map(|(at, total)| format!("add_to_total(status, {at}, {total});"));
        let last =
            self.has_totals.then(|| format!("publish_totals(status, {});", names.totals.len()));
        places.chain(bins).chain(totals).chain(last).collect()
    }

    fn place(&self, element: &Element) -> Option<usize> {
        self.places.iter().position(|(other, _)| other == element)
    }

    fn has_bins(&self, buffer: BufferId) -> bool {
        self.bins.iter().any(|&(other, ..)| other == buffer)
    }
}

/// An array's name and its length.
fn whole<'a>(kernel: &Kernel, names: &'a Names, buffer: BufferId) -> (&'a str, String) {
    (&names.buffers[buffer], names.operand(kernel.buffers[buffer].extents[0]))
}
