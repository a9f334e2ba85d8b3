//! Tokens, and the lexer that cuts text into them.

use jubi_ir::{Scalar, Span};
use logos::{FilterResult, Lexer, Logos, Skip};

use super::ast::{BinaryOp, Modifier};
use super::error::{Form, Problem, SyntaxError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(error = LexError)]
#[logos(skip r"[ \t\r\n\f]+")]
pub enum Kind {
    #[regex(r"([a-zA-Z_$]|[^\x00-\x7f])([a-zA-Z0-9_$]|[^\x00-\x7f])*")]
    Name,

    /// Takes in more than Java does, so that a bad number is one token with one diagnostic.
    #[regex(r"\.?[0-9][0-9_.]*([eE][+-])?[0-9a-zA-Z_]*|0[xX]([0-9a-zA-Z_.]|[pP][+-])*")]
    #[token("\"", |lexer| quoted(lexer, "\""))]
    #[token("'", |lexer| quoted(lexer, "'"))]
    #[token("\"\"\"", |lexer| quoted(lexer, TEXT_BLOCK))]
    #[token("true")]
    #[token("false")]
    #[token("null")]
    Literal,

    #[token("boolean", |_| Scalar::Boolean)]
    #[token("byte", |_| Scalar::Byte)]
    #[token("short", |_| Scalar::Short)]
    #[token("char", |_| Scalar::Char)]
    #[token("int", |_| Scalar::Int)]
    #[token("long", |_| Scalar::Long)]
    #[token("float", |_| Scalar::Float)]
    #[token("double", |_| Scalar::Double)]
    Primitive(Scalar),

    #[token("public", |_| Modifier::Public)]
    #[token("protected", |_| Modifier::Protected)]
    #[token("private", |_| Modifier::Private)]
    #[token("static", |_| Modifier::Static)]
    #[token("final", |_| Modifier::Final)]
    #[token("abstract", |_| Modifier::Abstract)]
    #[token("native", |_| Modifier::Native)]
    #[token("transient", |_| Modifier::Transient)]
    #[token("volatile", |_| Modifier::Volatile)]
    #[token("strictfp", |_| Modifier::Strictfp)]
    Modifier(Modifier),

    /// The binary operators that have no second use in the grammar.
    #[token("/", |_| BinaryOp::Div)]
    #[token("%", |_| BinaryOp::Rem)]
    #[token("<<", |_| BinaryOp::Shl)]
    #[token(">>", |_| BinaryOp::Shr)]
    #[token(">>>", |_| BinaryOp::Ushr)]
    #[token("^", |_| BinaryOp::BitXor)]
    #[token("&&", |_| BinaryOp::And)]
    #[token("||", |_| BinaryOp::Or)]
    #[token("==", |_| BinaryOp::Eq)]
    #[token("!=", |_| BinaryOp::Ne)]
    #[token("<", |_| BinaryOp::Lt)]
    #[token("<=", |_| BinaryOp::Le)]
    #[token(">", |_| BinaryOp::Gt)]
    #[token(">=", |_| BinaryOp::Ge)]
    Operator(BinaryOp),

    #[token("+=", |_| BinaryOp::Add)]
    #[token("-=", |_| BinaryOp::Sub)]
    #[token("*=", |_| BinaryOp::Mul)]
    #[token("/=", |_| BinaryOp::Div)]
    #[token("%=", |_| BinaryOp::Rem)]
    #[token("<<=", |_| BinaryOp::Shl)]
    #[token(">>=", |_| BinaryOp::Shr)]
    #[token(">>>=", |_| BinaryOp::Ushr)]
    #[token("&=", |_| BinaryOp::BitAnd)]
    #[token("|=", |_| BinaryOp::BitOr)]
    #[token("^=", |_| BinaryOp::BitXor)]
    Compound(BinaryOp),

    #[token("++", |_| BinaryOp::Add)]
    #[token("--", |_| BinaryOp::Sub)]
    Step(BinaryOp),

    #[token("assert")]
    Assert,
    #[token("break")]
    Break,
    #[token("case")]
    Case,
    #[token("catch")]
    Catch,
    #[token("class")]
    Class,
    #[token("continue")]
    Continue,
    #[token("default")]
    Default,
    #[token("do")]
    Do,
    #[token("else")]
    Else,
    #[token("enum")]
    Enum,
    #[token("extends")]
    Extends,
    #[token("finally")]
    Finally,
    #[token("for")]
    For,
    #[token("if")]
    If,
    #[token("implements")]
    Implements,
    #[token("import")]
    Import,
    #[token("instanceof")]
    Instanceof,
    #[token("interface")]
    Interface,
    #[token("new")]
    New,
    #[token("package")]
    Package,
    #[token("parallelfor")]
    Parallelfor,
    #[token("return")]
    Return,
    #[token("super")]
    Super,
    #[token("switch")]
    Switch,
    #[token("synchronized")]
    Synchronized,
    #[token("this")]
    This,
    #[token("throw")]
    Throw,
    #[token("throws")]
    Throws,
    #[token("try")]
    Try,
    #[token("void")]
    Void,
    #[token("while")]
    While,
    #[regex("#[ \t]*jubi")]
    Jubi,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token(";")]
    Semicolon,
    #[token(",")]
    Comma,
    #[token(".")]
    Dot,
    #[token("...")]
    Ellipsis,
    #[token("@")]
    At,
    #[token("::")]
    ColonColon,
    #[token(":")]
    Colon,
    #[token("?")]
    Question,
    #[token("->")]
    Arrow,
    #[token("=")]
    Assign,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("&")]
    Ampersand,
    #[token("|")]
    Bar,
    #[token("!")]
    Bang,
    #[token("~")]
    Tilde,

    /// Never reaches the parser.
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Comment,

    // The rest come from the `words` and `brackets` passes.
    Yield,
    Record,
    /// `[]`, or with that many commas a table's `[,]`.
    EmptyBrackets(u8),
    AnnotationArgs,
    CaseArrow,
    OpenCast,
    OpenLambda,
    OpenAngle,
    CloseAngle,
    /// Starts a Java form that Jubi leaves out. No rule accepts it.
    Unsupported(Form),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LexError {
    #[default]
    Stray,
    Unclosed(&'static str),
}

pub const TEXT_BLOCK: &str = "\"\"\"";

impl Kind {
    pub fn starts_class(self) -> bool {
        matches!(self, Kind::Class | Kind::Interface | Kind::Modifier(_))
    }

    /// Whether an operand may begin with this, and it could not instead continue one.
    pub fn starts_operand(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Name | Literal
                | This
                | Super
                | New
                | Switch
                | OpenParen
                | OpenCast
                | OpenLambda
                | Bang
                | Tilde
        )
    }
}

/// The kind of the token at `index`. Beyond either end lies `;`, which is harmless there.
pub fn kind_at(tokens: &[Token], index: usize) -> Kind {
    tokens.get(index).map_or(Kind::Semicolon, |token| token.kind)
}

pub fn kind_before(tokens: &[Token], index: usize) -> Kind {
    kind_at(tokens, index.wrapping_sub(1))
}

pub fn lex(file: u32, text: &str) -> (Vec<Token>, Vec<SyntaxError>) {
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut errors = Vec::new();
    let mut lexer = Kind::lexer(text);
    if text.starts_with('\u{feff}') {
        lexer.bump('\u{feff}'.len_utf8());
    }
    let is_ascii = text.is_ascii();
    for (kind, range) in lexer.spanned() {
        let span = Span { file, start: range.start as u32, end: range.end as u32 };
        match kind {
            Ok(Kind::Name) if !is_ascii => {
                errors.extend(stray_in_name(span, text));
                tokens.push(Token { kind: Kind::Name, span });
            }
            Ok(kind) => tokens.push(Token { kind, span }),
            Err(LexError::Unclosed(closer)) => {
                let opener = Span { end: span.start + closer.len() as u32, ..span };
                errors.push(Problem::Unclosed(closer).at(opener));
            }
            Err(LexError::Stray) => errors.push(stray(span, text)),
        }
    }
    (tokens, errors)
}

fn stray(span: Span, text: &str) -> SyntaxError {
    let rest = &text[span.start as usize..];
    let first = rest.chars().next().expect("an error covers some text");
    let span = Span { end: span.start + first.len_utf8() as u32, ..span };
    match rest.starts_with("\\u") {
        true => Problem::Unsupported(Form::EscapeOutsideLiteral).at(span),
        false => Problem::Stray(first).at(span),
    }
}

/// The lexer lets a name hold any character beyond ASCII, which keeps its tables small.
fn stray_in_name(span: Span, text: &str) -> Option<SyntaxError> {
    let offset = text[span.range()].find(|c: char| !c.is_ascii() && !c.is_alphanumeric())?;
    Some(stray(Span { start: span.start + offset as u32, ..span }, text))
}

fn line_comment(lexer: &mut Lexer<Kind>) -> Skip {
    lexer.bump(lexer.remainder().find(['\r', '\n']).unwrap_or(lexer.remainder().len()));
    Skip
}

fn block_comment(lexer: &mut Lexer<Kind>) -> FilterResult<(), LexError> {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 2));
    end.map_or(FilterResult::Error(LexError::Unclosed("*/")), |_| FilterResult::Skip)
}

fn quoted(lexer: &mut Lexer<Kind>, quote: &'static str) -> Result<(), LexError> {
    let rest = lexer.remainder().as_bytes();
    let ends_line = |at: usize| quote != TEXT_BLOCK && matches!(rest[at], b'\n' | b'\r');
    let (mut at, mut escaped) = (0, false);
    while at < rest.len() && !ends_line(at) {
        if !escaped && rest[at..].starts_with(quote.as_bytes()) {
            lexer.bump(at + quote.len());
            return Ok(());
        }
        escaped = !escaped && rest[at] == b'\\';
        at += 1;
    }
    lexer.bump(at);
    Err(LexError::Unclosed(quote))
}
