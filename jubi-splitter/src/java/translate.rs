//! Rewrites what is Jubi's own in a file, and leaves the Java as it stands.

use std::mem;

use jubi_ir::Span;

use super::edits::Edits;
use super::natives;
use super::params::Params;
use super::support::{MATH, PACKAGE, Support};
use super::survey::{File, dotted, is_math};
use super::ubicom::Launches;
use crate::check::LIBRARY_ANNOTATIONS;
use crate::columns::Kinds;
use crate::syntax::ast::*;
use crate::syntax::visit::{self, Visitor};

/// What is known of the whole program.
pub struct Context<'a> {
    pub program: &'a [File<'a>],
    pub support: &'a Support<'a>,
    pub params: Params<'a>,
    pub launches: Launches,
    pub kinds: Kinds,
    /// The keyword of each `parallelfor` over a population.
    pub sweeps: Vec<Span>,
}

/// Which forms of its kernels the code at hand gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Forms {
    Both,
    Software,
    Hardware,
}

pub struct Translator<'a> {
    pub context: &'a Context<'a>,
    pub edits: Edits<'a>,
    pub forms: Forms,
    /// The behaviours that become two classes, each with the names of the two.
    pub behaviours: Vec<(String, [String; 2])>,
    /// Inside a `#jubi` block, the counter that `[NPE]` stands for.
    pub this_pe: Option<&'static str>,
    /// The library class at hand. It is beside the other library classes, whatever their package.
    library_class: Option<String>,
}

/// A file of the program, with the name of its public class or else its first.
pub fn program_file(context: &Context, file: &File) -> Option<(String, String)> {
    let mut classes = file.unit.classes.clone();
    let is_public = |class: &&Class| class.modifiers.has(Modifier::Public);
    let name = classes.iter().find(is_public).or(classes.first())?.name.text.clone();
    let mut translator = Translator::new(context, file);
    translator.choose_behaviours(&mut classes);
    translator.imports(file);
    for class in &mut classes {
        let public = class.modifiers.find(Modifier::Public).filter(|_| class.name.text != name);
        public.into_iter().for_each(|public| translator.edits.remove(public));
        translator.class(class);
    }
    Some((name, translator.edits.apply(file.unit.span)))
}

pub fn library_class(context: &Context, file: &File, is_nested: bool) -> String {
    let mut class = file.unit.classes[0].clone();
    let mut translator = Translator::new(context, file);
    translator.library_class = Some(class.name.text.clone());
    translator.class(&mut class);
    format!("{}{}", if is_nested { "static " } else { "" }, translator.edits.apply(class.span))
}

fn brackets(count: usize) -> String {
    "[]".repeat(count)
}

/// An array's or a table's element type, and how many dimensions that takes off.
fn peel(ty: &mut Type) -> Option<(&mut Type, usize)> {
    match &mut ty.kind {
        TypeKind::Array(element) => Some((element, 1)),
        TypeKind::Table(element, rank) => Some((element, *rank)),
        _ => None,
    }
}

impl<'a> Translator<'a> {
    fn new(context: &'a Context<'a>, file: &File<'a>) -> Self {
        let edits = Edits::new(file.text);
        Translator {
            context,
            edits,
            forms: Forms::Both,
            behaviours: Vec::new(),
            this_pe: None,
            library_class: None,
        }
    }

    /// The span's text with the edits that `edit` makes, which do not go into the file.
    pub fn translated(&mut self, span: Span, edit: impl FnOnce(&mut Self)) -> String {
        let fresh = Edits::new(self.edits.text);
        let outer = mem::replace(&mut self.edits, fresh);
        edit(self);
        mem::replace(&mut self.edits, outer).apply(span)
    }

    fn imports(&mut self, file: &File) {
        let support = self.context.support;
        for import in &file.unit.imports {
            let is_ours = import.path[0].text == PACKAGE;
            if is_math(&import.path) && support.has(MATH) && support.is_packaged {
                self.edits.replace(import.path[0].span.to(import.path[1].span), PACKAGE);
            } else if is_math(&import.path) && support.has(MATH) || is_ours && !support.is_packaged
            {
                self.edits.remove(import.span);
            }
        }
        let added: String = (support.imports(file, self.context.program).iter())
            .map(|class| format!("import {class};\n"))
            .collect();
        if added.is_empty() {
            return;
        }
        let after_package = file.unit.package.last().and_then(|last| {
            Some(last.span.end + file.text[last.span.end as usize..].find(';')? as u32 + 1)
        });
        match (file.unit.imports.first(), after_package) {
            (Some(first), _) => self.edits.insert(first.span.start, added),
            (None, Some(at)) => self.edits.insert(at, format!("\n\n{}", added.trim_end())),
            (None, None) => {
                let mark = file.text.len() - file.text.trim_start_matches('\u{feff}').len();
                self.edits.insert(mark as u32, added + "\n");
            }
        }
    }

    /// Points a qualified name at the class that is written beside the program.
    fn requalify(&mut self, path: &[Ident]) -> bool {
        let support = self.context.support;
        let class = match path {
            [package, class, ..] if package.text == PACKAGE => class,
            [_, _, class, ..] if is_math(path) && support.has(MATH) => class,
            _ => return false,
        };
        let name = if self.library_class.is_some() {
            class.text.clone()
        } else {
            support.qualified(&class.text)
        };
        self.edits.replace(path[0].span.to(class.span), name);
        true
    }

    fn modifiers(&mut self, modifiers: &Modifiers) {
        let directions = [Modifier::In, Modifier::Out].map(|direction| modifiers.find(direction));
        let names = LIBRARY_ANNOTATIONS.into_iter().chain(["Param"]);
        let ours = names.map(|name| modifiers.annotation(name).map(|found| found.span));
        directions.into_iter().chain(ours).flatten().for_each(|span| self.edits.remove(span));
    }

    fn add_implied(&mut self, class: &Class) {
        let library = self.context.support.qualified("");
        if let Some(Ok(members)) = self.context.kinds.implied(class, &library) {
            let indent = self.edits.indent(class.span);
            let lines: String =
                members.lines().map(|line| format!("{indent}    {line}\n")).collect();
            self.edits.insert(class.span.end - 1, format!("\n{lines}{indent}"));
        }
    }

    /// `int a[3]` becomes `int a[] = new int[3]`.
    fn allocate(&mut self, ty: &mut Type, declarator: &mut Declarator) {
        let sizes = declarator.dims[0].span.to(declarator.dims[declarator.dims.len() - 1].span);
        let empty = brackets(declarator.dims.len());
        if let Some(init) = &mut declarator.init {
            self.edits.replace(sizes, empty);
            return self.expr(init);
        }
        let written = self.translated(ty.span, |this| this.ty(ty));
        let element = written.split(['<', '[']).next().unwrap_or_default().trim_end();
        let inner = written.rsplit('>').next().unwrap_or_default().matches('[').count();
        self.edits.insert(sizes.start, format!("{empty} = new {element}"));
        visit::walk_declarator(self, declarator);
        self.edits.insert(sizes.end, brackets(inner));
    }
}

impl Visitor for Translator<'_> {
    fn class(&mut self, class: &mut Class) {
        if !self.split_behaviour(class) {
            visit::walk_class(self, class);
        }
        if self.library_class.is_none() {
            self.add_implied(class);
        }
    }

    fn method(&mut self, method: &mut Method) {
        self.modifiers(&method.modifiers);
        if let (Some(class), Some(native)) =
            (&self.library_class, method.modifiers.find(Modifier::Native))
        {
            let params: Vec<&str> =
                method.params.iter().map(|param| param.name.text.as_str()).collect();
            let body = natives::body(class, &method.name.text, &params);
            self.edits.remove(native);
            self.edits.replace(
                Span { start: method.span.end - 1, ..method.span },
                format!(" {{ {body} }}"),
            );
        }
        visit::walk_method(self, method);
    }

    fn param(&mut self, param: &mut Param) {
        self.modifiers(&param.modifiers);
        let (mut ty, mut rank, name) = (&mut param.ty, 0, param.name.span);
        while ty.span.end > name.end {
            let (element, dimensions) = peel(ty).expect("only brackets follow a name");
            (ty, rank) = (element, rank + dimensions);
        }
        self.edits.replace(Span { start: name.end, ..param.span }, brackets(rank));
        self.ty(ty);
    }

    fn variables(&mut self, variables: &mut Variables) {
        self.modifiers(&variables.modifiers);
        self.ty(&mut variables.ty);
        let is_param = variables.modifiers.annotation("Param").is_some();
        for declarator in &mut variables.declarators {
            match &declarator.init {
                Some(init) if is_param => {
                    let value = self.context.params.initialiser(
                        &variables.ty,
                        &declarator.name,
                        &self.edits.text[init.span.range()],
                    );
                    self.edits.replace(init.span, value);
                }
                _ if declarator.sizes().next().is_some() => {
                    self.allocate(&mut variables.ty, declarator)
                }
                _ => visit::walk_declarator(self, declarator),
            }
        }
    }

    fn ty(&mut self, ty: &mut Type) {
        match &ty.kind {
            TypeKind::Table(element, rank) => {
                self.edits.replace(Span { start: element.span.end, ..ty.span }, brackets(*rank));
            }
            TypeKind::Named(segments) if segments.len() > 1 => {
                self.requalify(
                    &segments.iter().map(|segment| segment.name.clone()).collect::<Vec<_>>(),
                );
            }
            _ => {}
        }
        visit::walk_type(self, ty);
    }

    fn stmt(&mut self, stmt: &mut Stmt) {
        if !self.accelerated(stmt) {
            self.plain(stmt);
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let (ExprKind::Index { array, index }, Some(pe)) = (&mut expr.kind, self.this_pe)
            && is_npe(index)
        {
            self.edits.replace(index.span, pe);
            return self.expr(array);
        }
        let is_requalified = dotted(expr).is_some_and(|path| self.requalify(&path));
        if !is_requalified && !self.choose_behaviour(expr) {
            visit::walk_expr(self, expr);
        }
    }
}

fn is_npe(index: &Expr) -> bool {
    match &index.kind {
        ExprKind::Paren(inner) => is_npe(inner),
        ExprKind::Name(name) => name.text == crate::ubi::NPE,
        _ => false,
    }
}
