//! Where parked agents lie: a file for each, in a folder that is private to the run and ends with it.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use super::wire::{Checked, Reader, Wire, put_bytes};

#[derive(Default)]
pub(crate) struct Shelf {
    /// Made when the first agent is parked.
    folder: Option<PathBuf>,
    numbers: BTreeSet<u32>,
}

impl Shelf {
    pub fn add(&mut self, bytes: &[u8]) -> io::Result<u32> {
        let number = self.numbers.last().map_or(0, |last| last.wrapping_add(1));
        self.put(number, bytes).map(|()| number)
    }

    pub fn take(&mut self, number: u32) -> io::Result<Vec<u8>> {
        let path = self.path(number)?;
        let bytes = fs::read(&path)?;
        self.numbers.remove(&number);
        fs::remove_file(path).map(|()| bytes)
    }

    /// These end a checkpoint's state, which is thus as it always was for a run that parks none.
    pub(super) fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        self.numbers.iter().try_for_each(|number| {
            let mut out = Vec::new();
            number.put(&mut out);
            put_bytes(&fs::read(folder.join(number.to_string()))?, &mut out);
            to.write_all(&out)
        })
    }

    pub(super) fn read(&mut self, from: &mut Reader) -> Checked<()> {
        while from.left() > 0 {
            let stored = self.put(from.take()?, from.counted_bytes()?);
            stored.map_err(|error| format!("its parked agents cannot be put on disk: {error}"))?;
        }
        Ok(())
    }

    fn put(&mut self, number: u32, bytes: &[u8]) -> io::Result<()> {
        self.numbers.insert(number);
        fs::write(self.path(number)?, bytes)
    }

    fn path(&mut self, number: u32) -> io::Result<PathBuf> {
        let folder = match &mut self.folder {
            Some(folder) => folder,
            none => none.insert(private_folder()?),
        };
        Ok(folder.join(number.to_string()))
    }
}

impl Drop for Shelf {
    fn drop(&mut self) {
        self.folder.iter().for_each(|folder| _ = fs::remove_dir_all(folder));
    }
}

/// Its name cannot be foreseen, and one that exists is refused.
fn private_folder() -> io::Result<PathBuf> {
    let path = env::temp_dir().join(format!("jubic-{:016x}", RandomState::new().hash_one(())));
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.create(&path).map(|()| path)
}
