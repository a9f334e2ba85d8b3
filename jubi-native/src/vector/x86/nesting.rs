//! How a finished function's blocks lie within each other: dominance and loops.

use super::graph::Graph;

pub struct Nesting {
    blocks: Vec<Position>,
}

#[derive(Clone, Default)]
struct Position {
    /// In a walk of the dominator tree, the blocks that it dominates are this many from here on.
    rank: usize,
    dominated: usize,
    /// The head of the innermost loop that it is in.
    head: Option<usize>,
    depth: u32,
    /// For a loop's head, the loop's last block.
    last: Option<usize>,
}

impl Nesting {
    pub fn of(graph: &Graph) -> Nesting {
        let mut blocks = vec![Position::default(); graph.blocks.len()];
        for (at, block) in graph.blocks.iter().enumerate().rev() {
            blocks[at].dominated += 1;
            if at > 0 {
                blocks[block.dominator].dominated += blocks[at].dominated;
            }
            // An inner loop may go on after the outer one's last way round.
            let latch = block.predecessors.iter().copied().max().filter(|&latch| latch >= at);
            blocks[at].last = latch.map(|latch| {
                blocks[at..=latch].iter().filter_map(|inner| inner.last).fold(latch, usize::max)
            });
        }
        let (mut next_ranks, mut open) = (vec![1; blocks.len()], Vec::new());
        for (at, block) in graph.blocks.iter().enumerate().skip(1) {
            blocks[at].rank = next_ranks[block.dominator];
            next_ranks[block.dominator] += blocks[at].dominated;
            next_ranks[at] = blocks[at].rank + 1;
            open.retain(|&head: &usize| blocks[head].last >= Some(at));
            open.extend(blocks[at].last.map(|_| at));
            (blocks[at].head, blocks[at].depth) = (open.last().copied(), open.len() as u32);
        }
        Nesting { blocks }
    }

    pub fn dominates(&self, a: usize, b: usize) -> bool {
        let Position { rank, dominated, .. } = self.blocks[a];
        (rank..rank + dominated).contains(&self.blocks[b].rank)
    }

    /// The head of the innermost loop that a block is in.
    pub fn head(&self, block: usize) -> Option<usize> {
        self.blocks[block].head
    }

    /// How many loops a block is in.
    pub fn depth(&self, block: usize) -> u32 {
        self.blocks[block].depth
    }

    /// The last block of the loop with this head.
    pub fn last(&self, head: usize) -> Option<usize> {
        self.blocks[head].last
    }
}
