//! Reads the user's files, writes results, and prints diagnostics against their text.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use baf_runtime::input;
use baf_runtime::output::{self, Touched};
use codespan_reporting::diagnostic::Label;
use codespan_reporting::files::Files as _;
use codespan_reporting::term::termcolor::{BufferedStandardStream, ColorChoice};
use codespan_reporting::term::{self, Config, DisplayStyle};
use jubi_ir::{Diagnostic, Sources};

use crate::printable::Printable;
use crate::{Failure, Result};

/// The diagnostics that one report prints.
const MAX_SHOWN: usize = 100;
/// A longer line of source, in bytes, is only named.
const LONGEST_QUOTED: usize = 1000;

/// What a file holds, by its extension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Jubi,
    Ubi,
    Assembly,
    Binary,
}

impl Kind {
    pub fn of(path: &Path) -> Kind {
        match path
            .extension()
            .map(|extension| extension.to_string_lossy().to_lowercase())
            .as_deref()
        {
            Some("ubi") => Kind::Ubi,
            Some("asm") => Kind::Assembly,
            Some("hw") => Kind::Binary,
            _ => Kind::Jubi,
        }
    }
}

pub struct Files {
    pub sources: Sources,
    /// A run adds the files that its program reads.
    pub touched: Touched,
}

impl Default for Files {
    fn default() -> Files {
        Files { sources: Sources::new(), touched: Touched::default() }
    }
}

impl Files {
    pub fn read_bytes(&mut self, path: &Path) -> Result<Vec<u8>> {
        self.read(path, input::read_bytes)
    }

    /// Adds a text file to the sources, and returns its number.
    pub fn read_text(&mut self, path: &Path) -> Result<usize> {
        let text = self.read(path, input::read_text)?;
        // Diagnostics count lines by their `\n`, and TOML has no other line end.
        let text = input::without_lone_returns(&text);
        Ok(self.sources.add(path.display().to_string(), text))
    }

    fn read<T>(&mut self, path: &Path, read: fn(&Path) -> io::Result<T>) -> Result<T> {
        self.protect(path);
        read(path).map_err(|error| cannot("read", path, error))
    }

    /// Counts a file among this command's inputs.
    pub fn protect(&mut self, path: &Path) {
        self.touched.will_read(path);
    }

    /// The name and text of a file that has been read.
    pub fn get(&self, file: usize) -> (&str, &str) {
        let file = self.sources.get(file).expect("the file has been read");
        (file.name(), file.source())
    }

    pub fn number_of(&self, name: &str) -> Option<usize> {
        (0..).map_while(|file| self.sources.name(file).ok()).position(|known| known == name)
    }

    /// Replaces the file whole, or not at all. Claim it first, as a result or as a product.
    pub fn write(&self, path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
        self.writing(path, || output::replace(path, |file| file.write_all(contents.as_ref())))
    }

    pub fn require_writable(&self, path: &Path) -> Result<()> {
        self.writing(path, || output::rehearse(path))
    }

    /// Makes the folder if need be. A file that this command has read is never replaced.
    fn writing(&self, path: &Path, write: impl FnOnce() -> io::Result<()>) -> Result<()> {
        let misuse = |why| Failure::Usage(format!("cannot write `{}`: {why}", path.display()));
        self.touched.require_no_input(path).map_err(misuse)?;
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| write()).map_err(|error| cannot("write", path, error))
    }

    /// Reports the first warning of each line, but none in the library, which users cannot change.
    pub fn warn<'w>(&self, warnings: impl IntoIterator<Item = &'w Diagnostic>) {
        let mut by_line = BTreeMap::new();
        for warning in warnings {
            let label = &warning.labels[0];
            if self.sources.name(label.file_id).is_ok_and(|name| name.starts_with("library/jubi/"))
            {
                continue;
            }
            let line = self.sources.line_index(label.file_id, label.range.start).ok();
            by_line.entry((label.file_id, line)).or_insert_with(|| warning.clone());
        }
        self.report(&Vec::from_iter(by_line.into_values()));
    }

    pub fn report(&self, diagnostics: &[Diagnostic]) {
        let colour =
            if io::stderr().is_terminal() { ColorChoice::Auto } else { ColorChoice::Never };
        let mut stderr = Printable(BufferedStandardStream::stderr(colour));
        let (shown, rest) = diagnostics.split_at(diagnostics.len().min(MAX_SHOWN));
        let more = Diagnostic::note().with_message(format!("{} more are not shown", rest.len()));
        for diagnostic in shown.iter().chain(rest.first().map(|_| &more)) {
            let is_long = |label: &Label<usize>| {
                let lines = [label.range.start, label.range.end].map(|at| {
                    let line = self.sources.line_index(label.file_id, at)?;
                    self.sources.line_range(label.file_id, line)
                });
                lines.into_iter().flatten().any(|line| line.len() > LONGEST_QUOTED)
            };
            let display_style = match diagnostic.labels.iter().any(is_long) {
                true => DisplayStyle::Medium,
                false => DisplayStyle::Rich,
            };
            let config = Config { display_style, ..Config::default() };
            // With standard error gone there is nowhere left to complain.
            let _ = term::emit_to_write_style(&mut stderr, &config, &self.sources, diagnostic);
        }
    }
}

/// Prints the artefact that was asked for. A reader that has seen enough, like `head`, is no fault.
pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::plain(format!("cannot print: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn cannot(verb: &str, path: &Path, reason: impl std::fmt::Display) -> Failure {
    Failure::plain(format!("cannot {verb} `{}`: {reason}", path.display()))
}
