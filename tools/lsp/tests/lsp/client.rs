//! An editor with a folder of files. A place is written as the text around it, with `‸` for the cursor.

use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::Duration;

use lsp_server::{Connection, Message, Notification, Request, ResponseError};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Client {
    connection: Connection,
    server: JoinHandle<bool>,
    pub folder: TempDir,
    /// The open buffers.
    pub texts: BTreeMap<String, String>,
    diagnostics: BTreeMap<String, Vec<Value>>,
    counter: i32,
}

pub fn position(text: &str, offset: usize) -> Value {
    let line = text[..offset].rsplit('\n').next().unwrap();
    json!({ "line": text[..offset].matches('\n').count(), "character": line.encode_utf16().count() })
}

fn offset(text: &str, wanted: &Value) -> usize {
    (0..=text.len()).find(|&at| text.is_char_boundary(at) && position(text, at) == *wanted).unwrap()
}

impl Client {
    /// Opens the first file.
    pub fn start(files: &[(&str, &str)]) -> Self {
        let (connection, theirs) = Connection::memory();
        let server = std::thread::spawn(|| embee_lsp::serve(theirs).unwrap());
        let folder = tempfile::Builder::new().prefix("embee test ").tempdir().unwrap();
        let (texts, diagnostics) = Default::default();
        let mut client = Self { connection, server, folder, texts, diagnostics, counter: 0 };
        files.iter().for_each(|(name, text)| client.write(name, text));
        client.ask("initialize", json!({ "capabilities": {}, "rootUri": client.uri("") })).unwrap();
        client.tell("initialized", json!({}));
        client.set(files[0].0, files[0].1);
        client
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn uri(&self, name: &str) -> String {
        format!("file://{}/{name}", self.folder.path().canonicalize().unwrap().display()).replace(' ', "%20")
    }

    fn name(&self, uri: &str) -> String {
        uri.strip_prefix(&self.uri("")).unwrap_or(uri).to_owned()
    }

    pub fn text(&self, name: &str) -> String {
        let saved = || std::fs::read_to_string(self.folder.path().join(name)).unwrap();
        self.texts.get(name).cloned().unwrap_or_else(saved)
    }

    pub fn tell(&self, method: &str, params: Value) {
        self.connection.sender.send(Notification::new(method.to_owned(), params).into()).unwrap();
    }

    /// Opens or edits a buffer, and does not save it.
    pub fn set(&mut self, name: &str, text: &str) {
        self.counter += 1;
        let document =
            json!({ "uri": self.uri(name), "version": self.counter, "languageId": "", "text": text });
        let is_open = self.texts.insert(name.to_owned(), text.to_owned()).is_some();
        let method = if is_open { "textDocument/didChange" } else { "textDocument/didOpen" };
        self.tell(method, json!({ "textDocument": document, "contentChanges": [{ "text": text }] }));
    }

    pub fn close(&mut self, name: &str) {
        self.texts.remove(name);
        self.tell("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    /// The server shows a message only when it has caught a panic or could not read what was sent.
    fn receive(&mut self) -> Option<Result<Value, ResponseError>> {
        let message = self.connection.receiver.recv_timeout(Duration::from_secs(120));
        match message.unwrap_or_else(|error| panic!("{error}: {:#?} {:#?}", self.texts, self.diagnostics)) {
            Message::Response(response) => return Some(response.response_result),
            Message::Notification(Notification { method, params })
                if method.ends_with("publishDiagnostics") =>
            {
                let name = self.name(params["uri"].as_str().unwrap());
                self.diagnostics.insert(name, params["diagnostics"].as_array().unwrap().clone());
            }
            other => panic!("{other:?} with {:#?}", self.texts),
        }
        None
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.counter += 1;
        self.connection
            .sender
            .send(Request::new(self.counter.into(), method.to_owned(), params).into())
            .unwrap();
        std::iter::repeat_with(|| self.receive()).flatten().next().unwrap()
    }

    /// The parameters serve every request about a place.
    pub fn ask_at(
        &mut self,
        method: &str,
        name: &str,
        at: Value,
        new_name: &str,
    ) -> Result<Value, ResponseError> {
        let params = json!({
            "textDocument": { "uri": self.uri(name) },
            "range": { "start": at, "end": at },
            "position": at,
            "context": { "includeDeclaration": true, "diagnostics": [] },
            "newName": new_name,
        });
        self.ask(&format!("textDocument/{method}"), params)
    }

    pub fn place(&self, name: &str, around: &str) -> Value {
        let text = self.text(name);
        position(&text, text.find(&around.replace('‸', "")).expect(around) + around.find('‸').unwrap())
    }

    pub fn at(&mut self, method: &str, name: &str, around: &str) -> Value {
        self.ask_at(method, name, self.place(name, around), "").unwrap()
    }

    pub fn hover(&mut self, name: &str, around: &str) -> String {
        self.at("hover", name, around)["contents"]["value"].as_str().unwrap_or_default().to_owned()
    }

    /// What each diagnostic underlines, once the server has read all that was sent.
    pub fn underlined(&mut self, name: &str) -> Vec<String> {
        self.ask("nothing", Value::Null).unwrap_err();
        let found = self.diagnostics.get(name).into_iter().flatten();
        found.map(|found| self.text(name)[self.range(name, &found["range"])].to_owned()).collect()
    }

    /// Waits for a diagnostic with these words, and gives its message.
    pub fn await_message(&mut self, name: &str, words: &str) -> String {
        loop {
            let messages = self.diagnostics.get(name).into_iter().flatten();
            let mut messages = messages.map(|found| found["message"].as_str().unwrap());
            if let Some(message) = messages.find(|message| message.contains(words)) {
                return message.to_owned();
            }
            self.receive();
        }
    }

    fn range(&self, name: &str, range: &Value) -> std::ops::Range<usize> {
        offset(&self.text(name), &range["start"])..offset(&self.text(name), &range["end"])
    }

    /// As `file:line text`.
    pub fn show(&self, location: &Value) -> String {
        let (name, range) = (self.name(location["uri"].as_str().unwrap()), &location["range"]);
        format!("{name}:{} {}", range["start"]["line"], &self.text(&name)[self.range(&name, range)])
    }

    pub fn apply(&mut self, edit: &Value) {
        for (uri, changes) in edit["changes"].as_object().unwrap() {
            let name = self.name(uri);
            let change = |change: &'_ Value| (self.range(&name, &change["range"]), change["newText"].clone());
            let mut changes: Vec<_> = changes.as_array().unwrap().iter().map(change).collect();
            changes.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
            let mut text = self.text(&name);
            changes.into_iter().for_each(|(range, new)| text.replace_range(range, new.as_str().unwrap()));
            self.set(&name, &text);
        }
    }

    pub fn finish(mut self) {
        self.ask("shutdown", Value::Null).unwrap();
        self.tell("exit", Value::Null);
        assert!(self.server.join().unwrap());
    }
}
