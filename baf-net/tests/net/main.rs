//! Sessions and exchanges, on sockets of the tests' own.

mod addresses;
mod peers;
mod tls;
