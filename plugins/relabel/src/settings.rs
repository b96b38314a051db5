//! Turns the plugin's settings into rules. Each error starts with the key that is wrong.

use std::collections::BTreeMap;

use common::{LabelName, Pattern, Text};
use lagline_plugin::host;
use regex_lite::Regex;
use serde::Deserialize;

use crate::rule::{Labels, Lookup, Rule, Rules};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the keys `groups`, `topics` and `versions`")]
pub struct Settings {
    pub groups: Option<Vec<RuleSettings>>,
    pub topics: Option<Vec<RuleSettings>>,
    pub versions: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule with `match`, `set`, `table`, `input` or `rename`")]
pub struct RuleSettings {
    #[serde(default, deserialize_with = "common::reject_null")]
    r#match: Option<Pattern>,
    #[serde(default)]
    set: LabelSettings,
    by: Option<LabelName>,
    table: Option<BTreeMap<String, LabelSettings>>,
    input: Option<String>,
    otherwise: Option<LabelSettings>,
    rename: Option<Text>,
}

pub type LabelSettings = BTreeMap<LabelName, Text>;

/// `key` is `groups` or `topics`.
pub fn build_rules(key: &str, settings: Vec<RuleSettings>) -> Result<Rules, String> {
    let mut rules = Vec::new();
    for (index, rule) in settings.into_iter().enumerate() {
        rules.push(rule.into_rule().map_err(|error| format!("{key}[{index}].{error}"))?);
    }
    Ok(Rules::new(rules))
}

impl RuleSettings {
    fn into_rule(self) -> Result<Rule, String> {
        let pattern = self.r#match.map(|pattern| pattern.regex);
        let set = into_labels(self.set);
        let rename = self.rename.map(|text| text.0);

        let mut has_named_capture = false;
        if let Some(pattern) = &pattern {
            for name in pattern.capture_names().flatten() {
                host::check_label_name(name).map_err(|error| format!("match: {error}"))?;
                has_named_capture = true;
            }
            for (label, template) in &set {
                validate_references(template, pattern).map_err(|error| format!("set.{label}: {error}"))?;
            }
            if let Some(template) = &rename {
                validate_references(template, pattern).map_err(|error| format!("rename: {error}"))?;
            }
        }

        let has_table = self.table.is_some() || self.input.is_some();
        if !has_table && (self.by.is_some() || self.otherwise.is_some()) {
            return Err("table: missing, but `by` and `otherwise` need a `table` or an `input`".to_owned());
        }
        let lookup = has_table.then(|| Lookup {
            by: self.by.map(|label| label.0),
            table: self.table.into_iter().flatten().map(|(key, labels)| (key, into_labels(labels))).collect(),
            input: self.input,
            input_table: BTreeMap::new(),
            otherwise: into_labels(self.otherwise.unwrap_or_default()),
        });
        if !has_named_capture && set.is_empty() && lookup.is_none() && rename.is_none() {
            let advice = "name a capture, as in (?<team>\\w+), or add `set`, `table` or `rename`";
            return Err(format!("match: the rule changes nothing: {advice}"));
        }
        Ok(Rule { pattern, set, lookup, rename })
    }
}

pub fn into_labels(settings: LabelSettings) -> Labels {
    settings.into_iter().map(|(name, value)| (name.0, value.0)).collect()
}

/// Rejects a reference to a capture that the pattern lacks. The regex library would silently expand it to nothing.
fn validate_references(template: &str, pattern: &Regex) -> Result<(), String> {
    for part in template.split("$$") {
        for after_dollar in part.split('$').skip(1) {
            let capture = referenced_capture(after_dollar);
            if !capture.is_empty() && !has_capture(pattern, capture) {
                return Err(format!(
                    "`match` has no capture {capture:?}: write ${{1}} or ${{name}}, and $$ for a dollar sign"
                ));
            }
        }
    }
    Ok(())
}

/// Returns the name or number in `${name}` or `$name`, given the text that follows the dollar sign.
fn referenced_capture(after_dollar: &str) -> &str {
    let capture = match after_dollar.strip_prefix('{') {
        Some(after_brace) => after_brace.split('}').next(),
        None => after_dollar.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').next(),
    };
    capture.unwrap_or_default()
}

fn has_capture(pattern: &Regex, capture: &str) -> bool {
    match capture.parse::<usize>() {
        Ok(number) => number < pattern.captures_len(),
        Err(_) => pattern.capture_names().any(|name| name == Some(capture)),
    }
}
