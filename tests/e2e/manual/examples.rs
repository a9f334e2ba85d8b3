//! The manual and the examples agree on the examples' names and parameters.

use std::fs;

use super::page::{Page, words};
use super::{assert_none, sources_under};
use crate::harness::root;

fn parameters(source: &str) -> impl Iterator<Item = &str> {
    let declarations = source.split("@Param ").skip(1).filter_map(|rest| rest.split(';').next());
    declarations.flat_map(|it| it.rsplit(" = ").skip(1)).filter_map(|before| words(before).last())
}

/// For a command that is not run: its example exists, and has each parameter that it sets.
pub fn vet(arguments: &[String]) -> Result<(), String> {
    let Some(path) = arguments.iter().find(|it| it.starts_with("examples/")) else { return Ok(()) };
    let source = fs::read_to_string(root().join(path)).map_err(|why| format!("{path}: {why}"))?;
    let settings = arguments.windows(2).filter(|pair| pair[0] == "--set");
    let mut names = settings.filter_map(|pair| pair[1].split('=').next());
    match names.find(|name| parameters(&source).all(|it| it != *name)) {
        Some(name) => Err(format!("{path} has no parameter `{name}`")),
        None => Ok(()),
    }
}

#[test]
fn every_parameter_is_on_a_page_with_its_example() {
    let pages = Page::all();
    let pages: Vec<_> = pages.iter().map(Page::words_in_code).collect();
    let mut faults = Vec::new();
    for (path, source) in sources_under(&root().join("examples"), "jubi") {
        let example = path.trim_start_matches("examples/").trim_end_matches(".jubi");
        let is_named = |name| pages.iter().any(|it| it.contains(example) && it.contains(name));
        let missing = parameters(&source).chain([example]).filter(|&name| !is_named(name));
        faults.extend(missing.map(|name| format!("{path}: {name}")));
    }
    assert_none(faults);
}

#[test]
fn a_missing_example_or_parameter_is_found_without_a_run() {
    let commands =
        ["epidemic.jubi --set pace=1 --set side=9", "epidemic.jubi --set r0=1", "plague.jubi"];
    let passes = |rest| {
        vet(&Vec::from_iter(format!("run examples/{rest}").split(' ').map(String::from))).is_ok()
    };
    assert_eq!(commands.map(passes), [true, false, false]);
}
