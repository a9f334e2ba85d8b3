//! Lists the Jubi library's files, for `LIBRARY` to embed.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=library");
    let mut files = Vec::new();
    list(Path::new("library"), &mut files)?;
    files.sort();
    let entries = files.iter().map(|file| {
        let name = name_of(file.strip_prefix("library").expect("it was found there"));
        let path = format!("/{}", file.display());
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?}))),\n")
    });
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    fs::write(out.join("library.rs"), format!("&[\n{}]", entries.collect::<String>()))
}

/// The package `jubi` has a folder for each topic, which is no part of a class's name.
fn name_of(file: &Path) -> PathBuf {
    match file.file_name() {
        Some(class) if file.starts_with("jubi") => Path::new("jubi").join(class),
        _ => file.to_owned(),
    }
}

fn list(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            list(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "jubi") {
            files.push(path);
        }
    }
    Ok(())
}
