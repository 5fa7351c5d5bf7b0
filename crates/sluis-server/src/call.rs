//! A request whose signature has been checked, with its body.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;

use axum::body::{Bytes, HttpBody};
use axum::extract::{ConnectInfo, FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use sluis_hub::{Hub, Principal, ProjectName, QualifiedName};
use sluis_protocol::signature::{BodyHash, Claim, RequestHead};
use sluis_protocol::{ApiError, ErrorCode, Query, message, project_named_by};

use crate::refusal::{Refusal, Reply, invalid};

pub(crate) struct Call {
    pub(crate) hub: Arc<Hub>,
    pub(crate) who: Principal,
    pub(crate) query: Query,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    pub(crate) client: Option<IpAddr>,
    path: RawPathParams,
}

impl FromRequest<Arc<Hub>> for Call {
    type Rejection = Refusal;

    async fn from_request(request: Request, hub: &Arc<Hub>) -> Reply<Self> {
        let (mut head, body) = request.into_parts();
        let query = Query::decode(head.uri.query().unwrap_or_default());
        // What does not compress grows a little.
        let limit = hub.limits().max_group_bytes + hub.limits().max_group_bytes / 64;
        let signed = authenticate(hub, &head, &query);
        let too_large = || ErrorCode::PostBodyTooLarge.because(format!("the body is larger than {limit} bytes"));
        let signed = signed
            .and_then(|signed| if body.size_hint().lower() > limit as u64 { Err(too_large()) } else { Ok(signed) });
        let (who, hash) = match signed {
            Ok(signed) => signed,
            Err(refusal) => {
                // A client that is still sending would see a broken connection, not the refusal, and try again.
                let mut unwanted = Limited::new(body, 4 * limit);
                tokio::spawn(async move { while let Some(Ok(_)) = unwanted.frame().await {} });
                return Err(refusal.into());
            }
        };
        let body = Limited::new(body, limit).collect().await.map_err(|cause| match cause.is::<LengthLimitError>() {
            true => too_large(),
            false => ErrorCode::PostBodyInvalid.because(format!("the body did not arrive: {cause}")),
        });
        let body = body?.to_bytes();
        hash.check(&body)?;
        let path = RawPathParams::from_request_parts(&mut head, hub).await.map_err(invalid)?;
        let client = head.extensions.get().map(|ConnectInfo::<SocketAddr>(peer)| peer.ip().to_canonical());
        Ok(Self { hub: hub.clone(), who, query, headers: head.headers, body, client, path })
    }
}

fn authenticate(hub: &Hub, head: &Parts, query: &Query) -> Result<(Principal, BodyHash), ApiError> {
    let head = RequestHead { method: &head.method, path: head.uri.path(), query, headers: &head.headers };
    let claim = Claim::of(head)?.ok_or_else(|| ErrorCode::Unauthorized.because("the request is not signed"))?;
    let unknown = || ErrorCode::Unauthorized.because(format!("there is no access key {:?}", claim.key_id()));
    let (who, secret) = hub.key_holder(claim.key_id()).ok_or_else(unknown)?;
    Ok((who, claim.verify(&secret, hub.clock().now())?))
}

impl Call {
    pub(crate) fn json<T: DeserializeOwned>(&self) -> Reply<T> {
        Ok(message::from_json(&self.body)?)
    }

    /// A part of the path. One that does not parse names nothing, so it gets the code for what is `missing`.
    pub(crate) fn part<T: FromStr<Err: ToString>>(&self, name: &str, missing: ErrorCode) -> Reply<T> {
        let text = self.path.iter().find(|part| part.0 == name).map_or("", |part| part.1);
        Ok(text
            .parse()
            .map_err(|cause: T::Err| missing.because(format!("there is no {name} {text:?}: {}", cause.to_string())))?)
    }

    pub(crate) fn project(&self) -> Reply<ProjectName> {
        let unnamed = || ErrorCode::InvalidHost.because("name the project in the host, or in the header x-log-project");
        let name = project_named_by(&self.headers).ok_or_else(unnamed)?;
        Ok(name.parse::<ProjectName>().map_err(|cause| ErrorCode::ProjectNotExist.because(cause.to_string()))?)
    }

    pub(crate) fn logstore(&self) -> Reply<QualifiedName> {
        Ok(QualifiedName { project: self.project()?, logstore: self.part("logstore", ErrorCode::LogStoreNotExist)? })
    }

    /// The items that `offset` and `size` ask for, and how many there are in all.
    pub(crate) fn page<T>(&self, items: impl Iterator<Item = T>) -> Reply<(Vec<T>, usize)> {
        let (offset, size) = (self.query.whole_number("offset")?, self.query.whole_number("size")?);
        let items: Vec<_> = items.collect();
        let total = items.len();
        Ok((
            items.into_iter().skip(offset.unwrap_or(0)).take(size.filter(|&size| size > 0).unwrap_or(500)).collect(),
            total,
        ))
    }
}
