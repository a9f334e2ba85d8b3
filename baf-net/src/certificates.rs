//! A private certificate authority, and the credentials that it gives to each member of a platform.
//!
//! ```text
//! FOLDER/authority.pem, authority.key                        stay with whoever adds members
//! FOLDER/NAME/authority.pem, certificate.pem, key.pem        go to the machine NAME
//! ```

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};

use crate::Error;
use crate::session::is_host;

/// Every member's common name. A public authority may put only a domain or an IP address there.
pub(crate) const MEMBER: &str = "jubic member";

const AUTHORITY: &str = "authority.pem";
const AUTHORITY_KEY: &str = "authority.key";
const CERTIFICATE: &str = "certificate.pem";
const KEY: &str = "key.pem";

/// The paths of one member's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credentials {
    pub(crate) authority: String,
    pub(crate) certificate: String,
    pub(crate) key: String,
}

impl Credentials {
    /// Opens one of the folders that [`issue`] made.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let folder = std::path::absolute(folder).map_err(Error::at(folder))?;
        let file = |name: &str, label: &str| {
            let path = folder.join(name);
            if !read(&path)?.contains(label) {
                return Err(Error::Damaged(path));
            }
            // zenoh joins these paths into a list of settings.
            match path.to_str() {
                Some(text) if !text.contains([';', '|', '#', '?']) => Ok(text.to_owned()),
                _ => Err(Error::CredentialsPath(path)),
            }
        };
        let credentials = Self {
            authority: file(AUTHORITY, "-----END CERTIFICATE-----")?,
            certificate: file(CERTIFICATE, "-----END CERTIFICATE-----")?,
            key: file(KEY, "PRIVATE KEY-----")?,
        };
        read_key(&folder.join(KEY))?;
        Ok(credentials)
    }
}

/// Makes a folder of credentials in `folder` for each of `names`, and returns those folders. A name
/// is the host that others dial. The authority in `folder` signs them, and is made if there is none.
pub fn issue(folder: &Path, names: &[String]) -> Result<Vec<PathBuf>, Error> {
    let members: Vec<_> = names.iter().map(|name| folder.join(name)).collect();
    for (index, (name, member)) in names.iter().zip(&members).enumerate() {
        if !is_host(name) || [AUTHORITY, AUTHORITY_KEY].contains(&name.as_str()) {
            return Err(Error::Host(name.clone()));
        }
        if member.symlink_metadata().is_ok() || names[..index].contains(name) {
            return Err(Error::Exists(member.clone()));
        }
    }
    let authority = Authority::in_folder(folder)?;
    for (name, member) in names.iter().zip(&members) {
        authority.certify(name, member)?;
    }
    Ok(members)
}

struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pem: String,
}

impl Authority {
    fn in_folder(folder: &Path) -> Result<Self, Error> {
        let mut params = CertificateParams::default();
        params.distinguished_name = named("jubic authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let (pem_path, key_path) = (folder.join(AUTHORITY), folder.join(AUTHORITY_KEY));
        if !pem_path.exists() && !key_path.exists() {
            let key = KeyPair::generate()?;
            make_folder(folder)?;
            write_new(&key_path, &key.serialize_pem())?;
            write_new(&pem_path, &params.self_signed(&key)?.pem())?;
        }
        Ok(Self { issuer: Issuer::new(params, read_key(&key_path)?), pem: read(&pem_path)? })
    }

    fn certify(&self, host: &str, to: &Path) -> Result<(), Error> {
        let mut params = CertificateParams::new([host.to_owned()])?;
        params.distinguished_name = named(MEMBER);
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages =
            vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.issuer)?;
        make_folder(to)?;
        write_new(&to.join(KEY), &key.serialize_pem())?;
        write_new(&to.join(CERTIFICATE), &certificate.pem())?;
        write_new(&to.join(AUTHORITY), &self.pem)
    }
}

fn named(common_name: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, common_name);
    name
}

fn make_folder(path: &Path) -> Result<(), Error> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.map_err(Error::at(path))
}

fn write_new(path: &Path, text: &str) -> Result<(), Error> {
    let file = (OpenOptions::new().write(true).create_new(true).mode(0o600)).open(path);
    (file.and_then(|mut file| file.write_all(text.as_bytes()))).map_err(Error::at(path))
}

fn read(path: &Path) -> Result<String, Error> {
    fs::read_to_string(path).map_err(Error::at(path))
}

fn read_key(path: &Path) -> Result<KeyPair, Error> {
    if fs::metadata(path).map_err(Error::at(path))?.mode() & 0o077 != 0 {
        return Err(Error::ExposedKey(path.to_owned()));
    }
    KeyPair::from_pem(&read(path)?).map_err(|_| Error::Damaged(path.to_owned()))
}
