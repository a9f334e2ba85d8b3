//! Holds the manual to the product. The README in this folder has the marks that pages use.

mod blocks;
mod commands;
mod errors;
mod examples;
mod library;
mod links;
mod page;
mod transcript;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::harness::{Scratch, root};

/// A working folder in which the manual's paths lead somewhere.
fn desk() -> Scratch {
    let folder = Scratch::new();
    for name in ["examples", "tests", "bench"] {
        symlink(root().join(name), folder.path(name)).expect("the folder is writable");
    }
    folder
}

/// The paths from the top of the repository, and the texts, at any depth.
fn sources_under(folder: &Path, extension: &str) -> Vec<(String, String)> {
    let mut sources = Vec::new();
    for path in fs::read_dir(folder).expect("the folder exists").map(|it| it.unwrap().path()) {
        let name = path.strip_prefix(root()).unwrap().display().to_string();
        if path.is_dir() && name != "target" && !name.starts_with('.') {
            sources.extend(sources_under(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            sources.push((name, fs::read_to_string(path).expect("a source is text")));
        }
    }
    sources
}

/// Fails with all the faults at once, since a page is mended in one go.
#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults: Vec<String> = faults.into_iter().collect();
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}
