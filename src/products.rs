//! What the compiler makes. A product may replace an earlier one that nobody has edited, since that
//! can be made again; a list of checksums in the folder tells which files those are.

use std::collections::BTreeMap;
use std::path::Path;

use baf_runtime::input::read_bytes;
use ubi_asm::Image;

use crate::Result;
use crate::cli::OverwriteArg;
use crate::files::Files;
use crate::results::{has_contents, taken};

const LIST: &str = ".jubic-made.json";
const NOT_OURS: &str = "has been edited, or was not made by jubic";

pub struct Product {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Product {
    pub fn new(name: impl Into<String>, contents: impl Into<Vec<u8>>) -> Product {
        Product { name: name.into(), bytes: contents.into() }
    }
}

/// Writes none of them if any is refused.
pub fn write(
    files: &Files,
    folder: &Path,
    products: &[Product],
    overwrite: &OverwriteArg,
) -> Result<()> {
    if products.is_empty() {
        return Ok(());
    }
    let list = folder.join(LIST);
    let made = read_bytes(&list).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut made: BTreeMap<String, String> = made.unwrap_or_default();
    for Product { name, bytes } in products {
        let earlier = made.insert(name.clone(), checksum(bytes));
        let is_ours = |found: &[u8]| found == bytes || earlier == Some(checksum(found));
        claim(files, &folder.join(name), overwrite, is_ours)?;
    }
    products.iter().try_for_each(|it| files.write(&folder.join(&it.name), &it.bytes))?;
    files.write(&list, format!("{:#}\n", serde_json::json!(made)))
}

/// Nobody edits a binary, so one may replace another.
pub fn write_binary(
    files: &Files,
    path: &Path,
    image: &Image,
    overwrite: &OverwriteArg,
) -> Result<()> {
    claim(files, path, overwrite, |found| Image::from_bytes(found).is_ok())?;
    files.write(path, image.to_bytes())
}

pub fn checksum(bytes: &[u8]) -> String {
    format!("{}:{:08x}", bytes.len(), crc32fast::hash(bytes))
}

fn claim(
    files: &Files,
    path: &Path,
    overwrite: &OverwriteArg,
    is_ours: impl Fn(&[u8]) -> bool,
) -> Result<()> {
    files.require_writable(path)?;
    let is_free = overwrite.overwrite
        || !has_contents(path)
        || read_bytes(path).is_ok_and(|found| is_ours(&found));
    if is_free { Ok(()) } else { Err(taken(path, NOT_OURS)) }
}
