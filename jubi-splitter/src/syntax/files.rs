//! Sorts a file's top-level items. One grammar reads both kinds of file, so each kind's own rules
//! are applied here.

use jubi_ir::Span;

use super::ast::{CompilationUnit, Ident, Import, Method, Stmt, StmtKind, UbiFile};
use super::error::{Problem, SyntaxError};

pub enum Item {
    Package(Vec<Ident>, Span),
    Import(Import),
    Method(Box<Method>),
    Stmt(Box<Stmt>),
}

pub fn compilation_unit(
    items: Vec<Item>,
    span: Span,
    errors: &mut Vec<SyntaxError>,
) -> CompilationUnit {
    let mut unit = CompilationUnit { span, ..CompilationUnit::default() };
    for (position, item) in items.into_iter().enumerate() {
        match item {
            Item::Package(path, _) if position == 0 => unit.package = path,
            Item::Import(import) if unit.classes.is_empty() => unit.imports.push(import),
            Item::Package(_, span) | Item::Import(Import { span, .. }) => {
                errors.push(Problem::LateHeader.at(span))
            }
            Item::Method(method) => errors.push(Problem::OutsideClass.at(method.name.span)),
            Item::Stmt(stmt) => match stmt.kind {
                StmtKind::Class(class) => unit.classes.push(*class),
                StmtKind::Empty => {}
                _ => errors.push(Problem::OutsideClass.at(stmt.span)),
            },
        }
    }
    unit
}

pub fn ubi_file(items: Vec<Item>, span: Span, errors: &mut Vec<SyntaxError>) -> UbiFile {
    let mut file = UbiFile { span, ..UbiFile::default() };
    for item in items {
        match item {
            Item::Package(_, span) | Item::Import(Import { span, .. }) => {
                errors.push(Problem::NotInUbi.at(span))
            }
            Item::Method(method) => file.methods.push(*method),
            Item::Stmt(stmt) => match stmt.kind {
                StmtKind::Class(class) => errors.push(Problem::NotInUbi.at(class.name.span)),
                StmtKind::Empty => {}
                _ => file.stmts.push(*stmt),
            },
        }
    }
    file
}
