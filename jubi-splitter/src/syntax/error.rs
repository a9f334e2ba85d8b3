//! Syntax errors, and their wording.

use jubi_ir::{Diagnostic, Span, error};

use super::MAX_SOURCE_BYTES;
use super::ast::Modifier;
use super::nesting::{MAX_BRACKETS, MAX_CHAIN};
use super::token::Kind;

/// A file of noise would otherwise give an error for each character.
const MAX_REPORTED: usize = 20;

#[derive(Debug)]
pub struct SyntaxError {
    pub problem: Problem,
    pub span: Span,
}

#[derive(Debug, PartialEq)]
pub enum Problem {
    /// At the gap where it belongs.
    Missing(Expected),
    /// At the token that stands in its place.
    Unexpected(Expected),
    Stray(char),
    /// Holds the closing text.
    Unclosed(&'static str),
    ExtraBrace,
    BadNumber,
    IntTooLarge,
    LongTooLarge,
    FloatOutOfRange,
    BadEscape,
    NotOneChar,
    TextBlockOpening,
    RepeatedModifier(Modifier),
    MisplacedModifier,
    NotAStatement,
    NotAClassName,
    MixedSizes,
    MisplacedTable,
    BadArrayCreation,
    MixedCases,
    BareTry,
    DeclarationAsBody,
    OutsideClass,
    LateHeader,
    NotInUbi,
    Unsupported(Form),
    TooDeep,
    FileTooLarge,
}

/// What Java has and Jubi leaves out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Sealed,
    Module,
    AnnotationType,
    TypeAnnotation,
    CasePattern,
    IntersectionCast,
    EscapeOutsideLiteral,
}

/// What the parser would have accepted, in a user's terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    Statement,
    Expression,
    Member,
    Type,
    Name,
    Case,
    Kernel,
    Token(&'static str),
}

impl Expected {
    /// The likeliest of the grammar's terminals for which `accepts` holds.
    pub fn summarise(accepts: &dyn Fn(&str) -> bool) -> Expected {
        let classes = [
            ("if", Expected::Statement),
            ("literal", Expected::Expression),
            ("parallelfor", Expected::Kernel),
            ("case", Expected::Case),
        ];
        if let Some((_, class)) = classes.into_iter().find(|(terminal, _)| accepts(terminal)) {
            return class;
        }
        if accepts("primitive") {
            return if accepts("}") { Expected::Member } else { Expected::Type };
        }
        if accepts("name") && !accepts("operator") {
            return Expected::Name;
        }
        // After a method's head, `;` is the rarer choice.
        let body = accepts("throws").then_some("{");
        let tokens = [")", "]", ";", ":", "{", "}", "(", ">", "->", "while", "=", "."];
        let token = body.or(tokens.into_iter().find(|token| accepts(token)));
        token.map_or(Expected::Name, Expected::Token)
    }

    /// The token, if it is one that people forget at the end of something.
    pub fn closer(self) -> Option<Kind> {
        match self {
            Expected::Token(";") => Some(Kind::Semicolon),
            Expected::Token(")") => Some(Kind::CloseParen),
            Expected::Token("]") => Some(Kind::CloseBracket),
            _ => None,
        }
    }

    fn describe(self) -> String {
        match self {
            Expected::Statement => "a statement".into(),
            Expected::Expression => "an expression".into(),
            Expected::Member => "a field, a method or a class".into(),
            Expected::Type => "a type".into(),
            Expected::Name => "a name".into(),
            Expected::Case => "`case` or `default`".into(),
            Expected::Kernel => "`parallelfor` or `{`".into(),
            Expected::Token(token) => format!("`{token}`"),
        }
    }
}

impl Form {
    fn name_and_remedy(self) -> (&'static str, &'static str) {
        match self {
            Form::Sealed => ("sealed classes", "remove `sealed`, `non-sealed` and `permits`"),
            Form::Module => ("modules", "leave `module-info.java` out"),
            Form::AnnotationType => ("annotation declarations", "remove the `@interface`"),
            Form::TypeAnnotation => ("annotations inside `<…>`", "remove the annotation"),
            Form::CasePattern => ("patterns in `case` labels", "test with `instanceof` in an `if`"),
            Form::IntersectionCast => ("casts to several types", "cast to one type"),
            Form::EscapeOutsideLiteral => {
                ("`\\u` escapes outside literals", "write the character itself")
            }
        }
    }
}

impl Problem {
    pub fn at(self, span: Span) -> SyntaxError {
        SyntaxError { problem: self, span }
    }
}

/// In the order of the source, and one for each place.
pub fn diagnostics(mut errors: Vec<SyntaxError>, text: &str) -> Vec<Diagnostic> {
    errors.sort_by_key(|error| error.span.start);
    errors.dedup_by_key(|error| error.span.start);
    errors.iter().take(MAX_REPORTED).map(|error| error.diagnostic(text)).collect()
}

impl SyntaxError {
    fn diagnostic(&self, text: &str) -> Diagnostic {
        let say = |code, message: &str, remedy: &str| error(code, message, self.span, remedy);
        match self.problem {
            Problem::Missing(expected) => {
                let expected = expected.describe();
                say("J0101", &format!("expected {expected}"), &format!("add {expected} here"))
            }
            Problem::Unexpected(expected) => {
                let (expected, found) = (expected.describe(), quote(&text[self.span.range()]));
                let remedy = format!("write {expected} here");
                say("J0101", &format!("expected {expected}, found {found}"), &remedy)
            }
            Problem::Stray('#') => say("J0102", "unknown directive", "the only one is `#jubi`"),
            Problem::Stray(stray) => say(
                "J0102",
                &format!(
                    "unexpected character `{}` (U+{:04X})",
                    stray.escape_debug(),
                    stray as u32
                ),
                "remove it, or put it in a string or a comment",
            ),
            Problem::Unclosed(closer) => {
                let opened = match closer {
                    "}" => "`{`",
                    "*/" => "comment",
                    "'" => "character literal",
                    _ => "string",
                };
                say(
                    "J0103",
                    &format!("this {opened} is never closed"),
                    &format!("end it with `{closer}`"),
                )
            }
            Problem::ExtraBrace => {
                say("J0103", "this `}` has no `{`", "remove it, or add the `{` that it closes")
            }
            Problem::BadNumber => say(
                "J0104",
                "malformed number",
                "write it like `12`, `1_000L`, `0xFF`, `0b101`, `017` (octal), `1.5e-3f` or `0x1p-4`",
            ),
            Problem::IntTooLarge => {
                say("J0105", "this number is too large for an `int`", "add `L` to make it a `long`")
            }
            Problem::LongTooLarge => {
                say("J0105", "this number is too large for a `long`", "write it as a `double`")
            }
            Problem::FloatOutOfRange => say(
                "J0105",
                "this number would round to zero or infinity",
                "a `float` spans 1.4e-45 to 3.4e38, and a `double` 4.9e-324 to 1.7e308",
            ),
            Problem::BadEscape => say(
                "J0106",
                "unknown escape in this literal",
                r#"the escapes are \b \t \n \f \r \s \" \' \\, \0 to \377, and \u with four hex digits"#,
            ),
            Problem::NotOneChar => say(
                "J0106",
                "a character literal holds one 16-bit character",
                "put a string in double quotes",
            ),
            Problem::TextBlockOpening => {
                say("J0106", "a text block starts on a new line", "break the line after `\"\"\"`")
            }
            Problem::RepeatedModifier(modifier) => {
                say("J0107", &format!("`{}` is repeated", modifier.keyword()), "remove this one")
            }
            Problem::MisplacedModifier => {
                say("J0107", "only `static` may stand here", "remove the modifier")
            }
            Problem::NotAStatement => say(
                "J0108",
                "this expression is not a statement",
                "a statement assigns, calls, creates an object, or uses `++` or `--`",
            ),
            Problem::NotAClassName => say("J0101", "expected a class name", "name a class here"),
            Problem::MixedSizes => say(
                "J0109",
                "only some of these dimensions have a size",
                "give each a size to declare a table, or allocate with `new`",
            ),
            Problem::MisplacedTable => say(
                "J0109",
                "commas stand only in a table's type",
                "write `int[,] t` or `int t[N][M]`",
            ),
            Problem::BadArrayCreation => say(
                "J0109",
                "a new array takes either its leading sizes or its elements",
                "write `new int[3][]` or `new int[] {1, 2, 3}`",
            ),
            Problem::MixedCases => {
                say("J0110", "this `switch` mixes `:` and `->`", "use one of them for every case")
            }
            Problem::BareTry => say("J0110", "this `try` has no `catch` or `finally`", "add one"),
            Problem::DeclarationAsBody => say(
                "J0110",
                "a declaration cannot be a body by itself",
                "put braces around the body",
            ),
            Problem::OutsideClass => {
                say("J0111", "this stands outside any class", "move it into a class")
            }
            Problem::LateHeader => say(
                "J0111",
                "this line is out of order",
                "a file has at most one `package`, then its imports, then its classes",
            ),
            Problem::NotInUbi => say(
                "J0111",
                "a `.ubi` file holds only variables, methods and statements",
                "remove this, or write a `.jubi` program",
            ),
            Problem::Unsupported(form) => {
                let (name, remedy) = form.name_and_remedy();
                say("J0112", &format!("{name} are not supported"), remedy)
            }
            Problem::TooDeep => say(
                "J0113",
                "this code is nested too deeply",
                &format!(
                    "split it up: at most {MAX_BRACKETS} brackets or loops may be open, and one \
                     chain may hold {MAX_CHAIN} operators and keywords"
                ),
            ),
            Problem::FileTooLarge => {
                let message = format!("this file is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
                say("J0113", &message, "split it into several files")
            }
        }
    }
}

fn quote(token: &str) -> String {
    match token {
        "" => "the end of the file".into(),
        _ if token.starts_with('"') => "a string".into(),
        _ if token.len() > 40 => "a long word".into(),
        _ => format!("`{token}`"),
    }
}
