//! Expressions and operands. Constants are worked out as they are read; addresses wait for the end.

use std::ops::RangeInclusive;

use super::names::{Meaning, Names};
use super::tokens::{Cursor, Token, register};
use crate::Operand;
use crate::errors::{Error, Problem, Span};

const MAX_NESTING: u32 = 64;

/// From the loosest binding to the tightest, as in Java.
const OPERATORS: [&[&str]; 6] =
    [&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

/// A constant, plus the address of a variable or label if one is named.
#[derive(Default)]
pub(super) struct Sum<'a> {
    pub name: Option<(&'a str, Span)>,
    pub offset: i128,
}

pub(super) fn in_range(
    value: i128,
    allowed: RangeInclusive<i128>,
    span: &Span,
) -> Result<i128, Error> {
    if allowed.contains(&value) {
        return Ok(value);
    }
    Err(Problem::OutOfRange { value, allowed }.at(span.clone()))
}

impl<'a> Cursor<'_, 'a> {
    pub fn operand(&mut self, names: &Names) -> Result<Operand<Sum<'a>>, Error> {
        match self.register() {
            Some(Operand::Seq(number)) => return Ok(self.half(number)),
            Some(register) => return Ok(register),
            None => {}
        }
        let bare_index = self.peek() == Token::Sign("[");
        let sum = if bare_index { Sum::default() } else { self.binary(names, 0, 0)? };
        if !self.eat("[") {
            return Ok(Operand::Value(sum));
        }
        let not_an_index = self.expected("a sequencer register");
        let Some(Operand::Seq(index)) = self.register() else { return Err(not_an_index) };
        self.expect("`]`")?;
        Ok(Operand::Indexed(sum, index))
    }

    pub fn constant(
        &mut self,
        names: &Names,
        allowed: RangeInclusive<i128>,
    ) -> Result<i128, Error> {
        let start = self.span();
        let value = known(self.binary(names, 0, 0)?, names)?;
        in_range(value, allowed, &self.since(&start))
    }

    pub fn count(&mut self, names: &Names, most: u32) -> Result<u32, Error> {
        Ok(self.constant(names, 0..=most.into())? as u32)
    }

    fn register(&mut self) -> Option<Operand<Sum<'a>>> {
        self.take(|token| if let Token::Name(name) = token { register(name) } else { None })
    }

    fn half(&mut self, number: u8) -> Operand<Sum<'a>> {
        let half = self.take(|token| match token {
            Token::Directive(half) if half.eq_ignore_ascii_case(".lo") => {
                Some(Operand::Low(number))
            }
            Token::Directive(half) if half.eq_ignore_ascii_case(".hi") => {
                Some(Operand::High(number))
            }
            _ => None,
        });
        half.unwrap_or(Operand::Seq(number))
    }

    fn binary(&mut self, names: &Names, level: usize, depth: u32) -> Result<Sum<'a>, Error> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary(names, depth) };
        let start = self.span();
        let mut left = self.binary(names, level + 1, depth)?;
        while let Token::Sign(operator) = self.peek()
            && operators.contains(&operator)
        {
            self.advance();
            let mut right = self.binary(names, level + 1, depth)?;
            let name = match operator {
                "+" => left.name.take().or_else(|| right.name.take()),
                "-" => left.name.take(),
                _ => None,
            };
            let offset = apply(operator, known(left, names)?, known(right, names)?);
            left = Sum { name, offset: offset.ok_or(Problem::Arithmetic.at(self.since(&start)))? };
        }
        Ok(left)
    }

    fn unary(&mut self, names: &Names, depth: u32) -> Result<Sum<'a>, Error> {
        let (token, span) = (self.peek(), self.span());
        if depth > MAX_NESTING {
            return Err(Problem::TooDeep.at(span));
        }
        self.advance();
        let offset = match token {
            Token::Number(digits) => {
                number(digits).ok_or(Problem::Expected("a number of at most 64 bits").at(span))?
            }
            Token::Name(name) => match names.get(name) {
                Some(Meaning::Constant(value)) => value,
                _ => return Ok(Sum { name: Some((name, span)), offset: 0 }),
            },
            Token::Sign("-") => -known(self.unary(names, depth + 1)?, names)?,
            Token::Sign("~") => !known(self.unary(names, depth + 1)?, names)?,
            Token::Sign("(") => {
                let inner = self.binary(names, 0, depth + 1)?;
                return self.expect("`)`").map(|()| inner);
            }
            _ => return Err(Problem::Expected("a value").at(span)),
        };
        Ok(Sum { name: None, offset })
    }
}

fn known(sum: Sum, names: &Names) -> Result<i128, Error> {
    sum.name.map_or(Ok(sum.offset), |(name, span)| Err(names.problem_with(name).at(span)))
}

fn number(text: &str) -> Option<i128> {
    let text = text.to_ascii_lowercase().replace('_', "");
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (text.as_str(), 10),
    };
    u64::from_str_radix(digits, radix).ok().map(i128::from)
}

fn apply(operator: &str, left: i128, right: i128) -> Option<i128> {
    let distance = u32::try_from(right).ok().filter(|&distance| distance < 64);
    let result = match operator {
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "<<" => left.checked_mul(1 << distance?)?,
        ">>" => left >> distance?,
        "+" => left + right,
        "-" => left - right,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    };
    (result.unsigned_abs() <= u64::MAX.into()).then_some(result)
}
