//! Times a folder of programs here and, translated to Java, on a warm JVM.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{REPEATS, is_present, jubic, median, root, run};

/// Each program's name, and its time on one thread here divided by its time on the JVM.
/// `settings` are parameters, as `name=value`, for both sides.
pub fn compare(folder: &str, settings: &[&str], scratch: &Path) -> Vec<(String, f64)> {
    if !is_installed() {
        return Vec::new();
    }
    let entries = fs::read_dir(root().join(folder)).unwrap();
    let mut sources: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    sources.sort();
    let name = |source: &Path| source.file_stem().unwrap().display().to_string();
    sources.iter().map(|source| (name(source), ratio(source, settings, scratch))).collect()
}

pub fn is_installed() -> bool {
    is_present(Command::new("javac").arg("-version"))
}

/// Translates the sources to Java, and compiles that, in `folder`.
pub fn build(sources: &[PathBuf], folder: &Path) {
    run(jubic(&["split", "-o"]).arg(folder).args(sources));
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let java = files.filter(|path| path.extension().is_some_and(|ending| ending == "java"));
    run(Command::new("javac").args(["-encoding", "UTF-8", "-d"]).arg(folder).args(java));
}

/// A program runs for its own number of rounds and for three times as many. The difference leaves
/// out start-up and the JVM's warming.
fn ratio(source: &Path, settings: &[&str], scratch: &Path) -> f64 {
    let text = fs::read_to_string(source).unwrap();
    let word_after =
        |marker: &str| text.split_once(marker).unwrap().1.split([' ', ';']).next().unwrap();
    let (class, rounds) =
        (word_after("\nclass "), word_after("int rounds = ").parse::<u32>().unwrap());
    let folder = scratch.join(class);
    build(&[source.to_owned()], &folder);

    let with = |prefix: &str, rounds: u32| {
        let fixed = settings.iter().map(|setting| format!("{prefix}{setting}"));
        fixed.chain([format!("{prefix}rounds={rounds}")]).collect::<Vec<String>>()
    };
    let ours =
        |rounds| run(jubic(&["run", "--threads", "1"]).args(with("--set=", rounds)).arg(source));
    let jvm =
        |rounds| run(Command::new("java").current_dir(&folder).args(with("-D", rounds)).arg(class));
    median((0..REPEATS).map(|_| {
        let ([our_short, our_long], [jvm_short, jvm_long]) =
            ([rounds, 3 * rounds].map(ours), [rounds, 3 * rounds].map(jvm));
        assert_eq!(our_long.1, jvm_long.1, "{class} prints something else on the JVM");
        (our_long.0 - our_short.0) / (jvm_long.0 - jvm_short.0)
    }))
}
