//! `jubic new`: starts a project from one of the examples, which are embedded.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use jubi_splitter::check::did_you_mean;

use crate::cli::New;
use crate::files::{cannot, print};
use crate::{Failure, Result};

/// The names and contents of the files in `examples/`.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

const SUMMARY_BYTES: usize = 100;

struct Example {
    name: &'static str,
    source: &'static str,
}

pub fn new(args: &New) -> Result<()> {
    let Some(folder) = &args.folder else { return print(&list()) };
    let example = find(&args.example)?;
    let files = example.files(folder);
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let path = path.display();
        return Err(Failure::Usage(format!("`{path}` exists already; choose another folder")));
    }
    fs::create_dir_all(folder).map_err(|error| cannot("make", folder, error))?;
    for (path, contents) in &files {
        let written = File::create_new(path).and_then(|mut file| file.write_all(contents));
        written.map_err(|error| cannot("write", path, error))?;
        eprintln!("wrote {}", path.display());
    }
    eprintln!(
        "\nRun it with:\n\n    cd {}\n    jubic run {}.jubi",
        for_shell(folder),
        example.name
    );
    Ok(())
}

pub fn names() -> impl Iterator<Item = &'static str> {
    examples().map(|example| example.name)
}

fn examples() -> impl Iterator<Item = Example> {
    FILES.iter().filter_map(|&(file, contents)| {
        Some(Example { name: file.strip_suffix(".jubi")?, source: str::from_utf8(contents).ok()? })
    })
}

fn find(name: &str) -> Result<Example> {
    let name = name.trim_start_matches("examples/").trim_end_matches(".jubi");
    examples().find(|example| example.name == name).ok_or_else(|| {
        let guess = did_you_mean(name, names().map(str::to_owned));
        let remedy = guess.unwrap_or_else(|| "`jubic new --list` lists them".into());
        Failure::Usage(format!("there is no example `{name}`; {remedy}"))
    })
}

fn list() -> String {
    let width = names().map(str::len).max().unwrap_or(0);
    examples().map(|it| format!("{:width$}  {}\n", it.name, it.summary())).collect()
}

impl Example {
    /// The first sentence of its opening comment, or as many of its clauses as fit.
    fn summary(&self) -> String {
        let lines = self.source.lines().map(|line| line.trim_start_matches([' ', '/', '*']));
        let opening = lines.skip_while(|line| line.is_empty()).take_while(|line| !line.is_empty());
        let opening = Vec::from_iter(opening).join(" ") + " ";
        let sentence = opening.split(". ").next().unwrap_or_default();
        let ends =
            sentence.match_indices([',', ':', ';']).map(|(at, _)| at).chain([sentence.len()]);
        sentence[..ends.take_while(|&end| end <= SUMMARY_BYTES).last().unwrap_or(sentence.len())]
            .to_owned()
    }

    /// Its source, and the data files that it names.
    fn files(&self, folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
        // The commands in its comments are written for the top of the repository.
        let source = (format!("{}.jubi", self.name), self.source.replace(" examples/", " ").into());
        let data =
            FILES.iter().filter(|(file, _)| !file.ends_with(".jubi") && self.source.contains(file));
        let files =
            [source].into_iter().chain(data.map(|&(file, bytes)| (file.into(), bytes.into())));
        files.map(|(file, contents)| (folder.join(file), contents)).collect()
    }
}

fn for_shell(path: &Path) -> String {
    let text = path.display().to_string();
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    match text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
