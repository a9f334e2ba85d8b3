//! Compiles the open files whenever typing pauses, and publishes what `jubic check` would print.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use baf_runtime::LIBRARY;
use codespan_reporting::diagnostic::{Label, LabelStyle, Severity};
use jubi_ir::Sources;
use lsp_types::notification::PublishDiagnostics;
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString,
    PublishDiagnosticsParams,
};

use super::cycles::Target;
use super::document::Document;
use super::program::Program;
use super::workspace::Workspace;
use super::{library, survive, uri, wire};
use crate::files::Kind;

/// Edits that come closer together than this are compiled once.
const PAUSE: Duration = Duration::from_millis(75);

/// More than anyone reads, and few enough for an editor to show at once.
const MAX_DIAGNOSTICS: usize = 500;

/// A program, and the diagnostics of each of its files.
struct Checked {
    program: Program,
    by_file: Vec<Vec<Diagnostic>>,
}

/// By [`uri::canonical`].
type Reports = BTreeMap<String, PublishDiagnosticsParams>;

pub fn start(target: Arc<Target>) -> Sender<Workspace> {
    let (sender, changes) = mpsc::channel();
    super::spawn(move || {
        let (mut checked, mut published) = (Vec::new(), Reports::new());
        while let Some(workspace) = after_pause(&changes) {
            if let Some(reports) = survive(|| reports(&workspace, &target, &mut checked)) {
                publish(&reports, &published);
                published = reports;
            }
        }
    });
    sender
}

fn after_pause(changes: &Receiver<Workspace>) -> Option<Workspace> {
    std::iter::successors(changes.recv().ok(), |_| changes.recv_timeout(PAUSE).ok()).last()
}

/// Compiles only the programs that are not in `checked`, and leaves there those that are current.
fn reports(workspace: &Workspace, target: &Target, checked: &mut Vec<Checked>) -> Reports {
    let (mut earlier, mut reports) = (std::mem::take(checked), Reports::new());
    for open in workspace.open_documents().filter(|document| !library::holds(document)) {
        let program = workspace.program_of(open);
        checked.extend(earlier.extract_if(.., |it| it.program == program));
        let known = checked.iter().position(|it| it.program == program).unwrap_or_else(|| {
            checked.push(check(program, target));
            checked.len() - 1
        });
        let Checked { program, by_file } = &checked[known];
        for (document, diagnostics) in program.documents.iter().zip(by_file) {
            // A file that is open shows what its own program finds.
            if Arc::ptr_eq(document, open) || document.version.is_none() && !diagnostics.is_empty()
            {
                let Document { uri, version, .. } = &**document;
                let report =
                    PublishDiagnosticsParams::new(uri.clone(), diagnostics.clone(), *version);
                reports.insert(uri::canonical(uri), report);
            }
        }
    }
    reports
}

fn publish(reports: &Reports, published: &Reports) {
    for (_, old) in published.iter().filter(|(file, _)| !reports.contains_key(*file)) {
        let cleared = PublishDiagnosticsParams::new(old.uri.clone(), Vec::new(), None);
        wire::notify::<PublishDiagnostics>(cleared);
    }
    for (_, new) in reports.iter().filter(|&(file, new)| published.get(file) != Some(new)) {
        wire::notify::<PublishDiagnostics>(new.clone());
    }
}

fn check(program: Program, target: &Target) -> Checked {
    let mut sources = program.load().sources;
    let bug = || vec![jubi_ir::Diagnostic::bug().with_message("a bug in jubic stopped the check")];
    let faults = survive(|| faults(&program, &mut sources, target)).unwrap_or_else(bug);
    let mut by_file = vec![Vec::new(); program.documents.len()];
    for fault in faults.iter().take(MAX_DIAGNOSTICS) {
        let (file, diagnostic) = translate(fault, &program, &sources);
        by_file[file].push(diagnostic);
    }
    Checked { program, by_file }
}

fn faults(program: &Program, sources: &mut Sources, target: &Target) -> Vec<jubi_ir::Diagnostic> {
    let Document { kind, uri, text, .. } = &*program.documents[0];
    let faults = match kind {
        Kind::Jubi => {
            match jubi_splitter::compile(sources, &program.numbers(), LIBRARY, &Default::default())
            {
                Err(jubi_splitter::Failure::Invalid(faults)) => Some(faults),
                Err(jubi_splitter::Failure::Usage(_)) | Ok(_) => None,
            }
        }
        Kind::Ubi => jubi_splitter::ubi::read(sources, 0, LIBRARY, Some(target.count())).err(),
        Kind::Assembly => ubi_asm::assemble(0, uri.as_str(), text, &target.chip).err(),
        Kind::Binary => None,
    };
    faults.unwrap_or_default()
}

/// A fault inside the library is shown at the first place in the user's files that it points to.
fn translate(
    fault: &jubi_ir::Diagnostic,
    program: &Program,
    sources: &Sources,
) -> (usize, Diagnostic) {
    let own = fault.labels.iter().filter(|label| label.file_id < program.documents.len());
    let shown = own.min_by_key(|label| label.style != LabelStyle::Primary);
    let (file, bytes) = shown.map_or((0, 0..0), |label| (label.file_id, label.range.clone()));
    let related = |label: &Label<usize>| {
        let location = program.locate(sources, label.file_id, label.range.clone())?;
        let message = if label.message.is_empty() { &fault.message } else { &label.message };
        Some(DiagnosticRelatedInformation { location, message: message.clone() })
    };
    let others = fault.labels.iter().filter(|&label| Some(label) != shown);
    let lines = [&fault.message].into_iter().chain(shown.map(|it| &it.message)).chain(&fault.notes);
    let diagnostic = Diagnostic {
        range: program.documents[file].range(bytes),
        severity: Some(match fault.severity {
            Severity::Bug | Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Note | Severity::Help => DiagnosticSeverity::INFORMATION,
        }),
        code: fault.code.clone().map(NumberOrString::String),
        source: Some("jubic".into()),
        message: Vec::from_iter(lines.filter(|line| !line.is_empty()).cloned()).join("\n"),
        related_information: Some(others.filter_map(related).collect()),
        ..Diagnostic::default()
    };
    (file, diagnostic)
}
