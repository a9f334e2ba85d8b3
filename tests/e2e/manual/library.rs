//! The manual names every public class, method and field of `jubi` and `baf`.
//!
//! A member counts if a page has both it and its class in code.

use super::page::{Page, words};
use super::{assert_none, sources_under};
use crate::harness::root;

/// What Java or JADE explains.
const INHERITED: &str =
    "toString equals hashCode compareTo iterator hasNext next forEach setup takeDown action done";

/// The names that a line declares. A method has one, and a declaration of fields may have several.
fn declared(line: &str) -> Vec<&str> {
    let head = line.split(['(', '{', ';']).next().unwrap_or_default();
    let mut after_keyword =
        words(head).skip_while(|word| !["class", "interface", "enum", "record"].contains(word));
    if let Some(class) = after_keyword.nth(1) {
        return vec![class];
    }
    let is_method = line[head.len()..].starts_with('(') && !head.contains('=');
    let declarators = if is_method { vec![head] } else { head.split(", ").collect() };
    declarators.into_iter().filter_map(|it| words(it.split('=').next()?).last()).collect()
}

/// The class of a file and its members, those of its public member classes included, if it is public.
fn public_names(source: &str) -> Vec<&str> {
    let mut names = Vec::new();
    // Whether the last line at each depth was public, and so shows what it encloses.
    let mut is_open: Vec<bool> = Vec::new();
    let mut is_in_interface = false;
    for line in source.lines() {
        let text = line.trim_start();
        if !text.starts_with(char::is_alphabetic) {
            continue;
        }
        let depth = (line.len() - text.len()) / 4;
        is_open.resize(depth, false);
        let is_marked = text.starts_with("public ") || text.starts_with("protected ");
        let is_public = is_marked || depth == 1 && is_in_interface;
        if is_public && is_open.iter().all(|&open| open) {
            names.extend(declared(text));
        }
        is_in_interface = if depth == 0 { text.contains("interface ") } else { is_in_interface };
        is_open.push(is_public && !text.contains('('));
    }
    names
}

#[test]
fn every_public_name_is_on_a_page_with_its_class() {
    let pages = Page::all();
    let pages: Vec<_> = pages.iter().map(Page::words_in_code).collect();
    let library = root().join("baf-runtime/library");
    let files = ["jubi", "baf"].map(|package| sources_under(&library.join(package), "jubi"));
    assert_none(files.iter().flatten().filter_map(|(path, source)| {
        let mut names = public_names(source);
        let class = *names.first()?;
        let is_named = |name| pages.iter().any(|it| it.contains(class) && it.contains(name));
        names.retain(|&name| !is_named(name) && words(INHERITED).all(|it| it != name));
        names.dedup();
        (!names.is_empty()).then(|| format!("{path}: {}", names.join(" ")))
    }));
}

#[test]
fn only_what_a_program_can_use_is_public() {
    let source = "public final class Box<T> {
    public final int width = 1, height;
    public static <A, B> Map<A, B> of(A a, B b) {
        return new Object() {
            public int hidden() {}
    int inner() {}
    public static class Lid {
        protected void open() {}
    private static class Hinge {
        public void creak() {}";
    assert_eq!(public_names(source), ["Box", "width", "height", "of", "Lid", "open"]);
}
