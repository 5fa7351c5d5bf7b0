use crate::folder::Folder;

const GOOD: &str = r#"[[logstore]]
name = "shop/raw"

[[job]]
name = "collect"
source = { files = ["*.log"] }
rule = { dialect = "spl", text = "* | extend said = '${GREETING} $${0}'" }

[job.sink.iceberg]
table = "shop.said"
columns = [{ field = "said", name = "said", type = "string" }]
"#;

#[test]
fn a_variable_is_only_ever_text() {
    let folder = Folder::new();
    folder.write("sluis.toml", format!("\u{feff}{}", GOOD.replace('\n', "\r\n")));
    folder.write("a.log", "one");
    folder.run(&["run", "sluis.toml"], "", 0);
    assert_eq!(folder.json(&["table", "show", "shop.said"], "")["rows"][0]["said"], "a \"quoted\" word ${0}");
}

#[test]
fn a_mistake_is_refused_with_its_line_and_nothing_changes() {
    for (good, bad, message) in [
        ("raw\"", "raw\"\nttl_day = 7", "line 3: unknown name `ttl_day`; did you mean `ttl_days`?"),
        ("raw\"", "raw\"\nshards = 0", "line 1: the number of shards must be from 1 to 256"),
        ("shop/raw", "Shop/raw", "line 2: \"Shop\" cannot name a project"),
        ("\"collect\"", "collect", "line 5: "),
        (
            "files = [\"*.log\"]",
            "logstore = \"shop/rwa\"",
            "line 4: the job `collect` names the logstore shop/rwa; declare it in a [[logstore]], or did you mean shop/raw?",
        ),
        ("*.log\"]", "*.log\"], delimiter = \";\"", "line 6: a delimiter is for the format csv"),
        ("*.log", "[.log", "line 6: \"[.log\" is not a valid pattern"),
        ("GREETING", "ABSENT", "line 7: the environment has no ABSENT"),
        ("extend", "extnd", "line 7: the rule is refused: its text, line 1, column 5"),
        ("sink.iceberg", "sink.icebreg", "line 9: unknown name `icebreg`; did you mean `iceberg`?"),
        ("shop.said", "../x", "line 10: \"../x\" cannot name a table"),
        ("\"string\"", "\"text\"", "line 11: \"text\" is no type"),
        (
            "field = \"said\"",
            "field = \"__partition_time__\"",
            "line 9: the column `said`: its field needs a time_format",
        ),
    ] {
        let folder = Folder::new();
        folder.write("sluis.toml", GOOD.replacen(good, bad, 1));
        let said = folder.run(&["run", "sluis.toml"], "", 2).err;
        assert!(said.contains(&format!("sluis.toml, {message}")) && !folder.path("sluis-data").exists(), "{said}");
    }
}
