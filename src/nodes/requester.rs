//! The commands that watch, steer and end jobs.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use baf_net::nodes::{Description, JobId, Name, Part, Platform, Request, Stream};
use baf_net::session::PrivateFolder;
use baf_runtime::port::Status;

use super::addresses::Addresses;
use crate::cli::Entrance;
use crate::{Failure, Result, files};

pub const POLL: Duration = Duration::from_millis(100);
/// The time that a node which has just started has to be found, and to start its jobs.
pub const SETTLING: Duration = Duration::from_secs(10);

pub struct Requester(pub Platform);

/// A job, as far as its nodes can be reached.
pub struct Sighting {
    /// By site. There is one at least.
    parts: Vec<(Description, Part)>,
    status: Option<Status>,
}

impl Requester {
    pub fn enter(entrance: &Entrance) -> Result<Requester> {
        let at = Addresses::with(&entrance.tls)?.node(&entrance.at, PrivateFolder::open)?;
        Ok(Requester(Platform::enter(&at)?))
    }

    pub fn list(&self) -> Result<()> {
        let (nodes, mut text) = (self.0.survey()?, String::new());
        for node in &nodes {
            let neighbours = nodes.iter().filter(|other| node.neighbours.contains(&other.id));
            let names = Vec::from_iter(neighbours.map(|other| other.name.as_str()));
            let links = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            text += &format!("node {}: linked to {links}\n", node.name);
        }
        for job in self.jobs(&nodes, |_| true)? {
            let Part { name, nodes, .. } = job.part();
            text += &format!("job {name} on {}: {}\n", nodes.join(", "), job.state());
            let agents = job.status.iter().flat_map(|status| &status.agents);
            text.extend(agents.map(|(agent, place)| format!("  {agent} on {place}\n")));
        }
        files::print(&text)
    }

    pub fn order(&self, name: &Name, words: &[&str]) -> Result<()> {
        let (mut job, deadline) = (self.find(name)?, Instant::now() + SETTLING);
        while job.status.is_none() && job.ending().is_none() && Instant::now() < deadline {
            thread::sleep(POLL);
            job = self.find(name)?;
        }
        if job.status.is_none() || job.ending().is_some() {
            return Err(Failure::plain(format!("`{name}` takes no orders now: {}", job.state())));
        }
        Ok(self.0.order(job.part().job, words)?)
    }

    pub fn kill(&self, name: &Name) -> Result<()> {
        self.remove(&self.named(name)?.pop().expect("there is one"))
    }

    /// Nodes may come and go meanwhile, this requester's own included.
    pub fn await_end(&self, name: &Name) -> Result<Sighting> {
        let (mut job, mut told) = (self.find(name)?, Vec::new());
        loop {
            let is_idle = job.status.as_ref().is_some_and(|status| status.is_idle);
            if job.missing().is_empty() && (is_idle || job.ending().is_some()) {
                return Ok(job);
            }
            if !job.missing().is_empty() && job.missing() != told {
                eprintln!("{}", job.state());
            }
            told = job.missing();
            thread::sleep(POLL);
            let (nodes, id) = (self.0.survey()?, job.part().job);
            let is_back = |name: &String| nodes.iter().any(|node| node.name.as_str() == name);
            match self.jobs(&nodes, |part| part.job == id)?.pop() {
                Some(seen) => job = seen,
                None if job.part().nodes.iter().any(is_back) => {
                    return Err(Failure::plain(format!("the job `{name}` has been removed")));
                }
                None => {}
            }
        }
    }

    /// Node by node. Any failure is passed on, so that the job stays where it can be read again.
    pub fn print_output(&self, job: &Sighting) -> Result<()> {
        for (node, part) in &job.parts {
            self.copy(node, part.job, Stream::Stdout, io::stdout())?;
            self.copy(node, part.job, Stream::Stderr, io::stderr())?;
        }
        Ok(())
    }

    pub fn remove(&self, job: &Sighting) -> Result<()> {
        for (node, part) in &job.parts {
            self.0.ask::<()>(node, &Request::Remove(part.job))?;
        }
        for node in job.missing() {
            eprintln!("warning: if `{node}` comes back with its part of the job, kill it again");
        }
        Ok(())
    }

    fn find(&self, name: &Name) -> Result<Sighting> {
        Ok(self.named(name)?.swap_remove(0))
    }

    /// One at least. What a node has brought back of a job that was killed without it comes last.
    fn named(&self, name: &Name) -> Result<Vec<Sighting>> {
        let mut jobs = self.jobs(&self.0.survey()?, |part| part.name == *name)?;
        if jobs.is_empty() {
            return Err(Failure::plain(format!("there is no job named `{name}`")));
        }
        jobs.sort_by_key(|job| job.missing().len());
        Ok(jobs)
    }

    fn jobs(
        &self,
        nodes: &[Description],
        is_wanted: impl Fn(&Part) -> bool,
    ) -> Result<Vec<Sighting>> {
        let mut jobs = BTreeMap::<_, Vec<_>>::new();
        for node in nodes {
            for part in node.parts.iter().filter(|part| is_wanted(part)) {
                jobs.entry((&part.name, part.job)).or_default().push((node.clone(), part.clone()));
            }
        }
        let sighting = |((_, id), mut parts): (_, Vec<(_, Part)>)| {
            parts.sort_by_key(|(_, part)| part.site);
            Ok(Sighting { parts, status: self.0.status(id)? })
        };
        jobs.into_iter().map(sighting).collect()
    }

    fn copy(
        &self,
        node: &Description,
        job: JobId,
        stream: Stream,
        mut to: impl Write,
    ) -> Result<()> {
        let mut offset = 0;
        loop {
            let piece: Vec<u8> = self.0.ask(node, &Request::Read(job, stream, offset))?;
            if piece.is_empty() {
                return Ok(());
            }
            let written = to.write_all(&piece).and_then(|()| to.flush());
            written.map_err(|error| Failure::plain(format!("cannot print: {error}")))?;
            offset += piece.len() as u64;
        }
    }
}

impl Sighting {
    /// What `jubic run` would have ended with.
    pub fn outcome(&self) -> Result<()> {
        let has_failed = self.status.as_ref().is_some_and(|status| status.has_failed);
        match self.ending().map_or(has_failed.into(), |(_, status)| status) {
            0 => Ok(()),
            status => Err(Failure::Status(status)),
        }
    }

    fn part(&self) -> &Part {
        &self.parts[0].1
    }

    /// The program cannot go on without any of its sites.
    fn ending(&self) -> Option<(&Name, u8)> {
        self.parts.iter().find_map(|(node, part)| Some((&node.name, part.ending?)))
    }

    /// The nodes that cannot be reached, or do not have their part.
    fn missing(&self) -> Vec<String> {
        let is_missing = |site| !self.parts.iter().any(|(_, part)| part.site == site);
        let nodes = self.part().nodes.iter().enumerate();
        nodes.filter(|&(site, _)| is_missing(site)).map(|(_, name)| name.clone()).collect()
    }

    fn state(&self) -> String {
        let missing = self.missing();
        match (self.ending(), &self.status) {
            _ if !missing.is_empty() => format!("waiting for {}", missing.join(", ")),
            (Some((node, status)), _) => format!("ended on {node} with status {status}"),
            (None, None) => "starting".to_owned(),
            (None, Some(status)) if status.is_idle => "idle".to_owned(),
            (None, Some(_)) => "running".to_owned(),
        }
    }
}
