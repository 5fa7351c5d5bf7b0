use serde_json::json;

use crate::folder::Folder;

const RULE: &str = ".let big = * | where cast(n as int) > 1 | extend m = lpad(n, cast(n as int), '0'); $big";

#[test]
fn a_sample_is_an_object_a_list_or_lines() {
    for sample in
        ["{\"n\": 2}", "{\n  \"n\": \"2\",\n}", "[{\"n\": 1}, {\"n\": 2}]", "\u{feff}{\"n\": 1}\r\n{\"n\": 2}"]
    {
        let shown = Folder::new().json(&["preview", "--rule", RULE], sample);
        assert_eq!(shown["logs"], json!([{"target": "big", "log": {"n": "2", "m": "02"}}]), "{sample}");
    }
    assert_eq!(
        Folder::new().json(&["preview", "--rule", "*"], "some text")["logs"][0]["log"],
        json!({"content": "some text"})
    );
}

#[test]
fn each_log_is_counted_and_shown_before_and_after() {
    let (folder, sample) = (Folder::new(), r#"[{"n": 1}, {"n": 2}, {"n": 99999999}]"#);
    let shown = folder.json(&["preview", "--rule", RULE], sample);
    assert_eq!(
        (&shown["summary"], &shown["errors"][0]["index"]),
        (&json!({"total": 3, "dropped": 1, "dispatched": 1, "failed": 1}), &json!(2))
    );
    let text = folder.run(&["preview", "--rule", RULE], sample, 0).out;
    assert!(
        text.starts_with("Log 1\n    n: 1\nis dropped\n\nLog 2\n    n: 2\ngoes to big as\n    n: 2\n  + m: 02\n"),
        "{text}"
    );
}

#[test]
fn a_mapping_shows_its_rows() {
    let folder = Folder::new();
    let columns = json!([{"field": "n", "name": "amount", "type": "decimal(3,1)"}, {"field": "__time__", "name": "at", "type": "timestamp"}]);
    let partitions = json!([{"field": "__partition_time__", "name": "pt", "type": "string"}]);
    folder.write(
        "map.json",
        json!({"columns": columns, "partitions": partitions, "time_format": "%H_%M", "time_zone": "+0800"}).to_string(),
    );
    let shown = folder.json(
        &["preview", "--mapping", "map.json", "--sink", "iceberg"],
        r#"[{"n": 1, "__time__": 3599}, {"n": 100, "__time__": 0}]"#,
    );
    assert_eq!(shown["rows"], json!([{"amount": "1.0", "at": "1970-01-01T00:59:59.000000000Z", "pt": "08_30"}]));
    assert_eq!(
        shown["errors"],
        json!([{"index": 1, "message": "\"100\" has too many digits for the decimal(3,1) column `amount`"}])
    );
}
