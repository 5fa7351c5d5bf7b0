//! Where a group lies, and all that is known of it without reading it.

use std::net::{IpAddr, Ipv6Addr};
use std::path::Path;

use bytes::{Buf, BufMut, Bytes};
use jiff::Timestamp;

use super::record::Label;
use crate::{Cursor, Envelope, ReadLimits, StoreError};

/// The size of an entry in a segment's index.
pub(super) const ENTRY_BYTES: usize = 70;

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    /// In the journal file or the segment that holds the group.
    pub(super) offset: u64,
    /// In Unix microseconds.
    pub(super) arrived: i64,
    pub(super) logs_before: u64,
    pub(super) label: Label,
}

impl Entry {
    pub(super) fn encode(&self, index: &mut Vec<u8>) {
        let (start, label) = (index.len(), &self.label);
        index.put_u64_le(self.offset);
        index.put_i64_le(self.arrived);
        index.put_u64_le(self.logs_before);
        for number in [label.size, label.checksum, label.raw_size, label.logs, label.earliest, label.latest] {
            index.put_u32_le(number);
        }
        index.put_u8(label.codec);
        index.put_u8(label.client.is_some().into());
        index.put_u128(label.client.map_or(0, |client| match client {
            IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
            IpAddr::V6(address) => address.to_bits(),
        }));
        index.put_u32_le(crc32fast::hash(&index[start..]));
    }

    /// `None` if it is damaged.
    pub(super) fn decode(bytes: &[u8; ENTRY_BYTES]) -> Option<Self> {
        let (mut fields, mut checksum) = bytes.split_at(ENTRY_BYTES - 4);
        (crc32fast::hash(fields) == checksum.get_u32_le()).then(|| Self {
            offset: fields.get_u64_le(),
            arrived: fields.get_i64_le(),
            logs_before: fields.get_u64_le(),
            label: Label {
                size: fields.get_u32_le(),
                checksum: fields.get_u32_le(),
                raw_size: fields.get_u32_le(),
                logs: fields.get_u32_le(),
                earliest: fields.get_u32_le(),
                latest: fields.get_u32_le(),
                codec: fields.get_u8(),
                client: (fields.get_u8() != 0).then(|| Ipv6Addr::from_bits(fields.get_u128()).to_canonical()),
            },
        })
    }

    /// Checks the `bytes` that were read from `path`, and makes them the group at `cursor`.
    pub(super) fn envelope(&self, cursor: Cursor, bytes: Bytes, path: &Path) -> Result<Envelope, StoreError> {
        let damaged = || StoreError::damaged(path, self.offset, format!("log group {cursor} fails its checksum"));
        Ok(Envelope {
            cursor,
            arrived: Timestamp::from_microsecond(self.arrived).map_err(|_| damaged())?,
            client: self.label.client,
            logs_before: self.logs_before,
            group: self.label.attach(bytes).ok_or_else(damaged)?,
        })
    }
}

/// How many of these entries one read takes.
pub(super) fn count_within<'a>(entries: impl Iterator<Item = &'a Entry>, limits: ReadLimits) -> usize {
    let mut bytes = 0;
    let fitting = entries.take(limits.groups).enumerate().take_while(|(index, entry)| {
        bytes += entry.label.raw_size as usize;
        *index == 0 || bytes <= limits.bytes
    });
    fitting.count()
}
