//! Recognises another program's settings file, so that it gets one helpful error instead of one for each line.

use regex::RegexSet;

/// A line that only such a file has, and what to do instead.
const SIGNS: [(&str, &str); 3] = [
    (
        r#"(?m)^"?minion"?\s*:|^kafka:.*\n(\s.*\n|#.*\n)*?\s+brokers:"#,
        "kminion's config file, which lagline does not read: docs/migrating.md has lagline's setting for each of its keys",
    ),
    (
        r#"(?m)^\s*\[(zookeeper|httpserver\.|client-profile\.|cluster\.|consumer\.)|^\s+"?class-name"?\s*:\s*"?kafka"#,
        "Burrow's config file, which lagline does not read: docs/migrating.md has lagline's setting for each of its keys",
    ),
    (
        r"(?m)^(bootstrap\.servers|security\.protocol|sasl\.jaas\.config|ssl\.truststore\.location)\s*[=:]",
        "a Kafka client's properties file: give it as --kafka.config-file",
    ),
];

/// Call this only for a file that has errors. A plugin's inline settings may have any keys.
pub fn recognise(text: &str) -> Option<String> {
    let signs = RegexSet::new(SIGNS.map(|(sign, _)| sign)).expect("the patterns are valid");
    let (_, advice) = SIGNS[signs.matches(&text.replace('\r', "")).iter().next()?];
    Some(format!("this looks like {advice}"))
}
