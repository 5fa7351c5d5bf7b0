use crate::function::{Function, row};
use crate::kernels::url::{self, Url};

#[rustfmt::skip]
pub(super) static FUNCTIONS: &[Function] = &[
    row("url_extract_protocol(url: varchar) -> varchar", "The scheme. Like each part, it is empty if absent, and null for a bad URL.",
        ("url_extract_protocol('https://a.example')", "https"), |call| Ok(Url::of(call)?.scheme.into())),
    row("url_extract_host(url: varchar) -> varchar", "The host, without user and port.",
        ("url_extract_host('http://me@a.example:81/')", "a.example"), |call| Ok(Url::of(call)?.host_and_port().0.into())),
    row("url_extract_port(url: varchar) -> bigint", "The port, if it is written.",
        ("url_extract_port('http://a.example:81/')", "81"), |call| Ok(Url::of(call)?.host_and_port().1.parse::<i64>().ok().into())),
    row("url_extract_path(url: varchar) -> varchar", "The path, decoded.",
        ("url_extract_path('/a%20b?c=1')", "/a b"), |call| url::percent_decoded(call, Url::of(call)?.path)),
    row("url_extract_query(url: varchar) -> varchar", "What follows the `?`.", ("url_extract_query('/a?b=1#c')", "b=1"), |call| Ok(Url::of(call)?.query.into())),
    row("url_extract_fragment(url: varchar) -> varchar", "What follows the `#`.",
        ("url_extract_fragment('/a?b=1#c')", "c"), |call| Ok(Url::of(call)?.fragment.into())),
    row("url_extract_parameter(url: varchar, name: varchar) -> varchar", "The first value of that name, decoded.",
        ("url_extract_parameter('/?q=a%26b', 'q')", "a&b"), url::parameter),
    row("url_encode(s: varchar) -> varchar", "As a form would send it.", ("url_encode('a b/c')", "a+b%2Fc"), url::form_encode),
    row("url_decode(s: varchar) -> varchar", "What a form sent.", ("url_decode('a+b%2Fc')", "a b/c"), url::form_decode),
];
