//! Parses text that is being typed, for an editor. It reports nothing and keeps all that it can.
//!
//! The tokens that it makes up are empty, so every span is still one of the text's.

use jubi_ir::Span;

use super::ast::CompilationUnit;
use super::recovery::Recovery;
use super::token::{self, Kind, Token};
use super::words::{self, Dialect};
use super::{MAX_REPAIRS, MAX_SOURCE_BYTES, brackets, files, nesting};

/// What may end a statement that was broken off, the best first.
const ENDINGS: [(&str, Kind); 10] = [
    (")", Kind::CloseParen),
    ("]", Kind::CloseBracket),
    ("}", Kind::CloseBrace),
    (";", Kind::Semicolon),
    (":", Kind::Colon),
    ("{", Kind::OpenBrace),
    ("name", Kind::Name),
    ("(", Kind::OpenParen),
    ("while", Kind::While),
    ("finally", Kind::Finally),
];

pub struct Draft<'a> {
    file: u32,
    text: &'a str,
    tokens: Vec<Token>,
}

impl<'a> Draft<'a> {
    pub fn new(file: u32, text: &'a str) -> Self {
        let text = if text.len() > MAX_SOURCE_BYTES { "" } else { text };
        let mut draft = Draft { file, text, tokens: token::lex(file, text).0 };
        draft.match_braces();
        draft
    }

    /// Each token's kind and spelling.
    pub fn words(&self) -> impl Iterator<Item = (Kind, &'a str)> {
        self.tokens.iter().map(|token| (token.kind, &self.text[token.span.range()]))
    }

    /// The name or keyword that a cursor touches.
    pub fn word_at(&self, offset: u32) -> Option<Token> {
        let near = &self.tokens[self.tokens.partition_point(|token| token.span.end < offset)..];
        let is_word = |token: &Token| {
            self.text[token.span.range()]
                .starts_with(|c: char| c.is_alphabetic() || "_$#".contains(c))
        };
        near.iter().copied().take_while(|token| token.span.start <= offset).find(is_word)
    }

    /// The last of the text's tokens that ends by `offset`.
    pub fn before(&self, offset: u32) -> Option<Token> {
        let tokens = self.tokens[..self.count_by(offset)].iter();
        tokens.copied().rfind(|token| !token.span.range().is_empty())
    }

    pub fn last_on_line(&self, word: Span) -> Span {
        self.before(self.tokens[self.next_line(word) - 1].span.end).map_or(word, |last| last.span)
    }

    /// Whether a cursor is outside comments, strings and numbers.
    pub fn is_code(&self, offset: u32) -> bool {
        let last = self.before(offset);
        if last.is_some_and(|last| last.kind == Kind::Literal && last.span.end == offset) {
            return false;
        }
        // A name that is put at the cursor is read as one only in code.
        let since = &self.text[last.map_or(0, |last| last.span.end) as usize..offset as usize];
        let trial = format!("{since}x");
        let tokens = token::lex(self.file, &trial).0;
        tokens.last().is_some_and(|it| it.kind == Kind::Name && it.span.range().end == trial.len())
    }

    /// Puts an empty name at a cursor, in place of the word that is there, and returns its span.
    pub fn blank(&mut self, offset: u32) -> Span {
        let word = self.word_at(offset).map(|word| word.span);
        // A brace that was made up may belong after the cursor.
        self.tokens.retain(|token| Some(token.span) != word && !token.span.range().is_empty());
        let start = word.map_or(offset, |word| word.start);
        let span = Span { file: self.file, start, end: start };
        let index = self.tokens.partition_point(|token| token.span.start < start);
        self.tokens.insert(index, Token { kind: Kind::Name, span });
        self.match_braces();
        span
    }

    pub fn ends_line(&self, word: Span) -> bool {
        self.next_line(word) == self.count_by(word.end)
    }

    /// The file without its faulty statements.
    pub fn parse(&self) -> CompilationUnit {
        self.unit(words::classify(&self.tokens, self.text, Dialect::Jubi))
    }

    /// The file as if the statement that holds `word` ended there, and its line too.
    pub fn parse_to(&self, word: Span) -> CompilationUnit {
        let kept = self.tokens.iter().position(|token| token.span == word);
        let [head, tail] =
            [&self.tokens[..kept.map_or(0, |at| at + 1)], &self.tokens[self.next_line(word)..]]
                .map(|part| words::classify(part, self.text, Dialect::Jubi));
        let closers = unmatched_closers(&tail);
        let mut tokens = self.finished(head, closers.len(), Span { start: word.end, ..word });
        // The rest of the line may have opened blocks, which go with it.
        let surplus = closers.len().saturating_sub(open_braces(&tokens));
        tokens.extend(&tail[closers[..surplus].last().map_or(0, |last| last + 1)..]);
        self.unit(tokens)
    }

    /// Adds what the grammar asks for, until a statement ends with at most `depth` braces open.
    fn finished(&self, mut tokens: Vec<Token>, depth: usize, gap: Span) -> Vec<Token> {
        for _ in 0..MAX_REPAIRS {
            let classified = brackets::classify(&tokens);
            if nesting::too_deep(&classified).is_some() {
                break;
            }
            let Err(refusal) = super::attempt(self.text, classified) else {
                break;
            };
            match ENDINGS.iter().find(|(word, _)| refusal.accepts(word)) {
                _ if refusal.found.is_some() => {
                    let mut recovery = Recovery::new(self.text, tokens);
                    recovery.repair(&refusal);
                    tokens = recovery.tokens().to_vec();
                }
                Some((_, Kind::CloseBrace)) if open_braces(&tokens) <= depth => break,
                Some(&(_, kind)) => tokens.push(Token { kind, span: gap }),
                None => break,
            }
        }
        tokens
    }

    fn unit(&self, tokens: Vec<Token>) -> CompilationUnit {
        let (items, mut errors) = super::parse_tokens(self.text, tokens);
        files::compilation_unit(items, super::whole(self.file, self.text), &mut errors)
    }

    fn match_braces(&mut self) {
        for _ in 0..MAX_REPAIRS {
            let Some(error) = nesting::unmatched_brace(&self.tokens, self.text) else { break };
            self.match_brace(error.span);
        }
    }

    /// Drops a `}`, or closes a `{` where the indentation comes back to its line's.
    fn match_brace(&mut self, brace: Span) {
        let Some(at) = self.tokens.iter().position(|token| token.span == brace) else { return };
        if self.tokens[at].kind == Kind::CloseBrace {
            self.tokens.remove(at);
            return;
        }
        let indent = |token: &Token| {
            let line = self.text[..token.span.start as usize].rsplit('\n').next().unwrap_or("");
            line.len() - line.trim_start().len()
        };
        let (mut end, outer) = (self.next_line(brace), indent(&self.tokens[at]));
        while let Some(first) = self.tokens.get(end).filter(|&first| indent(first) > outer) {
            end = self.next_line(first.span);
        }
        let last = self.tokens[end - 1].span;
        let span = Span { start: last.end, ..last };
        self.tokens.insert(end, Token { kind: Kind::CloseBrace, span });
    }

    fn count_by(&self, offset: u32) -> usize {
        self.tokens.partition_point(|token| token.span.end <= offset)
    }

    /// The index of the first token that is on a later line.
    fn next_line(&self, span: Span) -> usize {
        let rest = &self.text[span.end as usize..];
        let line_end = span.end + rest.find('\n').unwrap_or(rest.len()) as u32;
        self.tokens.partition_point(|token| token.span.start <= line_end)
    }
}

fn open_braces(tokens: &[Token]) -> usize {
    let count = |kind| tokens.iter().filter(|token| token.kind == kind).count();
    count(Kind::OpenBrace).saturating_sub(count(Kind::CloseBrace))
}

/// The indices of the braces that close what came before `tokens`.
fn unmatched_closers(tokens: &[Token]) -> Vec<usize> {
    let (mut closers, mut depth) = (Vec::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
        match token.kind {
            Kind::OpenBrace => depth += 1,
            Kind::CloseBrace if depth == 0 => closers.push(index),
            Kind::CloseBrace => depth -= 1,
            _ => {}
        }
    }
    closers
}
