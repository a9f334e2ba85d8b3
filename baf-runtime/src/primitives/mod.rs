//! The operations of `jubi.Parallel` that no kernel can express, and how the host's cores do them.

mod compact;
mod sort;

pub(crate) use compact::compact;
use jubi_native::host::{Access, Object};
pub(crate) use sort::Items;

use crate::accelerator::LaunchError;
use crate::array::Array;
use crate::pool::Pool;

/// A primitive and its arrays, which hold `int`s unless it says otherwise.
///
/// It works on the first `count[0]` items, clamped to the length of its first array. The last two
/// arrays are its outputs, which are long enough and are no other argument. What it does not write
/// of them keeps its value.
#[derive(Clone, Copy, Debug)]
pub enum Primitive<A> {
    /// `sums[i]` is the wrapping sum of the values before `i`, and `total[0]` that of all.
    Scan { values: A, count: A, sums: A, total: A },
    /// Lists the indices of the true booleans, in ascending order.
    Compact { keep: A, count: A, kept: A, kept_count: A },
    /// Lists the indices whose keys are from 0 to `starts.length - 2`, by key, then by tie and then
    /// by index. `starts[k]` is how many of them have a key below `k`.
    Sort { keys: A, ties: Option<A>, count: A, starts: A, order: A },
}

/// An accelerator's own way to do primitives.
pub trait Primitives {
    /// Starts one, under the same rules as a launch that touches its arrays.
    fn apply(&mut self, primitive: &Primitive<Array>) -> Result<(), LaunchError>;
}

impl<A> Primitive<A> {
    /// Replaces each array, given what is done to it.
    #[inline(always)]
    pub fn try_map<B, E>(
        &self,
        mut map: impl FnMut(&A, Access) -> Result<B, E>,
    ) -> Result<Primitive<B>, E> {
        use Access::{Read, Write};
        Ok(match self {
            Primitive::Scan { values, count, sums, total } => Primitive::Scan {
                values: map(values, Read)?,
                count: map(count, Read)?,
                sums: map(sums, Write)?,
                total: map(total, Write)?,
            },
            Primitive::Compact { keep, count, kept, kept_count } => Primitive::Compact {
                keep: map(keep, Read)?,
                count: map(count, Read)?,
                kept: map(kept, Write)?,
                kept_count: map(kept_count, Write)?,
            },
            Primitive::Sort { keys, ties, count, starts, order } => Primitive::Sort {
                keys: map(keys, Read)?,
                ties: ties.as_ref().map(|ties| map(ties, Read)).transpose()?,
                count: map(count, Read)?,
                starts: map(starts, Write)?,
                order: map(order, Write)?,
            },
        })
    }
}

impl Primitive<Object> {
    /// Whether its arrays are as long, and as far apart, as every accelerator takes them to be.
    pub(crate) fn is_well_formed(&self) -> bool {
        let (inputs @ [first, second, count], outputs @ [long, short]) = match *self {
            Primitive::Scan { values, count, sums, total } => {
                ([values, values, count], [sums, total])
            }
            Primitive::Compact { keep, count, kept, kept_count } => {
                ([keep, keep, count], [kept, kept_count])
            }
            Primitive::Sort { keys, ties, count, starts, order } => {
                ([keys, ties.unwrap_or(keys), count], [order, starts])
            }
        };
        second.length().min(long.length()) >= first.length()
            && count.length().min(short.length()) > 0
            && long != short
            && !outputs.iter().any(|output| inputs.contains(output))
    }
}

impl Primitive<Array> {
    pub(crate) fn run_on_cores(&self, pool: &mut Pool, threads: usize) {
        // SAFETY: the natives declare these types, and no launch runs. `is_well_formed` has found
        // that each output is an array of its own.
        unsafe {
            match self {
                Primitive::Scan { values, count, sums, total } => {
                    total.as_mut_slice()[0] = scan(items(values, count), sums.as_mut_slice());
                }
                Primitive::Compact { keep, count, kept, kept_count } => {
                    let listed = compact(items(keep, count), kept.as_mut_slice());
                    kept_count.as_mut_slice()[0] = listed as i32;
                }
                Primitive::Sort { keys, ties, count, starts, order } => {
                    let ties = ties.as_ref().map(|ties| ties.as_slice());
                    let items = Items { keys: items(keys, count), ties };
                    items.sort(starts.as_mut_slice(), order.as_mut_slice(), pool, threads);
                }
            }
        }
    }
}

/// # Safety
/// As for [`Array::as_slice`], with `int`s in `count`.
unsafe fn items<'a, T>(array: &'a Array, count: &Array) -> &'a [T] {
    // SAFETY: as the caller promises.
    let (all, count) = unsafe { (array.as_slice(), count.as_slice::<i32>()[0]) };
    &all[..all.len().min(count.max(0) as usize)]
}

pub(crate) fn scan(values: &[i32], sums: &mut [i32]) -> i32 {
    values.iter().zip(sums).fold(0, |before, (&value, sum)| {
        *sum = before;
        before.wrapping_add(value)
    })
}
