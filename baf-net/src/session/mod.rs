//! The one way to open a zenoh session.
//!
//! zenoh's defaults listen on every interface and join whatever they find, so every setting that
//! opens a socket is spelled out here, and none comes from a file or the environment.

mod address;

use serde_json::{Value, json};
use zenoh::{Config, Session, Wait};

pub(crate) use self::address::is_host;
pub use self::address::{Address, PrivateFolder};
use crate::Error;
use crate::certificates::{Credentials, MEMBER};

/// The most that a session takes in one message, headers included. A larger one closes its link.
pub const LARGEST_MESSAGE: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Relays for its neighbours, and keeps dialling those that it cannot reach.
    Router,
    /// Talks to its neighbours alone, and keeps dialling those that it cannot reach.
    Peer,
    /// Talks through one router, and fails to open if it reaches none.
    Client,
}

/// A session that listens at `listen`, dials `connect`, and opens no other socket.
pub fn open(role: Role, listen: &[Address], connect: &[Address]) -> Result<Session, Error> {
    start(&settings(role, listen, connect)?)
}

pub(crate) fn start(settings: &Value) -> Result<Session, Error> {
    let config = Config::from_json5(&settings.to_string())?;
    Ok(zenoh::open(config).wait()?)
}

pub(crate) fn settings(
    role: Role,
    listen: &[Address],
    connect: &[Address],
) -> Result<Value, Error> {
    let endpoints = |all: &[Address]| all.iter().map(Address::endpoint).collect::<Vec<_>>();
    let mode = match role {
        Role::Router => "router",
        Role::Peer => "peer",
        Role::Client => "client",
    };
    let mut settings = json!({
        "mode": mode,
        "listen": { "endpoints": endpoints(listen) },
        "connect": {
            "endpoints": endpoints(connect),
            "retry": { "period_init_ms": 20, "period_max_ms": 1000, "period_increase_factor": 1.5 },
        },
        "scouting": {
            "delay": 0,
            "multicast": { "enabled": false },
            "gossip": { "enabled": false },
        },
        "adminspace": { "enabled": false },
        "timestamping": { "enabled": false },
        "transport": { "link": {
            "protocols": ["unixsock-stream"],
            "rx": { "max_message_size": LARGEST_MESSAGE },
        } },
    });
    let mut all = (listen.iter().chain(connect)).filter_map(Address::credentials);
    if let Some(credentials) = all.next() {
        if all.any(|other| other != credentials) {
            return Err(Error::SeveralCredentials);
        }
        settings["transport"]["link"]["protocols"] = json!(["unixsock-stream", "tls"]);
        settings["transport"]["link"]["tls"] = mutual_tls(credentials);
        settings["access_control"] = members_only();
    }
    Ok(settings)
}

fn mutual_tls(credentials: &Credentials) -> Value {
    json!({
        "enable_mtls": true,
        "verify_name_on_connect": true,
        "root_ca_certificate": credentials.authority,
        "listen_certificate": credentials.certificate,
        "listen_private_key": credentials.key,
        "connect_certificate": credentials.certificate,
        "connect_private_key": credentials.key,
    })
}

/// When it dials, zenoh trusts the public authorities as well as ours. None of those may certify
/// the common name [`MEMBER`], so a link to a server without that name is left to carry nothing.
fn members_only() -> Value {
    json!({
        "enabled": true,
        "default_permission": "deny",
        "rules": [{
            "id": "everything",
            "permission": "allow",
            "flows": ["ingress", "egress"],
            "key_exprs": ["**"],
            "messages": [
                "put", "delete", "declare_subscriber", "query", "reply", "declare_queryable",
                "liveliness_token", "liveliness_query", "declare_liveliness_subscriber",
            ],
        }],
        "subjects": [
            { "id": "members", "link_protocols": ["tls"], "cert_common_names": [MEMBER] },
            { "id": "local", "link_protocols": ["unixsock-stream"] },
        ],
        "policies": [{ "rules": ["everything"], "subjects": ["members", "local"] }],
    })
}
