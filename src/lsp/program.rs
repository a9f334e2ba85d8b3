//! Finds the files that make one program with a given file.
//!
//! There is no project file, and a folder may hold many programs. So a file brings in the
//! neighbours that declare the classes that it uses, and they bring in theirs.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use codespan_reporting::files::Files as _;
use jubi_ir::Sources;
use lsp_types::Location;

use super::document::Document;
use super::library;
use super::workspace::{Listing, Workspace};
use crate::files::{Files, Kind};

#[derive(Clone)]
pub struct Program {
    /// Each has its index as its number among the [`Sources`].
    pub documents: Vec<Arc<Document>>,
}

impl Program {
    pub fn load(&self) -> Files {
        let mut files = Files::default();
        for document in &self.documents {
            files.sources.add(document.uri.as_str().to_owned(), document.text.clone());
        }
        files
    }

    pub fn numbers(&self) -> Vec<usize> {
        (0..self.documents.len()).collect()
    }

    pub fn number(&self, document: &Document) -> Option<usize> {
        self.documents.iter().position(|own| std::ptr::eq(&**own, document))
    }

    /// `None` in text that the compiler has made.
    pub fn locate(
        &self,
        sources: &Sources,
        file: usize,
        bytes: std::ops::Range<usize>,
    ) -> Option<Location> {
        match self.documents.get(file) {
            Some(document) => Some(document.location(bytes)),
            None => Some(library::document(&sources.name(file).ok()?)?.location(bytes)),
        }
    }
}

/// Whether they have the same versions of the same files.
impl PartialEq for Program {
    fn eq(&self, other: &Program) -> bool {
        self.documents.iter().map(Arc::as_ptr).eq(other.documents.iter().map(Arc::as_ptr))
    }
}

impl Workspace {
    /// A file without a `main` belongs to the first program beside it that uses it.
    pub fn program_of(&self, document: &Arc<Document>) -> Program {
        if document.kind != Kind::Jubi || library::holds(document) {
            return Program { documents: vec![document.clone()] };
        }
        let mut search = Search { workspace: self, listings: HashMap::new() };
        if document.outline().has_main {
            return search.from(document);
        }
        let mut mains = search.neighbours(document);
        mains.retain(|neighbour| neighbour.outline().has_main);
        let user =
            mains.iter().map(|main| search.from(main)).find(|it| it.number(document).is_some());
        user.unwrap_or_else(|| search.from(document))
    }
}

struct Search<'a> {
    workspace: &'a Workspace,
    listings: HashMap<PathBuf, Listing>,
}

impl Search<'_> {
    fn from(&mut self, first: &Arc<Document>) -> Program {
        let mut documents = vec![first.clone()];
        let mut declared = BTreeSet::from_iter(qualified_classes(first));
        let mut next = 0;
        while let Some(user) = documents.get(next).cloned() {
            let mut suppliers = self.neighbours(&user);
            suppliers.retain(|supplier| supplies(supplier, &user));
            suppliers
                .sort_by_key(|it| (it.outline().has_main, is_java(it), !is_named_for_class(it)));
            for supplier in suppliers {
                if qualified_classes(&supplier).all(|class| !declared.contains(&class)) {
                    declared.extend(qualified_classes(&supplier));
                    documents.push(supplier);
                }
            }
            next += 1;
        }
        Program { documents }
    }

    /// The files in its folder, at the root of its packages, and in the packages that it names.
    fn neighbours(&mut self, document: &Document) -> Vec<Arc<Document>> {
        let Some(folder) = document.path.as_deref().and_then(Path::parent) else {
            return Vec::new();
        };
        let outline = document.outline();
        let depth = match folder.ends_with(PathBuf::from_iter(&outline.package)) {
            true => outline.package.len(),
            false => 0,
        };
        let is_named = |path: &&PathBuf| {
            let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            // A link may lead back to a folder above it.
            folder.starts_with(path) || outline.mentions.contains(name) && !path.is_symlink()
        };
        let mut pending = Vec::from_iter(folder.ancestors().nth(depth).map(Path::to_owned));
        let mut found = Vec::new();
        while let Some(folder) = pending.pop() {
            let listing = self.listings.entry(folder);
            let listing = listing.or_insert_with_key(|folder| self.workspace.list(folder));
            found.extend(listing.documents.iter().cloned());
            pending.extend(listing.folders.iter().filter(is_named).cloned());
        }
        found
    }
}

/// A class hides the library's only from a file of its own name, since two programs that
/// share a folder may well use one name differently.
fn supplies(supplier: &Document, user: &Document) -> bool {
    let (offered, needs) = (supplier.outline(), user.outline());
    let is_visible = match offered.package.last() {
        _ if offered.package == needs.package => folder_of(supplier) == folder_of(user),
        Some(package) => needs.mentions.contains(package),
        None => false,
    };
    let is_meant = |class: &String| {
        !library::has_class(class)
            || stem(supplier) == Some(class) && !library::has_package(&offered.package)
    };
    is_visible && offered.classes.iter().any(|it| needs.mentions.contains(it) && is_meant(it))
}

fn qualified_classes(document: &Document) -> impl Iterator<Item = String> {
    let outline = document.outline();
    outline.classes.iter().map(|class| format!("{}.{class}", outline.package.join(".")))
}

fn folder_of(document: &Document) -> Option<&Path> {
    document.path.as_ref()?.parent()
}

fn stem(document: &Document) -> Option<&str> {
    document.path.as_ref()?.file_stem()?.to_str()
}

fn is_named_for_class(document: &Document) -> bool {
    stem(document).is_some_and(|stem| document.outline().classes.contains(stem))
}

/// It may be what `jubic split` has made of a neighbour.
fn is_java(document: &Document) -> bool {
    document.path.as_ref().and_then(|path| path.extension()).is_some_and(|it| it == "java")
}
