//! What a refused rule is told.

use sluis_rules::Dialect;

#[test]
fn an_error_shows_the_line_a_caret_and_a_mend() {
    let error =
        Dialect::Spl.compile("*\r\n| extend 名 = lowr(b)\r\n| project a").expect_err("there is no such function");
    let shown = "line 2, column 14: unknown function `lowr`\n 2 | | extend 名 = lowr(b)\n   |               ^^^^\n   = did you mean `lower`?";
    assert_eq!(error.to_string(), shown);
}

#[test]
fn each_kind_of_slip_has_its_mend() {
    for (rule, column, mend) in [
        ("* | where status > 500", 11, "cast(field as bigint)"),
        ("* | where status", 11, "compare it"),
        ("* | wher a = 'b'", 5, "did you mean `where`?"),
        ("* | where a = 'b", 15, "close it"),
        ("* | where a = ‘b’", 15, "straight quotes"),
        ("* | where a = 'b' /* why", 19, "*/"),
        ("* | project __tag__:a", 20, "double quotes"),
        ("* | parse-json -prefx='a' b", 17, "did you mean `prefix`?"),
        ("* | parse-json -mode='keep' b", 22, "overwrite, preserve"),
        ("* | parse-regexp a, '(?=b)' as c", 21, "look-around"),
        ("* | extend a = cast(b as bigin)", 26, "did you mean `bigint`?"),
        ("* | extend a = substr(b)", 16, "start: bigint"),
        ("* | extend __time__ = a", 23, "as bigint"),
        ("* | extend a = 1, a = 2", 19, "stage of its own"),
        (".let good = *; $god", 17, "did you mean `good`?"),
    ] {
        let error = Dialect::Spl.compile(rule).expect_err(rule);
        assert_eq!(error.column, column, "{error}");
        assert!(error.mend.as_ref().is_some_and(|given| given.contains(mend)), "{error}");
    }
}
