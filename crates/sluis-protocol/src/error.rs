//! The protocol's errors. Clients decide by status and code whether to retry a write or to drop it, so the two
//! are paired here and nowhere else.

use http::StatusCode;
use serde::Serialize;

/// A refusal, which serializes as the body of an error reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{code:?}: {message}")]
pub struct ApiError {
    /// What a program branches on.
    #[serde(rename = "errorCode")]
    pub code: ErrorCode,
    /// What a person reads.
    #[serde(rename = "errorMessage")]
    pub message: String,
}

/// An `errorCode`. Each variant's name is its spelling on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum ErrorCode {
    /// A bad parameter or JSON body, or a call that is not served.
    ParameterInvalid,
    /// The `Authorization` header names no key.
    MissAccessKeyId,
    /// A signed request has no date.
    MissingDate,
    /// The date cannot be read.
    InvalidDateFormat,
    /// The signature is of an unknown kind.
    InvalidSignatureMethod,
    /// The codec is unknown.
    InvalidCompressType,
    /// A compressed body does not state its raw size.
    MissingBodyRawSize,
    /// The raw size is not a number.
    InvalidBodyRawSize,
    /// The call needs a project, and the request names none.
    InvalidHost,
    /// The client's clock is too far from the server's.
    RequestTimeExpired,
    /// The secret is wrong, or the request was changed after it was signed.
    SignatureNotMatch,
    /// The key is unknown, or may not do this.
    Unauthorized,
    /// No project has this name.
    ProjectNotExist,
    /// The project has no logstore of this name.
    LogStoreNotExist,
    /// The project's name is taken.
    ProjectAlreadyExist,
    /// The logstore's name is taken.
    LogStoreAlreadyExist,
    /// A bad logstore name or property.
    LogStoreInfoInvalid,
    /// The logstore has no shard with this id.
    ShardNotExist,
    /// Not a cursor. Consumers answer this by skipping ahead, so it must never stand for another fault.
    InvalidCursor,
    /// The logstore has no consumer group of this name.
    ConsumerGroupNotExist,
    /// The group's name is taken.
    ConsumerGroupAlreadyExist,
    /// The logstore has as many groups as it may.
    ConsumerGroupQuotaExceed,
    /// A bad consumer group.
    JsonInfoInvalid,
    /// The group has not heard from this consumer lately.
    ConsumerNotExist,
    /// Another consumer holds the shard.
    ConsumerNotMatch,
    /// The checkpoint is not a cursor.
    InvalidShardCheckPoint,
    /// The logstore has no index.
    IndexConfigNotExist,
    /// It has one already.
    IndexAlreadyExist,
    /// Bad index settings.
    IndexInfoInvalid,
    /// A bad search, SPL or SQL.
    InvalidQueryString,
    /// `from` is not before `to`.
    InvalidTimeRange,
    /// `line` is out of range.
    InvalidLine,
    /// `offset` is out of range.
    InvalidOffset,
    /// The project has no job of this name.
    JobNotExist,
    /// The job's name is taken.
    JobAlreadyExist,
    /// The project has no processor of this name.
    ProcessorNotExist,
    /// The body is not a log group.
    PostBodyInvalid,
    /// The body does not decompress to its stated size.
    PostBodyUncompressError,
    /// The body is over a limit.
    PostBodyTooLarge,
    /// A field's name is not allowed.
    InvalidKey,
    /// Text that must be UTF-8 is not.
    InvalidEncoding,
    /// A log's time is out of range.
    InvalidTimestamp,
    /// A fault in the server that will not pass by itself.
    InternalServerError,
    /// A passing fault. Every client sends the request again.
    ServerBusy,
}

impl ErrorCode {
    /// An error with this code.
    pub fn because(self, message: impl Into<String>) -> ApiError {
        ApiError { code: self, message: message.into() }
    }

    /// The HTTP status that goes with this code.
    pub fn status(self) -> StatusCode {
        match self {
            Self::SignatureNotMatch | Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::ProjectNotExist
            | Self::LogStoreNotExist
            | Self::ConsumerGroupNotExist
            | Self::ConsumerNotExist
            | Self::JobNotExist
            | Self::ProcessorNotExist => StatusCode::NOT_FOUND,
            Self::InternalServerError => StatusCode::INTERNAL_SERVER_ERROR,
            Self::ServerBusy => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        }
    }
}
