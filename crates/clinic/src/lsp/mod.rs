//! `clinic lsp`: the protocol's life cycle, and which message goes where.

mod actions;
mod answers;
mod diagnostics;
mod documents;
mod wire;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use anyhow::Context;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use self::diagnostics::Published;
use self::documents::Documents;
use crate::{FOUND, output};

#[derive(clap::Args)]
pub(crate) struct Lsp {
    /// Talk over standard input and output, which is the only way; editors pass this
    #[arg(long)]
    stdio: bool,
}

pub(crate) fn serve(_: &Lsp) -> anyhow::Result<ExitCode> {
    let (connection, threads) = Connection::stdio();
    let served = session(&connection);
    drop(connection);
    let is_orderly = served?;
    threads.join().context("cannot talk to the editor")?;
    Ok(if is_orderly { ExitCode::SUCCESS } else { FOUND.into() })
}

/// False if the editor leaves without a `shutdown`.
fn session(connection: &Connection) -> anyhow::Result<bool> {
    let (id, client) = connection.initialize_start().context("no editor began a session")?;
    connection.initialize_finish(id, abilities())?;
    let watching =
        client.pointer("/capabilities/workspace/didChangeWatchedFiles/dynamicRegistration");
    if watching == Some(&Value::Bool(true)) {
        connection.sender.send(watch_files().into())?;
    }
    let (mut documents, mut published) = (Documents::default(), Published::default());
    let mut is_shut_down = false;
    for message in &connection.receiver {
        match message {
            Message::Request(request) if is_shut_down => {
                let refusal = Response::new_err(
                    request.id,
                    ErrorCode::InvalidRequest as i32,
                    "the server is shut down".into(),
                );
                connection.sender.send(refusal.into())?;
            }
            Message::Request(request) => {
                is_shut_down = request.method == "shutdown";
                connection.sender.send(answer(&mut documents, request).into())?;
            }
            Message::Notification(news) if news.method == "exit" => break,
            Message::Notification(Notification { method, params }) => {
                if let Err(error) = take_note(&mut documents, &method, params) {
                    output::remark(&format!("clinic: cannot read {method}: {error}"));
                }
            }
            Message::Response(_) => {}
        }
        // Of a burst of edits, only the last is checked.
        if connection.receiver.is_empty() {
            for news in guarded(|| published.update(&mut documents)).unwrap_or_default() {
                connection.sender.send(news.into())?;
            }
        }
    }
    Ok(is_shut_down)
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
        "textDocument/didOpen" | "textDocument/didChange" => {
            documents.edit(serde_json::from_value(params)?)
        }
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
    let refuse = |code: ErrorCode, message| Response::new_err(id.clone(), code as i32, message);
    let handler = match method.as_str() {
        "shutdown" => return Response::new_ok(id, ()),
        "textDocument/hover" => answers::hover,
        "textDocument/definition" => answers::definition,
        "textDocument/references" => answers::references,
        "textDocument/completion" => answers::completion,
        "textDocument/signatureHelp" => answers::signatures,
        "textDocument/documentSymbol" => answers::outline,
        "textDocument/codeAction" => actions::offer,
        _ => return refuse(ErrorCode::MethodNotFound, format!("Clinic does not answer {method}")),
    };
    match serde_json::from_value(params).map(|question| guarded(|| handler(documents, &question))) {
        Ok(Some(answer)) => Response::new_ok(id, answer),
        Ok(None) => {
            refuse(ErrorCode::InternalError, "Clinic failed; the editor's log says where".into())
        }
        Err(error) => refuse(ErrorCode::InvalidParams, error.to_string()),
    }
}

/// A fault of Clinic's costs one answer, not the editor's session.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
