//! The library's features. Each topic is a program that times its own, as `Bench.jubi` describes.
//! Its peers are its Java translation and the Python script `TOPIC_peer.py`, which print the same lines.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{Row, SCALES};
use crate::{is_present, jubic, jvm, python, root, run};

pub struct Topic {
    pub name: &'static str,
    /// The class to start on the JVM, if the Java translation is a peer.
    class: Option<&'static str>,
}

pub const TOPICS: [Topic; 10] = [
    Topic { name: "collections", class: Some("Containers") },
    Topic { name: "text", class: Some("Text") },
    Topic { name: "numbers", class: Some("Numbers") },
    Topic { name: "kernels", class: Some("Kernels") },
    Topic { name: "fields", class: Some("Fields") },
    Topic { name: "populations", class: Some("Populations") },
    Topic { name: "spiking", class: Some("Spiking") },
    Topic { name: "agents", class: None },
    Topic { name: "data", class: None },
    Topic { name: "pictures", class: Some("Pictures") },
];

/// Milliseconds for each feature, which the JVM needs to compile it fully.
const JVM_PATIENCE: u32 = 200;

static HAS_PYTHON: LazyLock<bool> =
    LazyLock::new(|| is_present(python().args(["-c", "import brian2, numba, pandas, scipy"])));

/// What a program printed of one feature.
struct Line {
    name: String,
    seconds: f64,
    result: f64,
    /// How far a peer's result may be from ours, as a share of it.
    tolerance: f64,
    peer: String,
}

impl Topic {
    pub fn measure(&self, only: &str, scratch: &Path) -> Vec<Row> {
        let folder = scratch.join(self.name);
        let ours = lines(&folder, "ours", |scale| self.here(scale, only));
        let mut theirs = self.on_the_jvm(only, &folder);
        theirs.extend(self.in_python(only, &folder));
        let row = |ours: [Line; 2]| {
            let peers = theirs.iter().filter(|theirs| theirs[0].name == ours[0].name);
            let peers = peers.map(|theirs| {
                ours.iter().zip(theirs).for_each(|(ours, theirs)| theirs.must_agree_with(ours));
                (theirs[0].peer.clone(), seconds(theirs))
            });
            let (name, peers) = (ours[0].name.clone(), peers.collect());
            Row { name, ours: seconds(&ours), peers }
        };
        ours.into_iter().map(row).collect()
    }

    fn sources(&self) -> [PathBuf; 2] {
        [self.name, "Bench"].map(|name| root().join(format!("bench/everything/{name}.jubi")))
    }

    fn here(&self, scale: u32, only: &str) -> Command {
        let mut command = jubic(&["run", "--realtime", "--threads=1", "--out=out"]);
        command.args(self.sources());
        command.args([format!("--set=scale={scale}"), format!("--set=only={only}")]);
        command
    }

    fn on_the_jvm(&self, only: &str, folder: &Path) -> Vec<[Line; 2]> {
        let Some(class) = self.class.filter(|_| jvm::is_installed()) else { return Vec::new() };
        let classes = folder.join("classes");
        jvm::build(&self.sources(), &classes);
        lines(folder, "java", |scale| {
            let mut command = Command::new("java");
            command.arg("-cp").arg(&classes).args(["-Dfile.encoding=UTF-8", "-Djubi.out=out"]);
            command.args([format!("-Dscale={scale}"), format!("-Donly={only}")]);
            command.arg(format!("-Dpatience={JVM_PATIENCE}")).arg(class);
            command
        })
    }

    fn in_python(&self, only: &str, folder: &Path) -> Vec<[Line; 2]> {
        let script = root().join(format!("bench/everything/{}_peer.py", self.name));
        if !script.exists() || !*HAS_PYTHON {
            return Vec::new();
        }
        lines(folder, "python", |scale| {
            let mut command = python();
            command.env("OPENBLAS_NUM_THREADS", "1").arg("-B").arg(&script);
            command.args([&scale.to_string(), only]);
            command
        })
    }
}

/// Each feature at both scales. Each run has a working directory of its own.
fn lines(folder: &Path, side: &str, command: impl Fn(u32) -> Command) -> Vec<[Line; 2]> {
    let [small, tenfold] = SCALES.map(|scale| {
        let folder = folder.join(format!("{side}{scale}"));
        fs::create_dir_all(&folder).unwrap();
        run(command(scale).current_dir(folder)).1
    });
    small.lines().zip(tenfold.lines()).map(|(a, b)| [a, b].map(Line::parse)).collect()
}

fn seconds(lines: &[Line; 2]) -> [f64; 2] {
    lines.each_ref().map(|line| line.seconds)
}

impl Line {
    /// The JVM runs our own source, so it names no peer and must give the same bits.
    fn parse(text: &str) -> Line {
        let mut fields = text.split('\t');
        let name = fields.next().unwrap_or_default().to_owned();
        let mut number = || fields.next().map(|field| field.parse().expect("it is a number"));
        let [seconds, result] = [number(), number()].map(|it| it.expect("the line is whole"));
        let tolerance = number().unwrap_or(0.0);
        Line { name, seconds, result, tolerance, peer: fields.next().unwrap_or("JVM").to_owned() }
    }

    fn must_agree_with(&self, ours: &Line) {
        let Line { name, result, tolerance, peer, .. } = self;
        let agrees = (result - ours.result).abs() <= tolerance * ours.result.abs();
        assert!(agrees, "{name}: {peer} gives {result}, and we give {}", ours.result);
    }
}
