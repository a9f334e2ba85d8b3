//! The commands of `node`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use baf_net::nodes::Name;
use clap::{Args, Subcommand};

use super::options::*;

#[derive(Subcommand)]
pub enum Node {
    /// Run a node, which is named after its folder and keeps its jobs there
    Start(NodeStart),
    /// Send a program to the nodes, as a job
    Submit(Submit),
    /// Print the nodes, their jobs and the jobs' agents
    List(Entrance),
    /// Start one more agent in a job
    Add {
        job: Name,
        #[arg(value_name = "NAME:CLASS(ARGS)")]
        agent: String,
        node: Name,
        #[command(flatten)]
        entrance: Entrance,
    },
    /// Move an agent to another node
    Move {
        job: Name,
        agent: String,
        node: Name,
        #[command(flatten)]
        entrance: Entrance,
    },
    /// End an agent, or remove a whole job with what it has printed
    Kill {
        job: Name,
        agent: Option<String>,
        #[command(flatten)]
        entrance: Entrance,
    },
    /// Wait until a job has nothing left to do, print its output, and remove it
    Collect {
        job: Name,
        /// Leave the job on the nodes
        #[arg(long)]
        keep: bool,
        #[command(flatten)]
        entrance: Entrance,
    },
    /// Make the certificates that network addresses need
    Certs {
        /// Holds the authority, and gets a folder for each host
        folder: PathBuf,
        /// A name or an IPv4 address that others dial; or any name, for a requester
        #[arg(required = true, value_name = "HOST")]
        hosts: Vec<String>,
    },
}

#[derive(Args)]
pub struct NodeStart {
    pub folder: PathBuf,
    /// A neighbour: its folder, or its HOST:PORT; may be repeated
    #[arg(long, value_name = "NODE")]
    pub link: Vec<String>,
    /// Accept other machines here; may be repeated
    #[arg(long, value_name = "HOST:PORT")]
    pub listen: Vec<String>,
    #[command(flatten)]
    pub tls: TlsArg,
    /// The most heap that each job has here. Agents beyond half of it are parked on disk
    #[arg(long, value_name = "SIZE", default_value = "1G", value_parser = size)]
    pub memory: usize,
    /// Where `#jubi` kernels run
    #[arg(long, value_enum, default_value_t = Mode::Software)]
    pub mode: Mode,
    #[command(flatten)]
    pub target: TargetArgs,
    /// The most threads that a kernel uses [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// The node gives this to the process of each job
    #[arg(long, hide = true)]
    pub site_of: Option<Name>,
}

#[derive(Args)]
pub struct Submit {
    #[command(flatten)]
    pub program: ProgramArgs,
    #[command(flatten)]
    pub entrance: Entrance,
    /// The job's name [default: that of the first file]
    #[arg(long)]
    pub name: Option<Name>,
    /// Its nodes; it starts on the first [default: all, and the one of `--at` first]
    #[arg(long, value_name = "NODE,NODE…", value_delimiter = ',')]
    pub on: Vec<Name>,
    /// A file for the program to read, by its last name; may be repeated
    #[arg(long, value_name = "FILE")]
    pub data: Vec<PathBuf>,
    #[command(flatten)]
    pub overwrite: OverwriteArg,
    /// The seed of `jubi.Random`
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    pub seed: i64,
}

/// How a requester reaches the nodes.
#[derive(Args)]
pub struct Entrance {
    /// Any one node: its folder, or its HOST:PORT
    #[arg(long, value_name = "NODE")]
    pub at: String,
    #[command(flatten)]
    pub tls: TlsArg,
}

#[derive(Args)]
pub struct TlsArg {
    /// This machine's folder from `jubic node certs`, which HOST:PORT needs
    #[arg(long, value_name = "FOLDER")]
    pub tls: Option<PathBuf>,
}

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = |(unit, shift): (char, u32)| {
        text.strip_suffix(unit)?.parse::<usize>().ok()?.checked_mul(1 << shift)
    };
    let bytes = [('M', 20), ('G', 30)].into_iter().find_map(bytes);
    bytes
        .filter(|&bytes| bytes >= 16 << 20)
        .ok_or("expected a size of 16M or more, such as 512M or 4G")
}
