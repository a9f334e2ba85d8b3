//! Standard output, buffered, and standard error, in the order that they were written.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard};

const CAPACITY: usize = 32 << 10;

pub(crate) struct Console<'a>(Mutex<Streams<'a>>);

struct Streams<'a> {
    stdout: &'a mut (dyn Write + Send),
    stderr: &'a mut (dyn Write + Send),
    pending: Vec<u8>,
    /// Why standard output can no longer be written.
    broken: Option<io::ErrorKind>,
}

impl<'a> Console<'a> {
    pub fn new(stdout: &'a mut (dyn Write + Send), stderr: &'a mut (dyn Write + Send)) -> Self {
        Console(Mutex::new(Streams { stdout, stderr, pending: Vec::new(), broken: None }))
    }

    fn streams(&self) -> MutexGuard<'_, Streams<'a>> {
        self.0.lock().expect("no writer has panicked")
    }
}

/// A console, whatever it borrows its streams from.
pub(crate) trait Print {
    fn print(&self, text: &[u16]) -> io::Result<()>;
    fn print_error(&self, text: &[u16]) -> io::Result<()>;
    fn flush(&self) -> io::Result<()>;
}

impl Print for Console<'_> {
    fn print(&self, text: &[u16]) -> io::Result<()> {
        let mut streams = self.streams();
        encode(text, &mut streams.pending);
        if streams.pending.len() < CAPACITY { streams.status() } else { streams.flush() }
    }

    fn print_error(&self, text: &[u16]) -> io::Result<()> {
        let mut streams = self.streams();
        let flushed = streams.flush();
        let mut bytes = Vec::new();
        encode(text, &mut bytes);
        // There is nowhere to report that standard error has failed.
        _ = streams.stderr.write_all(&bytes);
        flushed
    }

    fn flush(&self) -> io::Result<()> {
        self.streams().flush()
    }
}

impl Streams<'_> {
    fn flush(&mut self) -> io::Result<()> {
        if self.broken.is_none() && !self.pending.is_empty() {
            let written = self.stdout.write_all(&self.pending).and_then(|()| self.stdout.flush());
            self.broken = written.err().map(|error| error.kind());
        }
        self.pending.clear();
        self.status()
    }

    fn status(&self) -> io::Result<()> {
        self.broken.map_or(Ok(()), |kind| Err(kind.into()))
    }
}

/// Appends UTF-8. Half a surrogate pair becomes `?`, as in Java.
pub(crate) fn encode(text: &[u16], bytes: &mut Vec<u8>) {
    if text.iter().fold(0, |all, unit| all | unit) < 0x80 {
        return bytes.extend(text.iter().map(|&unit| unit as u8));
    }
    for decoded in char::decode_utf16(text.iter().copied()) {
        bytes.extend(decoded.unwrap_or('?').encode_utf8(&mut [0; 4]).bytes());
    }
}
