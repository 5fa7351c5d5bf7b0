//! Which project a request is for. It is never in the path.

use std::net::Ipv4Addr;

use http::HeaderMap;

use crate::header;

/// The project in `x-log-project`, or else the first label of `Host`. An IP address names none, and nor does a
/// host of one label, such as `localhost`, or one of the hub's own `domains`.
pub fn project_named_by(headers: &HeaderMap, domains: &[String]) -> Option<String> {
    if let Some(project) = header::text(headers, header::PROJECT) {
        return Some(project.into_owned());
    }
    // Not a URL parser's job: those refuse `demo.127.0.0.1`, which is what the SDKs send.
    let authority = header::text(headers, http::header::HOST)?;
    let host = authority.split(':').next()?;
    if host.parse::<Ipv4Addr>().is_ok() || domains.iter().any(|domain| domain.eq_ignore_ascii_case(host)) {
        return None;
    }
    host.split_once('.').map(|(project, _)| project.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_project_is_the_first_label_of_a_name() {
        let domains = ["sls.invalid".to_owned()];
        for (host, project) in [
            ("demo.sls.invalid", Some("demo")),
            ("Demo.localhost:7570", Some("demo")),
            ("123.127.0.0.1:7570", Some("123")),
            ("127.0.0.1:7570", None),
            ("[::1]:7570", None),
            ("[::ffff:127.0.0.1]", None),
            ("localhost", None),
            ("SLS.invalid:80", None),
            ("", None),
        ] {
            let mut headers = HeaderMap::from_iter([(http::header::HOST, host.parse().unwrap())]);
            assert_eq!(project_named_by(&headers, &domains).as_deref(), project, "{host}");
            headers.insert(header::PROJECT, "other".parse().unwrap());
            assert_eq!(project_named_by(&headers, &domains).as_deref(), Some("other"), "{host}");
        }
    }
}
