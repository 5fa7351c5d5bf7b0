//! The store through its public traits.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod catalog;
mod crashes;
mod damage;
mod fixture;
mod shards;
mod tiers;
mod writers;
