//! Between URIs and paths. Editors differ in what they escape, so one file has many URIs.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use lsp_types::Uri;

/// Escapes what a URI may not hold, and some editors send all the same.
pub fn mend(uri: &str) -> String {
    let is_escape = |at: usize| {
        uri.get(at + 1..at + 3).is_some_and(|it| it.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    escape(uri.as_bytes(), |at, byte| {
        b"!$&'()*+,;=:@?".contains(&byte) || byte == b'%' && is_escape(at)
    })
}

pub fn of(path: &Path) -> Uri {
    let path = escape(path.as_os_str().as_bytes(), |_, _| false);
    format!("file://{path}").parse().expect("it is escaped")
}

/// `None` for what is not a file, such as a buffer that has never been saved.
pub fn path(uri: &Uri) -> Option<PathBuf> {
    let is_file = uri.scheme().is_some_and(|scheme| scheme.eq_lowercase("file"));
    let path = uri.path().as_estr().decode().into_bytes().into_owned();
    Some(PathBuf::from(OsString::from_vec(path))).filter(|path| is_file && path.is_absolute())
}

/// The same for every URI of a file.
pub fn canonical(uri: &Uri) -> String {
    path(uri).map_or_else(|| uri.clone(), |path| of(&path)).as_str().to_owned()
}

fn escape(bytes: &[u8], is_kept: impl Fn(usize, u8) -> bool) -> String {
    let spell = |(at, &byte): (usize, &u8)| match byte.is_ascii_alphanumeric()
        || b"/-._~".contains(&byte)
        || is_kept(at, byte)
    {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    bytes.iter().enumerate().map(spell).collect()
}
