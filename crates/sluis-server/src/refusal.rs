//! The protocol's error for each way that a call can fail.

use axum::Json;
use axum::http::{Method, Uri};
use axum::response::{IntoResponse, Response};
use sluis_hub::{HubError, Kind};
use sluis_jobs::JobError;
use sluis_log::group::GroupError;
use sluis_protocol::{ApiError, ErrorCode};
use sluis_store::StoreError;

pub(crate) type Reply<T = ()> = Result<T, Refusal>;

pub(crate) struct Refusal(pub(crate) ApiError);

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
            HubError::Missing(Kind::Group, _) => ErrorCode::ConsumerGroupNotExist,
            HubError::Missing(Kind::Consumer, _) => ErrorCode::ConsumerNotExist,
            HubError::Missing(Kind::Index, _) => ErrorCode::IndexConfigNotExist,
            HubError::Missing(Kind::Job, _) => ErrorCode::JobNotExist,
            HubError::Missing(Kind::Processor, _) => ErrorCode::ProcessorNotExist,
            HubError::Taken(Kind::Group, _) => ErrorCode::ConsumerGroupAlreadyExist,
            HubError::Taken(Kind::Index, _) => ErrorCode::IndexAlreadyExist,
            HubError::Taken(Kind::Job, _) => ErrorCode::JobAlreadyExist,
            HubError::Invalid(Kind::Group, _) => ErrorCode::JsonInfoInvalid,
            HubError::Invalid(Kind::Index, _) => ErrorCode::IndexInfoInvalid,
            HubError::Invalid(Kind::Query, _) => ErrorCode::InvalidQueryString,
            HubError::Missing(..) | HubError::Taken(..) | HubError::Invalid(..) => ErrorCode::ParameterInvalid,
            HubError::NotHolder(..) => ErrorCode::ConsumerNotMatch,
            HubError::TooManyGroups(_) => ErrorCode::ConsumerGroupQuotaExceed,
            HubError::Unreadable(_) | HubError::Document { .. } | HubError::Store(StoreError::Damaged { .. }) => {
                ErrorCode::InternalServerError
            }
            // The one code for which every client keeps its logs and sends them again.
            HubError::Store(_) | HubError::Catalog(_) | HubError::Commit(_) => ErrorCode::ServerBusy,
        };
        if code.status().is_server_error() {
            tracing::warn!("a request failed: {error}");
        }
        Self(code.because(error.to_string()))
    }
}

impl From<JobError> for Refusal {
    fn from(error: JobError) -> Self {
        match error {
            JobError::Hub(error) => error.into(),
            other => Self(ErrorCode::InternalServerError.because(other.to_string())),
        }
    }
}

impl From<GroupError> for Refusal {
    fn from(error: GroupError) -> Self {
        let code = match error {
            GroupError::TooLarge { .. } | GroupError::TooManyFields(_) | GroupError::ValueSize { .. } => {
                ErrorCode::PostBodyTooLarge
            }
            GroupError::Decompress(_) => ErrorCode::PostBodyUncompressError,
            GroupError::Malformed(_) => ErrorCode::PostBodyInvalid,
            GroupError::KeySize { .. } => ErrorCode::InvalidKey,
            GroupError::NotText(_) => ErrorCode::InvalidEncoding,
            GroupError::Nanos(_) => ErrorCode::InvalidTimestamp,
        };
        Self(code.because(error.to_string()))
    }
}

/// Not 501, which clients would try again and again.
pub(crate) async fn unknown(method: Method, uri: Uri) -> Refusal {
    invalid(format_args!("Sluis does not serve {method} {}", uri.path()))
}

/// `ParameterInvalid`, for that cause.
pub(crate) fn invalid(cause: impl ToString) -> Refusal {
    Refusal(ErrorCode::ParameterInvalid.because(cause.to_string()))
}
