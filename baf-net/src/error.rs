//! Why an address, a certificate or a session could not be had.

use std::io;
use std::path::{Path, PathBuf};

use crate::session::Address;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{} is not a folder of your own that nobody else can enter; use one with mode 700", .0.display())]
    NotPrivate(PathBuf),
    #[error("the socket's path {} is longer than {longest} bytes; use a folder with a shorter path", path.display())]
    LongSocketPath { path: PathBuf, longest: usize },
    #[error("{} cannot name a socket; use a path in UTF-8 without `?` or `#`", .0.display())]
    SocketName(PathBuf),
    #[error("`{0}` is not HOST:PORT, with a host's name or an IPv4 address")]
    Address(String),
    #[error(
        "`{0}` is a network address, which needs `--tls FOLDER`; `jubic node certs` makes the folder"
    )]
    NeedsTls(String),
    #[error("`{0}` is not a host's name or an IPv4 address")]
    Host(String),
    #[error("{} exists, and certificates are never overwritten; remove it, or choose another name", .0.display())]
    Exists(PathBuf),
    #[error("other users can read or change the key {}; give it mode 600", .0.display())]
    ExposedKey(PathBuf),
    #[error("{} is damaged; `jubic node certs` makes certificates and keys", .0.display())]
    Damaged(PathBuf),
    #[error("cannot use the path {}; use one in UTF-8 without `;`, `|`, `?` or `#`", .0.display())]
    CredentialsPath(PathBuf),
    #[error("node {0} did not join the run")]
    Absent(usize),
    #[error(
        "this MPI library cannot be called from several threads in turn; use one with MPI_THREAD_SERIALIZED"
    )]
    MpiThreads,
    #[error(
        "no node lets this requester in at `{0}`; is one running there, with certificates from the same authority?"
    )]
    Unreachable(Address),
    #[error("{0} has not answered, and may or may not have done what was asked")]
    Silent(String),
    #[error("{0}")]
    Refused(String),
    #[error(
        "a job's sources and data come to {0} MiB or more; put large files in each node's output folder"
    )]
    TooLarge(usize),
    #[error("a session has one certificate for all its addresses")]
    SeveralCredentials,
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("{}", without_places(&.0.to_string()))]
    Zenoh(#[from] zenoh::Error),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

/// zenoh ends each message with ` at FILE.rs:LINE.`, a place in its own source.
fn without_places(message: &str) -> &str {
    let place = (message.find(".rs:")).and_then(|end| message[..end].rfind(" at "));
    &message[..place.unwrap_or(message.len())]
}
