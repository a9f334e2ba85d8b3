//! Breakpoints and watches.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use ubichip_sim::Executed;

use super::command::{Reply, Selection};
use super::view::{Located, View};
use crate::difference::indices;
use crate::listing::Place;

/// How many of the elements that one instruction changes are shown.
const CHANGES_SHOWN: usize = 8;

#[derive(Default)]
pub struct Points {
    by_number: BTreeMap<usize, Point>,
    made: usize,
}

pub enum Point {
    Break(Place),
    /// With the variable's words as they were last seen, if this launch has it.
    Watch(Selection, Vec<u16>),
}

impl Points {
    pub fn add(&mut self, mut point: Point, view: &View) -> String {
        point.look(view);
        self.made += 1;
        let reply = format!("{}: {point}\n", self.made);
        self.by_number.insert(self.made, point);
        reply
    }

    pub fn delete(&mut self, number: Option<usize>) -> Reply<()> {
        let Some(number) = number else {
            self.by_number.clear();
            return Ok(());
        };
        let removed = self.by_number.remove(&number);
        removed.map(drop).ok_or_else(|| format!("there is no stop {number}; `break` lists them"))
    }

    pub fn list(&self) -> String {
        self.by_number.iter().map(|(number, point)| format!("{number}: {point}\n")).collect()
    }

    /// What the host has written between launches is no change of the chip's.
    pub fn start_launch(&mut self, view: &View) {
        self.by_number.values_mut().for_each(|point| point.look(view));
    }

    /// A line for each reason to stop, given the line that the chip has just come to, if any.
    pub fn hits(&mut self, view: &View, entered: Option<&Place>) -> String {
        let hits = self.by_number.iter_mut().filter_map(|(number, point)| match point {
            Point::Break(place) => {
                (entered == Some(place)).then(|| format!("breakpoint {number}\n"))
            }
            Point::Watch(selection, words) => {
                let access = view.executed.filter(|executed| executed.memory_cycles > 0)?;
                let changes = changes(view, access, selection, words)?;
                let place = &view.code.places[access.position];
                Some(format!("watch {number}, at {place}: {changes}\n"))
            }
        });
        hits.collect()
    }
}

impl Point {
    fn look(&mut self, view: &View) {
        if let Point::Watch(selection, words) = self
            && let Ok(located) = view.locate(selection)
        {
            *words = view.machine.memory()[located.addresses].to_vec();
        }
    }
}

impl Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Point::Break(place) => write!(f, "break at {place}"),
            Point::Watch(selection, _) => write!(f, "watch {selection}"),
        }
    }
}

/// Brings `seen` up to date, and says which selected elements differ.
fn changes(
    view: &View,
    access: &Executed,
    selection: &Selection,
    seen: &mut [u16],
) -> Option<String> {
    let Located { variable, addresses, elements } = view.locate(selection).ok()?;
    let (shape, words) = (&variable.shape, &view.machine.memory()[addresses.clone()]);
    let mut offsets =
        access.addresses(view.machine).filter_map(|at| (at as usize).checked_sub(addresses.start));
    offsets.find(|&offset| words.get(offset) != seen.get(offset))?;
    let (old, new) = (shape.read(seen), shape.read(words));
    seen.copy_from_slice(words);

    let changed: Vec<usize> = elements.filter(|&at| old[at] != new[at]).collect();
    let shown = changed.iter().take(CHANGES_SHOWN).map(|&at| {
        let element =
            Selection { name: selection.name.clone(), indices: indices(at, &shape.extents) };
        let [old, new] = [old[at], new[at]].map(|value| shape.element.format(value));
        format!("{element} {old} -> {new}")
    });
    let rest = (changed.len() > CHANGES_SHOWN)
        .then(|| format!("and {} more", changed.len() - CHANGES_SHOWN));
    (!changed.is_empty()).then(|| shown.chain(rest).collect::<Vec<_>>().join(", "))
}
