//! Every link leads to a file, and to a heading in it.

use super::assert_none;
use super::page::Page;
use crate::harness::root;

/// As GitHub names them, but for the numbers that it gives to repeated headings.
fn anchors(page: &Page) -> impl Iterator<Item = String> {
    let headings = page.prose.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
    headings.map(|(_, heading)| {
        let is_kept = |c: &char| c.is_alphanumeric() || "-_ ".contains(*c);
        heading.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")
    })
}

fn links(page: &Page) -> impl Iterator<Item = &str> {
    let outside_code = page.prose.split('`').step_by(2);
    let targets = outside_code.flat_map(|text| text.split("](").skip(1));
    targets.filter_map(|rest| rest.split(')').next()).filter(|target| !target.contains("://"))
}

fn leads_somewhere(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let own = root().join(&page.path);
    let path = if file.is_empty() { own } else { own.with_file_name(file) };
    path.exists()
        && (anchor.is_empty() || anchors(&Page::at(path.to_str().unwrap())).any(|it| it == anchor))
}

#[test]
fn every_link_leads_somewhere() {
    assert_none(Page::all().iter().flat_map(|page| {
        let broken = links(page).filter(|link| !leads_somewhere(page, link));
        broken.map(|link| format!("{}: {link}", page.path))
    }));
}

#[test]
fn the_readme_lists_every_page() {
    let readme = Page::at("README.md");
    let pages = Page::all().into_iter().map(|page| page.path);
    assert_none(
        pages.filter(|path| path.starts_with("docs/") && links(&readme).all(|it| it != path)),
    );
}

#[test]
fn a_missing_file_or_heading_is_a_broken_link() {
    let page = Page::at("docs/language.md");
    let links =
        ["#in-and-out", "../README.md", "cli.md#options", "#in", "clii.md", "cli.md#tables"];
    assert_eq!(links.map(|it| leads_somewhere(&page, it)), [true, true, true, false, false, false]);
}
