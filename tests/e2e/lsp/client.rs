//! An editor's side of the protocol, for a server that works in a temporary folder.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::Scratch;

pub struct Client {
    pub scratch: Scratch,
    server: Child,
    messages: Receiver<Value>,
    /// Notifications that came while something else was awaited.
    pub notifications: Vec<Value>,
}

fn read_message(input: &mut impl BufRead) -> Option<Value> {
    let header = Vec::from_iter(input.lines().map_while(Result::ok).take(2));
    let length = header.first()?.strip_prefix("Content-Length: ")?.parse().ok()?;
    serde_json::from_reader(input.take(length)).ok()
}

/// Where `needle` starts, in the protocol's units.
pub fn position(text: &str, needle: &str) -> Value {
    let before = &text[..text.find(needle).unwrap_or_else(|| panic!("no `{needle}`"))];
    let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
    json!({ "line": before.matches('\n').count(), "character": column })
}

impl Client {
    pub fn uninitialised(scratch: Scratch, options: &[&str]) -> Client {
        let mut command = scratch.command(&[&["lsp"], options].concat());
        command.env("XDG_CACHE_HOME", scratch.path("cache"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it))
        });
        Client { scratch, server, messages, notifications: Vec::new() }
    }

    pub fn start(scratch: Scratch, options: &[&str]) -> Client {
        let mut client = Client::uninitialised(scratch, options);
        client.request("initialize", json!({ "capabilities": {} }));
        client.notify("initialized", json!({}));
        client
    }

    pub fn send_bytes(&mut self, body: &[u8]) {
        let header = format!("Content-Length: {}\r\n\r\n", body.len());
        self.server.stdin.as_mut().unwrap().write_all(&[header.as_bytes(), body].concat()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        let message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        self.send_bytes(message.to_string().as_bytes());
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        self.send_bytes(message.to_string().as_bytes());
        self.response()
    }

    pub fn response(&mut self) -> Value {
        self.await_message(|message| message.get("method").is_none())
    }

    fn await_message(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(at) = self.notifications.iter().position(&is_wanted) {
            return self.notifications.remove(at);
        }
        loop {
            let message = self.messages.recv_timeout(Duration::from_secs(120));
            let message = message.unwrap_or_else(|it| panic!("{it}: {:#?}", self.notifications));
            if is_wanted(&message) {
                return message;
            }
            self.notifications.push(message);
        }
    }

    pub fn uri(&self, name: &str) -> String {
        format!("file://{}", self.scratch.path(name).display())
    }

    pub fn open(&mut self, name: &str, text: &str) {
        self.open_uri(&self.uri(name), text);
    }

    pub fn open_uri(&mut self, uri: &str, text: &str) {
        let document = json!({ "uri": uri, "languageId": "", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn change(&mut self, name: &str, version: i32, change: Value) {
        let document = json!({ "uri": self.uri(name), "version": version });
        let params = json!({ "textDocument": document, "contentChanges": [change] });
        self.notify("textDocument/didChange", params);
    }

    /// The next that are published for a version of the file whose URI ends so.
    pub fn diagnostics(&mut self, ending: &str, version: Option<i32>) -> Vec<Value> {
        let message = self.await_message(|message| {
            let is_file = message["params"]["uri"].as_str().is_some_and(|it| it.ends_with(ending));
            is_file && message["params"]["version"] == json!(version)
        });
        message["params"]["diagnostics"].as_array().unwrap().clone()
    }

    /// The result of a request at the start of `needle`.
    pub fn ask(&mut self, what: &str, name: &str, text: &str, needle: &str) -> Value {
        let document = json!({ "uri": self.uri(name) });
        let params = json!({ "textDocument": document, "position": position(text, needle) });
        let mut response = self.request(&format!("textDocument/{what}"), params);
        assert!(response.get("error").is_none(), "{response}");
        response["result"].take()
    }

    pub fn hover(&mut self, name: &str, text: &str, needle: &str) -> String {
        self.ask("hover", name, text, needle)["contents"]["value"].as_str().unwrap().to_owned()
    }

    pub fn exit_status(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
