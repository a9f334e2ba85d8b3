//! Compiles each page's code, and runs its commands.

use std::env;
use std::path::Path;
use std::process::Command;

use super::page::{Block, Page};
use super::transcript::{Exchange, exchanges};
use super::{assert_none, desk, examples};
use crate::harness::{Outcome, Scratch, say_skipped};

/// They would change the machine, reach another, or take minutes.
const NEVER_RUN: [&str; 9] =
    ["cargo", "curl", "git", "npm", "pip", "pipx", "sbatch", "ssh", "sudo"];

/// A page's working folder.
struct Desk<'a> {
    page: &'a Page,
    folder: Scratch,
}

impl Desk<'_> {
    fn take(&self, block: &Block) -> Result<(), String> {
        let file = block.mark("file");
        file.inspect(|name| self.folder.write(name, &block.text));
        // Each block starts in the working folder, wherever the last one went.
        self.folder.write(".place", ".");
        let is_run = block.mark("skip").is_none() && block.mark("needs").is_none_or(is_installed);
        match (block.language(), file) {
            _ if block.mark("frame").is_some() => Ok(()),
            (_, Some(name)) if self.has_command_with(name) => Ok(()),
            ("java", Some(name)) => succeeded(self.folder.jubic(&["check", name])),
            ("java", None) if is_run => self.compile("a.jubi", &program(block), &["check"]),
            ("asm", _) if is_run => self.compile("a.asm", &block.text, &["asm", "-o", "a.hw"]),
            ("sh", None) if is_run => succeeded(self.run(&block.text)?),
            ("console", _) if is_run => {
                exchanges(&block.text, "$ ").iter().try_for_each(|it| self.replay(it))
            }
            ("sh", _) => self.parse_options(&exchanges(&block.text, "")),
            ("console", _) => self.parse_options(&exchanges(&block.text, "$ ")),
            _ => Ok(()),
        }
    }

    fn has_command_with(&self, name: &str) -> bool {
        let is_run = |block: &Block| {
            matches!(block.language(), "sh" | "console") && block.mark("skip").is_none()
        };
        self.page.blocks.iter().any(|block| is_run(block) && block.text.contains(name))
    }

    fn compile(&self, name: &str, source: &str, command: &[&str]) -> Result<(), String> {
        self.folder.write(name, source);
        succeeded(self.folder.jubic(&[command, &[name]].concat()))
    }

    fn replay(&self, exchange: &Exchange) -> Result<(), String> {
        let outcome = self.run(&exchange.command)?;
        if !exchange.shows(&outcome.stdout) {
            return Err(format!("`{}` printed:\n{}", exchange.command, outcome.stdout));
        }
        let is_refused = exchange.shown.iter().any(|line| line.contains("error"));
        if is_refused { Ok(()) } else { succeeded(outcome) }
    }

    /// `--help` ends the command once all before it is parsed.
    fn parse_options(&self, exchanges: &[Exchange]) -> Result<(), String> {
        exchanges.iter().flat_map(Exchange::jubic_arguments).try_for_each(|arguments| {
            let words = arguments.split(' ').map(without_variable).collect::<Vec<_>>();
            examples::vet(&words)?;
            succeeded(self.run(&format!("jubic {} --help", words.join(" ")))?)
        })
    }

    /// Standard error joins standard output, as at a terminal.
    fn run(&self, script: &str) -> Result<Outcome, String> {
        let mut programs = script.lines().filter_map(|line| line.split(' ').next());
        if let Some(program) = programs.find(|program| NEVER_RUN.contains(program)) {
            return Err(format!("a block that runs `{program}` needs a `skip=` mark"));
        }
        let binaries = Path::new(env!("CARGO_BIN_EXE_jubic")).parent().unwrap().display();
        let script = format!(
            "exec 2>&1; PATH={binaries}:$PATH; cd \"$(cat .place)\"; trap 'pwd > ~/.place' EXIT\n{script}"
        );
        let (mut shell, home) = (Command::new("timeout"), self.folder.path(""));
        shell.args(["600", "sh", "-ec", &script]).current_dir(&home).env("HOME", &home);
        Ok(Outcome::of(&mut shell))
    }
}

fn succeeded(outcome: Outcome) -> Result<(), String> {
    if outcome.status == Some(0) { Ok(()) } else { Err(outcome.stdout + &outcome.stderr) }
}

fn is_installed(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_there = env::split_paths(&path).any(|folder| folder.join(program).exists());
    if !is_there {
        say_skipped(format!("there is no {program}"));
    }
    is_there
}

/// A scheduler's variables are numbers.
fn without_variable(word: &str) -> String {
    let Some((before, rest)) = word.split_once('$') else { return word.to_owned() };
    format!("{before}1{}", rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_'))
}

/// The block with what it is given, inside a `main` if it is statements.
fn program(Block { given, text, .. }: &Block) -> String {
    let opens_class = |line: &str| line.trim_start_matches("public ").starts_with("class ");
    if given.contains('…') {
        return given.replace('…', text);
    }
    if given.is_empty() && text.lines().any(opens_class) {
        return text.clone();
    }
    let lines = given.lines().chain(text.lines());
    let (imports, body): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("import "));
    let main = "class Main { public static void main(String[] args) throws Exception {";
    format!("{}\n{main}\n{}\n}} }}\n", imports.join("\n"), body.join("\n"))
}

#[test]
fn every_block_compiles_or_prints_what_it_shows() {
    let wanted = env::var("JUBIC_PAGE").unwrap_or_default();
    assert_none(Page::all().iter().filter(|page| page.path.contains(&wanted)).flat_map(|page| {
        let desk = Desk { page, folder: desk() };
        let fault = move |block| Some((block, desk.take(block).err()?));
        let faults = page.blocks.iter().filter_map(fault);
        faults.map(|(block, fault)| format!("{}:{}: {fault}", page.path, block.line))
    }));
}
