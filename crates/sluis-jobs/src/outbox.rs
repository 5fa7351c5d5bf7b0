//! What a step holds for logstores.
//!
//! A rule that fans out makes a log or two for each target from one piece of input. Stored so, every log would pay for
//! a group of its own. Small groups therefore wait uncompressed, and those of one shard are joined.

use std::collections::BTreeMap;

use sluis_log::group::{Draft, GroupLimits, PackedGroup};
use sluis_store::{Append, ShardAddress};

/// A larger group is compressed at once, by the thread that made it.
const SMALL_BYTES: usize = 32 << 10;
/// About how much smaller a draft will be.
const COMPRESSION: usize = 4;

/// A group on its way.
pub(crate) enum Bundle {
    Packed(PackedGroup),
    Loose(Draft),
}

impl Bundle {
    pub(crate) fn of(draft: Draft) -> Self {
        if draft.size() < SMALL_BYTES { Self::Loose(draft) } else { Self::Packed(draft.pack()) }
    }

    pub(crate) fn pack(self) -> PackedGroup {
        match self {
            Self::Packed(group) => group,
            Self::Loose(draft) => draft.pack(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Outbox {
    shards: BTreeMap<ShardAddress, Vec<Bundle>>,
    /// About what it will add to the commit.
    pub(crate) bytes: usize,
}

impl Outbox {
    pub(crate) fn add(&mut self, shard: ShardAddress, bundles: Vec<Bundle>, limits: &GroupLimits) {
        let waiting = self.shards.entry(shard).or_default();
        for bundle in bundles {
            self.bytes += match &bundle {
                Bundle::Packed(group) => group.bytes.len(),
                Bundle::Loose(draft) => draft.size() / COMPRESSION,
            };
            if let (Some(Bundle::Loose(last)), Bundle::Loose(next)) = (waiting.last_mut(), &bundle)
                && last.absorb(next, limits)
            {
                continue;
            }
            self.bytes += size_of::<Append>();
            waiting.push(bundle);
        }
    }

    /// It blocks while it compresses.
    pub(crate) fn into_appends(self) -> Vec<Append> {
        let of_shard = |(shard, bundles): (_, Vec<Bundle>)| {
            bundles.into_iter().map(move |bundle| Append { shard, group: bundle.pack(), client: None })
        };
        self.shards.into_iter().flat_map(of_shard).collect()
    }
}
