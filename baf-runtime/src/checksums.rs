//! What was in the files that a run read, so that a later run can tell whether they have changed.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::data::MAX_FILE_BYTES;
use crate::input::read_up_to;
use crate::output::is_stream;

/// A length and a CRC-32. A file that cannot be read has none.
pub type Checksum = Option<(usize, u32)>;

/// By the path that the program opened. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Checksums(Arc<Mutex<BTreeMap<String, Checksum>>>);

impl Checksums {
    /// A pipe or a device is left out, since it cannot be read again.
    pub(crate) fn note(&self, path: &Path, bytes: Option<&[u8]>) {
        if !is_stream(path) {
            self.all().entry(path.display().to_string()).or_insert_with(|| of_bytes(bytes));
        }
    }

    pub fn take(&self) -> BTreeMap<String, Checksum> {
        std::mem::take(&mut self.all())
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<String, Checksum>> {
        self.0.lock().expect("it does not panic")
    }
}

pub fn of_file(path: &Path) -> Checksum {
    of_bytes(path.is_file().then(|| read_up_to(path, MAX_FILE_BYTES).ok()).flatten().as_deref())
}

fn of_bytes(bytes: Option<&[u8]>) -> Checksum {
    bytes.map(|bytes| (bytes.len(), crc32fast::hash(bytes)))
}
