//! `clinic lsp`: the protocol's life cycle, and which message goes where.

mod actions;
mod answers;
mod connection;
mod diagnostics;
mod documents;
mod params;
mod places;
mod project;
mod rename;

use std::io::{self, ErrorKind, IsTerminal};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::{
    CodeActionOptions, CompletionOptions, DidChangeTextDocumentParams,
    DidChangeWatchedFilesRegistrationOptions, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, FileSystemWatcher, InitializeResult,
    LspNotificationMethod as NotificationMethod, LspRequestMethod as RequestMethod, Registration,
    RegistrationParams, ServerCapabilities, ServerInfo, SignatureHelpOptions, TextDocumentSyncKind,
    TextDocumentSyncOptions,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::connection::Connection;
use self::diagnostics::Published;
use self::documents::Documents;
use crate::{FOUND, output};

#[derive(clap::Args)]
pub(crate) struct Lsp {
    /// Use standard input and output. This is always so; the flag is accepted because editors pass it
    #[arg(long)]
    stdio: bool,
}

const CHANGE: &str = NotificationMethod::TextDocumentDidChange.as_str();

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
                connection.send(match (stage, request.method.as_str().into()) {
                    (Stage::Waiting, RequestMethod::Initialize) => {
                        let ability =
                            "/capabilities/workspace/didChangeWatchedFiles/dynamicRegistration";
                        can_watch = request.params.pointer(ability) == Some(&Value::Bool(true));
                        stage = Stage::Serving;
                        Response::new_ok(request.id, capabilities())
                    }
                    (Stage::Waiting, _) => refusal(
                        request.id,
                        ErrorCode::ServerNotInitialized,
                        "`initialize` comes first",
                    ),
                    (Stage::Serving, RequestMethod::Shutdown) => {
                        stage = Stage::ShutDown;
                        Response::new_ok(request.id, ())
                    }
                    (Stage::Serving, _) => answer(&mut documents, request),
                    (Stage::ShutDown, _) => {
                        refusal(request.id, ErrorCode::InvalidRequest, "the server is shut down")
                    }
                })?
            }
            Message::Notification(Notification { method, params }) => {
                match method.as_str().into() {
                    NotificationMethod::Exit => break,
                    _ if stage != Stage::Serving => {}
                    NotificationMethod::Initialized if can_watch => {
                        connection.send(watch_files())?
                    }
                    _ => {
                        if let Err(error) = apply(&mut documents, &method, params) {
                            output::remark(&format!("clinic: cannot read {method}: {error}"));
                        }
                    }
                }
            }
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

fn capabilities() -> InitializeResult {
    let triggers = |characters: [&str; 2]| Some(characters.map(String::from).into());
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Incremental),
        save: Some(true.into()),
        ..Default::default()
    };
    let code_action_kinds = Some(vec![actions::QUICK_FIX, actions::FIX_ALL]);
    let capabilities = ServerCapabilities {
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        references_provider: Some(true.into()),
        rename_provider: Some(true.into()),
        document_symbol_provider: Some(true.into()),
        completion_provider: Some(CompletionOptions {
            trigger_characters: triggers([".", ">"]),
            ..Default::default()
        }),
        signature_help_provider: Some(SignatureHelpOptions {
            trigger_characters: triggers(["(", ","]),
            ..Default::default()
        }),
        code_action_provider: Some(
            CodeActionOptions { code_action_kinds, ..Default::default() }.into(),
        ),
        ..Default::default()
    };
    let server = ServerInfo::new("clinic".into(), Some(env!("CARGO_PKG_VERSION").into()));
    InitializeResult { capabilities, server_info: Some(server) }
}

fn watch_files() -> Request {
    let watcher = |pattern: &str| FileSystemWatcher::new(pattern.to_owned().into(), None);
    let watchers = ["**/clinic.toml", "**/*.{cl,cl.toml,clh,h,inc,ocl,opencl}"].map(watcher).into();
    let registrations = vec![Registration {
        id: "files".into(),
        method: NotificationMethod::WorkspaceDidChangeWatchedFiles.into(),
        register_options: Some(json!(DidChangeWatchedFilesRegistrationOptions { watchers })),
    }];
    let method = RequestMethod::ClientRegisterCapability.into();
    Request::new(0.into(), method, RegistrationParams { registrations })
}

fn apply(documents: &mut Documents, method: &str, params: Value) -> serde_json::Result<()> {
    match method.into() {
        NotificationMethod::TextDocumentDidOpen => {
            let DidOpenTextDocumentParams { text_document: item } = params::read(params)?;
            documents.open(item.uri, item.version, item.text);
        }
        NotificationMethod::TextDocumentDidChange => {
            let DidChangeTextDocumentParams { text_document: named, content_changes } =
                params::read(params)?;
            documents.change(named.text_document_identifier.uri, named.version, content_changes);
        }
        NotificationMethod::TextDocumentDidClose => {
            let DidCloseTextDocumentParams { text_document } = params::read(params)?;
            documents.close(&text_document.uri);
        }
        NotificationMethod::TextDocumentDidSave
        | NotificationMethod::WorkspaceDidChangeWatchedFiles
        | NotificationMethod::WorkspaceDidChangeConfiguration => documents.forget_programs(),
        _ => {}
    }
    Ok(())
}

fn answer(documents: &mut Documents, request: Request) -> Response {
    match request.method.as_str().into() {
        RequestMethod::TextDocumentHover => respond(documents, request, answers::hover),
        RequestMethod::TextDocumentDefinition => respond(documents, request, answers::definition),
        RequestMethod::TextDocumentReferences => respond(documents, request, answers::references),
        RequestMethod::TextDocumentCompletion => respond(documents, request, answers::completion),
        RequestMethod::TextDocumentSignatureHelp => {
            respond(documents, request, answers::signatures)
        }
        RequestMethod::TextDocumentDocumentSymbol => respond(documents, request, answers::outline),
        RequestMethod::TextDocumentRename => {
            let id = request.id.clone();
            let response = respond(documents, request, rename::rename);
            match response.result.clone().map(serde_json::from_value::<Result<Value, String>>) {
                Some(Ok(Ok(edit))) => Response::new_ok(id, edit),
                Some(Ok(Err(reason))) => refusal(id, ErrorCode::RequestFailed, &reason),
                _ => response,
            }
        }
        RequestMethod::TextDocumentCodeAction => respond(documents, request, actions::offer),
        _ => {
            let reason = format!("Clinic does not answer {}", request.method);
            refusal(request.id, ErrorCode::MethodNotFound, &reason)
        }
    }
}

fn respond<Params: DeserializeOwned, Answer: Serialize>(
    documents: &mut Documents,
    Request { id, params, .. }: Request,
    handler: fn(&mut Documents, Params) -> Answer,
) -> Response {
    match params::read(params).map(|params| guarded(|| handler(documents, params))) {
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

/// A panic loses one answer, not the editor's session.
fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
