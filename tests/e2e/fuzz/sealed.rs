//! Takes binaries and checkpoints apart, and gives changed ones a true length and checksum.

use miniz_oxide::{deflate, inflate};

/// The magic number and the version.
const HEAD: usize = 12;
const LENGTH: usize = size_of::<u64>();
const CHECKSUM: usize = size_of::<u32>();

pub fn binary(clean: &[u8], change: impl FnOnce(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let body = change(&clean[HEAD + LENGTH..clean.len() - CHECKSUM]);
    let bytes = [&clean[..HEAD], &(body.len() as u64).to_le_bytes(), &body].concat();
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

pub struct Checkpoint {
    head: Vec<u8>,
    pub settings: Vec<u8>,
    /// The start of the stored program, which is only text for messages.
    sources: Vec<u8>,
    pub program: Vec<u8>,
    pub state: Vec<u8>,
}

impl Checkpoint {
    pub fn open(file: &[u8]) -> Checkpoint {
        let (head, mut rest) = file[..file.len() - LENGTH - CHECKSUM].split_at(HEAD);
        let settings = counted(&mut rest).to_vec();
        let mut sources = inflate::decompress_to_vec(counted(&mut rest)).unwrap();
        let mut unread = &sources[..];
        (0..2 * number(&mut unread)).for_each(|_| _ = counted(&mut unread));
        let program = sources.split_off(sources.len() - unread.len());
        Checkpoint { head: head.to_vec(), settings, sources, program, state: rest.to_vec() }
    }

    /// At this level of compression.
    pub fn seal(self, level: u8) -> Vec<u8> {
        let packed = deflate::compress_to_vec(&[self.sources, self.program].concat(), level);
        let mut bytes = self.head;
        for part in [self.settings, packed] {
            bytes.extend([0, 7, 14].map(|shift| (part.len() >> shift) as u8 | 0x80));
            bytes.push((part.len() >> 21) as u8);
            bytes.extend(part);
        }
        bytes.extend(self.state);
        let (length, checksum) = (bytes.len() as u64, crc32fast::hash(&bytes));
        [&bytes[..], &length.to_le_bytes(), &checksum.to_le_bytes()].concat()
    }
}

fn number(from: &mut &[u8]) -> usize {
    let digits = from.split_off(..=from.iter().position(|&byte| byte < 0x80).unwrap()).unwrap();
    digits.iter().rfold(0, |number, &digit| number << 7 | usize::from(digit & 0x7f))
}

fn counted<'a>(from: &mut &'a [u8]) -> &'a [u8] {
    let length = number(from);
    from.split_off(..length).unwrap()
}
