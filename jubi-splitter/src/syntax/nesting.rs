//! Checks on the tokens' nesting: that braces pair up, and that the tree will be shallow enough
//! for every later phase to recurse over it.

use super::error::{Problem, SyntaxError};
use super::token::Kind::*;
use super::token::{Token, kind_at};

/// How many brackets may be open at once, and how many loops.
pub const MAX_BRACKETS: usize = 500;

/// How many operators, keywords and brackets one chain of `+` or `else if` may hold, counting
/// those of the chains around it.
pub const MAX_CHAIN: usize = 10_000;

/// Blames the first pair of braces that are indented differently, since a missing brace shifts
/// every pair around it and the parser would notice only far away.
pub fn unmatched_brace(tokens: &[Token], text: &str) -> Option<SyntaxError> {
    let count = |kind| tokens.iter().filter(|token| token.kind == kind).count();
    let lacks_closer = count(OpenBrace) > count(CloseBrace);
    let blame = |opener: &Token, closer: &Token| match lacks_closer {
        true => Problem::Unclosed("}").at(opener.span),
        false => Problem::ExtraBrace.at(closer.span),
    };
    let (mut open, mut pairs) = (Vec::new(), Vec::new());
    let mut unmatched = None;
    for token in tokens {
        match token.kind {
            OpenBrace => open.push(token),
            CloseBrace if open.is_empty() => {
                unmatched = Some(Problem::ExtraBrace.at(token.span));
                break;
            }
            CloseBrace => pairs.extend(open.pop().map(|opener| (opener, token))),
            _ => {}
        }
    }
    let unmatched = unmatched.or(open.last().map(|last| Problem::Unclosed("}").at(last.span)))?;
    let lines = Indents::new(text);
    let shifted = pairs.into_iter().find(|(opener, closer)| {
        let (opened, closed) = (lines.indent(opener), lines.indent(closer));
        if lacks_closer { closed < opened } else { closed > opened }
    });
    Some(shifted.map_or(unmatched, |(opener, closer)| blame(opener, closer)))
}

/// Where each line ends, and how far it is indented.
struct Indents(Vec<(usize, usize)>);

impl Indents {
    fn new(text: &str) -> Indents {
        let lines = text.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some((*end, line.len() - line.trim_start().len()))
        });
        Indents(lines.collect())
    }

    fn indent(&self, token: &Token) -> usize {
        self.0[self.0.partition_point(|&(end, _)| end < token.span.end as usize)].1
    }
}

/// Bounds on the height of the trees inside one open bracket.
#[derive(Default)]
struct Level {
    /// Tokens of the current statement or argument that may add a node above another.
    links: usize,
    /// The tallest bracket in that statement.
    tallest_child: usize,
    /// The tallest statement so far.
    tallest: usize,
    /// The loops around the current token, from the outermost bracket on.
    loops: usize,
    /// The `do`s of the current statement that have yet to meet their `while`.
    open_dos: usize,
}

pub fn too_deep(tokens: &[Token]) -> Option<SyntaxError> {
    let mut outer = Vec::new();
    let mut level = Level::default();
    for (index, token) in tokens.iter().enumerate() {
        match token.kind {
            Name | Literal | Semicolon | Comma => {}
            OpenParen | OpenCast | OpenLambda | OpenBracket | OpenBrace | OpenAngle => {
                level.links += 1;
                let inner = Level { loops: level.loops, ..Level::default() };
                outer.push(std::mem::replace(&mut level, inner));
            }
            CloseParen | CloseBracket | CloseBrace | CloseAngle => {
                let height = level.tallest;
                level = outer.pop().unwrap_or_default();
                level.tallest_child = level.tallest_child.max(height);
            }
            For | Parallelfor | While | Do => {
                level.links += 1;
                level.loops += 1;
                level.open_dos += usize::from(token.kind == Do);
            }
            _ => level.links += 1,
        }
        level.tallest = level.tallest.max(level.links + level.tallest_child);
        if outer.len().max(level.loops) > MAX_BRACKETS || level.tallest > MAX_CHAIN {
            return Some(Problem::TooDeep.at(token.span));
        }
        let loops = outer.last().map_or(0, |around| around.loops);
        let ends_statement = matches!(token.kind, Semicolon | CloseBrace);
        if ends_statement && level.open_dos > 0 && kind_at(tokens, index + 1) == While {
            (level.open_dos, level.loops) = (level.open_dos - 1, loops);
        } else if ends_chain(tokens, index) {
            level = Level { tallest: level.tallest, loops, ..Level::default() };
        } else if token.kind == Else {
            level.loops = loops;
        }
    }
    None
}

fn ends_chain(tokens: &[Token], index: usize) -> bool {
    match (tokens[index].kind, kind_at(tokens, index + 1)) {
        (Comma | Case, _) => true,
        (Semicolon, next) => next != Else,
        (CloseBrace, next) => matches!(
            next,
            Name | Primitive(_)
                | Void
                | Modifier(_)
                | At
                | Class
                | If
                | For
                | Parallelfor
                | Jubi
                | Do
                | While
                | Switch
                | Try
                | OpenBrace
        ),
        _ => false,
    }
}
