//! Standard output that does not repeat itself in a file.
//!
//! A killed run has printed past its last checkpoint. If the resumed run adds to the same file,
//! what is there already is passed over, for as long as it matches. Nothing is ever removed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Take, Write};
use std::os::fd::AsFd;
use std::sync::{Mutex, MutexGuard};

use super::settings::Identity;

pub struct Stdout {
    /// `None` for a terminal or a pipe.
    file: Option<File>,
    /// What the file has after the checkpoint, and the program has yet to print again.
    ahead: Mutex<Option<Take<File>>>,
}

impl Stdout {
    /// Takes a checkpoint's [`Stdout::position`].
    pub fn after(position: Option<(Identity, u64)>) -> Stdout {
        let file = io::stdout().as_fd().try_clone_to_owned().map(File::from).ok();
        let file = file.filter(|file| file.metadata().is_ok_and(|it| it.is_file()));
        let ahead = position.filter(|_| file.is_some()).and_then(|(identity, printed)| {
            // Standard output itself is not open for reading.
            let mut again = File::open("/proc/self/fd/1").ok()?;
            let found = again.metadata().ok().filter(|it| Identity::of(it) == identity)?;
            again.seek(SeekFrom::Start(printed)).ok()?;
            Some(again.take(found.len().checked_sub(printed)?))
        });
        Stdout { file, ahead: Mutex::new(ahead) }
    }

    pub fn position(&self) -> Option<(Identity, u64)> {
        let file = self.file.as_ref()?.metadata().ok()?;
        let ahead = self.ahead().as_ref().map_or(0, Take::limit);
        Some((Identity::of(&file), file.len().saturating_sub(ahead)))
    }

    /// How many of these bytes need not be printed. A line that differs is printed whole.
    fn repeated(&self, bytes: &[u8]) -> usize {
        let (mut ahead, mut found) = (self.ahead(), Vec::new());
        let Some(file) = ahead.as_mut() else { return 0 };
        _ = file.take(bytes.len() as u64).read_to_end(&mut found);
        if found != bytes {
            *ahead = None;
        }
        match found.iter().zip(bytes).position(|(found, byte)| found != byte) {
            Some(at) => bytes[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |it| it + 1),
            None => found.len(),
        }
    }

    fn ahead(&self) -> MutexGuard<'_, Option<Take<File>>> {
        self.ahead.lock().expect("reading does not panic")
    }
}

impl Write for &Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write_all(&bytes[self.repeated(bytes)..]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
