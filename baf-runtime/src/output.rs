//! Writes a whole file, for a program or for the command line, and never over an input.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

/// What a command first did to each file. Its clones share the record.
#[derive(Clone, Debug, Default)]
pub struct Touched(Arc<Mutex<HashMap<PathBuf, Touch>>>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Touch {
    Read,
    Written,
}

impl Touched {
    pub fn will_read(&self, path: &Path) {
        self.first(path, Touch::Read);
    }

    /// A file that the command itself made is no input, even if it has read it since.
    pub fn will_write(&self, path: &Path) -> io::Result<()> {
        match self.first(path, Touch::Written) {
            Touch::Read if !is_stream(path) => {
                Err(io::Error::other("it is an input of this command; write somewhere else"))
            }
            Touch::Read | Touch::Written => Ok(()),
        }
    }

    fn first(&self, path: &Path, touch: Touch) -> Touch {
        if touch == Touch::Read && !path.exists() {
            return touch;
        }
        *self.0.lock().expect("it does not panic").entry(resolved(path)).or_insert(touch)
    }
}

/// The one name of a file, which need not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let by_folder = || Some(resolved(whole.parent()?).join(whole.file_name()?));
    whole.canonicalize().ok().or_else(by_folder).unwrap_or(whole)
}

/// A device, a pipe or an open descriptor, which is written to and not replaced.
pub fn is_stream(path: &Path) -> bool {
    path.is_symlink() && (path.starts_with("/dev") || path.starts_with("/proc"))
        || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

pub fn append(
    path: &Path,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    fill(File::options().create(true).append(true).open(path)?, contents)
}

/// The file gets its name only once it is whole, so a failure leaves what was there.
pub fn replace(
    path: &Path,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    if is_stream(path) {
        return append(path, contents);
    }
    let path = resolved(path);
    let (draft, file) = Draft::of(&path)?;
    fill(file, contents)?;
    fs::rename(&draft.0, path)
}

/// Fails as [`replace`] would at its start, and leaves nothing behind.
pub fn rehearse(path: &Path) -> io::Result<()> {
    if is_stream(path) { Ok(()) } else { Draft::of(&resolved(path)).map(drop) }
}

fn fill(
    file: File,
    contents: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    let mut file = BufWriter::with_capacity(64 << 10, file);
    contents(&mut file).and_then(|()| file.flush())
}

/// A file beside the one that it will replace, removed unless it has been renamed.
struct Draft(PathBuf);

impl Draft {
    fn of(path: &Path) -> io::Result<(Draft, File)> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        // Renaming would ignore that the file is read-only.
        let earlier = path.exists().then(|| File::options().append(true).open(path)).transpose()?;
        let (process, number) = (std::process::id(), DRAFTS.fetch_add(1, Ordering::Relaxed));
        // Computers that share a folder may share a process number.
        let nanos = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |it| it.subsec_nanos());
        let name = path.with_file_name(format!(".jubic-{process}-{number}-{nanos}.partial"));
        let (file, draft) = (File::create_new(&name)?, Draft(name));
        if let Some(earlier) = earlier {
            // Not every file system has permissions.
            _ = file.set_permissions(earlier.metadata()?.permissions());
        }
        Ok((draft, file))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}
