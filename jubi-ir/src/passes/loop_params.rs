//! Removes the parameters of a loop that no round changes.

use rustc_hash::FxHashMap;

use super::retain_marked;
use crate::{Label, Nest, Op, Operand, Value};

/// Returns whether there were any.
pub(crate) fn drop_unchanging_params<O: Op>(label: Label, nest: &mut Nest<O>) -> bool {
    let Nest::Loop { params, initial, .. } = nest else { return false };
    let starts: Vec<(Value, Operand)> =
        params.iter().copied().zip(initial.iter().copied()).collect();
    let mut continues = nest.continues_to(label);
    let changes = |(position, &(param, start)): (usize, &(Value, Operand))| {
        continues.iter().any(|next| next[position] != param.into() && next[position] != start)
    };
    let kept: Vec<bool> = starts.iter().enumerate().map(changes).collect();
    let unchanging: FxHashMap<Value, Operand> =
        starts.into_iter().zip(&kept).filter(|(_, kept)| !**kept).map(|(start, _)| start).collect();
    if unchanging.is_empty() {
        return false;
    }
    continues.iter_mut().for_each(|next| retain_marked(next, &kept));
    let Nest::Loop { params, initial, body } = nest else { unreachable!("it is still a loop") };
    retain_marked(params, &kept);
    retain_marked(initial, &kept);
    body.substitute(&unchanging);
    true
}
