//! Settles what one token of lookahead cannot: whether `<` opens type arguments, whether `(` opens
//! a cast or a lambda's parameters, and whether `->` ends a `case`. Each step takes linear time.

use jubi_ir::Span;

use super::ast::BinaryOp;
use super::token::Kind::{self, *};
use super::token::{Token, kind_at, kind_before};

pub fn classify(tokens: &[Token]) -> Vec<Token> {
    let mut tokens = tokens.to_vec();
    let followers = mark_lambdas(&mut tokens);
    let mut tokens = mark_angles(&tokens, &followers);
    for index in 0..tokens.len() {
        if tokens[index].kind == OpenParen && is_cast(&tokens, index) {
            tokens[index].kind = OpenCast;
        }
    }
    tokens
}

/// Marks the arrows of cases and the parentheses of lambdas. Returns, for each `(`, the kind of
/// token that follows its `)`.
fn mark_lambdas(tokens: &mut [Token]) -> Vec<Kind> {
    let mut followers = vec![Semicolon; tokens.len()];
    let mut open = Vec::new();
    let mut in_label = false;
    for index in 0..tokens.len() {
        match tokens[index].kind {
            Case | Default => in_label = true,
            Semicolon | OpenBrace => in_label = false,
            Colon if kind_at(tokens, index + 2) != Arrow => in_label = false,
            Arrow if std::mem::take(&mut in_label) => tokens[index].kind = CaseArrow,
            OpenParen => open.push(index),
            CloseParen => {
                let Some(opener) = open.pop() else { continue };
                followers[opener] = kind_at(tokens, index + 1);
                if followers[opener] == Arrow && !in_label {
                    tokens[opener].kind = OpenLambda;
                }
            }
            _ => {}
        }
    }
    followers
}

/// Marks `<` and `>` around types, and splits a `>>` that closes two of them.
fn mark_angles(tokens: &[Token], followers: &[Kind]) -> Vec<Token> {
    let mut done: Vec<Token> = Vec::with_capacity(tokens.len());
    // For each open bracket, whether declarations may stand directly inside it.
    let mut declares = Vec::new();
    // Each `<` since the last token that cannot be part of a type.
    let mut pending: Vec<usize> = Vec::new();
    let (mut has_bound, mut in_record_header) = (false, false);
    for (index, &token) in tokens.iter().enumerate() {
        let may_declare = declares.last().copied().unwrap_or(true);
        let closes = angles_closed(token.kind);
        if let Some(kept) = pending.len().checked_sub(closes).filter(|_| closes > 0)
            && is_type_list(&done[..pending[kept]], kind_at(tokens, index + 1), may_declare)
        {
            for (opener, start) in pending.drain(kept..).zip(token.span.start..) {
                done[opener].kind = OpenAngle;
                done.push(Token {
                    kind: CloseAngle,
                    span: Span { start, end: start + 1, ..token.span },
                });
            }
            continue;
        }
        match token.kind {
            Operator(BinaryOp::Lt) => pending.push(done.len()),
            Name | Dot | Comma | Primitive(_) | EmptyBrackets(_) | Super => {}
            Extends => has_bound = true,
            Ampersand if has_bound => {}
            Question if matches!(kind_before(tokens, index), Operator(BinaryOp::Lt) | Comma) => {}
            kind => {
                pending.clear();
                has_bound = false;
                match kind {
                    Record => in_record_header = true,
                    OpenParen if std::mem::take(&mut in_record_header) => declares.push(true),
                    OpenParen => declares.push(opens_parameters(&done, followers[index])),
                    OpenLambda => declares.push(true),
                    OpenBrace => declares.push(opens_block(&done, may_declare)),
                    CloseParen | CloseBrace => _ = declares.pop(),
                    _ => {}
                }
            }
        }
        done.push(token);
    }
    done
}

fn angles_closed(kind: Kind) -> usize {
    match kind {
        Operator(BinaryOp::Gt) => 1,
        Operator(BinaryOp::Shr) => 2,
        Operator(BinaryOp::Ushr) => 3,
        _ => 0,
    }
}

/// Judges `<…>` that holds only what types may, since `f(a < b, c > d)` does too.
fn is_type_list(before: &[Token], after: Kind, may_declare: bool) -> bool {
    if matches!(last(before), Dot | ColonColon) {
        return true;
    }
    match after {
        Name => may_declare || before_name(before) == Instanceof,
        OpenParen => matches!(before_name(before), New | Record),
        Plus | Minus | Step(_) => false,
        _ => !after.starts_operand(),
    }
}

fn opens_parameters(before: &[Token], follower: Kind) -> bool {
    match before {
        [.., result, name] if name.kind == Name => match result.kind {
            Name | Primitive(_) | Void | EmptyBrackets(_) | CloseAngle | Modifier(_) => true,
            New | Dot => false,
            _ => matches!(follower, OpenBrace | Throws),
        },
        _ => matches!(last(before), For | Parallelfor),
    }
}

/// The other kind of `{` opens an array's elements.
fn opens_block(before: &[Token], may_declare: bool) -> bool {
    match last(before) {
        Assign | EmptyBrackets(_) | Comma => false,
        OpenBrace => may_declare,
        _ => true,
    }
}

fn is_cast(tokens: &[Token], opener: usize) -> bool {
    let opens_something_else = matches!(
        kind_before(tokens, opener),
        Name | This
            | Super
            | CloseAngle
            | If
            | While
            | For
            | Parallelfor
            | Switch
            | Catch
            | Synchronized
    );
    if opens_something_else {
        return false;
    }
    let inside = &tokens[opener + 1..];
    let in_type = |token: &&Token| {
        matches!(
            token.kind,
            Name | Dot
                | Comma
                | Primitive(_)
                | EmptyBrackets(_)
                | Question
                | Extends
                | Super
                | Ampersand
                | OpenAngle
                | CloseAngle
        )
    };
    let length = inside.iter().take_while(in_type).count();
    kind_at(inside, length) == CloseParen
        && match kind_at(inside, 0) {
            Primitive(_) => true,
            Name => {
                let after = kind_at(inside, length + 1);
                after.starts_operand() || matches!(after, Primitive(_))
            }
            _ => false,
        }
}

fn last(tokens: &[Token]) -> Kind {
    kind_before(tokens, tokens.len())
}

/// The token before the dotted name that ends `tokens`.
fn before_name(mut tokens: &[Token]) -> Kind {
    while let [rest @ .., Token { kind: Dot, .. }, Token { kind: Name, .. }] = tokens {
        tokens = rest;
    }
    kind_at(tokens, tokens.len().wrapping_sub(2))
}
