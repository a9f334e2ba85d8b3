//! Mends the tokens after a syntax error, so that the next parse finds the next error.
//!
//! A `;`, `)` or `]` that is plainly missing is put in. Otherwise the statement or member that
//! holds the error is cut out. An error close to a repair is its echo, and goes unreported.

use std::ops::Range;

use jubi_ir::Span;

use super::Refusal;
use super::error::{Expected, Problem, SyntaxError};
use super::token::{Kind, Token, kind_at, kind_before};

pub struct Recovery<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    errors: Vec<SyntaxError>,
    /// The text in which an error would be an echo.
    repaired: Vec<Range<usize>>,
}

impl<'a> Recovery<'a> {
    pub fn new(text: &'a str, tokens: Vec<Token>) -> Self {
        Recovery { text, tokens, errors: Vec::new(), repaired: Vec::new() }
    }

    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    pub(super) fn repair(&mut self, refusal: &Refusal) {
        let found = refusal.found;
        let index = found.map_or(self.tokens.len(), |found| {
            self.tokens.partition_point(|token| token.span.end <= found.span.start)
        });
        let previous = self.tokens[index.saturating_sub(1)].span;
        let gap = Span { start: previous.end, ..previous };
        let span = found.map_or(gap, |found| found.span);
        let is_new_line = found.is_none()
            || index > 0 && self.text[gap.start as usize..span.start as usize].contains('\n');
        let is_echo = self.is_echo(span);
        let expected = Expected::summarise(&|terminal| refusal.accepts(terminal));
        let kind = kind_at(&self.tokens, index);
        let closer = expected.closer().filter(|_| {
            is_new_line || matches!(kind, Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace)
        });
        let error = match (kind, closer) {
            (Kind::Unsupported(form), _) => Problem::Unsupported(form).at(span),
            (_, Some(_)) => Problem::Missing(expected).at(gap),
            (_, None) => Problem::Unexpected(expected).at(span),
        };
        match (&error.problem, closer) {
            (Problem::Missing(_), Some(kind)) if !is_echo => {
                self.tokens.insert(index, Token { kind, span: gap });
                self.repaired.push(span.start as usize..span.start as usize + 1);
            }
            _ => self.cut(index, span, is_echo),
        }
        self.errors.extend((!is_echo).then_some(error));
    }

    /// All the errors, given those that the last parse noted as it went.
    pub fn finish(mut self, mut noted: Vec<SyntaxError>) -> Vec<SyntaxError> {
        noted.retain(|error| !self.is_echo(error.span));
        self.errors.append(&mut noted);
        self.errors
    }

    fn is_echo(&self, span: Span) -> bool {
        self.repaired.iter().any(|range| range.contains(&(span.start as usize)))
    }

    fn cut(&mut self, index: usize, error: Span, is_echo: bool) {
        let mut range = self.statement_start(index)..self.statement_end(index);
        // A lone `;` is a statement and a member, and an enum's constants need theirs.
        if range.end > index + 1 && kind_before(&self.tokens, range.end) == Kind::Semicolon {
            range.end -= 1;
        }
        let start =
            self.tokens.get(range.start.saturating_sub(1)).map_or(0, |token| token.span.start);
        let end = self.tokens.drain(range.clone()).next_back().map_or(error, |last| last.span).end;
        let line_end =
            self.text[end as usize..].find('\n').map_or(self.text.len(), |n| end as usize + n);
        let next = self.tokens[range.start..].iter().find(|token| token.kind != Kind::Semicolon);
        let next_end = match next {
            Some(next) if is_echo || continues(next.kind) => next.span.end as usize,
            Some(_) => 0,
            None => usize::MAX,
        };
        self.repaired.push(start as usize..line_end.max(next_end));
    }

    fn statement_start(&self, index: usize) -> usize {
        let mut depth = 0;
        for at in (0..index).rev() {
            match self.tokens[at].kind {
                Kind::CloseBrace if depth > 0 || continues(kind_at(&self.tokens, at + 1)) => {
                    depth += 1
                }
                Kind::OpenBrace if depth > 0 => depth -= 1,
                // Nothing stands between the last statement and a `}` that comes too early.
                _ if at + 1 == index && kind_at(&self.tokens, index) == Kind::CloseBrace => {}
                Kind::Semicolon if self.is_in_for_head(at) => {}
                Kind::OpenBrace | Kind::CloseBrace | Kind::Semicolon if depth == 0 => {
                    return at + 1;
                }
                _ => {}
            }
        }
        0
    }

    fn statement_end(&self, index: usize) -> usize {
        let mut depth = 0;
        for (at, token) in self.tokens.iter().enumerate().skip(index) {
            match token.kind {
                Kind::OpenBrace => depth += 1,
                Kind::CloseBrace if depth == 0 => return at,
                Kind::CloseBrace if depth == 1 && !continues(kind_at(&self.tokens, at + 1)) => {
                    return at + 1;
                }
                Kind::CloseBrace => depth -= 1,
                Kind::Semicolon if depth == 0 && !self.is_in_for_head(at) => return at + 1,
                _ => {}
            }
        }
        self.tokens.len()
    }

    fn is_in_for_head(&self, semicolon: usize) -> bool {
        let (mut semicolons, mut open) = (0, 0);
        for token in self.tokens[..semicolon].iter().rev() {
            match token.kind {
                Kind::For | Kind::Parallelfor => return open > 0,
                Kind::OpenParen => open += 1,
                Kind::CloseParen => open -= 1,
                Kind::Semicolon if semicolons == 0 => semicolons += 1,
                Kind::Semicolon | Kind::OpenBrace | Kind::CloseBrace => break,
                _ => {}
            }
        }
        false
    }
}

/// Whether a token can only continue a statement.
fn continues(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Else | Catch | Finally | CloseParen | Comma | Dot)
}
