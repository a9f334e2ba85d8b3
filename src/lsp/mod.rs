//! `jubic lsp`: a language server on standard input and output.
//!
//! This thread answers requests in order. Another compiles for diagnostics, so that a large program
//! never holds up a completion. What names mean comes from [`jubi_splitter::query`].

mod answers;
mod cycles;
mod diagnostics;
mod document;
mod library;
mod program;
mod uri;
mod wire;
mod workspace;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as notice, Notification as _};
use lsp_types::request::{self, Request as _};
use lsp_types::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::cli::Lsp;
use crate::files::Files;
use crate::{Failure, artefacts};
use cycles::{Estimator, Target};
use workspace::Workspace;

type Answer<T> = Result<T, (ErrorCode, String)>;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Starting,
    Serving,
    ShutDown,
}

struct Server {
    stage: Stage,
    workspace: Workspace,
    estimator: Estimator,
    /// Takes the workspace after each change.
    diagnostics: Sender<Workspace>,
}

pub fn serve(files: &mut Files, args: &Lsp) -> crate::Result<()> {
    let chip = artefacts::chip(files, &args.target.chip)?;
    let description = args.target.chip.chip.clone();
    let target =
        Arc::new(Target { chip, description, level: args.target.level, npe: args.npe.npe });
    let mut server = Server {
        stage: Stage::Starting,
        workspace: Workspace::default(),
        estimator: Estimator::new(target.clone()),
        diagnostics: diagnostics::start(target),
    };
    let mut input = std::io::stdin().lock();
    while let Some(message) = wire::receive(&mut input) {
        match message {
            Message::Request(request) => wire::send(server.respond(request)),
            Message::Notification(it) if it.method == notice::Exit::METHOD => break,
            Message::Notification(notification) => server.take(notification),
            Message::Response(_) => {}
        }
    }
    if server.stage == Stage::ShutDown { Ok(()) } else { Err(Failure::Status(1)) }
}

impl Server {
    fn respond(&mut self, Request { id, method, params }: Request) -> Response {
        let failed = || Err((ErrorCode::InternalError, "a bug in jubic stopped this".into()));
        match survive(|| self.answer(&method, params)).unwrap_or_else(failed) {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        }
    }

    fn answer(&mut self, method: &str, params: Value) -> Answer<Value> {
        match (self.stage, method) {
            (Stage::Starting, request::Initialize::METHOD) => {
                self.stage = Stage::Serving;
                Ok(json(introduction()))
            }
            (Stage::Starting, _) => {
                Err((ErrorCode::ServerNotInitialized, "`initialize` comes first".into()))
            }
            (Stage::ShutDown, _) | (_, request::Initialize::METHOD) => {
                Err((ErrorCode::InvalidRequest, format!("it is too late for `{method}`")))
            }
            (_, request::Shutdown::METHOD) => {
                self.stage = Stage::ShutDown;
                Ok(Value::Null)
            }
            (_, request::HoverRequest::METHOD) => {
                Ok(json(self.question(params)?.hover(&mut self.estimator)))
            }
            (_, request::GotoDefinition::METHOD) => Ok(json(self.question(params)?.definition())),
            (_, request::Completion::METHOD) => Ok(json(self.question(params)?.completion())),
            _ => Err((ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
        }
    }

    fn question(&self, params: Value) -> Answer<answers::Question> {
        let TextDocumentPositionParams { text_document, position } = parse(params)?;
        let document =
            self.workspace.get(&text_document.uri).ok_or_else(|| not_open(&text_document.uri))?;
        let offset = document.offset(position);
        Ok(answers::Question { program: self.workspace.program_of(&document), document, offset })
    }

    /// A notification has no reply, so its faults go to the editor's log.
    fn take(&mut self, Notification { method, params }: Notification) {
        if self.stage == Stage::Serving
            && let Some(Err((_, problem))) = survive(|| self.update(&method, params))
        {
            let message = format!("{method}: {problem}");
            wire::notify::<notice::LogMessage>(LogMessageParams {
                typ: MessageType::ERROR,
                message,
            });
        }
    }

    fn update(&mut self, method: &str, params: Value) -> Answer<()> {
        match method {
            notice::DidOpenTextDocument::METHOD => {
                self.workspace.open(parse::<DidOpenTextDocumentParams>(params)?.text_document);
            }
            notice::DidChangeTextDocument::METHOD => {
                let DidChangeTextDocumentParams { text_document, content_changes } = parse(params)?;
                let changed = self.workspace.change(&text_document, content_changes);
                changed.ok_or_else(|| not_open(&text_document.uri))?;
            }
            notice::DidCloseTextDocument::METHOD => {
                self.workspace
                    .close(&parse::<DidCloseTextDocumentParams>(params)?.text_document.uri);
            }
            notice::DidSaveTextDocument::METHOD | notice::DidChangeWatchedFiles::METHOD => {}
            _ => return Ok(()),
        }
        _ = self.diagnostics.send(self.workspace.clone());
        Ok(())
    }
}

fn introduction() -> InitializeResult {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..Default::default()
    };
    let trigger_characters = Some([".", "@", "#"].map(String::from).into());
    let capabilities = ServerCapabilities {
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        completion_provider: Some(CompletionOptions { trigger_characters, ..Default::default() }),
        ..Default::default()
    };
    let version = Some(env!("CARGO_PKG_VERSION").into());
    InitializeResult {
        capabilities,
        server_info: Some(ServerInfo { name: "jubic".into(), version }),
    }
}

fn parse<T: DeserializeOwned>(mut params: Value) -> Answer<T> {
    if let Some(Value::String(written)) = params.pointer_mut("/textDocument/uri") {
        *written = uri::mend(written);
    }
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("the protocol's types are JSON")
}

fn not_open(uri: &Uri) -> (ErrorCode, String) {
    (ErrorCode::InvalidParams, format!("`{}` is not open", uri.as_str()))
}

/// A bug in the compiler costs one answer, and not the editing session.
fn survive<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// Starts a thread with enough stack to compile on.
fn spawn(work: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    let builder = thread::Builder::new().stack_size(crate::STACK_BYTES);
    builder.spawn(work).expect("a thread can be started")
}
