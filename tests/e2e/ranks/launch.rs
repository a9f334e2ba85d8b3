//! Starts a run on several ranks, and looks at its processes.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::harness::Scratch;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Launch {
    Plain,
    Nodes(usize),
    Mpi(usize),
}

impl Launch {
    /// Under MPI too, if this is a build for it.
    pub fn each(ranks: usize) -> Vec<Launch> {
        [Launch::Nodes(ranks)].into_iter().chain(Launch::mpi(ranks)).collect()
    }

    pub fn mpi(ranks: usize) -> Option<Launch> {
        if !cfg!(feature = "mpi") {
            _ = writeln!(io::stderr(), "skipped under MPI: it needs `--features mpi`");
        }
        cfg!(feature = "mpi").then_some(Launch::Mpi(ranks))
    }

    /// Temporary files go to the folder `tmp`.
    pub fn command(self, scratch: &Scratch, args: &[&str]) -> Command {
        let mut command = match self {
            Launch::Plain => scratch.command(&["run"]),
            Launch::Nodes(ranks) => scratch.command(&["run", "--nodes", &ranks.to_string()]),
            Launch::Mpi(ranks) => mpirun(scratch, ranks),
        };
        fs::create_dir_all(scratch.path("tmp")).unwrap();
        command.args(args).env("TMPDIR", scratch.path("tmp"));
        command
    }
}

/// Open MPI, on this machine's memory and loopback interface alone.
fn mpirun(scratch: &Scratch, ranks: usize) -> Command {
    let mut command = Command::new("mpirun");
    command.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]);
    let settings = [
        ("plm", "isolated"),
        ("ras", "^slurm"),
        ("pml", "ob1"),
        ("btl", "self,vader"),
        ("btl_vader_single_copy_mechanism", "none"),
        ("oob_tcp_if_include", "lo"),
        ("odls_base_sigkill_timeout", "0"),
    ];
    command.envs(settings.map(|(name, value)| (format!("OMPI_MCA_{name}"), value)));
    command.args(["-n", &ranks.to_string(), env!("CARGO_BIN_EXE_jubic"), "run"]);
    command.current_dir(scratch.path(""));
    command
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn children(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    let lists = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children")));
    lists.collect::<String>().split_whitespace().map(|id| id.parse().unwrap()).collect()
}

/// Their inodes.
pub fn sockets(process: u32) -> Vec<String> {
    let files = fs::read_dir(format!("/proc/{process}/fd")).unwrap().flatten();
    let inode = |link: PathBuf| Some(link.to_str()?.strip_prefix("socket:[")?.replace(']', ""));
    files.flat_map(|file| fs::read_link(file.path())).filter_map(inode).collect()
}

/// Those that any of its threads may use.
pub fn cores(process: u32) -> BTreeSet<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    let text: String =
        threads.flat_map(|it| fs::read_to_string(it.path().join("status"))).collect();
    let lists = text.lines().filter_map(|line| line.strip_prefix("Cpus_allowed_list:\t"));
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        first.parse().unwrap()..=last.parse().unwrap()
    };
    lists.flat_map(|list| list.split(',')).flat_map(range).collect()
}

pub fn has_ended(process: u32) -> bool {
    fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default().is_empty()
}

pub fn signal(process: u32, signal: i32) {
    // SAFETY: the process is one that this test has started.
    unsafe { libc::kill(process as i32, signal) };
}

/// A run, part of the way through.
pub struct Running<'a> {
    scratch: &'a Scratch,
    pub child: Child,
    /// By rank.
    pub processes: Vec<u32>,
}

impl Running<'_> {
    /// Starts it with an empty file `go`, and returns when it has printed `line`.
    pub fn until<'a>(
        line: &str,
        scratch: &'a Scratch,
        launch: Launch,
        args: &[&str],
    ) -> Running<'a> {
        scratch.write("go", "");
        let mut command = launch.command(scratch, args);
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|it| File::create(scratch.path(it)).unwrap());
        let child = command.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn().unwrap();
        let mut running = Running { scratch, child, processes: Vec::new() };
        wait_until(|| {
            assert!(running.child.try_wait().unwrap().is_none(), "{}", scratch.read("stderr"));
            scratch.read("stdout").contains(line)
        });
        let first = (!matches!(launch, Launch::Mpi(_))).then_some(running.child.id());
        running.processes = first.into_iter().chain(children(running.child.id())).collect();
        running
    }

    /// Its status and its standard error, once every process has ended.
    pub fn end(mut self) -> (Option<i32>, String) {
        wait_until(|| self.child.try_wait().unwrap().is_some());
        wait_until(|| self.processes.iter().copied().all(has_ended));
        assert_eq!(fs::read_dir(self.scratch.path("tmp")).unwrap().count(), 0);
        (self.child.wait().unwrap().code(), self.scratch.read("stderr"))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
