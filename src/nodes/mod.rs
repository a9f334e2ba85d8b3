//! Real nodes: `jubic node`, and `jubic run --nodes` for a program that makes Ubidules.
//!
//! A program runs as one process on each node, a *site*. The library's `baf.sites` does all that
//! sites do together, and these modules give each its process, its port and its journal.

mod addresses;
mod daemon;
mod folder;
pub mod local;
mod requester;
mod site;
mod submit;
mod supervisor;

use baf_net::certificates;
use baf_runtime::LIBRARY;
use requester::Requester;

use crate::Result;
use crate::cli::Node;
use crate::files::Files;

pub fn execute(files: &mut Files, command: Node) -> Result<()> {
    match command {
        Node::Start(args) => match &args.site_of {
            Some(job) => site::run(files, &args, job),
            None => daemon::run(files, &args),
        },
        Node::Submit(args) => submit::submit(files, &args),
        Node::List(entrance) => Requester::enter(&entrance)?.list(),
        Node::Add { job, agent, node, entrance } => {
            Requester::enter(&entrance)?.order(&job, &["start", &agent, node.as_str()])
        }
        Node::Move { job, agent, node, entrance } => {
            Requester::enter(&entrance)?.order(&job, &["move", &agent, node.as_str()])
        }
        Node::Kill { job, agent: Some(agent), entrance } => {
            Requester::enter(&entrance)?.order(&job, &["kill", &agent])
        }
        Node::Kill { job, agent: None, entrance } => Requester::enter(&entrance)?.kill(&job),
        Node::Collect { job, keep, entrance } => {
            let requester = Requester::enter(&entrance)?;
            let finished = requester.await_end(&job)?;
            requester.print_output(&finished)?;
            if !keep {
                requester.remove(&finished)?;
            }
            finished.outcome()
        }
        Node::Certs { folder, hosts } => {
            for made in certificates::issue(&folder, &hosts)? {
                eprintln!("made `{}`", made.display());
            }
            Ok(())
        }
    }
}

/// Sites name classes and fields by number, so each must have made the same of the source.
fn build() -> String {
    let mut library = crc32fast::Hasher::new();
    LIBRARY.iter().for_each(|(_, text)| library.update(text.as_bytes()));
    format!("{} ({:08x})", env!("CARGO_PKG_VERSION"), library.finalize())
}
