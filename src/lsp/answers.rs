//! Hover, go to definition and completion.

use std::ops::Range;
use std::sync::Arc;

use baf_runtime::LIBRARY;
use jubi_splitter::query::{self, Cursor, Symbol};
use lsp_types::{
    CompletionItem, CompletionItemKind, Documentation, Hover, HoverContents, Location,
    MarkupContent, MarkupKind,
};
use ubi_asm::{Chip, Cost, Op};

use super::cycles::{Estimator, Subject};
use super::document::Document;
use super::program::Program;
use crate::files::Kind;

/// A cursor in one of a program's files.
pub struct Question {
    pub program: Program,
    pub document: Arc<Document>,
    pub offset: usize,
}

impl Question {
    pub fn hover(&self, estimator: &mut Estimator) -> Option<Hover> {
        let word = self.document.word_at(self.offset);
        let spelling = &self.document.text[word.clone()];
        let (bytes, text) = match self.document.kind {
            Kind::Jubi => self.hover_in_program(estimator)?,
            Kind::Ubi if spelling == "NPE" => {
                (word, estimator.describe(&self.program, Subject::File))
            }
            Kind::Assembly => (word, instruction(spelling, estimator.chip())?),
            Kind::Ubi | Kind::Binary => return None,
        };
        let range = Some(self.document.range(bytes));
        Some(Hover { contents: HoverContents::Markup(markdown(text)), range })
    }

    fn hover_in_program(&self, estimator: &mut Estimator) -> Option<(Range<usize>, String)> {
        self.ask(|cursor| {
            if let Some(mark) = cursor.kernel() {
                return Some((
                    mark.range(),
                    estimator.describe(&self.program, Subject::Site(mark)),
                ));
            }
            let (name, Symbol { signature, owner, comment, .. }) = cursor.symbol()?;
            let owner = owner.map(|owner| format!("In `{owner}`"));
            let parts = [Some(format!("```java\n{signature}\n```")), comment, owner];
            Some((name.range(), Vec::from_iter(parts.into_iter().flatten()).join("\n\n")))
        })
    }

    pub fn definition(&self) -> Option<Location> {
        self.ask(|cursor| {
            let name = cursor.symbol()?.1.declared?;
            self.program.locate(cursor.sources, name.file as usize, name.range())
        })
    }

    pub fn completion(&self) -> Vec<CompletionItem> {
        let symbols = self.ask(|cursor| Some(cursor.completions())).unwrap_or_default();
        let has_hash =
            self.document.text[..self.document.word_at(self.offset).start].ends_with('#');
        let item = |(rank, symbol): (usize, Symbol)| {
            // Editors take a word to start after the `#` of `#jubi`.
            let word = symbol.name.strip_prefix('#').map(str::to_owned);
            CompletionItem {
                insert_text: word.clone().filter(|_| has_hash),
                filter_text: word,
                sort_text: Some(format!("{rank:05}")),
                kind: Some(completion_kind(symbol.kind)),
                detail: Some(symbol.signature).filter(|signature| !signature.is_empty()),
                documentation: symbol.comment.map(markdown).map(Documentation::MarkupContent),
                label: symbol.name,
                ..CompletionItem::default()
            }
        };
        symbols.into_iter().enumerate().map(item).collect()
    }

    fn ask<T>(&self, query: impl FnOnce(&mut Cursor) -> Option<T>) -> Option<T> {
        let file =
            self.program.number(&self.document).filter(|_| self.document.kind == Kind::Jubi)?;
        let (sources, files) = (&mut self.program.load().sources, &self.program.numbers());
        query(&mut Cursor { sources, library: LIBRARY, files, file, offset: self.offset as u32 })
    }
}

fn instruction(name: &str, chip: &Chip) -> Option<String> {
    let info = Op::from_name(&name.to_lowercase())?.info();
    let more = match info.cost {
        Cost::Each(what) => format!(", and one for each {what}"),
        Cost::Row => format!(", with {} PEs in use", chip.pes),
        Cost::Fixed(_) | Cost::Cell | Cost::Tree => String::new(),
    };
    let (syntax, cycles) = (info.syntax(), info.cost.cycles(chip, chip.pes));
    Some(format!("```\n{syntax}\n```\n\n{}\n\nCycles: {cycles}{more}", info.meaning.trim()))
}

fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

fn completion_kind(kind: query::Kind) -> CompletionItemKind {
    match kind {
        query::Kind::Variable => CompletionItemKind::VARIABLE,
        query::Kind::Field => CompletionItemKind::FIELD,
        query::Kind::Constant => CompletionItemKind::CONSTANT,
        query::Kind::Method => CompletionItemKind::METHOD,
        query::Kind::Constructor => CompletionItemKind::CONSTRUCTOR,
        query::Kind::TypeParameter => CompletionItemKind::TYPE_PARAMETER,
        query::Kind::Class => CompletionItemKind::CLASS,
        query::Kind::Interface => CompletionItemKind::INTERFACE,
        query::Kind::Enum => CompletionItemKind::ENUM,
        query::Kind::Package => CompletionItemKind::MODULE,
        query::Kind::Keyword => CompletionItemKind::KEYWORD,
    }
}
