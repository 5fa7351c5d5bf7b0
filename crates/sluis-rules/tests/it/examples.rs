//! The example in each function's row.

use sluis_rules::Dialect;

use crate::fixture::{Log, run};

#[test]
fn spl() {
    let mut wrong = Vec::new();
    for function in Dialect::Spl.families().iter().flat_map(|family| family.functions) {
        assert!(function.names().any(|name| function.example.contains(name)), "{}", function.signature);
        let program = Dialect::Spl.compile(&format!("* | extend result = {}", function.example));
        let result = program.map(|program| run(&program, &[Log::new()]).0[0].get("result").cloned());
        if result != Ok(Some(function.result.into())) {
            wrong.push(format!("{}: {result:?}", function.example));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
