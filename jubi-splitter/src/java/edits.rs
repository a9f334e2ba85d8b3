//! Changes to a source text, made so that everything between them stays as it was written.

use std::fmt::Write;
use std::ops::Range;

use jubi_ir::Span;

pub struct Edits<'a> {
    pub text: &'a str,
    /// They do not overlap.
    list: Vec<(Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(text: &'a str) -> Self {
        Edits { text, list: Vec::new() }
    }

    pub fn replace(&mut self, span: Span, with: impl Into<String>) {
        self.list.push((span.range(), with.into()));
    }

    pub fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.list.push((at as usize..at as usize, text.into()));
    }

    /// Takes the blanks after it too.
    pub fn remove(&mut self, span: Span) {
        let rest = &self.text[span.end as usize..];
        let end = self.text.len() - rest.trim_start().len();
        self.list.push((span.start as usize..end, String::new()));
    }

    /// The blanks that start the span's first line.
    pub fn indent(&self, span: Span) -> &'a str {
        let line = self.text[..span.start as usize].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    pub fn apply(mut self, span: Span) -> String {
        self.list.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut result, mut at) = (String::new(), span.start as usize);
        for (range, text) in self.list {
            result += &self.text[at..range.start];
            result += &text;
            at = range.end;
        }
        result + &self.text[at..span.end as usize]
    }
}

/// The same Java in ASCII, which `javac` reads alike in every locale.
pub fn in_ascii(java: &str) -> String {
    let mut ascii = String::with_capacity(java.len());
    for unit in without_false_escapes(java.trim_start_matches('\u{feff}')).encode_utf16() {
        match u8::try_from(unit).ok().filter(u8::is_ascii) {
            Some(byte) => ascii.push(byte.into()),
            None => _ = write!(ascii, "\\u{unit:04x}"),
        }
    }
    ascii
}

/// `javac` reads `\u` as an escape even in a comment, such as one with `\upsilon` or `C:\users`.
fn without_false_escapes(java: &str) -> String {
    let is_escape = |after_u: &str| {
        let digits = after_u.trim_start_matches('u').as_bytes().get(..4);
        digits.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    };
    let (mut mended, mut is_escaped) = (String::with_capacity(java.len()), false);
    for (at, letter) in java.char_indices() {
        if is_escaped && letter == 'u' && !is_escape(&java[at..]) {
            mended.push('\\');
        }
        mended.push(letter);
        is_escaped = !is_escaped && letter == '\\';
    }
    mended
}

pub fn string_literal(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\{:03o}", c as u32),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
