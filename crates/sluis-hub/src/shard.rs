//! Shards, and the space of keys that they divide.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sluis_store::ShardId;

/// A point in the space that a logstore's shards divide: 32 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HashKey(u128);

/// Text that is not a [`HashKey`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a hash key, which has up to 32 hex digits")]
pub struct InvalidHashKey(String);

/// Fewer digits are the first of them.
impl FromStr for HashKey {
    type Err = InvalidHashKey;

    fn from_str(text: &str) -> Result<Self, InvalidHashKey> {
        let is_valid = (1..=32).contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        let number = u128::from_str_radix(text, 16).ok().filter(|_| is_valid);
        number.map(|number| Self(number << (4 * (32 - text.len())))).ok_or_else(|| InvalidHashKey(text.into()))
    }
}

impl HashKey {
    /// The keys that cut the range up to `end` into `count` equal parts.
    pub(crate) fn steps_to(self, end: Self, count: u32) -> Vec<Self> {
        (1..count)
            .map(|index| {
                Self(self.0 + (end.0 - self.0).div_ceil(count.into()).saturating_mul(index.into()).min(end.0 - self.0))
            })
            .collect()
    }
}

impl TryFrom<String> for HashKey {
    type Error = InvalidHashKey;

    fn try_from(text: String) -> Result<Self, InvalidHashKey> {
        text.parse()
    }
}

impl fmt::Display for HashKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

impl From<HashKey> for String {
    fn from(key: HashKey) -> Self {
        key.to_string()
    }
}

/// A part of a logstore, which keeps its groups in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Never used again within the logstore.
    pub id: ShardId,
    /// The first of its keys.
    pub begin: HashKey,
    /// The key after its last. The last shard also has this one.
    pub end: HashKey,
    /// It has been neither split nor merged.
    pub is_writable: bool,
    /// When it was made.
    #[serde(with = "jiff::fmt::serde::timestamp::second::required")]
    pub created: Timestamp,
    /// The shards that were split or merged to make it.
    pub parents: Vec<ShardId>,
}

impl Shard {
    /// The shards of a new logstore.
    pub(crate) fn evenly(count: u32, created: Timestamp) -> Vec<Self> {
        let width = (u128::MAX / u128::from(count)).saturating_add(count.is_power_of_two().into());
        let bound = |index: u32| HashKey(if index == count { u128::MAX } else { width * u128::from(index) });
        (0..count)
            .map(|id| Self {
                id: ShardId(id),
                begin: bound(id),
                end: bound(id + 1),
                is_writable: true,
                created,
                parents: Vec::new(),
            })
            .collect()
    }

    pub(crate) fn holds(&self, key: HashKey) -> bool {
        self.begin <= key && (key < self.end || self.end.0 == u128::MAX)
    }
}
