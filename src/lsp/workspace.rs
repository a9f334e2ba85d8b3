//! The files as the editor has them: those that are open, and the rest from the disk.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use baf_runtime::input;
use jubi_splitter::syntax::MAX_SOURCE_BYTES;
use lsp_types::{
    TextDocumentContentChangeEvent, TextDocumentItem, Uri, VersionedTextDocumentIdentifier,
};

use super::document::Document;
use super::uri;
use crate::files::Kind;

/// A copy is cheap, and does not see later edits.
#[derive(Clone, Default)]
pub struct Workspace {
    /// By [`uri::canonical`].
    open: BTreeMap<String, Arc<Document>>,
    saved: Arc<Mutex<HashMap<PathBuf, Saved>>>,
}

struct Saved {
    /// The file's time and length when it was read.
    stamp: (SystemTime, u64),
    document: Arc<Document>,
}

/// The programs' files and the folders that are in one folder, in the order of their names.
#[derive(Default)]
pub struct Listing {
    pub documents: Vec<Arc<Document>>,
    pub folders: Vec<PathBuf>,
}

impl Workspace {
    pub fn open(&mut self, TextDocumentItem { uri, language_id, version, text }: TextDocumentItem) {
        let kind = match language_id.as_str() {
            "ubi" => Kind::Ubi,
            "ubiasm" => Kind::Assembly,
            _ => Kind::of(Path::new(uri.path().as_str())),
        };
        self.open
            .insert(uri::canonical(&uri), Document::new(uri, kind, Some(version), text).into());
    }

    /// `None` if the file is not open.
    pub fn change(
        &mut self,
        file: &VersionedTextDocumentIdentifier,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) -> Option<()> {
        let document = self.open.get_mut(&uri::canonical(&file.uri))?;
        for change in changes {
            *document = document.edited(file.version, change).into();
        }
        Some(())
    }

    pub fn close(&mut self, uri: &Uri) {
        self.open.remove(&uri::canonical(uri));
    }

    pub fn open_documents(&self) -> impl Iterator<Item = &Arc<Document>> {
        self.open.values()
    }

    pub fn get(&self, uri: &Uri) -> Option<Arc<Document>> {
        self.open.get(&uri::canonical(uri)).cloned().or_else(|| self.read(&uri::path(uri)?))
    }

    pub fn list(&self, folder: &Path) -> Listing {
        let saved = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let open = self.open.values().filter_map(|document| document.path.clone());
        let mut paths = Vec::from_iter(saved.chain(open.filter(|it| it.parent() == Some(folder))));
        paths.sort();
        paths.dedup();
        let mut listing = Listing::default();
        for path in paths {
            match path.extension() {
                Some(it) if it.eq_ignore_ascii_case("jubi") || it == "java" => {
                    listing.documents.extend(self.get(&uri::of(&path)));
                }
                None if path.is_dir() => listing.folders.push(path),
                _ => {}
            }
        }
        listing
    }

    fn read(&self, path: &Path) -> Option<Arc<Document>> {
        let status = path.metadata().ok();
        let status = status.filter(|it| it.is_file() && it.len() <= MAX_SOURCE_BYTES as u64)?;
        let (stamp, mut saved) = ((status.modified().ok()?, status.len()), self.saved.lock().ok()?);
        if saved.get(path).is_none_or(|known| known.stamp != stamp) {
            let document = Document::saved(path, &input::read_text(path).ok()?).into();
            saved.insert(path.to_owned(), Saved { stamp, document });
        }
        Some(saved[path].document.clone())
    }
}
