//! Reads the settings, and refuses a mistake by its key.

use std::collections::BTreeMap;

use regex_lite::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::rule::{Labels, Lookup, Rule, Rules};

type CheckLabelName = dyn Fn(&str) -> Result<(), String>;

#[derive(Debug)]
pub struct Relabel {
    pub groups: Rules,
    pub topics: Rules,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys `groups` and `topics`")]
struct Settings {
    groups: Option<Vec<RuleSettings>>,
    topics: Option<Vec<RuleSettings>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule with `match`, `set` or `table`")]
struct RuleSettings {
    r#match: Option<String>,
    #[serde(default)]
    set: LabelSettings,
    by: Option<String>,
    table: Option<BTreeMap<String, LabelSettings>>,
    otherwise: Option<LabelSettings>,
}

type LabelSettings = BTreeMap<String, Value>;

impl Relabel {
    pub fn parse(json: &str, check_label_name: &CheckLabelName) -> Result<Self, String> {
        // Through a value, so that no message points at a column of JSON that the operator never wrote.
        let value: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let settings: Settings = serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
        let rules = |key: &str, rules: Option<Vec<RuleSettings>>| {
            let rules = rules.into_iter().flatten().enumerate();
            let rules =
                rules.map(|(at, rule)| rule.compile(check_label_name).map_err(|why| format!("{key}[{at}].{why}")));
            rules.collect::<Result<_, _>>().map(Rules)
        };
        Ok(Self { groups: rules("groups", settings.groups)?, topics: rules("topics", settings.topics)? })
    }
}

impl RuleSettings {
    fn compile(self, check: &CheckLabelName) -> Result<Rule, String> {
        let pattern =
            self.r#match.map(|text| Regex::new(&text).map_err(|why| format!("match: {text:?} is not a regex: {why}")));
        let pattern = pattern.transpose()?;
        let captured: Vec<_> = pattern.iter().flat_map(Regex::capture_names).flatten().collect();
        captured.iter().try_for_each(|name| check(name)).map_err(|why| format!("match: {why}"))?;

        let set = labels("set", self.set, check)?;
        for (label, template) in &set {
            if let Some(capture) = pattern.as_ref().and_then(|pattern| unknown_capture(template, pattern)) {
                return Err(format!(
                    "set.{label}: `match` has no capture {capture:?}: write ${{1}} or ${{name}}, and $$ for a dollar sign"
                ));
            }
        }

        let lookup = match self.table {
            Some(table) => {
                self.by.iter().try_for_each(|name| check(name)).map_err(|why| format!("by: {why}"))?;
                let row = |(key, row): (String, _)| labels(&format!("table.{key}"), row, check).map(|row| (key, row));
                let table = table.into_iter().map(row).collect::<Result<_, _>>()?;
                Some(Lookup {
                    by: self.by,
                    table,
                    otherwise: labels("otherwise", self.otherwise.unwrap_or_default(), check)?,
                })
            }
            None if self.by.is_some() || self.otherwise.is_some() => {
                return Err("table: missing, though `by` or `otherwise` is given".to_owned());
            }
            None if captured.is_empty() && set.is_empty() => {
                return Err(
                    "match: the rule sets no label: name a capture, as in (?<team>\\w+), or add `set` or `table`"
                        .to_owned(),
                );
            }
            None => None,
        };
        Ok(Rule { pattern, set, lookup })
    }
}

fn labels(key: &str, settings: LabelSettings, check: &CheckLabelName) -> Result<Labels, String> {
    let label = |(name, value): (String, Value)| {
        check(&name).map_err(|why| format!("{key}: {why}"))?;
        match value {
            Value::String(text) => Ok((name, text)),
            // Not a fraction: 1.10 would come out as 1.1.
            Value::Number(number) if !number.is_f64() => Ok((name, number.to_string())),
            Value::Bool(flag) => Ok((name, flag.to_string())),
            _ => Err(format!("{key}.{name}: a label's value is text: put it in quotes")),
        }
    };
    settings.into_iter().map(label).collect()
}

/// The regex library would silently put nothing in its place.
fn unknown_capture<'a>(template: &'a str, pattern: &Regex) -> Option<&'a str> {
    let references =
        template.split("$$").flat_map(|part| part.split('$').skip(1)).map(|rest| match rest.strip_prefix('{') {
            Some(braced) => braced.split('}').next(),
            None => rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next(),
        });
    references.flatten().filter(|name| !name.is_empty()).find(|&name| match name.parse::<usize>() {
        Ok(number) => number >= pattern.captures_len(),
        Err(_) => !pattern.capture_names().any(|it| it == Some(name)),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(settings: Value) -> Result<Relabel, String> {
        Relabel::parse(&settings.to_string(), &|name| if name == "topic" { Err("reserved".into()) } else { Ok(()) })
    }

    fn labels_for(rules: Value, name: &str) -> Value {
        let existing = Labels::from([("zone".to_owned(), "east".to_owned())]);
        json!(parse(json!({ "groups": rules })).unwrap().groups.labels_for(name, &existing))
    }

    #[test]
    fn named_captures_and_templates_become_labels() {
        let rules =
            json!([{ "match": r"^(?<team>\w+)-(\w+)(?<canary>\+)?", "set": { "app": "${2}_app $$", "tier": 1 } }]);
        assert_eq!(labels_for(rules.clone(), "pay-api"), json!({ "team": "pay", "app": "api_app $", "tier": "1" }));
        assert_eq!(labels_for(rules, "other"), json!({}));
    }

    #[test]
    fn a_table_is_keyed_by_the_name_or_by_a_label() {
        let rules = json!([
            { "table": { "legacy": { "team": "pay" } } },
            { "match": r"^(?<team>\w+)-" },
            { "by": "team", "table": { "pay": { "pager": "money" } }, "otherwise": { "pager": "platform" } },
            { "by": "zone", "table": { "east": { "region": "us" } } },
        ]);
        assert_eq!(labels_for(rules.clone(), "legacy"), json!({ "team": "pay", "pager": "money", "region": "us" }));
        assert_eq!(labels_for(rules.clone(), "web-ui"), json!({ "team": "web", "pager": "platform", "region": "us" }));
        assert_eq!(labels_for(rules, "x"), json!({ "pager": "platform", "region": "us" }));
    }

    #[test]
    fn a_mistake_is_refused_by_its_key() {
        let cases = [
            (json!({ "mtach": "x" }), "topics[0].mtach: unknown field"),
            (json!({ "match": "(" }), "topics[0].match: \"(\" is not a regex"),
            (json!({ "match": "x" }), "topics[0].match: the rule sets no label"),
            (json!({ "match": "(?<topic>x)" }), "topics[0].match: reserved"),
            (json!({ "match": "(x)", "set": { "a": "$1_b" } }), "topics[0].set.a: `match` has no capture \"1_b\""),
            (json!({ "match": "(x)", "set": { "a": "${2}" } }), "topics[0].set.a: `match` has no capture \"2\""),
            (json!({ "set": { "version": 1.10 } }), "topics[0].set.version: a label's value is text"),
            (json!({ "table": { "k": { "topic": "x" } } }), "topics[0].table.k: reserved"),
            (json!({ "by": "team" }), "topics[0].table: missing"),
        ];
        for (rule, message) in cases {
            let error = parse(json!({ "topics": [rule] })).unwrap_err();
            assert!(error.starts_with(message), "{error}");
        }
    }
}
