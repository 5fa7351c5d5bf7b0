//! Files and parameters that rules read. Real servers are in `interop/suites/lookups`.

use serde_json::json;

use crate::folder::Folder;

const JOIN: &str = "e_table_map(res_rds_mysql('db.invalid', 'me', 'pw', 'shop', 'people'), 'id', 'name')";
const PREVIEW: [&str; 5] = ["preview", "--dialect", "sls", "--rule", JOIN];

#[test]
fn a_table_as_people_save_it_gives_the_clean_ones_result() {
    let utf16 = Vec::from_iter("\u{feff}id,name\r\n7,水\r\n".encode_utf16().flat_map(u16::to_le_bytes));
    for table in [
        "id,name\n7,水".as_bytes(),
        "id, name\r7, 水\r".as_bytes(),
        "\u{feff}\"id\",\"name\"\r\n\r\n7,\"水\"\r\n,\r\n".as_bytes(),
        &utf16,
    ] {
        let folder = Folder::new();
        folder.write("people.csv", table);
        let shown = folder.json(&[&PREVIEW[..], &["--table", "people.csv"]].concat(), r#"{"id": "7",}"#);
        assert_eq!(shown["logs"][0]["log"], json!({"id": "7", "name": "水"}));
    }
}

#[test]
fn a_table_that_cannot_serve_is_refused() {
    for (table, cause) in [
        (&b"id;name\n7;x"[..], "looks split by ';'"),
        (b"id,name\n7,\xb9\xfe", "line 2 is not valid UTF-8"),
        (b"id,nam\n7,x", "no column `name`"),
        (b"", "no header"),
    ] {
        let folder = Folder::new();
        folder.write("people.csv", table);
        let printed = folder.run(&[&PREVIEW[..], &["--table", "people.csv"]].concat(), "{}", 2);
        assert!(printed.err.contains(cause), "{}", printed.err);
    }
}

#[test]
fn a_job_has_its_parameters_the_secrets_and_the_connections() {
    let folder = Folder::new();
    folder.write("people.csv", "id,name\n7,Ada\n");
    folder.write("token", "t0ken\r\n");
    folder.write("in.jsonl", "{\"id\": 7}\n");
    folder.write(
        "sluis.toml",
        r#"
        secrets = { token = { file = "token" }, word = { env = "GREETING" }, own = "hidden by the job's" }
        connections.crm = { kind = "file", path = "people.csv" }
        logstore = [{ name = "shop/out" }]
        [[job]]
        name = "join"
        source = { files = ["in.jsonl"], format = "jsonl" }
        parameters = { own = "1" }
        sink = { logstore = "shop/out" }
        rule.dialect = "cls"
        rule.text = """
            t_table_map(res_rds_mysql("crm", "shop", "select 1"), "id", "name")
            log_keep(op_str_eq(str_join("/", v("name"), res_local("token"), res_local("own"), res_local("job.name")), "Ada/t0ken/1/join"))
            log_keep(str_exist(res_local("word"), "quoted"))
        """
        "#,
    );
    let printed = folder.run(&["run", "sluis.toml"], "", 0);
    assert!(printed.err.contains("join: 1 read, 1 delivered"), "{}", printed.err);
}

#[test]
fn a_rule_that_sums_up_sees_all_its_input() {
    let lines: String = (0..100_000).map(|number| format!("{{\"kind\":\"{}\"}}\n", number % 3 / 2)).collect();
    let printed = Folder::new().run(&["transform", "--rule", "* | stats n = count(*) by kind | sort n"], lines, 0);
    assert_eq!(printed.out, "{\"kind\":\"1\",\"n\":\"33333\"}\n{\"kind\":\"0\",\"n\":\"66667\"}\n");
}
