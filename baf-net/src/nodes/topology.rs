//! The virtual topology that a job sees.

use std::collections::BTreeSet;

use baf_runtime::port::NamedNode;

use super::Description;

/// The chosen nodes, which are places in `all`. Two are neighbours if they are linked, directly or
/// through nodes that were not chosen.
pub fn among(all: &[Description], chosen: &[usize]) -> Vec<NamedNode> {
    let is_linked = |a: usize, b: usize| {
        all[a].neighbours.contains(&all[b].id) || all[b].neighbours.contains(&all[a].id)
    };
    let node = |&start: &usize| {
        let (mut seen, mut relays) = (BTreeSet::from([start]), vec![start]);
        while let Some(relay) = relays.pop() {
            let next = (0..all.len()).filter(|&it| is_linked(relay, it) && seen.insert(it));
            relays.extend(next.filter(|it| !chosen.contains(it)));
        }
        let is_neighbour = |&site: &usize| chosen[site] != start && seen.contains(&chosen[site]);
        let neighbours = (0..chosen.len()).filter(is_neighbour).collect();
        NamedNode { name: all[start].name.to_string(), neighbours }
    };
    chosen.iter().map(node).collect()
}
