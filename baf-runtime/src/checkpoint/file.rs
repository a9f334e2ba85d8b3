//! A checkpoint on disk.
//!
//! | Bytes | Hold |
//! | --- | --- |
//! | 8 | [`MAGIC`] |
//! | 4 | the format's version |
//! | counted | the caller's settings |
//! | counted | the [program](super::code) |
//! | the rest | the [state](super::state) |
//! | 8 | the length of all that |
//! | 4 | its CRC-32 |

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crc32fast::Hasher;

use super::wire::{Checked, Reader, put_bytes, require};
use super::{Code, State};
use crate::output;

const MAGIC: &[u8; 8] = b"\x89JUBICK\n";
/// Every version from 1 to this one can be read.
const VERSION: u32 = 1;
const HEAD: usize = MAGIC.len() + size_of::<u32>();
const TAIL: usize = size_of::<u64>() + size_of::<u32>();

pub struct Checkpoint {
    pub settings: Vec<u8>,
    pub code: Code,
    /// Checked when a run starts from it.
    pub state: Vec<u8>,
}

impl Checkpoint {
    pub fn load(path: &Path) -> Checked<Checkpoint> {
        let mut bytes = read_whole(path).map_err(|error| error.to_string())?;
        let damaged = |fault| format!("it is damaged: {fault}");
        let mut from = Reader::new(&bytes[HEAD..]);
        let settings = from.counted_bytes().map_err(damaged)?.to_vec();
        let code =
            from.counted_bytes().and_then(|it| Code::unpack(it.to_vec())).map_err(damaged)?;
        bytes.drain(..bytes.len() - from.left());
        Ok(Checkpoint { settings, code, state: bytes })
    }
}

/// Without its tail. Only a file whose two ends are right is read whole.
fn read_whole(path: &Path) -> io::Result<Vec<u8>> {
    let check = |holds, fault: &str| require(holds, fault).map_err(io::Error::other);
    let head = opening(path)?.filter(|head| head.starts_with(MAGIC));
    let head = head.ok_or_else(|| io::Error::other("it is not a checkpoint"))?;
    let mut file = File::open(path)?;
    let length = file.metadata()?.len().saturating_sub(TAIL as u64);
    check(length >= HEAD as u64, "it is damaged: it has been cut short")?;
    let version = u32::from_le_bytes(*head.last_chunk().expect("the head is whole"));
    check(
        (1..=VERSION).contains(&version),
        &format!("its format is {version}, and this jubic reads up to {VERSION}; use a newer one"),
    )?;
    let (mut stated, mut checksum) = ([0; 8], [0; 4]);
    file.seek(SeekFrom::Start(length))?;
    file.read_exact(&mut stated)?;
    file.read_exact(&mut checksum)?;
    check(
        u64::from_le_bytes(stated) == length,
        "it is damaged: it has been cut short or added to",
    )?;

    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length as usize)?;
    file.rewind()?;
    file.take(length).read_to_end(&mut bytes)?;
    let is_intact = bytes.len() >= HEAD && crc32fast::hash(&bytes).to_le_bytes() == checksum;
    check(is_intact, "it is damaged: its checksum is wrong").map(|()| bytes)
}

/// The first bytes of a plain file. Anything else is not opened, since a pipe would wait.
fn opening(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut head = Vec::new();
    if !fs::metadata(path)?.is_file() {
        return Ok(None);
    }
    File::open(path)?.take(HEAD as u64).read_to_end(&mut head)?;
    Ok(Some(head))
}

/// The name that a run's checkpoints go by. It always has a whole one, once it has had any.
pub struct CheckpointFile {
    path: PathBuf,
    /// Keeps other runs away from the file that has the name.
    lock: Option<File>,
}

impl CheckpointFile {
    /// Refuses a file that is not a checkpoint, or that another run is using.
    pub fn claim(path: &Path) -> io::Result<CheckpointFile> {
        let path = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let lock = is_checkpoint(&path)?.then(|| File::open(&path).and_then(locked)).transpose()?;
        Ok(CheckpointFile { path, lock })
    }

    pub fn replace(&mut self, settings: &[u8], state: &mut State) -> io::Result<()> {
        let partial = self.path.with_added_extension("partial");
        // A run that was killed as it wrote has left any part of a checkpoint.
        if let Ok(Some(head)) = opening(&partial)
            && head.iter().zip(MAGIC).all(|(found, wanted)| found == wanted)
        {
            File::open(&partial).and_then(locked).and_then(|_lock| fs::remove_file(&partial))?;
        }
        let named = |error| io::Error::other(format!("`{}`: {error}", partial.display()));
        let file = File::create_new(&partial).and_then(locked).map_err(named)?;
        write(&file, settings, state)
            .and_then(|()| is_checkpoint(&self.path))
            .and_then(|_| fs::rename(&partial, &self.path))
            .inspect_err(|_| _ = fs::remove_file(&partial))?;
        self.lock = Some(file);
        // Not every file system lets a folder be synchronised.
        _ = File::open(std::path::absolute(&self.path)?.with_file_name("."))
            .map(|it| it.sync_all());
        Ok(())
    }
}

/// False if there is no such file, and an error if it is something else.
fn is_checkpoint(path: &Path) -> io::Result<bool> {
    match opening(path) {
        Ok(Some(head)) if head.starts_with(MAGIC) => Ok(true),
        Ok(_) => Err(io::Error::other(format!(
            "`{}` exists and is not a checkpoint; move it, or use another name",
            path.display()
        ))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

fn locked(file: File) -> io::Result<File> {
    output::locked(file, "run")
}

fn write(file: &File, settings: &[u8], state: &mut State) -> io::Result<()> {
    let mut head = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
    put_bytes(settings, &mut head);
    put_bytes(&state.code.packed, &mut head);
    let mut summed = Summed { to: BufWriter::new(file), hasher: Hasher::new(), length: 0 };
    summed.write_all(&head)?;
    (state.write)(&mut summed)?;
    let Summed { mut to, hasher, length } = summed;
    to.write_all(&length.to_le_bytes())?;
    to.write_all(&hasher.finalize().to_le_bytes())?;
    to.flush()?;
    file.sync_all()
}

struct Summed<W> {
    to: W,
    hasher: Hasher,
    length: u64,
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.length += bytes.len() as u64;
        self.to.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.to.flush()
    }
}
