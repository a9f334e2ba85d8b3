//! What an editor asks: what a name means, and which names could stand at a cursor.
//!
//! The checker answers as it does its usual work. It runs over the one method that holds the
//! cursor, with a [`Probe`] that notes what it makes of the name there. The text may be unfinished.

mod comments;
mod describe;
mod offers;
mod outline;
mod probe;
#[cfg(test)]
mod tests;

use jubi_ir::{Sources, Span};

use super::validate::{IGNORED_ANNOTATIONS, USER_ANNOTATIONS};
use super::{Checker, Library};
use crate::syntax::ast::CompilationUnit;
use crate::syntax::{Draft, TokenKind};
pub use outline::Outline;
pub(super) use probe::{Probe, Referent};

/// The reserved words, and those that are keywords only in some places.
pub const KEYWORDS: &str = "#jubi abstract assert boolean break byte case catch char class \
    continue default do double else enum extends false final finally float for if implements \
    import in instanceof int interface long native new null out package parallelfor private \
    protected public record return short static strictfp super switch synchronized this throw \
    throws transient true try var void volatile while yield";

/// Something that has a name.
#[derive(Clone, Debug, PartialEq)]
pub struct Symbol {
    pub name: String,
    pub kind: Kind,
    /// As it would be declared: `static int max(int a, int b)`.
    pub signature: String,
    /// The class or package that it is in.
    pub owner: Option<String>,
    /// The comment on its declaration, without the comment's marks.
    pub comment: Option<String>,
    /// Its name in its declaration.
    pub declared: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Variable,
    Field,
    Constant,
    Method,
    Constructor,
    TypeParameter,
    Class,
    Interface,
    Enum,
    Package,
    Keyword,
}

/// A place in a program. The library's files are added to `sources` as they are needed.
pub struct Cursor<'a> {
    pub sources: &'a mut Sources,
    pub library: &'a [(&'a str, &'a str)],
    /// The program's files, of which `file` is one.
    pub files: &'a [usize],
    pub file: usize,
    /// In bytes, between two characters.
    pub offset: u32,
}

impl Symbol {
    fn plain(name: &str, kind: Kind, signature: String) -> Symbol {
        Symbol {
            name: name.to_owned(),
            kind,
            signature,
            owner: None,
            comment: None,
            declared: None,
        }
    }
}

impl Cursor<'_> {
    /// The name here, and what it means.
    pub fn symbol(&mut self) -> Option<(Span, Symbol)> {
        let text = self.text(self.file);
        let draft = Draft::new(self.file as u32, &text);
        let word = draft.word_at(self.offset)?;
        if !matches!(word.kind, TokenKind::Name | TokenKind::This | TokenKind::Super) {
            return None;
        }
        let mut ask = |unit| self.probe(unit, word.span, |checker| checker.described());
        let ends = [draft.last_on_line(word.span), word.span];
        let symbol =
            ask(draft.parse()).or_else(|| ends.iter().find_map(|&it| ask(draft.parse_to(it))));
        Some((word.span, symbol?))
    }

    /// What could be written here, whatever part of a word already is. The nearest come first.
    pub fn completions(&mut self) -> Vec<Symbol> {
        let text = self.text(self.file);
        let mut draft = Draft::new(self.file as u32, &text);
        let start = draft.word_at(self.offset).map_or(self.offset, |word| word.span.start);
        if !draft.is_code(start) {
            return Vec::new();
        }
        let before = draft.before(start).map(|token| token.kind);
        // A part of `#jubi` is no token.
        let is_mark = text[..start as usize].trim_end_matches(char::is_alphabetic).ends_with('#');
        match before {
            _ if is_mark => return keywords(["#jubi"]),
            Some(TokenKind::At) => {
                return keywords(USER_ANNOTATIONS.into_iter().chain(IGNORED_ANNOTATIONS));
            }
            Some(TokenKind::Jubi) => return keywords(["parallelfor"]),
            _ => {}
        }
        let blank = draft.blank(self.offset);
        let mut names = self.offers(&draft, blank);
        // After a type comes a new name.
        if !matches!(before, Some(TokenKind::Dot | TokenKind::ColonColon | TokenKind::Primitive(_)))
        {
            names.extend(keywords(KEYWORDS.split(' ')));
        }
        names
    }

    /// The `#jubi` that this is on, or that stands just before.
    pub fn kernel(&self) -> Option<Span> {
        let text = self.text(self.file);
        let draft = Draft::new(self.file as u32, &text);
        let word = draft.word_at(self.offset)?;
        let mark = match word.kind {
            TokenKind::Parallelfor => draft.before(word.span.start)?,
            _ => word,
        };
        (mark.kind == TokenKind::Jubi).then(|| mark.span.to(word.span))
    }

    fn offers(&mut self, draft: &Draft, blank: Span) -> Vec<Symbol> {
        let readings: [&dyn Fn() -> CompilationUnit; 2] = match draft.ends_line(blank) {
            // The next line is likelier to be another statement than the rest of this one.
            true => [&|| draft.parse_to(blank), &|| draft.parse()],
            false => [&|| draft.parse(), &|| draft.parse_to(blank)],
        };
        let offers = readings.iter().find_map(|read| self.probe(read(), blank, |it| it.offered()));
        offers.unwrap_or_default()
    }

    fn probe<T>(
        &mut self,
        unit: CompilationUnit,
        at: Span,
        answer: impl FnOnce(&mut Checker) -> Option<T>,
    ) -> Option<T> {
        let others = self.files.iter().filter(|&&file| file != self.file);
        let others = others.map(|&file| Draft::new(file as u32, &self.text(file)).parse());
        let mut units: Vec<_> = std::iter::once(unit).chain(others).collect();
        crate::columns::derive(self.sources, &mut units);
        let library = Library::new(self.library);
        let mut checker = Checker::start(&library, self.sources).ok()?;
        checker.run_probe(&units, at);
        answer(&mut checker)
    }

    fn text(&self, file: usize) -> String {
        self.sources.get(file).expect("the file is loaded").source().clone()
    }
}

fn keywords<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<Symbol> {
    words.into_iter().map(|word| Symbol::plain(word, Kind::Keyword, String::new())).collect()
}
