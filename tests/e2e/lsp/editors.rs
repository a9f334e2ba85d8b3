//! The files under `editors/`.

use std::process::{Command, Stdio};

use jubi_splitter::query::KEYWORDS;

use crate::harness::{Outcome, Scratch, read, root, say_skipped};

#[test]
fn neovim_shows_colours_errors_hovers_definitions_and_completions() {
    if Command::new("nvim").arg("--version").output().is_err() {
        return say_skipped("there is no Neovim");
    }
    let scratch =
        Scratch::with("a rod [é].jubi", read("examples/starter.jubi").replace('\n', "\r\n"));
    let mut nvim = Command::new("nvim");
    nvim.args(["--headless", "--clean", "-n", "--cmd", "let &rtp .= ',' . $JUBIC_VIM", "-S"]);
    nvim.arg(root().join("tests/e2e/lsp/neovim.lua")).current_dir(scratch.path(""));
    nvim.env("JUBIC", env!("CARGO_BIN_EXE_jubic")).env("JUBIC_VIM", root().join("editors/vim"));
    nvim.envs(["XDG_CACHE_HOME", "XDG_STATE_HOME"].map(|name| (name, scratch.path("own"))));
    assert_eq!(Outcome::of(nvim.stdin(Stdio::null())).printed(), "passed");
}

#[test]
fn both_grammars_know_every_keyword() {
    let textmate = read("editors/vscode/syntaxes/jubi.tmLanguage.json").replace("\\b", " ");
    for grammar in [textmate, read("editors/vim/syntax/jubi.vim")] {
        let words = Vec::from_iter(grammar.split(|c: char| !c.is_alphabetic()));
        for keyword in KEYWORDS.split(' ') {
            assert!(words.contains(&keyword.trim_start_matches('#')), "{keyword}");
        }
    }
}
