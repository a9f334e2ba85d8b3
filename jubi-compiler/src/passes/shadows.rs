//! Threads one shadow register through a chain of exchanges, since `swap` needs one.
//!
//! ```text
//! mova r1; cmps r2; freezec; mov r1,r2; movr r2; unfreeze    becomes
//! restore r0,h0; cmps r2; freezec; swap r2,h0; unfreeze
//! ```
//!
//! An exchange may take its two words in either order. So the shadow can hold whichever result a
//! later exchange wants.

use cranelift_entity::SecondaryMap;

use crate::code::{Code, Inst, Line, Reg, Word};

/// A chain takes a cycle to enter the shadow and one to leave it, and saves one in each link.
const SHORTEST_CHAIN: usize = 3;

struct Exchange {
    /// Where the moves of its two words start.
    moves: usize,
    results: [Reg; 2],
    /// Which of its words comes from the chain.
    enters: usize,
    /// Which of its results the chain goes on with.
    leaves: Option<usize>,
    /// The first exchange of its chain.
    head: usize,
}

/// Returns the registers that are best in a shadow.
pub fn thread_shadows(code: &mut Code) -> SecondaryMap<Reg, bool> {
    let exchanges = link(code);
    let mut lengths = vec![0; exchanges.len()];
    exchanges.iter().for_each(|exchange| lengths[exchange.head] += 1);
    let mut shadowed = SecondaryMap::new();
    for exchange in exchanges.iter().filter(|it| lengths[it.head] >= SHORTEST_CHAIN) {
        let leaves = exchange.leaves.unwrap_or(exchange.enters);
        shadowed[exchange.results[leaves]] = true;
        if leaves != exchange.enters {
            let [a, b] = exchange.results;
            for line in &mut code.lines[exchange.moves..][..2] {
                if let Inst::Move { to, .. } = &mut line.inst {
                    *to = if *to == a { b } else { a };
                }
            }
        }
    }
    shadowed
}

/// Joins each exchange to an earlier one whose chain it can go on with.
fn link(code: &Code) -> Vec<Exchange> {
    let mut exchanges: Vec<Exchange> = Vec::new();
    let mut makers: SecondaryMap<Reg, Option<(usize, usize)>> = SecondaryMap::new();
    for (moves, lines) in code.lines.windows(3).enumerate() {
        let Some((words, results)) = as_exchange(lines) else { continue };
        let made = (0..2).filter_map(|side| Some((makers[words[side].reg()?]?, side)));
        let free = made.filter(|&((maker, _), _)| exchanges[maker].leaves.is_none()).max();
        let (head, enters) = free.map_or((exchanges.len(), 0), |((maker, result), side)| {
            exchanges[maker].leaves = Some(result);
            (exchanges[maker].head, side)
        });
        (0..2).for_each(|side| makers[results[side]] = Some((exchanges.len(), side)));
        exchanges.push(Exchange { moves, results, enters, leaves: None, head });
    }
    exchanges
}

fn as_exchange(lines: &[Line]) -> Option<([Word; 2], [Reg; 2])> {
    match [0, 1, 2].map(|at| &lines[at].inst) {
        [
            &Inst::Move { from: a, .. },
            &Inst::Move { from: b, .. },
            &Inst::Order { low, high, .. },
        ] => Some(([a, b], [low, high])),
        _ => None,
    }
}
