//! Writes a whole file, for a program or for the command line, and never over an input.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{SystemTime, UNIX_EPOCH};

/// The files that a command has read, and those that its program has made. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Touched(Arc<Mutex<HashMap<PathBuf, Role>>>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Input,
    Own,
}

impl Touched {
    /// A file that the program itself has made is no input, even when it reads it.
    pub fn will_read(&self, path: &Path) {
        if path.is_file() {
            self.roles().entry(resolved(path)).or_insert(Role::Input);
        }
    }

    pub(crate) fn will_write(&self, path: &Path) -> io::Result<()> {
        let role = *self.roles().entry(resolved(path)).or_insert(Role::Own);
        refuse_input(Some(role))
    }

    pub fn require_no_input(&self, path: &Path) -> io::Result<()> {
        refuse_input(self.roles().get(&resolved(path)).copied())
    }

    fn roles(&self) -> MutexGuard<'_, HashMap<PathBuf, Role>> {
        self.0.lock().expect("it does not panic")
    }
}

fn refuse_input(role: Option<Role>) -> io::Result<()> {
    match role {
        Some(Role::Input) => {
            Err(io::Error::other("it is an input of this command; write somewhere else"))
        }
        Some(Role::Own) | None => Ok(()),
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

/// Keeps any other `user`, such as a run, away. Some cluster file systems have no locks, and work
/// goes on without.
pub fn locked(file: File, user: &str) -> io::Result<File> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(io::Error::other(format!("another {user} is using it")))
        }
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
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
