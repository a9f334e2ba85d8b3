//! Results never replace others unasked: a command claims its destinations before it runs.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use baf_runtime::output::{is_stream, resolved};

use crate::cli::OverwriteArg;
use crate::files::{Files, cannot};
use crate::{Failure, Result};

/// Keep it until the command has written its results.
#[must_use]
pub struct Claims<'a> {
    overwrite: &'a OverwriteArg,
    /// What a resumed run has written before, and so may go on with.
    own: Vec<PathBuf>,
    files: Vec<PathBuf>,
    /// Keeps a second run out of a folder that is still empty.
    lock: Option<File>,
}

impl<'a> Claims<'a> {
    pub fn new(overwrite: &'a OverwriteArg) -> Self {
        Claims { overwrite, own: Vec::new(), files: Vec::new(), lock: None }
    }

    pub fn continuing(self, own: &[PathBuf]) -> Self {
        Claims { own: own.iter().map(|path| resolved(path)).collect(), ..self }
    }

    /// A program names its files as it runs, so its folder must have none with anything in it.
    pub fn folder(mut self, folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else { return Ok(self) };
        let opened = fs::create_dir_all(folder).and_then(|()| File::open(folder));
        let lock = opened.map_err(|error| cannot("write to", folder, error))?;
        // Runs that are told to share a folder may do so, and some file systems have no locks.
        if self.is_guarded(folder) {
            if let Err(TryLockError::WouldBlock) = lock.try_lock() {
                return Err(taken(folder, "is being written by another run"));
            }
            if let Some(file) = first_file(folder) {
                return Err(taken(folder, &format!("holds `{}` already", file.display())));
            }
        }
        self.lock = Some(lock);
        Ok(self)
    }

    pub fn files(
        mut self,
        files: &Files,
        paths: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<Self> {
        for path in paths.into_iter().filter(|path| !is_stream(path.as_ref())) {
            let (path, whole) = (path.as_ref(), resolved(path.as_ref()));
            if self.files.contains(&whole) {
                return Err(Failure::Usage(format!("two options write to `{}`", path.display())));
            }
            if !self.own.contains(&whole) {
                files.require_writable(path)?;
            }
            if self.is_guarded(path) && has_contents(path) {
                return Err(taken(path, "exists already"));
            }
            self.files.push(whole);
        }
        Ok(self)
    }

    fn is_guarded(&self, path: &Path) -> bool {
        !self.overwrite.overwrite && !self.own.contains(&resolved(path))
    }
}

pub fn taken(path: &Path, why: &str) -> Failure {
    Failure::plain(format!(
        "`{}` {why}; write somewhere else, or allow replacing files with `--overwrite`",
        path.display()
    ))
}

pub fn has_contents(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0)
}

/// The run's own log does not count.
fn first_file(folder: &Path) -> Option<PathBuf> {
    let logs = ["/dev/stdout", "/dev/stderr"].map(|stream| resolved(Path::new(stream)));
    let mut pending = vec![folder.to_owned()];
    while let Some(next) = pending.pop() {
        for entry in fs::read_dir(next).into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_type().is_ok_and(|it| it.is_dir()) {
                pending.push(path);
            } else if has_contents(&path) && !logs.contains(&resolved(&path)) {
                return path.strip_prefix(folder).ok().map(Path::to_owned);
            }
        }
    }
    None
}
