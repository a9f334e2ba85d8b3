//! Reads the places of nodes on a command line.

use std::path::Path;

use baf_net::Error;
use baf_net::certificates::Credentials;
use baf_net::session::{Address, PrivateFolder};

use super::folder::socket_in;
use crate::cli::TlsArg;
use crate::{Failure, Result};

pub struct Addresses(Option<Credentials>);

impl Addresses {
    pub fn with(arg: &TlsArg) -> Result<Addresses> {
        Ok(Addresses(arg.tls.as_deref().map(Credentials::open).transpose()?))
    }

    /// `HOST:PORT`, or else a node's folder, which `open` opens.
    pub fn node(
        &self,
        text: &str,
        open: fn(&Path) -> std::result::Result<PrivateFolder, Error>,
    ) -> Result<Address> {
        match text.contains(':') && !text.contains('/') {
            true => self.remote(text),
            false => socket_in(&open(Path::new(text))?),
        }
    }

    pub fn remote(&self, text: &str) -> Result<Address> {
        let credentials = self.0.as_ref().ok_or_else(|| Error::NeedsTls(text.to_owned()));
        let address = credentials.and_then(|credentials| Address::remote(text, credentials));
        address.map_err(|error| Failure::Usage(error.to_string()))
    }
}
