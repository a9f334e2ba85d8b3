//! Messages on standard input and output.
//!
//! `lsp_server`'s reader ends at the first message that is not well formed. This one answers it
//! with an error, and goes on to the next.

use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message, Notification};
use serde_json::{Value, json};

/// `None` once the editor has gone.
pub fn receive(input: &mut impl BufRead) -> Option<Message> {
    loop {
        let value: Value = match serde_json::from_slice(&body(input)?) {
            Ok(value) => value,
            Err(error) => {
                refuse(Value::Null, ErrorCode::ParseError, &error.to_string());
                continue;
            }
        };
        let id = value.get("id").cloned().unwrap_or_default();
        match serde_json::from_value(value) {
            Ok(Message::Notification(_)) if !id.is_null() => {
                refuse(id, ErrorCode::InvalidRequest, "an id is a string or a 32-bit integer");
            }
            Ok(message) => return Some(message),
            Err(_) => refuse(id, ErrorCode::InvalidRequest, "this is not a JSON-RPC message"),
        }
    }
}

/// Skips all that comes before a length, such as the end of a message that was longer than it said.
fn body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    let length = loop {
        let line = input.split(b'\n').next()?.ok()?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match (line.rsplit_once("content-length:"), length) {
            (Some((_, number)), _) => length = number.trim().parse().ok(),
            (None, Some(length)) if line.trim().is_empty() => break length,
            (None, _) => {}
        }
    };
    let mut body = Vec::new();
    (input.take(length).read_to_end(&mut body).ok()? as u64 == length).then_some(body)
}

/// If the editor has gone, the end of the input will say so.
pub fn send(message: impl Into<Message>) {
    _ = message.into().write(&mut io::stdout().lock());
}

pub fn notify<N: lsp_types::notification::Notification>(params: N::Params) {
    send(Notification::new(N::METHOD.into(), params));
}

/// A `Response` cannot have the null id that this may need.
fn refuse(id: Value, code: ErrorCode, message: &str) {
    let error = json!({ "code": code as i32, "message": message });
    let text = json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string();
    let mut output = io::stdout().lock();
    _ = write!(output, "Content-Length: {}\r\n\r\n{text}", text.len())
        .and_then(|()| output.flush());
}
