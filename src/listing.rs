//! The source lines that instructions come from.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::Path;

use codespan_reporting::files::Files as _;
use jubi_ir::{Sources, Span};
use ubi_asm::Image;

use crate::files::{Files, Kind};
use crate::printable::printable;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl Place {
    /// One for each instruction.
    pub fn all_in(image: &Image) -> impl Iterator<Item = Place> {
        let sources = (0..).map_while(|position| image.source(position));
        sources.map(|(file, line)| Place { file: file.to_owned(), line })
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = Path::new(&self.file).file_name().unwrap_or_default().to_string_lossy();
        write!(f, "{}:{}", printable(&name), self.line)
    }
}

/// The text of every file that has been read.
pub struct Listing {
    sources: Sources,
    numbers: BTreeMap<String, usize>,
}

impl Listing {
    pub fn new(files: &Files) -> Listing {
        let names = (0..)
            .map_while(|number| Some((files.sources.get(number).ok()?.name().clone(), number)));
        Listing { sources: files.sources.clone(), numbers: names.collect() }
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.numbers.keys().map(String::as_str)
    }

    pub fn place(&self, span: Span) -> Place {
        let (file, line) = span.locate(&self.sources);
        Place { file: file.to_owned(), line }
    }

    pub fn text(&self, place: &Place) -> Option<String> {
        let file = self.sources.get(*self.numbers.get(&place.file)?).ok()?;
        let range = file.line_range((), (place.line as usize).checked_sub(1)?).ok()?;
        let line = Some(&file.source()[range]).filter(|line| !line.is_empty())?;
        Some(printable(line.trim_end()))
    }
}

/// Reads the sources that a binary or a `.file` directive names, if they are still there. Only
/// ordinary files with our extensions are read, whatever else it may name.
pub fn read_sources_of(files: &mut Files, image: &Image) {
    let mut names: Vec<String> = Place::all_in(image).map(|place| place.file).collect();
    names.sort();
    names.dedup();
    let listing = Listing::new(files);
    names.retain(|name| !listing.numbers.contains_key(name));
    for path in names.iter().map(Path::new) {
        let is_source = match Kind::of(path) {
            Kind::Ubi | Kind::Assembly => true,
            Kind::Jubi => path.extension().is_some_and(|extension| extension == "jubi"),
            Kind::Binary => false,
        };
        if is_source && path.is_file() {
            // Without its text, a line is shown by its instructions.
            _ = files.read_text(path);
        }
    }
}
