//! `clinic lsp`: the protocol's life cycle, and which message goes where.

mod actions;
mod answers;
mod connection;
mod diagnostics;
mod documents;
mod wire;

use std::io::{self, ErrorKind, IsTerminal};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde_json::{Value, json};

use self::connection::Connection;
use self::diagnostics::Published;
use self::documents::Documents;
use crate::{FOUND, output};

#[derive(clap::Args)]
pub(crate) struct Lsp {
    /// Talk over standard input and output, which is the only way; editors pass this
    #[arg(long)]
    stdio: bool,
}

const CHANGE: &str = "textDocument/didChange";

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Waiting,
    Serving,
    ShutDown,
}

pub(crate) fn serve(_: &Lsp) -> anyhow::Result<ExitCode> {
    if io::stdin().is_terminal() {
        output::remark(
            "clinic: waiting for an editor's messages; set your editor to start `clinic lsp`",
        );
    }
    let stage = match session(&mut Connection::open()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(ExitCode::SUCCESS),
        ended => ended.context("cannot talk to the editor")?,
    };
    ensure!(stage != Stage::Waiting, "no editor began a session");
    // The protocol asks for 1 if the editor leaves without a `shutdown`.
    Ok(if stage == Stage::ShutDown { ExitCode::SUCCESS } else { FOUND.into() })
}

/// Returns the stage at which the editor left.
fn session(connection: &mut Connection) -> io::Result<Stage> {
    let (mut documents, mut published) = (Documents::default(), Published::default());
    let (mut stage, mut can_watch) = (Stage::Waiting, false);
    while let Some(message) = connection.receive()? {
        match message {
            Message::Request(request) => {
                connection.send(match (stage, request.method.as_str()) {
                    (Stage::Waiting, "initialize") => {
                        let ability =
                            "/capabilities/workspace/didChangeWatchedFiles/dynamicRegistration";
                        can_watch = request.params.pointer(ability) == Some(&Value::Bool(true));
                        stage = Stage::Serving;
                        Response::new_ok(request.id, abilities())
                    }
                    (Stage::Waiting, _) => refusal(
                        request.id,
                        ErrorCode::ServerNotInitialized,
                        "`initialize` comes first",
                    ),
                    (Stage::Serving, "shutdown") => {
                        stage = Stage::ShutDown;
                        Response::new_ok(request.id, ())
                    }
                    (Stage::Serving, _) => answer(&mut documents, request),
                    (Stage::ShutDown, _) => {
                        refusal(request.id, ErrorCode::InvalidRequest, "the server is shut down")
                    }
                })?
            }
            Message::Notification(Notification { method, params }) => match method.as_str() {
                "exit" => break,
                _ if stage != Stage::Serving => {}
                "initialized" if can_watch => connection.send(watch_files())?,
                _ => {
                    if let Err(error) = take_note(&mut documents, &method, params) {
                        output::remark(&format!("clinic: cannot read {method}: {error}"));
                    }
                }
            },
            Message::Response(_) => {}
        }
        // Of a burst of edits, only the last is checked.
        if !matches!(connection.waiting(), Some(Message::Notification(next)) if next.method == CHANGE)
        {
            let news = guarded(|| published.update(&mut documents)).unwrap_or_default();
            news.into_iter().try_for_each(|news| connection.send(news))?;
        }
    }
    Ok(stage)
}

fn abilities() -> Value {
    const INCREMENTAL: u8 = 2;
    json!({
        "serverInfo": { "name": "clinic", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "change": INCREMENTAL, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "documentSymbolProvider": true,
            "completionProvider": { "triggerCharacters": [".", ">"] },
            "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
            "codeActionProvider": { "codeActionKinds": [actions::QUICK_FIX, actions::FIX_ALL] },
        },
    })
}

fn watch_files() -> Request {
    let watchers =
        ["**/clinic.toml", "**/*.{cl,h,inc}"].map(|pattern| json!({ "globPattern": pattern }));
    let registration = json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": { "watchers": watchers } });
    Request::new(
        0.into(),
        "client/registerCapability".into(),
        json!({ "registrations": [registration] }),
    )
}

fn take_note(documents: &mut Documents, method: &str, params: Value) -> serde_json::Result<()> {
    match method {
        "textDocument/didOpen" | CHANGE => documents.edit(serde_json::from_value(params)?),
        "textDocument/didClose" => {
            documents.close(&serde_json::from_value::<wire::About>(params)?.text_document.uri)
        }
        "textDocument/didSave"
        | "workspace/didChangeWatchedFiles"
        | "workspace/didChangeConfiguration" => documents.forget_programs(),
        _ => {}
    }
    Ok(())
}

fn answer(documents: &mut Documents, Request { id, method, params }: Request) -> Response {
    let handler = match method.as_str() {
        "textDocument/hover" => answers::hover,
        "textDocument/definition" => answers::definition,
        "textDocument/references" => answers::references,
        "textDocument/completion" => answers::completion,
        "textDocument/signatureHelp" => answers::signatures,
        "textDocument/documentSymbol" => answers::outline,
        "textDocument/codeAction" => actions::offer,
        _ => {
            return refusal(
                id,
                ErrorCode::MethodNotFound,
                &format!("Clinic does not answer {method}"),
            );
        }
    };
    match serde_json::from_value(params).map(|question| guarded(|| handler(documents, &question))) {
        Ok(Some(answer)) => Response::new_ok(id, answer),
        Ok(None) => {
            refusal(id, ErrorCode::InternalError, "Clinic failed; the editor's log says where")
        }
        Err(error) => refusal(id, ErrorCode::InvalidParams, &error.to_string()),
    }
}

fn refusal(id: RequestId, code: ErrorCode, reason: &str) -> Response {
    Response::new_err(id, code as i32, reason.to_owned())
}

/// A fault of Clinic's costs one answer, not the editor's session.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
