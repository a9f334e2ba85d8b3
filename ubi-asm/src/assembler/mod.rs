//! Assembly text to an image: one pass over the statements, then one that resolves addresses.

mod data;
mod expression;
mod names;
mod tokens;

use std::collections::HashMap;

use expression::{Sum, in_range};
use names::{Meaning, Names};
pub(crate) use tokens::is_name;
use tokens::{Cursor, Token, tokenize};

use crate::errors::{Error, MAX_ERRORS, Problem, Span, nearest, report};
use crate::image::{Contents, Slot};
use crate::{Chip, Diagnostic, Image, Instruction, Kind, Listener, Op, Operand};

const DIRECTIVES: [&str; 8] =
    [".data", ".code", ".const", ".pes", ".listen", ".file", ".line", ".lines"];

/// Assembles `text`, which diagnostics call `file` and the source map calls `name`.
pub fn assemble(
    file: usize,
    name: &str,
    text: &str,
    chip: &Chip,
) -> Result<Image, Vec<Diagnostic>> {
    let tokens = tokenize(text).map_err(|error| report(file, vec![error]))?;
    let mut assembler = Assembler::new(name, chip, Names::new(&tokens));
    let mut errors = Vec::new();
    let mut counted = 0;
    for statement in tokens.split_inclusive(|(token, _)| *token == Token::Newline) {
        let start = statement[0].1.start;
        assembler.text_line += text[counted..start].matches('\n').count() as u32;
        counted = start;
        let outcome = assembler.statement(&mut Cursor::new(statement));
        errors.extend(outcome.err().map(|error| error.or_stray(text)));
        if errors.len() >= MAX_ERRORS {
            return Err(report(file, errors));
        }
    }
    let contents = assembler.finish(&mut errors);
    if errors.is_empty() {
        Ok(Image { chip: chip.clone(), contents })
    } else {
        Err(report(file, errors))
    }
}

/// Where the source map takes an instruction's line from.
#[derive(Clone, Copy)]
enum Lines {
    Text,
    Fixed(u32),
    Counting(u32),
}

/// An instruction whose names are not resolved yet.
struct Pending<'a> {
    op: Op,
    operands: Vec<(Operand<Sum<'a>>, Span)>,
    file: u32,
    line: u32,
}

struct Assembler<'a> {
    chip: &'a Chip,
    names: Names<'a>,
    contents: Contents,
    code: Vec<Pending<'a>>,
    in_data: bool,
    words: u64,
    stated_pes: Option<(u32, Span)>,
    implied_pes: Option<(u32, Span)>,
    file: String,
    /// The number of `file` in the source map, once an instruction has come from it.
    file_number: Option<u32>,
    file_numbers: HashMap<String, u32>,
    lines: Lines,
    text_line: u32,
}

impl<'a> Assembler<'a> {
    fn new(file: &str, chip: &'a Chip, names: Names<'a>) -> Self {
        Assembler {
            chip,
            names,
            contents: Contents::default(),
            code: Vec::new(),
            in_data: false,
            words: 0,
            stated_pes: None,
            implied_pes: None,
            file: file.to_owned(),
            file_number: None,
            file_numbers: HashMap::new(),
            lines: Lines::Text,
            text_line: 1,
        }
    }

    fn statement(&mut self, cursor: &mut Cursor<'_, 'a>) -> Result<(), Error> {
        while !cursor.at_end() {
            if let Token::Directive(name) = cursor.peek() {
                self.directive(name, cursor)?;
                break;
            }
            let (name, span) = cursor.name("an instruction, a variable or a directive")?;
            let outside =
                |what, section| Problem::OutsideSection { what, section }.at(span.clone());
            match (self.in_data, cursor.peek()) {
                (true, Token::Sign(":" | "=")) => self.variable(name, span, cursor)?,
                (true, _) if Op::from_name(&name.to_ascii_lowercase()).is_some() => {
                    self.in_data = false;
                    return Err(outside("an instruction", ".code"));
                }
                (true, _) => return Err(cursor.expected("`=` or `:` after a variable's name")),
                (false, Token::Sign("=")) => {
                    self.in_data = true;
                    let error = outside("a variable", ".data");
                    return self.variable(name, span, cursor).and(Err(error));
                }
                (false, Token::Sign(":")) => {
                    cursor.advance();
                    self.names.define(name, span, Meaning::Label(self.code.len()))?;
                    continue;
                }
                (false, _) => self.instruction(name, span, cursor)?,
            }
            break;
        }
        if cursor.at_end() { Ok(()) } else { Err(cursor.expected("the end of the line")) }
    }

    fn directive(&mut self, name: &str, cursor: &mut Cursor<'_, 'a>) -> Result<(), Error> {
        let start = cursor.span();
        cursor.advance();
        match name.to_ascii_lowercase().as_str() {
            ".data" => self.in_data = true,
            ".code" => self.in_data = false,
            ".const" => {
                let (name, span) = cursor.name("a name")?;
                cursor.expect("`=`")?;
                let value = cursor.constant(&self.names, i64::MIN.into()..=u64::MAX.into());
                self.names.define(name, span, Meaning::Constant(*value.as_ref().unwrap_or(&1)))?;
                value?;
            }
            ".pes" => {
                let pes = (cursor.count(&self.names, u32::MAX)?, cursor.since(&start));
                if let Some((_, first)) = self.stated_pes.replace(pes) {
                    return Err(Problem::Redefined { name: ".pes".into(), first }.at(start));
                }
            }
            ".listen" => self.listeners(start, cursor)?,
            ".file" => (self.file, self.file_number) = (cursor.file_name()?, None),
            ".line" => self.lines = Lines::Fixed(cursor.count(&self.names, u32::MAX)?),
            ".lines" => self.lines = Lines::Counting(cursor.count(&self.names, u32::MAX)?),
            _ => {
                let nearest = nearest(name, DIRECTIVES.into_iter());
                return Err(Problem::UnknownDirective { name: name.into(), nearest }.at(start));
            }
        }
        Ok(())
    }

    fn listeners(&mut self, span: Span, cursor: &mut Cursor) -> Result<(), Error> {
        let source = cursor.count(&self.names, u32::MAX)?;
        cursor.expect("`,`")?;
        loop {
            if self.contents.listeners.len() == self.chip.listeners as usize {
                return Err(Problem::TooManyListeners(self.chip.listeners).at(span));
            }
            let pe = cursor.count(&self.names, self.chip.pes - 1)?;
            cursor.expect("`,`")?;
            let row = cursor.count(&self.names, self.chip.mark_rows() - 1)?;
            self.contents.listeners.push(Listener { source, pe, row });
            if !cursor.eat(",") {
                return Ok(());
            }
        }
    }

    fn variable(&mut self, name: &'a str, span: Span, cursor: &mut Cursor) -> Result<(), Error> {
        // The name is defined even if the rest is wrong, so that its uses raise no more errors.
        let number = self.contents.variables.len() as u32;
        self.names.define(name, span.clone(), Meaning::Variable(number))?;
        let variable = cursor.variable(name, &self.names)?;
        let (needs, has) =
            (self.words.saturating_add(variable.shape.words()), self.chip.sram_words());
        if needs > has.into() {
            return Err(Problem::OutOfSram { needs, has }.at(span));
        }
        self.words = needs;
        if variable.pes() > self.implied_pes.as_ref().map(|(pes, _)| *pes) {
            self.implied_pes = variable.pes().map(|pes| (pes, span));
        }
        self.contents.variables.push(variable);
        Ok(())
    }

    fn instruction(
        &mut self,
        name: &str,
        span: Span,
        cursor: &mut Cursor<'_, 'a>,
    ) -> Result<(), Error> {
        let Some(op) = Op::from_name(&name.to_ascii_lowercase()) else {
            let nearest = nearest(name, Op::ALL.iter().map(|op| op.info().name));
            return Err(Problem::UnknownInstruction { name: name.into(), nearest }.at(span));
        };
        op.fit(self.chip).map_err(|misfit| Problem::Misfit(misfit).at(span.clone()))?;
        let operand = |cursor: &mut Cursor<'_, 'a>| {
            let start = cursor.span();
            Ok((cursor.operand(&self.names)?, cursor.since(&start)))
        };
        let operands = if cursor.at_end() { Vec::new() } else { cursor.list(operand)? };
        if !cursor.at_end() {
            return Err(cursor.expected("`,` or the end of the line"));
        }
        if operands.len() != op.info().operands.len() {
            return Err(Problem::OperandCount(op).at(cursor.since(&span)));
        }
        let (file, line) = (self.file_number(), self.next_line());
        self.code.push(Pending { op, operands, file, line });
        Ok(())
    }

    fn file_number(&mut self) -> u32 {
        *self.file_number.get_or_insert_with(|| {
            *self.file_numbers.entry(self.file.clone()).or_insert_with(|| {
                self.contents.files.push(self.file.clone());
                self.contents.files.len() as u32 - 1
            })
        })
    }

    fn next_line(&mut self) -> u32 {
        match &mut self.lines {
            Lines::Text => self.text_line,
            Lines::Fixed(line) => *line,
            Lines::Counting(line) => std::mem::replace(line, line.saturating_add(1)),
        }
    }

    fn finish(mut self, errors: &mut Vec<Error>) -> Contents {
        let has = self.chip.pes;
        let (needs, span) =
            self.stated_pes.take().or(self.implied_pes.take()).unwrap_or((has, 0..0));
        if needs > has {
            errors.push(Problem::TooFewPes { needs, has }.at(span));
        }
        self.contents.pes = needs;
        let code = std::mem::take(&mut self.code);
        let length = code.len();
        for pending in code {
            match self.resolve(pending, length) {
                Ok(slot) => self.contents.code.push(slot),
                Err(_) if errors.len() >= MAX_ERRORS => break,
                Err(error) => errors.push(error),
            }
        }
        self.contents
    }

    fn resolve(&self, pending: Pending, code_length: usize) -> Result<Slot, Error> {
        let Pending { op, operands, file, line } = pending;
        let mut relocation = None;
        let operands =
            operands.into_iter().zip(op.info().operands).map(|((operand, span), &kind)| {
                let wrong_kind = Problem::OperandKind(op, kind).at(span.clone());
                if !operand.is(kind) {
                    return Err(wrong_kind);
                }
                operand
                    .fit(self.chip)
                    .map_err(|misfit| Problem::Misfit(misfit).at(span.clone()))?;
                operand.try_map(|sum| {
                    let base = match self.meaning(&sum)? {
                        None if kind != Kind::Label => 0,
                        Some(Meaning::Label(position)) if kind == Kind::Label => position as i128,
                        Some(Meaning::Variable(number)) if kind.relocates() => {
                            relocation = Some(number);
                            0
                        }
                        _ => return Err(wrong_kind),
                    };
                    let value =
                        in_range(base + sum.offset, kind.constants(self.chip, code_length), &span)?;
                    Ok(if kind == Kind::Word { (value as u16).into() } else { value as u32 })
                })
            });
        let bits = Instruction { op, operands: operands.collect::<Result<_, _>>()? }.encode();
        Ok(Slot { bits, relocation, file, line })
    }

    /// The variable or label that a sum names, if it names anything.
    fn meaning(&self, sum: &Sum) -> Result<Option<Meaning>, Error> {
        let Some((name, span)) = &sum.name else { return Ok(None) };
        match self.names.get(name) {
            None | Some(Meaning::Constant(_)) => {
                Err(self.names.problem_with(name).at(span.clone()))
            }
            address => Ok(address),
        }
    }
}
