//! `sluis test` and `sluis functions`.

use std::fs;

use serde_json::json;

use crate::folder::Folder;

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[test]
fn the_projects_own_cases_pass() {
    let printed = Folder::new().run(&["test", &format!("{PROJECT}/cases/rules")], "", 0);
    assert!(printed.out.ends_with(" passed, 0 failed\n"), "{}", printed.out);
}

#[test]
fn a_difference_is_shown_and_reported() {
    let folder = Folder::new();
    folder.write("clean.sls", "e_set('tier', res_local('tier'), 'half', op_div_true(8, v('n')))");
    let case = |id, input, output| json!({"id": id, "rule_file": "clean.sls", "parameters": {"tier": "gold"}, "input": input, "output": output});
    let cases = [
        case("right", json!([{"n": "4"}]), json!([{"n": "4", "tier": "gold", "half": "2.0"}])),
        case("wrong <&\u{1}>", json!([{"n": "4"}, {"n": "0"}]), json!([{"tier": "tin", "half": "2.0", "x": ""}, {}])),
        json!({"id": "accepted", "rule": "e_drop()", "refused": true}),
    ];
    folder.write("clean.sls.jsonl", format!("\u{feff}{}\r\n\r\n", cases.map(|case| case.to_string()).join("\r\n")));
    let shown = [
        "./clean.sls.jsonl: wrong <&\\u{1}>",
        "  log 1 has tier = \"gold\", not \"tin\"",
        "  log 1 lacks x = \"\"",
        "  log 1 also has n = \"4\"",
        "  log 2 is missing: {}",
        "  1 failed, not 0",
        "  input 2: op_div_true: division by zero",
        "./clean.sls.jsonl: accepted",
        "  the rule was not refused",
        "1 passed, 2 failed",
    ];
    assert_eq!(Vec::from_iter(folder.run(&["test", ".", "--junit", "report.xml"], "", 1).out.lines()), shown);
    let report = fs::read_to_string(folder.path("report.xml")).expect("it is written");
    assert!(
        report.contains(r#"tests="3" failures="2""#) && report.contains(r#"name="wrong &lt;&amp;\u{1}&gt;"><failure"#),
        "{report}"
    );
}

#[test]
fn a_file_that_could_check_nothing_is_refused() {
    for (line, cause) in [
        ("", "no case"),
        (r#"{"id": "a", "rule": "*"}"#, "line 1: a case has either `output`"),
        (r#"{"id": "a", "rule": "*", "ouput": []}"#, "unknown field `ouput`"),
        (r#"{"id": "a", "rule": "*", "output": []}"#, "name the language"),
    ] {
        let folder = Folder::new();
        folder.write("cases.jsonl", line);
        let printed = folder.run(&["test", "cases.jsonl"], "", 2);
        assert!(printed.err.contains(cause), "{}", printed.err);
    }
}

#[test]
fn the_reference_manual_is_what_the_rows_make() {
    for dialect in ["spl", "sls", "cls"] {
        let made = Folder::new().run(&["functions", "--dialect", dialect, "--markdown"], "", 0).out;
        let kept = fs::read_to_string(format!("{PROJECT}/docs/reference/{dialect}.md")).expect("it is there");
        assert!(made == kept, "run: sluis functions --dialect {dialect} --markdown > docs/reference/{dialect}.md");
    }
}

#[test]
fn a_function_is_explained_in_each_language_that_has_it() {
    let shown = Folder::new().run(&["functions", "op_add"], "", 0).out;
    assert!(shown.contains("sls: op_add(value...)") && shown.contains("cls: op_add(a, b)"), "{shown}");
    assert!(Folder::new().run(&["functions", "e_regx"], "", 2).err.contains("did you mean `e_regex`?"));
}
