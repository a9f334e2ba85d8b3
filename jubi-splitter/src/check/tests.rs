//! The checker against the real library, its own snapshots, and `javac`.

use std::path::Path;
use std::sync::LazyLock;

use codespan_reporting::term;
use jubi_ir::{Diagnostic, Sources};

use super::{Checker, Library};

pub(crate) static LIBRARY: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../baf-runtime/library");
    let (mut files, mut pending) = (Vec::new(), vec![root.clone()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
            files.push((name, std::fs::read_to_string(&path).unwrap()));
        }
    }
    files
});

fn library() -> Library<'static> {
    Library::new(&LIBRARY.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>())
}

fn render(sources: &Sources, diagnostics: &[Diagnostic]) -> String {
    let config = term::Config::default();
    diagnostics.iter().map(|it| term::emit_into_string(&config, sources, it).unwrap()).collect()
}

#[test]
fn the_library_has_no_errors() {
    let mut sources = Sources::new();
    let diagnostics = Checker::check_library(&library(), &mut sources);
    assert!(diagnostics.is_empty(), "{}", render(&sources, &diagnostics));
}
