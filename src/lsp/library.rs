//! The embedded library as files that an editor can open: read-only copies in the user's cache.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use baf_runtime::LIBRARY;

use super::document::Document;

/// Each version of the library has its own.
static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let mut digest = crc32fast::Hasher::new();
    LIBRARY.iter().for_each(|(_, text)| digest.update(text.as_bytes()));
    let folder = format!("jubic/library-{:08x}", digest.finalize());
    Some(dirs::cache_dir()?.join(folder)).filter(|folder| folder.is_absolute())
});

/// The copy of the source of this name, such as `library/jubi/Random.jubi`.
pub fn document(source: &str) -> Option<Document> {
    let name = source.strip_prefix("library/")?;
    let &(_, text) = LIBRARY.iter().find(|file| file.0 == name)?;
    let path = FOLDER.as_ref()?.join(name);
    let copy = || -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        _ = fs::remove_file(&path);
        fs::write(&path, text)?;
        fs::set_permissions(&path, Permissions::from_mode(0o444))
    };
    if fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
        copy().inspect_err(|error| eprintln!("cannot write `{}`: {error}", path.display())).ok()?;
    }
    Some(Document::saved(&path, text))
}

pub fn holds(document: &Document) -> bool {
    document.path.as_ref().zip(FOLDER.as_ref()).is_some_and(|(path, it)| path.starts_with(it))
}

pub fn has_class(simple_name: &str) -> bool {
    let file = format!("/{simple_name}.jubi");
    LIBRARY.iter().any(|(path, _)| path.ends_with(&file))
}

/// `jubic split` writes such packages as Java.
pub fn has_package(package: &[String]) -> bool {
    let folder = package.join("/") + "/";
    LIBRARY.iter().any(|(path, _)| path.starts_with(&folder))
}
