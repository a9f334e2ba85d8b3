//! The checker against the real library, its own snapshots, and `javac`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use codespan_reporting::term;
use jubi_ir::{Diagnostic, Sources};

use super::{Checker, Library};
use crate::syntax;

const JAVA: &str = include_str!("fixtures/java.txt");
const JUBI: &str = include_str!("fixtures/jubi.txt");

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

fn check(files: &[&str]) -> (Sources, Vec<Diagnostic>) {
    let (mut sources, mut units) = (Sources::new(), Vec::new());
    for (number, &text) in files.iter().enumerate() {
        let file = sources.add(format!("{number}.jubi"), text.to_owned());
        let (unit, diagnostics) = syntax::parse(file as u32, text);
        if !diagnostics.is_empty() {
            return (sources, diagnostics);
        }
        units.push(unit);
    }
    let diagnostics = Checker::new(&units, &library(), &mut sources).err().unwrap_or_default();
    (sources, diagnostics)
}

/// Each program of a fixture, after the verdict that it should get.
fn entries(fixture: &str) -> Vec<(&str, String)> {
    let mut entries: Vec<(&str, String)> = Vec::new();
    for line in fixture.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.split_once(' ').unwrap() {
            ("", more) => entries.last_mut().unwrap().1 += &format!("\n{more}"),
            (verdict, members) => entries.push((verdict, members.trim().to_owned())),
        }
    }
    let imports = "import java.util.*; import java.util.function.*;";
    entries
        .into_iter()
        .map(|(verdict, it)| (verdict, format!("{imports} class T {{\n{it}\n}}")))
        .collect()
}

/// An error must come alone, so this also shows that none causes another.
#[test]
fn each_program_gets_its_verdict() {
    let mut wrong = String::new();
    for (verdict, source) in entries(JAVA).into_iter().chain(entries(JUBI)) {
        let (sources, diagnostics) = check(&[&source]);
        let codes: Vec<_> = diagnostics.iter().filter_map(|it| it.code.as_deref()).collect();
        if codes.join(" ") != verdict.replace("ok", "") {
            wrong +=
                &format!("expected {verdict} for {source}\n{}\n", render(&sources, &diagnostics));
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn javac_accepts_the_same_programs() {
    let (folder, entries) = (tempfile::tempdir().unwrap(), entries(JAVA));
    let mut javac = Command::new("javac");
    javac.args([
        "-J-XX:TieredStopAtLevel=1",
        "-proc:none",
        "-nowarn",
        "--release",
        "17",
        "-d",
        "out",
    ]);
    // By default an error in one file stops the flow analysis of all.
    javac.args(["-Xmaxerrs", "9999", "-XDshould-stop.ifError=FLOW", "-XDrawDiagnostics"]);
    for (number, (_, source)) in entries.iter().enumerate() {
        let name = format!("p{number}.java");
        std::fs::write(folder.path().join(&name), format!("package p{number}; {source}")).unwrap();
        javac.arg(name);
    }
    let Ok(output) = javac.current_dir(&folder).output() else {
        return eprintln!("skipped: there is no javac");
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    let rejected: BTreeSet<_> = errors
        .lines()
        .filter(|it| it.contains("compiler.err."))
        .filter_map(|it| it.split(".java").next())
        .collect();
    let disputed = entries.iter().enumerate().filter(|(number, (verdict, _))| {
        (*verdict == "ok") == rejected.contains(&*format!("p{number}"))
    });
    let disputed: Vec<_> =
        disputed.map(|(_, (verdict, source))| format!("{verdict} {source}")).collect();
    assert!(disputed.is_empty(), "javac disagrees with:\n{}", disputed.join("\n"));
}
