//! The `jubic` command line: reads files, calls the crates in order, and reports.

mod artefacts;
mod batch;
mod checkpoints;
mod cli;
mod commands;
mod debug;
mod difference;
mod explore;
mod files;
mod listing;
mod lockstep;
mod lsp;
mod new;
mod nodes;
mod offspring;
mod printable;
mod products;
mod profile;
mod progress;
mod ranks;
mod report;
mod results;
mod routine;
mod rtl;
mod statistics;
mod subject;
mod sweep;
mod table;
mod waveform;

use std::process::ExitCode;

use cli::Cli;
use files::Files;

/// The compiler recurses over nested source, up to the parser's stated limits.
const STACK_BYTES: usize = 512 << 20;

/// Why a command did not finish.
enum Failure {
    /// A fault in the user's program or data.
    Invalid(Vec<jubi_ir::Diagnostic>),
    Usage(String),
    /// The program has said why, and asks for this status.
    Status(u8),
}

type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    /// A fault with no place in a source file.
    fn plain(message: impl std::fmt::Display) -> Failure {
        Failure::Invalid(vec![jubi_ir::Diagnostic::error().with_message(message)])
    }

    /// `complaint` is from the program's standard error.
    fn in_one_line(&self, complaint: Option<String>) -> String {
        match (self, complaint) {
            (Failure::Invalid(reasons), _) => reasons[0].message.clone(),
            (Failure::Usage(message), _) => message.clone(),
            (Failure::Status(status), Some(line)) => format!("status {status}: {line}"),
            (Failure::Status(status), None) => format!("status {status}"),
        }
    }

    /// Says what went wrong, and returns the exit status.
    fn report(self, files: &Files) -> u8 {
        match self {
            Failure::Invalid(diagnostics) => {
                files.report(&diagnostics);
                1
            }
            Failure::Usage(message) => {
                files.report(&[jubi_ir::Diagnostic::error().with_message(message)]);
                2
            }
            Failure::Status(status) => status,
        }
    }
}

impl From<Vec<jubi_ir::Diagnostic>> for Failure {
    fn from(diagnostics: Vec<jubi_ir::Diagnostic>) -> Failure {
        Failure::Invalid(diagnostics)
    }
}

impl From<jubi_splitter::Failure> for Failure {
    fn from(failure: jubi_splitter::Failure) -> Failure {
        match failure {
            jubi_splitter::Failure::Invalid(diagnostics) => Failure::Invalid(diagnostics),
            jubi_splitter::Failure::Usage(message) => Failure::Usage(message),
        }
    }
}

impl From<baf_net::Error> for Failure {
    fn from(error: baf_net::Error) -> Failure {
        Failure::plain(error)
    }
}

fn main() -> ExitCode {
    let cli = Cli::of_process();
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| execute(cli));
    worker
        .expect("a thread can be started")
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn execute(cli: Cli) -> ExitCode {
    let mut files = Files::default();
    let outcome = commands::execute(cli.command, &mut files);
    outcome.map_or_else(|failure| failure.report(&files).into(), |()| ExitCode::SUCCESS)
}
