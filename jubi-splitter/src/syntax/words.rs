//! Finds the words that are keywords only in some places, from their neighbours.
//!
//! It also joins `[` `]` into one token, and an annotation's arguments into another.

use super::ast::{BinaryOp, Modifier};
use super::error::Form;
use super::token::{Kind, Token, kind_at};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Jubi,
    Ubi,
}

pub fn classify(tokens: &[Token], text: &str, dialect: Dialect) -> Vec<Token> {
    let mut done: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut rest = tokens;
    let mut in_annotation_name = false;
    while let Some(&token) = rest.first() {
        let before = done.last().map_or(Kind::Semicolon, |token| token.kind);
        let place = Place { before, rest, text };
        let (kind, length) = match (token.kind, place.ahead(1)) {
            (Kind::OpenBracket, Kind::CloseBracket | Kind::Comma) => empty_brackets(rest),
            (Kind::OpenParen, _) if in_annotation_name => annotation_args(rest),
            (Kind::Name, _) => (place.word(dialect).unwrap_or(Kind::Name), 1),
            _ => (place.keyword(), 1),
        };
        in_annotation_name = match kind {
            Kind::Name => before == Kind::At || in_annotation_name && before == Kind::Dot,
            _ => in_annotation_name && kind == Kind::Dot,
        };
        done.push(Token { kind, span: token.span.to(rest[length - 1].span) });
        rest = &rest[length..];
    }
    done
}

fn empty_brackets(tokens: &[Token]) -> (Kind, usize) {
    let commas = tokens[1..].iter().take(254).take_while(|token| token.kind == Kind::Comma).count();
    match kind_at(tokens, commas + 1) {
        Kind::CloseBracket => (Kind::EmptyBrackets(commas as u8), commas + 2),
        _ => (Kind::OpenBracket, 1),
    }
}

fn annotation_args(tokens: &[Token]) -> (Kind, usize) {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        match token.kind {
            Kind::OpenParen => depth += 1,
            Kind::CloseParen if depth == 1 => return (Kind::AnnotationArgs, index + 1),
            Kind::CloseParen => depth -= 1,
            Kind::Semicolon | Kind::At => break,
            _ => {}
        }
    }
    (Kind::OpenParen, 1)
}

/// The first token of `rest`, with its neighbours.
struct Place<'a> {
    before: Kind,
    rest: &'a [Token],
    text: &'a str,
}

impl Place<'_> {
    fn ahead(&self, distance: usize) -> Kind {
        kind_at(self.rest, distance)
    }

    fn spelling(&self, distance: usize) -> &str {
        self.rest.get(distance).map_or("", |token| &self.text[token.span.range()])
    }

    fn keyword(&self) -> Kind {
        use Kind::*;
        match (self.ahead(0), self.ahead(1)) {
            (Default, Name | Primitive(_) | Void | Modifier(_) | At | Operator(BinaryOp::Lt)) => {
                Modifier(self::Modifier::Default)
            }
            (Synchronized, next) if next != OpenParen => Modifier(self::Modifier::Synchronized),
            (At, Interface) => Unsupported(Form::AnnotationType),
            (Operator(BinaryOp::Lt), At) => Unsupported(Form::TypeAnnotation),
            (Case, Name) if self.ahead(2) == Name => Unsupported(Form::CasePattern),
            (kind, _) => kind,
        }
    }

    fn word(&self, dialect: Dialect) -> Option<Kind> {
        use Kind::{Name, OpenParen, Operator, Unsupported};
        let modifier = |modifier| self.precedes_declaration().then_some(Kind::Modifier(modifier));
        match (self.spelling(0), self.ahead(1), self.ahead(2)) {
            ("in", ..) => modifier(Modifier::In),
            ("out", ..) => modifier(Modifier::Out),
            ("uniform", ..) if dialect == Dialect::Ubi => modifier(Modifier::Uniform),
            ("shared", ..) if dialect == Dialect::Ubi => modifier(Modifier::Shared),
            ("yield", ..) => self.is_yield().then_some(Kind::Yield),
            ("record", Name, OpenParen | Operator(BinaryOp::Lt)) => Some(Kind::Record),
            ("sealed", next, _) if next.starts_class() => Some(Unsupported(Form::Sealed)),
            ("non", Kind::Minus, Name)
                if self.spelling(2) == "sealed" && self.ahead(3).starts_class() =>
            {
                Some(Unsupported(Form::Sealed))
            }
            ("module", Name, Kind::Dot | Kind::OpenBrace) if self.starts_statement() => {
                Some(Unsupported(Form::Module))
            }
            _ => None,
        }
    }

    fn starts_statement(&self) -> bool {
        use Kind::*;
        matches!(
            self.before,
            Semicolon | OpenBrace | CloseBrace | Colon | CloseParen | Else | Arrow
        )
    }

    fn precedes_declaration(&self) -> bool {
        use Kind::*;
        let follows = match self.ahead(1) {
            Primitive(_) | Modifier(_) | At => true,
            Name => matches!(self.ahead(2), Name | Primitive(_) | Modifier(_) | OpenBracket | Dot),
            _ => false,
        };
        follows && !matches!(self.before, Dot | Primitive(_) | Assign)
    }

    fn is_yield(&self) -> bool {
        use Kind::*;
        self.starts_statement()
            && match self.ahead(1) {
                Step(_) => self.ahead(2) != Semicolon,
                next => next.starts_operand() || matches!(next, Plus | Minus | Primitive(_)),
            }
    }
}
