//! One version of a file, and the protocol's positions in it: lines, and UTF-16 units along them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use jubi_splitter::query::Outline;
use lsp_types::{Location, Position, Range, TextDocumentContentChangeEvent, Uri};

use super::uri;
use crate::files::Kind;

pub struct Document {
    /// As the editor spells it.
    pub uri: Uri,
    pub path: Option<PathBuf>,
    pub kind: Kind,
    /// `None` if it is not open, and so was read from the disk.
    pub version: Option<i32>,
    pub text: String,
    line_starts: Vec<usize>,
    outline: OnceLock<Outline>,
}

impl Document {
    pub fn new(uri: Uri, kind: Kind, version: Option<i32>, text: String) -> Document {
        let ends =
            text.match_indices(['\n', '\r']).filter(|&(at, _)| !text[at..].starts_with("\r\n"));
        let line_starts = std::iter::once(0).chain(ends.map(|(at, _)| at + 1)).collect();
        let (path, outline) = (uri::path(&uri), OnceLock::new());
        Document { uri, path, kind, version, text, line_starts, outline }
    }

    /// An editor hides a file's byte-order mark, and counts columns without it.
    pub fn saved(path: &Path, text: &str) -> Document {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Document::new(uri::of(path), Kind::of(path), None, text.to_owned())
    }

    pub fn edited(&self, version: i32, change: TextDocumentContentChangeEvent) -> Document {
        let text = match change.range {
            Some(Range { start, end }) => {
                let (start, end) = (self.offset(start), self.offset(end.max(start)));
                [&self.text[..start], &change.text, &self.text[end..]].concat()
            }
            None => change.text,
        };
        Document::new(self.uri.clone(), self.kind, Some(version), text)
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(&self.text))
    }

    /// A position past the end of its line, or of the file, means that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(&start) = self.line_starts.get(line as usize) else { return self.text.len() };
        let mut units = 0;
        let is_there = |c: char| {
            units += c.len_utf16();
            units > character as usize || c == '\n' || c == '\r'
        };
        self.text[start..].find(is_there).map_or(self.text.len(), |length| start + length)
    }

    pub fn range(&self, bytes: std::ops::Range<usize>) -> Range {
        Range::new(self.position(bytes.start), self.position(bytes.end))
    }

    pub fn location(&self, bytes: std::ops::Range<usize>) -> Location {
        Location::new(self.uri.clone(), self.range(bytes))
    }

    /// The letters and digits on both sides of an offset.
    pub fn word_at(&self, offset: usize) -> std::ops::Range<usize> {
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let (before, after) = self.text.split_at(offset);
        before.trim_end_matches(in_word).len()
            ..self.text.len() - after.trim_start_matches(in_word).len()
    }

    fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let character = self.text[self.line_starts[line]..offset].encode_utf16().count();
        Position::new(line as u32, character as u32)
    }
}
