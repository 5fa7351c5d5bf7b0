//! An object in S3-compatible storage. It is fetched again only if it has changed.

use async_trait::async_trait;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, RetryConfig};
use sluis_io::Secret;
use sluis_jobs::{ConnectorError, Loader};
use sluis_rules::Supply;
use sluis_rules::request::{Login, Object, Schedule};

use super::{Connection, LiveDirectory, SecretSource};

const MAX_BYTES: u64 = 1 << 30;

pub(super) struct StoredObject {
    request: Object,
    directory: LiveDirectory,
    /// Dropped after an error, so that the next try has the keys of that time.
    bucket: Option<AmazonS3>,
    version: Option<String>,
}

impl StoredObject {
    pub(super) fn new(request: Object, directory: LiveDirectory) -> Self {
        Self { request, directory, bucket: None, version: None }
    }

    fn connect(&self) -> Result<AmazonS3, ConnectorError> {
        let (directory, Object { login: Login { endpoint, key_id, key_secret }, bucket, .. }) =
            (self.directory.get(), &self.request);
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
        let builder = AmazonS3Builder::new()
            .with_endpoint(if is_in_host {
                format!("{scheme}://{bucket}.{host}")
            } else {
                format!("{scheme}://{host}")
            })
            .with_virtual_hosted_style_request(is_in_host)
            .with_allow_http(scheme == "http")
            .with_region(region.unwrap_or("us-east-1"))
            .with_bucket_name(bucket)
            // Keys are set even if they are empty, or the library would ask the cloud's metadata service for some.
            .with_access_key_id(key_id)
            .with_secret_access_key(secret.as_ref().map_or(key_secret.as_str(), Secret::expose))
            .with_skip_signature(key_id.is_empty())
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() });
        Ok(builder.build()?)
    }
}

#[async_trait]
impl Loader for StoredObject {
    async fn load(&mut self) -> Result<Option<Supply>, ConnectorError> {
        let bucket = self.bucket.take().map_or_else(|| self.connect(), Ok)?;
        let options = GetOptions { if_none_match: self.version.clone(), ..GetOptions::default() };
        let supply = match bucket.get_opts(&Path::parse(&self.request.key)?, options).await {
            Err(object_store::Error::NotModified { .. }) => None,
            Ok(object) if object.meta.size > MAX_BYTES => {
                return Err(format!("it is larger than {MAX_BYTES} bytes").into());
            }
            object => {
                let object = object?;
                let (version, bytes) = (object.meta.e_tag.clone(), object.bytes().await?);
                self.version = version;
                Some(Supply::Bytes((*bytes).into()))
            }
        };
        self.bucket = Some(bucket);
        Ok(supply)
    }

    fn schedule(&self) -> Schedule {
        self.request.schedule
    }
}
