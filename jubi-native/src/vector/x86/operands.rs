//! Decides which operands are read from memory.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};

use super::allocate::register_count;
use super::graph::{Graph, Node, Role};
use super::instruction::*;
use super::lanes::maskable_lane;
use super::masks::{blender, masked_mover};
use super::nesting::Nesting;

/// For how many nodes a reloaded value waits in its register for another use.
const RELOAD_LIFE: usize = 4;

fn count_uses(graph: &Graph) -> SecondaryMap<Id, u32> {
    let mut uses = SecondaryMap::new();
    for block in &graph.blocks {
        let in_nodes = block.nodes.iter().flat_map(|&id| graph.nodes[id].inputs());
        let at_exit = block.exit_inputs().chain(block.arguments.iter().copied());
        in_nodes.chain(at_exit).for_each(|id| uses[id] += 1);
    }
    uses
}

/// Where only a blend in the same block uses a result, computes that under the blend's mask.
pub fn fold_blends(graph: &mut Graph) {
    let uses = count_uses(graph);
    let mut blocks: SecondaryMap<Id, Option<usize>> = SecondaryMap::new();
    let mut folded = EntitySet::new();
    for (at, block) in graph.blocks.iter_mut().enumerate() {
        for &id in &block.nodes {
            blocks[id] = Some(at);
            let [blend] = &graph.nodes[id].steps[..] else { continue };
            let (out, chosen, mask) = match blend.args[..] {
                [_, Arg::In(other, size), Arg::Any(chosen, ..), mask @ Arg::Merging(_)] => {
                    (Arg::InOut(other, size), chosen, mask)
                }
                [out, Arg::Any(chosen, ..), mask @ Arg::Zeroing(_)] => (out, chosen, mask),
                _ => continue,
            };
            if let [Step { mnemonic, args }] = &graph.nodes[chosen].steps[..]
                && let [Arg::Out(_), inputs @ ..] = &args[..]
                && !inputs.iter().any(|arg| matches!(arg, Arg::Merging(_) | Arg::Zeroing(_)))
                && let Some(lane) = maskable_lane(*mnemonic)
                && [blender(lane), masked_mover(lane)].contains(&blend.mnemonic)
                && (blocks[chosen], uses[chosen]) == (Some(at), 1)
            {
                graph.nodes[id].steps = vec![step(*mnemonic, &[&[out], inputs, &[mask]].concat())];
                folded.insert(chosen);
            }
        }
        block.nodes.retain(|&id| !folded.contains(id));
    }
}

/// Merges each load that has one user, in its own block, into that user.
pub fn fold_loads(graph: &mut Graph) {
    let uses = count_uses(graph);
    // For each load: its block, and how many writes come before it.
    let mut loads: SecondaryMap<Id, Option<(usize, u32, Place, u8)>> = SecondaryMap::new();
    let (mut folded, mut writes) = (EntitySet::new(), 0);
    for (at, block) in graph.blocks.iter_mut().enumerate() {
        for &id in &block.nodes {
            let node = &mut graph.nodes[id];
            for arg in node.args_mut() {
                if let Arg::Any(input, _, size) = *arg
                    && let Some((block, writes_before, place, loaded)) = loads[input]
                    && (block, writes_before, uses[input]) == (at, writes, 1)
                    && size <= loaded
                {
                    *arg = Arg::At(place, size);
                    folded.insert(input);
                }
            }
            writes += u32::from(node.role == Role::Write);
            loads[id] = node.loaded().map(|(place, size)| (at, writes, place, size));
        }
        block.nodes.retain(|&id| !folded.contains(id));
    }
}

/// Of the values that live through a loop, leaves in registers only the most used, as far as they
/// fit beside the loop's own. The register allocator would keep storing and reloading them.
pub fn relieve_loops(graph: &mut Graph, nesting: &Nesting) {
    let Survey { lives, starts, .. } = Survey::of(graph, nesting);
    let in_registers = lives.iter().filter_map(|(id, life)| {
        let class = graph.nodes[id].class.filter(|&class| class != Class::Stack)?;
        (!life.span.is_empty()).then_some((id, class, life))
    });
    let (mut crossing, others): (Vec<_>, Vec<_>) =
        in_registers.partition(|(.., life)| life.crosses_loop);
    // These are first the changes in pressure, so that a long life costs no more than a short one.
    let mut pressures = vec![[0isize; 3]; starts[starts.len() - 1] + 1];
    for (_, class, Life { span, .. }) in others {
        pressures[span.start][class as usize] += 1;
        pressures[span.end][class as usize] -= 1;
    }
    for at in 1..pressures.len() {
        pressures[at] = [0, 1, 2].map(|class| pressures[at - 1][class] + pressures[at][class]);
    }
    // One is left for reloading into.
    let rooms = [Class::General, Class::Vector, Class::Mask]
        .map(|class| register_count(graph.width, class) as isize - 1);
    let mut full: [BTreeSet<usize>; 3] = std::array::from_fn(|class| {
        (0..pressures.len()).filter(|&at| pressures[at][class] >= rooms[class]).collect()
    });
    crossing.sort_by_key(|(.., life)| Reverse(life.worth));
    let mut evicted = EntitySet::new();
    for (id, class, Life { span, worth, .. }) in crossing {
        let class = class as usize;
        if *worth == 0 || full[class].range(span.clone()).next().is_some() {
            evicted.insert(id);
            continue;
        }
        for at in span.clone() {
            pressures[at][class] += 1;
            if pressures[at][class] == rooms[class] {
                full[class].insert(at);
            }
        }
    }
    evict(graph, &evicted);
}

#[derive(Clone, Default)]
struct Life {
    /// In a numbering of all nodes, and of each block's start and end.
    span: Range<usize>,
    /// About how many instructions a register saves.
    worth: u64,
    crosses_loop: bool,
}

struct Survey<'a> {
    graph: &'a Graph,
    nesting: &'a Nesting,
    lives: SecondaryMap<Id, Life>,
    /// Where each block starts, and then where the last ends.
    starts: Vec<usize>,
}

impl<'a> Survey<'a> {
    fn of(graph: &'a Graph, nesting: &'a Nesting) -> Survey<'a> {
        let mut survey = Survey { graph, nesting, lives: SecondaryMap::new(), starts: vec![0] };
        for (at, block) in graph.blocks.iter().enumerate() {
            survey.starts.push(survey.starts[at] + block.nodes.len() + 2);
        }
        for (at, block) in graph.blocks.iter().enumerate() {
            let (start, end) = (survey.starts[at], survey.starts[at + 1] - 1);
            block.phis.iter().for_each(|&phi| survey.lives[phi].span = start..start);
            for (position, &id) in (start + 1..).zip(&block.nodes) {
                for arg in graph.nodes[id].args() {
                    let cost = if matches!(arg, Arg::Any(..)) { 1 } else { 2 };
                    arg.inputs().for_each(|input| survey.note_use(input, at, position, cost));
                }
                survey.lives[id].span = position..position;
            }
            let at_exit = block.exit_inputs().chain(block.arguments.iter().copied());
            at_exit.for_each(|input| survey.note_use(input, at, end, 1));
        }
        let heads = (0..graph.blocks.len()).filter(|&at| nesting.last(at).is_some());
        let (cold, hot): (Vec<_>, Vec<_>) = heads.partition(|&head| graph.is_cold(head));
        for Life { span, worth, crosses_loop } in survey.lives.values_mut() {
            let crosses = |heads: &[usize]| {
                let later = heads.partition_point(|&head| survey.starts[head] <= span.start);
                heads.get(later).is_some_and(|&head| span.contains(&survey.starts[head]))
            };
            *crosses_loop = crosses(&hot) || *worth == 0 && crosses(&cold);
        }
        survey
    }

    fn note_use(&mut self, id: Id, block: usize, position: usize, cost: u64) {
        let (life, nesting) = (&mut self.lives[id], self.nesting);
        let outer = |&head: &usize| nesting.head(self.graph.blocks[head].dominator);
        let around = std::iter::successors(nesting.head(block), outer);
        let widest = around.take_while(|&head| self.starts[head] > life.span.start).last();
        let end = widest.and_then(|head| nesting.last(head)).map(|last| self.starts[last + 1]);
        life.span.end = life.span.end.max(end.unwrap_or(position));
        if !self.graph.is_cold(block) {
            life.worth += cost << (3 * nesting.depth(block).min(12));
        }
    }
}

/// How an evicted value is got back.
#[derive(Clone)]
struct Reload {
    node: Node,
    /// Where instructions can read it instead, and how much of it.
    place: Option<(Place, u8)>,
}

fn evict(graph: &mut Graph, evicted: &EntitySet<Id>) {
    let mut reloads: SecondaryMap<Id, Option<Reload>> = SecondaryMap::new();
    for at in 0..graph.blocks.len() {
        let (mut nodes, mut recent) = (Vec::new(), Vec::new());
        for phi in graph.blocks[at].phis.clone().into_iter().filter(|&phi| evicted.contains(phi)) {
            reloads[phi] = Some(stash(graph, phi, &mut nodes));
        }
        for id in std::mem::take(&mut graph.blocks[at].nodes) {
            let mut steps = std::mem::take(&mut graph.nodes[id].steps);
            let mut args: Vec<_> = steps.iter_mut().flat_map(|step| &mut step.args).collect();
            for arg in &mut args {
                if let Arg::Any(input, _, size) = **arg
                    && let Some(Reload { place: Some((place, held)), .. }) = reloads[input]
                    && size <= held
                {
                    **arg = Arg::At(place, size);
                }
            }
            reload(
                graph,
                &reloads,
                args.into_iter().flat_map(Arg::inputs_mut),
                &mut nodes,
                &mut recent,
            );
            graph.nodes[id].steps = steps;
            let node = &graph.nodes[id];
            if evicted.contains(id) && node.is_constant() {
                reloads[id] = Some(Reload { node: node.clone(), place: node.loaded() });
                continue;
            }
            nodes.push(id);
            reloads[id] = evicted.contains(id).then(|| stash(graph, id, &mut nodes));
        }
        let mut block = std::mem::take(&mut graph.blocks[at]);
        reload(graph, &reloads, block.inputs_mut(), &mut nodes, &mut recent);
        block.nodes = nodes;
        graph.blocks[at] = block;
    }
}

/// Appends a node that stores a value in a slot of its own.
fn stash(graph: &mut Graph, id: Id, nodes: &mut Vec<Id>) -> Reload {
    let Node { class, home, .. } = graph.nodes[id];
    let (mover, size) = class.expect("it has a value").mover(graph.width.bytes() as u8);
    let copy = |class, source| {
        let steps = vec![step(mover, &[Arg::Out(size), source])];
        Node { steps, class, role: Role::Floating, home }
    };
    let slot = graph.nodes.push(copy(Some(Class::Stack), Arg::In(id, size)));
    nodes.push(slot);
    let place = Place::new(Base::Value(slot), 0);
    Reload { node: copy(class, Arg::At(place, size)), place: Some((place, size)) }
}

/// Puts a copy in the place of each evicted input: a `recent` one, or else a node that it appends.
fn reload<'a>(
    graph: &mut Graph,
    reloads: &SecondaryMap<Id, Option<Reload>>,
    inputs: impl Iterator<Item = &'a mut Id>,
    nodes: &mut Vec<Id>,
    recent: &mut Vec<(Id, Id, usize)>,
) {
    recent.retain(|&(.., last_used)| nodes.len() <= last_used + RELOAD_LIFE);
    for input in inputs {
        let Some(Reload { node, .. }) = &reloads[*input] else { continue };
        let earlier = recent.iter().find(|(original, ..)| original == input);
        let copy = earlier.map(|&(_, copy, _)| copy).unwrap_or_else(|| {
            nodes.push(graph.nodes.push(node.clone()));
            nodes[nodes.len() - 1]
        });
        recent.push((std::mem::replace(input, copy), copy, nodes.len()));
    }
}
