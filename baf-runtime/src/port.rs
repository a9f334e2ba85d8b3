//! What a program that runs on real nodes needs of its process. `baf-net` supplies it.
//!
//! Each process is a *site*. Packets are only bytes here: the library's `baf.sites` gives them
//! their meaning, and makes up for those that are lost.

use std::fmt::Debug;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub trait Port: Debug + Send + Sync {
    fn plan(&self) -> &Plan;

    /// The packet may be lost.
    fn send(&self, site: usize, packet: &[u8]);

    /// It returns early for an order, or when a site comes or goes.
    fn receive(&self, patience: Duration) -> Option<Vec<u8>>;

    fn is_up(&self, site: usize) -> bool;

    /// Whether another site has ended the run before its time.
    fn is_called_off(&self) -> bool;

    /// Asks for a checkpoint, if the site is kept on disk.
    fn begin_saving(&self);

    /// Whether that checkpoint has yet to be written.
    fn is_saving(&self) -> bool;

    /// The next order of a requester, with a line for each word.
    fn order(&self) -> Option<String>;

    /// Answers the last order: with nothing, or with why it was not carried out.
    fn answer(&self, refusal: &str);

    fn show(&self, status: Status);
}

/// What a site is told as it starts.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// This one's number. Site 0 runs `main` or the first agents.
    pub site: usize,
    pub sites: usize,
    /// The node of each site, or none if they have no names.
    pub nodes: Vec<NamedNode>,
    /// In bytes. A named node parks the agents beyond it.
    pub agents_memory: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedNode {
    /// One word.
    pub name: String,
    /// Their sites.
    pub neighbours: Vec<usize>,
}

/// How a program stands on all its sites, as the first one sees it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    /// No agent has anything to do, no timer is set and no message is on its way.
    pub is_idle: bool,
    /// Whether an exception has ended an agent. That is known only when it is idle.
    pub has_failed: bool,
    /// Each one's name and Ubidule.
    pub agents: Vec<(String, String)>,
}
