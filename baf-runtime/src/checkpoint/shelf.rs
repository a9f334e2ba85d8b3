//! Where parked agents lie: in one file that has no name, and so goes with the process however it ends.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::wire::{Checked, Reader, Wire, put_bytes};

/// Each agent has a bay whose size is a power of two, and at least this.
const LEAST_BAY: usize = 4 << 10;

#[derive(Default)]
pub(crate) struct Shelf {
    /// Made when the first agent is parked.
    file: Option<File>,
    end: u64,
    /// The offset and length of each.
    parked: BTreeMap<u32, (u64, usize)>,
    /// The offsets of the empty bays, by their size.
    empty: BTreeMap<usize, Vec<u64>>,
}

impl Shelf {
    pub fn add(&mut self, bytes: &[u8]) -> io::Result<u32> {
        let number = self.parked.last_key_value().map_or(0, |(last, _)| last.wrapping_add(1));
        self.put(number, bytes).map(|()| number)
    }

    pub fn take(&mut self, number: u32) -> io::Result<Vec<u8>> {
        let (offset, length) = self.parked.remove(&number).ok_or(io::ErrorKind::NotFound)?;
        self.empty.entry(bay_for(length)).or_default().push(offset);
        self.bytes(offset, length)
    }

    /// These end a checkpoint's state, which is thus as it always was for a run that parks none.
    pub(super) fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        self.parked.iter().try_for_each(|(number, &(offset, length))| {
            let mut out = Vec::new();
            number.put(&mut out);
            put_bytes(&self.bytes(offset, length)?, &mut out);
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
        let size = bay_for(bytes.len());
        let offset = self.empty.get_mut(&size).and_then(Vec::pop).unwrap_or(self.end);
        self.end = self.end.max(offset + size as u64);
        self.parked.insert(number, (offset, bytes.len()));
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)
    }

    fn bytes(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let (mut file, mut bytes) = (self.file.as_ref().expect("one is parked"), vec![0; length]);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes).map(|()| bytes)
    }
}

fn bay_for(length: usize) -> usize {
    length.next_power_of_two().max(LEAST_BAY)
}
