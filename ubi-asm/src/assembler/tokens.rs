//! Assembly text as tokens, and a cursor over those of one statement.

use logos::{Lexer, Logos};

use crate::Operand;
use crate::errors::{Error, MAX_TOKENS, Problem, Span};
use crate::image::MAX_NAME;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    #[regex(r"[A-Za-z_$][A-Za-z0-9_$]*")]
    Name(&'a str),
    #[regex(r"\.[A-Za-z]+")]
    Directive(&'a str),
    #[regex(r"[0-9][0-9A-Za-z_]*")]
    Number(&'a str),
    /// With its quotes.
    #[token("\"", rest_of_text)]
    Text(&'a str),
    #[regex(r"[-+*/%&|^~()\[\],:=]|<<|>>")]
    Sign(&'a str),
    #[regex(r"\r\n?|\n")]
    Newline,
    #[regex(r"[ \t\f]+|\u{feff}")]
    #[regex(";|//|#", rest_of_line)]
    Blank,
    Invalid,
}

/// Patterns would do for comments and texts, but unoptimised they take a stack frame for each
/// escape and each character outside ASCII.
fn rest_of_line<'a>(lexer: &mut Lexer<'a, Token<'a>>) {
    lexer.bump(lexer.remainder().find(['\r', '\n']).unwrap_or(lexer.remainder().len()));
}

fn rest_of_text<'a>(lexer: &mut Lexer<'a, Token<'a>>) -> Option<&'a str> {
    let mut escaped = false;
    let length = lexer.remainder().bytes().take_while(|&byte| {
        let ends = byte == b'\n' || byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        !ends
    });
    lexer.bump(length.count());
    lexer.remainder().starts_with('"').then(|| {
        lexer.bump(1);
        lexer.slice()
    })
}

pub(super) type Spanned<'a> = (Token<'a>, Span);

/// Every token, ending with a newline. A list of data that ends with a comma goes on below.
pub(super) fn tokenize(text: &str) -> Result<Vec<Spanned<'_>>, Error> {
    let mut tokens: Vec<Spanned> = Vec::new();
    for (token, span) in Token::lexer(text).spanned() {
        let token = token.unwrap_or(Token::Invalid);
        let continues = matches!(
            tokens.as_slice(),
            [.., (Token::Text(_) | Token::Number(_), _), (Token::Sign(","), _)]
        );
        if tokens.len() == MAX_TOKENS {
            return Err(Problem::TooManyTokens.at(0..0));
        } else if token != Token::Blank && !(token == Token::Newline && continues) {
            tokens.push((token, span));
        }
    }
    tokens.push((Token::Newline, text.len()..text.len()));
    Ok(tokens)
}

/// The register that a name spells, whether or not any chip has it.
pub(super) fn register<V>(name: &str) -> Option<Operand<V>> {
    let number = name.get(1..)?.parse().ok()?;
    match name.as_bytes()[0].to_ascii_lowercase() {
        b'r' => Some(Operand::Reg(number)),
        b'h' => Some(Operand::Shadow(number)),
        b's' => Some(Operand::Seq(number)),
        _ => None,
    }
}

/// Whether a variable, label or constant may be called this.
pub fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME
        && Token::lexer(name).next() == Some(Ok(Token::Name(name)))
        && register::<()>(name).is_none()
}

/// The tokens of one statement. It never moves past the newline that ends them.
pub(super) struct Cursor<'t, 'a> {
    tokens: &'t [Spanned<'a>],
    position: usize,
}

impl<'t, 'a> Cursor<'t, 'a> {
    pub fn new(tokens: &'t [Spanned<'a>]) -> Self {
        Cursor { tokens, position: 0 }
    }

    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.position].0
    }

    /// Where the next token is. For the newline, that is the empty span after the last token.
    pub fn span(&self) -> Span {
        match self.position.checked_sub(1) {
            Some(last) if self.at_end() => self.tokens[last].1.end..self.tokens[last].1.end,
            _ => self.tokens[self.position].1.clone(),
        }
    }

    /// From the start of `first` to the end of the last token taken.
    pub fn since(&self, first: &Span) -> Span {
        first.start..self.tokens[self.position.saturating_sub(1)].1.end.max(first.start)
    }

    pub fn at_end(&self) -> bool {
        self.peek() == Token::Newline
    }

    pub fn advance(&mut self) {
        self.position += usize::from(!self.at_end());
    }

    pub fn eat(&mut self, sign: &str) -> bool {
        self.take(|token| (token == Token::Sign(sign)).then_some(())).is_some()
    }

    /// Takes the next token if `pick` makes something of it.
    pub fn take<T>(&mut self, pick: impl FnOnce(Token<'a>) -> Option<T>) -> Option<T> {
        pick(self.peek()).inspect(|_| self.advance())
    }

    pub fn expected(&self, what: &'static str) -> Error {
        Problem::Expected(what).at(self.span())
    }

    /// Takes a sign, which `quoted` gives between backticks.
    pub fn expect(&mut self, quoted: &'static str) -> Result<(), Error> {
        if self.eat(quoted.trim_matches('`')) { Ok(()) } else { Err(self.expected(quoted)) }
    }

    pub fn name(&mut self, what: &'static str) -> Result<(&'a str, Span), Error> {
        let (Token::Name(name), span) = (self.peek(), self.span()) else {
            return Err(self.expected(what));
        };
        self.advance();
        Ok((name, span))
    }

    /// A quoted file name, with its escapes undone.
    pub fn file_name(&mut self) -> Result<String, Error> {
        let Token::Text(quoted) = self.peek() else {
            return Err(self.expected("a quoted file name"));
        };
        let too_long = Problem::LongName.at(self.span());
        self.advance();
        let mut characters = quoted[1..quoted.len() - 1].chars();
        let next = || match characters.next()? {
            '\\' => characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped }),
            plain => Some(plain),
        };
        let name: String = std::iter::from_fn(next).collect();
        if name.len() <= MAX_NAME { Ok(name) } else { Err(too_long) }
    }

    /// One or more things with commas between them.
    pub fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }
}
