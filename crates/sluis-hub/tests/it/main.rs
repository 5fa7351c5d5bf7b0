//! The hub's operations, on a local store with a clock that the tests move.

mod fixture;
mod logstores;
