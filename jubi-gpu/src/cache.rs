//! Compiled kernels on disk.
//!
//! An entry is a checksum, the whole of its key, and the machine code. So a damaged entry, or one
//! whose key only hashes alike, is a miss. A failure here only costs a compilation.

use std::env;
use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use tempfile::NamedTempFile;

const MOST_BYTES: u64 = 256 << 20;

pub(crate) struct Cache {
    folder: PathBuf,
}

impl Cache {
    pub fn of_user() -> Option<Cache> {
        let variable = |name| env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
        let caches =
            variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?;
        Cache::at(caches.join("jubic/cuda"))
    }

    /// `None` if anyone else could put code there for this user to run.
    fn at(folder: PathBuf) -> Option<Cache> {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        let status = folder.metadata().ok()?;
        // SAFETY: it takes nothing and cannot fail.
        let user = unsafe { libc::geteuid() };
        (status.uid() == user && status.mode() & 0o022 == 0).then_some(Cache { folder })
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let entry = fs::read(self.path(key)).ok()?;
        let (checksum, rest) = entry.split_first_chunk()?;
        let code = rest.strip_prefix(key.as_bytes())?.strip_prefix(&[0])?;
        (*checksum == crc32fast::hash(rest).to_le_bytes()).then(|| code.to_vec())
    }

    /// The entry appears whole or not at all, whatever other runs do meanwhile.
    pub fn put(&self, key: &str, code: &[u8]) -> io::Result<()> {
        let rest = [key.as_bytes(), &[0], code].concat();
        let mut file = NamedTempFile::new_in(&self.folder)?;
        file.write_all(&[&crc32fast::hash(&rest).to_le_bytes(), &rest[..]].concat())?;
        file.persist(self.path(key))?;
        Ok(())
    }

    pub fn trim(&self) -> io::Result<()> {
        self.trim_to(MOST_BYTES)
    }

    /// Removes the entries that were written longest ago.
    fn trim_to(&self, mut room: u64) -> io::Result<()> {
        let files = self.folder.read_dir()?.flatten().filter_map(|file| {
            let status = file.metadata().ok()?;
            Some((status.modified().ok()?, status.len(), file.path()))
        });
        let mut files: Vec<_> = files.collect();
        files.sort();
        for (_, bytes, path) in files.into_iter().rev() {
            room = room.saturating_sub(bytes);
            if room == 0 {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    fn path(&self, key: &str) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        self.folder.join(format!("{:016x}", hasher.finish()))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;
    use std::time::SystemTime;

    use super::*;

    fn with_cache(test: impl FnOnce(Cache)) {
        let folder = tempfile::tempdir().unwrap();
        test(Cache::at(folder.path().join("new/cache")).unwrap());
    }

    #[test]
    fn any_damage_makes_a_miss_that_the_next_entry_mends() {
        with_cache(|cache| {
            cache.put("key", b"code").unwrap();
            let whole = fs::read(cache.path("key")).unwrap();
            for at in 0..whole.len() {
                let mut flipped = whole.clone();
                flipped[at] ^= 1;
                for damaged in [&flipped, &whole[..at]] {
                    fs::write(cache.path("key"), damaged).unwrap();
                    assert_eq!(cache.get("key"), None);
                }
            }
            cache.put("key", b"code").unwrap();
            assert_eq!(cache.get("key").unwrap(), b"code");
        });
    }

    #[test]
    fn an_entry_serves_only_its_own_key() {
        with_cache(|cache| {
            cache.put("key and more", b"code").unwrap();
            fs::rename(cache.path("key and more"), cache.path("key")).unwrap();
            assert_eq!(cache.get("key"), None);
        });
    }

    #[test]
    fn a_folder_that_others_can_write_is_not_used() {
        with_cache(|Cache { folder }| {
            assert_eq!(folder.metadata().unwrap().mode() & 0o777, 0o700);
            fs::set_permissions(&folder, fs::Permissions::from_mode(0o770)).unwrap();
            assert!(Cache::at(folder).is_none());
        });
    }

    #[test]
    fn the_oldest_entries_go_first() {
        with_cache(|cache| {
            ["new", "old"].into_iter().for_each(|key| cache.put(key, &[0; 100]).unwrap());
            let old = fs::File::open(cache.path("old")).unwrap();
            old.set_modified(SystemTime::UNIX_EPOCH).unwrap();
            cache.trim_to(150).unwrap();
            assert_eq!(["new", "old"].map(|key| cache.get(key).is_some()), [true, false]);
        });
    }
}
