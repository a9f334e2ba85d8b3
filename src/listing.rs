//! The source lines that instructions come from.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::Path;

use jubi_ir::Span;
use ubi_asm::Image;

use crate::files::{Files, Kind};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl Place {
    pub fn of(files: &Files, span: Span) -> Place {
        let (file, line) = span.locate(&files.sources);
        Place { file: file.to_owned(), line }
    }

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

/// The lines of every file that has been read, by the file's name.
pub struct Listing<'a>(BTreeMap<&'a str, Vec<&'a str>>);

impl<'a> Listing<'a> {
    pub fn new(files: &'a Files) -> Listing<'a> {
        let all = (0..).map_while(|number| files.sources.get(number).ok());
        Listing(all.map(|file| (file.name().as_str(), file.source().lines().collect())).collect())
    }

    pub fn text(&self, place: &Place) -> Option<String> {
        let line = self.0.get(place.file.as_str())?.get((place.line as usize).checked_sub(1)?)?;
        Some(printable(line.trim_start_matches('\u{feff}').trim_end()))
    }
}

/// Reads the sources that a binary or a `.file` directive names, if they are still there. Only
/// ordinary files with our extensions are read, whatever else it may name.
pub fn read_sources_of(files: &mut Files, image: &Image) {
    let mut names: Vec<String> = Place::all_in(image).map(|place| place.file).collect();
    names.sort();
    names.dedup();
    let listing = Listing::new(files);
    names.retain(|name| !listing.0.contains_key(name.as_str()));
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

fn printable(text: &str) -> String {
    text.replace('\t', "    ").replace(char::is_control, "\u{fffd}")
}
