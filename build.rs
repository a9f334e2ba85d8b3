//! Lists the files of `examples/`, for `jubic new` to embed.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=examples");
    let mut entries = Vec::new();
    for entry in fs::read_dir("examples")? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_file() && !name.starts_with('.') {
            let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/examples/\", {name:?})");
            entries.push(format!("({name:?}, include_bytes!({path})),\n"));
        }
    }
    entries.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it"));
    fs::write(out.join("examples.rs"), format!("&[\n{}]", entries.concat()))
}
