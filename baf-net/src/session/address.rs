//! Where a session may listen or dial. No value of these types stands for an open socket.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use crate::Error;
use crate::certificates::Credentials;

/// What `sockaddr_un` holds on every Unix, less the final zero.
const LONGEST_SOCKET_PATH: usize = 103;

/// A folder that only this user can enter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PrivateFolder(PathBuf);

impl PrivateFolder {
    /// Opens the folder, making it first if need be.
    pub fn create(path: &Path) -> Result<Self, Error> {
        let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
        made.map_err(Error::at(path))?;
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self, Error> {
        let path = path.canonicalize().map_err(Error::at(path))?;
        let metadata = fs::metadata(&path).map_err(Error::at(&path))?;
        // SAFETY: `geteuid` takes nothing and cannot fail.
        let user = unsafe { libc::geteuid() };
        if !metadata.is_dir() || metadata.uid() != user || metadata.mode() & 0o077 != 0 {
            return Err(Error::NotPrivate(path));
        }
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

/// A Unix socket in a private folder, or a TCP port behind mutual TLS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Local(String),
    Remote { host: String, port: u16, credentials: Credentials },
}

impl Address {
    /// The socket `name` in `folder`.
    pub fn local(folder: &PrivateFolder, name: &str) -> Result<Self, Error> {
        let path = folder.path().join(name);
        let inside = !name.contains('/') && !matches!(name, "" | "." | "..");
        match path.to_str() {
            Some(text) if text.len() > LONGEST_SOCKET_PATH => {
                Err(Error::LongSocketPath { path, longest: LONGEST_SOCKET_PATH })
            }
            // After `?` or `#`, zenoh would read settings.
            Some(text) if inside && !text.contains(['?', '#']) => {
                Ok(Self(Kind::Local(text.to_owned())))
            }
            _ => Err(Error::SocketName(path)),
        }
    }

    /// `HOST:PORT`, which only the holders of one authority's certificates can use.
    pub fn remote(text: &str, credentials: &Credentials) -> Result<Self, Error> {
        let (host, port) = host_and_port(text).ok_or_else(|| Error::Address(text.to_owned()))?;
        Ok(Self(Kind::Remote { host: host.to_owned(), port, credentials: credentials.clone() }))
    }

    pub(super) fn credentials(&self) -> Option<&Credentials> {
        match &self.0 {
            Kind::Local(_) => None,
            Kind::Remote { credentials, .. } => Some(credentials),
        }
    }

    pub(super) fn endpoint(&self) -> String {
        match self.0 {
            Kind::Local(_) => format!("unixsock-stream/{self}"),
            Kind::Remote { .. } => format!("tls/{self}"),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Local(path) => formatter.write_str(path),
            Kind::Remote { host, port, .. } => write!(formatter, "{host}:{port}"),
        }
    }
}

fn host_and_port(text: &str) -> Option<(&str, u16)> {
    let (host, port) = text.split_once(':')?;
    is_host(host).then_some((host, port.parse().ok()?))
}

/// Whether this is a host's name or an IPv4 address. zenoh cannot check a certificate against an
/// IPv6 address.
pub(crate) fn is_host(text: &str) -> bool {
    let is_label = |label: &str| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        (1..=63).contains(&label.len()) && !label.starts_with('-') && label.bytes().all(allowed)
    };
    text.len() <= 253 && text.split('.').all(is_label)
}
