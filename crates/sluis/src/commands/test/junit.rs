//! The report that CI systems read.

use quick_xml::escape::escape;

use super::Suite;
use crate::grid::harmless;

/// XML has no way to write most control characters, so they are spelt out.
fn text(text: &str) -> String {
    escape(harmless(text)).into_owned()
}

pub(super) fn report(suites: &[Suite]) -> String {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    for suite in suites {
        let (name, tests, failures) = (text(&suite.name), suite.verdicts.len(), suite.failures().count());
        xml += &format!("  <testsuite name=\"{name}\" tests=\"{tests}\" failures=\"{failures}\">\n");
        for (id, differences) in &suite.verdicts {
            let lines = Vec::from_iter(differences.iter().flat_map(|difference| difference.lines()).map(text));
            let failure =
                lines.first().map(|first| format!("<failure message=\"{first}\">{}</failure>", lines.join("\n")));
            xml += &format!(
                "    <testcase classname=\"{name}\" name=\"{}\">{}</testcase>\n",
                text(id),
                failure.unwrap_or_default()
            );
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}
