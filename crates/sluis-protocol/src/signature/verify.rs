//! The server's side: nothing that a request claims is believed until it has been worked out again.
//!
//! No error repeats the `Authorization` header, where a confused client may have put its secret.

use http::header::AUTHORIZATION;
use jiff::{SignedDuration, Timestamp};
use sluis_io::Secret;
use subtle::ConstantTimeEq;

use super::scheme::{V1_LABEL, V1_SHA1, V1_SHA256, V4_LABEL};
use super::{RequestHead, Scheme};
use crate::{ApiError, ErrorCode, header};

const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(15);

/// Who a request says that it is from.
#[derive(Debug)]
pub struct Claim<'a> {
    head: RequestHead<'a>,
    scheme: Scheme,
    key_id: String,
    signature: String,
}

impl<'a> Claim<'a> {
    /// Reads the `Authorization` header. `None` if the request is unsigned.
    pub fn of(head: RequestHead<'a>) -> Result<Option<Self>, ApiError> {
        let Some(authorization) = header::text(head.headers, AUTHORIZATION) else {
            return Ok(None);
        };
        let parts = match authorization.split_once(' ') {
            Some((V1_LABEL, credential)) => {
                let scheme = v1_scheme(&head)?;
                credential.rsplit_once(':').map(|(key_id, signature)| (scheme, key_id, signature))
            }
            Some((V4_LABEL, credential)) => split_v4(credential),
            _ => None,
        };
        let (scheme, key_id, signature) = parts.ok_or_else(|| {
            ErrorCode::MissAccessKeyId.because(format!(
                "the Authorization header must be `{V1_LABEL} KEY_ID:SIGNATURE` or \
                 `{V4_LABEL} Credential=KEY_ID/SCOPE,Signature=SIGNATURE`"
            ))
        })?;
        Ok(Some(Self { head, scheme, key_id: key_id.into(), signature: signature.into() }))
    }

    /// The key whose secret is needed to verify the claim.
    pub fn key_id(&self) -> &str {
        &self.key_id
    }

    /// Checks the date and the signature of the head. The body is unchecked until the result has seen it.
    pub fn verify(self, secret: &Secret, now: Timestamp) -> Result<BodyHash, ApiError> {
        let time = self.time()?;
        if now.duration_since(time).abs() > MAX_CLOCK_SKEW {
            return Err(ErrorCode::RequestTimeExpired.because(format!(
                "the request is dated {time}, more than {MAX_CLOCK_SKEW:#} from the server's time \
                 {now:.0}; set the client's clock"
            )));
        }
        let expected = self.scheme.signature(&self.head, time, secret);
        if !bool::from(expected.as_bytes().ct_eq(self.signature.as_bytes())) {
            return Err(ErrorCode::SignatureNotMatch
                .because("the signature does not match the request; check the key's secret"));
        }
        let signed = header::text(self.head.headers, self.scheme.body_hash_header());
        Ok(BodyHash { signed: signed.map(String::from), scheme: self.scheme })
    }

    fn time(&self) -> Result<Timestamp, ApiError> {
        let date = self
            .head
            .date()
            .ok_or_else(|| ErrorCode::MissingDate.because("a signed request needs an x-log-date or Date header"))?;
        self.scheme.parse_date(&date).map_err(|_| {
            let example = self.scheme.format_date(Timestamp::UNIX_EPOCH);
            ErrorCode::InvalidDateFormat.because(format!("the date {date:?} is not written like {example:?}"))
        })
    }
}

fn v1_scheme(head: &RequestHead) -> Result<Scheme, ApiError> {
    match header::text(head.headers, header::SIGNATURE_METHOD).as_deref() {
        Some(V1_SHA1) => Ok(Scheme::V1Sha1),
        Some(V1_SHA256) => Ok(Scheme::V1Sha256),
        _ => Err(ErrorCode::InvalidSignatureMethod
            .because(format!("{} must be {V1_SHA1} or {V1_SHA256}", header::SIGNATURE_METHOD))),
    }
}

/// Of the scope only the region is taken. The rest follows from the date, and is worked out again.
fn split_v4(credential: &str) -> Option<(Scheme, &str, &str)> {
    let (credential, signature) = credential.strip_prefix("Credential=")?.rsplit_once(',')?;
    let signature = signature.trim_start().strip_prefix("Signature=")?;
    let mut backwards = credential.rsplitn(5, '/');
    let region = backwards.nth(2)?.to_owned();
    Some((Scheme::V4 { region }, backwards.nth(1)?, signature))
}

/// What a verified head says of its body.
#[derive(Debug)]
#[must_use = "the signature says nothing of the body until `check` has passed"]
pub struct BodyHash {
    scheme: Scheme,
    signed: Option<String>,
}

impl BodyHash {
    /// Checks that `body`, as it was sent, is the one that was signed.
    pub fn check(&self, body: &[u8]) -> Result<(), ApiError> {
        let fault = match &self.signed {
            Some(signed) if signed.eq_ignore_ascii_case(&self.scheme.hash_body(body)) => {
                return Ok(());
            }
            None if body.is_empty() => return Ok(()),
            Some(_) => "does not match its",
            None => "has no",
        };
        let name = self.scheme.body_hash_header();
        Err(ErrorCode::SignatureNotMatch.because(format!("the body {fault} {name} header")))
    }
}
