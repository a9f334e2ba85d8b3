//! Reads the manual's pages into prose and fenced blocks.

use std::collections::BTreeSet;

use crate::harness::{files_in, read, root};

pub struct Page {
    /// From the top of the repository.
    pub path: String,
    /// The lines outside blocks.
    pub prose: String,
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub line: usize,
    /// The language, and then the marks.
    info: String,
    /// From the comment above it.
    pub given: String,
    pub text: String,
}

impl Page {
    pub fn all() -> Vec<Page> {
        let docs = files_in(&root().join("docs"), "md");
        let paths = files_in(root(), "md").into_iter().chain(docs);
        paths.map(|path| Page::at(path.strip_prefix(root()).unwrap().to_str().unwrap())).collect()
    }

    pub fn at(path: &str) -> Page {
        let (source, mut prose, mut blocks) = (read(path), String::new(), Vec::new());
        let mut lines = (1..).zip(source.lines());
        while let Some((line, text)) = lines.next() {
            let Some(info) = text.trim_start().strip_prefix("```") else {
                prose.extend([text, "\n"]);
                continue;
            };
            let body = lines.by_ref().take_while(|(_, text)| text.trim() != "```");
            let text = body.flat_map(|(_, text)| [text, "\n"]).collect();
            blocks.push(Block { line, info: info.to_owned(), given: take_given(&mut prose), text });
        }
        Page { path: path.to_owned(), prose, blocks }
    }

    /// Those in its blocks, and between backticks.
    pub fn words_in_code(&self) -> BTreeSet<&str> {
        let blocks = self.blocks.iter().map(|block| block.text.as_str());
        self.prose.split('`').skip(1).step_by(2).chain(blocks).flat_map(words).collect()
    }
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn take_given(prose: &mut String) -> String {
    let comment = prose.trim_end().strip_suffix("-->").and_then(|it| it.rsplit_once("<!-- given:"));
    let Some((before, given)) = comment else { return String::new() };
    let given = given.trim().to_owned();
    prose.truncate(before.len());
    given
}

impl Block {
    pub fn language(&self) -> &str {
        self.info.split(' ').next().unwrap_or_default()
    }

    pub fn mark(&self, name: &str) -> Option<&str> {
        self.info.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }
}
