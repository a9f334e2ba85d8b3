//! The manual has every command and option that `--help` has.

use super::assert_none;
use crate::harness::{jubic, read};

/// The first word of each entry under a heading of the help.
fn entries<'a>(help: &'a str, heading: &str) -> impl Iterator<Item = &'a str> {
    let lines = help.split(heading).skip(1).flat_map(str::lines).skip(1);
    let entries = lines.take_while(|line| line.starts_with(' ')).map(str::trim_start);
    entries.filter_map(|entry| entry.split([' ', ',']).next())
}

/// The options of a command, and its own commands with theirs.
fn names_under(command: &[&str]) -> Vec<String> {
    let help = jubic(&[command, &["-h"]].concat()).printed();
    let options = entries(&help, "Options:").filter(|it| it.starts_with('-'));
    let mut names: Vec<String> = options.map(String::from).collect();
    for inner in entries(&help, "Commands:").filter(|&it| it != "help") {
        names.push(if command.is_empty() {
            format!("`jubic {inner}")
        } else {
            format!("`{inner}")
        });
        names.extend(names_under(&[command, &[inner]].concat()));
    }
    names
}

#[test]
fn every_command_and_option_is_on_its_page() {
    let (pages, names) = (read("docs/cli.md") + &read("docs/nodes.md"), names_under(&[]));
    assert!(["--seed", "`submit", "--tls"].iter().all(|name| names.iter().any(|it| it == name)));
    assert_none(names.into_iter().filter(|name| !pages.contains(name)));
}
