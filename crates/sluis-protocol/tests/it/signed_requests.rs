//! Every request in `cases/signed-requests.jsonl` verifies, and none does once it has been changed.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Request};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use sluis_io::Secret;
use sluis_log::Codec;
use sluis_log::group::{GroupLimits, PackedGroup};
use sluis_protocol::compression::Compression;
use sluis_protocol::signature::{Claim, RequestHead, Scheme, sign};
use sluis_protocol::{ErrorCode, Query, project_named_by};

/// When the cases were recorded.
const RECORDED: Timestamp = Timestamp::constant(1_798_219_632, 0);

#[derive(Deserialize)]
struct Case {
    id: String,
    method: String,
    path: String,
    headers: BTreeMap<String, String>,
    body_base64: String,
    key_id: String,
    key_secret: String,
    project: Option<String>,
    query: BTreeMap<String, String>,
    canonical: String,
    log_group: Option<LogGroup>,
}

#[derive(Deserialize)]
struct LogGroup {
    logs: Vec<serde_json::Value>,
}

impl Case {
    fn all() -> Vec<Self> {
        let lines = include_str!("../../../../cases/signed-requests.jsonl").lines();
        let cases: Vec<Self> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
        assert_eq!(cases.len(), 14);
        cases
    }

    fn request(&self) -> Request<Vec<u8>> {
        let mut request = Request::builder().method(self.method.as_str()).uri(&self.path);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        request.body(BASE64_STANDARD.decode(&self.body_base64).unwrap()).unwrap()
    }
}

fn with_head<T>(request: &Request<Vec<u8>>, read: impl FnOnce(RequestHead) -> T) -> T {
    read(RequestHead {
        method: request.method(),
        path: request.uri().path(),
        query: &Query::decode(request.uri().query().unwrap_or_default()),
        headers: request.headers(),
    })
}

/// The id of the key that signed.
fn verify(request: &Request<Vec<u8>>, secret: &str, now: Timestamp) -> Result<String, ErrorCode> {
    let verified = with_head(request, |head| {
        let claim = Claim::of(head)?.unwrap();
        let key_id = claim.key_id().to_owned();
        claim.verify(&Secret::new(secret), now)?.check(request.body()).map(|()| key_id)
    });
    verified.map_err(|error| error.code)
}

#[test]
fn each_verifies_and_is_read_as_it_was_meant() {
    for case in Case::all() {
        let (request, id) = (case.request(), &case.id);
        assert_eq!(verify(&request, &case.key_secret, RECORDED), Ok(case.key_id), "{id}");
        assert_eq!(project_named_by(request.headers(), &[]), case.project, "{id}");
        with_head(&request, |head| {
            let query = case.query.iter().map(|(name, value)| (name.as_str(), value.as_str()));
            assert!(head.query.pairs().eq(query), "{id}");
            let canonical = if id.starts_with("v4") { head.canonical_v4() } else { head.canonical_v1() };
            assert_eq!(String::from_utf8(canonical).unwrap(), case.canonical, "{id}");
        });
        if let Some(expected) = case.log_group {
            let (codec, raw_size) = match Compression::claimed_by(request.headers()).unwrap() {
                Some(Compression { codec, raw_size }) => (codec, raw_size),
                None => (Codec::None, request.body().len()),
            };
            let group = PackedGroup::check(codec, raw_size, request.into_body().into(), &GroupLimits::default());
            assert_eq!(group.unwrap().logs as usize, expected.logs.len(), "{id}");
        }
    }
}

#[test]
fn none_verifies_once_it_is_changed() {
    let changes: [fn(&mut Request<Vec<u8>>); 5] = [
        |request| request.body_mut().push(0),
        |request| *request.method_mut() = http::Method::DELETE,
        |request| *request.uri_mut() = "/logstores/other".parse().unwrap(),
        |request| {
            let separator = if request.uri().query().is_some() { '&' } else { '?' };
            *request.uri_mut() = format!("{}{separator}count=1", request.uri()).parse().unwrap();
        },
        |request| drop(request.headers_mut().insert("x-log-project", HeaderValue::from_static("other"))),
    ];
    for case in Case::all() {
        let refused = Err(ErrorCode::SignatureNotMatch);
        assert_eq!(verify(&case.request(), "another secret", RECORDED), refused, "{}", case.id);
        for (index, change) in changes.iter().enumerate() {
            let mut request = case.request();
            change(&mut request);
            assert_eq!(verify(&request, &case.key_secret, RECORDED), refused, "{}, change {index}", case.id);
        }
    }
}

#[test]
fn what_is_signed_here_verifies_for_fifteen_minutes_either_way() {
    for scheme in [Scheme::V1Sha1, Scheme::V1Sha256, Scheme::V4 { region: String::new() }] {
        let request = Request::post("/logstores?b=%E4%B8%96+x&a=").header("host", "demo.sls.invalid");
        let mut request = request.body(b"{}".to_vec()).unwrap();
        sign(&mut request, &scheme, "key:with/marks", &Secret::new("secret"), RECORDED).unwrap();
        for direction in [-1, 1] {
            let after = |seconds: i64| RECORDED + SignedDuration::from_secs(direction * seconds);
            assert_eq!(verify(&request, "secret", after(900)).as_deref(), Ok("key:with/marks"));
            assert_eq!(verify(&request, "secret", after(901)), Err(ErrorCode::RequestTimeExpired));
        }
    }
}

#[test]
fn a_malformed_header_has_its_own_code() {
    for (names, value, code) in [
        (&["authorization"][..], "Basic c2VjcmV0", ErrorCode::MissAccessKeyId),
        (&["authorization"], "SLS4-HMAC-SHA256 Credential=key,Signature=00", ErrorCode::MissAccessKeyId),
        (&["x-log-signaturemethod"], "hmac-md5", ErrorCode::InvalidSignatureMethod),
        (&["x-log-date"], "yesterday", ErrorCode::InvalidDateFormat),
        (&["x-log-date", "date"], "", ErrorCode::MissingDate),
    ] {
        let case = Case::all().remove(0);
        let mut request = case.request();
        for &name in names {
            request.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        assert_eq!(verify(&request, &case.key_secret, RECORDED), Err(code), "{value}");
    }
}
