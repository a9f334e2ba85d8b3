//! A way into the nodes, for one of them or for a requester.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use baf_runtime::port::Status;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zenoh::query::{ConsolidationMode, QueryTarget};
use zenoh::{Session, Wait};

use super::beacon::{self, covering};
use super::protocol::{self, Answer, decode, encode};
use super::{Description, JobId, Request};
use crate::Error;
use crate::session::{self, Address, LARGEST_MESSAGE, Role};

const NODES: &str = "jubic/nodes";
/// For what is answered from memory.
const BRIEFLY: Duration = Duration::from_secs(5);
/// For what waits for a compiler, a disk, or the end of an agent's turn.
const PATIENTLY: Duration = Duration::from_secs(120);
/// More than zenoh's headers take.
const HEADROOM: usize = 64 << 10;

#[derive(Clone)]
pub struct Platform(pub(crate) Session);

impl Platform {
    /// For a node, which relays for its neighbours.
    pub fn open(listen: &[Address], links: &[Address]) -> Result<Platform, Error> {
        session::open(Role::Router, listen, links).map(Platform)
    }

    /// Through the node at this address.
    pub fn enter(at: &Address) -> Result<Platform, Error> {
        match session::open(Role::Client, &[], std::slice::from_ref(at)) {
            Err(Error::Zenoh(_)) => Err(Error::Unreachable(at.clone())),
            opened => opened.map(Platform),
        }
    }

    pub fn id(&self) -> String {
        self.0.zid().to_string()
    }

    /// The ids of the nodes at the other ends of its links.
    pub fn neighbours(&self) -> Vec<String> {
        self.0.info().routers_zid().wait().map(|id| id.to_string()).collect()
    }

    /// Answers each request to this node on a thread of its own, since zenoh's must not wait.
    pub fn serve(
        &self,
        obey: impl Fn(Request) -> Result<Vec<u8>, String> + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let obey = Arc::new(obey);
        let key = format!("{NODES}/{}", self.id());
        let queryable = self.0.declare_queryable(covering(&key));
        let served = queryable.callback(move |query| {
            let obey = obey.clone();
            let work =
                move || protocol::answer(&query, &protocol::question(&query).and_then(&*obey));
            // With no thread to spare the request goes unanswered, which its sender is told.
            _ = thread::Builder::new().spawn(work);
        });
        served.background().wait()?;
        beacon::light(&self.0, key);
        Ok(())
    }

    /// What `serve` gives as an answer.
    pub fn answer(value: &impl Serialize) -> Vec<u8> {
        encode(value)
    }

    /// The nodes that can be reached now, by name.
    pub fn survey(&self) -> Result<Vec<Description>, Error> {
        let mut nodes = self.ask_all(format!("{NODES}/*"), &Request::Describe, BRIEFLY)?;
        nodes.sort_by(|a: &Description, b| a.name.cmp(&b.name));
        Ok(nodes)
    }

    pub fn ask<T: DeserializeOwned>(
        &self,
        node: &Description,
        request: &Request,
    ) -> Result<T, Error> {
        let answer = self.ask_all(format!("{NODES}/{}", node.id), request, PATIENTLY)?.pop();
        answer.ok_or_else(|| Error::Silent(format!("the node `{}`", node.name)))
    }

    /// `None` while the job's first site is down.
    pub fn status(&self, job: JobId) -> Result<Option<Status>, Error> {
        Ok(self.ask_all(job.key("desk"), &None::<String>, BRIEFLY)?.pop())
    }

    /// Returns once the first site has the order's effect in its journal.
    pub fn order(&self, job: JobId, words: &[&str]) -> Result<(), Error> {
        let answer = self.ask_all(job.key("desk"), &Some(words.join("\n")), PATIENTLY)?.pop();
        answer.ok_or_else(|| Error::Silent("the job's first node".to_owned()))
    }

    fn ask_all<T: DeserializeOwned>(
        &self,
        key: String,
        question: &impl Serialize,
        patience: Duration,
    ) -> Result<Vec<T>, Error> {
        let question = encode(question);
        if question.len() > LARGEST_MESSAGE - HEADROOM {
            return Err(Error::TooLarge(LARGEST_MESSAGE >> 20));
        }
        let query = self.0.get(covering(&key)).payload(question).timeout(patience);
        let replies =
            query.target(QueryTarget::All).consolidation(ConsolidationMode::None).wait()?;
        // A reply that is an error says only that the time is up.
        let samples = replies.iter().filter_map(|reply| reply.into_result().ok());
        let answers = samples.map(|it| decode(&decode::<Answer>(&it.payload().to_bytes())??));
        answers.collect::<Result<_, String>>().map_err(Error::Refused)
    }
}
