//! Every error code has an entry, with an example that fails with it and one that does not.

use std::collections::BTreeSet;

use super::page::{Block, Page};
use super::{assert_none, desk, sources_under};
use crate::harness::{read, root};

const PAGE: &str = "docs/errors.md";

/// A line of a table, from its code on.
fn cells(line: &str) -> Option<Vec<&str>> {
    let cells: Vec<&str> = line.strip_prefix("| ")?.strip_suffix(" |")?.split(" | ").collect();
    is_code(cells[0]).then_some(cells)
}

fn is_code(word: &str) -> bool {
    word.len() == 5 && word.strip_prefix(['J', 'A']).is_some_and(|it| it.parse::<u16>().is_ok())
}

#[test]
fn the_page_has_the_codes_that_the_sources_have() {
    let (page, mut used) = (read(PAGE), BTreeSet::new());
    for (path, source) in sources_under(root(), "rs") {
        if !path.contains("tests") {
            used.extend(source.split('"').filter(|word| is_code(word)).map(str::to_owned));
        }
    }
    let listed = page.lines().filter_map(cells).map(|cells| cells[0].to_owned()).collect();
    assert_none(used.symmetric_difference(&listed).cloned());
}

#[test]
fn each_example_fails_with_its_code_until_it_is_repaired() {
    let (page, folder) = (Page::at(PAGE), desk());
    let reports = |frame: &Block, cell: &str| {
        let (file, command) = frame.mark("frame").and_then(|it| it.split_once(':')).unwrap();
        let example = cell.trim_matches('`').replace("`<br>`", "\n").replace("\\|", "|");
        folder.write(file, frame.text.replace('…', &example));
        let outcome = folder.jubic(&command.split(',').chain([file]).collect::<Vec<_>>());
        (outcome.status == Some(0), outcome.stderr)
    };
    let mut faults = Vec::new();
    for (number, line) in (1..).zip(read(PAGE).lines()) {
        let Some(&[code, _, failing, repaired]) = cells(line).as_deref() else { continue };
        let frame = page.blocks.iter().rfind(|block| block.line < number).expect("one is above");
        let (_, report) = reports(frame, failing);
        if !report.contains(&format!("[{code}]")) {
            faults.push(format!("{code} is not what {failing} gets:\n{report}"));
        }
        let (succeeds, report) = reports(frame, repaired);
        if !succeeds || report.contains("warning") {
            faults.push(format!("{code} is not repaired by {repaired}:\n{report}"));
        }
    }
    assert_none(faults);
}
