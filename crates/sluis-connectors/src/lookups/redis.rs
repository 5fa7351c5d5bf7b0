//! Strings in Redis, asked for a batch at a time.

use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo, RedisResult};
use sluis_jobs::{ConnectorError, KeyedLookup};
use sluis_rules::request::Redis;

const KEYS_AT_ONCE: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct RedisKeys {
    request: Redis,
    connection: Mutex<Option<MultiplexedConnection>>,
}

impl RedisKeys {
    pub(super) fn new(request: Redis) -> Self {
        Self { request, connection: Mutex::default() }
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let Redis { host, port, database, username, password, .. } = &self.request;
        let login = RedisConnectionInfo::default().set_db(*database);
        let login = username.iter().fold(login, RedisConnectionInfo::set_username);
        let login = password.iter().fold(login, RedisConnectionInfo::set_password);
        let client =
            Client::open(ConnectionAddr::Tcp(host.clone(), *port).into_connection_info()?.set_redis_settings(login))?;
        let config =
            AsyncConnectionConfig::new().set_connection_timeout(Some(PATIENCE)).set_response_timeout(Some(PATIENCE));
        client.get_multiplexed_async_connection_with_config(&config).await
    }

    async fn get(&self, keys: &[String]) -> RedisResult<Vec<Option<Vec<u8>>>> {
        let kept = self.connection.lock().clone();
        let mut connection = if let Some(kept) = kept { kept } else { self.connect().await? };
        let values = redis::cmd("MGET").arg(keys).query_async(&mut connection).await;
        *self.connection.lock() = values.is_ok().then_some(connection);
        values
    }
}

#[async_trait]
impl KeyedLookup for RedisKeys {
    async fn find(&self, keys: &[String]) -> Result<Vec<Option<Vec<u8>>>, ConnectorError> {
        let (mut values, mut retries) = (Vec::new(), self.request.retries);
        for some in keys.chunks(KEYS_AT_ONCE) {
            values.extend(loop {
                match self.get(some).await {
                    Ok(found) => break found,
                    Err(_) if retries > 0 => retries -= 1,
                    Err(cause) => {
                        return Err(format!(
                            "cannot ask Redis at {}:{}: {cause}",
                            self.request.host, self.request.port
                        )
                        .into());
                    }
                }
            });
        }
        Ok(values)
    }
}
