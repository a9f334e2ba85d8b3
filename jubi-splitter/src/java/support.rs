//! The library classes that a JDK lacks, and where they go.
//!
//! They join a program in the unnamed package if they can, so that `javac *.java` is enough.
//! Otherwise they are in the package `jubi`, and `javac` needs `-d`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::survey::File;
use super::translate::{self, Context};
use crate::check::IMPLICIT_PACKAGES;
use crate::syntax::ast::{Modifier, joined};

pub const PACKAGE: &str = "jubi";
pub const MATH: &str = "Math";

pub struct Support<'a> {
    library: &'a [(&'a str, &'a str)],
    /// By simple name.
    classes: BTreeMap<String, File<'a>>,
    /// Whether they are in [`PACKAGE`].
    pub is_packaged: bool,
}

impl<'a> Support<'a> {
    pub fn of(program: &[File], library: &'a [(&'a str, &'a str)]) -> Self {
        let mut support = Support { library, classes: BTreeMap::new(), is_packaged: false };
        let mut pending: Vec<String> =
            program.iter().flat_map(|file| support.needs(file, program)).collect();
        while let Some(name) = pending.pop() {
            let package = if name == MATH { "java.lang" } else { PACKAGE };
            if !support.classes.contains_key(&name)
                && let Some(file) = support.load(package, &name)
            {
                // `Math` has its helpers inside it.
                pending.extend(support.needs(&file, &[]).into_iter().filter(|_| name != MATH));
                support.classes.insert(name, file);
            }
        }
        support.is_packaged = program.iter().any(|file| support.cannot_join(file, program));
        support
    }

    pub fn has(&self, name: &str) -> bool {
        self.classes.contains_key(name)
    }

    /// How a program's file names a class that is written beside it.
    pub fn qualified(&self, name: &str) -> String {
        if self.is_packaged { format!("{PACKAGE}.{name}") } else { name.to_owned() }
    }

    pub fn package_line(&self) -> String {
        if self.is_packaged { format!("package {PACKAGE};\n\n") } else { String::new() }
    }

    /// What the JVM calls a class of the program or of the library.
    pub fn binary_name(&self, name: &str) -> String {
        match name.rsplit_once('.') {
            Some((PACKAGE, simple)) => self.qualified(simple),
            Some(("java.lang", helper)) => self.qualified(&format!("{MATH}${helper}")),
            _ => name.to_owned(),
        }
    }

    /// The imports that Jubi lets a file leave out.
    pub fn imports(&self, file: &File, program: &[File]) -> Vec<String> {
        let implicit = file.survey.mentions.keys().filter_map(|name| {
            let package = match name.as_str() {
                MATH if self.has(MATH) && !file.survey.declared.contains(MATH) => PACKAGE,
                _ => {
                    self.package_of(name, file, program)
                        .filter(|(_, needs_import)| *needs_import)?
                        .0
                }
            };
            (package != PACKAGE || self.is_packaged).then(|| format!("{package}.{name}"))
        });
        implicit.collect()
    }

    /// Each file's name and text.
    pub fn files(&self, context: &Context) -> Vec<(String, String)> {
        let write = |(name, file): (&String, &File)| {
            let mut class = translate::library_class(context, file, false);
            if name == MATH {
                class.pop();
                class += &(self.math_helpers(context, file) + "}");
            }
            let foreign = file.unit.imports.iter().filter(|import| import.path[0].text != PACKAGE);
            let imports: String =
                foreign.map(|import| format!("{}\n", &file.text[import.span.range()])).collect();
            (format!("{name}.java"), format!("{}{imports}{class}\n", self.package_line()))
        };
        self.classes.iter().map(write).collect()
    }

    /// Nested, so that their names cannot clash with the program's.
    fn math_helpers(&self, context: &Context, math: &File) -> String {
        let mut helpers: BTreeMap<String, String> = BTreeMap::new();
        let mut pending: Vec<File> =
            math.survey.qualified.iter().filter_map(|name| self.load(PACKAGE, name)).collect();
        pending.extend(self.private_neighbours(math));
        while let Some(file) = pending.pop() {
            let name = file.unit.classes[0].name.text.clone();
            if let Entry::Vacant(entry) = helpers.entry(name) {
                pending.extend(self.private_neighbours(&file));
                entry.insert(translate::library_class(context, &file, true));
            }
        }
        let lines = helpers.values().flat_map(|class| std::iter::once("").chain(class.lines()));
        lines.map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect()
    }

    fn private_neighbours(&self, file: &File) -> Vec<File<'a>> {
        let package = joined(&file.unit.package);
        let neighbours = file.survey.mentions.keys().filter_map(|name| self.load(&package, name));
        neighbours.filter(|file| !file.unit.classes[0].modifiers.has(Modifier::Public)).collect()
    }

    fn text(&self, package: &str, name: &str) -> Option<&'a str> {
        let path = format!("{}/{name}.jubi", package.replace('.', "/"));
        self.library.iter().find(|(known, _)| *known == path).map(|(_, text)| *text)
    }

    fn load(&self, package: &str, name: &str) -> Option<File<'a>> {
        self.text(package, name).map(|text| File::parse(usize::MAX, text))
    }

    /// Which of [`IMPLICIT_PACKAGES`] the name comes from, and whether Java needs an import of it.
    fn package_of(
        &self,
        name: &str,
        file: &File,
        program: &[File],
    ) -> Option<(&'static str, bool)> {
        let declares =
            |other: &File| other.unit.classes.iter().any(|class| class.name.text == name);
        if file.survey.declared.contains(name) || program.iter().any(declares) {
            return None;
        }
        let imports = file.unit.imports.iter();
        let single = imports.clone().filter(|import| !import.on_demand).find_map(|import| {
            let (last, package) = import.path.split_last()?;
            (last.text == name).then(|| joined(package))
        });
        let whole = imports.filter(|import| import.on_demand).map(|import| joined(&import.path));
        // With only `import jubi.*`, `javac` takes a file beside the program for the unnamed package's.
        let is_hidden = single.is_none() && self.is_packaged;
        let imported = single.or(whole
            .chain(["java.lang".into()])
            .find(|package| self.text(package, name).is_some()));
        let mut packages = IMPLICIT_PACKAGES.into_iter();
        match imported {
            Some(imported) => {
                let package = packages.find(|package| *package == imported)?;
                Some((package, is_hidden && package == PACKAGE))
            }
            None => Some((packages.find(|package| self.text(package, name).is_some())?, true)),
        }
    }

    fn is_ours(&self, name: &str, file: &File, program: &[File]) -> bool {
        matches!(self.package_of(name, file, program), Some((PACKAGE, _)))
    }

    fn needs(&self, file: &File, program: &[File]) -> Vec<String> {
        let mentioned =
            file.survey.mentions.keys().filter(|name| self.is_ours(name, file, program));
        let ours = file.unit.imports.iter().filter(|import| import.path[0].text == PACKAGE);
        let imported = ours.filter_map(|import| import.path.get(1)).map(|class| &class.text);
        let names = mentioned.chain(imported).chain(&file.survey.qualified).cloned();
        names.chain(file.survey.needs_math.then(|| MATH.into())).collect()
    }

    /// Nothing can be imported from the unnamed package, and its names hide all others.
    fn cannot_join(&self, file: &File, program: &[File]) -> bool {
        let imports_member = file.unit.imports.iter().any(|import| {
            import.is_static
                && (import.path[0].text == PACKAGE || super::survey::is_math(&import.path))
        });
        let clashes = |name: &String| {
            file.survey.declared.contains(name)
                || name != MATH
                    && file.survey.mentions.contains_key(name)
                    && !self.is_ours(name, file, program)
        };
        !file.unit.package.is_empty()
            || imports_member
            || file.survey.declared.contains(super::ubicom::CLASS)
            || self.classes.keys().any(clashes)
    }
}
