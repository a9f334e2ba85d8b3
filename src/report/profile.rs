//! As much of a profile as a report has room for.

use std::cmp::Reverse;

use baf_runtime::recording::clip;
use serde_json::{Value, json};

use super::LONGEST_TEXT;

const MOST_KERNELS: usize = 40;
const ALL_LINES: usize = 600;

/// The costliest kernels, and their costliest lines.
pub fn abridged(profile: &Value) -> Value {
    let mut profile = profile.clone();
    let mut is_abridged = keep_costliest(&mut profile["kernels"], MOST_KERNELS);
    let most_lines = ALL_LINES / items(&mut profile["kernels"]).len().max(1);
    for kernel in items(&mut profile["kernels"]) {
        kernel["arrays"].take();
        shorten(&mut kernel["name"]);
        is_abridged |= keep_costliest(&mut kernel["lines"], most_lines);
        for line in items(&mut kernel["lines"]) {
            shorten(&mut line["file"]);
            shorten(&mut line["text"]);
        }
    }
    profile["is_abridged"] = json!(is_abridged);
    profile
}

fn items(list: &mut Value) -> &mut Vec<Value> {
    list.as_array_mut().expect("a profile lists its kernels and their lines")
}

/// Returns whether any have gone.
fn keep_costliest(list: &mut Value, most: usize) -> bool {
    let cycles = |item: &Value, key: &str| item[key].as_u64().unwrap_or(0);
    let items = items(list);
    items.sort_by_key(|item| Reverse(cycles(item, "cycles") + cycles(item, "link_cycles")));
    let has_more = items.len() > most;
    items.truncate(most);
    has_more
}

fn shorten(text: &mut Value) {
    *text = json!(clip(text.as_str().unwrap_or_default(), LONGEST_TEXT));
}
