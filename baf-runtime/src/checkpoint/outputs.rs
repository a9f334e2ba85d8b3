//! Makes the files of a resumed run end up as those of an unbroken one.
//!
//! A killed run may have gone on past its last checkpoint, and the resumed run will write the same
//! again. So a checkpoint holds the length of each file, and the file is cut back to that when it
//! is next appended to. No file is touched that the program does not itself write.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::wire::{Checked, Reader, Wire, record};
use crate::output::Touched;

/// The most files and folders that the output folder may have at the start.
const MAX_ENTRIES: usize = 100_000;

/// What a checkpoint holds.
#[derive(Clone, Default)]
pub(crate) struct Outputs {
    /// By name in the output folder. A file that is not here is empty.
    lengths: BTreeMap<String, u64>,
    /// Found shorter than their lengths, and not replaced since.
    pub incomplete: BTreeSet<String>,
    pub trace_length: u64,
}

record! {
    Outputs { lengths, incomplete, trace_length }
}

#[derive(Default)]
pub(crate) struct Ledger {
    pub outputs: Outputs,
    /// The files that this process has written, and whether it has since the last checkpoint.
    written: BTreeMap<String, bool>,
}

impl Outputs {
    /// The program may append to files that are there already.
    pub(super) fn found_in(folder: &Path) -> io::Result<Outputs> {
        let (mut outputs, mut pending, mut entries) = (Outputs::default(), vec![String::new()], 0);
        fs::create_dir_all(folder)?;
        while let Some(prefix) = pending.pop() {
            // What cannot be listed is unlikely to be the program's.
            for entry in fs::read_dir(folder.join(&prefix)).into_iter().flatten().flatten() {
                let name = format!("{prefix}{}", entry.file_name().display());
                match entry.metadata() {
                    Ok(it) if it.is_dir() => pending.push(name + "/"),
                    Ok(it) if it.len() > 0 => _ = outputs.lengths.insert(name, it.len()),
                    Ok(_) | Err(_) => {}
                }
                entries += 1;
                if entries > MAX_ENTRIES {
                    return Err(io::Error::other(format!(
                        "it holds over {MAX_ENTRIES} files; give the run a folder of its own"
                    )));
                }
            }
        }
        Ok(outputs)
    }

    /// A resumed run may read a file that it made before, and still write it again.
    pub(super) fn adopt(&self, folder: &Path, touched: &Touched) {
        self.lengths.keys().for_each(|name| _ = touched.will_write(&folder.join(name)));
    }
}

impl Ledger {
    pub(super) fn new(outputs: Outputs) -> Ledger {
        Ledger { outputs, written: BTreeMap::new() }
    }

    pub fn before_writing(&mut self, name: &str, path: &Path, appends: bool) -> io::Result<()> {
        let is_first = self.written.insert(name.to_owned(), true).is_none();
        let length = self.outputs.lengths.get(name).copied().unwrap_or(0);
        if !appends {
            self.outputs.incomplete.remove(name);
        } else if is_first && !cut_back(path, length)? {
            self.outputs.incomplete.insert(name.to_owned());
        }
        Ok(())
    }

    /// Gets the files onto the disk, so that they are not behind the checkpoint after a crash.
    pub(super) fn settle(&mut self, folder: &Path) {
        for (name, is_recent) in &mut self.written {
            if std::mem::take(is_recent) {
                let length = File::open(folder.join(name)).map_or(0, |file| settled_length(&file));
                self.outputs.lengths.insert(name.clone(), length);
            }
        }
    }
}

/// Zero for what is not a file on a disk.
pub(super) fn settled_length(file: &File) -> u64 {
    _ = file.sync_data();
    file.metadata().map_or(0, |it| it.len())
}

/// Returns whether the file was at least that long.
pub(super) fn cut_back(path: &Path, length: u64) -> io::Result<bool> {
    let found = fs::metadata(path).map_or(0, |it| it.len());
    if found > length {
        File::options().write(true).open(path)?.set_len(length)?;
    }
    Ok(found >= length)
}
