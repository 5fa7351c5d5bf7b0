//! Rules, from their text to the logs that come out.

mod cases;
mod errors;
mod examples;
mod fixture;
mod limits;
