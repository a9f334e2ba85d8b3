//! Small changes to a valid file, most of which leave it well enough formed to be read far.

use fastrand::Rng;

const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "-1",
    "2",
    "31",
    "64",
    "255",
    "32768",
    "65536",
    "2147483647",
    "-2147483648",
    "4294967296L",
    "1e308",
    "0.5f",
];
const OPERATORS: &str =
    "+ - * / % & | ^ << >> >>> < > <= == != && || = += ? : , . ; -> ( ) [ ] { }";

/// At any byte, as a disk or a careless transfer would.
pub fn damage(rng: &mut Rng, clean: &[u8]) -> Vec<u8> {
    let mut bytes = clean.to_vec();
    let start = rng.usize(..bytes.len());
    let end = (start + rng.usize(1..12)).min(bytes.len());
    match rng.u8(..5) {
        0 => bytes.truncate(start),
        1 => drop(bytes.drain(start..end)),
        2 => bytes[start] = rng.u8(..),
        3 => bytes[start] = rng.choice(*b"(){}[];,.=<\"'#09a \\\r").unwrap(),
        _ => {
            let at = rng.usize(..bytes.len());
            bytes.splice(at..at, clean[start..end].iter().copied());
        }
    }
    bytes
}

/// Changes tags, counts and LEB128 numbers, mostly without moving what follows them.
pub fn numbers(rng: &mut Rng, clean: &[u8]) -> Vec<u8> {
    let mut bytes = clean.to_vec();
    for _ in 0..rng.choice([1, 1, 1, 2, 3]).unwrap() {
        let at = rng.usize(..bytes.len());
        match rng.u8(..8) {
            0 | 1 => bytes[at] = bytes[at].wrapping_add(1),
            2 | 3 => bytes[at] = bytes[at].wrapping_sub(1),
            4 => bytes[at] = rng.u8(..8),
            5 => bytes[at] ^= 1 << rng.u8(..8),
            6 => bytes[at] = bytes[rng.usize(at.saturating_sub(16)..=at)],
            _ => drop(bytes.splice(at..=at, [0xff, 0xff, 0xff, 0xff, rng.u8(..16)])),
        }
    }
    bytes
}

/// Changes words and lines, and now and then a byte.
pub fn text(rng: &mut Rng, clean: &[u8]) -> Vec<u8> {
    let mut text = String::from_utf8_lossy(clean).into_owned();
    for _ in 0..rng.choice([1, 1, 1, 2, 4]).unwrap() {
        text = if rng.u8(..3) == 0 { change_line(rng, &text) } else { change_word(rng, &text) };
    }
    if rng.u8(..8) == 0 { damage(rng, text.as_bytes()) } else { text.into_bytes() }
}

fn change_line(rng: &mut Rng, text: &str) -> String {
    let mut lines: Vec<&str> = text.split('\n').collect();
    let (at, other) = two_places(rng, lines.len());
    match rng.u8(..4) {
        0 => lines[at] = "",
        1 => lines.swap(at, other),
        2 => lines.insert(at, lines[other]),
        _ => lines.insert(at, lines[rng.usize(..lines.len())]),
    }
    lines.join("\n") + "\n"
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Number,
    Name,
    Sign,
    Blank,
}

fn change_word(rng: &mut Rng, text: &str) -> String {
    let mut words = words(text);
    let places = Vec::from_iter((0..words.len()).filter(|&at| words[at].0 != Class::Blank));
    let (at, other) = two_places(rng, places.len().max(1));
    let (Some(&at), Some(&other)) = (places.get(at), places.get(other)) else { return text.into() };
    let (class, repeated) = (words[at].0, words[at].1.repeat(rng.usize(2..2000)));
    let alike = words[other..].iter().find(|word| word.0 == class).unwrap_or(&words[other]).1;
    words[at].1 = match (class, rng.u8(..16)) {
        (_, 0) => &repeated,
        (_, 1) => "",
        (Class::Number, _) | (Class::Name, 2 | 3) => rng.choice(NUMBERS).unwrap(),
        (Class::Sign, 2..10) => rng.choice(Vec::from_iter(OPERATORS.split(' '))).unwrap(),
        (Class::Name | Class::Sign | Class::Blank, _) => alike,
    };
    words.iter().map(|word| word.1).collect()
}

/// They are near each other, where the same names are in scope.
fn two_places(rng: &mut Rng, count: usize) -> (usize, usize) {
    let (first, reach) = (rng.usize(..count), rng.choice([3, 10, 60]).unwrap());
    (first, rng.usize(first.saturating_sub(reach)..count.min(first + reach)))
}

fn words(mut text: &str) -> Vec<(Class, &str)> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let class = match first {
            '0'..='9' => Class::Number,
            _ if is_in_word(first) => Class::Name,
            _ if first.is_whitespace() => Class::Blank,
            _ => Class::Sign,
        };
        let length = text.find(|letter| !is_in_word(letter)).unwrap_or(text.len());
        let (word, rest) = text.split_at(length.max(first.len_utf8()));
        words.push((class, word));
        text = rest;
    }
    words
}
