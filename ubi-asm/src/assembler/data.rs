//! Variables: `v01="00030004","00020001"` as in the paper, or `name: shared i32[3] = 1,2,3`.

use std::ops::RangeInclusive;

use super::names::Names;
use super::tokens::{Cursor, Token};
use crate::errors::{Error, Problem};
use crate::{Role, Shape, Type, Variable};

impl Cursor<'_, '_> {
    /// What follows a variable's name.
    pub fn variable(&mut self, name: &str, names: &Names) -> Result<Variable, Error> {
        if self.eat("=") {
            let data = self.data_words()?;
            let shape = Shape::new(Type::I16, [data.len() as u32]);
            return Ok(Variable { name: name.into(), role: Role::PerPe, shape, data });
        }
        self.expect("`:`")?;
        let mut variable = Variable::zeroed(name, self.role(), self.shape(names)?);
        if !self.eat("=") {
            return Ok(variable);
        }
        let (start, shape) = (self.span(), &variable.shape);
        let (given, wanted, of) = if let Token::Text(_) = self.peek() {
            variable.data = self.data_words()?;
            if variable.data.len() as u64 <= shape.words() {
                return Ok(variable);
            }
            (variable.data.len() as u64 / 2, shape.words() / 2, "data words")
        } else {
            let values = self.list(|cursor| cursor.constant(names, values_of(shape.element)))?;
            if values.len() as u64 == shape.elements() {
                return Ok(variable.with_values(values.into_iter().map(|value| value as i64)));
            }
            (values.len() as u64, shape.elements(), "values")
        };
        Err(Problem::DataLength { given, wanted, of }.at(self.since(&start)))
    }

    fn role(&mut self) -> Role {
        self.keyword([("shared", Role::Shared), ("hidden", Role::Hidden)]).unwrap_or(Role::PerPe)
    }

    fn shape(&mut self, names: &Names) -> Result<Shape, Error> {
        let element = self.keyword(Type::ALL.map(|element| (element.name(), element)));
        let element =
            element.ok_or(self.expected("`bool`, `i16`, `u16`, `i32`, `u32`, `i64` or `u64`"))?;
        let mut extents = Vec::new();
        while self.eat("[") {
            extents.push(self.count(names, u32::MAX)?);
            self.expect("`]`")?;
        }
        Ok(Shape { element, extents })
    }

    fn keyword<T>(&mut self, choices: impl IntoIterator<Item = (&'static str, T)>) -> Option<T> {
        self.take(|token| {
            let Token::Name(name) = token else { return None };
            Some(choices.into_iter().find(|(keyword, _)| name.eq_ignore_ascii_case(keyword))?.1)
        })
    }

    fn data_words(&mut self) -> Result<Vec<u16>, Error> {
        let pairs = self.list(|cursor| {
            let bad = Problem::BadDataWord.at(cursor.span());
            cursor.take(data_word).map(|word| [word as u16, (word >> 16) as u16]).ok_or(bad)
        })?;
        Ok(pairs.into_flattened())
    }
}

fn data_word(token: Token) -> Option<u32> {
    let Token::Text(quoted) = token else { return None };
    let digits = &quoted[1..quoted.len() - 1];
    u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 8 && !digits.starts_with('+'))
}

/// An integer may be written signed or unsigned.
fn values_of(element: Type) -> RangeInclusive<i128> {
    let count = 1 << (16 * element.words());
    if element == Type::Bool { 0..=1 } else { -count / 2..=count - 1 }
}
