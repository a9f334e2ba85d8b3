//! Reads a whole file, for a program or for the command line. Only here do bytes become text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use encoding_rs::{Decoder, UTF_8};

/// A device may never end.
pub(crate) const MAX_BYTES: u64 = 256 << 20;

pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    read_up_to(path, MAX_BYTES)
}

/// A higher limit holds only for a file that says how long it is.
pub fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let limit = limit.min(length.max(MAX_BYTES));
    let mut bytes = Vec::new();
    if length <= limit {
        bytes.try_reserve_exact(length as usize)?;
        file.take(limit + 1).read_to_end(&mut bytes)?;
    }
    if length.max(bytes.len() as u64) > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

pub fn read_text(path: &Path) -> io::Result<String> {
    decode(&read_bytes(path)?).map(Cow::into_owned).map_err(io::Error::other)
}

/// UTF-8, or what a byte-order mark says. The mark is dropped.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if !is_malformed {
        return Ok(text);
    }
    let valid = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
    let line = valid.split('\n').count();
    Err(format!("line {line} is not {}; save the file as UTF-8", encoding.name()))
}

/// With a line feed for each carriage return that none follows.
pub fn without_lone_returns(text: &str) -> String {
    Vec::from_iter(text.split("\r\n").map(|it| it.replace('\r', "\n"))).join("\r\n")
}

/// The text of a stream, decoded as it arrives. What is malformed becomes U+FFFD, and a
/// carriage return becomes a line feed, so a Windows line is followed by an empty one.
pub struct TextStream<R> {
    bytes: R,
    decoder: Decoder,
    ahead: io::Cursor<String>,
}

impl<R: BufRead> TextStream<R> {
    pub fn new(bytes: R) -> Self {
        TextStream { bytes, decoder: UTF_8.new_decoder(), ahead: Default::default() }
    }
}

impl<R: BufRead> Read for TextStream<R> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        while self.ahead.fill_buf()?.is_empty() {
            let bytes @ [_, ..] = self.bytes.fill_buf()? else { break };
            let room = self.decoder.max_utf8_buffer_length(bytes.len());
            let mut text = String::with_capacity(room.expect("a buffer is small"));
            let (_, used, _) = self.decoder.decode_to_string(bytes, &mut text, false);
            self.bytes.consume(used);
            self.ahead = io::Cursor::new(text.replace('\r', "\n"));
        }
        self.ahead.read(to)
    }
}
