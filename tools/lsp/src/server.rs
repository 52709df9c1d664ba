//! The protocol: messages in, answers and diagnostics out.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use crossbeam_channel::select;
use embee_lint::canonical;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as told, Notification as _};
use lsp_types::request::{self as asked, Request as _};
use lsp_types::{MessageType, PublishDiagnosticsParams, ShowMessageParams, Uri};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::diagnostics::{self, FindingsByFile};
use crate::documents::{OpenBuffer, path_of};
use crate::dumps::Checks;
use crate::workspace::Workspace;
use crate::{LspError, actions, completion, hover, rename};

struct Server {
    connection: Connection,
    workspace: Workspace,
    findings: FindingsByFile,
    /// By canonical path, what the editor was last told.
    published: BTreeMap<PathBuf, PublishDiagnosticsParams>,
    is_shut_down: bool,
}

#[derive(Debug, thiserror::Error)]
enum RequestError {
    #[error("bad parameters: {0}")]
    Parameters(#[from] serde_json::Error),
    #[error(transparent)]
    Refused(#[from] rename::RenameRefusal),
    #[error("the method is not supported")]
    UnknownMethod,
    #[error("the server has been shut down")]
    ShutDown,
    #[error("a bug in Embee ended this; the server's log has the details")]
    Bug,
}

/// Serves until the editor leaves, and tells whether it asked for a shutdown first.
pub fn serve(connection: Connection) -> Result<bool, LspError> {
    let (id, params) = connection.initialize_start()?;
    connection.initialize_finish(id, introduction())?;
    let folders = params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
    let folders = folders.chain([&params["rootUri"]]).filter_map(|uri| uri.as_str()?.parse::<Uri>().ok());
    let mut folders: Vec<_> = folders.map(|uri| path_of(&uri)).collect();
    folders.sort();
    folders.dedup();
    let (checks, results) = Checks::start();
    let (workspace, (findings, published)) = (Workspace::new(folders, checks), Default::default());
    let mut server = Server { connection, workspace, findings, published, is_shut_down: false };
    server.configure(params["initializationOptions"].clone());
    if params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
        server.watch_files();
    }
    loop {
        // Edits that are already waiting are taken together.
        if server.connection.receiver.is_empty() {
            server.refresh();
        }
        select! {
            recv(server.connection.receiver) -> message => match message {
                Ok(Message::Notification(note)) if note.method != told::Exit::METHOD => server.on_notification(note),
                Ok(Message::Request(request)) => server.on_request(request),
                Ok(Message::Response(_)) => {}
                Ok(Message::Notification(_)) | Err(_) => return Ok(server.is_shut_down),
            },
            recv(results) -> checked => {
                // An edit that is not yet loaded outdates the result.
                server.refresh();
                match checked.ok().flatten().map(|checked| server.workspace.accept(checked)) {
                    Some(true) => server.publish(),
                    Some(false) => {}
                    None => server.show_error(format!("checking the dumps: {}", RequestError::Bug)),
                }
            }
        }
    }
}

fn introduction() -> Value {
    json!({
        "serverInfo": { "name": "embee", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::FULL, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "documentSymbolProvider": true,
            "renameProvider": { "prepareProvider": true },
            "completionProvider": { "triggerCharacters": ["."] },
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        },
    })
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T, RequestError> {
    Ok(serde_json::from_value(params)?)
}

impl Server {
    /// If the editor has gone, the next receive ends the loop.
    fn send(&self, message: impl Into<Message>) {
        let _ = self.connection.sender.send(message.into());
    }

    fn notify(&self, method: &str, params: impl Serialize) {
        self.send(Notification::new(method.to_owned(), params));
    }

    fn show_error(&self, message: String) {
        self.notify(told::ShowMessage::METHOD, ShowMessageParams { typ: MessageType::ERROR, message });
    }

    /// A dump may have any name, so all files are watched.
    fn watch_files(&self) {
        let registration = json!({
            "id": "files",
            "method": told::DidChangeWatchedFiles::METHOD,
            "registerOptions": { "watchers": [{ "globPattern": "**/*" }] },
        });
        let method = asked::RegisterCapability::METHOD.to_owned();
        self.send(Request::new(0.into(), method, json!({ "registrations": [registration] })));
    }

    /// Clients differ in whether they put the settings under the server's name.
    fn configure(&mut self, settings: Value) {
        let settings = settings.get("embee").unwrap_or(&settings);
        // Some send an empty object as an empty array.
        if settings.get("dumps").is_some_and(|dumps| *dumps != json!([])) {
            match read(settings.clone()) {
                Ok(options) => self.workspace.options = options,
                Err(fault) => {
                    self.show_error(format!("`dumps` must give each specification a list of paths ({fault})"))
                }
            }
            self.workspace.touch_all();
        }
    }

    fn on_notification(&mut self, Notification { method, params }: Notification) {
        if let Err(fault) = self.take_note(&method, params) {
            self.show_error(format!("{method}: {fault}"));
        }
    }

    fn take_note(&mut self, method: &str, params: Value) -> Result<(), RequestError> {
        let workspace = &mut self.workspace;
        match method {
            told::DidOpenTextDocument::METHOD => {
                let item = read::<lsp_types::DidOpenTextDocumentParams>(params)?.text_document;
                let path = canonical(&path_of(&item.uri));
                workspace.touch(&path);
                workspace
                    .documents
                    .0
                    .insert(path, OpenBuffer { uri: item.uri, version: item.version, text: item.text });
            }
            told::DidChangeTextDocument::METHOD => {
                let mut edit: lsp_types::DidChangeTextDocumentParams = read(params)?;
                let path = canonical(&path_of(&edit.text_document.uri));
                if let Some((document, change)) =
                    workspace.documents.0.get_mut(&path).zip(edit.content_changes.pop())
                {
                    (document.version, document.text) = (edit.text_document.version, change.text);
                    workspace.touch(&path);
                }
            }
            told::DidCloseTextDocument::METHOD => {
                let path = path_of(&read::<lsp_types::DidCloseTextDocumentParams>(params)?.text_document.uri);
                workspace.documents.0.remove(&canonical(&path));
                workspace.touch(&path);
            }
            // Saving is the way to have new dumps read in an editor that watches no files.
            told::DidSaveTextDocument::METHOD => workspace.touch_all(),
            told::DidChangeWatchedFiles::METHOD => {
                let events = read::<lsp_types::DidChangeWatchedFilesParams>(params)?.changes;
                events.iter().for_each(|event| workspace.touch(&path_of(&event.uri)));
            }
            told::DidChangeConfiguration::METHOD => self.configure(params["settings"].clone()),
            _ => {}
        }
        Ok(())
    }

    fn on_request(&mut self, Request { id, method, params }: Request) {
        self.refresh();
        let answer =
            catch_unwind(AssertUnwindSafe(|| self.answer(&method, params))).unwrap_or(Err(RequestError::Bug));
        self.send(match answer {
            Ok(result) => Response::new_ok(id, result),
            Err(fault) => {
                let code = match fault {
                    RequestError::Parameters(_) => ErrorCode::InvalidParams,
                    RequestError::Refused(_) => ErrorCode::RequestFailed,
                    RequestError::UnknownMethod => ErrorCode::MethodNotFound,
                    RequestError::ShutDown => ErrorCode::InvalidRequest,
                    RequestError::Bug => ErrorCode::InternalError,
                };
                Response::new_err(id, code as i32, fault.to_string())
            }
        });
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<Value, RequestError> {
        let workspace = &self.workspace;
        Ok(match method {
            _ if self.is_shut_down => return Err(RequestError::ShutDown),
            asked::Shutdown::METHOD => {
                self.is_shut_down = true;
                Value::Null
            }
            asked::HoverRequest::METHOD => json!(hover::hover(workspace, &read(params)?)),
            asked::Completion::METHOD => json!(completion::complete(workspace, &read(params)?)),
            asked::GotoDefinition::METHOD => json!(workspace.definition(&read(params)?)),
            asked::References::METHOD => {
                let params: lsp_types::ReferenceParams = read(params)?;
                json!(
                    workspace.references(&params.text_document_position, params.context.include_declaration)
                )
            }
            asked::DocumentSymbolRequest::METHOD => {
                json!(workspace.outline(&read::<lsp_types::DocumentSymbolParams>(params)?.text_document.uri))
            }
            asked::PrepareRenameRequest::METHOD => json!(workspace.renamable(&read(params)?)?.range),
            asked::Rename::METHOD => {
                let params: lsp_types::RenameParams = read(params)?;
                json!(workspace.rename(&params.text_document_position, &params.new_name)?)
            }
            asked::CodeActionRequest::METHOD => {
                let params: lsp_types::CodeActionParams = read(params)?;
                json!(actions::quick_fixes(
                    workspace,
                    &self.findings,
                    &params.text_document.uri,
                    params.range
                ))
            }
            _ => return Err(RequestError::UnknownMethod),
        })
    }

    fn refresh(&mut self) {
        if self.workspace.is_stale() {
            for spec in self.workspace.refresh() {
                self.show_error(format!("loading {}: {}", spec.display(), RequestError::Bug));
            }
            self.publish();
        }
    }

    /// Tells the editor of each file whose findings or version have changed.
    fn publish(&mut self) {
        self.findings = diagnostics::collect(&self.workspace);
        let (documents, mut earlier) = (&self.workspace.documents, std::mem::take(&mut self.published));
        let files: std::collections::BTreeSet<_> = self.findings.keys().chain(documents.0.keys()).collect();
        for file in files {
            let Some(uri) = documents.uri(file) else { continue };
            let diagnostics =
                self.findings.get(file).into_iter().flatten().map(|finding| finding.shown.clone());
            let version = documents.get(file).map(|document| document.version);
            let params = PublishDiagnosticsParams::new(uri, diagnostics.collect(), version);
            if earlier.remove(file).as_ref() != Some(&params) {
                self.notify(told::PublishDiagnostics::METHOD, &params);
            }
            self.published.insert(file.clone(), params);
        }
        for params in earlier.into_values() {
            self.notify(
                told::PublishDiagnostics::METHOD,
                PublishDiagnosticsParams::new(params.uri, Vec::new(), None),
            );
        }
    }
}
