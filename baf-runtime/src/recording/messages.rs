//! Agents' messages. Many are sampled in unbroken runs, in which a conversation can be followed.

use serde::{Deserialize, Serialize};

use super::encoding::{clip, stored_size};
use super::sample::Sample;

const RUN: u64 = 40;
const MOST_MESSAGES: usize = 2000;
/// In stored bytes.
const ALL_TEXT: usize = 600_000;
const LONGEST_NAME: usize = 60;
const LONGEST_CONTENT: usize = 300;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Messages {
    sample: Sample<Message, RUN>,
    text_size: usize,
}

/// Some keys of a line of the trace.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Message {
    time: f64,
    sent: f64,
    sender: String,
    receiver: String,
    performative: String,
    content: String,
    conversation_id: String,
    fate: String,
}

impl Messages {
    /// Returns whether this message is wanted.
    pub fn count_call(&mut self) -> bool {
        self.sample.count_call()
    }

    /// Takes the wanted message's line of the trace.
    pub fn add(&mut self, line: &[u8]) {
        let Ok(mut message) = serde_json::from_slice::<Message>(line) else { return };
        let Message { sender, receiver, conversation_id, content, .. } = &mut message;
        for name in [sender, receiver, conversation_id] {
            *name = clip(name, LONGEST_NAME);
        }
        *content = clip(content, LONGEST_CONTENT);
        self.text_size = self.text_size.saturating_add(message.text_size());
        self.sample.push(message);
        while (self.sample.len() > MOST_MESSAGES || self.text_size > ALL_TEXT)
            && self.sample.halve()
        {
            self.text_size = self.sample.iter().map(Message::text_size).sum();
        }
    }
}

impl Message {
    fn text_size(&self) -> usize {
        let texts = [&self.sender, &self.receiver, &self.conversation_id, &self.content];
        texts.into_iter().map(|text| stored_size(text)).sum()
    }
}
