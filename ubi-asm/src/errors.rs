//! What can be wrong with assembly or a chip description, and the words for it.

use std::ops::{Range, RangeInclusive};

use codespan_reporting::diagnostic::Label;

use crate::image::MAX_NAME;
use crate::{BadSetting, Diagnostic, Kind, Misfit, Op};

/// Input with more errors than this is not read to its end.
pub(crate) const MAX_ERRORS: usize = 50;
/// A token takes forty times the memory of its shortest text.
pub(crate) const MAX_TOKENS: usize = 8_000_000;

pub(crate) type Span = Range<usize>;

pub(crate) struct Error {
    pub problem: Problem,
    pub span: Span,
}

pub(crate) enum Problem {
    Expected(&'static str),
    UnknownInstruction { name: String, nearest: Option<String> },
    UnknownDirective { name: String, nearest: Option<String> },
    UnknownName { name: String, nearest: Option<String> },
    Redefined { name: String, first: Span },
    RegisterAsName(String),
    LongName,
    OperandCount(Op),
    OperandKind(Op, Kind),
    OutOfRange { value: i128, allowed: RangeInclusive<i128> },
    Misfit(Misfit),
    NotConstant(String),
    Arithmetic,
    TooDeep,
    TooManyTokens,
    BadDataWord,
    DataLength { given: u64, wanted: u64, of: &'static str },
    OutOfSram { needs: u64, has: u32 },
    TooFewPes { needs: u32, has: u32 },
    TooManyListeners(u32),
    OutsideSection { what: &'static str, section: &'static str },
    Toml(String),
    UnknownKey { name: String, nearest: Option<String> },
    Setting(BadSetting),
    Stray { code: &'static str, character: char },
}

impl Problem {
    pub fn at(self, span: Span) -> Error {
        Error { problem: self, span }
    }

    /// The code, the message and the remedy.
    fn prose(&self) -> (&'static str, String, String) {
        let suggest = |nearest: &Option<String>, otherwise: &str| match nearest {
            Some(name) => format!("did you mean `{name}`?"),
            None => otherwise.to_owned(),
        };
        match self {
            Problem::Expected(what) => (
                "A0101",
                format!("expected {what}"),
                "a line holds one instruction, variable or directive; see docs/assembly.md".into(),
            ),
            Problem::UnknownInstruction { name, nearest } => (
                "A0102",
                format!("there is no instruction `{name}`"),
                suggest(nearest, "docs/assembly.md lists the instructions"),
            ),
            Problem::UnknownDirective { name, nearest } => (
                "A0103",
                format!("there is no directive `{name}`"),
                suggest(nearest, "docs/assembly.md lists the directives"),
            ),
            Problem::UnknownName { name, nearest } => (
                "A0104",
                format!("`{name}` is not defined"),
                suggest(nearest, "define it as a variable, a label or a constant"),
            ),
            Problem::Redefined { name, .. } => {
                ("A0105", format!("`{name}` is defined twice"), "keep one, or rename it".into())
            }
            Problem::RegisterAsName(name) => (
                "A0106",
                format!("`{name}` is spelt like a register"),
                "choose another name".into(),
            ),
            Problem::OperandCount(op) => (
                "A0107",
                format!("`{}` takes {}", op.info().name, operand_count(*op)),
                format!("write `{}`", op.info().syntax()),
            ),
            Problem::OperandKind(op, kind) => (
                "A0108",
                format!("`{}` cannot take this operand", op.info().name),
                format!("in `{}`, `{}` is {}", op.info().syntax(), kind.name(), kind.meaning()),
            ),
            Problem::OutOfRange { value, allowed } => (
                "A0109",
                format!("{value} is out of range"),
                format!("use a value from {} to {}", allowed.start(), allowed.end()),
            ),
            Problem::Misfit(misfit) => ("A0110", misfit.to_string(), misfit_remedy(misfit)),
            Problem::NotConstant(name) => (
                "A0111",
                format!("`{name}` is not a constant here"),
                "put `.const` above its uses; an address may only have a constant added".into(),
            ),
            Problem::Arithmetic => (
                "A0112",
                "this overflows or divides by zero".into(),
                "keep values within 64 bits, and divisors other than 0".into(),
            ),
            Problem::TooManyTokens => (
                "A0113",
                format!("this file has over {MAX_TOKENS} names, numbers and signs"),
                "give large data to a kernel from a Jubi program".into(),
            ),
            Problem::TooDeep => (
                "A0113",
                "this expression is nested too deeply".into(),
                "name its parts with `.const`".into(),
            ),
            Problem::BadDataWord => (
                "A0114",
                "a data word is eight hexadecimal digits".into(),
                "write \"00030004\" to give 4 to the even PE and 3 to the odd one".into(),
            ),
            Problem::DataLength { given, wanted, of } => (
                "A0115",
                format!("the number of {of} is {given}, but this variable holds {wanted}"),
                "make the type and the initial contents agree".into(),
            ),
            Problem::OutOfSram { needs, has } => (
                "A0116",
                format!("the variables up to here need {needs} words, and the SRAM has {has}"),
                "make them smaller, or raise `sram_kib` in the chip description".into(),
            ),
            Problem::TooFewPes { needs, has } => (
                "A0117",
                format!("this needs {needs} PEs, and the chip has {has}"),
                "use fewer with `.pes` and work in passes, or raise the chip's `pes`".into(),
            ),
            Problem::TooManyListeners(has) => (
                "A0118",
                format!("the spike bus's table holds only {has} listeners"),
                "raise `listeners` in the chip description".into(),
            ),
            Problem::OutsideSection { what, section } => (
                "A0119",
                format!("{what} belongs under `{section}`"),
                format!("put `{section}` on a line above it"),
            ),
            Problem::LongName => (
                "A0120",
                "this name is too long".into(),
                format!("keep it within {MAX_NAME} bytes"),
            ),
            Problem::Toml(message) => (
                "A0150",
                format!("this chip description is not valid: {message}"),
                "write one `key = value` a line, such as `clock_mhz = 12.5`; see docs/chip.md"
                    .into(),
            ),
            Problem::UnknownKey { name, nearest } => (
                "A0151",
                format!("a chip description has no key `{name}`"),
                suggest(nearest, "docs/chip.md lists the keys"),
            ),
            Problem::Setting(setting) => {
                ("A0152", setting.to_string(), "change it, or leave it out for the default".into())
            }
            Problem::Stray { code, character } => (
                code,
                format!("unexpected character {character:?} (U+{:04X})", u32::from(*character)),
                "remove it, or type a plain space, quotation mark or hyphen in its place".into(),
            ),
        }
    }
}

fn operand_count(op: Op) -> &'static str {
    ["no operands", "one operand", "two operands"][op.info().operands.len()]
}

fn misfit_remedy(misfit: &Misfit) -> String {
    match misfit {
        Misfit::Unit(unit) => format!("set `{}` in the chip description", unit.key()),
        Misfit::Register { count: 0, .. } => {
            "set `shadow_registers` in the chip description".into()
        }
        Misfit::Register { letter, count, .. } => {
            format!("use `{letter}0` to `{letter}{}`", count - 1)
        }
    }
}

impl Error {
    /// Blames a syntax error on a character that cannot be seen, or that looks like another.
    pub fn or_stray(self, text: &str) -> Error {
        let is_syntax =
            matches!(self.problem, Problem::Expected(_) | Problem::BadDataWord | Problem::Toml(_));
        let is_stray = |it: &char| {
            !(it.is_alphanumeric() || it.is_ascii_graphic() || it.is_ascii_whitespace())
        };
        let ahead = text.get(self.span.start..).unwrap_or_default();
        match ahead.chars().take(self.span.len().max(1)).find(is_stray) {
            Some(character) if is_syntax => {
                Problem::Stray { code: self.problem.prose().0, character }.at(self.span)
            }
            _ => self,
        }
    }

    pub fn into_diagnostic(self, file: usize) -> Diagnostic {
        let (code, message, remedy) = self.problem.prose();
        let mut labels = vec![Label::primary(file, self.span)];
        if let Problem::Redefined { first, .. } = self.problem {
            labels.push(Label::secondary(file, first).with_message("first defined here"));
        }
        Diagnostic::error()
            .with_code(code)
            .with_message(message)
            .with_labels(labels)
            .with_note(format!("help: {remedy}"))
    }
}

pub(crate) fn report(file: usize, mut errors: Vec<Error>) -> Vec<Diagnostic> {
    errors.sort_by_key(|error| error.span.start);
    errors.into_iter().take(MAX_ERRORS).map(|error| error.into_diagnostic(file)).collect()
}

/// The candidate that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<String> {
    // Edit distance is quadratic, and nobody mistypes a very long name by hand.
    let tolerance = (name.len() <= 40).then_some(name.len().div_ceil(3))?;
    let name = name.to_lowercase();
    candidates
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map(|(_, candidate)| candidate.to_owned())
}
