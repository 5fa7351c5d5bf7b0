//! The protocol's error for each way that a call can fail.

use axum::Json;
use axum::response::{IntoResponse, Response};
use sluis_hub::HubError;
use sluis_log::group::GroupError;
use sluis_protocol::{ApiError, ErrorCode};
use sluis_store::StoreError;

pub(crate) type Reply<T = ()> = Result<T, Refusal>;

pub(crate) struct Refusal(ApiError);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0.code.status(), Json(self.0)).into_response()
    }
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl From<HubError> for Refusal {
    fn from(error: HubError) -> Self {
        let code = match &error {
            HubError::Denied { .. } => ErrorCode::Unauthorized,
            HubError::NoProject(_) => ErrorCode::ProjectNotExist,
            HubError::NoLogstore(_) => ErrorCode::LogStoreNotExist,
            HubError::NoShard(..) => ErrorCode::ShardNotExist,
            HubError::NoCursor(_) => ErrorCode::InvalidCursor,
            HubError::ProjectExists(_) => ErrorCode::ProjectAlreadyExist,
            HubError::LogstoreExists(_) => ErrorCode::LogStoreAlreadyExist,
            HubError::Setting(_) => ErrorCode::LogStoreInfoInvalid,
            HubError::Document { .. } | HubError::Store(StoreError::Damaged { .. }) => ErrorCode::InternalServerError,
            // The one code for which every client keeps its logs and sends them again.
            HubError::Store(_) | HubError::Catalog(_) | HubError::Commit(_) => ErrorCode::ServerBusy,
        };
        if code.status().is_server_error() {
            tracing::warn!("a request failed: {error}");
        }
        Self(code.because(error.to_string()))
    }
}

impl From<GroupError> for Refusal {
    fn from(error: GroupError) -> Self {
        let code = match error {
            GroupError::TooLarge { .. } | GroupError::ValueSize { .. } => ErrorCode::PostBodyTooLarge,
            GroupError::Decompress(_) => ErrorCode::PostBodyUncompressError,
            GroupError::Malformed(_) => ErrorCode::PostBodyInvalid,
            GroupError::KeySize { .. } => ErrorCode::InvalidKey,
            GroupError::NotText(_) => ErrorCode::InvalidEncoding,
            GroupError::Nanos(_) => ErrorCode::InvalidTimestamp,
        };
        Self(code.because(error.to_string()))
    }
}

/// `ParameterInvalid`, for that cause.
pub(crate) fn invalid(cause: impl ToString) -> Refusal {
    Refusal(ErrorCode::ParameterInvalid.because(cause.to_string()))
}
