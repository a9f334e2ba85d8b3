//! From source text to a syntax tree.
//!
//! The lexer's tokens go through two passes before the LALR(1) grammar sees them: `words` finds
//! the contextual keywords, and `brackets` settles what each `<` and `(` opens. After an error,
//! `recovery` mends the tokens and parsing starts again.

pub mod ast;
mod brackets;
mod build;
mod draft;
mod error;
mod files;
mod literal;
mod nesting;
mod record;
mod recovery;
mod token;
pub(crate) mod visit;
mod words;

#[cfg(test)]
mod tests;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused_imports)]
    grammar,
    "/syntax/grammar.rs"
);

use jubi_ir::{Diagnostic, Span};
use lalrpop_util::ParseError;

use ast::{CompilationUnit, UbiFile};
use build::Builder;
pub(crate) use draft::Draft;
use error::{Problem, SyntaxError};
use files::Item;
use recovery::Recovery;
pub(crate) use token::Kind as TokenKind;
use token::Token;
use words::Dialect;

/// The longest source file, in bytes.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// Each repair costs one more parse of the file.
const MAX_REPAIRS: usize = 30;

/// Parses a `.jubi` or `.java` file.
pub fn parse(file: u32, text: &str) -> (CompilationUnit, Vec<Diagnostic>) {
    let (items, mut errors) = parse_items(file, text, Dialect::Jubi);
    let unit = files::compilation_unit(items, whole(file, text), &mut errors);
    (unit, error::diagnostics(errors, text))
}

/// Parses a `.ubi` file.
pub fn parse_ubi(file: u32, text: &str) -> (UbiFile, Vec<Diagnostic>) {
    let (items, mut errors) = parse_items(file, text, Dialect::Ubi);
    let ubi = files::ubi_file(items, whole(file, text), &mut errors);
    (ubi, error::diagnostics(errors, text))
}

fn whole(file: u32, text: &str) -> Span {
    Span { file, start: 0, end: text.len() as u32 }
}

fn parse_items(file: u32, text: &str, dialect: Dialect) -> (Vec<Item>, Vec<SyntaxError>) {
    if text.len() > MAX_SOURCE_BYTES {
        return (Vec::new(), vec![Problem::FileTooLarge.at(Span { file, start: 0, end: 0 })]);
    }
    let (tokens, mut errors) = token::lex(file, text);
    if errors.is_empty() {
        errors.extend(nesting::unmatched_brace(&tokens, text));
    }
    if !errors.is_empty() {
        return (Vec::new(), errors);
    }
    parse_tokens(text, words::classify(&tokens, text, dialect))
}

fn parse_tokens(text: &str, tokens: Vec<Token>) -> (Vec<Item>, Vec<SyntaxError>) {
    let mut recovery = Recovery::new(text, tokens);
    for _ in 0..MAX_REPAIRS {
        let tokens = brackets::classify(recovery.tokens());
        if let Some(error) = nesting::too_deep(&tokens) {
            return (Vec::new(), recovery.finish(vec![error]));
        }
        match attempt(text, tokens) {
            Ok((items, errors)) => return (items, recovery.finish(errors)),
            Err(refusal) => recovery.repair(&refusal),
        }
    }
    (Vec::new(), recovery.finish(Vec::new()))
}

/// The token that the grammar refused, if the file did not end, and what it would accept.
struct Refusal {
    found: Option<Token>,
    accepted: Vec<String>,
}

impl Refusal {
    fn accepts(&self, terminal: &str) -> bool {
        self.accepted.iter().any(|name| name.trim_matches('"') == terminal)
    }
}

fn attempt(text: &str, tokens: Vec<Token>) -> Result<(Vec<Item>, Vec<SyntaxError>), Refusal> {
    let mut builder = Builder::new(text);
    let stream = tokens.into_iter().map(|token| ((), token, ()));
    let (found, accepted) = match grammar::ItemsParser::new().parse(&mut builder, stream) {
        Ok(items) => return Ok((items, builder.errors)),
        Err(ParseError::UnrecognizedToken { token, expected }) => (Some(token.1), expected),
        Err(ParseError::UnrecognizedEof { expected, .. }) => (None, expected),
        Err(_) => unreachable!("the tokens are given and no action fails"),
    };
    Err(Refusal { found, accepted })
}
