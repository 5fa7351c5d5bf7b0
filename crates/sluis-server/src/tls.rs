//! The server's certificate: the operator's, or one that it makes for itself.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;

use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// What a listener needs to speak TLS.
#[derive(Clone)]
pub struct Tls(pub(crate) TlsAcceptor);

/// A certificate or a key cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {} for TLS: {cause}", path.display())]
pub struct TlsError {
    path: PathBuf,
    cause: Cause,
}

fn at<T>(path: &Path, result: Result<T, impl Into<Cause>>) -> Result<T, TlsError> {
    result.map_err(|cause| TlsError { path: path.into(), cause: cause.into() })
}

impl Tls {
    /// From a chain of certificates and its key, both in PEM.
    pub fn from_files(chain: &Path, key: &Path) -> Result<Self, TlsError> {
        let certificates = at(chain, CertificateDer::pem_file_iter(chain).and_then(Iterator::collect))?;
        let key = at(key, PrivateKeyDer::from_pem_file(key))?;
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, but the clients use it, and the other needs a second C library"
        )]
        let builder = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()))
            .with_safe_default_protocol_versions();
        at(chain, builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, key)))
            .map(|config| Self(Arc::new(config).into()))
    }

    /// The certificate that a data folder keeps, which clients can be told to trust. If there is none, one is made for
    /// these names, and signed by itself.
    pub fn kept_in(data_dir: &Path, names: Vec<String>) -> Result<(Self, PathBuf), TlsError> {
        let (certificate, key) = (data_dir.join("certificate.pem"), data_dir.join("certificate-key.pem"));
        if !certificate.exists() {
            let made = at(&certificate, rcgen::generate_simple_self_signed(names))?;
            let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&key);
            at(
                &key,
                file.and_then(|mut file| {
                    file.write_all(made.signing_key.serialize_pem().as_bytes()).and_then(|()| file.sync_all())
                }),
            )?;
            at(&certificate, fs::write(&certificate, made.cert.pem()))?;
        }
        Ok((Self::from_files(&certificate, &key)?, certificate))
    }
}
