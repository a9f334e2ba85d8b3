//! The value of a literal, by section 3.10 of the Java specification.

use super::ast::Literal;
use super::error::Problem;
use super::token::TEXT_BLOCK;

/// `is_negated` admits the two magnitudes that fit only after a minus sign.
pub fn decode(text: &str, is_negated: bool) -> Result<Literal, Problem> {
    let inside = |quote: usize| &text[quote..text.len() - quote];
    match text.as_bytes()[0] {
        b't' | b'f' => Ok(Literal::Boolean(text == "true")),
        b'n' => Ok(Literal::Null),
        b'"' if text.starts_with(TEXT_BLOCK) => unescape(&dedent(inside(3))?).map(Literal::String),
        b'"' => unescape(inside(1)).map(Literal::String),
        b'\'' => match unescape(inside(1))?[..] {
            [unit] => Ok(Literal::Char(unit)),
            _ => Err(Problem::NotOneChar),
        },
        _ => number(&text.to_ascii_lowercase(), is_negated),
    }
}

fn number(text: &str, is_negated: bool) -> Result<Literal, Problem> {
    if let Some(hex) = text.strip_prefix("0x") {
        let hex = without_underscores(hex, 16)?;
        return if hex.contains('p') { float(&hex, 16) } else { integer(&hex, 16, false) };
    }
    let text = without_underscores(text, 10)?;
    match text.strip_prefix("0b") {
        Some(binary) => integer(binary, 2, false),
        None if text.contains(['.', 'e', 'f', 'd']) => float(&text, 10),
        None => integer(&text, if text.starts_with('0') { 8 } else { 10 }, is_negated),
    }
}

/// Underscores may stand only between digits.
fn without_underscores(text: &str, radix: u32) -> Result<String, Problem> {
    let is_digit = |c: char| c.is_digit(radix) || c == '_';
    let misplaced = |run: &str| run.starts_with('_') || run.ends_with('_');
    match text.split(|c| !is_digit(c)).any(misplaced) {
        true => Err(Problem::BadNumber),
        false => Ok(text.replace('_', "")),
    }
}

fn integer(text: &str, radix: u32, is_negated: bool) -> Result<Literal, Problem> {
    let (digits, bits, too_large) = match text.strip_suffix('l') {
        Some(digits) => (digits, 64, Problem::LongTooLarge),
        None => (text, 32, Problem::IntTooLarge),
    };
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(Problem::BadNumber);
    }
    let unsigned_max = u64::MAX >> (64 - bits);
    let max = if radix == 10 { unsigned_max / 2 + u64::from(is_negated) } else { unsigned_max };
    let value =
        u64::from_str_radix(digits, radix).ok().filter(|&value| value <= max).ok_or(too_large)?;
    Ok(if bits == 64 { Literal::Long(value as i64) } else { Literal::Int(value as i32) })
}

fn float(text: &str, radix: u32) -> Result<Literal, Problem> {
    let is_single = text.ends_with('f');
    let text = text.strip_suffix(['f', 'd']).unwrap_or(text);
    let marker = if radix == 16 { 'p' } else { 'e' };
    let (mantissa, exponent) = text.split_once(marker).unwrap_or((text, "0"));
    let value = match (radix, is_single) {
        (10, true) => text.parse::<f32>().ok().map(f64::from),
        (10, false) => text.parse().ok(),
        (_, true) => hex_float(mantissa, exponent, 24, -149).map(|value| f64::from(value as f32)),
        (_, false) => hex_float(mantissa, exponent, 53, -1074),
    };
    let value = value.ok_or(Problem::BadNumber)?;
    if value.is_infinite() || value == 0.0 && mantissa.contains(|c| c != '0' && c != '.') {
        return Err(Problem::FloatOutOfRange);
    }
    Ok(if is_single { Literal::Float(value as f32) } else { Literal::Double(value) })
}

/// Rounds to `precision` bits, of which the lowest is worth at least two to the `lowest_bit`.
fn hex_float(mantissa: &str, exponent: &str, precision: i64, lowest_bit: i64) -> Option<f64> {
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut bits = 0u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if bits >> 100 == 0 {
            bits = bits << 4 | digit;
        } else {
            // Digits this far down matter only as a tie-break.
            bits |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let length = i64::from(128 - bits.leading_zeros());
    let dropped = (length - precision).max(lowest_bit - exponent).clamp(0, 120);
    if dropped > 0 {
        let below_half = (1 << (dropped - 1)) - 1;
        bits = (bits + below_half + (bits >> dropped & 1)) >> dropped;
    }
    // Two steps, since the power alone may be out of range.
    let exponent = (exponent + dropped).clamp(-2000, 2000);
    let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    Some(bits as f64 * power(exponent / 2) * power(exponent - exponent / 2))
}

/// A text block's lines, without the margin that they share or trailing blanks.
fn dedent(block: &str) -> Result<String, Problem> {
    let block = block.replace("\r\n", "\n").replace('\r', "\n");
    let Some(("", content)) = block.split_once('\n').map(|(first, rest)| (first.trim(), rest))
    else {
        return Err(Problem::TextBlockOpening);
    };
    let lines: Vec<&str> = content.split('\n').collect();
    let indent = |line: &&str| line.len() - line.trim_ascii_start().len();
    let counted = lines.iter().filter(|line| !line.trim_ascii().is_empty()).chain(lines.last());
    let margin = counted.map(indent).min().unwrap_or(0);
    let stripped = lines.iter().map(|line| line.get(margin..).unwrap_or("").trim_ascii_end());
    Ok(stripped.collect::<Vec<_>>().join("\n"))
}

fn unescape(text: &str) -> Result<Vec<u16>, Problem> {
    let mut units = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let (unit, length) = escape_at(escape).ok_or(Problem::BadEscape)?;
        units.extend(unit);
        rest = &escape[length..];
    }
    units.extend(rest.encode_utf16());
    Ok(units)
}

/// What the text after a backslash stands for, and how much of it is used.
fn escape_at(text: &str) -> Option<(Option<u16>, usize)> {
    let simple = |byte: u8| Some((Some(byte.into()), 1));
    let digits = |start: usize, end: usize, radix| {
        let digits = text.get(start..end).filter(|digits| !digits.starts_with('+'))?;
        Some((Some(u16::from_str_radix(digits, radix).ok()?), end))
    };
    match *text.as_bytes().first()? {
        b'b' => simple(8),
        b't' => simple(b'\t'),
        b'n' => simple(b'\n'),
        b'f' => simple(12),
        b'r' => simple(b'\r'),
        b's' => simple(b' '),
        quoted @ (b'"' | b'\'' | b'\\') => simple(quoted),
        b'\n' => Some((None, 1)),
        b'u' => {
            let start = text.len() - text.trim_start_matches('u').len();
            digits(start, start + 4, 16)
        }
        first @ b'0'..=b'7' => {
            let longest = text.bytes().take(if first <= b'3' { 3 } else { 2 });
            digits(0, longest.take_while(|digit| (b'0'..=b'7').contains(digit)).count(), 8)
        }
        _ => None,
    }
}
