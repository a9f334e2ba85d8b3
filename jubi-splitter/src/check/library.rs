//! The library's files, each parsed when one of its classes is first named.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use jubi_ir::Span;

use super::Checker;
use super::problem::Problem;
use super::ty::Ty;
use crate::syntax::{self, ast};
use crate::typed::{ClassId, MethodId};

/// The library's text, and the syntax trees of one compilation.
pub struct Library<'a> {
    /// By path without the extension: `java/lang/String`.
    files: BTreeMap<&'a str, File<'a>>,
}

struct File<'a> {
    path: &'a str,
    text: &'a str,
    syntax: OnceCell<ast::CompilationUnit>,
}

impl<'a> Library<'a> {
    /// Takes each file's path, such as `java/lang/String.jubi`, and its text.
    pub fn new(files: &[(&'a str, &'a str)]) -> Self {
        let files = files.iter().map(|&(path, text)| {
            (path.trim_end_matches(".jubi"), File { path, text, syntax: OnceCell::new() })
        });
        Library { files: files.collect() }
    }

    /// The qualified name of the class that each file is named for.
    pub(super) fn class_names(&self) -> impl Iterator<Item = String> {
        self.files.keys().map(|path| path.replace('/', "."))
    }

    /// Those that a program can use. Reading the text saves parsing every file.
    pub(super) fn public_class_names(&self) -> impl Iterator<Item = String> {
        let files = self.class_names().zip(self.files.values());
        files.filter(|(_, file)| file.text.contains("\npublic ")).map(|(name, _)| name)
    }
}

impl Checker<'_> {
    /// The library's `@Export` methods.
    pub fn exports(&mut self) -> Vec<MethodId> {
        let library = self.library;
        for (name, file) in library.class_names().zip(library.files.values()) {
            if file.text.contains("@Export") {
                self.top_level_class(&name);
            }
        }
        let mut exports = Vec::new();
        for class in self.classes.keys().collect::<Vec<_>>() {
            for member in self.classes[class].members {
                if let ast::Member::Method(method) = member
                    && method.modifiers.annotation("Export").is_some()
                {
                    exports.push(self.method_written(class, method));
                }
            }
        }
        exports
    }

    /// Looks for a class by its qualified name, and loads it if it is the library's.
    pub(super) fn top_level_class(&mut self, name: &str) -> Option<ClassId> {
        if let Some(&class) = self.by_name.get(name) {
            return Some(class);
        }
        let file = self.library.files.get(name.replace('.', "/").as_str())?;
        if file.syntax.get().is_some() {
            return None;
        }
        let id = self.sources.add(format!("library/{}", file.path), file.text.to_owned());
        let (unit, diagnostics) = syntax::parse(id as u32, file.text);
        self.diagnostics.extend(diagnostics);
        for class in self.declare_unit(file.syntax.get_or_init(|| unit), true) {
            self.resolve_header(class);
        }
        self.by_name.get(name).copied()
    }

    /// A class that the language itself relies on at `span`.
    pub(super) fn library_class(&mut self, name: &str, span: Span) -> Option<ClassId> {
        let class = self.top_level_class(name);
        if class.is_none() {
            self.report(span, Problem::NotInLibrary { name: name.to_owned() });
        }
        class
    }

    pub(super) fn library_type(&mut self, name: &str, span: Span) -> Ty {
        self.library_class(name, span).map_or(Ty::Error, Ty::plain)
    }

    /// Whether it is, or descends from, the class of this name. Nothing is loaded to find out.
    pub(super) fn descends_from(&self, class: ClassId, name: &str) -> bool {
        self.program.lineage(class).any(|class| self.program.classes[class].name == name)
    }
}
