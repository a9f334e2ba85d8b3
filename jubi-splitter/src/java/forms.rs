//! A kernel's software and hardware forms, and the behaviours that hold one each.

use std::mem;

use jubi_ir::Span;

use super::survey::created_class;
use super::translate::{Forms, Translator};
use super::ubicom::{CLASS, Launch};
use crate::check::ARRAY;
use crate::syntax::ast::*;
use crate::syntax::visit::{self, Visitor};
use crate::ubi::NPE;

/// The hardware form's local variable.
const LAUNCH: &str = "$ubicom";

/// The statement inside any labels.
fn unlabelled(stmt: &Stmt) -> &Stmt {
    match &stmt.kind {
        StmtKind::Labeled { body, .. } => unlabelled(body),
        _ => stmt,
    }
}

fn counter_of(repeated: &For) -> Option<&Ident> {
    let StmtKind::Variables(variables) = &repeated.init.first()?.kind else { return None };
    Some(&variables.declarators[0].name)
}

/// Finds the behaviours that can be written twice.
struct Behaviours<'t, 'a> {
    translator: &'t Translator<'a>,
    found: Vec<String>,
}

impl Visitor for Behaviours<'_, '_> {
    fn class(&mut self, class: &mut Class) {
        match self.translator.can_split(class) {
            true => self.found.push(class.name.text.clone()),
            false => visit::walk_class(self, class),
        }
    }
}

impl Translator<'_> {
    fn mode_test(&self) -> String {
        format!("{}.HYBRID", self.context.support.qualified(CLASS))
    }

    /// The block form's counter: `pe`, unless the file has a use for that name.
    fn pe(&self) -> &'static str {
        if self.edits.text.split(|c: char| !c.is_alphanumeric()).any(|word| word == "pe") {
            "$pe"
        } else {
            "pe"
        }
    }

    fn block_head(&self) -> String {
        format!("for (int {pe} = 0; {pe} < {NPE}; {pe}++) ", pe = self.pe())
    }

    /// Translates a statement, with a kernel as a plain loop.
    pub(super) fn plain(&mut self, stmt: &mut Stmt) {
        let outer = self.this_pe;
        match &mut stmt.kind {
            StmtKind::Labeled { body, .. } => return self.plain(body),
            StmtKind::For(repeated) => self.edits.replace(repeated.keyword, "for"),
            StmtKind::ForEach(each) => {
                self.edits.replace(each.keyword, "for");
                if self.context.sweeps.contains(&each.keyword) {
                    self.sweep(&each.iterable);
                }
            }
            StmtKind::JubiBlock(block) => {
                self.edits.replace(Span { end: block.span.start, ..stmt.span }, self.block_head());
                self.this_pe = Some(self.pe());
            }
            _ => {}
        }
        visit::walk_stmt(self, stmt);
        self.this_pe = outer;
    }

    /// A population's `sweep()` yields agents that may be changed, and stores each one back.
    fn sweep(&mut self, agents: &Expr) {
        let is_primary =
            matches!(agents.kind, ExprKind::Name(_) | ExprKind::Field { .. } | ExprKind::Call(_));
        let (open, close) = if is_primary { ("", "") } else { ("(", ")") };
        self.edits.insert(agents.span.start, open);
        self.edits.insert(agents.span.end, format!("{close}.sweep()"));
    }

    /// Translates the statement if it is a `#jubi` kernel that gets a hardware form.
    pub(super) fn accelerated(&mut self, stmt: &mut Stmt) -> bool {
        let launch = self.context.launches.at(unlabelled(stmt).span);
        let Some(launch) = launch.filter(|_| self.forms != Forms::Software) else { return false };
        let hardware = self.hardware(unlabelled(stmt), launch);
        if self.forms == Forms::Hardware {
            self.edits.replace(stmt.span, hardware);
        } else {
            self.edits
                .insert(stmt.span.start, format!("if ({}) {hardware} else ", self.mode_test()));
            self.plain(stmt);
        }
        true
    }

    fn hardware(&mut self, kernel: &Stmt, launch: &Launch) -> String {
        let (head, counter) = match kernel.kind.clone() {
            StmtKind::For(mut repeated) => {
                let span = Span {
                    start: repeated.keyword.end,
                    end: repeated.body.span.start,
                    ..kernel.span
                };
                let head = self.translated(span, |this| {
                    this.stmts(&mut repeated.init);
                    this.exprs(repeated.condition.iter_mut().chain(&mut repeated.update));
                });
                (
                    format!("for{head}"),
                    counter_of(&repeated).expect("a kernel has a counter").text.clone(),
                )
            }
            StmtKind::ForEach(mut each) => {
                let array =
                    self.translated(each.iterable.span, |this| this.expr(&mut each.iterable));
                let head = format!("for (int $i = 0; $i < {ARRAY}.length; $i++) ");
                (format!("var {ARRAY} = {array}; {head}"), "$i".into())
            }
            _ => (self.block_head(), self.pe().into()),
        };
        let class = self.context.support.qualified(CLASS);
        // One array of objects would be taken for the whole list.
        let cast = if launch.arguments.len() == 1 { "(Object) " } else { "" };
        let lines = [
            format!("{class} {LAUNCH} = {class}.{}();", launch.name),
            format!("{head}{LAUNCH}.addIteration({counter});"),
            format!("{LAUNCH}.sendToUbicom({cast}{});", launch.arguments.join(", ")),
            format!("{LAUNCH}.blockingReceiveFromUbicom();"),
        ];
        let results = launch.results.iter().map(|&(position, scalar)| {
            format!("{} = ({scalar}) {LAUNCH}.result({position});", launch.arguments[position])
        });
        let indent = self.edits.indent(kernel.span);
        let body: String =
            lines.into_iter().chain(results).map(|line| format!("{indent}    {line}\n")).collect();
        format!("{{\n{body}{indent}}}")
    }

    pub(super) fn choose_behaviours(&mut self, classes: &mut [Class]) {
        let mut search = Behaviours { translator: self, found: Vec::new() };
        classes.iter_mut().for_each(|class| search.class(class));
        let found = search.found;
        let program = self.context.program;
        let is_free = |name: &String| program.iter().all(|file| !file.text.contains(name));
        for class in &found {
            let named = |stem: &str| ["Software", "Hardware"].map(|form| format!("{form}{stem}"));
            let plain = (found.len() == 1 && program.len() == 1).then(|| named("Behaviour"));
            let names =
                plain.into_iter().chain([named(class)]).find(|names| names.iter().all(is_free));
            self.behaviours.extend(names.map(|names| (class.clone(), names)));
        }
    }

    /// A behaviour can become two unrelated classes if its name serves only to pass a new one on.
    fn can_split(&self, class: &Class) -> bool {
        let name = &class.name.text;
        let is_behaviour = class
            .superclass
            .as_ref()
            .is_some_and(|parent| self.edits.text[parent.span.range()].ends_with("Behaviour"));
        let is_only_passed = self.context.program.iter().all(|file| {
            let survey = &file.survey;
            survey.mentions.get(name)
                == survey.passed_new.get(name).filter(|_| file.text == self.edits.text)
        });
        let is_per_object = class.body.members.iter().all(|member| match member {
            Member::Fields(fields) => !fields.modifiers.has(Modifier::Static),
            Member::Method(method) => !method.modifiers.has(Modifier::Static),
            Member::Initializer { is_static, .. } => !is_static,
            Member::Class(_) => false,
        });
        let is_public_file =
            self.edits.indent(class.span).is_empty() && class.modifiers.has(Modifier::Public);
        let is_declared_once = self.edits.text.matches(&format!("class {name} ")).count() == 1;
        is_behaviour
            && is_only_passed
            && is_per_object
            && !is_public_file
            && is_declared_once
            && self.context.launches.lies_within(class.span)
            && !self.context.launches.relies_on(name)
    }

    fn forms_of(&self, class: &Ident) -> Option<[String; 2]> {
        self.behaviours.iter().find(|(name, _)| *name == class.text).map(|(_, names)| names.clone())
    }

    /// Writes the class twice, if it is one of the chosen behaviours.
    pub(super) fn split_behaviour(&mut self, class: &mut Class) -> bool {
        let Some([software, hardware]) = self.forms_of(&class.name) else { return false };
        let copies =
            [(software, Forms::Software), (hardware, Forms::Hardware)].map(|(name, forms)| {
                let outer = mem::replace(&mut self.forms, forms);
                let copy = self.translated(class.span, |this| {
                    this.edits.replace(class.name.span, &name);
                    for member in &class.body.members {
                        if let Member::Method(constructor @ Method { result: None, .. }) = member {
                            this.edits.replace(constructor.name.span, &name);
                        }
                    }
                    visit::walk_class(this, class);
                });
                self.forms = outer;
                copy
            });
        self.edits
            .replace(class.span, copies.join(&format!("\n\n{}", self.edits.indent(class.span))));
        true
    }

    /// Makes `new B(…)` choose between the two classes that `B` has become.
    pub(super) fn choose_behaviour(&mut self, expr: &mut Expr) -> bool {
        let Some((span, names)) =
            created_class(expr).and_then(|class| Some((class.span, self.forms_of(class)?)))
        else {
            return false;
        };
        let [software, hardware] = names.map(|name| {
            self.translated(expr.span, |this| {
                this.edits.replace(span, name);
                visit::walk_expr(this, expr);
            })
        });
        self.edits.replace(expr.span, format!("{} ? {hardware} : {software}", self.mode_test()));
        true
    }
}
