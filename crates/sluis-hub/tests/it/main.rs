//! The hub, on a real folder and a clock that the test moves.

mod access;
mod consumers;
mod fixture;
mod logstores;
mod search;
