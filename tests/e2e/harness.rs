//! Runs programs and keeps their files.

use std::ffi::OsStr;
use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// The options that pick each way to run a kernel.
pub const MODES: [&[&str]; 4] =
    [&[], &["-O0", "--threads", "1"], &["--mode", "hybrid"], &["--mode", "hybrid", "-O0"]];

pub const OUT_OF_TIME: i32 = 128 + libc::SIGXCPU;

#[derive(Debug)]
pub struct Outcome {
    command: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Outcome {
        let output = command.output().expect("the program starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            command: format!("{command:?}"),
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn expect_status(self, status: i32) -> Outcome {
        assert_eq!(self.status, Some(status), "{}\n{}\n{}", self.command, self.stdout, self.stderr);
        self
    }

    /// The standard output of a run that must succeed.
    #[track_caller]
    pub fn printed(self) -> String {
        self.expect_status(0).stdout
    }

    /// The diagnostics of a run that must be refused.
    #[track_caller]
    pub fn refusal(self) -> String {
        self.expect_status(1).stderr
    }
}

/// Bypasses the test harness, which hides what a passing test prints.
pub fn say_skipped(reason: impl Display) {
    _ = writeln!(io::stderr(), "skipped: {reason}");
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Runs `jubic` at the top of the repository.
pub fn jubic(args: &[&str]) -> Outcome {
    Outcome::of(&mut jubic_in(root(), args))
}

fn jubic_in(folder: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jubic"));
    command.current_dir(folder).args(args);
    command
}

/// The files of a folder with one extension, sorted. There must be some.
pub fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries =
        fs::read_dir(folder).expect("the folder exists").map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> =
        entries.filter(|path| path.extension() == Some(OsStr::new(extension))).collect();
    files.sort();
    assert!(!files.is_empty(), "no .{extension} file in {}", folder.display());
    files
}

/// The programs of a folder under `tests/cases`, by their paths from the top of the repository.
pub fn cases(folder: &str) -> Vec<String> {
    let files = files_in(&root().join("tests/cases").join(folder), "jubi");
    files
        .iter()
        .map(|path| path.strip_prefix(root()).unwrap().to_str().unwrap().to_owned())
        .collect()
}

pub fn read(path: &str) -> String {
    fs::read_to_string(root().join(path)).expect("the file exists")
}

pub fn expected_output(case: &str) -> String {
    read(&case.replace(".jubi", ".expected"))
}

/// The number on a line `name = value`.
pub fn result(output: &str, name: &str) -> f64 {
    let value = output.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" = "));
    value
        .unwrap_or_else(|| panic!("no `{name}` in:\n{output}"))
        .parse()
        .expect("a result is a number")
}

/// A temporary working folder.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Scratch {
        Scratch(TempDir::new().expect("there is a folder for temporary files"))
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Scratch {
        let scratch = Scratch::new();
        scratch.write(name, contents);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).expect("the scratch folder is writable");
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect("the file was written")
    }

    pub fn jubic(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut jubic_in(self.0.path(), args))
    }

    /// With vectors of no more than this many bits.
    pub fn jubic_at_width(&self, bits: &str, args: &[&str]) -> Outcome {
        Outcome::of(jubic_in(self.0.path(), args).env("JUBIC_VECTOR_BITS", bits))
    }

    /// With 1.5 GiB of address space, so many seconds of processor time, and no standard output.
    /// The status is [`OUT_OF_TIME`] if those run out.
    pub fn jubic_capped(&self, seconds: u32, args: &[&str]) -> Outcome {
        let caps = format!("ulimit -c 0; ulimit -v {}; ulimit -St {seconds}", 3 << 19);
        let script = format!("{caps}; timeout 300 \"$@\" >/dev/null; exit $?");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_jubic")]).args(args);
        Outcome::of(shell.current_dir(self.0.path()).env("MALLOC_ARENA_MAX", "2"))
    }

    pub fn command(&self, args: &[&str]) -> Command {
        jubic_in(self.0.path(), args)
    }

    /// With this on its standard input.
    pub fn jubic_reading(&self, input: &str, args: &[&str]) -> Outcome {
        self.write("stdin", input);
        let input = fs::File::open(self.path("stdin")).expect("the file was written");
        Outcome::of(jubic_in(self.0.path(), args).stdin(input))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).expect("the file holds JSON")
    }
}
