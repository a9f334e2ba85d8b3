//! Variables, labels and constants, which share one name space.

use std::collections::HashMap;

use super::tokens::{Spanned, Token, is_name};
use crate::errors::{Error, Problem, Span, nearest};
use crate::image::MAX_NAME;

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Constant(i128),
    Variable(u32),
    Label(usize),
}

#[derive(Default)]
pub(super) struct Names<'a> {
    /// How the definitions spell each lower-case name, or `None` if they do in several ways.
    spellings: HashMap<String, Option<&'a str>>,
    defined: HashMap<&'a str, (Meaning, Span)>,
}

impl<'a> Names<'a> {
    /// Notes every spelling first, so that what a name means does not depend on where it is used.
    pub fn new(tokens: &[Spanned<'a>]) -> Self {
        let mut names = Names::default();
        for pair in tokens.windows(2) {
            if let (Token::Name(name), Token::Sign(":" | "=")) = (pair[0].0, pair[1].0) {
                let spelling =
                    names.spellings.entry(name.to_ascii_lowercase()).or_insert(Some(name));
                *spelling = spelling.filter(|&first| first == name);
            }
        }
        names
    }

    pub fn define(&mut self, name: &'a str, span: Span, meaning: Meaning) -> Result<(), Error> {
        if !is_name(name) {
            let too_long = name.len() > MAX_NAME;
            let problem =
                if too_long { Problem::LongName } else { Problem::RegisterAsName(name.into()) };
            return Err(problem.at(span));
        }
        if let Some((_, first)) = self.defined.get(name) {
            return Err(Problem::Redefined { name: name.into(), first: first.clone() }.at(span));
        }
        self.defined.insert(name, (meaning, span));
        Ok(())
    }

    /// Letter case matters only between definitions that differ in nothing else.
    pub fn get(&self, name: &str) -> Option<Meaning> {
        let in_any_case = || self.defined.get((*self.spellings.get(&name.to_ascii_lowercase())?)?);
        self.defined.get(name).or_else(in_any_case).map(|(meaning, _)| *meaning)
    }

    /// What is wrong with a name that had to be a constant by now, or had to mean anything.
    pub fn problem_with(&self, name: &str) -> Problem {
        if self.spellings.get(&name.to_ascii_lowercase()).is_some_and(Option::is_some) {
            return Problem::NotConstant(name.into());
        }
        let nearest = nearest(name, self.defined.keys().copied());
        Problem::UnknownName { name: name.into(), nearest }
    }
}
