//! The commands, each from its start to its end, in a folder of inputs for each scale.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{Row, SCALES};
use crate::{jubic, jvm, least, run};

pub const TOPIC: &str = "commands";
const REPEATS: usize = 3;

/// A name, our arguments and those of the JVM's command that does the same. `#` stands for the scale.
const COMMANDS: &[(&str, &str, Option<&str>)] = &[
    ("run", "run traffic.jubi --set scale=#0", Some("java -Dscale=#0 -cp traffic Traffic")),
    ("run, a long source", "run parts.jubi", Some("java -cp parts Parts")),
    ("run --mode hybrid", "run traffic.jubi --set scale=#0 --mode hybrid", None),
    ("run --mode hybrid -O0", "run traffic.jubi --set scale=#0 --mode hybrid -O0", None),
    ("run --mode hybrid, a long source", "run parts.jubi --mode hybrid", None),
    ("run --chips", "run traffic.jubi --set scale=#0 --mode hybrid --chips 3", None),
    (
        "run --checkpoint",
        "run traffic.jubi --set scale=#00 --checkpoint out/traffic.ck --checkpoint-every 20ms",
        None,
    ),
    ("run --checkpoint, a long source", "run parts.jubi --checkpoint out/parts.ck", None),
    ("run --out, with its report", "run recorded.jubi --set scale=# --out out", None),
    ("run --nodes 2", "run traffic.jubi --set scale=#0 --nodes 2", None),
    ("run --resume", "run --resume parts.ck --checkpoint out/parts.ck", None),
    ("check", "check parts.jubi", Some("javac -d out -cp parts parts/Parts.java")),
    ("split", "split parts.jubi -o out", None),
    ("compile", "compile parts.jubi", None),
    ("compile --emit cuda", "compile parts.jubi --emit cuda", None),
    ("build", "build parts.jubi -o out", None),
    ("asm", "asm mix.asm -o out/mix.hw", None),
    ("disasm", "disasm mix.hw", None),
    ("sim", "sim mix.hw", None),
    ("sim --vcd", "sim mix.hw --vcd out/mix.vcd", None),
    ("sim, a .ubi file", "sim mix.ubi", None),
    ("verify", "verify traffic.jubi --set scale=#", None),
    ("profile", "profile traffic.jubi --set scale=#0", None),
    (
        "explore",
        "explore traffic.jubi --set scale=# --vary bus_bits=16,32,64 --vary pes=50,233",
        None,
    ),
    ("debug", "debug traffic.jubi --set scale=#0 < steps", None),
    ("rtl", "rtl mix.hw -o out", None),
    ("sweep, seeds", "sweep traffic.jubi --seeds #0 --threads 1", None),
    ("sweep, values", "sweep traffic.jubi --vary limit=@ --threads 1", None),
    ("lsp: open, hover, definition, completion", "lsp < questions", None),
    ("new, of one size", "new out --example pruning", None),
    ("completions, of one size", "completions bash", None),
];

pub fn measure(only: &str, scratch: &Path) -> Vec<Row> {
    let has_java = jvm::is_installed();
    let inputs = SCALES.map(|scale| Inputs::make(scale, has_java, scratch));
    let row = |&(name, ours, theirs): &(&str, &str, Option<&str>)| {
        let ours = inputs.each_ref().map(|inputs| inputs.time(&format!("jubic {ours}")));
        let theirs = theirs.filter(|_| has_java).map(|theirs| {
            let theirs = inputs.each_ref().map(|inputs| inputs.time(theirs));
            assert!(theirs.iter().zip(&ours).all(|(a, b)| a.1 == b.1), "{name}: the JVM differs");
            ("JVM".to_owned(), theirs.map(|(seconds, _)| seconds))
        });
        let (ours, peers) = (ours.map(|(seconds, _)| seconds), theirs.into_iter().collect());
        Row { name: name.to_owned(), ours, peers }
    };
    COMMANDS.iter().filter(|(name, ..)| name.contains(only)).map(row).collect()
}

struct Inputs {
    scale: u32,
    folder: PathBuf,
}

impl Inputs {
    fn make(scale: u32, has_java: bool, scratch: &Path) -> Inputs {
        let inputs = Inputs { scale, folder: scratch.join(format!("commands{scale}")) };
        fs::create_dir(&inputs.folder).unwrap();
        let write = |name, text: &str| fs::write(inputs.folder.join(name), text).unwrap();
        write("traffic.jubi", include_str!("commands/traffic.jubi"));
        write("parts.jubi", &parts(7 * scale));
        write("mix.ubi", &mix(29 * scale));
        write("recorded.jubi", include_str!("commands/recorded.jubi"));
        write("questions", &questions(&inputs.folder.join("parts.jubi")));
        write("steps", &format!("{}continue\n", "step 7\n".repeat(100 * scale as usize)));
        write("mix.asm", &inputs.run("jubic compile mix.ubi").1);
        inputs.run("jubic asm mix.asm -o mix.hw");
        inputs.run("jubic run parts.jubi --checkpoint parts.ck");
        for name in ["traffic", "parts"].iter().filter(|_| has_java) {
            let folder = inputs.folder.join(name);
            jvm::build(&[folder.with_extension("jubi")], &folder);
        }
        inputs
    }

    /// The best time, and what the command prints.
    fn time(&self, line: &str) -> (f64, String) {
        let runs: Vec<(f64, String)> = (0..REPEATS).map(|_| self.run(line)).collect();
        (least(runs.iter().map(|(seconds, _)| *seconds)), runs[0].1.clone())
    }

    /// `@` stands for a list of ten values for each unit of the scale.
    fn run(&self, line: &str) -> (f64, String) {
        let values: Vec<String> = (1..=10 * self.scale).map(|value| value.to_string()).collect();
        let line = line.replace('#', &self.scale.to_string()).replace('@', &values.join(","));
        let (line, input) = line.split_once(" < ").map_or((&*line, None), |(a, b)| (a, Some(b)));
        let words: Vec<&str> = line.split(' ').collect();
        let mut command = if words[0] == "jubic" { jubic(&[]) } else { Command::new(words[0]) };
        let out = self.folder.join("out");
        fs::create_dir(&out).unwrap();
        if let Some(input) = input {
            command.stdin(File::open(self.folder.join(input)).unwrap());
        }
        let timed = run(command.args(&words[1..]).current_dir(&self.folder));
        fs::remove_dir_all(out).unwrap();
        timed
    }
}

/// A program of so many classes, each with a kernel.
fn parts(count: u32) -> String {
    let part = |k| include_str!("commands/part.jubi").replace("Part", &format!("Part{k}"));
    let call = |k| format!("        System.out.println(new Part{k}().report());\n");
    let (calls, classes): (String, String) = (0..count).map(|k| (call(k), part(k))).unzip();
    format!(
        "class Parts {{\n    public static void main(String[] args) {{\n{calls}    }}\n}}\n{classes}"
    )
}

/// A kernel of so many rounds, which differ in their constants.
fn mix(rounds: u32) -> String {
    let round = |k: u32| {
        format!("if (a > b) a = (a ^ b >> {}) + {k}; else b -= a * {};\n", k % 13, k % 5 + 2)
    };
    format!(
        "final int NPE = 100;\nint a = pe * 77, b = pe + 5;\n{}",
        (0..rounds).map(round).collect::<String>()
    )
}

/// An editor's session, which asks about a call on the third line of the source.
fn questions(source: &Path) -> String {
    let (uri, text) = (format!("file://{}", source.display()), fs::read_to_string(source).unwrap());
    let character = text.lines().nth(2).and_then(|line| line.find("report")).unwrap();
    let place =
        json!({"textDocument": {"uri": uri}, "position": {"line": 2, "character": character}});
    let document = json!({"uri": uri, "languageId": "jubi", "version": 1, "text": text});
    let mut messages = [
        json!({"id": 0, "method": "initialize", "params": {"capabilities": {}}}),
        json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}),
        json!({"id": 1, "method": "textDocument/hover", "params": place}),
        json!({"id": 2, "method": "textDocument/definition", "params": place}),
        json!({"id": 3, "method": "textDocument/completion", "params": place}),
        json!({"id": 4, "method": "shutdown"}),
        json!({"method": "exit"}),
    ];
    let framed = |message: &mut Value| {
        message["jsonrpc"] = "2.0".into();
        format!("Content-Length: {}\r\n\r\n{message}", message.to_string().len())
    };
    messages.iter_mut().map(framed).collect()
}
