//! Source text, places in it, and the one shape that every diagnostic has.

use std::fmt::Display;
use std::ops::Range;

use codespan_reporting::diagnostic::Label;
use codespan_reporting::files::{Files, SimpleFiles};

/// Every file of one compilation. A [`Span`]'s `file` indexes it.
pub type Sources = SimpleFiles<String, String>;

pub type Diagnostic = codespan_reporting::diagnostic::Diagnostic<usize>;

/// A range of bytes in one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn contains(self, inner: Span) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }

    /// Its first character, to point at a long construct without quoting all of it.
    pub fn opening(self) -> Span {
        Span { end: self.end.min(self.start + 1), ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The file's name and the line, counted from 1, on which the span starts.
    pub fn locate(self, sources: &Sources) -> (&str, u32) {
        let file = sources.get(self.file as usize).expect("a span lies in a loaded file");
        let line = file.line_index((), self.start as usize).expect("any offset has a line");
        (file.name(), line as u32 + 1)
    }

    /// A second place that a diagnostic points at.
    pub fn label(self, message: impl Display) -> Label<usize> {
        Label::secondary(self.file as usize, self.range()).with_message(message)
    }
}

/// An error with the three things that each must have: a code, a span and a remedy.
pub fn error(code: &str, message: impl Display, span: Span, remedy: impl Display) -> Diagnostic {
    Diagnostic::error()
        .with_code(code)
        .with_message(message)
        .with_label(Label::primary(span.file as usize, span.range()))
        .with_note(format!("help: {remedy}"))
}
