//! What may be an address, and what the certificates' files are like.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use baf_net::Error;
use baf_net::certificates::{Credentials, issue};
use baf_net::session::{Address, PrivateFolder};

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_socket_needs_a_folder_that_nobody_else_can_enter() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = PrivateFolder::create(&scratch.path().join("a/b")).unwrap();
    let typed = format!("{}/socket", folder.path().display());
    assert_eq!(Address::local(&folder, "socket").unwrap().to_string(), typed);
    for name in ["../out", "..", "", "a#iface=lo", "a?rel=0"] {
        assert!(matches!(Address::local(&folder, name), Err(Error::SocketName(_))), "{name}");
    }
    let long = Address::local(&folder, &"x".repeat(100));
    assert!(matches!(long, Err(Error::LongSocketPath { .. })));
    for mode in [0o710, 0o701] {
        set_mode(folder.path(), mode);
        assert!(matches!(PrivateFolder::open(folder.path()), Err(Error::NotPrivate(_))));
    }
}

#[test]
fn a_port_carries_no_settings() {
    let scratch = tempfile::tempdir().unwrap();
    let credentials = Credentials::open(&issue(scratch.path(), &["a".into()]).unwrap()[0]).unwrap();
    assert!(Address::remote("localhost:7447", &credentials).is_ok());
    for text in ["a:1#enable_mtls=false", "a#b:1", ":1", "a:", "a:65536", "[::1]:1"] {
        assert!(matches!(Address::remote(text, &credentials), Err(Error::Address(_))), "{text}");
    }
}

#[test]
fn keys_are_private_and_never_overwritten() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("certs");
    let issue = |names: &[&str]| issue(&folder, &Vec::from_iter(names.iter().map(|&it| it.into())));
    issue(&["a"]).unwrap();
    let keys = ["authority.key", "a/key.pem"].map(|name| folder.join(name));
    let contents = || keys.each_ref().map(|key| fs::read(key).unwrap());
    let before = contents();
    assert!(keys.iter().all(|key| fs::metadata(key).unwrap().mode() & 0o777 == 0o600));

    assert!(matches!(issue(&["b", "a"]), Err(Error::Exists(_))));
    assert!(matches!(issue(&["b", "../c"]), Err(Error::Host(_))));
    issue(&["b"]).unwrap();
    assert_eq!(contents(), before);

    set_mode(&keys[1], 0o640);
    assert!(matches!(Credentials::open(&folder.join("a")), Err(Error::ExposedKey(_))));
    fs::write(folder.join("b/certificate.pem"), "").unwrap();
    assert!(matches!(Credentials::open(&folder.join("b")), Err(Error::Damaged(_))));
}
