//! The protocol against requests that the vendor's SDKs made.

#![allow(clippy::unwrap_used, reason = "a test may panic")]

mod signed_requests;
