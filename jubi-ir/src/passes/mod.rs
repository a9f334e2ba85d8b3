//! Transformations that keep a body's meaning, one to a file.

mod fold;
mod loop_params;

pub(crate) use fold::fold;
pub(crate) use loop_params::drop_unchanging_params;

/// Keeps the items whose place in `kept` is true.
pub(crate) fn retain_marked<T>(items: &mut Vec<T>, kept: &[bool]) {
    let mut marks = kept.iter();
    items.retain(|_| marks.next() == Some(&true));
}
