//! Buckets of S3-compatible storage: for a rule's files, and as the store's cold tier.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStoreExt, RetryConfig};
use parking_lot::Mutex;
use sluis_io::{Objects, Secret};
use sluis_jobs::ConnectorError;
use sluis_rules::request::Login;
use tokio::runtime::Handle;
use tokio::time::timeout;

use crate::{Connection, Directory, LiveDirectory, SecretSource};

/// A read is small, and someone waits for it.
const READ_PATIENCE: Duration = Duration::from_secs(30);

/// The login's endpoint may be the name of a connection, which then has the say.
pub(crate) fn connect(directory: &Directory, login: &Login, bucket: &str) -> Result<AmazonS3, ConnectorError> {
    let Login { endpoint, key_id, key_secret } = login;
    let (endpoint, region, key_id, secret) = match directory.connections.get(endpoint) {
        Some(Connection::S3 { endpoint, region, key_id: own_id, key_secret }) => (
            endpoint,
            region.as_deref(),
            own_id.as_ref().unwrap_or(key_id),
            key_secret.as_ref().map(SecretSource::fetch).transpose()?,
        ),
        Some(_) => return Err(format!("the connection `{endpoint}` is not of the kind s3").into()),
        None => (endpoint, None, key_id, None),
    };
    if bucket.is_empty() || !bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
        return Err("a bucket's name is letters, digits, `-`, `.` and `_`".into());
    }
    let (scheme, host) = endpoint.trim_end_matches('/').split_once("://").unwrap_or(("https", endpoint));
    // Alibaba's storage wants the bucket in the host's name.
    let is_in_host = host.ends_with(".aliyuncs.com");
    // The usual half minute is too short for a large object.
    let patient = ClientOptions::new().with_timeout(Duration::from_mins(10));
    let builder = AmazonS3Builder::new()
        .with_endpoint(if is_in_host { format!("{scheme}://{bucket}.{host}") } else { format!("{scheme}://{host}") })
        .with_virtual_hosted_style_request(is_in_host)
        .with_client_options(patient.with_allow_http(scheme == "http"))
        .with_region(region.unwrap_or("us-east-1"))
        .with_bucket_name(bucket)
        // Keys are set even if they are empty, or the library would ask the cloud's metadata service for some.
        .with_access_key_id(key_id)
        .with_secret_access_key(secret.as_ref().map_or(key_secret.as_str(), Secret::expose))
        .with_skip_signature(key_id.is_empty())
        .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() });
    Ok(builder.build()?)
}

/// The objects under a prefix of a bucket. Its calls must be made off the async threads.
pub struct Bucket {
    directory: LiveDirectory,
    connection: String,
    name: String,
    prefix: String,
    runtime: Handle,
    /// Dropped after an error, so that the next try has the keys of that time.
    open: Mutex<Option<AmazonS3>>,
}

impl fmt::Debug for Bucket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place("").fmt(formatter)
    }
}

impl Bucket {
    /// Where one of the operator's connections leads. Nothing is asked of it yet.
    pub fn new(
        directory: LiveDirectory,
        connection: String,
        name: String,
        prefix: &str,
    ) -> Result<Self, ConnectorError> {
        let prefix = Path::parse(prefix)?.to_string();
        let bucket =
            Self { directory, connection, name, prefix, runtime: Handle::try_current()?, open: Mutex::default() };
        bucket.connect().map(|_| bucket)
    }

    fn connect(&self) -> Result<AmazonS3, ConnectorError> {
        let (directory, endpoint) = (self.directory.get(), self.connection.clone());
        directory.declared(&endpoint)?;
        connect(&directory, &Login { endpoint, ..Login::default() }, &self.name)
    }

    fn call<T>(&self, key: &str, call: impl AsyncFnOnce(&AmazonS3, &Path) -> object_store::Result<T>) -> io::Result<T> {
        let known = self.open.lock().clone();
        let bucket = known.map_or_else(|| self.connect(), Ok).map_err(io::Error::other)?;
        let path = Path::parse(format!("{}/{key}", self.prefix)).map_err(io::Error::other)?;
        let result = self.runtime.block_on(call(&bucket, &path));
        *self.open.lock() = result.is_ok().then_some(bucket);
        Ok(result?)
    }
}

impl Objects for Bucket {
    fn place(&self, key: &str) -> PathBuf {
        PathBuf::from(format!("s3://{}", self.name)).join(&self.prefix).join(key)
    }

    fn put(&self, key: &str, bytes: Vec<u8>) -> io::Result<()> {
        self.call(key, async |bucket, path| bucket.put(path, bytes.into()).await.map(drop))
    }

    fn read_at(&self, key: &str, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        // An empty range cannot be asked for.
        if length == 0 {
            return Ok(Vec::new());
        }
        let range = offset..offset + length as u64;
        let bytes = self.call(key, async |bucket, path| {
            timeout(READ_PATIENCE, bucket.get_range(path, range)).await.ok().transpose()
        })?;
        let bytes = bytes.ok_or(io::ErrorKind::TimedOut)?;
        if bytes.len() == length { Ok(bytes.into()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    fn delete(&self, key: &str) -> io::Result<()> {
        self.call(key, async |bucket, path| match bucket.delete(path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            deleted => deleted,
        })
    }
}
