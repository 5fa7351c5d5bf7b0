//! The job description and the runner.

mod sink;
mod source;

pub use sink::{Encoded, Encoder, Intent, Payload, Rejection, Sink, SinkContext, SinkWriter};
pub use source::{Mode, PIECE_BYTES, Piece, Position, Source, SourceReader};

/// Why a source or sink cannot go on for now. The runner shows it with its causes, and tries again.
pub type ConnectorError = Box<dyn std::error::Error + Send + Sync>;
