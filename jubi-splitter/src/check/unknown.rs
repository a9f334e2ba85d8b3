//! Reports names that nothing declares, with a guess at what was meant.

use jubi_ir::Span;

use super::expr::Value;
use super::problem::{Problem, did_you_mean};
use super::scope::{Entry, Scope};
use super::ty::Ty;
use super::type_names::is_platform_name;
use super::{Checker, absent};
use crate::syntax::ast::Ident;

/// A guess compares with every known name, so after this many errors no more are made.
const MAX_GUESSES: usize = 50;

const FIND_THE_CLASS: &str = "check its spelling, its import, and that its file is given";

impl<'a> Checker<'a> {
    pub(super) fn may_guess(&self) -> bool {
        self.diagnostics.len() < MAX_GUESSES
    }

    /// Reports the name if it is Java's or JADE's. One that has a remedy is reported once.
    fn refuse_as_absent(&mut self, name: &str, span: Span) -> bool {
        let may_be_javas = is_platform_name(name) || !name.contains('.');
        match absent::class(name).filter(|_| may_be_javas) {
            Some((class, remedy)) => {
                let diagnostic = Problem::Absent { name: class.to_owned(), remedy }.at(span);
                self.frame.is_flawed = true;
                if self.diagnostics.iter().all(|earlier| earlier.message != diagnostic.message) {
                    self.diagnostics.push(diagnostic);
                }
            }
            None if is_platform_name(name) => {
                self.report(span, Problem::NotInLibrary { name: name.to_owned() })
            }
            None => return false,
        }
        true
    }

    pub(super) fn unknown_class(&mut self, name: String, span: Span, scope: &Scope<'a>) -> Ty {
        if !self.refuse_as_absent(&name, span)
            && !scope.classes().any(|(class, _)| self.is_incomplete(class))
        {
            let remedy = self.suggest_class(&name).unwrap_or_else(|| FIND_THE_CLASS.to_owned());
            self.report(span, Problem::UnknownName { what: "class", name, remedy });
        }
        Ty::Error
    }

    fn suggest_class(&self, name: &str) -> Option<String> {
        if !self.may_guess() {
            return None;
        }
        let mut all: Vec<_> = self.library.public_class_names().collect();
        // JADE has classes with the names of Java's, which are the likelier ones.
        all.sort_by_key(|name| !name.starts_with("java."));
        all.extend(self.user_classes().iter().map(|&it| self.program.classes[it].name.clone()));
        let simple = |full: &str| full.rsplit(['.', '$']).next().unwrap_or_default().to_owned();
        match all.iter().find(|full| simple(full) == name && full.contains('.')) {
            Some(full) => Some(format!("add `import {};`", full.replace('$', "."))),
            None => did_you_mean(&simple(name), all.iter().map(|full| simple(full))),
        }
    }

    pub(super) fn unknown_variable(&mut self, name: String, span: Span) -> Value {
        let first = name.split('.').next().unwrap_or_default();
        if self.refuse_as_absent(if is_platform_name(&name) { &name } else { first }, span) {
            return self.invalid(span);
        }
        let span = Span { end: span.end.min(span.start + first.len() as u32), ..span };
        self.unknown_in_scope("variable", &Ident { text: first.to_owned(), span });
        self.invalid(span)
    }

    /// Reports a simple name that nothing in scope declares.
    pub(super) fn unknown_in_scope(&mut self, what: &'static str, name: &Ident) {
        let scope = self.frame.scope.clone();
        let mut known = Vec::new();
        for (entry, _) in scope.entries() {
            match *entry {
                Entry::Members(class) if self.is_incomplete(class) => return,
                _ if !self.may_guess() => {}
                Entry::Variables(ref block) => {
                    known.extend(block.borrow().keys().map(|it| (*it).to_owned()))
                }
                Entry::Members(class) => known.extend(self.member_names(class)),
                Entry::Static | Entry::Prologue | Entry::Type(..) => {}
            }
        }
        for (class, _) in scope.classes().filter(|_| what == "variable") {
            if let Some(field) = self.nearest_field(class, &name.text) {
                let access = self.fields[field].access;
                return self
                    .report(name.span, Problem::Inaccessible { name: name.text.clone(), access });
            }
        }
        let is_capitalised = name.text.starts_with(char::is_uppercase);
        let is_like_a_class = is_capitalised && name.text.contains(char::is_lowercase);
        let plain_remedy =
            if is_like_a_class { FIND_THE_CLASS } else { "declare it where this code can see it" };
        let remedy = did_you_mean(&name.text, known)
            .or_else(|| is_capitalised.then(|| self.suggest_class(&name.text))?)
            .unwrap_or_else(|| plain_remedy.to_owned());
        self.report(name.span, Problem::UnknownName { what, name: name.text.clone(), remedy });
    }

    pub(super) fn unknown_member(&mut self, what: &'static str, site: &Ty, name: &Ident) {
        let classes = self.classes_of(site);
        if *site == Ty::Error || classes.iter().any(|&class| self.is_incomplete(class)) {
            return;
        }
        let known: Vec<_> = classes
            .iter()
            .filter(|_| self.may_guess())
            .flat_map(|&class| self.member_names(class))
            .collect();
        let is_array = matches!(site, Ty::Array(_) | Ty::Table { .. });
        let (owner, text) = (self.show(site), name.text.clone());
        let remedy = match classes.first() {
            None => "only an object has members".to_owned(),
            _ if is_array => "an array has the field `length`, written without `()`".to_owned(),
            _ if known.contains(&name.text) && what == "field" => "call it with `()`".to_owned(),
            Some(&class)
                if self.in_library(class)
                    && let Some(remedy) = absent::member(&owner, &text) =>
            {
                remedy.to_owned()
            }
            Some(&class) => did_you_mean(&name.text, known).unwrap_or_else(|| {
                let library = "docs/library.md says what Jubi's library has";
                if self.in_library(class) { library } else { "declare it in the class" }.to_owned()
            }),
        };
        self.report(name.span, Problem::UnknownMember { owner, what, name: text, remedy });
    }
}
