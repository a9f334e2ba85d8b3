//! Gives each node that is used a block.
//!
//! A floating node goes outside every loop that it can, and behind every branch that all its users
//! are behind. Otherwise it stays where it was asked for, which keeps the source's need of registers.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::graph::{Graph, Role};
use super::instruction::Id;
use super::nesting::Nesting;

pub fn place(graph: &mut Graph, nesting: &Nesting) {
    let used = find_used(graph);
    drop_unused_phis(graph, &used);
    let (earliest, equivalents) = (earliest_blocks(graph), equivalents(graph, nesting));

    let mut latest: SecondaryMap<Id, Option<usize>> = SecondaryMap::new();
    let use_in = |latest: &mut SecondaryMap<Id, Option<usize>>, block, id| {
        let common = latest[id].get_or_insert(block);
        while !nesting.dominates(*common, block) {
            *common = graph.blocks[*common].dominator;
        }
    };
    for (at, block) in graph.blocks.iter().enumerate() {
        let inputs = block.exit_inputs().chain(block.arguments.iter().copied());
        inputs.for_each(|id| use_in(&mut latest, at, id));
    }
    let mut placed = Vec::new();
    for (id, node) in graph.nodes.iter().rev().filter(|&(id, _)| used.contains(id)) {
        let higher = |&block: &usize| {
            let outside = nesting.head(block).map(|head| graph.blocks[head].dominator);
            let is_as_cold = |&other: &usize| graph.is_cold(other) == graph.is_cold(block);
            let is_possible = |&other: &usize| other >= earliest[id];
            (outside.filter(is_as_cold).filter(is_possible))
                .or(equivalents[block].filter(|&other| other >= node.home).filter(is_possible))
        };
        let block = match node.role {
            Role::Phi => continue,
            Role::Read | Role::Write | Role::Hint => node.home,
            Role::Floating => std::iter::successors(latest[id], higher).last().expect("it is used"),
        };
        node.inputs().for_each(|input| use_in(&mut latest, block, input));
        placed.push((block, id));
    }
    placed.into_iter().rev().for_each(|(block, id)| graph.blocks[block].nodes.push(id));
}

fn find_used(graph: &Graph) -> EntitySet<Id> {
    let writes = graph
        .nodes
        .iter()
        .filter(|(_, node)| matches!(node.role, Role::Write | Role::Hint))
        .map(|(id, _)| id);
    let at_exits = graph.blocks.iter().flat_map(|block| block.exit_inputs());
    let (mut pending, mut used): (Vec<Id>, _) =
        (writes.chain(at_exits).collect(), EntitySet::new());
    while let Some(id) = pending.pop() {
        let node = &graph.nodes[id];
        if !used.insert(id) {
            continue;
        }
        pending.extend(node.inputs());
        if node.role == Role::Phi {
            let position = graph.blocks[node.home].phis.binary_search(&id).expect("it is at home");
            pending.extend(graph.sources(node.home, position).map(|(_, source)| source));
        }
    }
    used
}

fn drop_unused_phis(graph: &mut Graph, used: &EntitySet<Id>) {
    for at in 0..graph.blocks.len() {
        let phis = graph.blocks[at].phis.clone();
        graph.blocks[at].phis.retain(|&phi| used.contains(phi));
        for from in graph.blocks[at].predecessors.clone() {
            let mut is_used = phis.iter().map(|&phi| used.contains(phi));
            graph.blocks[from].arguments.retain(|_| is_used.next() == Some(true));
        }
    }
}

/// The first block in which each node's inputs could all be known.
fn earliest_blocks(graph: &Graph) -> SecondaryMap<Id, usize> {
    let mut earliest = SecondaryMap::new();
    for (id, node) in &graph.nodes {
        let of_input = |input: Id| match graph.nodes[input].role {
            Role::Floating => earliest[input],
            Role::Read | Role::Write | Role::Hint | Role::Phi => graph.nodes[input].home,
        };
        earliest[id] = node.inputs().map(of_input).max().unwrap_or(0);
    }
    earliest
}

/// For each block, the nearest one before it that runs just as often, but for cold paths.
fn equivalents(graph: &Graph, nesting: &Nesting) -> Vec<Option<usize>> {
    let equivalent = |block: usize| {
        let mut above = graph.blocks[block].dominator;
        while nesting.depth(above) > nesting.depth(block) {
            above = graph.blocks[above].dominator;
        }
        let goes_past = |from: usize| {
            let mut successors = graph.blocks[from].successors.iter();
            !graph.is_cold(from) && successors.any(|&to| to > block && !graph.is_cold(to))
        };
        let is_alike = nesting.head(above) == nesting.head(block) && !graph.is_cold(block);
        (block > 0 && is_alike && !(above..block).any(goes_past)).then_some(above)
    };
    (0..graph.blocks.len()).map(equivalent).collect()
}
