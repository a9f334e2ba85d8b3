//! What a requester and a node say to each other.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::str::FromStr;

use baf_runtime::port::NamedNode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zenoh::Wait;
use zenoh::query::Query;

/// Every site keeps a count for each pair of sites.
const MOST_NODES: usize = 128;
const LONGEST_NAME: usize = 64;

/// Of a node or a job. It is one word, and safe as a file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

/// Tells a job from an earlier one of the same name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct JobId(u64);

/// A program as source, and the nodes that run it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub name: Name,
    pub id: JobId,
    /// Each file's name, which only messages use, and its text.
    pub sources: Vec<(String, String)>,
    pub params: Vec<(String, String)>,
    pub agents: Vec<String>,
    pub seed: i64,
    /// By site.
    pub nodes: Vec<NamedNode>,
}

/// One node's share of a job.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub job: Job,
    pub site: usize,
}

/// How a job's output folder is to start.
#[derive(Clone, Serialize, Deserialize)]
pub struct Supplies {
    /// The names and contents of the files to put there.
    pub data: Vec<(String, Vec<u8>)>,
    /// Whether it may hold others, from an earlier job of the same name.
    pub may_overwrite: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Answered with a [`Description`].
    Describe,
    /// Answered once the program has been checked and is in the journal.
    Start(Box<Assignment>, Supplies),
    /// Answered with some of the bytes from this offset on, and with none at the end.
    Read(JobId, Stream, u64),
    Remove(JobId),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Description {
    /// Equal on nodes that make the same program of the same source.
    pub build: String,
    pub name: Name,
    /// Its session's, which changes when it restarts.
    pub id: String,
    /// The ids of the nodes that it has a link to now.
    pub neighbours: Vec<String>,
    pub parts: Vec<Part>,
}

/// How a node's share of a job stands.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub name: Name,
    pub job: JobId,
    pub site: usize,
    /// The names of all the job's nodes, by site.
    pub nodes: Vec<String>,
    /// The exit status, if the program has ended here.
    pub ending: Option<u8>,
}

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Name, String> {
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '_' | '.');
        let is_word = text.chars().all(is_allowed) && !text.starts_with(['-', '.']);
        if is_word && (1..=LONGEST_NAME).contains(&text.len()) {
            return Ok(Name(text));
        }
        Err(format!(
            "{text:?} is not a name; use up to {LONGEST_NAME} ASCII letters, digits, `_`, `-` and `.`, with neither of the last two first"
        ))
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Name, String> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl JobId {
    pub fn fresh() -> JobId {
        JobId(RandomState::new().hash_one(()))
    }

    pub(super) fn key(self, last: impl fmt::Display) -> String {
        format!("jubic/jobs/{:016x}/{last}", self.0)
    }
}

impl Assignment {
    /// Says why no site could run it.
    pub fn check(&self) -> Result<(), String> {
        let nodes = &self.job.nodes;
        if nodes.len() > MOST_NODES {
            return Err(format!("a job runs on {MOST_NODES} nodes at most; choose with `--on`"));
        }
        for (site, node) in nodes.iter().enumerate() {
            node.name.parse::<Name>()?;
            if nodes[..site].iter().any(|other| other.name == node.name) {
                return Err(format!("the job has the node `{}` twice", node.name));
            }
        }
        let mut sites = nodes.iter().flat_map(|node| &node.neighbours).chain([&self.site]);
        match sites.find(|&&site| site >= nodes.len()) {
            Some(site) => Err(format!("the job has no site {site}")),
            None => Ok(()),
        }
    }
}

/// What every question gets: its answer's bytes, or why it has none.
pub(super) type Answer = Result<Vec<u8>, String>;

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every length is known")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    postcard::from_bytes(bytes).map_err(|_| {
        "what was sent is not understood; use one version of jubic everywhere".to_owned()
    })
}

pub(super) fn question<T: DeserializeOwned>(query: &Query) -> Result<T, String> {
    decode(&query.payload().map(|payload| payload.to_bytes()).unwrap_or_default())
}

pub(super) fn answer(query: &Query, answer: &Answer) {
    // Whoever asked may have gone.
    _ = query.reply(query.key_expr().clone(), encode(answer)).wait();
}
