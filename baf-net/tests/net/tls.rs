//! Who gets through to a router on the loopback interface.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use baf_net::certificates::{Credentials, issue};
use baf_net::session::{self, Address, Role};
use rcgen::{CertificateParams, DistinguishedName, DnType, Issuer, KeyPair};
use serde_json::json;
use zenoh::{Config, Session, Wait};

const HOST: &str = "127.0.0.1";

/// A router that answers `greeting`.
struct Server {
    address: String,
    _session: Session,
}

impl Server {
    fn start(credentials: &Path) -> Server {
        let address = TcpListener::bind((HOST, 0)).unwrap().local_addr().unwrap().to_string();
        let session = session::open(Role::Router, &[remote(&address, credentials)], &[]).unwrap();
        let greet = |query: zenoh::query::Query| query.reply("greeting", "hello").wait().unwrap();
        session.declare_queryable("greeting").callback(greet).background().wait().unwrap();
        Server { address, _session: session }
    }

    fn dial(&self, credentials: &Path) -> Result<Session, baf_net::Error> {
        session::open(Role::Client, &[], &[remote(&self.address, credentials)])
    }

    /// A client of somebody else's making, which trusts the server and may show a certificate.
    fn admits(&self, trusted: &Path, shown: Option<&Path>) -> bool {
        let config = json!({
            "mode": "client",
            "listen": { "endpoints": [] },
            "connect": { "endpoints": [format!("tls/{}", self.address)] },
            "scouting": { "multicast": { "enabled": false }, "gossip": { "enabled": false } },
            "transport": { "link": { "tls": {
                "root_ca_certificate": trusted.join("authority.pem"),
                "enable_mtls": shown.is_some(),
                "connect_certificate": shown.map(|folder| folder.join("certificate.pem")),
                "connect_private_key": shown.map(|folder| folder.join("key.pem")),
            } } },
        });
        zenoh::open(Config::from_json5(&config.to_string()).unwrap()).wait().is_ok()
    }
}

fn remote(address: &str, credentials: &Path) -> Address {
    Address::remote(address, &Credentials::open(credentials).unwrap()).unwrap()
}

fn member(authority: &Path, name: &str) -> PathBuf {
    issue(authority, &[name.to_owned()]).unwrap().remove(0)
}

fn is_greeted(client: &Session, patience: Duration) -> bool {
    let start = Instant::now();
    let ask = || client.get("greeting").timeout(patience).wait().unwrap().recv();
    while !ask().is_ok_and(|reply| reply.result().is_ok()) {
        if start.elapsed() > patience {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}

#[test]
fn only_a_member_gets_in() {
    let scratch = tempfile::tempdir().unwrap();
    let [ours, theirs] = ["ours", "theirs"].map(|name| scratch.path().join(name));
    let server = Server::start(&member(&ours, HOST));
    let (friend, stranger) = (member(&ours, "laptop"), member(&theirs, "laptop"));

    assert!(!server.admits(&friend, None));
    assert!(!server.admits(&friend, Some(&stranger)));
    assert!(server.admits(&friend, Some(&friend)));
    let refusal = server.dial(&stranger).unwrap_err().to_string();
    assert!(!refusal.contains(".rs"), "{refusal}");
    assert!(is_greeted(&server.dial(&friend).unwrap(), Duration::from_secs(60)));
}

#[test]
fn a_server_must_have_the_name_that_was_dialled() {
    let scratch = tempfile::tempdir().unwrap();
    let server = Server::start(&member(scratch.path(), "elsewhere"));
    assert!(server.dial(&member(scratch.path(), "laptop")).is_err());
}

/// Its certificate is trusted and names its host, as one from a public authority would.
#[test]
fn nothing_passes_to_a_server_that_is_not_a_member() {
    let scratch = tempfile::tempdir().unwrap();
    let (outsider, client) = (member(scratch.path(), HOST), member(scratch.path(), "laptop"));
    let key = |path: PathBuf| KeyPair::from_pem(&fs::read_to_string(path).unwrap()).unwrap();
    let named = |common_name: &str| {
        let mut params = CertificateParams::new([HOST.to_owned()]).unwrap();
        params.distinguished_name = DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, common_name);
        params
    };
    let issuer = Issuer::new(named("jubic authority"), key(scratch.path().join("authority.key")));
    let certificate = named(HOST).signed_by(&key(outsider.join("key.pem")), &issuer).unwrap();
    fs::write(outsider.join("certificate.pem"), certificate.pem()).unwrap();

    let server = Server::start(&outsider);
    assert!(!is_greeted(&server.dial(&client).unwrap(), Duration::from_secs(1)));
}
